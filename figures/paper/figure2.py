"""Figure 2: the bifurcation diagram over the minority's cohesion, beside the expression rate."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.results.branch import Segment
from dynsys.results.diagram import Diagram
from dynsys.social_feedback.claims import ExpressionPattern, classify_expression
from figures import style
from figures.diagram import draw_segment, make_stability_handles
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study

_ENDPOINT_TOLERANCE = 1e-6  # in gamma, for a segment that ends at the limit of the range
_MIN_LABEL_GAP = 0.07  # in Q; labels that are closer would overlap


def draw_figure2(study: Study) -> CaptionedFigure:
    """Draw both groups' equilibria against gamma, and the expression rate on the same Q axis."""
    diagram = study.minority_diagram
    figure = common.create_figure(4.3)
    ax, rate_ax = figure.subplots(1, 2, sharey=True, width_ratios=(5.2, 1))
    for segment in diagram.segments:
        for state, color in common.GROUP_COLORS.items():
            draw_segment(ax, segment, state, style.GREEN if _is_coexistence(segment) else color)
    handles = _make_handles(diagram) + common.decorate_diagram(ax, diagram, ["Q1", "Q2"], r"\gamma")
    _label_coexistence(ax, diagram)
    ax.set_xlabel(r"structural strength of the minority $\gamma = q_{11}/(2q)$")
    ax.set_ylabel("value of speaking $Q$")

    low, high = ax.get_ylim()
    curve = common.sample_expression_rate(study.model, low, high)
    rate_ax.plot(curve["p"], curve["Q"], color=style.BLACK, linewidth=1.3)
    rate_ax.set(xlim=(-0.08, 1.08), ylim=(low, high), xlabel="expression rate $p$")
    rate_ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    rate_ax.set_title(rf"$\beta$ = {study.model.parameters['beta']:.4g}")
    for axes in (ax, rate_ax):
        axes.axhline(0, color=style.GRAY, linewidth=0.5, linestyle=":", zorder=1)
    common.add_bottom_legend(figure, handles, column_count=5)
    return CaptionedFigure(figure, _build_caption(diagram), {"": diagram.to_frame(), "-expression-rate": curve})


def _is_coexistence(segment: Segment) -> bool:
    """Return whether `segment` is stable with both groups loud."""
    return segment.stable and classify_expression(segment.indicators) is ExpressionPattern.BOTH


def _make_handles(diagram: Diagram) -> list[Artist]:
    """Return the legend handles for the colors and line styles of `diagram`."""
    colors = {"minority, $Q_1$": style.RED, "majority, $Q_2$": style.BLUE}
    if any(map(_is_coexistence, diagram.segments)):
        colors["both groups loud"] = style.GREEN
    lines = [style.make_handle(color=color, lw=1.7, label=name) for name, color in colors.items()]
    return [*lines, *make_stability_handles(diagram.segments)]


def _label_coexistence(ax: Axes, diagram: Diagram) -> None:
    """Label the coexistence curves as Q1 and Q2 at the right edge, since both are green."""
    for segment in filter(_is_coexistence, diagram.segments):
        last_index = segment.parameter.argmax()
        y_values = {state: values[last_index] for state, values in segment.state.items()}
        if abs(segment.parameter[last_index] - diagram.range[1]) < _ENDPOINT_TOLERANCE:
            for state, direction in zip(sorted(y_values, key=y_values.__getitem__), (-1, 1), strict=True):
                is_close = abs(y_values["Q1"] - y_values["Q2"]) < _MIN_LABEL_GAP
                ax.annotate(
                    f"$Q_{state[1]}$",
                    (diagram.range[1], y_values[state]),
                    xytext=(2, 5 * direction * is_close),
                    textcoords="offset points",
                    va="center",
                    color=style.GREEN,
                    fontsize="small",
                    annotation_clip=False,
                )


def _build_caption(diagram: Diagram) -> str:
    """Return the caption, which lists the regimes of `diagram`."""
    return (
        "Who can speak as the minority grows more cohesive. Left: both groups' values at every "
        f"equilibrium, at {common.format_parameters(diagram.model, 'delta', 'beta', 'c')}. "
        "Red is the minority and blue the majority; both are green in a stable state with both "
        "groups loud. Dashed curves are unstable. Each bifurcation is marked on both groups' "
        f"curves and labeled on the minority's. {common.describe_regimes(diagram)} "
        "Right: how often an agent with that value speaks; above the dotted line, more often "
        f"than not. {common.describe_proof(diagram)}"
    )
