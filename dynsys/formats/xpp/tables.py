"""Lookup tables, and the weighted sums over arrays that `special` declares."""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from dynsys.formats.xpp.declarations import parse_number
from dynsys.support.errors import InputError
from dynsys.symbolic import expression_text
from dynsys.symbolic.expression_text import ExpressionText

MAX_ENTRIES = 1_000_000
MAX_INTERPOLATED_ENTRIES = 500
_MAX_FILE_SIZE = 30 * MAX_ENTRIES


class LookupTable(NamedTuple):
    """A table of `size` entries, evenly spaced from `low` to `high`: a `formula` in t, or `values` from a file."""

    size: int
    low: Fraction
    high: Fraction
    formula: str
    values: Sequence[float]

    @property
    def spacing(self) -> Fraction:
        """The distance between adjacent abscissas."""
        return (self.high - self.low) / (self.size - 1)

    def format_abscissa(self, index: int) -> ExpressionText:
        """Return the exact abscissa of the entry `index` as an expression."""
        return _format_fraction(self.low + index * self.spacing)

    def format_interpolant(self, get_entry: Callable[[int], ExpressionText]) -> str:
        """Return a formula in t that interpolates and extrapolates the entries `get_entry(index)` linearly."""
        if self.size > MAX_INTERPOLATED_ENTRIES:
            raise InputError(f"An interpolated table may have at most {MAX_INTERPOLATED_ENTRIES} entries.")
        spacing = _format_fraction(self.spacing).to_operand(expression_text.ATOM)

        def format_interval(first: int, last: int) -> str:
            """Return the interpolant between the entries `first` and `last`, as a binary search."""
            middle = (first + last) // 2
            abscissa = self.format_abscissa(middle).to_operand(expression_text.PRODUCT)
            if middle > first:
                return f"if(t < {abscissa}, {format_interval(first, middle)}, {format_interval(middle, last)})"
            left, right = (get_entry(k).to_operand(expression_text.PRODUCT) for k in (first, last))
            return f"{left} + ({right} - {left})*(t - {abscissa})/{spacing}"

        return format_interval(0, self.size - 1)


def _format_fraction(value: Fraction) -> ExpressionText:
    """Return the exact rational `value` as an expression."""
    is_atom = value.denominator == 1 and value >= 0
    return ExpressionText(str(value), expression_text.ATOM if is_atom else expression_text.SUM)


def read_lookup_table(text: str, directory: Path) -> LookupTable:
    """Return the table that `text` defines: "% size low high formula", or the name of a file in `directory`."""
    is_formula = text.startswith("%")
    fields = text[1:].split(maxsplit=3) if is_formula else _read_fields(directory / text)
    if len(fields) < 4:
        raise InputError("A table needs its size, its low and high abscissas, and then a formula or values.")
    size, low, high = (parse_number("a table's size and limits", field) for field in fields[:3])
    if not (size.is_integer() and 2 <= size <= MAX_ENTRIES and low < high):
        raise InputError(f"A table needs 2 to {MAX_ENTRIES:,} entries, and low < high.")
    values = [] if is_formula else [parse_number("an entry", field) for field in fields[3:]]
    if not is_formula and len(values) < size:
        raise InputError(f"'{text}' contains {len(values)} values, not {size:.0f}.")
    return LookupTable(int(size), Fraction(repr(low)), Fraction(repr(high)), fields[3] if is_formula else "", values)


def _read_fields(path: Path) -> list[str]:
    """Return the whitespace-separated fields of the table file `path`, which must all be numbers."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_FILE_SIZE:
            raise InputError(f"The table '{path}' must be a file of at most {_MAX_FILE_SIZE:,} bytes.")
        fields = path.read_text("utf-8-sig", "replace").split()
    except OSError as error:
        raise InputError(f"Cannot read the table '{path}': {error.strerror}.") from None
    try:  # the error must not quote the content, because a model can name any file
        [float(field) for field in fields]
    except ValueError:
        raise InputError(f"The table '{path}' must contain only numbers.") from None
    return fields


class SpecialSum(NamedTuple):
    """A `special` array, whose element j is a sum of weights times u[k], or of weights times f(u[k], v[j])."""

    kind: str  # conv, sparse or mmult
    size: int
    width: int  # the number of terms per element; for conv, the number on each side of j
    boundary_mode: str  # of a convolution: e(ven), p(eriodic) or 0
    weight_table: str
    index_table: str  # for sparse, the table that gives k for each weight
    source: str  # the first element of u
    coupling: Sequence[str]  # the first element of v and the name of f, or empty

    def iterate_terms(self, j: int, get_source_index: Callable[[int], int]) -> Iterator[tuple[int, int]]:
        """Yield (weight index, k) for each term of element `j`. For sparse, k is `get_source_index(weight index)`."""
        if self.kind != "conv":
            for i in range(j * self.width, (j + 1) * self.width):
                k = get_source_index(i) if self.kind == "sparse" else i % self.width
                if k >= 0:
                    yield i, k
            return
        for i, k in enumerate(range(j - self.width, j + self.width + 1)):
            if self.boundary_mode == "p":
                yield i, k % self.size
            elif self.boundary_mode == "e" and abs(k) < 2 * self.size:
                yield i, abs(k) if abs(k) < self.size else abs(2 * self.size - 2 - abs(k))
            elif 0 <= k < self.size:
                yield i, k


def parse_special(text: str) -> SpecialSum:
    """Parse the right-hand side `text` of a `special` statement, such as "conv(even, 4, 2, w, x0)"."""
    match = re.fullmatch(r"(f?)(conv|sparse|mmult)\((.*)\)", "".join(text.lower().split()))
    if match is None:
        raise InputError(
            f"special {text.partition('(')[0][:40]} is not supported. "
            "The supported forms are conv, sparse, mmult, fconv, fsparse and fmmult."
        )
    kind, fields = match[2], match[3].split(",")
    argument_count = (4 if kind == "mmult" else 5) + 2 * len(match[1])
    if len(fields) != argument_count:
        raise InputError(f"{match[1]}{kind} takes {argument_count} arguments, not {len(fields)}.")
    boundary_mode = fields.pop(0)[:1] if kind == "conv" else "0"
    index_table = fields.pop(3) if kind == "sparse" else ""
    if boundary_mode not in ("e", "p", "0") or not all(re.fullmatch("[0-9]{1,6}", field) for field in fields[:2]):
        raise InputError(f"{kind} needs two integer sizes. In conv, they follow even, periodic or 0.")
    size, width = map(int, fields[1::-1] if kind == "mmult" else fields[:2])
    return SpecialSum(kind, size, width, boundary_mode, fields[2], index_table, fields[3], fields[4:])
