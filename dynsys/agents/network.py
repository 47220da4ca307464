"""The network of agents, to which every input format is converted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from continuation.jit.arrays import Booleans, Floats, Integers
from dynsys.agents import kernels
from dynsys.agents.kernels import Indices
from dynsys.results.base import format_count
from dynsys.support.errors import InputError

_CHUNK_SIZE = 100_000  # agents per kernel call, so that Ctrl-C is handled between calls


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """Agents with their groups and edges, as returned by `read_network` and `block_model`.

    `len(network)` is the number of agents.

    Attributes
    ----------
    ties : scipy.sparse.csr_array, shape (n_agents, n_agents)
        The adjacency matrix. Row i holds the edge weights to the agents who may answer agent i. The dtype is bool if
        the network is unweighted.
    groups : ndarray of int, shape (n_agents,)
        Each agent's index into `group_names`.
    group_names : tuple of str
        The group names.
    ids : ndarray, shape (n_agents,)
        Each agent's node id in the input.
    directed : bool
        Whether the edges are directed. If not, `ties` is symmetric.
    notes : tuple of str
        What was dropped or merged when the network was read.
    attributes : mapping of str to ndarray
        The requested numeric node attributes, with one value per agent.
    kept : ndarray of bool or None
        Which input nodes became agents, or None if no node was dropped for lack of a group.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([3, 5], [[1, 1], [1, 1]])
    >>> network.sizes.tolist()
    [3, 5]
    >>> network.strengths.round(4).tolist()  # 2/5 and 4/3
    [0.4, 1.3333]
    """

    ties: csr_array[Any]
    groups: Indices
    group_names: tuple[str, ...]
    ids: NDArray[Any]
    directed: bool
    notes: tuple[str, ...] = ()
    attributes: Mapping[str, Floats] = field(default_factory=dict)
    kept: Booleans | None = None

    def __len__(self) -> int:
        return len(self.groups)

    def __repr__(self) -> str:
        noun = "directed edge" if self.directed else "edge"
        return (
            f"{format_count(len(self), 'agent')} in {format_count(len(self.group_names), 'group')}, "
            f"with {format_count(self.tie_count, noun)}"
        )

    @property
    def tie_count(self) -> int:
        """The number of edges. An undirected edge counts once."""
        return self.ties.nnz // (1 if self.directed else 2)

    @cached_property
    def sizes(self) -> Integers:
        """The number of agents in each group."""
        return np.bincount(self.groups, minlength=len(self.group_names))

    @cached_property
    def learners(self) -> Booleans:
        """The mask of the agents who have a neighbor. The others never speak first, so they do not learn."""
        return np.diff(self.ties.indptr) > 0

    @cached_property
    def counted_in_means(self) -> Booleans:
        """The mask of the agents in the group means: a group's learners, or all its agents if it has no learner."""
        has_learners = np.bincount(self.groups, self.learners) > 0
        return self.learners | ~has_learners[self.groups]

    @cached_property
    def counts(self) -> Floats:
        """The number of agents in each group's means, as floats."""
        return np.asarray(np.bincount(self.groups, self.counted_in_means), np.float64)

    def group_means(self, values: Floats) -> Floats:
        """Average `values` by group, over the agents in `counted_in_means`.

        Parameters
        ----------
        values : ndarray, shape (n_agents,)
            One value per agent.

        Returns
        -------
        ndarray, shape (n_groups,)
            The mean of each group.
        """
        return np.bincount(self.groups, values * self.counted_in_means) / self.counts

    @property
    def mixing(self) -> Floats:
        """The mixing matrix M[g, h]: the fraction of edge weight into group h, averaged over the learners of g."""
        fractions = self._mixing_sums[1]
        totals = fractions.sum(axis=1, keepdims=True)
        return np.asarray(fractions / np.where(totals > 0, totals, 1))

    @property
    def strengths(self) -> Floats:
        """The structural strengths M[g, g] / (1 - M[g, g]): infinite if no edge leaves group g, NaN if it has none."""
        within = np.diag(self.mixing)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(within / (self.mixing - np.diag(within)).sum(axis=1))

    @property
    def tie_weights(self) -> Floats:
        """The total edge weight from group g to group h, at index [g, h]."""
        return np.array(self._mixing_sums[0])

    @property
    def neighbours(self) -> Indices:
        """The target agent of each entry of `ties`, in CSR order."""
        return self.ties.indices.astype(np.int32, copy=False)

    @cached_property
    def aliases(self) -> NDArray[Any]:
        """The alias tables for drawing a neighbor by weight in constant time; empty if the network is unweighted."""
        aliases = np.empty(len(self._weights), kernels.ALIAS_DTYPE)
        if len(aliases):
            workspace = np.empty(np.diff(self.ties.indptr).max())
            for _, row_starts in self._iterate_chunks():
                kernels.fill_alias_tables(row_starts, self.neighbours, self._weights, aliases, workspace)
        return aliases

    @property
    def _weights(self) -> Floats:
        """The edge weights in CSR order; empty if the network is unweighted."""
        return np.empty(0) if self.ties.dtype == bool else self.ties.data

    @cached_property
    def _mixing_sums(self) -> Floats:
        """The sums of `kernels.accumulate_mixing` over all agents, with shape (2, groups, groups)."""
        sums = np.zeros((2, len(self.group_names), len(self.group_names)))
        for first_agent, row_starts in self._iterate_chunks():
            kernels.accumulate_mixing(row_starts, self.neighbours, self._weights, self.groups, first_agent, sums)
        return sums

    def _iterate_chunks(self) -> Iterator[tuple[int, Integers]]:
        """Yield the first agent and the CSR row pointers of each chunk of agents."""
        for first_agent in range(0, len(self), _CHUNK_SIZE):
            yield first_agent, self.ties.indptr[first_agent : first_agent + _CHUNK_SIZE + 1].astype(np.int64)


def build_adjacency(
    node_count: int, sources: Indices, targets: Indices, weights: Floats | None, directed: bool
) -> csr_array[Any]:
    """Build the adjacency matrix. Repeated edges add their `weights`, or count once if `weights` is None."""
    if not len(sources):
        raise InputError("The network has no edge between two different agents that have a group.")
    data: NDArray[Any] = np.ones(len(sources), bool) if weights is None else weights
    adjacency = coo_array((data, (sources, targets)), shape=(node_count, node_count)).tocsr()
    return adjacency if directed else adjacency + adjacency.T


def compute_assortativity(pair_counts: NDArray[Any]) -> float | None:
    """Compute Newman's assortativity of `pair_counts[g, h]`: 0 if random, 1 if segregated, None if undefined."""
    if not pair_counts.any():
        return None
    fractions = pair_counts / pair_counts.sum()
    expected_within = fractions.sum(axis=0) @ fractions.sum(axis=1)
    return float((np.trace(fractions) - expected_within) / (1 - expected_within)) if expected_within < 1 else None
