"""Conversion of raw table cells to validated text, labels and numbers."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from dynsys.support.errors import ArgumentName, InputError
from dynsys.tabular.dialect import INTEGER_PATTERN, ColumnSpec

_THOUSANDS_PATTERN = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# Integers in float notation: 12.0 or 1.2e+01, but not 12.000, which may be 12,000.
_INTEGRAL_FLOAT_PATTERN = r"-?[0-9]{1,15}(\.(?!000$)0+|(\.[0-9]+)?[eE]\+[0-9]+)?"


class TableRows(NamedTuple):
    """The rows of a table, with their source locations for error messages."""

    frame: pandas.DataFrame  # the requested columns that are present, named by `ColumnSpec.name` and indexed from 0
    format_location: Callable[[int], str]  # maps a row index to its source, such as "edges.csv, line 7"

    def raise_if_invalid(
        self, is_invalid: Any, message: str, column: str | None = None, *hint: str | ArgumentName
    ) -> None:
        """Raise InputError for the first row that the mask `is_invalid` selects, if any.

        The row's value in `column` replaces `{}` in `message`, and the parts in `hint` are appended.
        """
        if np.any(is_invalid):
            row = int(np.argmax(is_invalid))
            value = "" if column is None else str(self.frame[column].iloc[row])[:60]
            raise InputError(f"{self.format_location(row)}: {message.replace('{}', value)}", *hint)


def convert_column(rows: TableRows, column: ColumnSpec) -> "pandas.Series[Any]":
    """Return the cells of `column` converted to its `kind`, or raise InputError for the first invalid cell."""
    cells = rows.frame[column.name]
    if column.kind == "number":
        return _to_numbers(rows, column)
    if column.name_index is not None and isinstance(cells.dtype, pandas.CategoricalDtype):
        return _to_categories(rows, column) if column.name_index.has_unknown_names else cells
    if column.kind == "label" and _is_integer_valued(cells):
        return cells.astype(np.int64)
    texts = _to_strings(cells)
    if not column.is_nullable:
        rows.raise_if_invalid(texts == "", f"'{column.name}' is empty.")
    return _to_labels(texts) if column.kind == "label" else pandas.Series(texts, dtype=str)


def _to_categories(rows: TableRows, column: ColumnSpec) -> "pandas.Series[Any]":
    """Normalize the labels of a categorical `column`, once per distinct label, and merge those that become equal."""
    cells = rows.frame[column.name].cat
    texts, codes = _to_strings(cells.categories.to_series()), cells.codes.to_numpy()
    rows.raise_if_invalid((texts == "")[codes], f"'{column.name}' is empty.")
    is_used = np.zeros(len(texts), np.bool_)
    is_used[codes] = True
    label_codes, labels = pandas.factorize(_to_labels(texts[is_used]))
    recoded = label_codes.astype(np.int32)[np.cumsum(is_used) - 1][codes] if len(codes) else codes
    return pandas.Series(pandas.Categorical.from_codes(recoded, labels))


def _to_labels(texts: NDArray[np.object_]) -> "pandas.Series[Any]":
    """Return `texts` as integers if all denote integers, and otherwise as NFC-normalized strings."""
    if all(map(re.compile(f"-?{INTEGER_PATTERN}").fullmatch, texts)):
        return pandas.Series(texts.astype(np.int64))
    if all(map(re.compile(_INTEGRAL_FLOAT_PATTERN).fullmatch, texts)):
        numbers = pandas.Series(texts.astype(np.float64))
        if _is_integer_valued(numbers):
            return numbers.astype(np.int64)
    if not all(map(str.isascii, texts)):  # an accent may be stored as a combining character
        return pandas.Series([unicodedata.normalize("NFC", text) for text in texts], dtype=str)
    return pandas.Series(texts, dtype=str)


def _to_strings(cells: "pandas.Series[Any]") -> NDArray[np.object_]:
    """Return `cells` as stripped strings, with "" for a missing value."""
    if cells.dtype.kind == "M":  # vectorized, since creating a Timestamp per cell is slow
        return np.where(cells.isna(), "", cells.astype(str).to_numpy(object))
    values = cells.to_numpy(object)
    if pandas.api.types.infer_dtype(values, skipna=False) != "string":
        values = np.where(pandas.isna(values), "", values)
        return np.fromiter((str(value).strip() for value in values), object, len(values))
    return np.fromiter(map(str.strip, values), object, len(values))


def _is_integer_valued(cells: "pandas.Series[Any]") -> bool:
    """Return whether `cells` are integers, or integral floats below 2^53 and so exact, with no missing value."""
    if cells.dtype.kind not in "if" or cells.hasnans:
        return False
    return cells.dtype.kind == "i" or bool(((cells % 1 == 0) & (cells.abs() < 2**53)).all())


def _to_numbers(rows: TableRows, column: ColumnSpec) -> "pandas.Series[float]":
    """Parse `column` as finite floats, with NaN for an empty cell if it is nullable.

    A decimal comma is accepted unless a comma or point in the column could be a thousands separator.
    """
    name = column.name
    cells = rows.frame[name]
    if cells.dtype.kind in "iufb":
        numbers = cells.astype(np.float64)
        is_empty = numbers.isna()
    else:
        texts = pandas.Series(_to_strings(cells), dtype=str)
        may_have_thousands, has_comma = texts.str.fullmatch(_THOUSANDS_PATTERN), texts.str.contains(",")
        if (has_comma & ~may_have_thousands).any():  # the comma is the decimal separator
            message = f"the point in {name} '{{}}' may mark thousands, since other rows use a decimal comma."
            rows.raise_if_invalid(may_have_thousands & ~has_comma, message, name)
        else:
            message = f"the comma in {name} '{{}}' may mark thousands or decimals. Use a point."
            rows.raise_if_invalid(has_comma, message, name)
        normalized = texts.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
        numbers, is_empty = pandas.to_numeric(normalized, errors="coerce").astype(np.float64), texts == ""
        if column.is_nullable:
            is_empty |= texts.str.lower().isin(["na", "n/a", "nan"])  # missing values of R and NumPy
    if not column.is_nullable:
        rows.raise_if_invalid(is_empty, f"'{name}' is empty.")
    rows.raise_if_invalid(~(np.isfinite(numbers) | is_empty), f"{name} '{{}}' is not a finite number.", name)
    return numbers
