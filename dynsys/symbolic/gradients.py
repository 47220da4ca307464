"""Sparse symbolic derivatives for display. At a nonsmooth point or a discontinuity they are one-sided.

SymPy's derivatives are dense, treat states as complex, and take exponential time on nested hyperbolic functions.
The engine does not use this module: it differentiates its own expression graph.
"""

from collections.abc import Callable, Mapping
from typing import Any

import sympy
from sympy import Expr

from dynsys.symbolic import piecewise
from dynsys.symbolic.piecewise import If

_ZERO = sympy.S.Zero

# The partial derivatives of z = function(...) with respect to each argument.
_DERIVATIVE_RULES: dict[Any, Callable[..., list[Expr]]] = {
    sympy.exp: lambda z, u: [z],
    sympy.log: lambda z, u: [1 / u],
    sympy.sin: lambda z, u: [sympy.cos(u, evaluate=False)],
    sympy.cos: lambda z, u: [-sympy.sin(u, evaluate=False)],
    sympy.tan: lambda z, u: [1 + z**2],
    sympy.cot: lambda z, u: [-1 - z**2],
    sympy.asin: lambda z, u: [1 / sympy.sqrt(1 - u**2)],
    sympy.acos: lambda z, u: [-1 / sympy.sqrt(1 - u**2)],
    sympy.atan: lambda z, u: [1 / (1 + u**2)],
    sympy.sinh: lambda z, u: [sympy.cosh(u, evaluate=False)],
    sympy.cosh: lambda z, u: [sympy.sinh(u, evaluate=False)],
    sympy.tanh: lambda z, u: [1 - z**2],
    sympy.erf: lambda z, u: [2 * sympy.exp(-(u**2), evaluate=False) / sympy.sqrt(sympy.pi)],
    piecewise.Abs: lambda z, u: [piecewise.Sign(u)],
    piecewise.Max: lambda z, a, b: [piecewise.AtLeast(a, b), piecewise.Below(a, b)],
    piecewise.Min: lambda z, a, b: [piecewise.Below(a, b), piecewise.AtLeast(a, b)],
    piecewise.Mod: lambda z, a, b: [sympy.S.One, -piecewise.Floor(a / b)],
    piecewise.Atan2: lambda z, y, x: [x / (x**2 + y**2), -y / (x**2 + y**2)],
}


class SymbolicDifferentiator:
    """A memoizing differentiator with respect to the symbols that `columns` maps to column indices."""

    def __init__(self, columns: Mapping[Expr, int]) -> None:
        self._cache = {symbol: {column: sympy.S.One} for symbol, column in columns.items()}

    def compute_gradient(self, expression: Expr) -> dict[int, Expr]:
        """Return the nonzero partial derivatives of `expression`, by column."""
        if expression not in self._cache:
            gradient = self._apply_chain_rule(expression)
            self._cache[expression] = {j: derivative for j, derivative in gradient.items() if derivative != 0}
        return self._cache[expression]

    def _apply_chain_rule(self, expression: Expr) -> dict[int, Expr]:
        """Return the gradient of `expression` from the gradients of its arguments. It may contain zeros."""
        inner_gradients = [self.compute_gradient(argument) for argument in expression.args]
        if expression.func is If:
            _, then, otherwise = inner_gradients
            return {j: If(expression.args[0], then.get(j, _ZERO), otherwise.get(j, _ZERO)) for j in {*then, *otherwise}}
        terms: dict[int, list[Expr]] = {}
        for index, gradient in enumerate(inner_gradients):
            outer_factors = _differentiate_by_argument(expression, index) if gradient else []
            for j, derivative in gradient.items() if _ZERO not in outer_factors else ():
                terms.setdefault(j, []).append(sympy.Mul(*outer_factors, derivative))
        return {j: sympy.Add(*summands) for j, summands in terms.items()}


def _differentiate_by_argument(expression: Expr, index: int) -> list[Expr]:
    """Return the factors of the partial derivative of `expression` with respect to its argument `index`."""
    arguments = expression.args
    if expression.is_Add:
        return []
    if expression.is_Mul:
        return [*arguments[:index], *arguments[index + 1 :]]
    if expression.is_Pow:
        base, exponent = arguments
        return [expression, sympy.log(base)] if index else [exponent, base ** (exponent - 1)]
    if expression.func in _DERIVATIVE_RULES:
        return [_DERIVATIVE_RULES[expression.func](expression, *arguments)[index]]
    return [_ZERO]  # a piecewise constant function
