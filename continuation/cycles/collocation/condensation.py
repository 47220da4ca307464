"""Condensation: assembly of the collocation equations of eight intervals, and elimination of their inner nodes.

On an interval of duration t, the derivative of the polynomial is t f at each collocation point. The Newton correction
at those points is then `offset - response @ (start, log period, parameter)`.
"""

from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation import tiles
from continuation.cycles.collocation.mesh import LOG_PERIOD_WEIGHT
from continuation.cycles.collocation.scheme import DEGREE, NODE_COUNT, QUADRATURE_WEIGHTS
from continuation.expression import evaluation
from continuation.expression.program import Program, count_slots
from continuation.expression.simd_evaluation import run_simd_instructions
from continuation.jit.arrays import Booleans, Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, SimdVector, allocate_aligned, broadcast, load_lanes, store_lanes

_POINT_COUNT = DEGREE * LANE_COUNT


class CondensationWorkspace(NamedTuple):
    """Preallocated arrays for condensation. The last axis is the lane, or the collocation point and the lane."""

    program: Program
    scale: Floats
    scalar_values: Floats  # the program's slots for one point
    values: Floats  # the slots for all collocation points of eight intervals
    node_states: Floats  # [state, node and lane], scaled
    matrix: Floats  # columns: each state's inner nodes, start, log period, parameter, residual
    is_nonzero: Booleans  # [state, column]: the sparsity pattern of `matrix`, with fill-in


def allocate_workspace(program: Program, scale: Floats) -> CondensationWorkspace:
    """Allocate the workspace for `program`; `scale` holds the units of the states and of the parameter."""
    n, slot_count = len(scale) - 1, count_slots(program)
    column_count = NODE_COUNT * n + 3
    values, nodes, matrix = allocate_aligned(
        (slot_count, _POINT_COUNT), (n, NODE_COUNT * LANE_COUNT), (n, column_count, _POINT_COUNT)
    )
    is_nonzero = np.empty((n, column_count), np.bool_)
    return CondensationWorkspace(program, scale, np.zeros(slot_count), values, nodes, matrix, is_nonzero)


@jit_helper
def prepare_workspace(workspace: CondensationWorkspace) -> None:
    """Broadcast the constants of the program to all lanes, and compute the sparsity pattern of the matrix."""
    program, scalar_values, is_nonzero = workspace.program, workspace.scalar_values, workspace.is_nonzero
    evaluation.load_constants(program, scalar_values)
    n, first_varying = len(is_nonzero), len(scalar_values) - len(program.code) + program.setup_end
    for slot in range(first_varying):
        for offset in range(0, _POINT_COUNT, LANE_COUNT):
            store_lanes(workspace.values, (slot, offset), scalar_values[slot])
    for a in range(n):
        for j in range(is_nonzero.shape[1]):
            b = j // DEGREE if j < DEGREE * n else a
            slot = program.jacobian[a, b]
            is_nonzero[a, j] = a == b or not (n < slot < first_varying and scalar_values[slot] == 0.0)
    tiles.mark_fill_in(is_nonzero)


@jit_helper
def evaluate_at_nodes(workspace: CondensationWorkspace, first_node: int, parameter: float, stop: int) -> None:
    """Run the program up to instruction `stop` at four nodes of each interval, beginning with `first_node`."""
    values, n = workspace.values, len(workspace.node_states)
    for offset in range(0, _POINT_COUNT, LANE_COUNT):
        for a in range(n):
            scaled = load_lanes(workspace.node_states, (a, first_node * LANE_COUNT + offset))
            store_lanes(values, (a, offset), workspace.scale[a] * scaled)
        store_lanes(values, (n, offset), workspace.scale[n] * parameter)
    run_simd_instructions(workspace.program, values, workspace.scalar_values, stop)


@jit_helper
def condense_intervals(
    workspace: CondensationWorkspace, tableau: Floats, duration: SimdVector, parameter: float
) -> SimdVector:
    """Assemble and solve for the inner nodes, leaving the response and the offset in the last columns of the matrix.

    Return the mean divergence of the vector field in each interval, which is valid only for the Gauss `tableau`.
    """
    program, values, nodes, matrix = workspace.program, workspace.values, workspace.node_states, workspace.matrix
    n, scale, zero = len(nodes), workspace.scale, broadcast(0.0)
    evaluate_at_nodes(workspace, 1, parameter, len(program.code))
    inner_count, divergence = DEGREE * n, zero
    for a in range(n):
        factor, start = (-1.0 / scale[a]) * duration, load_lanes(nodes, (a, 0))
        for b in range(n):
            identity = 1.0 if a == b else 0.0
            tiles.store_column(matrix, a, inner_count + b, _scale_tableau_column(tableau, 0, identity))
            if workspace.is_nonzero[a, DEGREE * b]:
                for k in range(DEGREE):
                    tiles.store_column(matrix, a, DEGREE * b + k, _scale_tableau_column(tableau, k + 1, identity))
                    entry = (scale[b] * factor) * load_lanes(values, (program.jacobian[a, b], k * LANE_COUNT))
                    store_lanes(matrix, (a, DEGREE * b + k, k * LANE_COUNT), entry + identity * tableau[k + 1, k + 1])
        for k in range(DEGREE):
            offset, derivative = k * LANE_COUNT, zero
            for node in range(1, NODE_COUNT):
                derivative += tableau[k + 1, node] * (load_lanes(nodes, (a, node * LANE_COUNT)) - start)
            field_term = factor * load_lanes(values, (program.outputs[a], offset))
            by_parameter = scale[n] * load_lanes(values, (program.jacobian[a, n], offset))
            store_lanes(matrix, (a, inner_count + n, offset), field_term * (1.0 / LOG_PERIOD_WEIGHT))
            store_lanes(matrix, (a, inner_count + n + 1, offset), factor * by_parameter)
            store_lanes(matrix, (a, inner_count + n + 2, offset), derivative + field_term)
            divergence += QUADRATURE_WEIGHTS[k + 1] * load_lanes(values, (program.jacobian[a, a], offset))
    tiles.eliminate_tiles(matrix, workspace.is_nonzero)
    return divergence


@jit_helper
def _scale_tableau_column(tableau: Floats, node: int, factor: float) -> tiles.TileColumn:
    """Return `factor` times the coefficients of the value at `node` in the derivatives at the collocation points."""
    return (
        broadcast(factor * tableau[1, node]),
        broadcast(factor * tableau[2, node]),
        broadcast(factor * tableau[3, node]),
        broadcast(factor * tableau[4, node]),
    )


@jit_helper
def compute_end_response(tableau: Floats, response: tiles.TileColumn, is_diagonal: bool) -> SimdVector:
    """Return minus the derivative of a state at the interval's end by one unknown, from its `response` to that unknown.

    `is_diagonal` is whether the unknown is the same state at the start of the interval.
    """
    result = broadcast(-tableau[NODE_COUNT, 0] if is_diagonal else 0.0)
    result += tableau[NODE_COUNT, 1] * response[0] + tableau[NODE_COUNT, 2] * response[1]
    return result + tableau[NODE_COUNT, 3] * response[2] + tableau[NODE_COUNT, 4] * response[3]
