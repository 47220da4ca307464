"""Tracing of a stable cycle along its family in a diagram, until it vanishes or loses stability."""

from collections.abc import Iterator, Mapping

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.jit.arrays import Booleans, Floats
from dynsys.cycles.recurrence import get_free_states
from dynsys.resilience.stable_segments import SegmentEnd, StableSegments
from dynsys.results.cycles import CycleFamily
from dynsys.results.tipping import Swing
from dynsys.results.trajectory import Trajectory
from dynsys.support.read_only import FrozenDict, make_read_only

_EXTREMA_TOLERANCE = 0.2  # relative to the extent of the orbit; the cycles of a family may be far apart
_MIN_EXTREMA_TOLERANCE = 0.01  # scaled by the bounds; near a Hopf point, a simulation converges slowly
_FOLD_TOLERANCE = 1e-4  # relative to the parameter range
_CONCLUSIVE_REASONS = (TerminationReason.RANGE, TerminationReason.BOUNDS, TerminationReason.INFINITE_PERIOD)


def trace_stable_cycle(segments: StableSegments, orbit: Trajectory, direction: int) -> SegmentEnd | None:
    """Trace the family of the simulated `orbit` as the parameter increases (`direction` 1) or decreases (-1).

    Return None if no stable family in the diagram of `segments` matches `orbit`.
    """
    diagram, name = segments.diagram, segments.parameter
    value = orbit.model.parameters[name]
    matches = list(_find_matching_families(segments, orbit, value))
    if not matches:
        return None
    _, family, row, fraction = min(matches, key=lambda match: match[0])
    values, is_stable = family.parameters[name], _mark_stable_steps(family)
    row_step = 1 if direction * (values[row + 1] - values[row]) > 0 else -1
    rows = [row + (row_step > 0)]
    while rows[-1] not in family.special and is_stable[rows[-1] - (row_step < 0)]:
        rows.append(rows[-1] + row_step)

    def select_rows(column: Floats) -> Floats:
        """Return `column` interpolated at `value`, followed by its entries at `rows`."""
        return make_read_only(np.append(column[row : row + 2] @ [1 - fraction, fraction], column[rows]))

    def select_state_rows(columns: Mapping[str, Floats]) -> Mapping[str, Floats]:
        """Apply `select_rows` to the column of each state."""
        return FrozenDict({state: select_rows(columns[state]) for state in orbit.model.states})

    path = np.column_stack([select_rows(family.state[state]) for state in segments.space.names] + [select_rows(values)])
    path[0] = [*segments.space.to_point(orbit.at(0)), value]
    envelope = Swing(select_state_rows(family.minimum), select_state_rows(family.maximum), select_rows(family.period))
    endpoint_type = _get_endpoint_type(family, rows[-1])
    for point in diagram.special_points if endpoint_type == TerminationReason.INFINITE_PERIOD else ():
        # At a SNIC bifurcation, continuation stops just before the fold of equilibria that appears on the orbit.
        distance = abs(point.parameters[name] - path[-1, -1]) / np.ptp(diagram.range)
        if point.type == "fold" and distance < _FOLD_TOLERANCE:
            path[-1, -1] = point.parameters[name]
    return SegmentEnd(path, endpoint_type, envelope)


def _mark_stable_steps(family: CycleFamily) -> Booleans:
    """Return for each row of `family` whether it is stable up to the next row.

    The last entry is False, which stops a traversal at both ends: index -1 also refers to it.
    """
    is_stable = np.zeros(len(family), np.bool_)
    for rows, stable, _ in family.stretches():
        is_stable[rows.start : rows.stop - 1] = stable
    return is_stable


def _find_matching_families(
    segments: StableSegments, orbit: Trajectory, value: float
) -> Iterator[tuple[float, CycleFamily, int, float]]:
    """Yield (distance, family, row, fraction) wherever a stable family has about the extrema of `orbit` at `value`.

    The match lies at `fraction` of the step from `row` to the next row; `distance` compares the scaled extrema.
    """
    space = segments.space
    points = get_free_states(orbit) / space.width
    orbit_extrema = np.array([points.min(axis=0), points.max(axis=0)])
    tolerance = max(_EXTREMA_TOLERANCE * np.ptp(points, axis=0).max(), _MIN_EXTREMA_TOLERANCE)
    for family in segments.diagram.cycles:
        values = family.parameters[segments.parameter]
        extrema = np.array([[columns[name] for name in space.names] for columns in (family.minimum, family.maximum)])
        crosses_value = ((values[:-1] - value) * (values[1:] - value) <= 0) & (np.diff(values) != 0)
        for row in np.flatnonzero(crosses_value & _mark_stable_steps(family)[:-1]).tolist():
            fraction = float((value - values[row]) / (values[row + 1] - values[row]))
            interpolated = extrema[..., row : row + 2] @ [1 - fraction, fraction] / space.width
            distance = float(np.abs(interpolated - orbit_extrema).max())
            if distance < tolerance:
                yield distance, family, row, fraction


def _get_endpoint_type(family: CycleFamily, row: int) -> str:
    """Return the type of the special point at `row` of `family`, or else the termination reason there."""
    if row in family.special:
        return family.special[row]
    if 0 < row < len(family) - 1:
        return TerminationReason.FAILED
    reason, point_type = family.ends[row > 0], family.ends_at[row > 0]
    if reason == TerminationReason.JOINED and point_type:
        return point_type
    # The cycle may persist across a switching manifold, although it is not continued there.
    return reason if reason in _CONCLUSIVE_REASONS else TerminationReason.FAILED
