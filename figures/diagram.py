"""Bifurcation diagrams."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from dynsys.results.branch import Segment, SpecialPoint
from dynsys.results.diagram import Diagram
from figures import style, text
from figures.bands import draw_bands, get_band_colors
from figures.cycles import CYCLE_COLOR, draw_extrema, draw_family, get_line_style, make_cycle_handles
from figures.placement import MAX_POINT_LABELS, add_point_labels

_MAX_DEFAULT_STATES = 4
_FLAT_TOLERANCE = 1e-9  # variation below this fraction of the bounds is rounding error
_MAX_LINEAR_PERIOD_RATIO = 30
_MARKERS = {"fold": "o", "hopf": "s", "branch": "D", "border": "^"}
_MARKERS |= {"cycle_fold": "v", "cycle_branch": "d", "period_doubling": "P", "torus": "*"}
_TYPE_LABELS = {"hopf": "Hopf", "branch": "branch point", "border": "border collision"}
_TYPE_LABELS |= {"cycle_fold": "fold of cycles", "cycle_branch": "branch point of cycles"}


def draw_diagram(ax: Axes, diagram: Diagram, states: Sequence[str] | None) -> None:
    """Draw the branches, cycles, special points and regimes of `diagram` for `states`.

    The default is all states of a small model without cycles, and otherwise the first state.
    """
    model = diagram.model
    if states is None:
        show_all = len(model.states) <= _MAX_DEFAULT_STATES and not diagram.cycles
        states = model.states if show_all else model.states[:1]
    handles: list[Artist] = []
    for index, state in enumerate(states):
        color = style.get_line_color(index)
        for segment in diagram.segments:
            draw_segment(ax, segment, state, color)
        draw_extrema(ax, diagram, state, CYCLE_COLOR if len(states) == 1 else color)
        if len(states) > 1:
            handles.append(style.make_handle(color=color, label=model.label(state)))
    if diagram.cycles and len(states) == 1:
        handles += make_stability_handles(diagram.segments, style.get_line_color(0), " equilibrium")
        handles += make_cycle_handles(segment for family in diagram.cycles for segment in family.stretches())
    else:
        handles += make_stability_handles(diagram.segments)
    handles += mark_special_points(ax, diagram, states, partial(_format_point_label, diagram))
    _widen_flat_limits(ax, [model.bounds[state] for state in states if state in model.bounds])
    if not diagram.branches and not diagram.cycles:
        text.add_empty_message(ax, "no equilibria found")
    y_label = model.label(states[0]) if len(states) == 1 else "state at equilibrium"
    if diagram.cycles and len(states) > 1:
        y_label += ", and extrema of cycles"
    _decorate_axes(ax, diagram, y_label, handles)
    text.mark_if_unproven(ax, diagram.complete)


def _widen_flat_limits(ax: Axes, bounds: Sequence[tuple[float, float]]) -> None:
    """Widen the y limits if the data are constant up to rounding error, relative to the states' `bounds`."""
    width, (low, high) = max((b - a for a, b in bounds), default=1.0), ax.dataLim.intervaly
    if 0 <= high - low < _FLAT_TOLERANCE * width:
        ax.update_datalim([(ax.dataLim.x0, low - 0.1 * width), (ax.dataLim.x0, high + 0.1 * width)])


def draw_periods(ax: Axes, diagram: Diagram) -> None:
    """Plot the period of each family of cycles of `diagram` against the parameter."""
    for family in diagram.cycles:
        draw_family(ax, family, family.period, CYCLE_COLOR)
    handles = make_cycle_handles(segment for family in diagram.cycles for segment in family.stretches())
    points = [
        (point, [point.period or 2 * math.pi / (point.frequency or math.nan)])
        for point in diagram.special_points
        if point.period or point.frequency
    ]
    handles += _draw_markers(ax, points, diagram.parameter, partial(_format_point_label, diagram))
    periods = [period for family in diagram.cycles for period in family.period]
    if not periods:
        text.add_empty_message(ax, "no cycles found")
    elif max(periods) > _MAX_LINEAR_PERIOD_RATIO * min(periods):
        ax.set_yscale("log")
    _decorate_axes(ax, diagram, "period", handles)


