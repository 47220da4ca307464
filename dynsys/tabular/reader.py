"""Reading of named columns from a delimited file of unknown dialect, or from a data frame."""

import csv
import io
import itertools
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas

from dynsys.support.errors import InputError, LocatedError
from dynsys.tabular.compression import open_data_file
from dynsys.tabular.conversion import TableRows, convert_column
from dynsys.tabular.dialect import (
    INTEGER_PATTERN,
    WHITESPACE,
    ColumnSpec,
    TableDialect,
    describe_columns,
    detect_dialect,
    find_column_indices,
)
from dynsys.tabular.name_index import NameIndex

_HEAD_LINE_COUNT = 100  # lines that are examined to detect the dialect
_CHUNK_SIZE = 1 << 18  # rows
_MAX_FIELD_SIZE = 2**31 - 1  # characters; a long text exceeds the default of 131,072
_FIELD_SIZE_LOCK = threading.RLock()


def read_table(
    source: str | os.PathLike[str] | pandas.DataFrame,
    columns: Sequence[ColumnSpec],
    *,
    is_header_optional: bool = False,
    title: str = "The table",
) -> TableRows:
    """Read and validate `columns` from `source`. Error messages refer to a data frame as `title`.

    A file is UTF-8 text, optionally compressed, and separated by commas, semicolons, tabs, bars or spaces. Letter case
    in the header, lines above it, empty rows and other columns are ignored. With `is_header_optional`, a file without a
    header is assumed to have `columns` in order.
    """
    if isinstance(source, pandas.DataFrame):
        rows = _read_frame(source, columns, title)
    elif isinstance(source, str | os.PathLike):
        rows = _read_file(Path(source), columns, is_header_optional)
    else:
        raise InputError(f"{title} must be a file or a data frame, not a {type(source).__name__}.")
    cells = {column.name: convert_column(rows, column) for column in columns if column.name in rows.frame}
    return TableRows(pandas.DataFrame(cells, copy=False), rows.format_location)


@contextmanager
def _open_text(path: Path) -> Iterator[IO[str]]:
    """Open `path` as text, and raise `csv.field_size_limit` until the block exits.

    The limit is process-wide, so a lock keeps one thread from restoring it while another reads.
    """
    with _FIELD_SIZE_LOCK, open_data_file(path) as stream:
        previous_limit = csv.field_size_limit(_MAX_FIELD_SIZE)
        try:
            with io.TextIOWrapper(stream, "utf-8-sig", newline="") as text:
                yield text
        finally:
            csv.field_size_limit(previous_limit)


def _read_frame(frame: pandas.DataFrame, columns: Sequence[ColumnSpec], title: str) -> TableRows:
    """Select the unconverted cells of `columns` from `frame`."""
    indices = find_column_indices(frame.columns, columns)
    if indices is None:
        raise InputError(f"{title} needs the columns {describe_columns(columns)}.")
    selected = {name: frame.iloc[:, index].reset_index(drop=True) for name, index in indices.items()}
    return TableRows(pandas.DataFrame(selected), lambda row: f"{title}, row {frame.index[row]}")


def _read_file(path: Path, columns: Sequence[ColumnSpec], is_header_optional: bool) -> TableRows:
    """Read the unconverted cells of `columns` from `path`, with the fast parser if possible."""
    with _open_text(path) as lines:
        head_lines = list(itertools.islice(lines, _HEAD_LINE_COUNT))
        dialect = detect_dialect(head_lines, columns, is_header_optional)
    cells = _read_with_pandas(path, dialect, columns)
    if cells is None:
        cells = _read_row_by_row(path, dialect)

    def format_location(row: int) -> str:
        with _open_text(path) as lines:
            line, _ = next(itertools.islice(dialect.iterate_rows(lines), row, None))
        return f"{path}, line {line}"

    selected = {name: cells[index] for name, index in dialect.column_indices.items()}
    return TableRows(pandas.DataFrame(selected, copy=False), format_location)


