"""The Newton corrector, and the location of events within a continuation step."""

import math
from typing import Any

from continuation.arclength.curve_protocol import (
    CurvePoint,
    evaluate_tests,
    get_step_control,
    linearize_system,
    solve_bordered,
)
from continuation.jit.arrays import (
    EPSILON,
    Floats,
    add_scaled,
    copy_vector,
    dot,
    normalize_vector,
    set_last_unit_vector,
)
from continuation.jit.decorators import jit_helper, jit_loop

CORRECTION_FAILED = math.inf

_NEWTON_TOLERANCE = 1e-10  # on the last correction; the remaining error is about its square
_MAX_CONTRACTION_RATE = 0.3
_MIN_CORRECTION_SCALE = 5e-4  # keeps the relative tolerance of very short steps above rounding error
_POSITION_ROUNDING = 1e-16  # the rounding error of a scaled position
_SMALL_VALUE_RATIO = 1e-3  # a value below this fraction of both endpoint values is near the crossing


@jit_helper
def compute_resolution(position: Floats) -> float:
    """Return the smallest distance at `position` that exceeds the Newton tolerance and the rounding error."""
    return _NEWTON_TOLERANCE + 64.0 * EPSILON * math.sqrt(dot(position, position))


@jit_helper
def correct_point(curve: Any, point: CurvePoint, border: Floats, max_correction: float) -> float:
    """Move `point` onto the curve orthogonally to `border`, then compute its tangent and test functions.

    Return the norm of the last correction, which is the distance from the curve at which the tests were evaluated.
    Return CORRECTION_FAILED if the system is singular, the first correction exceeds `max_correction`, or Newton's
    method contracts slowly: the solution might then belong to another branch.
    """
    position, correction = point.position, point.tangent
    relative_tolerance = get_step_control(curve).relative_tolerance
    tolerance = compute_resolution(position) + relative_tolerance * max(max_correction, _MIN_CORRECTION_SCALE)
    while True:
        determinant = linearize_system(curve, position, border, correction)
        if determinant == 0.0:
            return CORRECTION_FAILED
        solve_bordered(curve, correction)
        correction_norm = math.sqrt(dot(correction, correction))
        if not correction_norm <= max_correction + 0.5 * tolerance:
            return CORRECTION_FAILED
        add_scaled(-1.0, correction, position)
        if correction_norm <= tolerance:
            break
        max_correction = _MAX_CONTRACTION_RATE * correction_norm

    set_last_unit_vector(point.tangent)
    solve_bordered(curve, point.tangent)
    tangent_norm = normalize_vector(point.tangent)
    evaluate_tests(curve, point, determinant * tangent_norm)  # as if bordered by the tangent itself
    return correction_norm


@jit_loop
def _interpolate_hermite(start: CurvePoint, end: CurvePoint, step: float, s: float, position: Floats) -> None:
    """Write to `position` the cubic Hermite interpolant from `start` to `end` at the fraction `s` of the step."""
    chord_weight, tangent_weight = s * s * (3.0 - 2.0 * s), step * s * (1.0 - s)
    for j in range(len(position)):
        chord = end.position[j] - start.position[j]
        tangent_term = (1.0 - s) * start.tangent[j] - s * end.tangent[j]
        position[j] = start.position[j] + chord_weight * chord + tangent_weight * tangent_term


@jit_helper
def locate_crossing(
    curve: Any,
    start: CurvePoint,
    end: CurvePoint,
    step: float,
    point: CurvePoint,
    monitored: Floats,
    index: int,
    bracket: tuple[float, float, float],
) -> float:
    """Move `point` to where `monitored[index]` crosses a level, and return that fraction of the step.

    `monitored` is the position or the test values of `point`. `bracket` holds the entry's value at `start`, its value
    at `end`, and the level. This is the Anderson-Björck method: regula falsi that scales down the value at a retained
    endpoint.
    """
    level = bracket[2]
    s_old, f_old, s_new, f_new = 0.0, bracket[0] - level, 1.0, bracket[1] - level
    if (f_old > 0.0) == (f_new > 0.0):  # the level is reached at an endpoint, up to rounding error
        f_old, f_new = (0.0, 1.0) if abs(f_old) < abs(f_new) else (1.0, 0.0)
    copy_vector(start.test_values, point.test_values)
    tolerance, small_value = get_step_control(curve).event_tolerance, _SMALL_VALUE_RATIO * min(abs(f_old), abs(f_new))
    for iteration in range(100):
        s = (s_old * f_new - s_new * f_old) / (f_new - f_old)
        if not 0.0 <= s <= 1.0:  # a test is not finite
            s = 0.5 * (s_old + s_new)
        if iteration and abs(s - s_new) * step < 1e-17:  # the scaled position would not change
            break
        _interpolate_hermite(start, end, step, s, point.position)
        for _ in range(2):  # the second pass evaluates the tests at the corrected position
            last_correction = correct_point(curve, point, start.tangent, 0.1 * step)
            if last_correction == CORRECTION_FAILED:
                # The system is singular, as at a branch point, where the step is short and the cubic accurate.
                _interpolate_hermite(start, end, step, s, point.position)
                copy_vector(start.tangent, point.tangent)
                return s
            if last_correction < _POSITION_ROUNDING:
                break
        value = monitored[index] - level
        # Stop once the iterate moves only by rounding error or, near the crossing, by far less than `tolerance`.
        has_stagnated = abs(s - s_new) * step < 1e-15 + (0.0 if abs(value) > small_value else 0.1 * tolerance)
        if has_stagnated or abs(value) <= tolerance * min(1.0, abs(bracket[0] - bracket[1]) / step):
            return s
        if (value > 0.0) == (f_new > 0.0):
            f_old *= 1.0 - value / f_new if abs(value) < abs(f_new) else 0.5
        else:
            s_old, f_old = s_new, f_new
        s_new, f_new = s, value
        if abs(s_new - s_old) * step < 0.01 * tolerance:  # the bracket is far narrower than required
            break
    return s_new
