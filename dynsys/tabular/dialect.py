"""Detection of a delimited file's separator, first data row and column positions."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from dynsys.support.errors import InputError, LocatedError
from dynsys.tabular.name_index import NameIndex

WHITESPACE = " "  # as a separator: any run of spaces and tabs
INTEGER_PATTERN = r"[0-9]{1,18}"  # fits 64 bits
_SEPARATORS = (",", ";", "\t", "|", WHITESPACE)
_NUMBER_PATTERN = r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]+)?"
_COMMENT_PATTERN = r"#.*"
_SPACED_COMMENT_PATTERN = r"(^|\s)#+(\s.*|$)"  # c# and #tag are names
_ATTRIBUTES_PATTERN = r"\s\{('.*)?\}\s*$"  # as NetworkX ends each line of an edge list
_MAX_HEADER_LENGTH = 1_000_000  # characters


class ColumnSpec(NamedTuple):
    """A column to read. Its header is `name` or one of `aliases`, in that order of preference.

    The `kind` "text" gives stripped strings, and "number" gives finite floats, written with a decimal point or comma.
    "label" gives identifiers: integers if all cells are integers, which is much faster, and otherwise strings.
    """

    name: str
    aliases: Sequence[str] = ()
    kind: Literal["text", "number", "label"] = "text"
    is_required: bool = True  # whether the header must contain the column
    is_nullable: bool = False  # an empty cell is then "", or NaN among numbers
    name_index: NameIndex | None = None  # the expected values of the column, which may then be read as categorical


class TableDialect(NamedTuple):
    """The format of a delimited file."""

    separator: str
    skipped_line_count: int  # lines before the first row
    column_count: int  # cells in a row
    column_indices: dict[str, int]  # by `ColumnSpec.name`, for the columns that are present
    comment_pattern: str | None = None  # set if the file has no header, or its header is a comment
    attribute_key: str | None = None  # the key that holds the last column, if rows end in a dict such as {'weight': 2}

    def iterate_rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield the first line number (from 1) and the cells of each non-empty data row in `lines`."""
        body: Iterable[str] = itertools.islice(lines, self.skipped_line_count, None)
        if self.comment_pattern:
            body = (re.sub(self.comment_pattern, "", line) if "#" in line else line for line in body)
        if self.attribute_key:
            body = map(self._flatten_attribute, body)
        if self.separator == WHITESPACE:
            body = (line.replace("\t", " ").strip() for line in body)
        reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.skipped_line_count + 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield line, cells
                line = self.skipped_line_count + reader.line_num + 1
        except csv.Error as error:
            raise LocatedError(f"line {line}: a quotation mark is misplaced ({error}).") from None

    def _flatten_attribute(self, line: str) -> str:
        """Replace a trailing NetworkX attribute dict in `line` with its value for `attribute_key`."""
        if not (attributes_match := re.search(_ATTRIBUTES_PATTERN, line)):
            return line
        entry = re.search(rf"'{self.attribute_key}': (?:np\.\w+\()?([^,)}}]*)", attributes_match[0], re.I)
        return f"{line[: attributes_match.start()]} {entry[1] if entry else ''}"


def detect_dialect(head_lines: Sequence[str], columns: Sequence[ColumnSpec], is_header_optional: bool) -> TableDialect:
    """Detect the dialect from the first lines of a file, or raise InputError if `columns` cannot be located."""
    if not "".join(head_lines).strip():
        raise InputError("the file is empty.")
    dialect = _detect_with_header(head_lines, columns)
    if dialect is None and is_header_optional:
        dialect = _detect_without_header(head_lines, columns)
    if dialect is None:
        excerpt = next(line.strip() for line in head_lines if line.strip())[:60]
        raise InputError(f"no header names the columns {describe_columns(columns)}. The file begins {excerpt!r}.")
    return dialect


def find_column_indices(header: Iterable[object], columns: Sequence[ColumnSpec]) -> dict[str, int] | None:
    """Return the index in `header` of each of `columns` that is present, or None if a required one is missing."""
    keys = [_normalize_header(cell) for cell in header]
    indices: dict[str, int] = {}
    repeated_key = None
    for column in columns:
        for key in map(_normalize_header, (column.name, *column.aliases)):
            if key in keys and keys.index(key) not in indices.values():
                indices[column.name] = keys.index(key)
                repeated_key = key if keys.count(key) > 1 else repeated_key
                break
        else:
            if column.is_required:
                return None
    if repeated_key:
        raise InputError(f"two columns are named '{repeated_key}'.")
    return indices


def describe_columns(columns: Sequence[ColumnSpec]) -> str:
    """Format the names and aliases of the required `columns` for an error message."""
    return " and ".join(
        f"'{column.name}'" + (f" (or {', '.join(column.aliases)})" if column.aliases else "")
        for column in columns
        if column.is_required
    )


def _normalize_header(name: object) -> str:
    """Return `name` case-folded and without whitespace or the characters `_#.-`."""
    return re.sub(r"[\s_#.-]", "", str(name)).casefold()


