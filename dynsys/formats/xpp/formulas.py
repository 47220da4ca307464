"""Translation of a formula from XPPAUT's grammar to that of dynsys.

All binary operators of XPPAUT are left-associative:

sum     = product (("+" | "-" | "|") product)*
product = unary (("*" | "/" | "&") unary)*
unary   = ("-" | "not")* power
power   = atom (("^" | "**" | "<" | "<=" | ">" | ">=" | "==" | "!=") atom)*
"""

import re
from collections.abc import Callable, Mapping
from typing import Protocol

from dynsys.formats.xpp.declarations import NAME_PATTERN
from dynsys.formats.xpp.preprocessor import make_unsupported_error
from dynsys.support.errors import InputError, LocatedError, format_excerpt
from dynsys.symbolic import expression_text
from dynsys.symbolic.expression_text import ExpressionText
from dynsys.symbolic.parser import MAX_LENGTH, MAX_NESTING, NUMBER_PATTERN

_TOKEN = re.compile(rf"{NUMBER_PATTERN}|[iI]'|{NAME_PATTERN}|\*\*|[<>=!]=|\S")
_SUM_OPERATORS = {"+": "+", "-": "-", "|": "or"}
_PRODUCT_OPERATORS = {"*": "*", "/": "/", "&": "and"}
_POWER_LEVEL_OPERATORS = {"**": "^"} | {symbol: symbol for symbol in ("^", "<", "<=", ">", ">=", "==", "!=")}
_SUM_INDEX = "i'"
_UNSUPPORTED_FUNCTIONS = {
    "delay": "Delays (delay) are",
    "del_shft": "Delays (del_shft) are",
    "ran": "Noise (ran) is",
    "normal": "Noise (normal) is",
    "poisson": "Noise (poisson) is",
}


class NameResolver(Protocol):
    """The interface through which the parser resolves the names of a file."""

    def resolve_name(self, name: str) -> ExpressionText:
        """Return the translation of the variable or constant `name`."""

    def resolve_call(self, name: str, arguments: list[ExpressionText]) -> ExpressionText:
        """Return the translation of a call of `name` with the translated `arguments`."""

    def evaluate_integer(self, expression: ExpressionText) -> int:
        """Return the constant `expression`, truncated toward 0."""

    def count_operations(self, count: int) -> None:
        """Add `count` to the work done, and raise InputError if that exceeds the limit."""


