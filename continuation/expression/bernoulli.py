"""The Bernoulli function B(x) = x / (e^x - 1) and its derivatives, accurate at the removable singularity x = 0."""

import math
from fractions import Fraction

import numpy as np

from continuation.jit.arrays import EPSILON, Floats
from continuation.jit.decorators import jit_helper

MAX_DERIVATIVE_ORDER = 5
_TERM_COUNT = 32  # for |x| < 1, term k decays like (2 pi)^-k
_ERROR_ULPS = 1024.0  # of the sum of absolute terms; covers rounding and truncation in both series


def _compute_taylor_table() -> Floats:
    """Return the Taylor coefficients of B's derivatives at 0, as [order, power], from B(x) (e^x - 1) / x = 1."""
    series = [Fraction(1)]
    for m in range(1, _TERM_COUNT + MAX_DERIVATIVE_ORDER):
        series.append(-sum(b / math.factorial(m + 1 - k) for k, b in enumerate(series)) + Fraction())
    orders = range(MAX_DERIVATIVE_ORDER + 1)
    return np.array([[float(series[k + n] * math.perm(k + n, n)) for k in range(_TERM_COUNT)] for n in orders])


_TAYLOR_TABLE = _compute_taylor_table()


@jit_helper
def bernoulli(x: float) -> float:
    """Return B(x), without overflow for large `x`."""
    if x > 709.0:
        return x * math.exp(-x) if x < math.inf else 0.0
    return x / math.expm1(x) if x else 1.0


@jit_helper
def evaluate_derivative(x: float, order: int) -> tuple[float, float]:
    """Return the derivative of B at `x`, of an `order` of at least 1, and a bound on its absolute error."""
    total, absolute_sum, abs_x = 0.0, 0.0, abs(x)
    if abs_x < 1.0:
        for power in range(_TERM_COUNT - 1, -1, -1):
            total = total * x + _TAYLOR_TABLE[order, power]
            absolute_sum = absolute_sum * abs_x + abs(_TAYLOR_TABLE[order, power])
        return total, _ERROR_ULPS * EPSILON * absolute_sum
    # For x > 0, B(x) is the sum of x e^(-k x) over k >= 1. And B(-x) = B(x) + x.
    ratio = decay = math.exp(-abs_x)
    k = 1.0
    while decay > 1e-26 * ratio:
        weight = decay * k**order
        total += weight * (abs_x - order / k)
        absolute_sum += weight * (abs_x + order / k)
        decay, k = decay * ratio, k + 1.0
    if x > 0.0:
        return -total if order & 1 else total, _ERROR_ULPS * EPSILON * absolute_sum
    if order == 1:
        return total - 1.0 if x < 0.0 else math.nan, _ERROR_ULPS * EPSILON * (absolute_sum + 0.01)
    return total if x < 0.0 else math.nan, _ERROR_ULPS * EPSILON * absolute_sum