def _split_line(line: str, separator: str) -> list[str]:
    """Split `line` into cells at `separator`, respecting quotes."""
    if separator == WHITESPACE:
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _detect_with_header(head_lines: Sequence[str], columns: Sequence[ColumnSpec]) -> TableDialect | None:
    """Return the dialect implied by the first of `head_lines` that is a header for `columns`, or None."""
    # Whitespace comes last, since a title line may contain the column names as words.
    for separators in (_SEPARATORS[:-1], _SEPARATORS[-1:]):
        for line_number, line in enumerate(head_lines, 1):
            for separator in separators if len(line) <= _MAX_HEADER_LENGTH else ():
                is_comment = separator == WHITESPACE and line.startswith("#")
                cells = _split_line(line[1:] if is_comment else line, separator)
                indices = find_column_indices(cells, columns)
                if indices is None:
                    continue
                data_lines = [row for row in head_lines[line_number:] if row.strip()]
                cell_counts = {len(_split_line(row, separator)) for row in data_lines}
                if cell_counts == {len(cells) + 1} and _has_row_names(line, data_lines):
                    shifted = {name: index + 1 for name, index in indices.items()}
                    return TableDialect(separator, line_number, len(cells) + 1, shifted)
                may_be_title = len(indices) < len(cells) or is_comment
                if separator != WHITESPACE or not (data_lines and may_be_title) or len(cells) in cell_counts:
                    comment_pattern = _SPACED_COMMENT_PATTERN if line.startswith("#") else None
                    return TableDialect(separator, line_number, len(cells), indices, comment_pattern)
    return None


def _has_row_names(header: str, rows: Sequence[str]) -> bool:
    """Return whether `rows` begin with quoted row numbers that `header` does not name, as R writes them."""
    return header.startswith('"') and all(re.match('"[0-9]+"', row) for row in rows)


def _detect_without_header(head_lines: Sequence[str], columns: Sequence[ColumnSpec]) -> TableDialect | None:
    """Return a dialect that assigns `columns` in order, or None if none fits or the first row may be a header."""
    required_count = sum(column.is_required for column in columns)
    lines = {
        line_index: re.sub(_ATTRIBUTES_PATTERN, "", text)
        for line_index, line in enumerate(head_lines)
        if (text := re.sub(_SPACED_COMMENT_PATTERN, "", line).strip()) and not text.startswith("%")
    }
    for separator in _SEPARATORS:
        rows = {line_index: _split_line(line, separator) for line_index, line in lines.items()}
        data_rows = [cells for cells in rows.values() if not cells[0].startswith("#")] or [*rows.values()]
        cell_counts = Counter(len(cells) for cells in data_rows if len(cells) >= required_count)
        column_count = max(cell_counts, key=cell_counts.__getitem__, default=0)
        if not column_count or 2 * cell_counts.total() < len(data_rows) or column_count > len(columns):
            continue
        has_numeric_ids = 2 * sum(_is_number(cells[0]) for cells in data_rows) > len(data_rows)
        required_cells = [cell for cells in data_rows for cell in cells[:required_count]]
        # Names are accepted only if whitespace separates them: with a delimiter, the first row may be a header.
        if not has_numeric_ids and (separator.strip() or re.search("[,;|]", "".join(required_cells))):
            continue
        if separator == "\t" and _has_space_separators(data_rows, has_numeric_ids):
            continue
        first_row = next(i for i, cells in rows.items() if _is_possible_row(cells, column_count, has_numeric_ids))
        may_be_header = len(rows[first_row]) == column_count and not any(map(_is_number, rows[first_row]))
        if has_numeric_ids and may_be_header and (separator.strip() or column_count > required_count):
            continue
        attribute_key = None
        if column_count < len(columns) and re.search(_ATTRIBUTES_PATTERN, head_lines[first_row]):
            attribute_key = columns[column_count].name
            column_count += f"'{attribute_key}':" in "".join(head_lines).casefold()
        indices = {column.name: index for index, column in enumerate(columns[:column_count])}
        comment_pattern = _COMMENT_PATTERN if has_numeric_ids else _SPACED_COMMENT_PATTERN
        return TableDialect(separator, first_row, column_count, indices, comment_pattern, attribute_key)
    return None


def _has_space_separators(rows: Sequence[Sequence[str]], has_numeric_ids: bool) -> bool:
    """Return whether `rows` that were split at tabs also use spaces as separators."""
    return any(re.match("[0-9]+ +[0-9]", cells[0]) or (len(cells) == 1 and not has_numeric_ids) for cells in rows)


def _is_possible_row(cells: Sequence[str], column_count: int, has_numeric_ids: bool) -> bool:
    """Return whether `cells` could be a data row, even a malformed one. Only other lines are skipped as titles."""
    if cells[0].startswith("#"):
        return not has_numeric_ids and len(cells) == column_count
    return not has_numeric_ids or len(cells) == column_count or all(map(_is_number, cells))


def _is_number(cell: str) -> bool:
    """Return whether `cell` is a single number, with an optional decimal point or comma and exponent."""
    return re.fullmatch(_NUMBER_PATTERN, cell.strip()) is not None
