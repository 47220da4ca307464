"""Text and LaTeX for expressions, with positive terms before negative ones and coefficients before variables."""

from __future__ import annotations

import decimal
import re
from fractions import Fraction
from typing import Any

import sympy
from sympy import Expr
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary
from sympy.printing.str import StrPrinter

from dynsys.symbolic.formula import make_variables
from dynsys.symbolic.parser import parse_formula

_DECIMAL_CONTEXT = decimal.Context(prec=15)


class Notation(sympy.Symbol):  # type: ignore[misc]
    """A symbol with separate text and LaTeX forms, such as dx/dt.

    SymPy identifies and caches symbols by name, so `text` must determine `latex`.
    """

    __slots__ = ("latex",)

    def __new__(cls, text: str, latex: str) -> Notation:
        """Create the symbol named `text` that prints as `latex` in LaTeX."""
        symbol: Notation = super().__new__(cls, text)
        symbol.latex = latex
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.name, self.latex), {}


def to_text(expression: Expr) -> str:
    """Return `expression` as text in the syntax of model files."""
    printer = _ModelTextPrinter({"order": "none", "full_prec": False, "min": -5, "max": 6})
    return str(printer.doprint(_sort_operands(expression))).replace("**", "^")


def to_source(expression: Expr) -> str:
    """Return text that parses to the same formula as the user's SymPy `expression`, with no loss of digits."""
    scope = make_variables(symbol.name for symbol in expression.free_symbols)
    return to_text(parse_formula(expression, scope, "Expression").expression)


def to_latex(expression: Expr) -> str:
    """Return `expression` as LaTeX, without math delimiters."""
    return str(_ModelLatexPrinter({"order": "none", "min": -5, "max": 6}).doprint(_sort_operands(expression)))


class _ModelTextPrinter(StrPrinter):  # type: ignore[misc]
    """A text printer whose output the parser accepts."""

    def _print_Exp1(self, _: Expr) -> str:
        """Return Euler's number as "exp(1)", because E is an ordinary name in a model."""
        return "exp(1)"


class _ModelLatexPrinter(LatexPrinter):  # type: ignore[misc]
    """A LaTeX printer that typesets names with Greek letters, subscripts and upright words."""

    def _print_Symbol(self, symbol: Expr, style: str = "plain") -> str:
        """Return `symbol` as LaTeX, with trailing digits or the part after an underscore as a subscript."""
        if isinstance(symbol, Notation):
            return str(symbol.latex)
        match = re.fullmatch(r"([^\W\d_]+)(?:_?(\d+)|_(\w+))?", symbol.name)
        if match is None:  # a SymPy symbol may be named in LaTeX already
            return _format_latex_name(symbol.name) if symbol.name.isidentifier() else str(symbol.name)
        stem, digits, suffix = match.groups()
        subscript = digits or (suffix and _format_latex_name(suffix))
        return _format_latex_name(stem) + (f"_{{{subscript}}}" if subscript else "")


def _format_latex_name(name: str) -> str:
    """Return `name` as a Greek letter, a single italic letter or an upright word."""
    if name in tex_greek_dictionary:
        return str(tex_greek_dictionary[name])
    if name in greek_letters_set:
        return "\\" + name
    escaped = name.replace("_", r"\_")
    return escaped if len(name) == 1 else rf"\mathrm{{{escaped}}}"


def _sort_operands(expression: Expr) -> Expr:
    """Return `expression` unevaluated, with terms and factors in display order and long fractions as decimals."""
    if expression.is_Atom:
        return sympy.Float(expression, _DECIMAL_CONTEXT.prec) if _is_printed_as_decimal(expression) else expression
    operands = list(expression.args)
    if expression.is_Add:
        operands.sort(key=_get_term_key)
    elif expression.is_Mul:
        operands.sort(key=_get_factor_key)
    return expression.func(*map(_sort_operands, operands), evaluate=False)


def _is_printed_as_decimal(number: Expr) -> bool:
    """Return whether `number` is a long fraction with an exact decimal form: 0.3 or 2e-14, but not 3/2, 1/20 or 8/3."""
    if not number.is_Rational:
        return False
    is_long = number.q > (100 if abs(number.p) == 1 else 4) or abs(number.p) >= 10**6
    return bool(is_long and _DECIMAL_CONTEXT.divide(number.p, number.q) == Fraction(number.p, number.q))


def _get_term_key(term: Expr) -> tuple[object, ...]:
    """Return the sort key of `term`: positive terms from short to long, then negative terms from long to short.

    Within each sign, numbers and then exponentials come last: Q + alpha*(r - Q), 1 + exp(-x), x + 1, a*x - b*y - c.
    """
    coefficient, remainder = term.as_coeff_Mul()
    is_negative = bool(coefficient.p < 0) if coefficient.is_Rational else coefficient.is_negative
    size = sum(1 for _ in sympy.preorder_traversal(remainder))
    size_rank = -size if is_negative else size
    return is_negative, term.func is sympy.exp, term.is_number, size_rank, _get_factor_key(remainder)


def _get_factor_key(factor: Expr) -> tuple[object, ...]:
    """Return the sort key of `factor`: numbers, then Greek, lowercase and uppercase names, then other factors."""
    base = factor.base if factor.is_Pow else factor
    name = base.name if base.is_Symbol else ""
    is_greek = name.lower() in greek_letters_set
    return not factor.is_Number, not factor.is_number, not name, not is_greek, name[:1].isupper(), name
