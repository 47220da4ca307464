"""Sizes, colors and caption helpers that the paper's figures share."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsys.model import Model
from dynsys.results.base import describe_completeness
from dynsys.results.branch import Regime, SpecialPoint
from dynsys.results.diagram import Diagram
from dynsys.results.equilibria import Equilibria
from dynsys.results.regime_map import RegimeMap, Region
from dynsys.social_feedback.claims import (
    ExpressionPattern,
    classify_bifurcation,
    classify_expression,
    compute_expression_rate,
)
from figures import style, text
from figures.bands import draw_bands
from figures.diagram import mark_special_points

FIGURE_WIDTH = 7.0  # inches: two columns of a journal
FONT_SIZE = 9.5

GROUP_COLORS = {"Q1": style.RED, "Q2": style.BLUE}
GROUP_MARKERS = {"Q1": "o", "Q2": "s"}
PATTERN_COLORS = {
    ExpressionPattern.MINORITY: style.RED,
    ExpressionPattern.MAJORITY: style.BLUE,
    ExpressionPattern.BOTH: style.GREEN,
    ExpressionPattern.NEITHER: style.BLACK,
}
_REGIME_COLORS = {
    frozenset({ExpressionPattern.MAJORITY}): style.BLUE,
    frozenset({ExpressionPattern.MINORITY}): style.RED,
    frozenset({ExpressionPattern.BOTH}): style.GREEN,
    frozenset({ExpressionPattern.MINORITY, ExpressionPattern.MAJORITY}): style.YELLOW,
    frozenset({ExpressionPattern.MINORITY, ExpressionPattern.MAJORITY, ExpressionPattern.BOTH}): style.VIOLET,
    frozenset({ExpressionPattern.MINORITY, ExpressionPattern.BOTH}): style.ORANGE,
    frozenset({ExpressionPattern.MAJORITY, ExpressionPattern.BOTH}): style.SKY_BLUE,
    frozenset({ExpressionPattern.NEITHER}): style.GRAY,
}


class CaptionedFigure(NamedTuple):
    """A figure with its caption and its data tables."""

    figure: Figure
    caption: str
    tables: dict[str, pandas.DataFrame]  # by file name suffix, as in figure1-flow.csv


def create_figure(height: float) -> Figure:
    """Return an empty figure of the paper's width and `height` inches, with constrained layout."""
    return Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")


def decorate_diagram(ax: Axes, diagram: Diagram, states: list[str], symbol: str) -> list[Artist]:
    """Add the special points on `states`, the limits and the regime bands; return any legend handles.

    `symbol` is the mathtext for the parameter in the labels of the special points.
    """

    def format_label(point: SpecialPoint) -> str:
        return f"{classify_bifurcation(diagram, point)}\n${symbol}$ = {point.parameters['gamma']:.3f}"

    handles = mark_special_points(ax, diagram, states, format_label)
    ax.set_xlim(*diagram.range)
    ax.margins(y=0.07)
    text.mark_if_unproven(ax, diagram.complete)
    return handles + draw_bands(ax, diagram.regimes, _get_regime_colors(diagram.regimes))


def _get_regime_colors(regimes: Iterable[Regime]) -> list[str]:
    """Return a color for each of `regimes`: fixed across figures for common regimes, and an unused one otherwise."""
    pattern_sets = [frozenset(map(classify_expression, regime.indicators)) for regime in regimes]
    unused_colors = cycle([color for patterns, color in _REGIME_COLORS.items() if patterns not in pattern_sets])
    colors = {patterns: _REGIME_COLORS.get(patterns) or next(unused_colors) for patterns in dict.fromkeys(pattern_sets)}
    return [colors[patterns] for patterns in pattern_sets]


def get_region_colors(regions: Iterable[Region]) -> dict[str, str]:
    """Return the fixed colors of the common regimes among `regions`, by label."""
    pattern_sets = {region.label: frozenset(map(classify_expression, region.indicators)) for region in regions}
    return {name: _REGIME_COLORS[patterns] for name, patterns in pattern_sets.items() if patterns in _REGIME_COLORS}


def add_bottom_legend(figure: Figure, handles: Iterable[Artist], column_count: int) -> None:
    """Add a legend of `handles` below all axes of `figure`."""
    figure.legend(
        handles=list(handles),
        loc="outside lower center",
        ncols=column_count,
        frameon=False,
        fontsize="small",
        columnspacing=1.6,
        handletextpad=0.5,
    )


def sample_expression_rate(model: Model, low: float, high: float) -> pandas.DataFrame:
    """Tabulate the expression rate p for values Q from `low` to `high`."""
    values = np.linspace(low, high, 801)
    return pandas.DataFrame({"Q": values, "p": compute_expression_rate(model, values)})


def format_parameters(model: Model, *names: str) -> str:
    """Return "name = value" for each of `names`, with the expression for a dependent parameter."""
    return ", ".join(
        f"{name} = {model.ties.get(name, text.format_number(model.parameters[name], 6))}" for name in names
    )


def describe_regimes(diagram: Diagram) -> str:
    """Return a sentence that lists the regimes of `diagram` with their upper limits in gamma."""
    spans = (f"{regime.label} up to {regime.high:.4g}" for regime in diagram.regimes)
    return f"From gamma = {diagram.range[0]:g} the regimes are: {'; '.join(spans)}."


def describe_proof(*results: Diagram | Equilibria | RegimeMap) -> str:
    """Return a sentence that says whether all `results` are proven complete, and otherwise why not."""
    unproven = [result for result in results if not result.complete]
    unresolved = [box for result in results for box in result.unresolved]
    return describe_completeness(not unproven, unproven[0].reason if unproven else None, unresolved)
