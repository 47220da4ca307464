"""Plots of periodic orbits: their extrema, periods, trajectories and Floquet multipliers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from dynsys.results.cycles import Cycle, CycleFamily, Stretch
from dynsys.results.diagram import Diagram
from figures import style, text

CYCLE_COLOR = style.BLUE
_REAL_LIMIT, _IMAGINARY_LIMIT = 1.6, 1.25  # axis limits for Floquet multipliers


def get_line_style(is_stable: bool, is_accurate: bool = True) -> dict[str, Any]:
    """Return the line properties: solid if stable, dashed if unstable, and dotted if not `is_accurate`."""
    if not is_accurate:
        return {"linestyle": ":", "linewidth": 1.1, "zorder": 2}
    if is_stable:
        return {"linestyle": "-", "linewidth": 1.7, "zorder": 3}
    return {"linestyle": style.DASHED, "linewidth": 0.9, "zorder": 2}


def _get_stability_label(is_stable: bool, is_accurate: bool) -> str:
    """Return the legend label for a cycle's stability."""
    return "cycle of uncertain stability" if not is_accurate else f"{'' if is_stable else 'un'}stable cycle"


def draw_family(ax: Axes, family: CycleFamily, values: Any, color: str) -> None:
    """Plot `values`, one per cycle of `family`, against the parameter, in the line style of its stability."""
    (parameter,) = family.parameters.values()
    for rows, is_stable, is_accurate in family.stretches():
        ax.plot(parameter[rows], values[rows], color=color, **get_line_style(is_stable, is_accurate))


def draw_extrema(ax: Axes, diagram: Diagram, state: str, color: str) -> None:
    """Plot the minimum and maximum of `state` on the cycles of `diagram`, and shade between them where stable."""
    for family in diagram.cycles:
        minima, maxima = family.minimum[state], family.maximum[state]
        (parameter,) = family.parameters.values()
        draw_family(ax, family, minima, color)
        draw_family(ax, family, maxima, color)
        for rows, is_stable, _ in family.stretches():
            if is_stable:
                ax.fill_between(parameter[rows], minima[rows], maxima[rows], facecolor=color, alpha=0.13, lw=0)


def make_cycle_handles(cycles: Iterable[Stretch | Cycle], color: str = CYCLE_COLOR) -> list[Artist]:
    """Return a legend handle for each stability class that occurs in `cycles`."""
    stabilities = {(cycle.stable and cycle.trusted, cycle.trusted) for cycle in cycles}
    return [
        style.make_handle(color=color, label=_get_stability_label(*stability), **get_line_style(*stability))
        for stability in sorted(stabilities, reverse=True)
    ]


def draw_orbits(ax: Axes, cycles: Sequence[Cycle], axes: Sequence[str]) -> list[Artist]:
    """Draw `cycles` in the plane of the two states `axes`, and return the legend handles."""
    for cycle in cycles:
        properties = get_line_style(cycle.stable, cycle.trusted)
        properties.update(zorder=4.5, linewidth=properties["linewidth"] + 0.4)
        ax.plot(*(cycle.state[name] for name in axes), color=style.BLACK, **properties)
    return make_cycle_handles(cycles, style.BLACK)


def draw_cycle(ax: Axes, cycle: Cycle, states: Sequence[str] | None) -> None:
    """Plot `states` over one period of `cycle`; by default, as many states as there are line colors."""
    model, handles = cycle.model, list[Artist]()
    states = states or model.states[: len(style.LINE_COLORS)]
    for index, name in enumerate(states):
        color = style.get_line_color(index)
        handles += ax.plot(cycle.time, cycle.state[name], color=color, label=model.label(name))
    ax.set_xlim(0.0, cycle.period)
    text.label_axes(ax, "time", model.label(states[0]) if len(states) == 1 else "state")
    _add_title(ax, cycle)
    text.add_legend(ax, handles if len(states) > 1 else [])


def _add_title(ax: Axes, cycle: Cycle) -> None:
    """Set the title to the model, parameter values and stability of `cycle`."""
    note = _get_stability_label(cycle.stable, cycle.trusted)
    text.add_title(ax, cycle.model.with_parameters(**cycle.parameters), note=note)


def draw_multipliers(ax: Axes, result: Cycle | Diagram) -> None:
    """Plot the Floquet multipliers in the complex plane; those of a diagram are colored by the parameter."""
    ax.add_patch(Circle((0, 0), 1, fill=False, color=style.GRAY, linewidth=0.9))
    ax.axhline(0, color=style.LIGHT_GRAY, linewidth=0.5, zorder=0)
    ax.axvline(0, color=style.LIGHT_GRAY, linewidth=0.5, zorder=0)
    if isinstance(result, Cycle):
        values = result.multipliers
        ax.scatter(values.real, values.imag, s=30, color=CYCLE_COLOR, zorder=3)
        _add_title(ax, result)
    else:
        values = _scatter_families(ax, result)
        text.add_title(ax, result.model, varied=[result.parameter])
    ax.set(xlim=(-_REAL_LIMIT, _REAL_LIMIT), ylim=(-_IMAGINARY_LIMIT, _IMAGINARY_LIMIT), aspect="equal")
    is_outside = (np.abs(values.real) > _REAL_LIMIT) | (np.abs(values.imag) > _IMAGINARY_LIMIT)
    if is_outside.any():
        note = f"{is_outside.sum()} outside the axes, up to modulus {np.abs(values).max():.3g}"
        ax.text(0.98, 0.02, note, transform=ax.transAxes, ha="right", fontsize="small", usetex=False)
    text.label_axes(ax, "real part of multiplier", "imaginary part")


def _scatter_families(ax: Axes, diagram: Diagram) -> Any:
    """Plot the multipliers of the accurate cycles of `diagram` with a color bar, and return them as a flat array."""
    values, parameters = [np.empty(0, complex)], [np.empty(0)]
    for family in diagram.cycles:
        multipliers = family.multipliers[family.trusted]
        values.append(multipliers.ravel())
        parameters.append(family.parameters[diagram.parameter][family.trusted].repeat(multipliers.shape[1]))
    points = np.concatenate(values)
    if not len(points):
        text.add_empty_message(ax, "no cycles found")
        return points
    markers = ax.scatter(points.real, points.imag, s=12, c=np.concatenate(parameters), zorder=3)
    ax.figure.colorbar(markers, ax=ax).set_label(text.escape_invalid_math(diagram.model.label(diagram.parameter)))
    return points
