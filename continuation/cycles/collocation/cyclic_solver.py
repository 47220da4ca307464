"""A solver for the cyclic block-bidiagonal system in the mesh points, in time linear in their number.

Each interval gives a block row: next point + A point + B (log period, parameter) = right-hand side. Two dense rows, the
phase condition and the bordering row, involve all points. Eight consecutive blocks are merged into one unless that
would amplify errors. The remaining points are eliminated in turn by Householder reflections, which stay accurate
however unstable the orbit is.
"""

import math
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import (
    LANE_COUNT,
    allocate_aligned,
    broadcast,
    load_lanes,
    pad_to_lanes,
    store_lanes,
    sum_lanes,
)
from continuation.linalg.lu import factorize_lu, solve_lu

_MAX_SQUARED_GROWTH = 1e9  # limit on the sum of the squared entries of A over the eight prefix products


class CyclicBlockSystem(NamedTuple):
    """The blocks of the cyclic system and their factorization.

    A working row has columns for two consecutive points, which are eliminated alternately, then for the first point,
    the log period, the parameter and the right-hand side.
    """

    blocks: Floats  # [row, column, interval]: the rows of the states, then the parts of the two dense rows
    prefix_products: Floats  # [level, row, column, lane]: eight identity blocks, then the partial products
    group_transfers: Floats  # [group, row, column, lane]: from the first point of a group to its other points
    working_rows: Floats
    triangular_rows: Floats  # for each block, the rows that determine its point, with inverted diagonal
    lu_factors: Floats  # of the reduced system in the first point, the log period and the parameter
    reduced_vector: Floats  # the right-hand side of the reduced system, then its solution
    mesh_values: Floats  # [state, interval]: right-hand sides of the triangular rows and transfers, then solutions
    pivots: Integers
    next_intervals: Integers  # for the first interval of each block, that of the next block


def allocate_system(n: int, capacity: int) -> CyclicBlockSystem:
    """Allocate the system for `n` states and `capacity` intervals; merged blocks are stored after those intervals."""
    width, groups = pad_to_lanes(3 * n + 3), capacity // LANE_COUNT
    shapes = (n + 2, n + 3, capacity + pad_to_lanes(groups)), (4, n, n + 3, 2 * LANE_COUNT)
    blocks, products, transfers, rows = allocate_aligned(*shapes, (groups, n, n + 2, LANE_COUNT), (2 * n + 2, width))
    return CyclicBlockSystem(
        blocks,
        products,
        transfers,
        rows,
        np.empty((capacity, n, width)),
        np.empty((n + 2, n + 2)),
        np.empty(n + 2),
        np.empty((n, capacity)),
        np.empty(n + 2, np.int64),
        np.empty(capacity, np.int64),
    )


@jit_helper
def prepare_workspace(system: CyclicBlockSystem) -> None:
    """Pad the prefix products with identity blocks, and the last level with zeros for a group's first transfer."""
    products, n = system.prefix_products, len(system.mesh_values)
    for level in range(4):
        for a in range(n):
            for j in range(n + 3):
                store_lanes(products, (level, a, j, 0), -1.0 if a == j and level < 3 else 0.0)


