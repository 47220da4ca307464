"""Implement the agents' learning rule as a plain, unoptimized Numba loop."""

# ruff: noqa: NPY002 (in Numba, the global generator is both the simplest and the fastest)

import numba
import numpy as np

from continuation.jit.arrays import Floats
from dynsys.agents.network import Network


def simulate_plain_agents(network: Network, round_count: int) -> Floats:
    """Return each agent's final value, at the default learning rate, beta and cost."""
    values, adjacency = np.zeros(len(network)), network.ties
    _update_agents(
        adjacency.indptr, adjacency.indices, network.groups.astype(np.int8), values, round_count * len(network)
    )
    return values


@numba.njit
def _update_agents(row_offsets, neighbors, groups, values, update_count):  # type: ignore[no-untyped-def]
    """Apply `update_count` updates of random agents to `values` in place."""
    np.random.seed(0)
    for _ in range(update_count):
        i = int(np.random.random() * len(values))
        degree = row_offsets[i + 1] - row_offsets[i]
        if degree and np.random.random() < 1 / (1 + np.exp(-8 * values[i])):
            j = neighbors[row_offsets[i] + int(np.random.random() * degree)]
            reward = 0.0
            if np.random.random() < 1 / (1 + np.exp(-8 * values[j])):
                reward = 1.0 if groups[i] == groups[j] else -1.0
            values[i] += 0.05 * (reward - values[i])
