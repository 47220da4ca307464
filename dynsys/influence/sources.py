"""Reading of the input tables, from delimited text, JSON Lines, Parquet or a data frame."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas

from dynsys.influence.panel import Array, FollowGraph
from dynsys.support.errors import InputError
from dynsys.tabular.conversion import TableRows
from dynsys.tabular.dialect import ColumnSpec, find_column_indices
from dynsys.tabular.reader import read_table
from dynsys.tabular.record_formats import read_json_lines, read_parquet

TableSource = str | os.PathLike[str] | pandas.DataFrame

USER_COLUMN = ColumnSpec("user", ("user_id", "author", "author_id", "username", "screen_name"))
TIME_COLUMN = ColumnSpec("time", ("date", "created_at", "timestamp", "window", "year"))
TEXT_COLUMN = ColumnSpec("text", ("full_text", "content", "body"), is_nullable=True)
OPINION_COLUMN = ColumnSpec("opinion", kind="number", is_nullable=True)
FILLED_COLUMN = ColumnSpec("filled", is_required=False, is_nullable=True)
EDGE_COLUMNS = (ColumnSpec("follower", ("follower_id",)), ColumnSpec("followee", ("followee_id", "influencer")))
COUNT_COLUMN = ColumnSpec("count", ("interactions",), kind="number")

_INVALID_ID_MESSAGES = {
    re.compile(r"(?i)\d(?:[.,]\d+)?e\+\d+$|\d{16,}\.0$"): (
        "the id '{}' was rounded by a spreadsheet or by floats. Keep the ids as text."
    ),
    re.compile(r"\{'.*\}$"): "the user is an object, {}. Put its id in a separate column.",
}


def read_source(source: TableSource, columns: Sequence[ColumnSpec], title: str) -> TableRows:
    """Read `columns` from `source`, in the format that its suffix indicates. Raise InputError if it has no rows."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
        if suffixes & {".jsonl", ".ndjson", ".json"}:
            source, title = read_json_lines(path, columns), str(path)
        elif suffixes & {".parquet", ".pq"}:
            source, title = read_parquet(path), str(path)
    if isinstance(source, pandas.DataFrame):
        # Integer ids in a data frame need no conversion to text. Ids in a file stay text, so that 007 differs from 7.
        indices = find_column_indices(source.columns, columns) or {}
        integer_columns = {name for name, index in indices.items() if source.dtypes.iloc[index].kind == "i"}
        id_columns = [column for column in (USER_COLUMN, *EDGE_COLUMNS) if column.name in integer_columns]
        columns = [column._replace(kind="label") if column in id_columns else column for column in columns]
    rows = read_table(source, columns, title=title)
    if rows.frame.empty:
        name = title if isinstance(source, pandas.DataFrame) else source
        raise InputError(f"{name} has no rows.")
    return rows


def factorize_names(rows: TableRows, column: str) -> tuple[Array, list[str]]:
    """Return each row's code for `column`, and the distinct normalized names in order of appearance."""
    codes, distinct = pandas.factorize(rows.frame[column])
    names = [normalize("NFC", str(name)).replace("\xa0", " ") for name in distinct.tolist()]
    for pattern, message in _INVALID_ID_MESSAGES.items() if distinct.dtype.kind != "i" else ():
        is_invalid = np.array([bool(pattern.match(name)) for name in names])
        rows.raise_if_invalid(is_invalid[codes], message, column)
    if all(name.endswith(".0") and name[:-2].isdigit() for name in names):
        names = [name[:-2] for name in names]  # a float column stores the id 7 as 7.0
    code_by_name = {name: code for code, name in enumerate(dict.fromkeys(names))}  # normalization may merge names
    return np.array([code_by_name[name] for name in names])[codes], list(code_by_name)


def _get_edge_indices(rows: TableRows, users: Sequence[str]) -> list[Array]:
    """Return the indices in `users` of each row's follower and of its followee, with -1 for an unknown name."""
    index_by_name = {user: index for index, user in enumerate(users)}
    endpoints = (factorize_names(rows, column.name) for column in EDGE_COLUMNS)
    return [np.array([index_by_name.get(name, -1) for name in names])[codes] for codes, names in endpoints]


def read_follow_graph(rows: TableRows, users: Sequence[str]) -> tuple[FollowGraph, list[str]]:
    """Return the graph of the follows in `rows` among `users`, and notes on the dropped rows."""
    follower, followee = _get_edge_indices(rows, users)
    notes = []
    for column, indices in zip(EDGE_COLUMNS, (follower, followee), strict=True):
        if (indices < 0).any():
            unknown = rows.frame[column.name][indices < 0].astype(str)
            notes.append(
                f"Follows left out because the {column.name} has no opinions: {len(unknown)} "
                f"({', '.join(unknown.unique()[:3])}{', ...' if unknown.nunique() > 3 else ''})."
            )
    is_known = (follower >= 0) & (followee >= 0)
    is_usable = is_known & (follower != followee)
    if not is_usable.any():
        raise InputError(f"No follow joins two users with opinions, such as '{users[0]}'. {' '.join(notes)}")
    keys = np.sort(follower[is_usable] * len(users) + followee[is_usable])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    if (dropped_count := int(is_known.sum()) - len(keys)) > 0:
        notes.append(f"Repeated follows and self-follows left out: {dropped_count}.")
    return FollowGraph(len(users), *np.divmod(keys, len(users))), notes


def read_interactions(source: TableSource) -> TableRows:
    """Read a table of followers, followees and non-negative interaction counts."""
    rows = read_source(source, (*EDGE_COLUMNS, COUNT_COLUMN), "The table of interactions")
    rows.raise_if_invalid(rows.frame["count"] < 0, "the count {} is negative.", "count")
    return rows


def sum_edge_counts(rows: TableRows, users: Sequence[str], network: FollowGraph) -> Array:
    """Return the sum of the counts in `rows` for each edge of `network`, or 0 for an edge without a row."""
    sums: Any = rows.frame["count"].groupby(_get_edge_indices(rows, users)).sum()
    edge_counts = sums.reindex(pandas.MultiIndex.from_arrays([network.follower, network.followee]))
    if edge_counts.isna().all():
        raise InputError("No row of the table of interactions matches a follow.")
    return np.asarray(edge_counts.fillna(0))
