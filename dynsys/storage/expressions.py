"""Serialization of fitted SymPy expressions as trees. Text would lose the precision of each number."""

from typing import Any

import sympy
from sympy.functions.elementary.piecewise import ExprCondPair

from dynsys.support.errors import InputError

_HEADS_BY_NAME = {
    "abs": sympy.Abs,
    "add": sympy.Add,
    "case": ExprCondPair,
    "cases": sympy.Piecewise,
    "exp": sympy.exp,
    "less": sympy.StrictLessThan,
    "multiply": sympy.Mul,
    "power": sympy.Pow,
    "sign": sympy.sign,
    "tanh": sympy.tanh,
}
_NAMES_BY_HEAD = {head: name for name, head in _HEADS_BY_NAME.items()}
_MAX_PRECISION_BITS = 53


def to_tree(expression: Any) -> list[Any]:
    """Convert a SymPy `expression` to nested lists of the form [head, argument, ...]."""
    if expression is sympy.true:
        return ["true"]
    if expression.is_Symbol:
        return ["symbol", expression.name]
    if expression.is_Rational:
        return ["fraction", expression.p, expression.q]
    if expression.is_Float:
        return ["float", float(expression), min(expression._prec, _MAX_PRECISION_BITS)]
    if expression.func not in _NAMES_BY_HEAD:
        raise InputError(f"Cannot save the expression {expression}.")
    return [_NAMES_BY_HEAD[expression.func], *map(to_tree, expression.args)]


def from_tree(tree: Any) -> Any:
    """Rebuild the SymPy expression from a `tree` that `to_tree` returned, without simplifying it."""
    match tree:
        case ["true"]:
            return sympy.true
        case ["symbol", str(name)]:
            return sympy.Symbol(name, real=True)
        case ["fraction", int(numerator), int(denominator)]:
            return sympy.Rational(numerator, denominator)
        case ["float", float(value), int(bits)] if 0 < bits <= _MAX_PRECISION_BITS:
            return sympy.Float(value, precision=bits)
    head, *subtrees = tree
    arguments = [from_tree(subtree) for subtree in subtrees]
    return _HEADS_BY_NAME[head](*arguments, **({} if head == "case" else {"evaluate": False}))
