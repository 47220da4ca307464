"""The explorer's two panels, for the window and for saved figures."""

import dataclasses
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsys.results.diagram import Diagram
from dynsys.support.errors import InputError
from figures import style
from figures.explorer.scene import Scene
from figures.plotting import plot


def draw_overview(ax: Axes, scene: Scene) -> None:
    """Draw the diagram or regime map of `scene`, or the error that prevented its computation."""
    overview = scene.overview
    if isinstance(overview, InputError):
        _draw_error(ax, overview)
        # So that a click still sets the parameters.
        ax.set(**dict(zip(("xlim", "ylim"), scene.varied_ranges.values(), strict=False)))
    elif isinstance(overview, Diagram) and len(scene.model.states) > 2:
        plot(overview, ax, states=(scene.axes or ())[:1])
    elif overview is not None:
        plot(overview, ax)


def mark_parameters(ax: Axes, scene: Scene) -> Artist:
    """Mark the current parameter values with a line on a diagram or a dot on a map, and return the artist."""
    values = [scene.model.parameters[name] for name in scene.varied_ranges]
    if len(values) == 1:
        limits = ax.get_xlim()
        line = ax.axvline(values[0], color=style.BLACK, linewidth=1.0, zorder=7)
        ax.set_xlim(limits)
        return line
    (marker,) = ax.plot(*values, marker="o", ms=9, mfc=style.BLACK, mec="white", mew=1.5, zorder=7)
    return marker


def draw_portrait(ax: Axes, scene: Scene) -> None:
    """Draw the phase portrait of `scene`, with the diagram's cycles at the current parameter value, or its error."""
    portrait = scene.portrait
    if isinstance(portrait, InputError):
        _draw_error(ax, portrait)
        return
    if isinstance(diagram := scene.overview, Diagram) and diagram.cycles:
        cycles = diagram.cycles_at(scene.model.parameters[diagram.parameter])
        portrait = dataclasses.replace(portrait, cycles=cycles)
    plot(portrait, ax)


def _draw_error(ax: Axes, error: InputError) -> None:
    """Clear the title and write the message of `error` in the center of `ax`."""
    ax.set_title("")
    message = textwrap.fill(str(error), 56, max_lines=10)
    ax.text(
        0.5,
        0.5,
        message,
        transform=ax.transAxes,
        ha="center",
        va="center",
        color=style.RED,
        parse_math=False,
        usetex=False,
    )


def build_static_figure(scene: Scene) -> Figure:
    """Return a figure with the panels of `scene` and no widgets."""
    column_count, (width, height) = 1 + bool(scene.varied_ranges), style.FIGURE_SIZE
    figure = Figure(figsize=(column_count * width, height), layout="constrained")
    if scene.varied_ranges:
        ax = figure.add_subplot(1, 2, 1)
        draw_overview(ax, scene)
        mark_parameters(ax, scene)
    draw_portrait(figure.add_subplot(1, column_count, column_count), scene)
    return figure
