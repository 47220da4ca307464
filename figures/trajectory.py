"""Time series of a trajectory."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from dynsys.results.trajectory import Trajectory
from figures import style, text

_LINE_STYLES = ("-", "--", ":")  # distinguish states once the colors repeat
_MAX_LEGEND_ENTRIES = len(_LINE_STYLES) * len(style.LINE_COLORS)


def draw_trajectory(ax: Axes, trajectory: Trajectory, states: Sequence[str] | None) -> None:
    """Plot `states` (default: all) of `trajectory` against time."""
    model = trajectory.model
    states = model.states if states is None else states
    lines = [
        ax.plot(
            trajectory.time,
            trajectory.state[state],
            color=style.get_line_color(index),
            linestyle=_LINE_STYLES[index // len(style.LINE_COLORS) % len(_LINE_STYLES)],
            linewidth=1.4,
            label=model.label(state),
        )[0]
        for index, state in enumerate(states)
    ]
    ax.margins(x=0)
    text.label_axes(ax, "time", model.label(states[0]) if len(states) == 1 else "state")
    text.add_title(ax, model, note="ended early" if trajectory.reason else "")
    if 1 < len(lines) <= _MAX_LEGEND_ENTRIES:
        text.add_legend(ax, lines)
