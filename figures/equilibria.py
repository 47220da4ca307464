"""Equilibria as points on a line, in a plane, or projected on a plane."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.model import Model
from dynsys.results.equilibria import Equilibria
from dynsys.results.equilibrium import Equilibrium
from dynsys.support.errors import ArgumentName, InputError
from figures import style, text


def draw_equilibria(ax: Axes, result: Equilibria, states: Sequence[str] | None) -> None:
    """Draw `result` over one or two `states`; by default, the first two that no conservation law determines."""
    free_states = result.model.system.states
    axes = states or (free_states if len(free_states) > 1 else result.model.states)[:2]
    handles = draw_state_axes(ax, result, axes)
    if len(axes) == 1:
        ax.set_yticks([])
    if not handles:
        text.add_empty_message(ax, "no equilibria found")
    text.add_legend(ax, handles)


def draw_state_axes(ax: Axes, result: Equilibria, axes: Sequence[str]) -> list[Artist]:
    """Mark the equilibria over the states `axes`, and set the limits, labels and title; return the legend handles."""
    if len(axes) > 2:
        raise InputError(ArgumentName("states"), f" must name one or two states, not {len(axes)}.")
    model, handles = result.model, mark_equilibria(ax, result, axes)
    ax.set_xlim(*model.bounds[axes[0]])
    if len(axes) == 2:
        ax.set_ylim(*model.bounds[axes[1]])
    else:
        ax.axhline(0, color=style.GRAY, linewidth=0.8, zorder=1)
    text.label_axes(ax, model.label(axes[0]), model.label(axes[1]) if len(axes) == 2 else "")
    text.add_title(ax, model, note="projection" if _is_projection(model, axes) else "")
    return handles


def _is_projection(model: Model, axes: Sequence[str]) -> bool:
    """Return whether the states `axes` omit an independent state of `model`.

    A state that a conservation law eliminates counts as showing the states in its expression.
    """
    free_states, eliminated = model.system.states, model.eliminated
    visible = {*axes, *(str(symbol) for name in axes if name in eliminated for symbol in eliminated[name].free_symbols)}
    return len(axes) < len(free_states) or not visible.issuperset(free_states)


def mark_equilibria(ax: Axes, result: Equilibria, axes: Sequence[str]) -> list[Artist]:
    """Mark the equilibria of `result` over the states `axes`; return a legend handle per stability class."""
    by_stability: dict[str, list[Mapping[str, float]]] = {}
    for point in result:
        by_stability.setdefault(classify_stability(point), []).append(point.state)
    handles = [
        mark_states(ax, states, axes, label=stability, **get_marker_style(stability))
        for stability, states in by_stability.items()
    ]
    if samples := [continuum.state for continuum in result.continua]:
        handles.append(mark_states(ax, samples, axes, label="on a continuum", marker="x", color=style.BLACK))
    text.mark_if_unproven(ax, result.complete)
    return handles


def classify_stability(point: Equilibrium) -> str:
    """Return "stable", "saddle", "non-hyperbolic" or "unstable" for `point`."""
    if point.stable:
        return "stable"
    return {"saddle": "saddle", "marginal": "non-hyperbolic"}.get(point.kind, "unstable")


def get_marker_style(stability: str) -> dict[str, Any]:
    """Return the marker properties for `stability`: filled if stable, half filled for a saddle, otherwise empty."""
    return {
        "marker": "D" if stability == "non-hyperbolic" else "o",
        "fillstyle": "left" if stability == "saddle" else "full",
        "markerfacecolor": style.BLACK if stability in ("stable", "saddle") else "white",
        "markerfacecoloralt": "white",
        "markeredgecolor": style.BLACK,
        "markersize": 7,
    }


def project_state(state: Mapping[str, Any], axes: Sequence[str]) -> tuple[Any, Any]:
    """Return the (x, y) coordinates of `state` over the states `axes`; y is 0 if there is only one."""
    x = state[axes[0]]
    return x, state[axes[1]] if len(axes) == 2 else 0 * x


def mark_states(ax: Axes, states: Sequence[Mapping[str, float]], axes: Sequence[str], **properties: Any) -> Artist:
    """Draw a marker with `properties` at each of `states`, and return the artist."""
    x, y = zip(*(project_state(state, axes) for state in states), strict=True)
    # Not clipped, since equilibria often lie on the bounds.
    (markers,) = ax.plot(x, y, linestyle="none", zorder=6, clip_on=False, **properties)
    markers.set_in_layout(False)
    return markers
