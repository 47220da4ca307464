"""The compiled predictor-corrector loop of pseudo-arclength continuation, for any curve type."""

import math
from typing import Any, NamedTuple

from continuation.arclength.corrector import CORRECTION_FAILED, compute_resolution, correct_point, locate_crossing
from continuation.arclength.curve_protocol import (
    NO_EVENT,
    CurvePoint,
    find_event,
    find_next_event,
    finish_step,
    get_step_control,
    initialize_point,
    prepare_workspace,
)
from continuation.arclength.predictor import (
    PredictorHistory,
    accept_point,
    predict_point,
    project_on_tangent,
    reset_history,
)
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats, Integers, compute_squared_distance, copy_vector
from continuation.jit.decorators import jit_helper, jit_kernel, jit_loop

PAUSED, STALLED, CLOSED, JOINED, INTERRUPTED, LEFT_BOX = 0, 1, 2, 3, 4, 5  # the stop codes of `advance_curve`

BOX_MARGIN = 1e-9  # the tolerance outside the box, so that a curve lying in a face is inside
FACE_TOLERANCE = 1e-14  # a point this close to a face lies on it, up to the rounding of the scaling

MAX_EVENTS_PER_STEP = 6

_MAX_EXCESS_ANGLE = 0.14  # above the target turning angle, in radians
_MAX_CORRECTION_RATIO = 0.15  # the largest correction, as a fraction of the step
_STEP_GROWTH, _STEP_REDUCTION = 1.6, 0.37  # not 2 and 1/2, which could hit the same singular point again
_MIN_STEP_SIZE = 1e-12
_MIN_APPROACH_STEP = 1e-4  # the shortest step toward a test's zero, and the largest correction of the first point
_TEST_TOLERANCE = 1e-8  # a smaller test value is noise, and does not limit the step


class ContinuationState(NamedTuple):
    """The region, seed points, working arrays and output buffers of `advance_curve`."""

    box: Floats  # bounds on the last len(box) entries of a position
    seed_points: Floats  # sorted by their last entry; a step ends on each one that the curve passes
    visit_counts: Integers  # per seed point
    vectors: Floats  # position and tangent of three points, then the predictor's divided differences
    arclengths: Floats  # of the predictor's history
    test_values: Floats  # of the three points in `vectors`
    path: Floats  # output rows of position and test values
    events: Integers  # for each row, the test that vanishes there, or NO_EVENT


