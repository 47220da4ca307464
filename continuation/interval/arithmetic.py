"""Interval arithmetic with outward rounding. An interval is (low, high), and is empty if low > high.

Basic operations and the square root are correctly rounded, and are widened by at least one ulp. Results of the
C math library are widened by LIBRARY_ULPS; that error bound is the only assumption made about the library.
"""

import math
import sys

from continuation.expression.bernoulli import bernoulli, evaluate_derivative
from continuation.expression.evaluation import LOGISTIC_SATURATION, logistic, logistic_derivative
from continuation.jit.arrays import EPSILON
from continuation.jit.decorators import jit_helper

Interval = tuple[float, float]

LIBRARY_ULPS = 8.0
EMPTY = (math.inf, -math.inf)
_MAX_ENDPOINT = sys.float_info.max / 2
UNDERFLOW_MARGIN = 1e-280  # covers results flushed to zero, and avoids slow subnormal numbers


@jit_helper
def round_outward(low: float, high: float, ulps: float) -> Interval:
    """Return (`low`, `high`) widened at each endpoint by `ulps` relative epsilons plus UNDERFLOW_MARGIN."""
    # An endpoint that overflowed shows only that the magnitude is large.
    low = low if low < _MAX_ENDPOINT else _MAX_ENDPOINT
    high = high if high > -_MAX_ENDPOINT else -_MAX_ENDPOINT
    return (
        low - (abs(low) * (ulps * EPSILON) + UNDERFLOW_MARGIN),
        high + (abs(high) * (ulps * EPSILON) + UNDERFLOW_MARGIN),
    )


@jit_helper
def fast_min(a: float, b: float) -> float:
    """Return the smaller of `a` and `b` in one instruction; `b` if either is NaN."""
    return a if a < b else b


@jit_helper
def fast_max(a: float, b: float) -> float:
    """Return the larger of `a` and `b` in one instruction; `b` if either is NaN."""
    return a if a > b else b


@jit_helper
def intersect(a: Interval, b: Interval) -> Interval:
    """Return the intersection of `a` and `b`, which may be empty."""
    return fast_max(a[0], b[0]), fast_min(a[1], b[1])


@jit_helper
def hull(a: Interval, b: Interval) -> Interval:
    """Return the smallest interval that contains `a` and `b`, either of which may be empty."""
    if a[0] > a[1]:
        return b
    if b[0] > b[1]:
        return a
    return fast_min(a[0], b[0]), fast_max(a[1], b[1])


@jit_helper
def negate(a: Interval) -> Interval:
    """Return the exact range of -a."""
    return -a[1], -a[0]


@jit_helper
def absolute(a: Interval) -> Interval:
    """Return the exact range of |a|."""
    return fast_max(0.0, fast_max(a[0], -a[1])), fast_max(-a[0], a[1])


@jit_helper
def add(a: Interval, b: Interval) -> Interval:
    """Enclose a + b."""
    return round_outward(a[0] + b[0], a[1] + b[1], 1.0)


@jit_helper
def subtract(a: Interval, b: Interval) -> Interval:
    """Enclose a - b."""
    return round_outward(a[0] - b[1], a[1] - b[0], 1.0)


@jit_helper
def _enclose_four_values(p: float, q: float, r: float, s: float, ulps: float) -> Interval:
    """Return the hull of `p`, `q`, `r` and `s`, rounded outward by `ulps`."""
    return round_outward(fast_min(fast_min(p, q), fast_min(r, s)), fast_max(fast_max(p, q), fast_max(r, s)), ulps)


@jit_helper
def multiply(a: Interval, b: Interval) -> Interval:
    """Enclose a * b."""
    p, q, r, s = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    if math.isnan((p + q) + (r + s)):  # an infinite endpoint is not attained, so 0 * inf counts as 0
        p, q = (0.0 if math.isnan(p) else p), (0.0 if math.isnan(q) else q)
        r, s = (0.0 if math.isnan(r) else r), (0.0 if math.isnan(s) else s)
    return _enclose_four_values(p, q, r, s, 1.0)


@jit_helper
def reciprocal(a: Interval) -> Interval:
    """Enclose 1 / a: the whole real line if 0 is interior to `a`, and EMPTY if `a` is (0, 0)."""
    if a[0] < 0.0 < a[1]:
        return -math.inf, math.inf
    if a[0] == 0.0 and a[1] == 0.0:
        return EMPTY
    low = -math.inf if a[1] == 0.0 else 1.0 / a[1]
    high = math.inf if a[0] == 0.0 else 1.0 / a[0]
    return round_outward(low, high, 1.0)


@jit_helper
def _clip_nonnegative(a: Interval) -> Interval:
    """Return `a` with a negative lower endpoint raised to 0."""
    return fast_max(a[0], 0.0), a[1]


@jit_helper
def square(a: Interval) -> Interval:
    """Enclose a^2."""
    low, high = absolute(a)
    return _clip_nonnegative(round_outward(low * low, high * high, 1.0))


