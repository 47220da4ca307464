"""Phase portraits: equilibria, vector field, nullclines and trajectories."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.equilibria.search import find_equilibria
from dynsys.model import Model
from dynsys.numeric.right_hand_side import RightHandSide
from dynsys.numeric.state_space import ReducedStateSpace, validate_axes
from dynsys.portraits.nullclines import compute_nullcline
from dynsys.resilience.equilibrium_geometry import EquilibriumGeometry
from dynsys.resilience.manifolds import trace_stable_manifolds
from dynsys.results.cycles import Cycle
from dynsys.results.equilibria import Equilibria
from dynsys.results.portrait import Portrait
from dynsys.simulation.simulate import check_duration, simulate, validate_initial_state
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.read_only import FrozenDict, make_read_only

GRID_SIZE_1D = 801
GRID_SIZE_2D = 101
DEFAULT_TRAJECTORY_COUNT = 6
DURATION_FACTOR = 30  # the default duration, in units of the slowest time scale of any hyperbolic equilibrium
MAX_STEPS = 50_000  # per trajectory; further steps would only overplot


def phase_portrait(
    model: Model,
    axes: Sequence[str] | None = None,
    starts: Iterable[Mapping[str, float]] = (),
    duration: float | None = None,
    cycles: bool = False,
) -> Portrait:
    """Compute the phase portrait of a model within its bounds.

    With one or two free states, the portrait has the vector field, and with two also the nullclines and the stable
    manifolds of saddles. A model with more free states is projected onto `axes`, and has trajectories instead.

    Parameters
    ----------
    model : Model
        The model, at its current parameter values.
    axes : sequence of str, optional
        The states on the horizontal and vertical axes. The default is the first two free states, or the only one.
    starts : iterable of mapping of str to float, default ()
        The initial conditions of trajectories. A projection has up to six default ones if this is empty.
    duration : float, optional
        The duration of each trajectory. The default is 30 times the slowest time scale of any hyperbolic
        equilibrium, or 30 if there is none.
    cycles : bool, default False
        Whether to include the stable cycles that trajectories reach, and with two states also unstable cycles.

    Returns
    -------
    Portrait
        The data of the portrait, which `figures.plot` draws.

    Raises
    ------
    InputError
        If `axes`, `starts` or `duration` is invalid, an eliminated state on an axis has no bounds, the equations
        depend on time, or `cycles` is requested for more than 100 states.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3", "y": "-2*y"}, bounds={"x": (-2, 2), "y": (-2, 2)})
    >>> portrait = dynsys.phase_portrait(model, starts=[{"x": 0.5, "y": 1}])
    >>> [point.kind for point in portrait.equilibria]
    ['node', 'saddle', 'node']
    >>> round(portrait.trajectories[0].at(-1)["x"], 4)
    1.0
    """
    axes, starts = validate_axes(model, axes), list(starts)
    for start in starts:
        validate_initial_state(model, RightHandSide(model), start)
    if duration is not None:
        check_duration(duration)

    equilibria = find_equilibria(model)
    model = equilibria.model  # includes any automatic bounds
    space = ReducedStateSpace(model)
    if unbounded := [name for name in axes if name not in model.bounds]:
        state = unbounded[0]
        example = ArgumentName("bounds", f"model.with_bounds({state}=(0, 1))", f"{state}=0:1")
        raise InputError(f"The axis {state} has no bounds. Give its bounds: ", example, ".")
    node_count = GRID_SIZE_1D if len(axes) == 1 else GRID_SIZE_2D
    grid = tuple(make_read_only(np.linspace(*model.bounds[name], node_count)) for name in axes)
    rates, nullclines = {}, {}
    if set(axes) == set(space.names):
        columns = [space.names.index(name) for name in axes]
        rates = dict(zip(axes, _evaluate_grid_rates(grid, space, columns), strict=True))
        nullclines = {
            space.names[i]: tuple(make_read_only(curve[:, columns]) for curve in compute_nullcline(space, i))
            for i in (columns if len(axes) == 2 else ())
        }
    elif not starts:
        starts = [space.to_state(point) for point in _sample_initial_states(space)]
    duration = duration or DURATION_FACTOR * _find_slowest_time_scale(equilibria)
    trajectories = tuple(simulate(model, start, duration, MAX_STEPS) for start in starts)
    orbits: tuple[Cycle, ...] = ()
    if cycles:
        from dynsys.cycles.fixed_parameter import find_cycles  # deferred: loads the collocation kernels

        orbits = find_cycles(equilibria)
    return Portrait(
        model,
        axes,
        equilibria,
        grid,
        FrozenDict(rates),
        FrozenDict(nullclines),
        trajectories,
        _project_stable_manifolds(equilibria, axes),
        orbits,
    )


def _project_stable_manifolds(equilibria: Equilibria, axes: Sequence[str]) -> tuple[Floats, ...]:
    """Return the stable manifolds of the saddles as rows of the states `axes`, if there are two free states."""
    if len(equilibria.model.system.states) != 2 or all(point.kind != "saddle" for point in equilibria):
        return ()
    geometry = EquilibriumGeometry(equilibria)
    curves = map(geometry.space.to_columns, trace_stable_manifolds(geometry))
    return tuple(make_read_only(np.column_stack([curve[name] for name in axes])) for curve in curves)


def _evaluate_grid_rates(grid: Sequence[Floats], space: ReducedStateSpace, columns: Sequence[int]) -> list[Floats]:
    """Return the rate of each axis on the mesh of `grid`, with NaN where it is not finite.

    `columns` holds the index in `space` of the state on each axis.
    """
    rates = space.evaluate_rates(np.stack(np.meshgrid(*grid), axis=-1)[..., np.argsort(columns)])
    rates[np.isinf(rates)] = np.nan
    return [make_read_only(rates[..., i].copy()) for i in columns]


def _sample_initial_states(space: ReducedStateSpace) -> list[Floats]:
    """Return reproducible random points in the interior of `space` at which the right-hand side is defined."""
    points = space.sample_points(100 * DEFAULT_TRAJECTORY_COUNT, seed=0)
    points = points.mean(axis=0) + 0.8 * (points - points.mean(axis=0))  # contract away from the bounds
    states = np.column_stack([*space.to_columns(points).values()])
    return list(
        points[np.isfinite(RightHandSide(space.model).evaluate_rates(states)).all(axis=1)][:DEFAULT_TRAJECTORY_COUNT]
    )


def _find_slowest_time_scale(equilibria: Equilibria) -> float:
    """Return the largest 1 / `|eigenvalue|` of any hyperbolic equilibrium, or 1 if there is none."""
    hyperbolic = (point for point in equilibria if point.kind != "marginal")
    rates = [abs(value) for point in hyperbolic for value in point.eigenvalues]
    return 1 / min((rate for rate in rates if 0 < rate < np.inf), default=1.0)