@jit_kernel
def advance_curve(
    curve: Any, state: ContinuationState, origin: int, step_size: float, max_step_size: float, is_first_call: bool
) -> tuple[int, int, float]:
    """Continue `curve` from the current point in `state` until it ends or `state.path` is full.

    `origin` is the index of the seed point at which the curve started, or -1. On the first call, the current point is
    corrected and recorded first. Return the stop code, the number of rows written, and the next step size.

    The stop code is PAUSED if another call can continue, STALLED if the corrector fails, CLOSED back at `origin`,
    JOINED at a seed point visited before, INTERRUPTED if `finish_step` requests it, or LEFT_BOX plus the exit axis.
    """
    current = CurvePoint(state.vectors[0], state.vectors[1], state.test_values[0])
    candidate = CurvePoint(state.vectors[2], state.vectors[3], state.test_values[1])
    crossing = CurvePoint(state.vectors[4], state.vectors[5], state.test_values[2])
    history = PredictorHistory(state.vectors[6:], state.arclengths)
    prepare_workspace(curve)
    row_count, control = 0, get_step_control(curve)
    if is_first_call:
        reset_history(history)
        if not initialize_point(curve, current):
            return STALLED, row_count, step_size
        copy_vector(current.tangent, crossing.tangent)
        if correct_point(curve, current, crossing.tangent, _MIN_APPROACH_STEP) == CORRECTION_FAILED:
            return STALLED, row_count, step_size
        row_count = _record_point(state, row_count, current, NO_EVENT)

    for _ in range(4 * len(state.path)):  # rejected steps count too, so that Ctrl-C is handled
        if row_count + MAX_EVENTS_PER_STEP + 1 > len(state.path):
            break
        if not step_size >= _MIN_STEP_SIZE:
            return STALLED, row_count, step_size

        # Predict and correct. Retry with a shorter step if the result is unreliable.
        resolution = 10.0 * compute_resolution(current.position)
        step = _limit_step_to_seed(state.seed_points, current, step_size, resolution)
        predict_point(history, current, step, candidate)
        angle, event, reliable_step = math.inf, NO_EVENT, 0.0
        if correct_point(curve, candidate, current.tangent, _MAX_CORRECTION_RATIO * step) != CORRECTION_FAILED:
            angle = math.sqrt(compute_squared_distance(current.tangent, candidate.tangent))
            event, reliable_step = find_event(curve, current.test_values, candidate.test_values)
        if not angle <= control.turning_angle + _MAX_EXCESS_ANGLE:
            step_size = _STEP_REDUCTION * step
            continue
        if step > fast_max(reliable_step, resolution):
            step_size = _STEP_REDUCTION * step
            if control.anticipates_zeros and event != NO_EVENT:
                test_before, test_after = current.test_values[event], candidate.test_values[event]
                step_size = _limit_step_before_zero(test_before, test_after, step, reliable_step)
            continue

        # Locate the events within the step, and then the exit from the box.
        exit_axis = _find_exit_axis(state.box, candidate)
        first_row, retry_step = row_count, 0.0
        while event != NO_EVENT:
            bracket = current.test_values[event], candidate.test_values[event], 0.0
            fraction = locate_crossing(curve, current, candidate, step, crossing, crossing.test_values, event, bracket)
            if _find_violated_axis(state.box, crossing.position) < 0:
                row_count = _record_point(state, row_count, crossing, event)
                _sort_event_row(state, first_row, row_count - 1, current)
            elif exit_axis < 0:  # the curve left the box and returned within this step
                retry_step = fast_max(0.9 * fraction * step, 0.5 * _MIN_STEP_SIZE)
            event = find_next_event(curve, current.test_values, candidate.test_values, event)
        if retry_step:
            row_count, step_size = first_row, retry_step
            continue
        stop_code = _record_seed_visits(state, current, candidate, origin, resolution)
        if exit_axis >= 0:
            index = exit_axis + len(current.position) - len(state.box)
            before, after = current.position[index], candidate.position[index]
            face = state.box[exit_axis, 1] if after > state.box[exit_axis, 1] else state.box[exit_axis, 0]
            if abs(before - face) >= FACE_TOLERANCE and (before - face) * (after - face) < 0.0:
                bracket = before, after, face
                locate_crossing(curve, current, candidate, step, crossing, crossing.position, index, bracket)
                crossing.position[index] = face
                row_count = _record_point(state, row_count, crossing, NO_EVENT)
            elif abs(before - face) >= FACE_TOLERANCE and abs(after - face) < 2.0 * BOX_MARGIN:
                row_count = _record_point(state, row_count, candidate, NO_EVENT)  # the step began beyond the face
            return LEFT_BOX + exit_axis, row_count, step_size
        row_count = _record_point(state, row_count, candidate, NO_EVENT)
        if stop_code != PAUSED:
            return stop_code, row_count, step_size

        # Accept the point, and choose the next step size.
        curvature_limit = control.turning_angle * step / (angle + 1e-30)
        step_size = fast_min(_STEP_GROWTH * step_size, fast_min(max_step_size, curvature_limit))
        if control.anticipates_zeros:
            step_size = fast_min(step_size, _limit_step_by_tests(current.test_values, candidate.test_values, step))
        step_size = fast_max(step_size, fast_min(_STEP_REDUCTION * step, max_step_size))
        accept_point(history, current, candidate, angle, resolution)
        is_interrupted, limit = finish_step(curve, current, history.differences[0], step)
        step_size = fast_min(step_size, limit)
        if is_interrupted:
            return INTERRUPTED, row_count, step_size
    return PAUSED, row_count, step_size


@jit_loop
def _record_point(state: ContinuationState, row: int, point: CurvePoint, event: int) -> int:
    """Write `point` and `event` to `row` of the output buffers, and return the next row index."""
    copy_vector(point.position, state.path[row])
    copy_vector(point.test_values, state.path[row, len(point.position) :])
    state.events[row] = event
    return row + 1


@jit_helper
def _sort_event_row(state: ContinuationState, first_row: int, row: int, current: CurvePoint) -> None:
    """Move the event in `row` backward, at most to `first_row`, to order a step's events along the tangent."""
    path, events, size = state.path, state.events, len(current.position)
    for k in range(row, first_row, -1):
        if project_on_tangent(path[k, :size], current) < project_on_tangent(path[k - 1, :size], current):
            events[k], events[k - 1] = events[k - 1], events[k]
            for j in range(path.shape[1]):
                path[k, j], path[k - 1, j] = path[k - 1, j], path[k, j]