def _decorate_axes(ax: Axes, diagram: Diagram, y_label: str, handles: list[Artist]) -> None:
    """Add the regime bands, limits, labels and title, and a legend that begins with `handles`."""
    band_handles = draw_bands(ax, diagram.regimes, get_band_colors(diagram.regimes))
    ax.set_xlim(*diagram.range)
    ax.margins(y=0.08)
    text.label_axes(ax, diagram.model.label(diagram.parameter), y_label)
    text.add_title(ax, diagram.model, varied=[diagram.parameter])
    text.add_legend(ax, handles + band_handles)


def draw_segment(ax: Axes, segment: Segment, state: str, color: str) -> None:
    """Plot `state` along `segment`: solid if stable, and dashed if unstable."""
    ax.plot(segment.parameter, segment.state[state], color=color, **get_line_style(segment.stable))


def make_stability_handles(segments: Iterable[Segment], color: str = style.BLACK, suffix: str = "") -> list[Artist]:
    """Return a legend handle for each stability that occurs in `segments`, with `suffix` after its label."""
    return [
        style.make_handle(color=color, label=("stable" if stable else "unstable") + suffix, **get_line_style(stable))
        for stable in sorted({segment.stable for segment in segments}, reverse=True)
    ]


def _get_type_label(point: SpecialPoint) -> str:
    """Return the display name of the bifurcation type of `point`."""
    return _TYPE_LABELS.get(point.type, point.type.replace("_", " "))


def _format_point_label(diagram: Diagram, point: SpecialPoint) -> str:
    """Return the type and parameter value of `point`, rounded relative to the range so that noise shows as 0."""
    low, high = diagram.range
    value = round(point.parameters[diagram.parameter], 3 - math.floor(math.log10(high - low)))
    return f"{_get_type_label(point)}\n{text.format_number(value, digits=12)}"


def mark_special_points(
    ax: Axes, diagram: Diagram, states: Sequence[str], format_label: Callable[[SpecialPoint], str]
) -> list[Artist]:
    """Mark the special points on the curves of all `states`, and label them on the first.

    Return legend handles in place of labels if there are more than `MAX_POINT_LABELS` points.
    """
    points = [(point, _get_y_values(diagram, point, states)) for point in diagram.special_points]
    return _draw_markers(ax, points, diagram.parameter, format_label)


def _get_y_values(diagram: Diagram, point: SpecialPoint, states: Sequence[str]) -> list[float]:
    """Return the values of `states` at `point`: one each for an equilibrium, the maximum and minimum for a cycle."""
    for family in diagram.cycles if point.period else ():
        for row, point_type in family.special.items():
            if point_type == point.type and all(family.state[name][row] == x for name, x in point.state.items()):
                return [extrema[state][row] for state in states for extrema in (family.maximum, family.minimum)]
    return [point.state[state] for state in states]


def _draw_markers(
    ax: Axes,
    points: Sequence[tuple[SpecialPoint, list[float]]],
    parameter: str,
    format_label: Callable[[SpecialPoint], str],
) -> list[Artist]:
    """Mark and label each (special point, y values) pair; return legend handles if there are too many to label."""
    handles: dict[str, Artist] = {}
    for point, y_values in points:
        (handles[point.type],) = ax.plot(
            [point.parameters[parameter]] * len(y_values),
            y_values,
            marker=_MARKERS.get(point.type, "^"),
            label=_get_type_label(point),
            **style.SPECIAL_POINT_STYLE,
        )
    if len(points) > MAX_POINT_LABELS:
        return list(handles.values())
    add_point_labels(
        ax, ((format_label(point), (point.parameters[parameter], y_values[0])) for point, y_values in points)
    )
    return []
