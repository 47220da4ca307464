"""Elimination of removable singularities, such as that of a (V - V0)/(1 - exp(-(V - V0)/k)) at V = V0.

With the smooth function B(z) = z/(exp(z) - 1), any difference of two exponentials is a multiple of z/B(z), and so are
sinh(z) and tanh(z). A factor is rewritten in that form if z then cancels against other factors.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import sympy
from sympy import Expr

_MAX_FACTORED_NODES = 60  # larger expressions are too slow to factor


class Bernoulli(sympy.Function):  # type: ignore[misc]
    """The function z/(exp(z) - 1), extended by 1 at z = 0."""


class RegularizedProduct(NamedTuple):
    """A product rewritten without its removable singularities."""

    expression: Expr
    divisors: frozenset[Expr]  # the divisors of the original product that may now be 0


@functools.lru_cache(maxsize=4096)
def regularize_product(product: Expr) -> RegularizedProduct | None:
    """Return `product` without its removable singularities, or None if none is detected."""
    powers = [_split_power(factor) for factor in product.args]
    if all(n > 0 for _, n in powers):
        return None
    for index, (base, n) in enumerate(powers):
        candidates = []
        for z, cofactor in _factor_out_zero(base):
            others = powers[:index] + powers[index + 1 :]
            zeros = {b for b, m in map(_split_power, _compute_factors(z)) if m > 0 and b.free_symbols}
            # The factors on the other side of the fraction bar that vanish together with z.
            canceling = {
                b for b, m in others if m * n < 0 and any(_split_power(f)[0] in zeros for f in _compute_factors(b))
            }
            if canceling:
                rewritten = sympy.Mul(
                    cofactor**n,
                    *(f**n for f in _compute_factors(z)),
                    *(f**m for b, m in others for f in (_compute_factors(b) if b in canceling else [b])),
                )
                coefficient, exponent = split_exponential(rewritten)
                candidates.append((coefficient * sympy.exp(exponent), frozenset([base] if n < 0 else canceling)))
        if candidates:
            shortest, divisors = min(candidates, key=lambda candidate: len(sympy.Mul.make_args(candidate[0])))
            if shortest.is_Mul and (regularized := regularize_product(shortest)):
                return RegularizedProduct(regularized.expression, regularized.divisors | divisors)
            return RegularizedProduct(shortest, divisors)
    return None


def split_exponential(term: Expr) -> tuple[Expr, Expr]:
    """Return (c, a) such that `term` = c exp(a) and c has no exponential factor."""
    factors = sympy.Mul.make_args(term)
    coefficient = sympy.Mul(*(factor for factor in factors if factor.func is not sympy.exp))
    return coefficient, sympy.Add(*(factor.args[0] for factor in factors if factor.func is sympy.exp))


def _split_power(factor: Expr) -> tuple[Expr, int]:
    """Return (base, n) such that `factor` = base^n with an integer n."""
    return (factor.base, factor.exp.p) if factor.is_Pow and factor.exp.is_Integer else (factor, 1)


def _factor_out_zero(base: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Yield pairs (z, cofactor) such that `base` = z * cofactor and the cofactor is nonzero at z = 0."""
    if base.func is sympy.tanh:
        z = base.args[0]
        yield z, 1 / (Bernoulli(2 * z) + z)
    elif base.func is sympy.sinh:
        z = base.args[0]
        yield z, sympy.exp(-z) / Bernoulli(2 * z)
    elif base.is_Add and len(base.args) == 2 and base.has(sympy.exp):
        for (c, a), (d, b) in itertools.permutations(map(split_exponential, base.args)):
            ratio = -c / d
            if a != b and ratio.is_number and ratio.is_positive:
                z = a - b + sympy.log(ratio)
                yield z, -d * sympy.exp(b) / Bernoulli(z)


@functools.lru_cache(maxsize=4096)
def _compute_factors(expression: Expr) -> tuple[Expr, ...]:
    """Return the factors of `expression` with each sum normalized, so that (V + 40)/10 and -0.1 V - 4 share one."""
    nodes = list(itertools.islice(sympy.preorder_traversal(expression), _MAX_FACTORED_NODES))
    if len(nodes) < _MAX_FACTORED_NODES:
        dummies = {node: sympy.Dummy() for node in nodes if isinstance(node, sympy.Function)}
        factored = sympy.factor_terms(sympy.together(expression.xreplace(dummies)))
        expression = factored.xreplace({dummy: node for node, dummy in dummies.items()})
    factors = []
    for base, n in map(_split_power, sympy.Mul.make_args(expression)):
        if base.is_Add:
            terms = [term.as_coeff_Mul() for term in base.args]
            leading = max(terms, key=lambda term: sympy.default_sort_key(term[1]))[0]
            factors += [leading**n, sympy.Add(*(c / leading * term for c, term in terms)) ** n]
        else:
            factors.append(base**n)
    return tuple(factors)