@jit_helper
def _merge_block_group(system: CyclicBlockSystem, first: int) -> bool:
    """Merge the eight blocks from `first` by a parallel prefix product; return False if that would amplify errors."""
    blocks, products, n = system.blocks, system.prefix_products, len(system.mesh_values)
    for a in range(n):
        for j in range(n + 3):
            store_lanes(products, (0, a, j, LANE_COUNT), load_lanes(blocks, (a, j, first)))
    squared_norm = broadcast(0.0)
    for level in range(3):
        shifted_lane = LANE_COUNT - (1 << level)
        for a in range(n):
            for j in range(n + 3):
                entry = broadcast(0.0) if j < n else load_lanes(products, (level, a, j, LANE_COUNT))
                for k in range(n):
                    later = load_lanes(products, (level, a, k, LANE_COUNT))
                    entry -= later * load_lanes(products, (level, k, j, shifted_lane))
                store_lanes(products, (level + 1, a, j, LANE_COUNT), entry)
                if level == 2 and j < n:
                    squared_norm += entry * entry
    if not sum_lanes(squared_norm) < _MAX_SQUARED_GROWTH:
        return False
    group = first // LANE_COUNT
    merged_index = system.mesh_values.shape[1] + group
    for j in range(n + 3):
        phase_entry, border_entry = load_lanes(blocks, (n, j, first)), load_lanes(blocks, (n + 1, j, first))
        if j < n:
            phase_entry = broadcast(blocks[n, j, first] / LANE_COUNT)
            border_entry = broadcast(blocks[n + 1, j, first] / LANE_COUNT)
        for a in range(n):
            transfer = load_lanes(products, (3, a, j, LANE_COUNT - 1))
            phase_entry -= load_lanes(blocks, (n, a, first)) * transfer
            border_entry -= load_lanes(blocks, (n + 1, a, first)) * transfer
            blocks[a, j, merged_index] = products[3, a, j, 2 * LANE_COUNT - 1]
            if j < n + 2:
                store_lanes(system.group_transfers, (group, a, j, 0), transfer)
            else:
                store_lanes(system.mesh_values, (a, first), transfer)
        blocks[n, j, merged_index], blocks[n + 1, j, merged_index] = sum_lanes(phase_entry), sum_lanes(border_entry)
    return True


@jit_helper
def _get_block_index(system: CyclicBlockSystem, i: int) -> int:
    """Return the index in `system.blocks` of the block, merged or not, that begins at interval `i`."""
    return i if system.next_intervals[i] == i + 1 else system.mesh_values.shape[1] + i // LANE_COUNT


@jit_helper
def factorize_system(
    system: CyclicBlockSystem, interval_count: int, border_period: float, border_parameter: float
) -> float:
    """Factorize `system` and eliminate its right-hand side; return a value with the sign of the determinant.

    `border_period` and `border_parameter` are the last two entries of the bordering row.
    """
    blocks, rows, next_intervals, n = system.blocks, system.working_rows, system.next_intervals, len(system.mesh_values)
    width, rhs_column = rows.shape[1], 3 * n + 2
    for first in range(0, interval_count, LANE_COUNT):
        is_merged = _merge_block_group(system, first)
        for i in range(first, first + LANE_COUNT):
            next_intervals[i] = first + LANE_COUNT if is_merged else i + 1
    for row in range(2 * n + 2):
        for j in range(0, width, LANE_COUNT):
            store_lanes(rows, (row, j), 0.0)
    block = _get_block_index(system, 0)
    for a in range(n + 2):
        for b in range(n + 3):
            rows[a if a < n else n + a, 2 * n + b] = blocks[a, b, block]
    for a in range(n):
        rows[a, a] = 1.0
    rows[2 * n + 1, 3 * n] += border_period
    rows[2 * n + 1, 3 * n + 1] += border_parameter

    sign, point_column, i = 1.0, 0, next_intervals[0]
    while i < interval_count:
        block = _get_block_index(system, i)
        for a in range(n + 2):
            for b in range(n):
                rows[n + a, point_column + b] += blocks[a, b, block]
            for b in range(3):
                rows[n + a, 3 * n + b] += blocks[a, n + b, block]
        for a in range(n):
            rows[n + a, n - point_column + a] = 1.0
        for k in range(n):
            sign *= _apply_householder(rows, k, point_column + k)
        for a in range(n):
            system.mesh_values[a, i] = rows[a, rhs_column]
            for j in range(0, width, LANE_COUNT):
                store_lanes(system.triangular_rows, (i, a, j), load_lanes(rows, (a, j)))
                store_lanes(rows, (a, j), load_lanes(rows, (n + a, j)))
                store_lanes(rows, (n + a, j), 0.0)
        point_column, i = n - point_column, next_intervals[i]

    for a in range(n + 2):  # periodicity: the last point equals the first
        row = a if a < n else n + a
        for b in range(n + 2):
            system.lu_factors[a, b] = rows[row, 2 * n + b] + (rows[row, point_column + b] if b < n else 0.0)
        system.reduced_vector[a] = rows[row, rhs_column]
    return sign * factorize_lu(system.lu_factors, system.pivots)


