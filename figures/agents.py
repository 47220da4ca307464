"""Time series of agent simulations, with the stable equilibria of the mean field."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.agents.result import Agents
from figures import style, text

_MAX_LEGEND_ENTRIES = 12
_NEAREST_STYLE: dict[str, Any] = {"ls": style.DASHED, "lw": 1.0, "label": "nearest stable equilibrium"}
_OTHER_STYLE: dict[str, Any] = {"ls": ":", "lw": 0.9, "label": "other stable equilibria"}


def draw_agents(ax: Axes, agents: Agents, states: Sequence[str] | None) -> None:
    """Draw the mean values of the groups that `states` selects (default: all), with a title and a legend."""
    groups = agents.groups
    group_indices = range(len(groups)) if states is None else [agents.model.states.index(state) for state in states]
    handles = draw_time_series(ax, agents, group_indices)
    for g, line in zip(group_indices, handles, strict=False):
        line.set_label(f"{groups[g].name} (strength {text.format_number(groups[g].strength, 3)})")
    text.label_axes(ax, "round", "mean value of speaking, $Q$")
    title = [str(agents.network)]
    if agents.prediction:
        title.append(textwrap.fill(f"Regime of the mean field: {agents.prediction.regime}", 70))
        text.mark_if_unproven(ax, agents.prediction.equilibria.complete)
    ax.set_title("\n".join(title), fontsize="medium", usetex=False, parse_math=False)
    text.add_legend(ax, handles if len(group_indices) <= _MAX_LEGEND_ENTRIES else handles[len(group_indices) :])


def draw_time_series(ax: Axes, agents: Agents, group_indices: Sequence[int]) -> list[Artist]:
    """Draw the mean value of each group in `group_indices`, and the stable equilibria as horizontal lines.

    Return the legend handles: an unlabeled one per group, then one per line style of the equilibria.
    """
    time_series, nearest = agents.course, agents.nearest_equilibrium
    handles: list[Artist] = [
        ax.plot(time_series.round, time_series.value[:, g], color=style.get_line_color(g), linewidth=1.4)[0]
        for g in group_indices
    ]
    stable = [point for point in agents.prediction.equilibria if point.stable] if agents.prediction else []
    for equilibrium in stable:
        properties = _NEAREST_STYLE if equilibrium is nearest else _OTHER_STYLE
        for g in group_indices:
            value = list(equilibrium.state.values())[g]
            ax.axhline(value, color=style.get_line_color(g), zorder=1.8, **properties)
    handles += [
        style.make_handle(color=style.BLACK, **properties)
        for properties in (_NEAREST_STYLE, _OTHER_STYLE)[: len(stable)]
    ]
    ax.axhline(0, color=style.LIGHT_GRAY, linewidth=0.6, zorder=0)  # a group with Q > 0 mostly speaks
    ax.margins(x=0, y=0.08)
    return handles
