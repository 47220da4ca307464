"""The entry point that plots any result."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes

import dynsys
from dynsys.results.base import Result
from dynsys.support.errors import ArgumentName, InputError, make_name_error
from figures.agents import draw_agents
from figures.basins import draw_basin_fractions, draw_basins
from figures.cycles import draw_cycle, draw_multipliers
from figures.diagram import draw_diagram, draw_periods
from figures.ensemble import draw_ensemble
from figures.equilibria import draw_equilibria
from figures.map_panels import draw_series
from figures.portrait import draw_portrait
from figures.regime_map import draw_regime_map
from figures.style import FIGURE_SIZE
from figures.tipping import draw_tipping
from figures.trajectory import draw_trajectory

_DrawFunctions = dict[type[Result], Callable[[Axes, Any, Sequence[str] | None], None]]

_DRAW_FUNCTIONS: _DrawFunctions = {
    dynsys.Agents: draw_agents,
    dynsys.BasinShares: draw_basin_fractions,
    dynsys.Basins: draw_basins,
    dynsys.Cycle: draw_cycle,
    dynsys.Diagram: draw_diagram,
    dynsys.Ensemble: draw_ensemble,
    dynsys.Equilibria: draw_equilibria,
    dynsys.Portrait: draw_portrait,
    dynsys.Tipping: draw_tipping,
    dynsys.RegimeMap: draw_regime_map,
    dynsys.RegimeSeries: draw_series,
    dynsys.Trajectory: draw_trajectory,
}
_VIEW_FUNCTIONS: dict[tuple[type[Result], str], Callable[[Axes, Any], None]] = {
    (dynsys.Cycle, "multipliers"): draw_multipliers,
    (dynsys.Diagram, "multipliers"): draw_multipliers,
    (dynsys.Diagram, "period"): draw_periods,
}


def plot(
    result: Result, ax: Axes | None = None, *, states: str | Sequence[str] | None = None, show: str | None = None
) -> Axes:
    """Draw a result on Matplotlib axes.

    The current Matplotlib settings apply, and are not changed.

    Parameters
    ----------
    result : Result
        The result of any analysis.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, a new pyplot figure is created.
    states : str or sequence of str, optional
        The states whose curves are drawn, or the one or two axes for equilibria and critical perturbations.
        The default depends on the result. The axes of portraits and basins are fixed when they are computed,
        and regime maps take no states.
    show : {"period", "multipliers"}, optional
        Draw this property of the cycles in place of the states: the periods of a `Diagram`, or the Floquet
        multipliers of a `Diagram` or `Cycle`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on. For a `RegimeSeries`, these hold the legend below the panels.

    Raises
    ------
    InputError
        If `result` cannot be plotted, or if `states` or `show` is invalid for it.

    Examples
    --------
    >>> import dynsys, figures
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> ax = figures.plot(dynsys.bifurcation_diagram(model, {"a": (-1, 1)}))
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('a', 'x')
    """
    draw = _DRAW_FUNCTIONS.get(type(result)) or _load_influence_functions().get(type(result))
    if draw is None:
        supported_types = ", ".join(cls.__name__ for cls in _DRAW_FUNCTIONS | _load_influence_functions())
        raise InputError(f"Cannot plot a {type(result).__name__}. The result must be one of: {supported_types}.")
    view = _VIEW_FUNCTIONS.get((type(result), str(show)))
    if show is not None and view is None:
        available_views = " or ".join(name for result_type, name in _VIEW_FUNCTIONS if result_type is type(result))
        raise InputError(f"Cannot show {show!r}." + (f" Choose {available_views}." if available_views else ""))
    selected_states = None if states is None else _validate_states(result, states)
    if ax is None:
        from matplotlib import pyplot  # only here, so that saving a file starts no GUI

        _, ax = pyplot.subplots(figsize=FIGURE_SIZE, layout="constrained")
    if view:
        view(ax, result)
    else:
        draw(ax, result, selected_states)
    return ax


def _load_influence_functions() -> _DrawFunctions:
    """Return the drawing functions of influence results, which are imported on demand because they need pandas."""
    from figures.influence.drawing import draw_opinions, draw_weights

    return {dynsys.Influence: draw_weights, dynsys.Opinions: draw_opinions}


def _validate_states(result: Any, states: str | Sequence[str]) -> list[str]:
    """Return `states` as a nonempty list, or raise `InputError` unless all are states of the model of `result`."""
    if not hasattr(result, "model"):
        raise InputError(f"{type(result).__name__} has no states to choose from.")
    selected_states = [states] if isinstance(states, str) else list(states)
    if not selected_states:
        raise InputError(ArgumentName("states"), " must name at least one state.")
    for name in selected_states:
        if name not in result.model.states:
            raise make_name_error("state", name, result.model.states)
    return selected_states