@jit_helper
def _apply_householder(rows: Floats, k: int, column: int) -> float:
    """Zero `column` of `rows` below row `k`, and return the sign of the factor removed from the determinant.

    The two dense rows are reduced by Gaussian elimination. The pivot is replaced by its reciprocal.
    """
    first_dense_row = len(rows) - 2
    squared_norm = 0.0
    for i in range(k, first_dense_row):
        squared_norm += rows[i, column] * rows[i, column]
    norm = math.copysign(math.sqrt(squared_norm), rows[k, column])
    head = rows[k, column] + norm
    weight = 1.0 / (norm * head)
    inverse_pivot = -weight * head
    # The chunk that holds `column` is updated last, since the other chunks need its entries.
    chunk_count = rows.shape[1] // LANE_COUNT
    chunk = column // LANE_COUNT
    for _ in range(chunk_count):
        chunk = chunk + 1 if chunk + 1 < chunk_count else 0
        j = chunk * LANE_COUNT
        projection = broadcast(head) * load_lanes(rows, (k, j))
        for i in range(k + 1, first_dense_row):
            projection += rows[i, column] * load_lanes(rows, (i, j))
        projection *= weight
        pivot_row = load_lanes(rows, (k, j)) - head * projection
        store_lanes(rows, (k, j), pivot_row)
        for i in range(k + 1, first_dense_row):
            store_lanes(rows, (i, j), load_lanes(rows, (i, j)) - rows[i, column] * projection)
        for i in range(first_dense_row, first_dense_row + 2):
            store_lanes(rows, (i, j), load_lanes(rows, (i, j)) - (rows[i, column] * inverse_pivot) * pivot_row)
    rows[k, column] = inverse_pivot
    for i in range(k + 1, first_dense_row + 2):
        rows[i, column] = 0.0
    return math.copysign(1.0, norm)


@jit_helper
def back_substitute(system: CyclicBlockSystem, interval_count: int) -> None:
    """Overwrite the right-hand sides in `system.reduced_vector` and `system.mesh_values` with the solution."""
    mesh_values, reduced, triangular = system.mesh_values, system.reduced_vector, system.triangular_rows
    n = len(mesh_values)
    solve_lu(system.lu_factors, system.pivots, reduced)
    for a in range(n):
        mesh_values[a, 0] = reduced[a]
    point_column, next_point = n, 0
    i = system.next_intervals[0]
    while i < interval_count:  # find which set of columns the last point used
        point_column, i = n - point_column, system.next_intervals[i]
    for first in range(interval_count - LANE_COUNT, -1, -LANE_COUNT):
        is_merged = system.next_intervals[first] > first + 1
        for i in range(first if is_merged else first + LANE_COUNT - 1, max(first, 1) - 1, -1):
            for a in range(n - 1, -1, -1):
                value = mesh_values[a, i]
                for b in range(n + 2):
                    value -= triangular[i, a, 2 * n + b] * reduced[b]
                for b in range(n):
                    value -= triangular[i, a, n - point_column + b] * mesh_values[b, next_point]
                for b in range(a + 1, n):
                    value -= triangular[i, a, point_column + b] * mesh_values[b, i]
                mesh_values[a, i] = value * triangular[i, a, point_column + a]
            point_column, next_point = n - point_column, i
        for a in range(n if is_merged else 0):
            values = load_lanes(mesh_values, (a, first))
            for j in range(n + 2):
                unknown = mesh_values[j, first] if j < n else reduced[j]
                values -= unknown * load_lanes(system.group_transfers, (first // LANE_COUNT, a, j, 0))
            store_lanes(mesh_values, (a, first), values)