@jit_helper
def integer_power(a: Interval, exponent: float) -> Interval:
    """Enclose a^`exponent` for a positive integer `exponent`."""
    degree = int(exponent)
    low, high = a if degree & 1 else absolute(a)
    z = round_outward(low**degree, high**degree, exponent + LIBRARY_ULPS)  # one rounding per factor
    return z if degree & 1 else _clip_nonnegative(z)


@jit_helper
def power(a: Interval, b: Interval) -> Interval:
    """Enclose a^b over the nonnegative part of `a`; EMPTY if there is none."""
    if a[1] < 0.0:
        return EMPTY
    low, high = abs(fast_max(a[0], 0.0)), abs(a[1])
    return _clip_nonnegative(_enclose_four_values(low ** b[0], low ** b[1], high ** b[0], high ** b[1], LIBRARY_ULPS))


@jit_helper
def sqrt(a: Interval) -> Interval:
    """Enclose the square root over the nonnegative part of `a`; EMPTY if there is none."""
    if a[1] < 0.0:
        return EMPTY
    return _clip_nonnegative(round_outward(math.sqrt(fast_max(a[0], 0.0)), math.sqrt(a[1]), 1.0))


@jit_helper
def exp(a: Interval) -> Interval:
    """Enclose e^a."""
    return _clip_nonnegative(round_outward(math.exp(a[0]), math.exp(a[1]), LIBRARY_ULPS))


@jit_helper
def log(a: Interval) -> Interval:
    """Enclose the natural logarithm over the positive part of `a`; EMPTY if there is none."""
    if a[1] <= 0.0:
        return EMPTY
    return round_outward(math.log(fast_max(a[0], 0.0)), math.log(a[1]), LIBRARY_ULPS)


@jit_helper
def enclose_logistic(a: Interval) -> Interval:
    """Enclose 1 / (1 + exp(-a))."""
    low = logistic(a[0])
    high = low if a[0] == a[1] else logistic(a[1])
    return intersect(round_outward(low, high, LIBRARY_ULPS + 2.0), (0.0, 1.0))


@jit_helper
def enclose_logistic_derivative(a: Interval, s: Interval) -> Interval:
    """Enclose the logistic function's derivative s (1 - s) <= 1/4 over `a`, where `s` encloses logistic(a)."""
    if s[1] < LOGISTIC_SATURATION:
        left, right = s[0] * (1.0 - s[0]), s[1] * (1.0 - s[1])
        peak = 0.25 if s[0] <= 0.5 <= s[1] else fast_max(left, right)
        return _clip_nonnegative(round_outward(fast_min(left, right), peak, 2.0))
    min_abs, max_abs = absolute(a)
    low, high = logistic_derivative(max_abs), logistic_derivative(min_abs)
    return _clip_nonnegative(round_outward(low, high, 3.0 * LIBRARY_ULPS))


@jit_helper
def enclose_bernoulli(a: Interval) -> Interval:
    """Enclose the decreasing function B(x) = x / (e^x - 1) over `a`."""
    return _clip_nonnegative(round_outward(bernoulli(a[1]), bernoulli(a[0]), LIBRARY_ULPS + 2.0))


@jit_helper
def enclose_bernoulli_derivative(a: Interval, order: int) -> Interval:
    """Enclose the derivative of B(x) = x / (e^x - 1) of the given `order` over `a`.

    B' increases with x, and B'' decreases with |x|. Higher orders use the mean value theorem: no derivative of order
    4 to 6 exceeds 1/30 in magnitude.
    """
    if order <= 2:
        argmin, argmax = a if order == 1 else absolute(a)[::-1]
        low, low_error = evaluate_derivative(argmin, order)
        high, high_error = evaluate_derivative(argmax, order)
        return round_outward(low - low_error, high + high_error, 1.0)
    value, error = evaluate_derivative(a[0], order)
    radius = error + (a[1] - a[0]) / 29.0
    return intersect(round_outward(value - radius, value + radius, 1.0), (-0.1, 0.1))


@jit_helper
def apply_mask(a: Interval, is_always_true: bool, is_always_false: bool) -> Interval:
    """Enclose a value that lies in `a` where a condition holds, and is 0 elsewhere."""
    return a if is_always_true else (0.0, 0.0) if is_always_false else hull(a, (0.0, 0.0))


@jit_helper
def _contains_phase(a: Interval, phase: float) -> bool:
    """Return whether `a` may contain `phase` + 2 pi k for an integer k."""
    margin = 4.0 * EPSILON * (1.0 + absolute(a)[1])
    first, last = (a[0] - phase) / math.tau - margin, (a[1] - phase) / math.tau + margin
    return not last - first < 1.0 or math.floor(last) >= first


@jit_helper
def enclose_sinusoid(a: Interval, low_value: float, high_value: float, peak_phase: float) -> Interval:
    """Enclose a sine or cosine over `a`, given its values at both endpoints and the phase of its maximum."""
    low, high = round_outward(fast_min(low_value, high_value), fast_max(low_value, high_value), LIBRARY_ULPS)
    return -1.0 if _contains_phase(a, peak_phase + math.pi) else low, 1.0 if _contains_phase(a, peak_phase) else high
