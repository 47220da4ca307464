"""Readers of JSON Lines and Parquet files."""

import io
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas

from dynsys.support.errors import InputError, LocatedError
from dynsys.support.optional_dependencies import import_optional
from dynsys.tabular.compression import open_data_file
from dynsys.tabular.dialect import ColumnSpec, find_column_indices


def read_json_lines(path: Path, columns: Sequence[ColumnSpec]) -> pandas.DataFrame:
    """Read the fields that match `columns` into a data frame indexed by line number.

    The dtype is object, because `pandas.read_json` would round long integer ids through floats.
    """
    records = {}
    is_requested = cache(lambda key: any(find_column_indices([key], [column]) for column in columns))
    with open_data_file(path) as stream, io.TextIOWrapper(stream, "utf-8-sig") as lines:
        for line_number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    fields = json.loads(line).items()
                    records[line_number] = {key: _drop_surrogates(value) for key, value in fields if is_requested(key)}
                except (ValueError, AttributeError, RecursionError):
                    raise LocatedError(f"line {line_number}: expected one JSON object per line.") from None
    return pandas.DataFrame(list(records.values()), index=list(records), dtype=object)


def _drop_surrogates(value: Any) -> Any:
    """Remove unpaired surrogates, which truncated emoji leave and UTF-8 cannot encode."""
    return value.encode(errors="ignore").decode() if isinstance(value, str) else value


def read_parquet(path: Path) -> pandas.DataFrame:
    """Read a Parquet file with nullable dtypes. Named index levels become columns."""
    import_optional("pyarrow", "Reading Parquet", "parquet")
    with open_data_file(path) as stream:
        try:
            frame = pandas.read_parquet(stream, dtype_backend="numpy_nullable")
        except ValueError as error:
            raise InputError(f"not a Parquet file ({error})") from None
    return frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