def translate_formula(text: str, resolver: NameResolver, local_names: Mapping[str, ExpressionText]) -> ExpressionText:
    """Translate the XPPAUT formula `text`. An InputError gives the position of its cause.

    `local_names` maps the lowercase names of function arguments to their translations; `resolver` handles all others.
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula is longer than {MAX_LENGTH:,} characters.")
    parser = _XppParser(_TOKEN.findall(text), resolver, dict(local_names))
    try:
        return parser.parse_formula()
    except LocatedError:
        raise
    except InputError as error:
        positions = [match.start() for match in _TOKEN.finditer(text)] + [len(text)]
        raise InputError(f"At {format_excerpt(text, positions[parser.error_index])}: ", *error.args) from None


class _XppParser:
    """A recursive-descent parser whose rules return translated text.

    The token "" marks the end. `error_index` is the index of the token at which an error is reported.
    """

    def __init__(self, tokens: list[str], resolver: NameResolver, local_names: dict[str, ExpressionText]) -> None:
        self._tokens = [*tokens, ""]
        self._resolver, self._local_names = resolver, local_names
        self._index = self._depth = self.error_index = 0

    def parse_formula(self) -> ExpressionText:
        """Parse all tokens as one formula."""
        self._resolver.count_operations(len(self._tokens))
        expression = self._parse_sum()
        self._expect_token("")
        return expression

    def _consume_token(self) -> str:
        """Return the current token and advance, except at the end."""
        self.error_index = self._index
        token = self._tokens[self._index]
        self._index += token != ""
        return token

    def _expect_token(self, expected: str) -> None:
        """Consume a token, and raise InputError unless it is `expected`, ignoring case."""
        if (token := self._consume_token()).lower() != expected:
            actual = f"'{token}'" if token else "the end"
            raise InputError(f"Expected {repr(expected) if expected else 'an operator'}, not {actual}.")

    def _parse_binary(
        self, operators: Mapping[str, str], parse_operand: Callable[[], ExpressionText]
    ) -> ExpressionText:
        """Parse operands joined left-associatively by `operators`, which maps each token to its translation."""
        expression = parse_operand()
        while self._tokens[self._index] in operators:
            expression = expression_text.format_binary(operators[self._consume_token()], expression, parse_operand())
        return expression

    def _parse_sum(self) -> ExpressionText:
        """Parse the rule `sum`, and check the length of its translation."""
        expression = self._parse_binary(_SUM_OPERATORS, self._parse_product)
        if len(expression.text) > MAX_LENGTH:
            raise InputError(f"The expanded formula is longer than {MAX_LENGTH:,} characters.")
        return expression

    def _parse_product(self) -> ExpressionText:
        """Parse the rule `product`."""
        return self._parse_binary(_PRODUCT_OPERATORS, self._parse_unary)

    def _parse_unary(self) -> ExpressionText:
        """Parse the rule `unary`. Reject "not" where XPPAUT would misread it."""
        token, previous = self._tokens[self._index].lower(), self._tokens[self._index - 1]
        if token not in ("-", "+", "not"):
            return self._parse_binary(_POWER_LEVEL_OPERATORS, self._parse_atom)
        self._consume_token()
        # The previous "-" is unary if it begins the formula, a parenthesis or an argument.
        follows_negation = previous == "-" and self._tokens[self._index - 3] in ("", "(", ",")
        if token == "not" and (previous in ("*", "/", "&") or follows_negation):
            raise InputError(f"XPPAUT misreads 'not' after '{previous}'. Put it in parentheses.")
        return _format_unary(token, self._parse_nested(self._parse_unary))

    def _parse_nested(self, parse_rule: Callable[[], ExpressionText]) -> ExpressionText:
        """Call `parse_rule` one nesting level deeper, up to MAX_NESTING."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(f"The formula is nested more than {MAX_NESTING} levels deep.")
        expression = parse_rule()
        self._depth -= 1
        return expression

    def _parse_atom(self) -> ExpressionText:
        """Parse a number, a name, a call, a conditional, a summation, a parenthesized formula or a signed atom."""
        token = self._consume_token()
        key, first_character = token.lower(), token[:1]
        if first_character.isascii() and (first_character.isdigit() or (first_character == "." and token != ".")):
            return ExpressionText(token)
        if token == "(":
            expression = self._parse_nested(self._parse_sum)
            self._expect_token(")")
            return expression
        if token in ("-", "+"):  # as in x^-1, which XPPAUT itself rejects
            return _format_unary(token, self._parse_nested(self._parse_atom))
        if not (first_character.isalpha() or first_character == "_"):
            actual = f"'{token}'" if token else "the end"
            raise InputError(f"Expected a number, a name or '(', not {actual}.")
        if self._tokens[self._index] != "(":
            return self._local_names.get(key) or self._resolver.resolve_name(token)
        if key in _UNSUPPORTED_FUNCTIONS:
            raise make_unsupported_error(_UNSUPPORTED_FUNCTIONS[key])
        name_index, arguments = self.error_index, self._parse_arguments()
        if key == "if":
            arguments += self._parse_clause("then") + self._parse_clause("else")
        self.error_index = name_index
        if key == "sum":
            return self._expand_summation(arguments)
        return self._resolver.resolve_call(token, arguments)

    def _parse_arguments(self) -> list[ExpressionText]:
        """Parse a parenthesized, comma-separated list of at least one formula."""
        self._expect_token("(")
        arguments = [self._parse_nested(self._parse_sum)]
        while self._tokens[self._index] == ",":
            self._consume_token()
            arguments.append(self._parse_nested(self._parse_sum))
        self._expect_token(")")
        return arguments

    def _parse_clause(self, keyword: str) -> list[ExpressionText]:
        """Parse `keyword` followed by an argument list, as in then(x), and return the arguments."""
        self._expect_token(keyword)
        return self._parse_arguments()

    def _expand_summation(self, limits: list[ExpressionText]) -> ExpressionText:
        """Expand sum(low, high)of(term) for `limits` = [low, high], by parsing the term once for each value of i'."""
        if len(limits) != 2 or _SUM_INDEX in self._local_names:
            raise InputError("A sum takes two limits, and cannot be nested in another sum.")
        low, high = map(self._resolver.evaluate_integer, limits)
        if high - low > MAX_LENGTH // 4:
            raise InputError(f"A sum may have at most {MAX_LENGTH // 4:,} terms.")
        start, terms = self._index, []
        for index in range(low, max(low, high) + 1):
            self._index, self._local_names[_SUM_INDEX] = start, expression_text.format_number(index)
            term, *extra_arguments = self._parse_clause("of")
            if extra_arguments:
                raise InputError("'of' takes one formula.")
            self._resolver.count_operations(self._index - start + len(term.text) // 4)
            terms.append(term)
        del self._local_names[_SUM_INDEX]
        return expression_text.format_sum(terms if low <= high else [])


def _format_unary(operator: str, operand: ExpressionText) -> ExpressionText:
    """Return `operand` with the unary `operator` ("not", "-" or "+") applied."""
    if operator == "not":
        return expression_text.format_not(operand)
    return expression_text.format_negation(operand) if operator == "-" else operand
