"""Regime maps over a third parameter."""

import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor

from dynsys.diagrams.two_parameter import regime_map
from dynsys.equilibria.branches import ParameterRanges
from dynsys.model import Model, validation
from dynsys.results.regime_map import RegimeMap
from dynsys.results.regime_series import RegimeSeries
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.parallel import run_tasks

MAX_MAP_COUNT = 500


def regime_maps(
    model: Model,
    ranges: ParameterRanges,
    each: Mapping[str, Iterable[float]],
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> RegimeSeries:
    """Compute a regime map (a two-parameter bifurcation diagram) for each value of a third parameter.

    The maps are computed in parallel, by default with one thread per core.

    Parameters
    ----------
    model : Model
        The model. Its other parameters keep their current values.
    ranges : mapping of str to (float, float)
        The two parameters of each map and their ranges, as for `regime_map`.
    each : mapping of str to iterable of float
        The third parameter and from 1 to 500 values of it, as in ``{"c": [0, 0.05, 0.1]}``.
    executor : concurrent.futures.Executor, optional
        An executor on which to compute the maps.
    workers : int, optional
        The number of threads.
    cluster : str, optional
        The address of a Dask cluster on which to compute the maps.

    Returns
    -------
    RegimeSeries
        The maps, in the order of the values.

    Raises
    ------
    InputError
        If `each` does not give valid values of one parameter outside `ranges`, more than one of `executor`,
        `workers` and `cluster` is given, or `regime_map` rejects the input.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + (b - c)*x - x^3"}, {"a": 0, "b": 1, "c": 0}, {"x": (-2, 2)})
    >>> series = dynsys.regime_maps(model, {"a": (-1, 1), "b": (-1, 1)}, {"c": [0.25, 0.5]})
    >>> [round(result.special_points[0].parameters["b"], 4) for result in series]  # the cusp lies at b = c
    [0.25, 0.5]
    """
    if not isinstance(each, Mapping) or len(each) != 1:
        raise InputError(ArgumentName("each"), " must give the values of exactly one parameter, as in {'c': [0, 0.1]}.")
    ((name, supplied),) = each.items()
    if isinstance(ranges, Mapping) and name in ranges:
        raise InputError(f"'{name}' already varies within each map. Choose a third parameter.")
    if isinstance(supplied, str) or not isinstance(supplied, Iterable):
        raise InputError(f"Give the values of {name} as a list of numbers.")
    values = [validation.validate_number(value, f"Each value of {name}") for value in supplied]
    if not 0 < len(values) <= MAX_MAP_COUNT:
        raise InputError(f"Give from 1 to {MAX_MAP_COUNT} values of {name}, not {len(values)}.")
    tasks = [(model.with_parameters(**{name: value}), ranges) for value in values]
    return RegimeSeries(name, tuple(run_tasks(_compute_map, tasks, "Maps", workers, executor, cluster)))


def _compute_map(task: tuple[Model, ParameterRanges], stop: threading.Event | None) -> RegimeMap:
    """Compute the map of one (model, ranges) `task`. A map cannot be interrupted, so `stop` is ignored."""
    return regime_map(*task)