def _read_with_pandas(path: Path, dialect: TableDialect, columns: Sequence[ColumnSpec]) -> pandas.DataFrame | None:
    """Read `path` with pandas's fast parser, or return None if its rows are too irregular. Columns are by position."""
    with _open_text(path) as lines:
        sample_rows = [cells for _, cells in itertools.islice(dialect.iterate_rows(lines), _HEAD_LINE_COUNT)]
    if not sample_rows or dialect.attribute_key or any(len(cells) != dialect.column_count for cells in sample_rows):
        return None
    dtypes: dict[Any, Any] = dict.fromkeys(range(dialect.column_count), object)
    for column in columns:
        index = dialect.column_indices.get(column.name)
        if index is None or column.kind == "text":
            continue
        if column.kind == "number":
            dtypes[index] = np.float64
        elif all(re.fullmatch(INTEGER_PATTERN, cells[index]) for cells in sample_rows):
            dtypes[index] = np.int64
    requested = {dialect.column_indices[column.name]: column.name_index for column in columns if column.name_index}
    name_indexes = {index: name_index for index, name_index in requested.items() if dtypes[index] is object}
    has_text = object in dtypes.values()
    with _open_text(path) as lines:
        for _ in range(dialect.skipped_line_count):
            lines.readline()
        try:
            chunk_reader = pandas.read_csv(
                lines,
                sep=r"\s+" if dialect.separator == WHITESPACE else dialect.separator,
                names=range(dialect.column_count),
                dtype=dtypes | {index: name_index.dtype for index, name_index in name_indexes.items()},
                comment="#" if dialect.comment_pattern and not has_text else None,
                skipinitialspace=True,
                na_filter=False,  # "NA" and "null" are valid names
                iterator=True,
            )
            cells = _read_categorical(chunk_reader, name_indexes) if name_indexes else chunk_reader.read()
        except (ValueError, OverflowError):
            return None
    if dialect.comment_pattern and has_text:  # pandas would read the # in a name such as c# as a comment
        texts = (cells[index] for index, dtype in dtypes.items() if dtype is object)
        if any("#" in "".join(text_column.unique()) for text_column in texts):
            return None
    if any(dtype is not object for dtype in dtypes.values()):
        return cells  # an empty row would have failed numeric parsing
    candidates = cells[cells[0] == ""]
    empty_rows = [row for row, *texts in candidates.itertuples() if not "".join(texts).strip()]
    return cells.drop(empty_rows).reset_index(drop=True) if empty_rows else cells


def _read_categorical(chunk_reader: Any, name_indexes: dict[int, NameIndex]) -> pandas.DataFrame:
    """Read all of `chunk_reader`, with the columns in `name_indexes` as categoricals.

    Each chunk's names are replaced by their codes immediately, since millions of names need much memory.
    """
    frames = []
    chunk_reader.chunksize = _CHUNK_SIZE
    for frame in chunk_reader:
        for index, name_index in name_indexes.items():
            frame[index] = name_index.encode_names(frame[index].to_numpy())
        frames.append(frame)
    cells: pandas.DataFrame = pandas.concat(frames, ignore_index=True)
    names = {name_index: pandas.Index(name_index.get_names(), dtype=object) for name_index in {*name_indexes.values()}}
    for index, name_index in name_indexes.items():
        cells[index] = pandas.Categorical.from_codes(cells[index].to_numpy(), names[name_index])
    return cells


def _read_row_by_row(path: Path, dialect: TableDialect) -> pandas.DataFrame:
    """Read `path` with the csv module, padding short rows and rejecting long ones. Columns are by position."""
    values_by_index: dict[int, list[str]] = {index: [] for index in dialect.column_indices.values()}
    with _open_text(path) as lines:
        for line, cells in dialect.iterate_rows(lines):
            if "".join(cells[dialect.column_count :]).strip():
                raise LocatedError(f"line {line}: expected {dialect.column_count} cells, not {len(cells)}.")
            for index, values in values_by_index.items():
                values.append(cells[index] if index < len(cells) else "")
    return pandas.DataFrame(values_by_index, dtype=object)
