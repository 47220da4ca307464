"""A regime map with a phase portrait of each region."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import dynsys
from dynsys.results.regime_map import RegimeMap, Region
from dynsys.support.errors import InputError
from figures import style, text
from figures.equilibria import draw_state_axes
from figures.portrait import draw_phase_plane, draw_portrait
from figures.regime_map import RegimeLegend, draw_regime_map

_COLUMN_COUNT, _MAX_PORTRAITS = 4, 12


def map_with_portraits(result: RegimeMap) -> Figure:
    """Draw a regime map above a small phase portrait of each region.

    Each portrait is computed at its region's representative point. At most the twelve largest regions get one.

    Parameters
    ----------
    result : RegimeMap
        The result of `dynsys.regime_map`.

    Returns
    -------
    matplotlib.figure.Figure
        A new figure, which pyplot does not manage. Write it to a file with `save`.

    Raises
    ------
    InputError
        If `result` is not a `RegimeMap` or has no regions, or if a portrait cannot be computed.

    Examples
    --------
    The cusp has a monostable and a bistable region, so the figure has a map and two portraits.

    >>> import dynsys, figures
    >>> model = dynsys.Model({"x": "a + b*x - c*x^3"}, {"a": 0, "b": 0, "c": 1}, {"x": (-3, 3)})
    >>> figure = figures.map_with_portraits(dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)}))
    >>> len(figure.axes)
    3
    """
    if not isinstance(result, RegimeMap) or not result.regions:
        raise InputError("Phase portraits need a single RegimeMap with at least one region.")
    regime_legend = RegimeLegend([result])
    largest = sorted(result.regions, key=lambda region: -region.share)[:_MAX_PORTRAITS]
    row_count = math.ceil(len(largest) / _COLUMN_COUNT)
    figure = Figure(figsize=(7.2, 4.4 + 1.75 * row_count), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=[4.4, 1.75 * row_count])
    draw_regime_map(figure.add_subfigure(grid[0]).add_subplot(), result, None)
    portrait_figure = figure.add_subfigure(grid[1])
    for k, region in enumerate(sorted(largest, key=regime_legend.get_number), 1):
        _draw_small_portrait(portrait_figure.add_subplot(row_count, _COLUMN_COUNT, k), result, region, regime_legend)
    return figure


def _draw_small_portrait(ax: Axes, result: RegimeMap, region: Region, regime_legend: RegimeLegend) -> None:
    """Draw the phase portrait at the representative point of `region`, without a legend or axis labels."""
    values = dict(zip(result.ranges, region.point, strict=True))
    portrait = dynsys.phase_portrait(result.model.with_parameters(**values))
    if len(portrait.model.states) == 2:
        draw_state_axes(ax, portrait.equilibria, portrait.axes)
        draw_phase_plane(ax, portrait, density=0.45)
    else:
        draw_portrait(ax, portrait, None)
    if legend := ax.get_legend():
        legend.remove()
    coordinates = ", ".join(text.format_number(value, 3) for value in region.point)
    ax.set_title(f"{regime_legend.get_number(region)} at ({coordinates})", fontsize="small")
    fill = regime_legend.get_fill_color((region.label, region.count))
    ax.set(facecolor=style.tint_color(fill, 0.5), xlabel="", ylabel="")
    ax.tick_params(labelsize="x-small")
