"""The parser of expressions. Text is tokenized and parsed by this grammar, never executed.

or_expr    = and_expr ("or" and_expr)*
and_expr   = not_expr ("and" not_expr)*
not_expr   = "not"* comparison
comparison = sum (("<" | "<=" | ">" | ">=" | "==" | "!=") sum)*
sum        = product (("+" | "-") product)*
product    = unary (("*" | "/") unary)*
unary      = ("+" | "-")* atom (("^" | "**") unary)?
atom       = number | name | name "(" or_expr ("," or_expr)* ")" | "(" or_expr ")"
"""

import numbers
import re
import unicodedata
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import sympy
from sympy import Expr

from dynsys.support.errors import InputError, format_excerpt, make_name_error
from dynsys.support.validation import is_real_number
from dynsys.symbolic import functions
from dynsys.symbolic.builder import FormulaBuilder
from dynsys.symbolic.formula import Formula, to_rational
from dynsys.symbolic.functions import BUILT_IN_FUNCTIONS, COMPARISONS, FunctionSpec
from dynsys.symbolic.piecewise import And, Not

MAX_LENGTH = 100_000  # characters
MAX_NESTING = 32

Source: TypeAlias = str | float | Expr  # an unparsed expression

_MAX_LITERAL_DIGITS = 400  # limits both the length and the exponent of a number, which is converted exactly
_OPERATOR = re.compile(r"\*\*|[<>=!]=|&&?|\|\|?|[-+*/^(),<>\u2264\u2265\u2260]")
_OPERATOR_ALIASES = {"**": "^", "&&": "&", "||": "|", "\u2264": "<=", "\u2265": ">=", "\u2260": "!="}
NUMBER_PATTERN = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBER = re.compile(NUMBER_PATTERN)
_TOKEN = re.compile(rf"{NUMBER_PATTERN}|{_OPERATOR.pattern}|[^-\s+*/^(),.<>=!&|\u2264\u2265\u2260]+|\S")
KEYWORDS = ("and", "or", "not", "true", "false")
# Operators in equations that are pasted from typeset documents.
_UNICODE_TO_ASCII = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}", "--**")


class _Token(NamedTuple):
    """A token, with the index of its first character in the text."""

    kind: str  # number, name, end, or the operator itself
    text: str
    position: int


def parse_formula(
    source: object,
    scope: Mapping[str, Formula],
    context: object,
    user_functions: Mapping[str, FunctionSpec] | None = None,
) -> Formula:
    """Convert `source` (text, a number or a SymPy expression) to a formula in the names of `scope`.

    Error messages begin with `context`, such as "Equation for x". `user_functions` take precedence over built-in ones.
    """
    builder = FormulaBuilder(scope)
    parser = _Parser(source, builder, user_functions or {})
    try:
        return builder.to_formula(parser.parse_source())
    except InputError as error:
        raise InputError(context, f"{parser.format_location()}: ", *error.args) from None
    except RecursionError:
        raise InputError(context, ": The expression is nested too deeply.") from None


def define_user_function(
    argument_names: Sequence[str], body: object, scope: dict[str, Formula], user_functions: Mapping[str, FunctionSpec]
) -> FunctionSpec:
    """Define a function that is inlined at each call, by parsing `body` with `argument_names` bound to the arguments.

    Other names in `body` are resolved in `scope` and `user_functions`, not in the caller's scope.
    """

    def build_call(builder: FormulaBuilder, arguments: Sequence[Formula]) -> Expr:
        key = (build_call, *arguments)
        if key not in builder.call_cache:
            outer_scope = builder.scope
            builder.scope = ChainMap(dict(zip(argument_names, arguments, strict=True)), scope)
            builder.call_cache[key] = builder.build_subformula(_Parser(body, builder, user_functions).parse_source)
            builder.scope = outer_scope
        return builder.use_formula(builder.call_cache[key])

    return FunctionSpec(build_call, len(argument_names), len(argument_names))


def split_tokens(text: str) -> list[str]:
    """Split `text` into numbers, names and operators. This is faster than the parser and validates nothing."""
    return _TOKEN.findall(text if text.isascii() else text.translate(_UNICODE_TO_ASCII))


def is_name(text: str) -> bool:
    """Return whether `text` is a valid name: letters, digits, underscores and combining marks, with no digit first."""
    if text.isascii():
        return text.isidentifier()
    return text != "" and not text[0].isdigit() and all(map(_is_name_character, text))


def _is_name_character(character: str) -> bool:
    """Return whether `character` is a letter, a digit, an underscore or a combining mark."""
    return character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M"


