"""Reading of the node table, and lookup of nodes by id."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from continuation.jit.arrays import Floats
from dynsys.agents.graphs import NODE_COLUMN, to_node_frame
from dynsys.agents.kernels import Indices
from dynsys.support.errors import ArgumentName, InputError, make_name_error
from dynsys.tabular.dialect import ColumnSpec
from dynsys.tabular.reader import read_table

_ID_COLUMN = ColumnSpec("id", ("node", "node id", "agent", "user", "user id", "name", "label"), "label")
_GROUP_ALIASES = ("camp", "party", "community", "opinion", "block", "cluster", "class", "club", "faction", "team")
_MAX_GROUPS = 1000
_MAX_LOOKUP_RATIO = 16  # of the largest integer id to the node count, below which a lookup table is used
_CHUNK_SIZE = 1 << 20


class NodeTable(NamedTuple):
    """The distinct input nodes, with their groups and numeric attributes."""

    ids: "pandas.Index[Any]"
    groups: Indices  # indices into `group_names`, or -1 for a node without a group
    group_names: tuple[str, ...]
    attributes: dict[str, Floats]


def read_nodes(
    groups: Any, graph: Any, node_count: int | None, group_column: str | None, attributes: Sequence[str]
) -> NodeTable:
    """Build the node table from any form of `groups` that `read_network` accepts.

    `graph` is the NetworkX graph, if any, and `node_count` is the size of the sparse array, if any.
    """
    is_attribute = isinstance(groups, str) and not os.path.exists(groups)  # noqa: PTH110
    if graph is not None and (is_attribute or (groups is None and group_column)):
        frame, name = to_node_frame(graph), str(groups or group_column)
        attribute_names = {str(key).casefold(): str(key) for key in frame if key != NODE_COLUMN}
        for requested in (name, *attributes):
            if requested.casefold() not in attribute_names:
                error = make_name_error("node attribute", requested, attribute_names.values())
                raise InputError(*error.args, " No file has that name either.")
        selected = {attribute_names[requested.casefold()] for requested in (name, *attributes)}
        id_column = ColumnSpec(NODE_COLUMN, kind="label")
        return _read_node_table(frame[[NODE_COLUMN, *selected]], id_column, name, attributes)
    if groups is None:
        raise InputError("Give the groups: a table of nodes, or the name of a node attribute.")
    if isinstance(groups, Mapping | pandas.Series):
        groups = pandas.DataFrame(list(groups.items()), columns=["id", "group"], dtype=object)
    elif not isinstance(groups, str | os.PathLike | pandas.DataFrame):
        if np.ndim(groups) != 1:
            raise InputError(ArgumentName("groups"), " must be a table, a mapping, or a list of each node's group.")
        ids = list(graph) if graph is not None else np.arange(node_count or len(groups))
        if len(ids) != len(groups):
            raise InputError(f"The network has {len(ids)} nodes, but ", ArgumentName("groups"), f" has {len(groups)}.")
        groups = pandas.DataFrame({"id": ids, "group": groups})
    return _read_node_table(groups, _ID_COLUMN, group_column, attributes)


def _read_node_table(source: Any, id_column: ColumnSpec, header: str | None, attributes: Sequence[str]) -> NodeTable:
    """Read the ids, groups and `attributes` in `source`. Merge identical rows and reject conflicting ones.

    `header` is the name of the group column, or None to accept the usual names.
    """
    group = ColumnSpec(header or "group", () if header else _GROUP_ALIASES, "label", is_nullable=True)
    columns = [id_column, group, *(ColumnSpec(name, kind="number", is_nullable=True) for name in attributes)]
    rows = read_table(source, columns, is_header_optional=not (header or len(attributes)), title="groups")
    frame = rows.frame
    for name in attributes:  # only the nodes that have a group need a value
        rows.raise_if_invalid(frame[name].isna() & (frame[group.name] != ""), f"'{name}' is empty.")
    if not frame[id_column.name].is_unique:
        is_repeat = frame.duplicated()
        is_conflict = frame[id_column.name].duplicated() & ~is_repeat
        rows.raise_if_invalid(is_conflict, "the node '{}' is listed again with other values.", id_column.name)
        frame = frame[~is_repeat]
    codes, names = _encode_groups(frame[group.name])
    values = {name: frame[name].to_numpy() for name in attributes}
    return NodeTable(pandas.Index(frame[id_column.name]), codes, names, values)


def _encode_groups(labels: "pandas.Series[Any]") -> tuple[Indices, tuple[str, ...]]:
    """Return each label's group index (-1 if empty) and the sorted group names, ignoring letter case."""
    codes, distinct = pandas.factorize(labels)
    # A data frame converts a column of integers to floats if a value is missing.
    texts = [str(label) for label in distinct]
    texts = [text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text for text in texts]
    spellings = {text.casefold(): text for text in reversed(texts)}  # the first spelling takes precedence
    texts = [spellings[text.casefold()] for text in texts]
    names = sorted(set(texts) - {""}, key=lambda name: name.zfill(20) if name.isdigit() else name)
    if not 0 < len(names) <= _MAX_GROUPS:
        raise InputError(f"There must be 1 to {_MAX_GROUPS} groups, but there are {len(names)}.")
    return pandas.Index(names).get_indexer(pandas.Index(texts)).astype(np.int32)[codes], tuple(names)


def find_node_indices(ids: "pandas.Index[Any]", labels: "pandas.Series[Any] | pandas.Index[Any]") -> Indices:
    """Return the index in `ids` of each of `labels`, or -1 where it is absent.

    The integer 7 matches '7', '007' and '7.0'. Letter case is ignored unless it distinguishes two ids.
    """
    values = pandas.Index(labels, copy=False)
    if isinstance(values, pandas.CategoricalIndex):
        if len(values.categories) == len(ids) and (values.categories == ids).all():
            return values.codes.astype(np.int32)
        return find_node_indices(ids, values.categories)[values.codes]
    if (ids.dtype.kind == "i") != (values.dtype.kind == "i"):
        integer_pattern = r"^0*([0-9]+)(\.0)?$"
        ids, values = (index.astype(str).str.replace(integer_pattern, r"\1", regex=True) for index in (ids, values))
        if not ids.is_unique:
            raise InputError(f"Several nodes have the number {ids[ids.duplicated()][0]}.")
    if ids.dtype.kind == "i" and ids.min() >= 0 and ids.max() < _MAX_LOOKUP_RATIO * len(ids):
        lookup_table = np.full(ids.max() + 3, -1, np.int32)  # faster than hashing; out-of-range labels clip to a -1
        lookup_table[ids.to_numpy() + 1] = np.arange(len(ids))
        return np.asarray(lookup_table.take(values.to_numpy() + 1, mode="clip"))
    indices = np.empty(len(values), np.int32)
    # pandas hashes strings twice as fast with the object dtype.
    hashed_ids, hashed_labels = (index if index.dtype.kind == "i" else index.astype(object) for index in (ids, values))
    for start in range(0, len(values), _CHUNK_SIZE):  # in chunks, to save memory
        chunk = slice(start, start + _CHUNK_SIZE)
        indices[chunk] = hashed_ids.get_indexer(hashed_labels[chunk])
    if ids.dtype.kind != "i" and (is_missing := indices < 0).any():
        folded_ids = ids.str.casefold()
        if folded_ids.is_unique:
            indices[is_missing] = folded_ids.get_indexer(values[is_missing].str.casefold())
    return indices
