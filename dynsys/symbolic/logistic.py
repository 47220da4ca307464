"""Detection of logistic functions in quotients of exponentials, whose direct evaluation would overflow.

With A = c exp(a), B = d exp(b) and z = log(A/B), for any k from 0 to n,

    (A + B)^-n = (logistic(z) / A)^k (logistic(-z) / B)^(n - k).

The split k is chosen so that A and B cancel the exponentials of the numerator.
"""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import sympy
from sympy import Expr

from dynsys.symbolic.formula import match_exponential_sum

_MAX_JOINT_SPLITS = 64  # combinations to try before the greedy search


class ExponentialDivisor(NamedTuple):
    """The divisor (c exp(a) + d exp(b))^n, for numbers c and d of one sign."""

    c: Expr
    a: Expr
    d: Expr
    b: Expr
    n: int

    def compute_shift(self, k: int) -> Expr:
        """Return k a + (n - k) b, which the split `k` subtracts from the exponent of the numerator."""
        return k * self.a + (self.n - k) * self.b


def match_divisor(factor: Expr) -> ExponentialDivisor | None:
    """Return the divisor if `factor` has the form (c exp(a) + d exp(b))^-n, else None."""
    if factor.is_Pow and factor.exp.is_Integer and factor.exp.p < 0:
        terms = match_exponential_sum(factor.base)
        if terms is not None and len(terms) == 2:
            return ExponentialDivisor(*terms[0], *terms[1], -factor.exp.p)
    return None


def choose_splits(divisors: Mapping[Expr, ExponentialDivisor], exponent: Expr) -> tuple[dict[Expr, int], Expr]:
    """Choose splits of `divisors` that cancel terms of the numerator exp(`exponent`).

    Return (the split k by factor, the remaining exponent). A divisor is omitted if each of its splits would introduce
    terms into the exponent without reducing their number.
    """
    combinations = itertools.product(*(range(divisor.n + 1) for divisor in divisors.values()))
    for combination in itertools.islice(combinations, _MAX_JOINT_SPLITS):
        if exponent == sympy.Add(*map(ExponentialDivisor.compute_shift, divisors.values(), combination)):
            return dict(zip(divisors, combination, strict=True)), sympy.S.Zero

    # No combination cancels the whole exponent, so cancel terms greedily, one divisor at a time.
    splits = {}
    for factor, divisor in divisors.items():
        remainders = [exponent - divisor.compute_shift(k) for k in range(divisor.n + 1)]
        best = min(remainders, key=lambda remainder: (_count_terms(remainder), remainder != exponent))
        if best == exponent or _count_terms(best) < _count_terms(exponent):
            splits[factor], exponent = remainders.index(best), best
    return splits, exponent


def _count_terms(expression: Expr) -> int:
    """Return the number of nonzero terms in the sum `expression`."""
    return 0 if expression == 0 else len(sympy.Add.make_args(expression))
