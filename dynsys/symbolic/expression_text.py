"""Composition of expressions as text for the parser, with parentheses where precedence requires them."""

import math
from typing import NamedTuple

from dynsys.support.errors import InputError

SUM, PRODUCT, POWER, ATOM = range(4)

_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}


class ExpressionText(NamedTuple):
    """The text of an expression, with the precedence of its outermost operator."""

    text: str
    precedence: int = ATOM

    def to_operand(self, min_precedence: int) -> str:
        """Return the text, in parentheses if its precedence is below `min_precedence`."""
        return self.text if self.precedence >= min_precedence else f"({self.text})"


def format_number(value: float) -> ExpressionText:
    """Return the shortest text that parses to `value`, which must be finite."""
    if not math.isfinite(value):
        raise InputError(f"'{value}' is not a finite number.")
    return ExpressionText(repr(value).removesuffix(".0"), SUM if math.copysign(1, value) < 0 else ATOM)


def format_negation(operand: ExpressionText) -> ExpressionText:
    """Return the text of -`operand`."""
    return ExpressionText(f"-{operand.to_operand(PRODUCT)}", SUM)


def format_binary(operator: str, left: ExpressionText, right: ExpressionText) -> ExpressionText:
    """Return `left` and `right` joined by `operator`: an arithmetic operator, a comparison, "and" or "or"."""
    precedence = _PRECEDENCE.get(operator)
    if precedence is None:
        return ExpressionText(f"({left.text} {operator} {right.text})")
    if precedence == SUM:
        return ExpressionText(f"{left.text} {operator} {right.to_operand(PRODUCT)}", SUM)
    left_text = left.to_operand(ATOM if precedence == POWER else PRODUCT)
    return ExpressionText(f"{left_text}{operator}{right.to_operand(precedence + 1)}", precedence)


def format_sum(terms: list[ExpressionText]) -> ExpressionText:
    """Return the sum of `terms`, or "0" if there are none."""
    return ExpressionText(" + ".join(term.to_operand(PRODUCT) for term in terms) or "0", SUM)


def format_not(condition: ExpressionText) -> ExpressionText:
    """Return the logical negation of `condition`."""
    return ExpressionText(f"(not {condition.text})")


def format_call(function: str, *arguments: ExpressionText) -> ExpressionText:
    """Return the call of `function` with `arguments`."""
    return ExpressionText(f"{function}({', '.join(argument.text for argument in arguments)})")
