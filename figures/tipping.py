"""Plots of tipping results: critical perturbations in state space, or hysteresis on the diagram."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from dynsys.results.diagram import Diagram
from dynsys.results.tipping import DIRECTION_LABELS, Leg, Sweep, Tipping
from figures import style, text
from figures.basins import draw_stable_cycles, get_attractor_colors
from figures.diagram import draw_diagram
from figures.equilibria import draw_state_axes, project_state
from figures.portrait import draw_manifolds

_MIN_ARROW_LENGTH = 0.03  # fraction of the state's extent; a shorter jump is smaller than its arrowhead
# Color, line width and tint strength by direction. The wider line stays visible beneath the other.
_SWEEP_STYLES = {1: (style.BLUE, 7.5, 0.35), -1: (style.GREEN, 4.2, 0.7)}


def draw_tipping(ax: Axes, tipping: Tipping, states: Sequence[str] | None) -> None:
    """Draw the hysteresis loop if `tipping` has a diagram, and otherwise the critical perturbations."""
    if tipping.diagram is None:
        _draw_perturbations(ax, tipping, states)
    else:
        _draw_hysteresis(ax, tipping.diagram, tipping.sweeps, states or tipping.model.states[:1])


def _draw_perturbations(ax: Axes, tipping: Tipping, states: Sequence[str] | None) -> None:
    """Draw each attractor's critical perturbation as an arrow, and the ball of that radius, over `states`."""
    model, free_states = tipping.model, tipping.model.system.states
    axes = tuple(states or free_states[:2])
    handles = draw_state_axes(ax, tipping.equilibria, axes)
    if set(axes) == set(free_states):
        handles += draw_manifolds(
            ax, [curve[:, [free_states.index(state) for state in axes]] for curve in tipping.boundaries]
        )
    attractors = [resilience.attractor for resilience in tipping.attractors]
    handles += draw_stable_cycles(ax, attractors, axes)
    for color, resilience in zip(get_attractor_colors(attractors), tipping.attractors, strict=True):
        if (perturbation := resilience.push) is None:
            continue
        origin = np.array(project_state(perturbation.origin or resilience.attractor.state, axes))
        change = np.array(project_state(perturbation.change, axes))
        entry = f"{resilience.label}: {perturbation.size:.1%} of the bounds"
        if set(axes) <= set(free_states):  # no smaller perturbation leaves the basin, so it contains this ball
            width, height = [*(2 * perturbation.size * np.ptp(model.bounds[name]) for name in axes), 0.4][:2]
            ax.add_patch(Ellipse((origin[0], origin[1]), width, height, color=color, lw=0, zorder=0.5))
        _draw_arrow(ax, origin, origin + change, style.BLACK)
        handles.append(style.make_handle(color=color, linewidth=7, label=entry))
    if len(axes) == 1:
        ax.set(ylim=(-1, 1), yticks=[])
    if any(resilience.push for resilience in tipping.attractors):
        handles.append(style.make_handle(color=style.BLACK, marker=">", ms=4, lw=1, label="critical perturbation"))
    else:
        text.add_empty_message(ax, "no critical perturbation found" if attractors else "no attractor found")
    text.add_legend(ax, handles)


def _draw_hysteresis(ax: Axes, diagram: Diagram, sweeps: Sequence[Sweep], states: Sequence[str]) -> None:
    """Draw `diagram` for `states`, highlight the path of each of `sweeps`, and mark its jumps with arrows."""
    handles: list[Artist] = []
    for sweep in sweeps:
        color, width, strength = _SWEEP_STYLES[sweep.direction]
        properties: dict[str, Any] = {"color": style.tint_color(color, strength), "lw": width}
        for state in states:
            for segment in sweep.legs:
                for curve in (segment.swing.minimum, segment.swing.maximum) if segment.swing else (segment.state,):
                    ax.plot(segment.parameter, curve[state], zorder=1.6, solid_capstyle="butt", **properties)
            for value, before, after in _find_jumps(diagram, sweep, state):
                if abs(after - before) > _MIN_ARROW_LENGTH * _compute_state_extent(diagram, state):
                    ax.plot([value] * 2, [before, after], lw=0)  # invisible; keeps labels off the arrow
                    _draw_arrow(ax, (value, before), (value, after), color)
        properties |= {"marker": ">" if sweep.direction > 0 else "<", "mfc": color, "mec": color}
        handles.append(style.make_handle(label=f"sweep {DIRECTION_LABELS[sweep.direction]}", **properties))
    draw_diagram(ax, diagram, states)
    legend = ax.get_legend()
    diagram_handles = [handle for handle in legend.legend_handles if handle] if legend else []
    text.add_legend(ax, [*handles, *diagram_handles])


def _find_jumps(diagram: Diagram, sweep: Sweep, state: str) -> Iterator[tuple[float, float, float]]:
    """Yield (parameter value, `state` before, `state` after) for each jump; a cycle is represented by its maximum."""
    supercritical = [
        point.parameters[diagram.parameter] for point in diagram.special_points if (point.lyapunov or 0) < 0
    ]
    for tipping_point in sweep.losses:
        before = [segment for segment in sweep.legs if segment.parameter[-1] == tipping_point.value]
        after = [
            segment for segment in sweep.legs if sweep.direction * (segment.parameter[0] - tipping_point.value) > 0
        ]
        origin = _get_maxima(before[0], state)[-1] if before else tipping_point.state[state]
        for limit_set in tipping_point.falls_to[:1]:
            if limit_set.equilibrium:
                yield tipping_point.value, origin, limit_set.state[state]
            elif (
                limit_set.kind == "oscillates" and after and after[0].swing and tipping_point.value not in supercritical
            ):
                yield tipping_point.value, origin, _get_maxima(after[0], state)[0]


def _get_maxima(segment: Leg, state: str) -> Any:
    """Return `state` along the sweep segment `segment`; for cycles, its maximum on each cycle."""
    return (segment.swing.maximum if segment.swing else segment.state)[state]


def _compute_state_extent(diagram: Diagram, state: str) -> float:
    """Return the peak-to-peak range of `state` over the branches and cycle maxima of `diagram`."""
    curves = [branch.state for branch in diagram.branches] + [family.maximum for family in diagram.cycles]
    return float(np.ptp(np.concatenate([curve[state] for curve in curves])))


def _draw_arrow(ax: Axes, tail: Any, head: Any, color: str) -> None:
    """Draw an arrow from `tail` to `head`, in data coordinates."""
    properties = {"arrowstyle": "-|>", "color": color, "lw": 1.3, "shrinkA": 0, "shrinkB": 0}
    ax.annotate("", head, tail, arrowprops=properties, zorder=4.5, in_layout=False, annotation_clip=False)
