"""Parsing of statements into declarations. Formulas remain source text."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from dynsys.formats.xpp.preprocessor import SourceLine, locate_errors, make_unsupported_error
from dynsys.support.errors import InputError, make_name_error
from dynsys.symbolic.parser import NUMBER_PATTERN

NAME_PATTERN = r"[^\W\d]\w*"

_RESERVED_WORDS = set(
    "sin cos tan atan atan2 sinh cosh tanh exp delay ln log log10 t pi if then else asin acos "  # noqa: SIM905
    "heav sign flr ran abs max min mod sqrt normal erf erfc shift not sum of".split()
)
_KEYWORD = re.compile(r"([A-Za-z]+)\s+([^=('\s].*)")
_DERIVATIVE = re.compile(rf"({NAME_PATTERN})'|[dD]({NAME_PATTERN})/[dD][tT]")
_CALL = re.compile(rf"({NAME_PATTERN})\((.*)\)")
_ODE_METHODS = "emragbqsc582y"  # by first letter; with any other, XPPAUT iterates a map
_UNSUPPORTED_KEYWORDS = {
    "wiener": "Noise (wiener) is",
    "markov": "Markov chains (markov) are",
    "global": "Events (global) are",
    "volterra": "Integral equations (volterra) are",
    "solve": "Algebraic equations (solve) are",
    "export": "Compiled right-hand sides (export) are",
}


class Declaration(NamedTuple):
    """A declared name, with the source `text` of its value or formula, and the `arguments` of a function."""

    kind: str  # state, parameter, number, derived, fixed, function, table, special or auxiliary
    name: str  # as spelled in the declaration
    text: str
    line_number: int
    arguments: tuple[str, ...] = ()


@dataclass
class Declarations:
    """The names, auxiliary quantities, initial values and options of one file."""

    names: dict[str, Declaration] = field(default_factory=dict)  # by lowercase name, in file order
    auxiliary: list[Declaration] = field(default_factory=list)
    initial: list[tuple[str, SourceLine]] = field(default_factory=list)  # (state name, value)
    options: dict[str, SourceLine] = field(default_factory=dict)
    fold_options: list[SourceLine] = field(default_factory=list)  # the states that wrap around

    def filter_by_kind(self, *kinds: str) -> list[Declaration]:
        """Return the declarations of any of `kinds`, in file order."""
        return [declaration for declaration in self.names.values() if declaration.kind in kinds]

    def find_declaration(self, name: str) -> Declaration | None:
        """Return the declaration of `name`, ignoring case, or None."""
        return self.names.get(name.lower())

    def get_declaration(self, name: str, kind: str = "name") -> Declaration:
        """Return the declaration of `name`, or raise InputError. It must be of `kind`, unless that is "name"."""
        declaration = self.find_declaration(name)
        if declaration is None or kind not in ("name", declaration.kind):
            raise make_name_error(kind, name, [d.name for d in self.names.values() if kind in ("name", d.kind)])
        return declaration

    def declare_name(self, kind: str, name: str, text: str, line_number: int, arguments: tuple[str, ...] = ()) -> None:
        """Add a declaration. Raise InputError if `name` is invalid, reserved or already declared."""
        key = name.lower()
        if not re.fullmatch(NAME_PATTERN, name):
            raise InputError(f"'{name[:40]}' is not a name.")
        if key in _RESERVED_WORDS:
            raise InputError(f"'{name}' is a reserved word.")
        if key in self.names:
            raise InputError(f"'{name}' was already declared on line {self.names[key].line_number}.")
        self.names[key] = Declaration(kind, name, text, line_number, arguments)


def parse_declarations(lines: list[SourceLine]) -> Declarations:
    """Parse the preprocessed statements `lines`. Reject a `meth` option that does not select an ODE solver."""
    declarations = Declarations()
    for line in lines:
        with locate_errors(line.number):
            if line.text.startswith("@"):
                _parse_options(line, declarations)
            elif keyword := _KEYWORD.fullmatch(line.text):
                _parse_keyword(keyword[1], line._replace(text=keyword[2]), declarations)
            else:
                _parse_assignment(line, declarations)
    if (method := declarations.options.get("meth")) and method.text[:1].lower() not in _ODE_METHODS:
        with locate_errors(method.number):
            kind = "Integral equations" if method.text[0] in "vV" else "Maps"
            raise make_unsupported_error(f"{kind} (meth={method.text}) are")
    return declarations


def parse_number(name: str, text: str) -> float:
    """Return the finite numeric literal `text` as a float. `name` identifies the value in the error."""
    if not re.fullmatch(rf"[+-]?{NUMBER_PATTERN}", text) or math.isinf(float(text)):
        raise InputError(
            f"The value of {name} must be a plain number, not '{text[:40]}': XPPAUT would read "
            "only the digits that it begins with. For a formula in parameters, write !name=formula."
        )
    return float(text)


def _split_assignments(text: str) -> list[tuple[str, str]]:
    """Split "name=value, ..." into (name, value) pairs. A name without "=" has the value "0"."""
    compact = "=".join(part.strip() for part in text.split("="))
    items = [item.partition("=") for item in re.split(r"[\s,]+", compact) if item]
    return [(name, value if separator else "0") for name, separator, value in items]


def _parse_options(line: SourceLine, declarations: Declarations) -> None:
    """Add the options of the "@" statement `line` to `declarations`."""
    for name, value in _split_assignments(line.text[1:]):
        key = "meth" if name.lower().startswith("meth") else name.lower()
        declarations.options[key] = line._replace(text=value)
        if key == "fold":
            declarations.fold_options.append(declarations.options[key])


def _parse_keyword(word: str, line: SourceLine, declarations: Declarations) -> None:
    """Add the statement with the keyword `word` and the remainder `line` to `declarations`.

    As in XPPAUT, a prefix of a keyword suffices.
    """

    def is_prefix_of(*keywords: str) -> bool:
        return any(keyword.startswith(word.lower()) for keyword in keywords)

    if is_prefix_of("parameters", "params", "pars", "parms", "numbers"):
        for name, value in _split_assignments(line.text):
            declarations.declare_name("number" if word[0] in "nN" else "parameter", name, value, line.number)
            parse_number(name, value)
    elif is_prefix_of("initial", "inits"):
        for name, value in _split_assignments(line.text):
            declarations.initial.append((name, SourceLine(line.number, value)))
    elif len(word) > 1 and is_prefix_of("auxiliary"):
        name, _, formula = map(str.strip, line.text.partition("="))
        declarations.auxiliary.append(Declaration("auxiliary", name, formula, line.number))
    elif len(word) > 1 and is_prefix_of("table", "tabular"):
        name, rest = [*line.text.split(maxsplit=1), ""][:2]
        declarations.declare_name("table", name, rest, line.number)
    elif len(word) > 1 and is_prefix_of("special"):
        name, _, formula = map(str.strip, line.text.partition("="))
        declarations.declare_name("special", name, formula, line.number)
    elif is_prefix_of("bdry", "bndry", "boundary") or word.lower() in ("set", "only"):
        pass  # these do not affect the equations
    elif features := [feature for keyword, feature in _UNSUPPORTED_KEYWORDS.items() if is_prefix_of(keyword)]:
        raise make_unsupported_error(features[0])
    else:
        raise InputError(f"The statement '{word[:40]}' is unknown or not supported.")


def _parse_assignment(line: SourceLine, declarations: Declarations) -> None:
    """Add a statement "left=formula" to `declarations`: an equation, a definition or an initial value."""
    left, separator, formula = line.text.partition("=")
    left, formula = "".join(left.split()), formula.strip()
    if re.match(r"b\w*\s+\(", line.text) and not separator:
        return  # a boundary condition
    if not separator:
        raise InputError(f"'{line.text[:40]}' is not a statement: it has no '='.")
    if left == "0":
        raise make_unsupported_error("Algebraic equations (0=) are")
    if derivative := _DERIVATIVE.fullmatch(left):
        declarations.declare_name("state", derivative[1] or derivative[2], formula, line.number)
    elif left.startswith("!"):
        declarations.declare_name("derived", left[1:], formula, line.number)
    elif not (call := _CALL.fullmatch(left)):
        declarations.declare_name("fixed", left, formula, line.number)
    elif call[2] == "0":
        declarations.initial.append((call[1], line._replace(text=formula)))
    elif call[2].lower() == "t+1":
        raise make_unsupported_error(f"Maps ({left}) are")
    else:
        arguments = tuple(call[2].split(","))
        distinct = {argument.lower() for argument in arguments if re.fullmatch(NAME_PATTERN, argument)}
        if len(distinct) < len(arguments):
            raise InputError(f"The arguments of {call[1]} must be distinct names.")
        declarations.declare_name("function", call[1], formula, line.number, arguments)
