"""Splitting of a traced branch at the sign changes of a function of its points."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from continuation.equilibria import deflation
from continuation.interval import boxes
from continuation.jit.arrays import Booleans, Floats, Integers
from continuation.problem.problem import ROUNDING_TOLERANCE, Problem

IntervalFunction = Callable[[Floats], Floats]  # maps boxes to rows (low, high), with NaN where it is undefined

_UNIFORM_FRACTIONS = np.arange(1, 8) / 8
_SECANT_OFFSETS = np.outer([-1, 1], 10.0 ** -np.array([2, 3, 4, 6, 8, 10, 12])).ravel()
_MIN_SEARCH_STEP = 1e-7  # scaled: a shorter step is not searched for a pair of sign changes
_MAX_AMBIGUOUS_STEPS = 32  # per refinement
_MAX_REFINEMENTS = 16


class SignSegment(NamedTuple):
    """A part of a branch on which a function has one sign. Adjacent segments share an endpoint."""

    points: Floats
    source_rows: Integers  # each point's row in the branch, or the preceding row for an inserted point
    is_inserted: Booleans
    is_positive: bool  # whether the function is positive on this segment


def split_by_sign(problem: Problem, points: Floats, enclose: IntervalFunction, is_strict: bool) -> list[SignSegment]:
    """Split the branch through `points` at each sign change of the function that `enclose` bounds.

    A value that is 0 up to rounding counts as negative if `is_strict`, and as positive otherwise.
    """
    rows, is_inserted = np.arange(len(points)), np.zeros(len(points), np.bool_)
    ranges, is_unchecked = enclose(problem.inflate_to_boxes(points)), np.ones(len(points) - 1, np.bool_)
    for _ in range(_MAX_REFINEMENTS):
        is_positive = ranges[:, 0] > 0 if is_strict else ranges[:, 1] >= 0
        steps = _select_steps_to_split(problem, points, ranges, is_positive, is_unchecked, enclose)
        if not len(steps):
            break
        new_points = _subdivide_steps(problem, points, ranges[:, 0], steps)
        indices = np.repeat(steps + 1, len(new_points) // len(steps))
        points = np.insert(points, indices, new_points, axis=0)
        ranges = np.insert(ranges, indices, enclose(problem.inflate_to_boxes(new_points)), axis=0)
        rows, is_inserted = np.insert(rows, indices, rows[indices - 1]), np.insert(is_inserted, indices, True)
        is_new = np.insert(np.zeros(len(is_positive), np.bool_), indices, True)
        is_unchecked = is_new[:-1] | is_new[1:]
    is_positive = ranges[:, 0] > 0 if is_strict else ranges[:, 1] >= 0
    return _build_segments(problem, points, rows, is_inserted, is_positive, is_strict)


def _compute_step_lengths(problem: Problem, before: Floats, after: Floats) -> Floats:
    """Return the maximum-norm distances from `before` to `after`, relative to the box's widths plus |before|."""
    return np.asarray((np.abs(after - before) / (problem.scale + np.abs(before))).max(axis=-1))


def _select_steps_to_split(
    problem: Problem,
    points: Floats,
    ranges: Floats,
    is_positive: Booleans,
    is_unchecked: Booleans,
    enclose: IntervalFunction,
) -> Integers:
    """Return the indices of the steps with a sign change, and of unchecked steps that may contain a pair of them."""
    lengths, changes = _compute_step_lengths(problem, points[:-1], points[1:]), is_positive[:-1] != is_positive[1:]
    has_sign = (ranges[:, 0] > 0) | (ranges[:, 1] < 0)
    (candidates,) = (is_unchecked & ~changes & (has_sign[:-1] | has_sign[1:]) & (lengths > _MIN_SEARCH_STEP)).nonzero()
    step_boxes = _enclose_steps(points)
    low, high = enclose(step_boxes[candidates]).T
    ambiguous = candidates[(low <= 0) & (high >= 0)]
    if problem.field.has_radicals:  # near an infinite derivative, Newton's method cannot refine a step
        ambiguous = ambiguous[problem.is_smooth_near(step_boxes[ambiguous], 1e-9)]
    ambiguous = ambiguous[np.abs(ranges[ambiguous, 0]).argsort()[:_MAX_AMBIGUOUS_STEPS]]
    return np.union1d((changes & (lengths > 0.1 * ROUNDING_TOLERANCE)).nonzero()[0], ambiguous)


