"""Regime maps over a third parameter: side by side, or as the frames of an animation."""

import io
import math
import os
from collections.abc import Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsys.results.regime_map import RegimeMap
from dynsys.results.regime_series import RegimeSeries
from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import ArgumentName, InputError
from figures import style, text
from figures.regime_map import RegimeLegend, draw_parameter_plane

_MAX_COLUMNS = 4  # panels in a row
_FRAME_MILLISECONDS = 400


def draw_series(ax: Axes, series: RegimeSeries, states: Sequence[str] | None) -> None:
    """Draw one panel per map of `series` in the area of `ax`, which moves below them and holds the legend."""
    figure, spec = ax.get_figure(root=True), ax.get_subplotspec()
    if states is not None or figure is None or spec is None:
        raise InputError(
            "A series of regime maps takes no ", ArgumentName("states"), ", and its axes must be a subplot."
        )
    regime_legend = RegimeLegend(series)
    column_count = min(len(series), _MAX_COLUMNS if len(series) not in (5, 6, 9) else 3)
    row_count, panel_size = math.ceil(len(series) / column_count), min(6.6 / column_count, 3.5) + 0.3
    legend_height = 0.5 + 0.19 * math.ceil((len(regime_legend.make_handles()) + 4) / 3)
    if len(figure.axes) == 1:
        figure.set_size_inches(7.2, row_count * panel_size + legend_height + 0.5)
    grid = spec.subgridspec(row_count + 1, column_count, height_ratios=[panel_size] * row_count + [legend_height])
    panels = [ax.figure.add_subplot(grid[divmod(k, column_count)]) for k in range(len(series))]
    handles = [*regime_legend.make_handles(40), *draw_map_panels(panels, series, regime_legend, column_count)]
    ax.set_subplotspec(grid[row_count, :])
    ax.set_axis_off()
    text.add_title(ax, series[0].model, varied=[*series[0].ranges, series.parameter])
    legend = ax.legend(handles=handles, loc="upper center", ncols=3, frameon=False, fontsize="x-small")
    legend.set_in_layout(False)


def draw_map_panels(
    panels: Sequence[Axes], series: RegimeSeries, regime_legend: RegimeLegend, column_count: int
) -> list[Artist]:
    """Draw the maps of `series` on `panels`, a row-major grid; return the legend handles of curves and points."""
    curve_handles: dict[str, Artist] = {}
    for k, (panel, regime_map) in enumerate(zip(panels, series, strict=True)):
        curve_handles |= draw_parameter_plane(panel, regime_map, regime_legend, show_labels=False)
        panel.set_title(_format_parameter(series, regime_map), fontsize="medium", usetex=False)
        panel.set_box_aspect(1)
        if k % column_count:
            panel.set(ylabel="", yticklabels=[])
        if k + column_count < len(series):
            panel.set(xlabel="", xticklabels=[])
    return list(curve_handles.values())


def _format_parameter(series: RegimeSeries, regime_map: RegimeMap) -> str:
    """Return "name = value" for the parameter of `series` at `regime_map`."""
    return f"{series.parameter} = {text.format_number(regime_map.model.parameters[series.parameter])}"


def animate(series: RegimeSeries, path: str | os.PathLike[str]) -> Path:
    """Save a series of regime maps as a looping GIF, with one frame per map.

    Parameters
    ----------
    series : RegimeSeries
        The result of `dynsys.regime_maps`.
    path : str or os.PathLike
        The file to write, with the suffix .gif. Missing directories are created.

    Returns
    -------
    pathlib.Path
        The path of the file.

    Raises
    ------
    InputError
        If `series` is not a `RegimeSeries`, or if `path` has another suffix or cannot be written.

    Examples
    --------
    >>> import dynsys, figures
    >>> model = dynsys.Model({"x": "a + b*x - c*x^3"}, {"a": 0, "b": 0, "c": 1}, {"x": (-3, 3)})
    >>> series = dynsys.regime_maps(model, {"a": (-1, 1), "b": (-1, 1)}, {"c": [1, 2]})
    >>> figures.animate(series, "maps.gif").read_bytes()[:3]
    b'GIF'
    """
    from PIL import Image  # which Matplotlib depends on

    if not isinstance(series, RegimeSeries) or Path(path).suffix.lower() != ".gif":
        raise InputError(
            f"An animation needs a RegimeSeries and a path that ends in .gif, not {type(series).__name__} and '{path}'."
        )
    regime_legend, frames = RegimeLegend(series), []
    with style.use_print_style():
        # All frames share one legend, whose handles come from drawing every map on scratch axes.
        curve_handles = draw_map_panels([Figure().add_subplot()] * len(series), series, regime_legend, 1)
        for regime_map in series:
            figure = Figure(figsize=style.FIGURE_SIZE, layout="constrained")
            ax = figure.add_subplot()
            draw_parameter_plane(ax, regime_map, regime_legend, show_labels=False)
            ax.set_title(f"{regime_map.model.name}: {_format_parameter(series, regime_map)}", parse_math=False)
            text.add_legend(ax, [*regime_legend.make_handles(), *curve_handles])
            stream = io.BytesIO()
            figure.savefig(stream, format="png", dpi=130)
            frames.append(Image.open(stream).convert("RGB"))
    with write_atomically(path) as temporary:
        frames[0].save(temporary, "GIF", save_all=True, append_images=frames[1:], duration=_FRAME_MILLISECONDS, loop=0)
    return Path(path)
