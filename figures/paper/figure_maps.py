"""Figures 8 and 9: regime maps of the (gamma, delta) plane, of which the paper shows two slices."""

import dynsys
from dynsys.model import Model
from dynsys.results.regime_map import RegimeMap
from figures import style
from figures.map_panels import draw_map_panels
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study
from figures.regime_map import RegimeLegend, draw_parameter_plane

_PARAMETER_RANGES = dict.fromkeys(("gamma", "delta"), (0.25, 5.0))
_COSTS = (0.05, 0.15, 0.3)


def _make_delta_independent(study: Study) -> Model:
    """Return the model of `study` with delta as an independent parameter at its current value."""
    return study.model.with_parameters(delta=study.model.parameters["delta"])


def _build_legend(*maps: RegimeMap) -> RegimeLegend:
    """Return a legend for `maps` in the paper's regime colors."""
    return RegimeLegend(maps, common.get_region_colors(region for regime_map in maps for region in regime_map.regions))


def draw_plane_figure(study: Study) -> CaptionedFigure:
    """Draw the regime map over gamma and delta, with the slices of Figures 2 and 3."""
    result = dynsys.regime_map(_make_delta_independent(study), _PARAMETER_RANGES)
    figure = common.create_figure(4.3)
    ax, regime_legend = figure.add_subplot(box_aspect=1), _build_legend(result)
    handles = list(draw_parameter_plane(ax, result, regime_legend).values())
    limits, delta = _PARAMETER_RANGES["gamma"], study.model.parameters["delta"]
    slices = [(2, (delta, delta), style.DASHED)] if "delta" not in study.model.ties else []
    for number, y_values, dashes in [*slices, (3, limits, ":")]:
        handles += ax.plot(
            limits, y_values, color=style.GRAY, lw=1.0, ls=dashes, zorder=1, label=f"the slice of Figure {number}"
        )
    ax.legend(
        handles=[*regime_legend.make_handles(40), *handles], loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False
    )
    cusps = [point for point in result.special_points if point.type == "cusp"]
    coordinates = "; ".join("({:.5f}, {:.5f})".format(*point.parameters.values()) for point in cusps)
    caption = (
        f"The {len(result.regimes)} regimes over both structural strengths, at "
        f"{common.format_parameters(result.model, 'beta', 'c')}. Each is named by who is loud in "
        f"its stable states. Cusps: {coordinates or 'none'}. {common.describe_proof(result)}"
    )
    return CaptionedFigure(figure, caption, {"": result.to_frame()})


def draw_costs_figure(study: Study) -> CaptionedFigure:
    """Draw the regime map over gamma and delta at each of `_COSTS`."""
    series = dynsys.regime_maps(_make_delta_independent(study), _PARAMETER_RANGES, {"c": _COSTS})
    figure = common.create_figure(4.2)
    regime_legend = _build_legend(*series)
    handles = draw_map_panels(figure.subplots(1, len(series)), series, regime_legend, len(series))
    common.add_bottom_legend(figure, [*regime_legend.make_handles(60), *handles], column_count=3)
    caption = (
        f"The same plane as the cost of speaking rises, at "
        f"{common.format_parameters(series[0].model, 'beta')}. {common.describe_proof(*series)}"
    )
    return CaptionedFigure(figure, caption, {"": series.to_frame()})
