"""Eigenvalues of a long product of small matrices, whose magnitudes may exceed the floating-point range.

Orthogonal iteration makes every factor triangular. After a sweep, the product is a rotation times the product of the
triangular factors. The rotation decouples into diagonal blocks wherever the eigenvalues differ greatly in modulus, and
the product within each block can then be formed without loss of accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import TINY, Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, load_lanes, pad_to_lanes, store_lanes
from continuation.linalg.qr_eigenvalues import compute_eigenvalues

_MAX_SWEEPS = 12
_DEFLATION_TOLERANCE = 1e-9  # smaller subdiagonal entries of the rotation count as 0
_MAX_BLOCK_LOG_RATIO = 16.0  # the logarithm of the ratio of the largest to the smallest modulus in a block
_RESCALE_THRESHOLD = 1e100
_UNIT_VECTOR = np.eye(2 * LANE_COUNT + 1)[LANE_COUNT].copy()  # shifted loads give the rows of an identity matrix


class ProductWorkspace(NamedTuple):
    """The factors of a matrix product, and preallocated arrays for its eigenvalues."""

    factors: Floats  # [row, column, factor]; the first is applied first
    triangular_factors: Floats  # [factor, row, column]
    bases: Floats  # four matrices: the basis before a sweep, the current basis, the rotation between them, a block
    augmented_matrix: Floats  # a factor times the basis, augmented with the rotations that triangularize it
    log_growth: Floats  # for each diagonal entry, the logarithm of its product over the factors
    spectrum: Floats


def allocate_workspace(size: int, capacity: int) -> ProductWorkspace:
    """Allocate the workspace for up to `capacity` factors of shape (`size`, `size`)."""
    width = pad_to_lanes(size)
    return ProductWorkspace(
        np.empty((size, size, capacity)),
        np.empty((capacity, size, width)),
        np.empty((4, size, width)),
        np.empty((size, pad_to_lanes(2 * size))),
        np.empty(size),
        np.empty((size, 2)),
    )


@jit_helper
def compute_log_eigenvalues(product: ProductWorkspace, factor_count: int, log_moduli: Floats, angles: Floats) -> bool:
    """Write the eigenvalues' `log_moduli`, largest first, and their `angles`.

    Return False if the moduli within a block still differ too much for the smaller ones to be accurate.
    """
    old_basis, basis, rotation = product.bases[0], product.bases[1], product.bases[2]
    size = len(basis)
    for a in range(size):  # start from a generic reflection, which no symmetry is likely to preserve
        for b in range(basis.shape[1]):
            projection = (a + 1.0) * (b + 1.0) * 12.0 / (size * (size + 1.0) * (2.0 * size + 1.0))
            basis[a, b] = (1.0 if a == b else 0.0) - projection if b < size else 0.0
    is_separated = False
    for _ in range(_MAX_SWEEPS):
        for a in range(size):
            for b in range(size):
                old_basis[a, b] = basis[a, b]
        _run_qr_sweep(product, factor_count)
        for a in range(size):
            for b in range(size):
                rotation[a, b] = 0.0
                for k in range(size):
                    rotation[a, b] += old_basis[k, a] * basis[k, b]
        is_separated = _is_separated(rotation, product.log_growth)
        if is_separated:
            break
    first = 0
    while first < size:
        stop = _find_block_end(rotation, first)
        _compute_block_eigenvalues(product, factor_count, first, stop, log_moduli, angles)
        first = stop
    return is_separated


@jit_helper
def _run_qr_sweep(product: ProductWorkspace, factor_count: int) -> None:
    """Compute factor @ basis = new basis @ triangular factor for each factor in turn, by Givens rotations."""
    basis, matrix, growth = product.bases[1], product.augmented_matrix, product.spectrum
    size, width = basis.shape
    for a in range(size):
        product.log_growth[a], growth[a, 0] = 0.0, 1.0
    for i in range(factor_count):
        for a in range(size):
            for j in range(0, matrix.shape[1], LANE_COUNT):
                entries = load_lanes(_UNIT_VECTOR, (min(max(j - size - a + LANE_COUNT, 0), LANE_COUNT + 1),))
                for k in range(size if j < width else 0):
                    entries += product.factors[a, k, i] * load_lanes(basis, (k, j))
                store_lanes(matrix, (a, j), entries)
        for k in range(size):
            x = matrix[k, k]
            squared_norm = x * x
            for a in range(k + 1, size):
                y = matrix[a, k]
                if y * y > 0.0:
                    squared_norm += y * y
                    norm = math.sqrt(squared_norm)
                    c, s, x = x / norm, y / norm, norm
                    for j in range(k - k % LANE_COUNT, matrix.shape[1], LANE_COUNT):
                        upper, lower = load_lanes(matrix, (k, j)), load_lanes(matrix, (a, j))
                        store_lanes(matrix, (k, j), c * upper + s * lower)
                        store_lanes(matrix, (a, j), c * lower - s * upper)
            for j in range(0, width, LANE_COUNT):
                store_lanes(product.triangular_factors, (i, k, j), load_lanes(matrix, (k, j)))
            for b in range(size):
                basis[b, k] = matrix[k, size + b]
            growth[k, 0] *= abs(x) + 1.0 / _RESCALE_THRESHOLD
            if i == factor_count - 1 or not 1.0 / _RESCALE_THRESHOLD < growth[k, 0] < _RESCALE_THRESHOLD:
                product.log_growth[k] += math.log(growth[k, 0])
                growth[k, 0] = 1.0


@jit_helper
def _find_block_end(rotation: Floats, first: int) -> int:
    """Return the exclusive end of the diagonal block of `rotation` that begins at index `first`."""
    stop, column = first + 1, first
    while column < stop:
        for row in range(stop, len(rotation)):
            if not abs(rotation[row, column]) < _DEFLATION_TOLERANCE:
                stop = row + 1
        column += 1
    return stop


@jit_helper
def _is_separated(rotation: Floats, log_growth: Floats) -> bool:
    """Return whether `log_growth` varies by less than _MAX_BLOCK_LOG_RATIO within each block of `rotation`."""
    first = 0
    while first < len(rotation):
        stop = _find_block_end(rotation, first)
        for a in range(first, stop):
            for b in range(first, a):
                if not abs(log_growth[a] - log_growth[b]) < _MAX_BLOCK_LOG_RATIO:
                    return False
        first = stop
    return True


@jit_helper
def _compute_block_eigenvalues(
    product: ProductWorkspace, factor_count: int, first: int, stop: int, log_moduli: Floats, angles: Floats
) -> None:
    """Insert the eigenvalues of the block from `first` to `stop` into the sorted `log_moduli` and `angles`."""
    accumulated, rotation, block = product.bases[0], product.bases[2], product.bases[3]
    for a in range(first, stop):
        for b in range(first, stop):
            accumulated[a, b] = 1.0 if a == b else 0.0
    log_scale = 0.0
    for i in range(factor_count):
        largest = 1.0 / _RESCALE_THRESHOLD**2
        for a in range(first, stop):
            for b in range(a, stop):
                entry = 0.0
                for k in range(a, b + 1):
                    entry += product.triangular_factors[i, a, k] * accumulated[k, b]
                accumulated[a, b] = entry
                largest = abs(entry) if abs(entry) > largest else largest
        if not 1e-20 < largest < 1e20:
            log_scale += math.log(largest)
            for a in range(first, stop):
                for b in range(a, stop):
                    accumulated[a, b] /= largest
    size = stop - first
    for a in range(size):
        for b in range(size):
            block[a, b] = 0.0
            for k in range(first, stop):
                block[a, b] += rotation[first + a, k] * accumulated[k, first + b]
    compute_eigenvalues(block[:size, :size], product.spectrum)
    for k in range(size):
        real, imaginary = product.spectrum[k, 0], product.spectrum[k, 1]
        log_modulus = log_scale + math.log(math.hypot(real, imaginary) + TINY)
        index = first + k
        while index > 0 and log_moduli[index - 1] < log_modulus:
            log_moduli[index], angles[index] = log_moduli[index - 1], angles[index - 1]
            index -= 1
        log_moduli[index], angles[index] = log_modulus, math.atan2(imaginary, real)
