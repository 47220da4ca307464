"""Reading of a network from a file, a data frame, a sparse array or a NetworkX graph."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas
from scipy import sparse

from continuation.jit.arrays import Floats
from dynsys.agents import graphs
from dynsys.agents.kernels import Indices
from dynsys.agents.network import Network, build_adjacency
from dynsys.agents.nodes import NodeTable, find_node_indices, read_nodes
from dynsys.agents.summary_rows import reject_summary_rows
from dynsys.results.base import format_count
from dynsys.support.errors import InputError
from dynsys.tabular.compression import open_data_file
from dynsys.tabular.conversion import TableRows
from dynsys.tabular.dialect import ColumnSpec
from dynsys.tabular.name_index import NameIndex
from dynsys.tabular.reader import read_table

logger = logging.getLogger(__name__)

_ENDPOINT_COLUMNS = ("source", "target")
_EDGE_COLUMNS = (
    ColumnSpec("source", ("from", "src", "source id", "from node id", "node 1", "u"), "label"),
    ColumnSpec("target", ("to", "dst", "target id", "to node id", "node 2", "v"), "label"),
    ColumnSpec("weight", ("weights",), "number", is_required=False),
)
_LARGE_FILE_BYTES = 10_000_000  # above which a progress message is logged


class _EdgeList(NamedTuple):
    """Edges as parallel arrays."""

    sources: Indices  # indices into the node table, or -1
    targets: Indices
    weights: Floats | None
    unknown_nodes: set[Any]  # the endpoints that are not in the node table


def read_network(
    network: Any,
    groups: Any = None,
    *,
    directed: bool = False,
    group_column: str | None = None,
    attributes: Sequence[str] = (),
) -> Network:
    """Read a network and the group of each node, for use in agent simulations.

    Self-loops and nodes without a group are dropped, and repeated edges are merged. `Network.notes` counts each case.

    Parameters
    ----------
    network : str, path-like, DataFrame, sparse array or NetworkX graph
        The edges: a table or list with the columns source, target and optionally weight, a GraphML or GML file, a
        graph, or a square SciPy sparse array with sources as rows.
    groups : str, path-like, DataFrame, mapping or sequence, optional
        The group of each node: a table with the columns id and group, a mapping from node ids, a sequence in the order
        of the nodes, or the name of a graph's node attribute. It is required unless `group_column` names a node
        attribute.
    directed : bool, default False
        Whether only the target of an edge answers its source.
    group_column : str, optional
        The column of `groups` that holds the group, if it has none of the usual names.
    attributes : sequence of str, default ()
        The numeric columns of `groups`, or node attributes, to keep in `Network.attributes`.

    Returns
    -------
    Network
        The agents, their groups and their edges.

    Raises
    ------
    InputError
        If a file cannot be read, a row is malformed, a weight is negative, the node table has conflicting rows or a row
        of totals, or no edge joins two nodes that have a group.

    Examples
    --------
    >>> import dynsys
    >>> import pandas
    >>> edges = pandas.DataFrame({"source": ["ann", "bob"], "target": ["bob", "cy"]})
    >>> network = dynsys.read_network(edges, {"ann": "left", "bob": "left", "cy": "right"})
    >>> network.group_names, network.tie_count
    (('left', 'right'), 2)
    >>> network.mixing.tolist()
    [[0.75, 0.25], [1.0, 0.0]]
    """
    if isinstance(network, str | os.PathLike):
        network = Path(network)
        with open_data_file(network):  # report an unreadable file before any other error
            if network.stat().st_size > _LARGE_FILE_BYTES:
                logger.info("Reading %s", network)
        if graphs.is_graph_file(network):
            network = graphs.read_graph(network)
    graph = network if hasattr(type(network), "is_multigraph") else None
    notes = []
    if isinstance(network, sparse.sparray | sparse.spmatrix):
        array = sparse.coo_array(cast(Any, network))
        if array.ndim != 2 or array.shape[0] != array.shape[1]:
            raise InputError(f"The network's array must be square, not of shape {array.shape}.")
        nodes = read_nodes(groups, None, array.shape[0], group_column, attributes)
        edges = _read_sparse_edges(array, nodes)
    elif graph is not None:
        nodes = read_nodes(groups, graph, None, group_column, attributes)
        edges = _read_edge_table(graphs.to_edge_frame(graph), nodes)
        if graph.is_directed() and not directed:
            notes.append("The graph is directed, but its edges were treated as undirected.")
        directed = directed and graph.is_directed()
    elif isinstance(network, Path | pandas.DataFrame):
        nodes = read_nodes(groups, None, None, group_column, attributes)
        edges = _read_edge_table(network, nodes)
    else:
        raise InputError(
            "The network must be a file, a data frame of edges, a SciPy sparse array or a "
            f"NetworkX graph, not a {type(network).__name__}."
        )
    edges = _filter_edges(nodes, edges, notes)  # rebinding frees the unfiltered arrays
    result = _build_network(nodes, edges, directed, notes)
    if isinstance(groups, pandas.DataFrame):
        reject_summary_rows(result, "groups")
    elif isinstance(groups, str | os.PathLike) and os.path.exists(groups):  # noqa: PTH110
        reject_summary_rows(result, str(groups))
    return result


def _read_edge_table(source: Path | pandas.DataFrame, nodes: NodeTable) -> _EdgeList:
    """Read the edges in `source`, and look up their endpoints in `nodes`."""
    has_named_nodes = isinstance(source, Path) and nodes.ids.dtype.kind != "i"
    name_index = NameIndex(nodes.ids) if has_named_nodes else None
    columns = [spec._replace(name_index=name_index) if spec.kind == "label" else spec for spec in _EDGE_COLUMNS]
    rows = read_table(source, columns, is_header_optional=True, title="The edge table")
    if isinstance(source, Path) and nodes.ids.dtype.kind == "i":
        rows = _validate_integer_ids(rows)
    weights = None
    if "weight" in rows.frame:
        weights = rows.frame["weight"].to_numpy()
        rows.raise_if_invalid(weights < 0, "the weight {} is negative.", "weight")
    sources, targets = (find_node_indices(nodes.ids, rows.frame[name]) for name in _ENDPOINT_COLUMNS)
    unknown = [*rows.frame["source"][sources < 0].unique(), *rows.frame["target"][targets < 0].unique()]
    return _EdgeList(sources, targets, weights, set(map(str, unknown)))


def _validate_integer_ids(rows: TableRows) -> TableRows:
    """Return `rows` without a leading title row, or raise InputError if an endpoint is not an integer.

    If all node ids are integers, any other endpoint indicates a malformed row and not a node to drop.
    """
    frame, format_location = rows
    if len(frame) > 1 and all(str(frame[name][0]).isalpha() for name in _ENDPOINT_COLUMNS):  # a two-word title
        rows = TableRows(frame[1:], lambda row: format_location(row + 1))
    for name in _ENDPOINT_COLUMNS:
        if (cells := rows.frame[name]).dtype.kind != "i":
            message = name + " '{}' is not an integer, but all node ids are."
            rows.raise_if_invalid(~cells.str.fullmatch(r"-?[0-9]+(\.0)?"), message, name)
    return rows


def _read_sparse_edges(entries: Any, nodes: NodeTable) -> _EdgeList:
    """Convert the COO array `entries` to edges. Its row and column numbers are the ids in `nodes`."""
    if entries.dtype.kind == "c" or not (np.isfinite(entries.data) & (entries.data >= 0)).all():
        raise InputError("The weights in the network's array must be finite and not negative.")
    node_indices = find_node_indices(nodes.ids, pandas.RangeIndex(entries.shape[0]))
    weights = None if (entries.data == 1).all() else entries.data.astype(np.float64)
    unknown_nodes = set(np.flatnonzero(node_indices < 0).tolist())
    return _EdgeList(node_indices[entries.row], node_indices[entries.col], weights, unknown_nodes)


def _filter_edges(nodes: NodeTable, edges: _EdgeList, notes: list[str]) -> _EdgeList:
    """Drop self-loops, zero weights and the edges of nodes without a group, and append the counts to `notes`.

    The returned indices refer to the nodes that have a group.
    """
    sources, targets, weights, unknown_nodes = edges
    has_group = nodes.groups >= 0
    if not has_group.all():
        renumbered = np.append(np.where(has_group, np.cumsum(has_group) - 1, -1), -1).astype(np.int32)
        sources, targets = renumbered[sources], renumbered[targets]
    is_usable = (sources >= 0) & (targets >= 0)
    if ungrouped := [*nodes.ids[~has_group], *sorted(unknown_nodes)]:
        if not is_usable.any():
            raise InputError(
                f"No edge joins two nodes that have a group: for example, '{ungrouped[-1]}' has none. "
                f"The node table has ids such as '{nodes.ids[0]}'."
            )
        notes.append(
            f"Left out {format_count(len(ungrouped), 'node')} without a group, such as "
            f"'{ungrouped[0]}', and {format_count(int((~is_usable).sum()), 'edge')} with them."
        )
    if loop_count := int((is_usable & (sources == targets)).sum()):
        notes.append(f"Left out {format_count(loop_count, 'self-loop')}.")
        is_usable &= sources != targets
    if weights is not None:
        is_usable &= weights > 0
    if not is_usable.all():
        sources, targets = sources[is_usable], targets[is_usable]
        weights = None if weights is None else weights[is_usable]
    if weights is not None and float(weights.max(initial=0)) * len(weights) > 1e300:
        weights = weights / weights.max()  # only ratios matter, and sums must stay finite
    return _EdgeList(sources, targets, weights, set())


def _build_network(nodes: NodeTable, edges: _EdgeList, directed: bool, notes: list[str]) -> Network:
    """Build the network from filtered `edges`, and append the count of merged edges to `notes`."""
    (sources, targets, weights, _), has_group = edges, nodes.groups >= 0
    adjacency = build_adjacency(int(has_group.sum()), sources, targets, weights, directed)
    repeat_count = len(sources) - adjacency.nnz // (1 if directed else 2)
    lists_both_directions = not directed and 2 * repeat_count == len(sources)
    if repeat_count and not lists_both_directions:
        effect = "each edge counts once" if weights is None else "their weights add up"
        notes.append(f"Merged {format_count(repeat_count, 'repeated edge')}: {effect}.")
    return Network(
        adjacency,
        nodes.groups[has_group],
        nodes.group_names,
        nodes.ids.to_numpy()[has_group],
        directed,
        tuple(notes),
        {name: values[has_group] for name, values in nodes.attributes.items()},
        None if has_group.all() else has_group,
    )
