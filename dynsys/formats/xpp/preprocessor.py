"""Preprocessing of an .ode file: joins continued lines, removes comments and expands arrays."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dynsys.support.errors import InputError, LocatedError

MAX_LINES = 200_000  # after array expansion
MAX_CHARACTERS = 50_000_000

_RANGE = re.compile(r"\[\s*(-?[0-9]{1,9})\s*\.\.\s*(-?[0-9]{1,9})\s*\]")
_INDEX = re.compile(r"\[([^\[\]]*)\]")
_OFFSET = re.compile(r"(-?[0-9]{1,9})|j(?:([-+*])([0-9]{1,9}))?")
_DONE = re.compile(r"d(one?)?|done\s+[^=].*", re.IGNORECASE)
_INTEGRAL = re.compile(r"\bint\s*[\[{]", re.IGNORECASE)


class SourceLine(NamedTuple):
    """A statement or a part of one, with the number of the line on which it begins."""

    number: int
    text: str
    is_array: bool = False  # whether it was expanded from name[low..high]


@contextmanager
def locate_errors(line_number: int) -> Iterator[None]:
    """Turn an InputError or RecursionError into a LocatedError at `line_number`, unless it is one already."""
    try:
        yield
    except LocatedError:
        raise
    except InputError as error:
        raise LocatedError(f"line {line_number}: ", *error.args) from None
    except RecursionError:
        raise LocatedError(f"line {line_number}: The statement is nested too deeply.") from None


def make_unsupported_error(feature: str) -> InputError:
    """Return the error for an unsupported `feature`, which includes its verb, as in "Delays are"."""
    return InputError(f"{feature} not supported: only ordinary differential equations are.")


def expand_statements(text: str) -> list[SourceLine]:
    """Return the statements of the file content `text`, with arrays expanded and subscripts evaluated."""
    statements: list[SourceLine] = []
    character_count = 0
    for group, indices, is_array in _group_lines(text):
        j_values = indices or [0]
        character_count += len(j_values) * sum(len(line.text) for line in group)
        if len(statements) + len(j_values) * len(group) > MAX_LINES or character_count > MAX_CHARACTERS:
            raise LocatedError(
                f"line {group[0].number}: After array expansion, the file has more than "
                f"{MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters."
            )
        templates = [(line.number, _split_subscripts(line, indices is not None)) for line in group]
        for j in j_values:
            for number, parts in templates:
                expanded = "".join([p if isinstance(p, str) else str(p[0] * j + p[1]) for p in parts])
                statements.append(SourceLine(number, expanded, is_array))
    return statements


def _group_lines(text: str) -> Iterator[tuple[list[SourceLine], range | None, bool]]:
    """Yield (lines, values of j, is_array) for each statement or %-block of `text`.

    The values are None for an ordinary statement. `is_array` is True only for one of the form name[low..high].
    """
    lines = _read_logical_lines(text)
    for line in lines:
        match = None if line.text.startswith("@") else _RANGE.search(line.text)
        if match is None:
            yield [line], None, False
            continue
        low, high = sorted(map(int, match.groups()))
        if not line.text.startswith("%"):
            yield [line._replace(text=_RANGE.sub("[j]", line.text, count=1))], range(low, high + 1), True
            continue
        block = []
        for block_line in lines:
            if block_line.text.startswith("%"):
                break
            block.append(block_line)
        else:
            raise LocatedError(f"line {line.number}: This block is not closed by a line with '%'.")
        if block:
            yield block, range(low, high + 1), False


def _read_logical_lines(text: str) -> Iterator[SourceLine]:
    """Yield the nonempty statements of `text` before "done", with continued lines joined and comments removed."""
    continued: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        if line.rstrip().endswith("\\"):
            continued.append(line.rstrip()[:-1])
            continue
        first_number, joined = number - len(continued), "".join([*continued, line]).strip()
        continued = []
        with locate_errors(first_number):
            statement = _strip_comment(joined)
        if _DONE.fullmatch(statement):
            return
        if statement:
            yield SourceLine(first_number, statement)


def _strip_comment(line: str) -> str:
    """Return `line` without its comment.

    Reject #include, integrals, and comments that XPPAUT would read as initial values.
    """
    if re.match(r"#include\s+\S+$", line):
        raise InputError("#include is not supported. Paste the file in its place.")
    statement, _, comment = ("", "", "") if line.startswith('"') else line.partition("#")
    if _INTEGRAL.search(statement):
        raise make_unsupported_error("Integrals (int) are")
    if "=" in comment and re.match(r"i\w*\s+[^=\s]", statement, re.IGNORECASE):
        raise InputError("XPPAUT reads initial values even after a '#'. Put the comment on a line of its own.")
    return statement.strip()


def _split_subscripts(line: SourceLine, has_index: bool) -> list[str | tuple[int, int]]:
    """Split `line` into literal text and a pair (a, b) for each subscript [a j + b]. j requires `has_index`."""
    if line.text.startswith("@"):
        return [line.text]
    pieces: list[str | tuple[int, int]] = []
    with locate_errors(line.number):
        for index, part in enumerate(_INDEX.split(line.text)):
            if index % 2:
                pieces.append(_parse_subscript(part, has_index))
            elif "[" in part or "]" in part:
                raise InputError("A '[' or ']' is unmatched.")
            else:
                pieces.append(part)
    return pieces


def _parse_subscript(text: str, has_index: bool) -> tuple[int, int]:
    """Return (a, b) such that the subscript `text` equals a j + b. Only with `has_index` may it contain j."""
    match = _OFFSET.fullmatch(text)
    if match is None:
        raise InputError(
            f"XPPAUT does not read [{text[:40]}] as arithmetic. "
            "An index is one of [3], [j], [j+3], [j-3] and [j*3], without spaces."
        )
    constant, operator, operand = match.groups()
    if constant:
        return 0, int(constant)
    if not has_index:
        raise InputError(f"[{text}] needs a range on its line, as in x[1..9].")
    return (int(operand), 0) if operator == "*" else (1, int(operator + operand) if operator else 0)
