"""Linearization and solution of the collocation equations with the phase condition and the bordering row."""

from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation import condensation, cyclic_solver, tiles
from continuation.cycles.collocation.mesh import (
    Mesh,
    clear_padding,
    combine_nodes,
    get_index,
    get_period,
    update_weights,
)
from continuation.cycles.collocation.scheme import DEGREE, GAUSS_TABLEAU, NODE_COUNT
from continuation.expression.program import Program
from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, allocate_aligned, broadcast, load_lanes, store_lanes, sum_lanes


class CollocationSystem(NamedTuple):
    """The mesh, phase condition and factorization of the linearized collocation equations."""

    mesh: Mesh
    condensation: condensation.CondensationWorkspace
    cyclic_system: cyclic_solver.CyclicBlockSystem
    phase_direction: Floats  # corrections and tangents are orthogonal to this vector
    response: Floats  # [group of intervals and state, column, collocation point and lane]
    divergence_integral: Floats  # one entry: the divergence of the vector field, integrated over the period
    coefficients: Floats  # scratch for the monomial coefficients of one vector


def allocate_system(program: Program, scale: Floats, mesh: Mesh) -> CollocationSystem:
    """Allocate the collocation system of `program` for the capacity of `mesh`."""
    n, capacity = mesh.state_count, mesh.capacity
    response, coefficients = allocate_aligned(
        (capacity // LANE_COUNT * n, n + 2, DEGREE * LANE_COUNT), (NODE_COUNT, n, capacity)
    )
    workspaces = condensation.allocate_workspace(program, scale), cyclic_solver.allocate_system(n, capacity)
    return CollocationSystem(mesh, *workspaces, np.empty(coefficients.size + 2), response, np.empty(1), coefficients)


@jit_helper
def prepare_workspace(system: CollocationSystem) -> None:
    """Initialize the constant parts of the workspaces of `system`, and its mesh weights."""
    condensation.prepare_workspace(system.condensation)
    cyclic_solver.prepare_workspace(system.cyclic_system)
    update_weights(system.mesh)


@jit_helper
def load_node_states(mesh: Mesh, position: Floats, first: int, nodes: Floats) -> None:
    """Write the unweighted states of eight intervals from `first` into `nodes`, as [state, node and lane]."""
    inverse_weight = 1.0 / load_lanes(mesh.weights, (first,))
    for a in range(mesh.state_count):
        for node in range(NODE_COUNT):
            weighted = load_lanes(position, (get_index(mesh, node, a, first),))
            store_lanes(nodes, (a, node * LANE_COUNT), inverse_weight * weighted)


@jit_helper
def _load_inner_nodes(vector: Floats, start: int, stride: int) -> tiles.TileColumn:
    """Load one state at the collocation points of eight intervals, given the index `start` of its node 0."""
    return (
        load_lanes(vector, (start + stride,)),
        load_lanes(vector, (start + 2 * stride,)),
        load_lanes(vector, (start + 3 * stride,)),
        load_lanes(vector, (start + 4 * stride,)),
    )


@jit_helper
def _store_inner_nodes(vector: Floats, start: int, stride: int, entries: tiles.TileColumn) -> None:
    """Store `entries` at the indices that `_load_inner_nodes` reads."""
    store_lanes(vector, (start + stride,), entries[0])
    store_lanes(vector, (start + 2 * stride,), entries[1])
    store_lanes(vector, (start + 3 * stride,), entries[2])
    store_lanes(vector, (start + 4 * stride,), entries[3])


@jit_helper
def linearize_system(system: CollocationSystem, position: Floats, border: Floats, residual: Floats) -> float:
    """Factorize the Jacobian at `position` with `border` as its last row, and return its determinant.

    Only the determinant's sign is exact. `residual` is written after forward elimination, so `solve_bordered` only
    substitutes back. That multiplies the equations by a regular matrix, which leaves the bordering row last.
    """
    mesh, workspace, cyclic = system.mesh, system.condensation, system.cyclic_system
    n, interval_count, blocks = mesh.state_count, mesh.interval_count[0], cyclic.blocks
    period, stride, divergence = get_period(position), n * mesh.capacity, broadcast(0.0)
    for first in range(0, interval_count, LANE_COUNT):
        load_node_states(mesh, position, first, workspace.node_states)
        duration, weight = period * load_lanes(mesh.widths, (first,)), load_lanes(mesh.weights, (first,))
        divergence += duration * condensation.condense_intervals(workspace, GAUSS_TABLEAU, duration, position[-1])
        for j in range(n + 3):
            phase_entry = border_entry = broadcast(0.0)  # the two dense rows, with the inner nodes eliminated
            for a in range(n):
                response, start = tiles.load_column(workspace.matrix, a, DEGREE * n + j), get_index(mesh, 0, a, first)
                block_entry = condensation.compute_end_response(GAUSS_TABLEAU, response, a == j)
                phase_entry -= tiles.dot_columns(_load_inner_nodes(system.phase_direction, start, stride), response)
                border_entry -= tiles.dot_columns(_load_inner_nodes(border, start, stride), response)
                if a == j:
                    phase_entry += load_lanes(system.phase_direction, (start,))
                    border_entry += load_lanes(border, (start,))
                if j < n + 2:
                    tiles.store_column(system.response, first // LANE_COUNT * n + a, j, response)
                else:
                    _store_inner_nodes(residual, start, stride, response)
                    block_entry -= combine_nodes(mesh, position, GAUSS_TABLEAU[NODE_COUNT], a, first) / weight
                store_lanes(blocks, (a, j, first), block_entry)
            store_lanes(blocks, (n, j, first), weight * phase_entry)
            store_lanes(blocks, (n + 1, j, first), weight * border_entry)
    system.divergence_integral[0] = sum_lanes(divergence)
    for i in range(interval_count):
        inverse_weight = 1.0 / mesh.weights[i]
        for a in range(n):
            blocks[a, n + 2, (i if i else interval_count) - 1] += inverse_weight * position[get_index(mesh, 0, a, i)]

    determinant = cyclic_solver.factorize_system(cyclic, interval_count, border[-2], border[-1])
    for a in range(n):
        cyclic.mesh_values[a, 0] = cyclic.reduced_vector[a]
        for first in range(0, interval_count, LANE_COUNT):
            store_lanes(residual, (get_index(mesh, 0, a, first),), load_lanes(cyclic.mesh_values, (a, first)))
    residual[-2], residual[-1] = cyclic.reduced_vector[n], cyclic.reduced_vector[n + 1]
    return determinant


@jit_helper
def solve_bordered(system: CollocationSystem, vector: Floats) -> None:
    """Overwrite `vector`, a right-hand side after forward elimination, with the solution of the last linearization."""
    mesh, mesh_values, reduced = system.mesh, system.cyclic_system.mesh_values, system.cyclic_system.reduced_vector
    n, interval_count = mesh.state_count, mesh.interval_count[0]
    for a in range(n):
        for first in range(0, interval_count, LANE_COUNT):
            store_lanes(mesh_values, (a, first), load_lanes(vector, (get_index(mesh, 0, a, first),)))
        reduced[a] = mesh_values[a, 0]
    reduced[n], reduced[n + 1] = vector[-2], vector[-1]
    cyclic_solver.back_substitute(system.cyclic_system, interval_count)
    vector[-2], vector[-1] = reduced[n], reduced[n + 1]

    stride = n * mesh.capacity
    for first in range(0, interval_count, LANE_COUNT):
        w = load_lanes(mesh.weights, (first,))
        for a in range(n):
            start = get_index(mesh, 0, a, first)
            x = _load_inner_nodes(vector, start, stride)
            for j in range(n + 2):
                unknown = load_lanes(mesh_values, (j, first)) if j < n else broadcast(reduced[j])
                response = tiles.load_column(system.response, first // LANE_COUNT * n + a, j)
                x = tiles.subtract_scaled(x, unknown, response)
            store_lanes(vector, (start,), w * load_lanes(mesh_values, (a, first)))
            _store_inner_nodes(vector, start, stride, (w * x[0], w * x[1], w * x[2], w * x[3]))
    clear_padding(mesh, vector)
