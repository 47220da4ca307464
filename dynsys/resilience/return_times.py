"""The return time of a simulated cycle, from the Floquet multipliers of the matching collocation cycle."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from dynsys.numeric.polyline import compute_polyline_distance
from dynsys.resilience.stable_segments import StableSegments, find_nearest_key
from dynsys.results.cycles import Cycle
from dynsys.results.equilibria import Equilibria
from dynsys.results.trajectory import Trajectory

_PERIOD_TOLERANCE = 1e-3  # relative
_DISTANCE_TOLERANCE = 5e-3  # relative to the extent of the orbit
_SAMPLE_COUNT = 50  # points of the orbit that are compared


def compute_return_time(equilibria: Equilibria, orbit: Trajectory, diagrams: Sequence[StableSegments]) -> float:
    """Return -period / log|largest nontrivial multiplier| for the simulated cycle `orbit`, or NaN if unknown.

    `diagrams` contain the family of `orbit`. If no cycle in them matches, cycles are computed anew from `equilibria`.
    """
    from dynsys.cycles.fixed_parameter import find_cycles  # deferred: loads the collocation kernels

    # A weakly attracted orbit may still be far from the cycle that was computed from it, so any distance is accepted.
    candidates = (cycle for segments in diagrams for cycle in segments.diagram.cycles_at(segments.current_value))
    cycle = find_matching_cycle(candidates, orbit, math.inf) or find_matching_cycle(find_cycles(equilibria), orbit)
    return math.nan if cycle is None else -cycle.period / cycle._log_multiplier


def find_matching_cycle(
    cycles: Iterable[Cycle], orbit: Trajectory, max_distance: float = _DISTANCE_TOLERANCE
) -> Cycle | None:
    """Return the stable one of `cycles` with the period of `orbit` that is nearest and within `max_distance`, or None.

    Whole orbits are compared, because different cycles can have the same period and the same extrema.
    """
    period = float(np.ptp(orbit.time))
    distances = {
        cycle: _compute_orbit_distance(cycle, orbit)
        for cycle in cycles
        if cycle.stable and math.isclose(cycle.period, period, rel_tol=_PERIOD_TOLERANCE)
    }
    return find_nearest_key(distances, max_distance)


def _compute_orbit_distance(cycle: Cycle, orbit: Trajectory) -> float:
    """Return the largest distance from sampled points of `orbit` to `cycle`, relative to the extent of `orbit`."""
    names = orbit.model.system.states
    widths = np.array([np.ptp(orbit.model.bounds[name]) for name in names])
    path, points = (np.column_stack([curve.state[name] for name in names]) / widths for curve in (cycle, orbit))
    samples = points[:: 1 + len(points) // _SAMPLE_COUNT]
    distance = max(compute_polyline_distance(path - point) for point in samples)
    return float(distance / np.ptp(points, axis=0).max())
