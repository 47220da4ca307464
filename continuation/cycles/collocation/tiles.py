"""Block Gaussian elimination of eight matrices at once, in 4 x 4 tiles that stay in SIMD registers.

A tile couples two states at the four collocation points of an interval. There is no pivoting: a diagonal tile is
singular only if the Jacobian of the states so far has an eigenvalue at a pole of the scheme, and these are complex.
"""

from continuation.jit.arrays import Booleans, Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import SimdVector, load_lanes, store_lanes

TileColumn = tuple[SimdVector, SimdVector, SimdVector, SimdVector]


@jit_helper
def load_column(matrix: Floats, state: int, j: int) -> TileColumn:
    """Load column `j` of the four rows of `state`; `matrix` is [state, column, collocation point and lane]."""
    return (
        load_lanes(matrix, (state, j, 0)),
        load_lanes(matrix, (state, j, 8)),
        load_lanes(matrix, (state, j, 16)),
        load_lanes(matrix, (state, j, 24)),
    )


@jit_helper
def store_column(matrix: Floats, state: int, j: int, entries: TileColumn) -> None:
    """Store `entries` in column `j` of the four rows of `state`."""
    store_lanes(matrix, (state, j, 0), entries[0])
    store_lanes(matrix, (state, j, 8), entries[1])
    store_lanes(matrix, (state, j, 16), entries[2])
    store_lanes(matrix, (state, j, 24), entries[3])


@jit_helper
def dot_columns(a: TileColumn, b: TileColumn) -> SimdVector:
    """Return the dot product of `a` and `b` in each lane."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@jit_helper
def subtract_scaled(a: TileColumn, factor: SimdVector, b: TileColumn) -> TileColumn:
    """Return `a` - `factor` * `b`."""
    return a[0] - factor * b[0], a[1] - factor * b[1], a[2] - factor * b[2], a[3] - factor * b[3]


@jit_helper
def _compute_inverse_row(a: TileColumn, b: TileColumn, c: TileColumn, d: TileColumn) -> TileColumn:
    """Return the first row of the inverse of the tile with columns `a`, `b`, `c` and `d`."""
    m01, m02, m03 = c[0] * d[1] - c[1] * d[0], c[0] * d[2] - c[2] * d[0], c[0] * d[3] - c[3] * d[0]
    m12, m13, m23 = c[1] * d[2] - c[2] * d[1], c[1] * d[3] - c[3] * d[1], c[2] * d[3] - c[3] * d[2]
    cofactors = (
        b[1] * m23 - b[2] * m13 + b[3] * m12,
        b[2] * m03 - b[0] * m23 - b[3] * m02,
        b[0] * m13 - b[1] * m03 + b[3] * m01,
        b[1] * m02 - b[0] * m12 - b[2] * m01,
    )
    factor = 1.0 / dot_columns(a, cofactors)
    return factor * cofactors[0], factor * cofactors[1], factor * cofactors[2], factor * cofactors[3]


@jit_helper
def eliminate_tiles(matrix: Floats, is_nonzero: Booleans) -> None:
    """Overwrite the right-hand sides, the columns of `matrix` after its square part, with their solutions.

    `is_nonzero[state, column]` is false for tiles that stay zero, which are never accessed.
    """
    state_count, column_count = is_nonzero.shape
    for k in range(state_count):
        a, b = load_column(matrix, k, 4 * k), load_column(matrix, k, 4 * k + 1)
        c, d = load_column(matrix, k, 4 * k + 2), load_column(matrix, k, 4 * k + 3)
        a, b, c, d = (
            _compute_inverse_row(a, b, c, d),
            _compute_inverse_row(b, a, c, d),
            _compute_inverse_row(c, d, a, b),
            _compute_inverse_row(d, c, a, b),
        )
        for j in range(4 * k + 4, column_count):
            if is_nonzero[k, j]:
                x = load_column(matrix, k, j)
                store_column(matrix, k, j, (dot_columns(a, x), dot_columns(b, x), dot_columns(c, x), dot_columns(d, x)))
        for i in range(k + 1, state_count):
            if is_nonzero[i, 4 * k]:
                _subtract_row(matrix, is_nonzero, i, k, 4 * k + 4)
    for k in range(state_count - 1, 0, -1):
        for i in range(k):
            if is_nonzero[i, 4 * k]:
                _subtract_row(matrix, is_nonzero, i, k, 4 * state_count)


@jit_helper
def _subtract_row(matrix: Floats, is_nonzero: Booleans, i: int, k: int, first_column: int) -> None:
    """Subtract tile (`i`, `k`) times tile row `k` from tile row `i`, in the columns from `first_column`."""
    a, b = load_column(matrix, i, 4 * k), load_column(matrix, i, 4 * k + 1)
    c, d = load_column(matrix, i, 4 * k + 2), load_column(matrix, i, 4 * k + 3)
    for j in range(first_column, matrix.shape[1]):
        if is_nonzero[k, j]:
            x = load_column(matrix, k, j)
            partial = subtract_scaled(subtract_scaled(load_column(matrix, i, j), x[0], a), x[1], b)
            store_column(matrix, i, j, subtract_scaled(subtract_scaled(partial, x[2], c), x[3], d))


@jit_helper
def mark_fill_in(is_nonzero: Booleans) -> None:
    """Set `is_nonzero` for the tiles that the elimination fills in."""
    state_count, column_count = is_nonzero.shape
    for k in range(state_count):
        for i in range(k + 1, state_count):
            for j in range(4 * k + 4, column_count if is_nonzero[i, 4 * k] else 0):
                is_nonzero[i, j] |= is_nonzero[k, j]
