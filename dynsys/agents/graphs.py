"""Reading of GraphML and GML files, and conversion of NetworkX graphs to node and edge tables."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas

from dynsys.support.errors import InputError
from dynsys.tabular.compression import open_data_file

NODE_COLUMN = "\0node"  # the column of node ids; the NUL prevents a collision with an attribute name


def is_graph_file(path: Path) -> bool:
    """Return whether `path` has a GraphML or GML suffix, optionally followed by a compression suffix."""
    return re.search(r"\.(graphml|gml)(\.(gz|bz2|xz|zip))?$", path.name.lower()) is not None


def read_graph(path: Path) -> Any:
    """Read a GraphML or GML file as a NetworkX graph. GML labels replace the node ids if all are distinct."""
    import networkx

    with open_data_file(path) as stream:
        try:
            if ".graphml" in path.name.lower():
                return networkx.read_graphml(stream)
            # NetworkX rejects a repeated edge unless the file declares a multigraph, which few do.
            text = stream.read().decode("utf-8-sig")
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
            graph: Any = networkx.parse_gml(text, label="id")
        except UnicodeDecodeError:  # a ValueError that open_data_file reports
            raise
        except (networkx.NetworkXError, ParseError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"not a valid graph file: {str(error)[:200]}.") from None
        except (AttributeError, RecursionError):
            raise InputError("not a valid graph file: its elements are incorrectly nested.") from None
    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    return networkx.relabel_nodes(graph, labels) if len({*labels.values()}) == len(graph) else graph


def to_node_frame(graph: Any) -> pandas.DataFrame:
    """Return one row per node of `graph`, with its attributes and its id in NODE_COLUMN.

    The index is worded so that error messages read "row of node 7".
    """
    defaults = graph.graph.get("node_default", {})
    records = [defaults | attributes for _, attributes in graph.nodes(data=True)]
    frame = pandas.DataFrame(records, dtype=object)
    frame[NODE_COLUMN] = pandas.Series(list(graph), dtype=object)
    return frame.set_axis([f"of node {node}" for node in graph])


def to_edge_frame(graph: Any) -> pandas.DataFrame:
    """Return the source, target and weight of each edge of `graph`.

    A missing weight is 1. If no edge has a weight, the column is omitted.
    """
    defaults = graph.graph.get("edge_default", {})
    edges = [
        (source, target, _get_weight(defaults | attributes)) for source, target, attributes in graph.edges(data=True)
    ]
    frame = pandas.DataFrame(edges, columns=["source", "target", "weight"], dtype=object)
    if frame["weight"].isna().all():
        return frame.drop(columns="weight")
    return frame.fillna({"weight": 1}).infer_objects()


def _get_weight(attributes: dict[Any, Any]) -> Any:
    """Return the value in `attributes` whose key is "weight" in any letter case, or None."""
    return next((value for key, value in attributes.items() if str(key).lower() == "weight"), None)
