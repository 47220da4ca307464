"""Detection of rows of totals in a node table, which would otherwise be read as agents."""

import re

import numpy as np

from dynsys.agents.network import Network
from dynsys.support.errors import InputError

_SUMMARY_PATTERN = re.compile(r"\b((sub)?totals?|sum|count|mean|average)\b", re.IGNORECASE)
_FORMATTED_NUMBER_PATTERN = re.compile(r"[-+]?[0-9][0-9.,\s]*%?")
_MAX_ROWS_CHECKED = 1000


def reject_summary_rows(network: Network, table_name: str) -> None:
    """Raise InputError if a node of `network` appears to be a row of totals in the table `table_name`.

    Such a node has no edge, is last or in a group without edges, and either has a name such as "Total" or has a number
    as its group where the other rows suggest none.
    """
    has_edge = network.learners.copy()
    if network.directed and not has_edge.all():
        has_edge[network.neighbours] = True
    group_names, group_has_edge = network.group_names, np.bincount(network.groups, has_edge) > 0
    is_candidate = ~group_has_edge[network.groups]
    is_candidate[-1] = not has_edge[-1]
    has_named_groups = not any(_is_formatted_number(group_names[g]) for g in np.flatnonzero(group_has_edge))
    has_numbered_nodes = all(map(_is_formatted_number, network.ids[has_edge][:_MAX_ROWS_CHECKED]))
    for row in np.flatnonzero(is_candidate)[-_MAX_ROWS_CHECKED:].tolist():
        node, group = str(network.ids[row]), group_names[network.groups[row]]
        expects_group_name = has_named_groups or (has_numbered_nodes and not _is_formatted_number(node))
        has_summary_name = _SUMMARY_PATTERN.search(node) and not group_has_edge[network.groups[row]]
        if (expects_group_name and _is_formatted_number(group)) or has_summary_name or node.casefold() == "total":
            raise InputError(
                f"{table_name}: the row '{node}', with the group '{group}', looks like a total: no edge "
                "has that node. Delete the row, or leave its group empty."
            )


def _is_formatted_number(cell: object) -> bool:
    """Return whether `cell` is a number as a spreadsheet displays it, with digit grouping or a percent sign."""
    return _FORMATTED_NUMBER_PATTERN.fullmatch(str(cell)) is not None