def _enclose_steps(points: Floats) -> Floats:
    """Return a box for each step: the hull of its endpoints, padded in each coordinate that has an extremum nearby."""
    change = np.diff(points, axis=0)
    padded = np.concatenate([-change[:1], change, -change[-1:]])
    has_extremum = (padded[:-2] * change <= 0) | (change * padded[2:] <= 0)
    size = np.abs(padded)
    padding = 0.5 * has_extremum * np.maximum(size[1:-1], np.maximum(size[:-2], size[2:]))
    return boxes.from_centers(points[:-1] + 0.5 * change, 0.5 * size[1:-1] + padding)


def _subdivide_steps(problem: Problem, points: Floats, values: Floats, steps: Integers) -> Floats:
    """Return new equilibria within each of `steps`: evenly spaced, and clustered at the secant zero of `values`."""
    with np.errstate(all="ignore"):
        secant_zeros = np.nan_to_num(values[steps] / (values[steps] - values[steps + 1]), nan=0.5)
    clustered = (secant_zeros.clip(0, 1)[:, None] + _SECANT_OFFSETS) % 1.0
    fractions = np.sort(np.column_stack([clustered, np.tile(_UNIFORM_FRACTIONS, (len(steps), 1))]), axis=1)
    chords = points[steps + 1] - points[steps]
    interpolated = points[steps, None] + fractions[..., None] * chords[:, None]
    extents = np.abs(chords / problem.scale)
    axes, new_points = extents.argmax(axis=1), interpolated.copy()
    for axis in set(axes.tolist()):
        is_selected = axes == axis
        guesses = interpolated[is_selected].reshape(-1, len(problem.scale))
        new_points[is_selected] = deflation.project_points(problem, guesses, axis).reshape(-1, *interpolated.shape[1:])
    # Newton's method may fail or change branches at a branch point. Steps there are short enough to interpolate.
    corrections = np.abs((new_points - interpolated) / problem.scale).max(axis=2)
    has_failed = ~(corrections <= 0.2 * extents.max(axis=1)[:, None])
    new_points[has_failed] = interpolated[has_failed]
    return np.reshape(new_points, (-1, len(problem.scale)))


def _build_segments(
    problem: Problem, points: Floats, rows: Integers, is_inserted: Booleans, is_positive: Booleans, is_strict: bool
) -> list[SignSegment]:
    """Cut the refined `points` where `is_positive` changes, and return the segments.

    Inserted points are kept only as endpoints, or in a segment that has no original interior point.
    """
    (changes,) = (is_positive[:-1] != is_positive[1:]).nonzero()
    cuts = changes + (is_positive[changes] == is_strict)  # the endpoint of the step on the side that includes 0
    (original,) = (~is_inserted).nonzero()
    for k, cut in enumerate(cuts.tolist()):  # prefer an original point that is equal up to rounding
        nearest = original[rows[cut] : rows[cut] + 2]
        distances = _compute_step_lengths(problem, points[nearest], points[cut])
        if distances.min() < 10 * ROUNDING_TOLERANCE:
            cuts[k] = nearest[distances.argmin()]
    signs = is_positive[[0, *(changes + 1)]].tolist()
    segments = []
    for (first, last), sign in zip(pairwise([0, *cuts.tolist(), len(points) - 1]), signs, strict=True):
        inner = original[(original > first) & (original < last)]
        if not len(inner):
            inner = np.arange(first + 1, last)[:: (last - first) // 8 + 1]
        selected = np.unique([first, *inner, max(first, last)])
        segments.append(SignSegment(points[selected], rows[selected], is_inserted[selected], sign))
    return segments
