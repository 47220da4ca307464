"""Division of a diagram's branches into segments, and of its parameter range into regimes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from continuation.branches.sign_changes import split_by_sign
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from dynsys.model import Model
from dynsys.numeric.state_arrays import NamedBox, enclose_indicator, to_full_states, to_mapping, to_named_columns
from dynsys.results.branch import Branch, Regime, Segment
from dynsys.results.cycles import CycleFamily
from dynsys.support.read_only import make_read_only

_REGIME_TOLERANCE = 1e-11  # relative to the range; a narrower regime is a rounding artifact
_CYCLE_TOLERANCE = 1e-6  # relative to the range; a family whose period diverges stops this close to its limit


def split_into_segments(model: Model, ranges: NamedBox, branches: Sequence[Branch]) -> tuple[Segment, ...]:
    """Split `branches` at their special points, and their stable parts wherever an indicator changes sign."""
    problem = model.problem(ranges)
    segments = []
    for branch in branches:
        columns = [*(branch.state[name] for name in model.system.states), *branch.parameters.values()]
        for points, stable, unstable_dimension in _split_at_special_points(branch, np.column_stack(columns)):
            for piece, signs in _split_by_indicators(problem, points) if stable else [(points, [])]:
                state = to_named_columns(model.states, to_full_states(model, problem, make_read_only(piece)))
                indicators = to_mapping(list(model.system.indicators) if stable else [], signs)
                segments.append(Segment(piece[:, -1], state, stable, unstable_dimension, indicators))
    return tuple(segments)


def _split_at_special_points(branch: Branch, points: Floats) -> Iterator[tuple[Floats, bool, int]]:
    """Yield (points, stable, unstable dimension) for each part of `branch` between its special points."""
    split_rows = sorted({0, *branch.special.nonzero()[0].tolist(), len(points) - 1})
    for first, last in pairwise(split_rows):
        regular_rows = first + (~branch.special[first : last + 1]).nonzero()[0]
        if len(regular_rows):
            middle_row = regular_rows[len(regular_rows) // 2]
            stability = bool(branch.stable[middle_row]), int(branch.unstable_dimension[middle_row])
            yield points[first : last + 1], *stability


def _split_by_indicators(problem: Problem, points: Floats) -> list[tuple[Floats, list[bool]]]:
    """Split `points` wherever an indicator changes sign. Return each piece with whether each indicator is positive."""
    pieces: list[tuple[Floats, list[bool]]] = [(points, [])]
    for index in range(len(problem.field.indicators)):
        pieces = [
            (segment.points, [*signs, segment.is_positive])
            for piece, signs in pieces
            for segment in split_by_sign(problem, piece, partial(enclose_indicator, problem, index), True)
            if (np.ptp(segment.points, axis=0) > _REGIME_TOLERANCE * problem.scale).any()
        ]
    return pieces


def divide_into_regimes(
    model: Model,
    parameter_range: tuple[float, float],
    segments: Sequence[Segment],
    families: Sequence[CycleFamily] | None,
) -> tuple[Regime, ...]:
    """Divide `parameter_range` into maximal intervals with the same stable equilibria and number of stable cycles.

    `families` is None if cycles were not searched for.
    """
    low, high = parameter_range
    spans = [
        (float(segment.parameter.min()), float(segment.parameter.max()), segment.indicators)
        for segment in segments
        if segment.stable
    ]
    tolerance = _REGIME_TOLERANCE * (high - low)
    boundaries = [low]
    for boundary in sorted(boundary for span in spans for boundary in span[:2]):
        if boundaries[-1] + tolerance < boundary < high - tolerance:
            boundaries.append(boundary)

    cycle_spans = [_snap_to_boundaries(span, boundaries, high) for span in _find_stable_cycle_ranges(families or ())]

    regimes: list[Regime] = []
    for start, end in pairwise([*sorted(boundaries), high]):
        middle = 0.5 * (start + end)
        active_signs = [signs for first, last, signs in spans if first <= middle < last]
        states = tuple(sorted(active_signs, key=lambda signs: tuple(signs.values()), reverse=True))
        cycle_count = sum(first <= middle < last for first, last in cycle_spans)
        if regimes and (regimes[-1].indicators, regimes[-1].cycles) == (states, cycle_count):
            regimes[-1] = regimes[-1]._replace(high=end)
        else:
            label = _format_label(model, states, cycle_count, families is not None)
            regimes.append(Regime(label, start, end, len(states) + cycle_count, states, cycle_count))
    return tuple(regimes)


def _find_stable_cycle_ranges(families: Sequence[CycleFamily]) -> Iterator[tuple[float, float]]:
    """Yield the parameter interval (low, high) of each stable segment of `families`."""
    for family in families:
        (values,) = family.parameters.values()
        for rows, stable, _ in family.stretches():
            if stable:
                yield float(values[rows].min()), float(values[rows].max())


def _snap_to_boundaries(span: tuple[float, float], boundaries: list[float], high: float) -> tuple[float, float]:
    """Return `span` with each endpoint snapped to a nearby entry of `boundaries` or to `high`.

    An endpoint that is near none of them is appended to `boundaries`.
    """
    endpoints = []
    for value in span:
        nearest = min([*boundaries, high], key=lambda boundary: abs(boundary - value))
        if abs(nearest - value) > _CYCLE_TOLERANCE * (high - boundaries[0]):
            boundaries.append(nearest := value)
        endpoints.append(nearest)
    return endpoints[0], endpoints[1]


def _format_label(model: Model, states: Sequence[Mapping[str, bool]], cycle_count: int, cycles_sought: bool) -> str:
    """Return the label of a regime with `cycle_count` stable cycles and stable equilibria with the signs `states`."""
    if not cycle_count:
        has_no_attractor = cycles_sought and not states
        return "no stable equilibrium or cycle found" if has_no_attractor else model.regime_label(states)
    oscillating = "oscillating" + (f" ({cycle_count} cycles)" if cycle_count > 1 else "")
    if not states:
        return oscillating
    steady = "steady" + (f" ({len(states)} states)" if len(states) > 1 else "")
    return f"{model.regime_label(states) if any(states) else steady} or {oscillating}"
