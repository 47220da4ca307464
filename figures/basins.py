"""Plots of basins of attraction, and of basin fractions along a bifurcation diagram."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from dynsys.results.basin_shares import OSCILLATING_LABEL, UNCLASSIFIED_LABEL, BasinShares
from dynsys.results.basins import INFEASIBLE_CELL, Basins
from dynsys.results.destination import Destination
from dynsys.support.errors import ArgumentName, InputError
from figures import style, text
from figures.diagram import draw_diagram
from figures.equilibria import draw_state_axes, project_state
from figures.inset_axes import add_bottom_inset, add_inset_legend
from figures.portrait import draw_manifolds

FILL_STRENGTH = 0.42  # of a basin's color, for `tint_color`
_COLORS = (style.RED, style.BLUE, style.GREEN, style.VIOLET, style.ORANGE, style.SKY_BLUE, style.YELLOW)
_NON_ATTRACTOR_COLORS = {
    "oscillates": "#DDDDDD",
    "escapes": "#F4F4F4",
    "rests": "#BBBBBB",
    "undecided": "#999999",
    "undefined": "#777777",
}
_MAX_LEGEND_ENTRIES = 14


def get_basin_colors(indicators: Sequence[Mapping[str, bool]]) -> list[str]:
    """Return a fill color for each attractor, given the signs of its `indicators`.

    If the signs distinguish the attractors, they determine the colors, which then agree between figures.
    """
    codes = [(sum(sign << k for k, sign in enumerate(signs.values())) - 1) % 8 for signs in indicators]
    if len(set(codes)) < len(codes) or not all(indicators):
        codes = list(range(len(indicators)))
    palette = [style.tint_color(color, strength) for strength in (FILL_STRENGTH, 0.8, 0.2) for color in _COLORS]
    return [palette[code % len(palette)] for code in codes]


def get_attractor_colors(attractors: Sequence[Destination]) -> list[str]:
    """Return a fill color for the basin of each of `attractors`."""
    return get_basin_colors([point.indicators if (point := attractor.equilibrium) else {} for attractor in attractors])


def draw_stable_cycles(ax: Axes, attractors: Sequence[Destination], axes: Sequence[str]) -> Sequence[Artist]:
    """Draw the cycles among `attractors`, projected on the states `axes`; return at most one legend handle."""
    curves = (project_state(limit_set.orbit.state, axes) for limit_set in attractors if limit_set.orbit)
    return [ax.plot(*xy, color=style.BLACK, lw=1.6, zorder=4, label="stable cycle")[0] for xy in curves][:1]


def draw_basins(ax: Axes, basins: Basins, states: Sequence[str] | None) -> None:
    """Draw `basins` with their boundaries and attractors. `states` must be None or equal to `basins.axes`."""
    if states is not None and tuple(states) != basins.axes:
        raise InputError("To plot other states, recompute the basins with ", ArgumentName("axes"), ".")
    attractors = [limit_set for limit_set in basins.destinations if limit_set.state]
    colors = get_attractor_colors(attractors)
    colors += [_NON_ATTRACTOR_COLORS[limit_set.kind] for limit_set in basins.destinations[len(attractors) :]]
    draw_cells(ax, basins, colors)
    fractions, drawn_indices = basins.shares, set(np.unique(basins.cells).tolist())
    handles: list[Artist] = [
        Patch(facecolor=color, edgecolor=style.GRAY, lw=0.4, label=_format_legend_label(limit_set, fractions))
        for k, (limit_set, color) in enumerate(zip(basins.destinations, colors, strict=True))
        if limit_set.label in fractions or k in drawn_indices
    ]
    handles = text.truncate_handles(handles, _MAX_LEGEND_ENTRIES)
    handles += draw_manifolds(ax, basins.boundaries)
    handles += draw_stable_cycles(ax, attractors, basins.axes)
    handles += draw_state_axes(ax, basins.equilibria, basins.axes)
    if len(basins.axes) == 1:
        ax.set_yticks([])
    if basins.at:
        assignments = [f"{name} = {text.format_number(value)}" for name, value in basins.at.items()]
        location = ", ".join([*assignments[:4], "..."] if len(assignments) > 4 else assignments)
        text.add_title(ax, basins.model, note=f"slice at {location}; basin fractions of the full state space")
    text.add_legend(ax, handles)


def draw_cells(ax: Axes, basins: Basins, colors: Sequence[str]) -> None:
    """Fill the grid cells of `basins`, with one of `colors` for each of `basins.destinations`."""
    # Filled contours keep a PDF in vector form. Each overlaps the previous ones, which leaves no gaps.
    cells = np.pad(np.atleast_2d(basins.cells), 1, mode="edge")
    limits = [basins.model.bounds[name] for name in basins.axes] + [(-1.0, 1.0)]
    centers = [*basins.grid, np.zeros(1)]
    x, y = ([low, *coordinates, high] for (low, high), coordinates in zip(limits[:2], centers, strict=False))
    for index in np.unique(cells[cells != INFEASIBLE_CELL]).tolist():
        contours = contour_generator(x, y, cells >= index, fill_type="ChunkCombinedCode")
        (vertices,), (codes,) = cast(Any, contours.filled(0.5, 2))
        ax.add_artist(PathPatch(Path(vertices, codes), fc=colors[index], lw=0, antialiased=False, zorder=0))


def _format_legend_label(limit_set: Destination, fractions: dict[str, float]) -> str:
    """Return the description of `limit_set`, followed by its entry in `fractions` as a percentage."""
    fraction = fractions.get(limit_set.label, 0.0)
    return f"{limit_set.description}: " + ("under 0.1%" if fraction < 0.0005 else f"{fraction:.1%}")


def draw_basin_fractions(ax: Axes, result: BasinShares, states: Sequence[str] | None) -> None:
    """Draw the diagram of `states` (default: the first) above an inset with the stacked basin fractions."""
    selected_states = states or result.model.states[:1]
    colors = get_basin_colors([segment.indicators for segment in result.segments])
    draw_diagram(ax, result.diagram, selected_states)
    for segment, color in zip(result.segments, colors, strict=True):
        for state in selected_states:  # highlight each branch in the color of its basin fraction
            ax.plot(segment.parameter, segment.state[state], color=color, lw=7, zorder=1.6)
    inset = add_bottom_inset(ax, ax.get_ylabel())
    handles = stack_fractions(inset, result, colors, range(len(colors)))
    inset.set_ylabel("basin fraction", usetex=False)
    add_inset_legend(inset, text.truncate_handles(handles, _MAX_LEGEND_ENTRIES))


def stack_fractions(ax: Axes, result: BasinShares, colors: Sequence[str], order: Iterable[int]) -> list[Artist]:
    """Draw the basin fractions as stacked areas, and return the legend handles.

    `colors` has one entry per segment of `result`, and `order` lists the segment indices from bottom to top.
    """
    fractions, fills = result.shares, {result.labels[k]: colors[k] for k in order}
    other_fills = {
        OSCILLATING_LABEL: _NON_ATTRACTOR_COLORS["oscillates"],
        UNCLASSIFIED_LABEL: _NON_ATTRACTOR_COLORS["rests"],
    }
    fills |= {label: gray for label, gray in other_fills.items() if fractions[label].any()}
    handles = ax.stackplot(
        result.values, [fractions[name] for name in fills], colors=fills.values(), labels=fills, lw=0
    )
    ax.set(ylim=(0, 1.08), yticks=[0, 0.5, 1])
    return list(handles)
