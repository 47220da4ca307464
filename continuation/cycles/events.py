"""The layout of the test values of a cycle, and detection of bifurcations from their sign changes."""

import math

from continuation.arclength.curve_protocol import NO_EVENT
from continuation.arclength.step_control import limit_step_past_zero
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_helper

# Indices of the test values, in the order in which their events are checked.
BRANCH_TEST = 0  # the bordered determinant: changes sign at a branch point
PLUS_ONE_TEST = 1  # changes sign as a multiplier passes 1
MINUS_ONE_TEST = 2  # changes sign as a multiplier passes -1
FOLD_TEST = 3  # the tangent's parameter component
BOUNDS_TEST = 4  # the signed distance from the orbit to the bounds
MULTIPLIER_ERROR = 5  # the estimated relative error of the multipliers
RELATIVE_MIN_SPEED = 6  # the minimum speed times the period, divided by the sum of the amplitudes
# Then follow the multipliers' log moduli, largest first, and their angles; the states' minima, maxima, means, values
# at time 0 and values at the slowest mesh point; and the mesh widths.
MODULI_START = 7

BOUNDS_TOLERANCE = 1e-6  # how far an orbit may exceed the bounds, so that one lying in a face is inside
MAX_MULTIPLIER_ERROR = 1e-3  # multipliers with a larger error are not used to detect bifurcations
NOISE_FACTOR = 3.0  # a log modulus below this multiple of MULTIPLIER_ERROR is noise
VERTICAL_TOLERANCE = 1e-6  # with FOLD_TEST below this, the family is vertical: its parameter is constant
NEUTRAL_TOLERANCE = 1e-4  # on a vertical family, a multiplier this close to 1 may equal 1, as around a center
_MIN_MULTIPLIER_NOISE = 1e-7  # added to the error estimate, which is 0 for two states
_MAX_LOG_PRODUCT = 300.0  # keeps the product over all multipliers finite
_MIN_APPROACH_STEP = 1e-3  # lower bound on the step size while approaching an event
_MIN_EVENT_SEPARATION = 1e-6  # events closer than this count as one
_MAX_CROSSING_STEP = 0.02  # the largest step across a branch point; a larger one may have jumped to another family


@jit_helper
def get_minima_offset(state_count: int) -> int:
    """Return the index of the first state minimum in the test values."""
    return MODULI_START + 2 * (state_count - 1)


@jit_helper
def get_widths_offset(state_count: int) -> int:
    """Return the index of the first mesh width in the test values."""
    return get_minima_offset(state_count) + 5 * state_count


@jit_helper
def fill_multiplier_tests(tests: Floats, state_count: int) -> None:
    """Set PLUS_ONE_TEST and MINUS_ONE_TEST in `tests` to the products of m - 1 and of m + 1 over all multipliers m.

    Near a homoclinic orbit a multiplier may go from 1e9 to -1e9 within a step, but linearly, and so do these products.
    For two states the multiplier is an exponential, so PLUS_ONE_TEST is its logarithm.
    """
    tests[PLUS_ONE_TEST] = tests[MINUS_ONE_TEST] = 1.0
    for k in range(MODULI_START, MODULI_START + state_count - 1):
        modulus, angle = math.exp(fast_min(tests[k], _MAX_LOG_PRODUCT / state_count)), tests[k + state_count - 1]
        if angle == 0.0 or abs(angle) == math.pi:
            value = modulus if angle == 0.0 else -modulus
            tests[PLUS_ONE_TEST] *= value - 1.0
            tests[MINUS_ONE_TEST] *= value + 1.0
        else:
            real, imaginary = modulus * math.cos(angle), modulus * math.sin(angle)
            tests[PLUS_ONE_TEST] *= math.hypot(real - 1.0, imaginary)
            tests[MINUS_ONE_TEST] *= math.hypot(real + 1.0, imaginary)
    if state_count == 2:
        tests[PLUS_ONE_TEST] = tests[MODULI_START]


@jit_helper
def _estimate_noise(before: Floats, after: Floats) -> float:
    """Return the noise level of the multiplier tests over a step; infinite if the multipliers are inaccurate."""
    error = fast_max(before[MULTIPLIER_ERROR], after[MULTIPLIER_ERROR])
    return _MIN_MULTIPLIER_NOISE + NOISE_FACTOR * error if error < MAX_MULTIPLIER_ERROR else math.inf


@jit_helper
def has_sign_change(before: Floats, after: Floats, test: int, noise: float = 0.0) -> bool:
    """Return whether entry `test` changes sign from `before` to `after`, by a difference of more than `noise`."""
    signs_differ = (before[test] > 0.0) != (after[test] > 0.0)
    return bool(signs_differ and abs(before[test] - after[test]) > noise)