@jit_helper
def _limit_step_before_zero(before: float, after: float, step: float, reliable_step: float) -> float:
    """Return a replacement for a `step` above `reliable_step`, which ends just before the zero of a test.

    `before` and `after` are the values of the test at the endpoints of the rejected step.
    """
    distance = step * before / (before - after)
    if not 0.0 < distance <= step:
        return _STEP_REDUCTION * step
    shortened = fast_min(0.98 * distance, distance - 0.4 * reliable_step)
    return fast_max(shortened, fast_max(0.05 * step, 0.9 * reliable_step))


@jit_helper
def limit_step_past_zero(before: float, after: float, step: float, noise: float) -> float:
    """Return 1.5 times the extrapolated distance to the zero of a test that went from `before` to `after`.

    Return infinity if the test is not approaching 0, or if its magnitude is at most `noise`.
    """
    if before * after > 0.0 and noise < abs(after) < abs(before):
        return 1.5 * step * after / (before - after)
    return math.inf


@jit_helper
def _limit_step_by_tests(before: Floats, after: Floats, step: float) -> float:
    """Return a step that ends just beyond the nearest predicted zero, so that two zeros cannot cancel in it."""
    limit = math.inf
    for k in range(len(after)):
        limit = fast_min(limit, limit_step_past_zero(before[k], after[k], step, _TEST_TOLERANCE))
    return fast_max(0.7 * limit, _MIN_APPROACH_STEP)


@jit_helper
def _find_nearby_seeds(seeds: Floats, position: Floats, radius: float) -> tuple[int, int]:
    """Return the index range (start, stop) of the `seeds` whose last entry is within `radius` of `position[-1]`."""
    last = len(position) - 1
    start, stop = 0, len(seeds)
    while start < stop:
        middle = (start + stop) >> 1
        if seeds[middle, last] < position[last] - radius:
            start = middle + 1
        else:
            stop = middle
    while stop < len(seeds) and seeds[stop, last] <= position[last] + radius:
        stop += 1
    return start, stop


@jit_helper
def _limit_step_to_seed(seeds: Floats, current: CurvePoint, step_size: float, resolution: float) -> float:
    """Return `step_size`, shortened if necessary to end at the first seed point that lies near the tangent."""
    start, stop = _find_nearby_seeds(seeds, current.position, 2.0 * step_size)
    step = step_size
    for k in range(start, stop):
        projection = project_on_tangent(seeds[k], current)
        squared_distance = compute_squared_distance(seeds[k], current.position)
        if 0.0 < projection < step and resolution * resolution < squared_distance < 1.5 * projection * projection:
            step = projection
    return step


@jit_helper
def _record_seed_visits(
    state: ContinuationState, current: CurvePoint, candidate: CurvePoint, origin: int, resolution: float
) -> int:
    """Count the seed points that the step from `current` to `candidate` reached.

    Return CLOSED at the seed `origin`, JOINED at a seed that was visited before, and otherwise PAUSED.
    """
    stop_code = PAUSED
    start, stop = _find_nearby_seeds(state.seed_points, candidate.position, resolution)
    for k in range(start, stop):
        seed = state.seed_points[k]
        is_reached = compute_squared_distance(seed, candidate.position) <= resolution * resolution
        if is_reached and compute_squared_distance(seed, current.position) > resolution * resolution:
            if k == origin:
                return CLOSED
            if state.visit_counts[k]:
                stop_code = JOINED
            state.visit_counts[k] += 1
    return stop_code


@jit_loop
def _find_violated_axis(box: Floats, position: Floats) -> int:
    """Return the first axis on which `position` is outside `box` by more than BOX_MARGIN, or -1."""
    for j in range(len(box)):
        if not box[j, 0] - BOX_MARGIN <= position[j - len(box)] <= box[j, 1] + BOX_MARGIN:
            return j
    return -1


@jit_loop
def _find_exit_axis(box: Floats, point: CurvePoint) -> int:
    """Return the axis along which `point` has left `box`, or -1. Moving out to the margin's edge counts."""
    for j in range(len(box) - 1, -1, -1):
        position, direction = point.position[j - len(box)], point.tangent[j - len(box)]
        overshoot = position - box[j, 1] if direction > 0.0 else box[j, 0] - position
        if overshoot > 0.99 * BOX_MARGIN:
            return j
    return _find_violated_axis(box, point.position)
