"""Basins of attraction, on a grid and by sampling."""

from collections.abc import Mapping, Sequence

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_state_vector
from dynsys.numeric.state_space import ReducedStateSpace, validate_axes
from dynsys.resilience.attractor_classifier import AttractorClassifier
from dynsys.resilience.manifolds import trace_stable_manifolds
from dynsys.resilience.pilot_runs import calibrate_classifier
from dynsys.results.basins import INFEASIBLE_CELL, Basins
from dynsys.support.errors import ArgumentName, InputError, make_name_error
from dynsys.support.read_only import FrozenDict, make_read_only
from dynsys.support.validation import validate_integer

DEFAULT_SAMPLE_COUNT = 10_000
MAX_INITIAL_STATES = 25_000_000  # with up to two states; proportionally fewer with more

_DEFAULT_RESOLUTIONS = {1: 10_000, 2: 300}  # by the number of free states
_SLICE_RESOLUTION = 150
# The position of an initial condition in its cell. Exact centers would lie on a symmetric model's basin boundaries.
_CELL_OFFSETS = (0.5 + 1e-3 * 2**0.5, 0.5 - 1e-3 * 3**0.5)


def basins(
    model: Model,
    axes: Sequence[str] | None = None,
    at: Mapping[str, float] | None = None,
    *,
    resolution: int | None = None,
    samples: int | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    workers: int | None = None,
) -> Basins:
    """Compute the limit set of each initial condition on a grid, and each attractor's basin fraction.

    Parameters
    ----------
    model : Model
        The model. It may have at most 100 free states. The grid covers its bounds.
    axes : sequence of str, optional
        The states along the grid, by default the first two free states.
    at : mapping of str to float, optional
        The values of the other free states. The default is their mean over the stable equilibria,
        or the center of the bounds if there is none.
    resolution : int, optional
        The number of cells along each axis. The default is 10,000 for one free state, 300 for
        two, and 150 for more.
    samples : int, optional
        The number of random initial conditions throughout the bounds, from which the basin
        fractions and their confidence intervals are estimated. The default is 10,000 for more
        than two free states; otherwise the fractions are computed from the grid.
    seed : int, default 0
        The seed of the random initial conditions.
    max_steps : int, optional
        The limit on integration steps for each initial condition. By default, pilot runs set it.
    workers : int, optional
        The number of threads, by default one per core. The result does not depend on it.

    Returns
    -------
    Basins
        The limit sets, their basin fractions, the classified grid and the stable manifolds of saddles.

    Raises
    ------
    InputError
        If `axes` or `at` is invalid or names a state that is not free, if no grid point lies
        within the bounds, if an integer argument is out of range, or if there are too many
        states or initial conditions.

    Examples
    --------
    The line x = 0 separates the basins of (-1, 0) and (1, 0).

    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3", "y": "-y"}, bounds={"x": (-2, 6), "y": (-1, 1)})
    >>> dynsys.basins(model, resolution=20).shares
    {'state 1': 0.25, 'state 2': 0.75}
    """
    seed = validate_integer(seed, "seed", 0)
    classifier = AttractorClassifier(model, max_steps)
    space, dimension = classifier.space, len(classifier.space.names)
    axes = validate_axes(model, axes)
    for name in axes:
        _check_free_state(space, name)
    if resolution is None:
        resolution = _DEFAULT_RESOLUTIONS.get(dimension, _SLICE_RESOLUTION)
    check_sample_count(validate_integer(resolution, "resolution", 2) ** len(axes), dimension)
    samples = DEFAULT_SAMPLE_COUNT if samples is None and dimension > 2 else samples
    if samples is not None:
        check_sample_count(validate_integer(samples, "samples", 1), dimension)

    columns = [space.names.index(name) for name in axes]
    grid = tuple(
        make_read_only(space.low[i] + (np.arange(resolution) + offset) / resolution * space.width[i])
        for i, offset in zip(columns, _CELL_OFFSETS, strict=False)
    )
    slice_point = _choose_slice_point(classifier, axes, at)
    initial_states = np.tile(slice_point, (resolution,) * len(axes) + (1,))
    initial_states[..., columns] = np.stack(np.meshgrid(*grid), axis=-1)
    is_feasible = space.contains_points(initial_states)
    if not is_feasible.any():
        raise InputError("No grid point lies within the bounds. Choose other values for ", ArgumentName("at"), ".")

    calibrate_classifier(classifier, is_feasible.size + (samples or 0), register_cycles=True)
    cells = np.full(is_feasible.shape, INFEASIBLE_CELL, np.int32)
    indices = cells[is_feasible] = classifier.classify_in_parallel(initial_states[is_feasible], workers)
    if samples is not None:
        indices = classifier.classify_in_parallel(space.sample_points(samples, seed), workers)
    return Basins(
        classifier.equilibria,
        classifier.limit_sets,
        tuple(np.bincount(indices, minlength=len(classifier.limit_sets)).tolist()),
        samples is not None,
        axes,
        FrozenDict({name: x for name, x in zip(space.names, slice_point.tolist(), strict=True) if name not in axes}),
        grid,
        make_read_only(cells),
        tuple(make_read_only(curve[:, columns]) for curve in trace_stable_manifolds(classifier)),
        classifier.max_steps,
    )


def check_sample_count(count: int, dimension: int) -> None:
    """Raise InputError if `count` initial conditions of `dimension` states each exceed the size limit."""
    if count > (max_count := 2 * MAX_INITIAL_STATES // max(dimension, 2)):
        raise InputError(f"{count:,} initial conditions are too many: the limit for this model is {max_count:,}.")


def _check_free_state(space: ReducedStateSpace, name: str) -> None:
    """Raise InputError unless `name` is a free state of `space`."""
    if name not in space.model.states:
        raise make_name_error("state", name, space.model.states)
    if name not in space.names:
        raise InputError(f"A conservation law determines {name}. Choose a free state: {', '.join(space.names)}.")


def _choose_slice_point(classifier: AttractorClassifier, axes: Sequence[str], at: Mapping[str, float] | None) -> Floats:
    """Return a point in the plane of the grid: the values in `at`, and a default for each other free state."""
    space, stable_points = classifier.space, list(classifier.stable_points.values())
    default = (space.low + space.high) / 2
    if stable_points or space.model.eliminated:  # with a conservation law, the center may be infeasible
        default = np.mean(stable_points or space.sample_points(100, seed=0), axis=0)
    if at is None:
        return np.asarray(default)
    if not isinstance(at, Mapping):
        raise InputError(ArgumentName("at"), f" must map state names to values, as in {{'z': 1}}, but is {at!r}.")
    for name in at:
        _check_free_state(space, name)
        if name in axes:
            raise InputError(f"{name} is an axis, so ", ArgumentName("at"), " cannot fix its value.")
    return to_state_vector(space.model, {**space.to_state(default), **at}, space.names)