@jit_helper
def _count_circle_crossings(before: Floats, after: Floats, state_count: int, noise: float) -> tuple[int, int]:
    """Return the test index of the first multiplier that crosses the unit circle (or NO_EVENT), and how many cross."""
    first, crossing_count = NO_EVENT, 0
    for k in range(MODULI_START, MODULI_START + state_count - 1):
        if has_sign_change(before, after, k, noise):
            first, crossing_count = first if crossing_count else k, crossing_count + 1
    return first, crossing_count


@jit_helper
def find_next_event(before: Floats, after: Floats, state_count: int, previous: int) -> int:
    """Return the index of the first test after the test `previous` that marks an event in this step, or NO_EVENT."""
    noise = _estimate_noise(before, after)
    first, crossing_count = _count_circle_crossings(before, after, state_count, noise)
    crosses_one = has_sign_change(before, after, PLUS_ONE_TEST) and _is_above_noise(before, after, state_count, noise)
    crosses_minus_one = has_sign_change(before, after, MINUS_ONE_TEST) and noise < math.inf
    is_branch = has_sign_change(before, after, BRANCH_TEST) and noise < math.inf
    if previous < BRANCH_TEST and is_branch:
        return BRANCH_TEST
    if previous < PLUS_ONE_TEST and crosses_one and not is_branch:
        return PLUS_ONE_TEST
    if previous < MINUS_ONE_TEST and crosses_minus_one:
        return MINUS_ONE_TEST
    # Next to a branch point, a fold takes the multiplier back across 1, so PLUS_ONE_TEST keeps its sign.
    if previous < FOLD_TEST and is_branch and not crosses_one and has_sign_change(before, after, FOLD_TEST):
        return FOLD_TEST
    if previous < BOUNDS_TEST and has_sign_change(before, after, BOUNDS_TEST):
        return BOUNDS_TEST
    if previous < MODULI_START and crossing_count >= 2 and not (crosses_one or crosses_minus_one):
        return first
    return NO_EVENT


@jit_helper
def _is_above_noise(before: Floats, after: Floats, state_count: int, noise: float) -> bool:
    """Return whether the multipliers nearest to 1 differ from 1 by more than `noise`, unlike those around a center."""
    if abs(before[FOLD_TEST]) + abs(after[FOLD_TEST]) < VERTICAL_TOLERANCE:
        noise += NEUTRAL_TOLERANCE
    return _compute_distance_to_one(before, state_count) + _compute_distance_to_one(after, state_count) > noise


@jit_helper
def _compute_distance_to_one(tests: Floats, state_count: int) -> float:
    """Return the smallest distance of a multiplier from 1, as abs(log modulus) + abs(angle)."""
    distance = math.inf
    for k in range(MODULI_START, MODULI_START + state_count - 1):
        distance = fast_min(distance, abs(tests[k]) + abs(tests[k + state_count - 1]))
    return distance


@jit_helper
def get_max_reliable_step(before: Floats, after: Floats, state_count: int) -> float:
    """Return the largest step size for which the sign changes from `before` to `after` identify all events."""
    noise = _estimate_noise(before, after)
    if noise == math.inf:
        return math.inf
    real_count = has_sign_change(before, after, PLUS_ONE_TEST) + has_sign_change(before, after, MINUS_ONE_TEST)
    if 0 < real_count < _count_circle_crossings(before, after, state_count, noise)[1]:
        return _MIN_EVENT_SEPARATION
    return _MAX_CROSSING_STEP if has_sign_change(before, after, BRANCH_TEST) else math.inf


@jit_helper
def limit_step_to_event(before: Floats, after: Floats, state_count: int, step_size: float) -> float:
    """Return a limit on the next step size, so that no multiplier crosses the unit circle and returns within it."""
    noise = _estimate_noise(before, after)
    limit = math.inf
    for k in range(MODULI_START, MODULI_START + state_count - 1):
        limit = fast_min(limit, limit_step_past_zero(before[k], after[k], step_size, noise))
    # On the side branch of a pitchfork a multiplier only touches 1. Step across that point instead of converging to it.
    branch_limit = limit_step_past_zero(before[BRANCH_TEST], after[BRANCH_TEST], step_size, 0.0)
    limit = branch_limit if limit < branch_limit < 3.0 * limit else limit
    return fast_max(limit, fast_max(0.4 * step_size, _MIN_APPROACH_STEP))
