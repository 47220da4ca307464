"""Figure 4: a schematic of the theory's three levels, from individual learning to collective dynamics."""

import pandas

from figures import style
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.schematic import Schematic
from figures.paper.study import Study
from figures.style import BLUE, GRAY, RED

_HEIGHT, _LEVEL_HEIGHT = 5.9, 1.6
_TOP_Y, _MIDDLE_Y, _BOTTOM_Y = 5.05, 2.95, 0.85  # the center of each level, in inches


def draw_figure4(study: Study) -> CaptionedFigure:
    """Draw the schematic, with the expression rate at the beta of `study`."""
    schematic = Schematic(common.FIGURE_WIDTH, _HEIGHT)
    curve = common.sample_expression_rate(study.model, -1, 1)
    _draw_level(schematic, _TOP_Y, style.GREEN, "Collective\ndynamics")
    _draw_level(schematic, _MIDDLE_Y, style.ORANGE, "Social\ninteraction")
    _draw_level(schematic, _BOTTOM_Y, style.VIOLET, "Reward\nlearning")
    _draw_collective_level(schematic, _TOP_Y)
    _draw_game_level(schematic, _MIDDLE_Y)
    _draw_learning_level(schematic, _BOTTOM_Y, curve)
    _draw_connector(schematic, (_TOP_Y + _MIDDLE_Y) / 2, "structure sets who answers", "games add up to a public")
    _draw_connector(schematic, (_MIDDLE_Y + _BOTTOM_Y) / 2, "answers are rewards", "values decide who speaks")
    caption = (
        "The theory's three levels. Bottom: an agent moves its value of speaking toward each "
        "reward, and speaks more often as that value grows (the curve is for "
        f"{common.format_parameters(study.model, 'beta')}). Middle: the reward is a neighbor's "
        "answer, less the cost of speaking. Top: the links within and between the groups decide "
        "whose answers each group hears, and so which groups can stay loud."
    )
    return CaptionedFigure(schematic.figure, caption, {"": curve})


def _draw_level(schematic: Schematic, y: float, color: str, name: str) -> None:
    """Draw the background and the side heading `name` of the level centered at `y`."""
    schematic.add_box((3.5, y), (6.9, _LEVEL_HEIGHT), style.tint_color(color, 0.09), edge_color="none")
    schematic.add_box((0.3, y), (0.5, _LEVEL_HEIGHT), style.tint_color(color, 0.35), edge_color="none")
    schematic.add_text((0.3, y), name, rotation=90, fontweight="bold", fontsize="large", linespacing=1)


def _draw_connector(schematic: Schematic, y: float, downward_label: str, upward_label: str) -> None:
    """Draw the labeled downward and upward arrows between two levels, centered at `y`."""
    for x, half_length in ((3.5, -0.24), (3.95, 0.24)):
        schematic.add_arrow((x, y - half_length), (x, y + half_length), linewidth=1.6, mutation_scale=12, color=GRAY)
    schematic.add_text((3.37, y), downward_label, ha="right", fontstyle="italic")
    schematic.add_text((4.08, y), upward_label, ha="left", fontstyle="italic")


def _draw_headings(schematic: Schematic, y: float, headings: dict[float, str]) -> None:
    """Write `headings`, keyed by x coordinate, at the top of the level centered at `y`."""
    for x, heading in headings.items():
        schematic.add_text((x, y + 0.64), heading, fontweight="bold")


def _draw_collective_level(schematic: Schematic, y: float) -> None:
    """Draw the group structure, the mean-field equations and the three outcomes, centered at `y`."""
    _draw_headings(schematic, y, {1.65: "Group structure", 3.78: "Mean field", 5.88: "Who is heard"})
    for x, radius, color, group, strength in ((1.0, 0.27, RED, 1, r"\gamma"), (2.2, 0.38, BLUE, 2, r"\delta")):
        schematic.add_circle((x, y), radius, style.tint_color(color, 0.25), color)
        schematic.add_text((x, y), f"$N_{group}$\n$q_{{{group}{group}}}$")
        schematic.add_text((x, y - 0.56), f"strength ${strength}$")
    schematic.add_arrow((1.27, y + 0.06), (1.83, y + 0.06), curvature=-0.2)
    schematic.add_arrow((1.83, y - 0.06), (1.27, y - 0.06), curvature=-0.2)
    schematic.add_text((1.55, y + 0.24), "$q_{12}$")
    schematic.add_text((1.55, y - 0.24), "$q_{21}$")
    schematic.add_arrow((2.64, y), (2.98, y))
    schematic.add_box((3.78, y), (1.5, 0.74))
    for group, offset in ((1, 0.15), (2, -0.15)):
        equation = rf"$\dot{{Q}}_{group} = \mathbb{{E}}(r_{group}) - Q_{group}$"
        schematic.add_text((3.78, y + offset), equation, fontsize="large")
    schematic.add_arrow((4.58, y), (4.92, y))
    outcomes = (
        (5.25, False, True, "majority\nalone"),
        (5.88, True, False, "minority\nalone"),
        (6.51, True, True, "both\ngroups"),
    )
    for x, minority_loud, majority_loud, name in outcomes:
        schematic.add_box((x, y - 0.03), (0.57, 0.9))
        schematic.add_agent((x - 0.125, y + 0.13), RED, minority_loud)
        schematic.add_agent((x + 0.125, y + 0.13), BLUE, majority_loud)
        schematic.add_text((x, y - 0.25), name, fontsize="small")


