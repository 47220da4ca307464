"""Plots of ensembles: the final values of the runs on the bifurcation diagram, and the outcome frequencies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.agents.ensemble_result import Ensemble, Frequency
from dynsys.results.confidence import CONFIDENCE_LEVEL
from figures import style, text
from figures.diagram import draw_diagram
from figures.inset_axes import add_bottom_inset, add_inset_legend

_MARKERS = "osD^vP"
_FRACTION_LABEL = f"fraction of runs\n({CONFIDENCE_LEVEL:.0%} interval)"


def draw_ensemble(ax: Axes, ensemble: Ensemble, states: Sequence[str] | None) -> None:
    """Draw the final values on the diagram above the outcome frequencies, or a bar chart if nothing varies."""
    diagram = ensemble.diagram
    if diagram is None:
        _draw_bars(ax, ensemble)
        return
    states = states or diagram.model.states
    draw_diagram(ax, diagram, states)
    for index, state in enumerate(states):
        draw_final_values(ax, ensemble, diagram.model.states.index(state), style.get_line_color(index))
    inset = add_bottom_inset(ax, "equilibria and final values")
    add_inset_legend(inset, draw_frequencies(inset, ensemble))


def draw_final_values(ax: Axes, ensemble: Ensemble, group_index: int, color: str) -> None:
    """Plot the final value of group `group_index` in every run against the parameter."""
    ax.plot(
        ensemble.parameter_values.repeat(ensemble.runs),
        ensemble.values[:, :, group_index].ravel(),
        linestyle="none",
        marker="o",
        markersize=3.2,
        markerfacecolor=style.tint_color(color, 0.35),
        markeredgecolor=color,
        markeredgewidth=0.4,
        clip_on=False,
        zorder=3.5,
    )


def draw_frequencies(ax: Axes, ensemble: Ensemble) -> list[Artist]:
    """Plot each outcome's frequency and confidence interval against the parameter; return the legend handles."""
    handles: list[Artist] = []
    for index, (outcome, color) in enumerate(_get_outcome_colors(ensemble).items()):
        rows = [row for row in ensemble.frequencies if row.outcome == outcome]
        bars = ax.errorbar(
            ensemble.parameter_values,
            [row.share for row in rows],
            _compute_error_bars(rows),
            color=color,
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=3.2,
            linewidth=1,
            elinewidth=0.7,
            clip_on=False,
        )
        bars.lines[0].set_label(outcome)
        handles.append(bars.lines[0])
    ax.set(ylim=(-0.07, 1.12), yticks=[0, 0.5, 1])
    ax.set_ylabel(_FRACTION_LABEL, usetex=False)
    return handles


def _draw_bars(ax: Axes, ensemble: Ensemble) -> None:
    """Draw the outcome frequencies and their confidence intervals as horizontal bars."""
    rows, colors = ensemble.frequencies, _get_outcome_colors(ensemble)
    fills = [style.tint_color(colors[row.outcome], 0.6) for row in rows]
    ax.barh(range(len(rows)), [row.share for row in rows], 0.6, xerr=_compute_error_bars(rows), color=fills)
    ax.set_yticks(range(len(rows)), [text.escape_invalid_math(row.outcome) for row in rows])
    ax.set(xlim=(0, 1), ylim=(len(rows), -1))
    text.label_axes(ax, _FRACTION_LABEL.replace("\n", " "), "outcome")
    ax.set_title(f"{ensemble.runs} runs of {ensemble.rounds} rounds", fontsize="medium")


def _compute_error_bars(rows: Sequence[Frequency]) -> Any:
    """Return the distances from `rows` to their lower and upper confidence limits, with shape (2, n)."""
    return np.transpose([(row.share - row.low, row.high - row.share) for row in rows])


def _get_outcome_colors(ensemble: Ensemble) -> dict[str, str]:
    """Return a color for each outcome that occurred. The outcome "GROUP alone" has the color of that group."""
    outcomes = sorted({row.outcome for row in ensemble.frequencies})
    order = list(dict.fromkeys([*(f"{name} alone" for name in ensemble.group_names), *outcomes]))
    return {name: style.get_line_color(k) for k, name in enumerate(order) if name in outcomes}