def _convert_source(source: object, builder: FormulaBuilder) -> Expr:
    """Convert `source`, which must be a real number or a SymPy expression, to an expression with exact numbers."""
    if isinstance(source, Expr | sympy.logic.boolalg.Boolean):
        return functions.from_sympy(builder, source)
    if not is_real_number(source):
        raise InputError(f"Expected a number or an expression, not {source!r}.")
    if isinstance(source, numbers.Rational):
        return sympy.Rational(int(source.numerator), int(source.denominator))
    return to_rational(float(source))


class _Parser:
    """A recursive descent parser of one `source`, with a method for each rule of the grammar."""

    def __init__(self, source: Any, builder: FormulaBuilder, user_functions: Mapping[str, FunctionSpec]) -> None:
        self._user_functions = user_functions
        self._source = source
        self._builder = builder
        self._tokens: list[_Token] = []  # the unread tokens in reverse order
        self._depth = 0
        self._error_position: int | None = None  # the character index that an error message reports

    def parse_source(self) -> Expr:
        """Return the expression for the whole source. A source that is not text is converted instead of parsed."""
        if not isinstance(self._source, str):
            return _convert_source(self._source, self._builder)
        if len(self._source) > MAX_LENGTH:
            raise InputError(f"The expression is longer than {MAX_LENGTH:,} characters.")
        if not self._source.strip():
            raise InputError("The expression is empty.")
        self._tokens = list(self._scan_tokens())[::-1]
        self._builder.count_operations(len(self._tokens))
        expression = self._parse_or()
        self._expect_token("end")
        self._error_position = None
        return expression

    def format_location(self) -> str:
        """Return ", position N of ..." for the error just raised, or "" if it has no position."""
        return "" if self._error_position is None else f", {format_excerpt(self._source, self._error_position)}"

    def _scan_tokens(self) -> Iterator[_Token]:
        """Yield the tokens of the text, followed by an "end" token."""
        text, start = self._source.translate(_UNICODE_TO_ASCII), 0
        while start < len(text):
            self._error_position, stop = start, start + 1
            if number := _NUMBER.match(text, start):
                stop, exponent = number.end(), number[0].lower().partition("e")[2]
                if len(number[0]) > _MAX_LITERAL_DIGITS or abs(int(exponent or 0)) > _MAX_LITERAL_DIGITS:
                    raise InputError("The number is too large, too small or has too many digits.")
                yield _Token("number", number[0], start)
            elif is_name(text[start]):
                while stop < len(text) and _is_name_character(text[stop]):
                    stop += 1
                yield _Token("name", text[start:stop], start)
            elif operator := _OPERATOR.match(self._source, start) or _OPERATOR.match(text[start]):
                stop = start + len(operator[0])
                yield _Token(_OPERATOR_ALIASES.get(operator[0], operator[0]), operator[0], start)
            elif not text[start].isspace():
                raise InputError(f"Unexpected character {text[start]!r}.")
            start = stop
        yield _Token("end", "", len(text))

    def _is_next(self, *kinds: str) -> bool:
        """Return whether the next token has one of `kinds`."""
        return self._tokens[-1].kind in kinds

    def _consume_token(self) -> _Token:
        """Remove and return the next token, whose position any error then reports."""
        self._error_position = self._tokens[-1].position
        return self._tokens.pop()

    def _expect_token(self, kind: str) -> None:
        """Consume the next token, and raise `InputError` unless it has `kind`, which is ")" or "end"."""
        token = self._consume_token()
        if token.kind == kind:
            return
        if token.kind == "end":
            raise InputError("A ')' is missing.")
        if token.kind == ",":
            raise InputError("Unexpected ','. The decimal separator is a point.")
        if token.kind == ")":
            raise InputError("This ')' has no matching '('.")
        raise InputError(f"An operator, such as '*', is missing before '{token.text}'.")

    def _accept_operator(self, symbol: str, keyword: str) -> bool:
        """Consume the next token if it is `symbol` or `keyword`, and return whether it was."""
        is_match = self._is_next(symbol) or self._tokens[-1].text.lower() == keyword
        return is_match and bool(self._consume_token())

    def _parse_or(self) -> Expr:
        """Parse a disjunction, the rule with the lowest precedence."""
        value = self._parse_and()
        while self._accept_operator("|", "or"):
            value = functions.build_disjunction(self._builder, value, self._builder.build_subformula(self._parse_and))
        return value

    def _parse_and(self) -> Expr:
        """Parse a conjunction."""
        value = self._parse_not()
        while self._accept_operator("&", "and"):
            value = functions.build_conjunction(self._builder, value, self._builder.build_subformula(self._parse_not))
        return value

    def _parse_not(self) -> Expr:
        """Parse a comparison with any number of "not" before it. A declared name "not" is not the operator."""
        negation_count = 0
        while self._tokens[-1].text not in self._builder.scope and self._accept_operator("not", "not"):
            negation_count += 1
        value = self._parse_comparison()
        for _ in range(negation_count):
            value = self._builder.apply_function(Not, value)
        return value

    def _parse_comparison(self) -> Expr:
        """Parse a sum or a chain of comparisons; 0 < x < 1 means 0 < x and x < 1."""
        value = left = self._parse_sum()
        is_first = True
        while self._is_next(*COMPARISONS):
            operator, right = self._consume_token().kind, self._parse_sum()
            comparison = functions.build_comparison(self._builder, operator, left, right)
            value = comparison if is_first else self._builder.apply_function(And, value, comparison)
            left, is_first = right, False
        return value

    def _parse_sum(self) -> Expr:
        """Parse a sum or difference of products."""
        terms = [self._parse_product()]
        while self._is_next("+", "-"):
            terms.append(self._parse_product())  # the operator is consumed as the sign of the term
        return sympy.Add(*terms)

    def _parse_product(self) -> Expr:
        """Parse a product or quotient of signed powers."""
        factors = self._parse_unary()
        while self._is_next("*", "/"):
            operator = self._consume_token()
            operand = self._parse_unary()
            if operator.kind == "/":
                self._error_position = operator.position
                operand = [self._builder.build_power(sympy.Mul(*operand), sympy.S.NegativeOne)]
            factors += operand
        return sympy.Mul(*factors)

    def _parse_unary(self) -> list[Expr]:
        """Parse a signed power, and return its factors: -1 stays separate, or SymPy would distribute it over a sum."""
        sign = sympy.S.One
        while self._is_next("+", "-"):
            sign = -sign if self._consume_token().kind == "-" else sign
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise InputError(f"The expression is nested more than {MAX_NESTING} levels deep.")
        value = self._parse_atom()
        if self._is_next("^"):
            operator = self._consume_token()
            exponent = sympy.Mul(*self._parse_unary())
            self._error_position = operator.position
            value = self._builder.build_power(value, exponent)
        self._depth -= 1
        return [value] if sign == 1 else [sign, value]

    def _parse_atom(self) -> Expr:
        """Parse a number, a name, a function call or an expression in parentheses."""
        token = self._consume_token()
        if token.kind == "number":
            return sympy.Rational(*Fraction(token.text).as_integer_ratio())
        if token.kind == "name":
            return self._parse_call(token) if self._is_next("(") else self._resolve_name(token.text)
        if token.kind == "(":
            inner = self._parse_or()
            self._expect_token(")")
            return inner
        description = "the end" if token.kind == "end" else f"'{token.text}'"
        raise InputError(f"Expected a number, a name or '(', but found {description}.")

    def _resolve_name(self, name: str) -> Expr:
        """Return the expression for `name`, which is not followed by "(". "true" and "false" are 1 and 0."""
        if name not in self._builder.scope:
            if name in self._user_functions or name.lower() in BUILT_IN_FUNCTIONS:
                raise InputError(f"'{name}' is a function: write {name}(...).")
            if name.lower() in ("true", "false"):
                return sympy.Integer(name.lower() == "true")
        return self._builder.resolve_name(name)

    def _parse_call(self, token: _Token) -> Expr:
        """Parse the arguments of the function that `token` names, and return the call."""
        function = self._user_functions.get(token.text) or BUILT_IN_FUNCTIONS.get(token.text.lower())
        if function is None:
            if token.text in self._builder.scope:
                raise InputError(f"'{token.text}' is not a function. To multiply, write '*' after it.")
            raise make_name_error("function", token.text, [*self._user_functions, *BUILT_IN_FUNCTIONS])
        arguments = self._parse_arguments(allow_pairs=token.text.lower() == "piecewise")
        self._error_position = token.position
        return function.build_call(token.text, self._builder, arguments)

    def _parse_arguments(self, allow_pairs: bool = False) -> list[Formula]:
        """Parse an argument list in parentheses. With `allow_pairs`, flatten pairs as in SymPy's Piecewise."""
        arguments: list[Formula] = []
        while not arguments or self._is_next(","):
            self._consume_token()
            if allow_pairs and self._is_pair_next():
                arguments += self._parse_arguments()
            else:
                arguments.append(self._builder.build_subformula(self._parse_or))
        self._expect_token(")")
        return arguments

    def _is_pair_next(self) -> bool:
        """Return whether the next tokens are "(" and a comma directly inside that parenthesis."""
        depth = 0
        for token in reversed(self._tokens):
            depth += (token.kind == "(") - (token.kind == ")")
            if depth <= 0 or (depth == 1 and token.kind == ","):
                break
        return depth == 1
