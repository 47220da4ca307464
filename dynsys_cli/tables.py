"""Terminal tables. Rich's table class takes seconds for the thousands of states of a large model."""

import itertools
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from dynsys.results.base import ResultTable

MIN_WRAP_WIDTH = 24  # characters; no column is wrapped to a smaller width
COLUMN_SEPARATOR = "   "


class _ColumnLayout(NamedTuple):
    """The width of a column in terminal cells, and whether it is numeric and thus right-aligned."""

    width: int
    is_numeric: bool

    def format_cell(self, cell: str, console: Console) -> list[str]:
        """Return the lines of `cell`, wrapped and padded to the column's width."""
        fits = cell.isprintable() and cell_len(cell) <= self.width
        parts = [cell] if fits else [line.plain.rstrip() for line in Text(cell).wrap(console, self.width)]
        paddings = [" " * (self.width - cell_len(part)) for part in parts]
        return [
            padding + part if self.is_numeric else part + padding for padding, part in zip(paddings, parts, strict=True)
        ]


def print_tables(tables: Iterable[ResultTable], summary: str = "") -> None:
    """Print `summary` and `tables` to standard output, fitted to the terminal's width."""
    # Names and descriptions come from users' files, so brackets and colons are only text.
    console = Console(file=sys.stdout, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if summary:
        console.print(summary)
    for table in tables:
        if summary:
            console.print()
        console.print(table.title, style="bold")
        if not (columns := _lay_out_columns(table, console.width)):
            continue
        console.print(_format_row(table.header, columns, console), style="bold")
        rule = "-" if console.options.ascii_only else "\N{BOX DRAWINGS LIGHT HORIZONTAL}"
        width = sum(column.width for column in columns) + len(COLUMN_SEPARATOR) * (len(columns) - 1)
        console.out(rule * width, *(_format_row(row, columns, console) for row in table.rows), sep="\n")


def _lay_out_columns(table: ResultTable, max_width: int) -> list[_ColumnLayout]:
    """Return column layouts that fit `max_width` by wrapping text; the table overflows rather than split a number."""
    texts = list(zip(table.header, *table.rows, strict=True))
    widths = [max(map(cell_len, column)) for column in texts]
    excess = sum(widths) + len(COLUMN_SEPARATOR) * (len(texts) - 1) - max_width
    columns = []
    for column, full_width in zip(texts, widths, strict=True):
        longest_word = max(map(cell_len, " ".join(column).split()), default=0)
        width = min(full_width, max(full_width - excess, longest_word, MIN_WRAP_WIDTH))
        excess -= full_width - width
        columns.append(_ColumnLayout(width, all(_is_number(cell) for cell in column[1:] if cell)))
    return columns


def _format_row(cells: Sequence[str], columns: Sequence[_ColumnLayout], console: Console) -> str:
    """Return one table row, which spans several lines if any of `cells` wraps."""
    wrapped = [column.format_cell(cell, console) for cell, column in zip(cells, columns, strict=True)]
    return "\n".join(
        COLUMN_SEPARATOR.join(part or " " * column.width for part, column in zip(parts, columns, strict=True))
        for parts in itertools.zip_longest(*wrapped)
    )


def _is_number(cell: str) -> bool:
    """Return whether `cell` parses as a float."""
    try:
        float(cell)
    except ValueError:
        return False
    return True
