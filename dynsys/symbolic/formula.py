"""Formulas: SymPy expressions together with their domains, which simplification would lose."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import sympy
from sympy import Expr

from dynsys.support.errors import InputError
from dynsys.symbolic.piecewise import replace_arguments
from dynsys.symbolic.removable_singularities import split_exponential

MAX_EXPONENT = 1000

# The SymPy functions that may occur in an expression, besides sums, products and powers.
ELEMENTARY_FUNCTIONS = frozenset(
    {sympy.exp, sympy.log, sympy.sin, sympy.cos, sympy.tan, sympy.cot, sympy.erf}
    | {sympy.asin, sympy.acos, sympy.atan, sympy.sinh, sympy.cosh, sympy.tanh}
)


class DomainCondition(NamedTuple):
    """A power or function call in the source text, which must be defined even if simplification removed it."""

    function: Any  # sympy.Pow, or one of ELEMENTARY_FUNCTIONS
    arguments: tuple[Expr, ...]
    predicates: tuple[Expr, ...] = ()  # it applies only where all are nonzero; outermost branch first


@dataclass(frozen=True)
class Formula:
    """An expression with the conditions under which it is defined."""

    expression: Expr
    domain_conditions: tuple[DomainCondition, ...]
    names: frozenset[str]  # all variables that it uses, including those that canceled


class TemplateInstance(Formula):
    """A `template` formula with states renamed and numeric weights substituted. Its fields are computed lazily."""

    template: Formula
    name_map: Mapping[str, str]  # from the template's states to this formula's
    weights: Mapping[str, Fraction]  # the values of the template's placeholder names

    def __init__(self, template: Formula, name_map: Mapping[str, str], weights: Mapping[str, Fraction]) -> None:
        vars(self).update(template=template, name_map=name_map, weights=weights)

    @cached_property
    def expression(self) -> Expr:
        """The expression of the template after substitution."""
        return self._substitute_names(self.template.expression)

    @cached_property
    def domain_conditions(self) -> tuple[DomainCondition, ...]:
        """The domain conditions of the template after substitution."""
        substitute = self._substitute_names
        return tuple(
            DomainCondition(function, tuple(map(substitute, arguments)), tuple(map(substitute, predicates)))
            for function, arguments, predicates in self.template.domain_conditions
        )

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of the template after renaming, without the placeholders."""
        return frozenset(self.name_map.get(name, name) for name in self.template.names if name not in self.weights)

    def _substitute_names(self, expression: Expr) -> Expr:
        """Return `expression` with `name_map` and `weights` applied to its symbols."""
        if expression.is_Symbol and expression.name in self.weights:
            return sympy.Rational(*self.weights[expression.name].as_integer_ratio())
        if expression.is_Symbol:
            return sympy.Symbol(self.name_map[expression.name]) if expression.name in self.name_map else expression
        arguments = [self._substitute_names(argument) for argument in expression.args]
        if expression.func in ELEMENTARY_FUNCTIONS and arguments != list(expression.args):
            return apply_elementary(expression.func, *arguments)
        if expression.is_Add or expression.is_Mul or expression.is_Pow:
            return expression.func(*arguments)
        return replace_arguments(expression, arguments)


UNDEFINED = Formula(sympy.S.Zero, (DomainCondition(sympy.Pow, (sympy.S.Zero, sympy.S.NegativeOne)),), frozenset())


class _VariableFormula(Formula):
    """A single variable. Its symbol is created lazily, because most states of a large model never need one."""

    def __init__(self, name: str) -> None:
        vars(self).update(domain_conditions=(), names=frozenset({name}))

    @cached_property
    def expression(self) -> Expr:
        """The symbol of the variable."""
        return sympy.Symbol(*self.names)


def make_variables(names: Iterable[str]) -> dict[str, Formula]:
    """Return the formula that consists of each variable in `names`, by name."""
    return {name: _VariableFormula(name) for name in names}


class ConstantPower(sympy.Function):  # type: ignore[misc]
    """An unevaluated root of a positive number. SymPy would expand 18^0.3333333 to millions of digits."""

    nargs = 2
    is_positive = True
    _imp_ = staticmethod(pow)  # lets users convert the equations to Python functions

    def _eval_evalf(self, prec: int) -> Expr:
        """Return the numerical value to `prec` bits (a SymPy hook)."""
        base, exponent = (argument.evalf(prec // 3 + 5) for argument in self.args)  # bits to digits
        return base**exponent

    def _sympystr(self, printer: Any) -> str:
        """Return the power as text in parentheses (a SymPy hook)."""
        return f"({printer.doprint(sympy.Pow(*self.args, evaluate=False))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        """Return the power as LaTeX, raised to `exp` if that is given (a SymPy hook)."""
        power = printer.doprint(sympy.Pow(*self.args, evaluate=False))
        return rf"\left({power}\right)^{{{exp}}}" if exp else str(power)


def apply_elementary(function: Any, argument: Expr) -> Expr:
    """Return `function(argument)`, unevaluated where SymPy's simplification is useless, slow or unreliable."""
    # SymPy's assumption queries on nested hyperbolic functions take exponential time.
    is_unevaluated = argument.is_Symbol or argument.has(sympy.sinh, sympy.cosh, sympy.tanh)
    is_unevaluated |= argument.is_number and argument.has(sympy.Function)  # SymPy may fail to compare such numbers
    return function(argument, evaluate=not is_unevaluated)


def to_rational(value: float) -> Expr:
    """Return the shortest decimal that rounds to `value` as a rational number, so that 0.1 becomes 1/10."""
    if not math.isfinite(value):
        raise InputError(f"'{value}' is not a finite real number.")
    return sympy.Rational(*Fraction(repr(value)).as_integer_ratio())


def match_exponential_sum(expression: Expr) -> list[tuple[Expr, Expr]] | None:
    """Return the pairs (c, a) if `expression` is a sum of terms c exp(a) with numbers c of one sign, else None."""
    terms = []
    for term in sympy.Add.make_args(expression):
        coefficient, exponent = split_exponential(term)
        if not coefficient.is_number:
            return None
        terms.append((coefficient, exponent))
    has_one_sign = all(c.is_positive for c, _ in terms) or all(c.is_negative for c, _ in terms)
    return terms if has_one_sign else None
