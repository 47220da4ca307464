"""The base class of results, and helpers for their summaries, tables and exports."""

from __future__ import annotations

import html
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import os
    from pathlib import Path

    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.numeric.state_arrays import NamedBox

_MAX_LINE_LENGTH = 300


class ResultTable(NamedTuple):
    """A table for display, in which every cell is already formatted as text.

    Attributes
    ----------
    title : str
        The caption.
    header : sequence of str
        The column headings.
    rows : sequence of sequence of str
        The cells of each row.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)})
    >>> (table,) = dynsys.find_equilibria(model).tables()
    >>> table.header[0], len(table.rows)
    ('x', 3)
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def build_table(title: str, records: Sequence[Mapping[str, object]]) -> ResultTable:
    """Return a table with a row for each of `records` and a column for each key that occurs in any of them."""
    header = list(dict.fromkeys(key for record in records for key in record))
    return ResultTable(title, header, [[_format_cell(record.get(key)) for key in header] for record in records])


def build_tables(records_by_title: Mapping[str, Sequence[Mapping[str, object]]]) -> list[ResultTable]:
    """Return a table for each title that has any records."""
    return [build_table(title, records) for title, records in records_by_title.items() if records]


def _format_cell(value: object) -> str:
    """Format a bool as yes or no, a float to 8 significant digits without negative zero, and None as empty."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value + 0.0:.8g}"
    return "" if value is None else str(value)


def build_record(values: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    """Merge `values`, keyed by a model's names, with `fields`, appending underscores to any field name that clashes."""
    merged = dict(values)
    for name, value in fields.items():
        while name in merged:
            name += "_"
        merged[name] = value
    return merged


def build_extrema_columns(minimum: Mapping[str, Floats], maximum: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return the column "x_min" for each state x in `minimum`, then "x_max" for each state x in `maximum`."""
    return {f"{x}_min": minimum[x] for x in minimum} | {f"{x}_max": maximum[x] for x in maximum}


def build_time_frame(columns: Mapping[str, Floats], time: Floats) -> pandas.DataFrame:
    """Return a data frame of `time` followed by `columns`."""
    import pandas

    *names, time_name = record = build_record(columns, time=time)
    return pandas.DataFrame(record, columns=[time_name, *names])


def concatenate_frames(parts: Sequence[Any], default_columns: Sequence[str]) -> pandas.DataFrame:
    """Stack `parts`, each valid input to `pandas.DataFrame`. With none, return an empty frame of `default_columns`."""
    import pandas

    frames = [pandas.DataFrame(part) for part in parts] or [pandas.DataFrame(columns=list(default_columns))]
    return pandas.concat(frames, ignore_index=True)


def sanitize_line(text: str) -> str:
    """Return `text` on one line, without terminal control characters and truncated to `_MAX_LINE_LENGTH`."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    return line if len(line) <= _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}..."


def to_json_data(value: Any) -> Any:
    """Convert `value` recursively to dictionaries and lists. A complex array entry becomes [real, imaginary]."""
    if isinstance(value, float | int | str):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "dtype"):
        return (value[..., None].view(float) if value.dtype == complex else value).tolist()
    if isinstance(value, Mapping):
        return {key: to_json_data(item) for key, item in value.items()}
    return [to_json_data(item) for item in value] if isinstance(value, tuple | list) else value


def export_fields(source: object, *names: str) -> dict[str, Any]:
    """Return the attributes `names` of `source` as JSON data, in that order."""
    return {name: to_json_data(getattr(source, name)) for name in names}


def to_nullable_lists(arrays: Mapping[str, Floats]) -> dict[str, Any]:
    """Convert each of `arrays` to nested lists, with None for values that are not finite, which JSON lacks."""
    import numpy as np  # deferred: commands that only print a table import this module

    return {name: np.where(np.isfinite(array), array, np.array(None)).tolist() for name, array in arrays.items()}


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` followed by its noun, as in "3 folds". `plural` defaults to `singular` plus "s"."""
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def describe_automatic_bounds(bounds: NamedBox, states: Sequence[str]) -> str:
    """Return a sentence, with a leading space, on the automatic `bounds` of `states`, or "" if there are none."""
    if not states:
        return ""
    intervals = [f"{state} in [{bounds[state][0]:g}, {bounds[state][1]:g}]" for state in states[:8]]
    suffix = ", and so on" if len(states) > 8 else ""
    return f" Missing bounds were chosen automatically: {', '.join(intervals)}{suffix}."


def describe_completeness(complete: bool, reason: str | None, unresolved: Sequence[NamedBox]) -> str:
    """Return the sentences that say whether a result is proven complete, and if not, the `reason`."""
    if not complete:
        return f"Not proven complete. {reason}"
    if not unresolved:
        return "Complete: proven to be all within the bounds."
    excluded = format_count(len(unresolved), "degenerate point")
    return f"Complete: proven to be all within the bounds, outside a small box around {excluded}."


class Result(ABC):
    """The base class of all results.

    A result prints as its summary and tables, in a terminal and in Jupyter.

    Examples
    --------
    >>> import dynsys
    >>> result = dynsys.find_equilibria(dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)}))
    >>> result.to_dict()["complete"]
    True
    >>> result.to_frame()["stable"].tolist()
    [True, False, True]
    """

    __slots__ = ()

    @abstractmethod
    def summary(self) -> str:
        """Describe the result in a few sentences.

        Returns
        -------
        str
            The text that is printed above the tables.
        """

    @abstractmethod
    def tables(self) -> list[ResultTable]:
        """Tabulate the main findings for display.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Export the result as strict JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """

    @abstractmethod
    def to_frame(self) -> pandas.DataFrame:
        """Export the result as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per point.
        """

    def save(self, path: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Path:
        """Write the result to a file that `load_result` reads.

        An existing file is replaced only after the new content has been written completely.

        Parameters
        ----------
        path : str or path-like
            The file to write. The suffix ``.dynsys`` is conventional.
        settings : mapping, optional
            Any JSON data to store with the result, such as how it was computed. `saved_settings` reads it.

        Returns
        -------
        pathlib.Path
            The path of the file.

        Raises
        ------
        InputError
            If `path` cannot be written, `settings` is not JSON data, or the format cannot represent the result.

        Examples
        --------
        >>> import dynsys
        >>> trajectory = dynsys.simulate(dynsys.Model({"x": "-x"}), {"x": 1}, duration=1)
        >>> trajectory.save("decay.dynsys").name
        'decay.dynsys'
        """
        from dynsys.storage.archive import save_result

        return save_result(self, path, settings)

    def __repr__(self) -> str:
        parts = [self.summary()]
        for title, header, rows in self.tables():
            widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
            lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
            parts.append("\n".join([title, *lines]))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        """Return the summary and the tables as HTML, for Jupyter."""

        def format_row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        parts = [f"<p>{html.escape(self.summary())}</p>"]
        for title, header, rows in self.tables():
            body = format_row("th", header) + "".join(format_row("td", cells) for cells in rows)
            parts.append(f"<table><caption>{html.escape(title)}</caption>{body}</table>")
        return "".join(parts)
