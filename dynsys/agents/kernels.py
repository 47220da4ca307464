"""Numba kernels of the agent simulation.

Everything that the kernels call is in this file, because Numba's cache watches only the defining file.

The choice of agent and neighbor does not depend on the learned values. So the pairs of a batch are sampled first, which
lets the processor prefetch many at once, and the updates are then applied strictly in order.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper, jit_kernel

Indices = NDArray[np.int32]

# The state and parameters of one agent, which fill one 64-byte cache line.
AGENT_DTYPE = np.dtype(
    [(name, np.float64) for name in ("value", "expression_rate", "learning_rate", "beta", "cost")]
    + [(name, np.int64) for name in ("first_edge", "degree", "group")]
)
# Walker's alias method: a uniformly drawn edge is accepted with probability `threshold`, else `neighbor` is used.
ALIAS_DTYPE = np.dtype([("threshold", np.float32), ("neighbor", np.int32)])
DRAWS_PER_INTERACTION = 3  # uniform numbers that select the agent, the neighbor, and the actions of both
BATCH_SIZE = 128  # interactions whose memory accesses are prefetched together


class SimulationState(NamedTuple):
    """The arrays that `run_interactions` reads and updates in place."""

    agents: NDArray[Any]  # of AGENT_DTYPE
    neighbors: Indices  # the target of each edge, in CSR order
    aliases: NDArray[Any]  # of ALIAS_DTYPE, one per edge; empty if the network is unweighted
    rewards: Floats  # by the speaker's group, the neighbor's group, and whether the neighbor answers
    everyone_learns: bool
    group_sums: Floats  # (2, groups): running sums of the values and of the expression rates
    response_counts: Integers  # [g, h]: the number of answers from group h to speakers of group g
    pair_buffer: Integers  # (3, BATCH_SIZE) workspace: the agent, edge and neighbor of each interaction


def _define_prefetch(context: Any, array: Any, index: Any) -> Any:
    """Return the Numba signature and the code generator of a call to `llvm.prefetch` on `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read access, maximum locality, data cache
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        builder.call(prefetch, [address, *flags])

    return types.void(array, types.intp), generate


prefetch_item = intrinsic(_define_prefetch)  # prefetch_item(array, index) starts loading array[index] into the cache


@jit_kernel
def run_interactions(state: SimulationState, draws: Floats, checkpoints: Integers, history: Floats) -> None:
    """Run one interaction per row of `draws`, updating `state`.

    After `checkpoints[k]` interactions, `state.group_sums` is copied to `history[k]`.
    """
    completed = 0
    for k in range(len(checkpoints) + 1):
        end = checkpoints[k] if k < len(checkpoints) else len(draws)
        for start in range(completed, end, BATCH_SIZE):
            batch = draws[start : min(start + BATCH_SIZE, end)]
            _sample_agents(state, batch)
            _sample_edges(state, batch)
            _find_neighbors(state, batch)
            _update_agents(state, batch)
        for g in range(state.group_sums.shape[1] if k < len(checkpoints) else 0):
            history[k, 0, g], history[k, 1, g] = state.group_sums[0, g], state.group_sums[1, g]
        completed = end


@jit_helper
def _sample_agents(state: SimulationState, draws: Floats) -> None:
    """Write the agent that each row of `draws` selects to `state.pair_buffer[0]`, and prefetch its record."""
    for k in range(len(draws)):
        agent_index = state.pair_buffer[0, k] = int(draws[k, 0] * len(state.agents))
        prefetch_item(state.agents, agent_index)


@jit_helper
def _sample_edges(state: SimulationState, draws: Floats) -> None:
    """Write a uniformly drawn edge of each selected agent to `state.pair_buffer[1]`, and prefetch its target."""
    for k in range(len(draws)):
        agent = state.agents[np.uint64(state.pair_buffer[0, k])]
        edge = agent.first_edge + int(draws[k, 1] * agent.degree) if agent.degree else 0
        state.pair_buffer[1, k] = edge
        prefetch_item(state.neighbors, edge)
        if len(state.aliases):
            prefetch_item(state.aliases, edge)


@jit_helper
def _find_neighbors(state: SimulationState, draws: Floats) -> None:
    """Write the neighbor for each selected edge to `state.pair_buffer[2]`, by the alias method if weighted."""
    for k in range(len(draws)):
        edge = np.uint64(state.pair_buffer[1, k])
        neighbor = state.neighbors[edge]
        if len(state.aliases):
            # The integer part of this product selected the edge; its fractional part is again uniform.
            scaled_draw = draws[k, 1] * state.agents[np.uint64(state.pair_buffer[0, k])].degree
            alias = state.aliases[edge]
            neighbor = neighbor if scaled_draw - int(scaled_draw) < alias.threshold else alias.neighbor
        state.pair_buffer[2, k] = neighbor
        prefetch_item(state.agents, neighbor)


@jit_helper
def _update_agents(state: SimulationState, draws: Floats) -> None:
    """Apply the learning rule to each pair in `state.pair_buffer`, in order, and update the group statistics."""
    for k in range(len(draws)):
        agent = state.agents[np.uint64(state.pair_buffer[0, k])]
        neighbor = state.agents[np.uint64(state.pair_buffer[2, k])]
        draw, expression_rate = draws[k, 2], agent.expression_rate
        if not (agent.degree and (draw < expression_rate or state.everyone_learns)):
            continue
        # One draw decides both actions: [0, 1) is split at the agent's rate, and each part at the neighbor's rate.
        answered = draw < expression_rate * neighbor.expression_rate
        would_answer = answered | (1 - draw <= (1 - expression_rate) * neighbor.expression_rate)
        g, h = np.uint64(agent.group), np.uint64(neighbor.group)
        reward = state.rewards[g, h, np.uint64(would_answer)] - agent.cost  # equation 1
        change = agent.learning_rate * (reward - agent.value)  # equation 2
        agent.value += change
        agent.expression_rate = 1 / (1 + math.exp(-agent.beta * agent.value))  # equation 3
        state.group_sums[0, g] += change
        state.group_sums[1, g] += agent.expression_rate - expression_rate
        state.response_counts[g, h] += answered


@jit_kernel
def fill_alias_tables(
    row_starts: Integers, neighbors: Indices, weights: Floats, aliases: NDArray[Any], scaled_weights: Floats
) -> None:
    """Write to `aliases` the alias tables of the agents whose edges begin at `row_starts`.

    `scaled_weights` is a workspace at least as long as the maximum degree.
    """
    for agent in range(len(row_starts) - 1):
        first_edge, degree = row_starts[agent], row_starts[agent + 1] - row_starts[agent]
        total = 0.0
        for k in range(degree):
            total += weights[first_edge + k]
        for k in range(degree):
            scaled_weights[k] = weights[first_edge + k] / total * degree
            aliases[first_edge + k].threshold, aliases[first_edge + k].neighbor = 1, neighbors[first_edge + k]
        # Raise each scaled weight below 1 (light) to 1 from one above 1 (heavy), which may become light in turn.
        heavy = 0
        for k in range(degree):
            light = k
            while light <= k and scaled_weights[light] < 1:
                while heavy < degree and scaled_weights[heavy] <= 1:
                    heavy += 1
                if heavy == degree:  # the remaining deficit is rounding error
                    break
                alias = aliases[first_edge + light]
                alias.threshold, alias.neighbor = scaled_weights[light], neighbors[first_edge + heavy]
                scaled_weights[heavy] -= 1 - scaled_weights[light]
                scaled_weights[light], light = 1, heavy


@jit_kernel
def accumulate_mixing(
    row_starts: Integers, neighbors: Indices, weights: Floats, groups: Indices, first_agent: int, sums: Floats
) -> None:
    """Add each edge's weight to `sums[0, g, h]`, and its fraction of its source's total weight to `sums[1, g, h]`.

    g and h are the groups of the source and the target. `row_starts` begins at the agent `first_agent`. `weights` is
    empty if the network is unweighted.
    """
    for k in range(len(row_starts) - 1):
        total = 0.0
        for edge in range(row_starts[k], row_starts[k + 1]):
            total += weights[edge] if len(weights) else 1.0
        for edge in range(row_starts[k], row_starts[k + 1]):
            weight = weights[edge] if len(weights) else 1.0
            g, h = groups[first_agent + k], groups[neighbors[edge]]
            sums[0, g, h] += weight
            sums[1, g, h] += weight / total
