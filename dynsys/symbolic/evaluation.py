"""Floating-point evaluation of formulas, for dependent parameters and bounds, without Numba or SymPy substitution."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy
from sympy import Expr

from dynsys.symbolic.formula import ELEMENTARY_FUNCTIONS, ConstantPower, DomainCondition, Formula
from dynsys.symbolic.piecewise import Floor, PiecewiseFunction, Select
from dynsys.symbolic.removable_singularities import Bernoulli, regularize_product

_MAX_EXP_ARGUMENT = 709  # exp overflows above 709.78
_FLOAT_FUNCTIONS: dict[Any, Callable[..., float]] = {
    **{function: getattr(math, function.__name__) for function in ELEMENTARY_FUNCTIONS - {sympy.cot}},
    sympy.cot: lambda x: 1 / math.tan(x),
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: 0.0 if 0.0 in factors else math.prod(factors),
    sympy.Pow: math.pow,
    ConstantPower: math.pow,
    Floor: lambda x: float(math.floor(x)) if math.isfinite(x) else x,
    Bernoulli: lambda x: 1.0 if x == 0 else 0.0 if x > _MAX_EXP_ARGUMENT else x / math.expm1(x),
}


def evaluate_formula(formula: Formula, values: Mapping[str, float]) -> float:
    """Return the value of `formula` at `values`, or NaN if it is undefined there."""
    if any(is_violated(condition, values) for condition in formula.domain_conditions):
        return math.nan
    try:
        return _FloatEvaluator(values).evaluate_expression(formula.expression)
    except (ValueError, ZeroDivisionError):
        return math.nan


def is_violated(condition: DomainCondition, values: Mapping[str, float]) -> bool:
    """Return whether `values` violate `condition` regardless of the names that have no value."""
    evaluator = _FloatEvaluator(values)
    try:
        if all(abs(evaluator.evaluate_expression(predicate)) > 0 for predicate in condition.predicates):
            evaluator.apply_function(condition.function, condition.arguments)
    except (ValueError, ZeroDivisionError):
        return True
    return False


class _FloatEvaluator:
    """A memoizing evaluator of expressions at `values`. A name without a value evaluates to NaN."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = values
        self._cache: dict[Expr, float] = {}  # without it, nested piecewise functions take exponential time

    def evaluate_expression(self, expression: Expr) -> float:
        """Return the value of `expression`; raise ValueError or ZeroDivisionError outside its domain."""
        if expression.is_Symbol:
            return self._values.get(expression.name, math.nan)
        if expression.is_Rational:
            try:
                return float(expression.p / expression.q)
            except OverflowError:
                return math.inf if expression.p > 0 else -math.inf
        if expression not in self._cache:
            self._cache[expression] = self._evaluate_compound(expression)
        return self._cache[expression]

    def apply_function(self, function: Any, arguments: tuple[Expr, ...]) -> float:
        """Return the value of `function(*arguments)`, or a signed infinity if it overflows."""
        operands = [self.evaluate_expression(argument) for argument in arguments]
        try:
            return _FLOAT_FUNCTIONS[function](*operands)
        except OverflowError:
            is_odd = function is sympy.sinh or (function is sympy.Pow and operands[1] % 2 == 1)
            return math.copysign(math.inf, operands[0]) if is_odd else math.inf

    def _evaluate_compound(self, expression: Expr) -> float:
        """Return the value of an `expression` that is neither a symbol nor a rational number."""
        if not expression.args:
            return float(expression)
        if expression.func is Select:
            switch = self.evaluate_expression(expression.args[0])
            return switch if math.isnan(switch) else self.evaluate_expression(expression.args[1 + (switch < 0)])
        if isinstance(expression, PiecewiseFunction) and expression.func is not Floor:
            return self.evaluate_expression(expression.to_primitives(*expression.args))
        if expression.is_Mul and (regularized := regularize_product(expression)):
            return self.evaluate_expression(regularized.expression)
        return self.apply_function(expression.func, expression.args)
