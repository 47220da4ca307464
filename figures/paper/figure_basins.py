"""Figure 7, not in the paper: the basins, and the fraction of initial conditions that leave the minority loud."""

from collections.abc import Mapping

import pandas
from matplotlib.patches import Patch

import dynsys
from dynsys.social_feedback.claims import classify_expression
from figures import style, text
from figures.basins import FILL_STRENGTH, draw_cells, stack_fractions
from figures.equilibria import mark_equilibria
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study
from figures.portrait import draw_manifolds

_SAMPLE_COUNT, _POINT_COUNT = 2000, 47


def draw_basins_figure(study: Study) -> CaptionedFigure:
    """Draw the basins at the parameters of `study`, beside the basin fractions against gamma."""
    model, diagram = study.model, study.minority_diagram
    figure = common.create_figure(3.3)
    left_ax, right_ax = figure.subplots(1, 2, width_ratios=(1, 1.45))

    basins = dynsys.basins(model)
    fills = [
        _get_fill_color(limit_set.equilibrium.indicators) if limit_set.equilibrium else style.LIGHT_GRAY
        for limit_set in basins.destinations
    ]
    draw_cells(left_ax, basins, fills)
    lines = draw_manifolds(left_ax, basins.boundaries)
    lines += mark_equilibria(left_ax, basins.equilibria, basins.axes)
    left_ax.set(xlim=model.bounds["Q1"], ylim=model.bounds["Q2"], xlabel="$Q_1$", ylabel="$Q_2$")
    left_ax.set_title(rf"basins at $\gamma$ = {text.format_number(model.parameters['gamma'])}")

    fractions = dynsys.basin_shares(model, {"gamma": diagram.range}, points=_POINT_COUNT, samples=_SAMPLE_COUNT)
    # With the loud minority at the bottom, the top of its layers is its basin fraction.
    order = sorted(range(len(fractions.segments)), key=lambda k: not fractions.segments[k].indicators["loud1"])
    stack_fractions(right_ax, fractions, [_get_fill_color(segment.indicators) for segment in fractions.segments], order)
    loud_fractions = fractions.share_with("loud1")
    lines += right_ax.plot(fractions.values, loud_fractions, color=style.BLACK, lw=1.6, label="minority ends up loud")
    right_ax.set(xlim=diagram.range, ylim=(0, 1.005), xlabel=r"$\gamma$", ylabel="basin fraction")
    right_ax.set_title("basin fractions")

    by_pattern = {classify_expression(segment.indicators): segment.indicators for segment in fractions.segments}
    handles = [Patch(color=_get_fill_color(signs), label=model.regime_label([signs])) for signs in by_pattern.values()]
    common.add_bottom_legend(figure, [*handles, *lines], column_count=4)
    loud_fraction = sum(
        basin.share for basin in basins.basins if (point := basin.destination.equilibrium) and point.indicators["loud1"]
    )
    caption = (
        "Not in the paper: which attractor is reached. Left, the basins of attraction of equation 7 at "
        f"{common.format_parameters(model, 'gamma', 'delta')}; the saddles' stable manifolds separate "
        f"the basins. The minority, group 1, ends up loud from {loud_fraction:.0%} of the initial conditions. "
        f"Right, that fraction of {_SAMPLE_COUNT} initial conditions drawn uniformly within the bounds: "
        f"{loud_fractions[0]:.0%} at gamma = {fractions.values[0]:g} and "
        f"{loud_fractions[-1]:.0%} at {fractions.values[-1]:g}."
    )
    frame = pandas.DataFrame({"gamma": fractions.values, "minority_loud": loud_fractions})
    return CaptionedFigure(figure, caption, {"": frame, "-shares": fractions.to_frame()})


def _get_fill_color(signs: Mapping[str, bool]) -> str:
    """Return the basin color for an equilibrium whose indicators have `signs`."""
    return style.tint_color(common.PATTERN_COLORS[classify_expression(signs)], FILL_STRENGTH)