def _draw_game_level(schematic: Schematic, y: float) -> None:
    """Draw the decision tree of one interaction with its rewards, centered at `y`."""
    _draw_headings(schematic, y, {1.95: "An agent chooses", 4.65: "A neighbor answers", 6.3: "Reward"})
    schematic.add_agent((0.95, y - 0.2), RED, is_loud=False, size=0.16)
    for offset, choice, probability, direction in ((0.08, "speak", "$p$", 1), (-0.56, "stay silent", "$1-p$", -1)):
        schematic.add_arrow((1.15, y - 0.24), (2.05, y + offset))
        schematic.add_text((1.55, y - 0.12 + offset / 2 + 0.15 * direction), probability)
        schematic.add_box((2.5, y + offset), (0.85, 0.28))
        schematic.add_text((2.5, y + offset), choice)
    answers = (
        (0.37, RED, True, "agreement", "$r = 1 - c$"),
        (0.08, GRAY, False, "silence", "$r = -c$"),
        (-0.21, BLUE, True, "disagreement", "$r = -1 - c$"),
    )
    for offset, color, is_loud, answer, reward in answers:
        schematic.add_arrow((2.95, y + 0.08), (4.0, y + offset))
        schematic.add_agent((4.18, y + offset - 0.01), color, is_loud, size=0.075)
        schematic.add_text((4.36, y + offset), answer, ha="left")
        schematic.add_arrow((5.25, y + offset), (5.85, y + offset))
        schematic.add_text((5.95, y + offset), reward, ha="left")
    schematic.add_arrow((2.95, y - 0.56), (5.85, y - 0.56))
    schematic.add_text((5.95, y - 0.56), "$r = 0$", ha="left")


def _draw_learning_level(schematic: Schematic, y: float, curve: pandas.DataFrame) -> None:
    """Draw the value update and the softmax choice, with `curve` (columns Q and p) as an inset, centered at `y`."""
    _draw_headings(schematic, y, {1.4: "Prediction error", 3.2: "Value update", 5.6: "Softmax choice"})
    for x, width, formula, meaning in (
        (1.4, 1.3, "$r - Q$", "reward minus value"),
        (3.2, 1.5, r"$Q \leftarrow Q + \alpha\,(r - Q)$", r"at learning rate $\alpha$"),
    ):
        schematic.add_box((x, y + 0.1), (width, 0.66))
        schematic.add_text((x, y + 0.21), formula, fontsize="large")
        schematic.add_text((x, y - 0.05), meaning, fontsize="small")
    schematic.add_arrow((2.08, y + 0.1), (2.42, y + 0.1))
    schematic.add_arrow((3.98, y + 0.1), (4.32, y + 0.1))
    schematic.add_arrow((3.2, y - 0.25), (1.4, y - 0.25), curvature=-0.25)
    schematic.add_text((2.3, y - 0.62), "the next expectation", fontsize="small")
    schematic.add_box((5.58, y - 0.12), (2.45, 1.1))
    schematic.add_text((4.95, y - 0.05), r"$p = \dfrac{1}{1 + e^{-\beta Q}}$", fontsize="large")
    inset = schematic.ax.inset_axes((5.8, y - 0.33, 0.88, 0.66), transform=schematic.ax.transData)
    inset.plot(curve["Q"], curve["p"], color=style.BLACK, linewidth=1.2)
    inset.set(xticks=[-1, 0, 1], yticks=[0, 1])
    inset.set_xlabel("$Q$", labelpad=0)
    inset.set_ylabel("$p$", labelpad=-2, rotation=0, va="center")
    inset.tick_params(labelsize="small", pad=1.5)
    inset.spines[["top", "right"]].set_visible(False)
