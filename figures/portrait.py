"""Phase portraits: a phase line, a phase plane, or a projection of more states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.results.portrait import Portrait
from dynsys.support.errors import ArgumentName, InputError
from figures import style, text
from figures.cycles import draw_orbits
from figures.equilibria import draw_state_axes, project_state
from figures.placement import Floats

_PHASE_LINE_ARROW_COUNT = 17


def draw_portrait(ax: Axes, portrait: Portrait, states: Sequence[str] | None) -> None:
    """Draw `portrait` with its legend. `states` must be None or equal to `portrait.axes`."""
    axes = portrait.axes
    if states is not None and tuple(states) != tuple(axes):
        raise InputError("To plot other states, recompute the portrait with ", ArgumentName("axes"), ".")
    handles = draw_state_axes(ax, portrait.equilibria, axes)
    if portrait.flow and len(axes) == 1:
        _draw_phase_line(ax, portrait)
    elif portrait.flow:
        handles += draw_phase_plane(ax, portrait, density=1.0)
    handles += draw_manifolds(ax, portrait.stable_manifolds)
    handles += draw_orbits(ax, portrait.cycles, axes)
    handles += _draw_trajectories(ax, portrait)
    if not handles and not portrait.flow:
        text.add_empty_message(ax, "no equilibria found")
    text.add_legend(ax, handles)


def draw_phase_plane(ax: Axes, portrait: Portrait, density: float) -> list[Artist]:
    """Draw the streamlines at `density` and the nullclines, and return the legend handles of the nullclines."""
    u, v = (np.ma.masked_invalid(portrait.flow[state]) for state in portrait.axes)
    x, y = portrait.grid
    ax.streamplot(x, y, u, v, density=density, color=style.LIGHT_GRAY, linewidth=0.5, arrowsize=0.65, zorder=1)
    handles = []
    for index, state in enumerate(portrait.axes):
        color = style.get_line_color(index)
        _draw_curves(ax, portrait.nullclines.get(state, ()), color=color, linewidth=1.3, zorder=3)
        handles.append(style.make_handle(color=color, label=f"nullcline of {portrait.model.label(state)}"))
    return handles


def draw_manifolds(ax: Axes, curves: Sequence[Floats]) -> list[Artist]:
    """Draw the stable manifolds `curves`, each with shape (n, 2), and return at most one legend handle."""
    return _draw_curves(ax, curves, label="stable manifold", color=style.BLACK, lw=0.9, ls=style.DASHED, zorder=3.5)


def _draw_curves(ax: Axes, curves: Sequence[Floats], **properties: Any) -> list[Artist]:
    """Draw `curves` as one line with NaN gaps, which is faster than one line each; return it in a list, if any."""
    parts = [part for curve in curves for part in (np.full((1, 2), np.nan), curve)]
    return list(ax.plot(*np.concatenate(parts[1:]).T, **properties)) if parts else []


def _draw_phase_line(ax: Axes, portrait: Portrait) -> None:
    """Plot the right-hand side against the only state, with arrows on the axis for its sign."""
    (state,), (values,) = portrait.axes, portrait.grid
    derivative = portrait.flow[state]
    ax.plot(values, derivative, color=style.BLUE, linewidth=1.5)
    indices = np.linspace(0, len(values) - 1, _PHASE_LINE_ARROW_COUNT + 2).astype(int)[1:-1]
    for marker, mask in ((">", derivative[indices] > 0), ("<", derivative[indices] < 0)):
        positions = values[indices[mask]]
        ax.plot(positions, 0 * positions, linestyle="none", marker=marker, ms=4, color=style.GRAY)
    label = portrait.model.label(state)
    text.label_axes(ax, label, f"rate of change of {label}")


def _draw_trajectories(ax: Axes, portrait: Portrait) -> list[Artist]:
    """Draw the trajectories of `portrait` with a dot at each initial condition; return at most one legend handle."""
    handles: list[Artist] = []
    for trajectory in portrait.trajectories:
        handles[:] = ax.plot(
            *project_state(trajectory.state, portrait.axes),
            color=style.GREEN,
            linewidth=1.0,
            marker="o",
            markevery=[0],
            markersize=3.5,
            zorder=4,
            label="trajectory, initial condition",
        )
    return handles
