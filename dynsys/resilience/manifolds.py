"""The stable manifolds of saddles in the plane, which separate basins of attraction."""

from collections.abc import Iterator

import numpy as np

from continuation.integration.classification import integrate_trajectory
from continuation.jit.arrays import Floats
from dynsys.numeric.state_space import ReducedStateSpace
from dynsys.resilience.equilibrium_geometry import EquilibriumGeometry
from dynsys.support.read_only import make_read_only

_INITIAL_OFFSET = 1e-6  # relative to the distance to the next equilibrium
_MAX_DISPLACEMENT = 0.004  # per step, scaled by the bounds
_MAX_STEPS = 20_000
_ZERO_TOLERANCE = 1e-12  # the rounding error of a unit eigenvector, which must not leave an invariant axis
_SEGMENT_FRACTIONS = np.linspace(0, 1, 257)[:, None]


def trace_stable_manifolds(geometry: EquilibriumGeometry) -> tuple[Floats, ...]:
    """Return the parts of the saddles' stable manifolds within the bounds, each as rows of the free states.

    The result is empty unless exactly two states are free.
    """
    space, reversed_system = geometry.space, geometry.ode_system._replace(time_direction=-1.0)
    curves: list[Floats] = []
    for equilibrium in geometry.equilibria if len(space.names) == 2 else ():
        saddle = geometry.get_coordinates(equilibrium)
        if equilibrium.kind != "saddle" or not np.isfinite(jacobian := geometry.compute_jacobian(saddle)).all():
            continue
        eigenvalues, eigenvectors = np.linalg.eig(jacobian)
        direction = eigenvectors[:, eigenvalues.real.argmin()].real
        direction[reversed_system.is_sign_invariant & (np.abs(direction) < _ZERO_TOLERANCE)] = 0
        offset = _INITIAL_OFFSET * geometry.compute_separation(saddle) * direction * space.width
        for point in (saddle + offset, saddle - offset):
            path = np.vstack([saddle, integrate_trajectory(reversed_system, point, _MAX_STEPS, _MAX_DISPLACEMENT)])
            curves += map(make_read_only, _clip_to_bounds(space, path))
    return tuple(curves)


def _clip_to_bounds(space: ReducedStateSpace, path: Floats) -> Iterator[Floats]:
    """Yield each part of the polyline `path` that lies within the bounds, unless its extent is negligible."""

    def locate_crossing(inner: Floats, outer: Floats) -> Floats:
        """Return the last point within the bounds on the line from `inner` to `outer`."""
        for _ in range(5):  # resolves 256^-5 = 1e-12 of a step
            line = inner + _SEGMENT_FRACTIONS * (outer - inner)
            first_outside = 1 + int(np.append(space.contains_points(line[1:-1]), False).argmin())
            inner, outer = line[first_outside - 1], line[first_outside]
        return inner

    crossings = np.flatnonzero(np.diff(space.contains_points(path), prepend=False, append=False))
    for start, stop in crossings.reshape(-1, 2).tolist():
        before = [locate_crossing(path[start], path[start - 1])] if start else []
        after = [locate_crossing(path[stop - 1], path[stop])] if stop < len(path) else []
        part = np.vstack([*before, path[start:stop], *after])
        if (np.ptp(part, axis=0) > 10 * _INITIAL_OFFSET * space.width).any():
            yield part
