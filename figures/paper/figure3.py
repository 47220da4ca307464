"""Figure 3: the diagram for two groups of equal strength."""

from matplotlib.artist import Artist

from dynsys.results.diagram import Diagram
from dynsys.social_feedback.claims import ExpressionPattern, classify_expression, list_bifurcations
from figures import style
from figures.diagram import draw_segment, make_stability_handles
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study

# Neither group is a minority here.
_PATTERN_LABELS = {ExpressionPattern.MINORITY: "only group 1 loud", ExpressionPattern.MAJORITY: "only group 2 loud"}


def draw_figure3(study: Study) -> CaptionedFigure:
    """Draw the equilibria of Q1 against gamma = delta, colored by their expression pattern."""
    diagram = study.symmetric_diagram
    figure = common.create_figure(4.0)
    ax = figure.add_subplot()
    for segment in diagram.segments:
        color = common.PATTERN_COLORS[classify_expression(segment.indicators)] if segment.stable else style.BLACK
        draw_segment(ax, segment, "Q1", color)
    handles = _make_handles(diagram) + common.decorate_diagram(ax, diagram, ["Q1"], r"\gamma = \delta")
    ax.axhline(0, color=style.GRAY, linewidth=0.5, linestyle=":", zorder=1)
    ax.set_xlabel(r"structural strength of both groups $\gamma = \delta$")
    ax.set_ylabel("value of speaking in group 1, $Q_1$")
    common.add_bottom_legend(figure, handles, column_count=5)
    return CaptionedFigure(figure, _build_caption(diagram), {"": diagram.to_frame()})


def _make_handles(diagram: Diagram) -> list[Artist]:
    """Return the legend handles for the expression patterns and unstable segments of `diagram`."""
    patterns = {classify_expression(signs) for regime in diagram.regimes for signs in regime.indicators}
    handles = [
        style.make_handle(color=color, lw=1.7, label=f"stable, {_PATTERN_LABELS.get(pattern, pattern.value)}")
        for pattern, color in common.PATTERN_COLORS.items()
        if pattern in patterns
    ]
    return [*handles, *make_stability_handles(segment for segment in diagram.segments if not segment.stable)]


def _build_caption(diagram: Diagram) -> str:
    """Return the caption, which lists the bifurcations and regimes of `diagram`."""
    bifurcations = "; ".join(f"a {name} at {gamma:.5f}" for gamma, name in list_bifurcations(diagram))
    return (
        "Two groups of equal strength turn inward together, at "
        f"{common.format_parameters(diagram.model, 'beta', 'c')}. Swapping the groups changes "
        f"nothing, so only Q1 is drawn. Bifurcations: {bifurcations or 'none'}. "
        f"{common.describe_regimes(diagram)} {common.describe_proof(diagram)}"
    )
