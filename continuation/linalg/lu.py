"""In-place LU factorization of small matrices, for which a LAPACK call costs more than the arithmetic."""

import math

from numpy import uint64  # an unsigned index skips Numba's check for negative indices

from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper

_MAX_DETERMINANT = 1e150


@jit_helper
def factorize_lu(matrix: Floats, pivots: Integers) -> float:
    """Overwrite `matrix` with its LU factors, and `pivots` with the row swaps of partial pivoting.

    The diagonal of U is stored as reciprocals. Return the determinant, or 0 if `matrix` is singular or not finite.
    Its magnitude is clamped, so that overflow and underflow cannot lose its sign.
    """
    size = len(matrix)
    determinant = 1.0
    for k in range(size):
        pivot, largest = k, abs(matrix[k, k])
        for i in range(k + 1, size):
            if abs(matrix[uint64(i), k]) > largest:
                pivot, largest = i, abs(matrix[uint64(i), k])
        pivots[k] = pivot
        if pivot != k:
            determinant = -determinant
            for j in range(size):
                matrix[k, j], matrix[pivot, j] = matrix[pivot, j], matrix[k, j]
        inverse = 1.0 / matrix[k, k]
        if inverse == 0.0 or not math.isfinite(inverse):
            return 0.0
        determinant *= matrix[k, k]
        if abs(determinant) > _MAX_DETERMINANT:
            determinant = math.copysign(_MAX_DETERMINANT, determinant)
        elif abs(determinant) < 1.0 / _MAX_DETERMINANT:
            determinant = math.copysign(1.0 / _MAX_DETERMINANT, determinant)
        matrix[k, k] = inverse
        for row in range(uint64(k + 1), uint64(size)):
            multiplier = matrix[row, k] * inverse
            matrix[row, k] = multiplier
            if multiplier != 0.0:
                for j in range(size - 1, k, -1):
                    matrix[row, uint64(j)] -= multiplier * matrix[k, uint64(j)]
    return determinant


@jit_helper
def solve_lu(factors: Floats, pivots: Integers, vector: Floats) -> None:
    """Overwrite the right-hand side `vector` with the solution, given the output of `factorize_lu`."""
    size = len(factors)
    for i in range(size):
        total = vector[pivots[i]]
        vector[pivots[i]] = vector[i]
        for j in range(i):
            total -= factors[i, j] * vector[j]
        vector[i] = total
    for i in range(size - 1, -1, -1):
        total = vector[i]
        for j in range(size - 1, i, -1):  # the entry just computed is needed last
            total -= factors[uint64(i), uint64(j)] * vector[uint64(j)]
        vector[i] = total * factors[i, i]
