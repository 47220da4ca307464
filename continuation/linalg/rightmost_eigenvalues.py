"""The rightmost eigenvalues of a sparse matrix, by the shift-and-invert Arnoldi method.

The eigenvalues nearest to a shift define a disk that contains no others. A few shifts, right of the spectrum and
with increasing imaginary parts, give disks that cover the part of the right half-plane that can contain eigenvalues.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from continuation.jit.arrays import Complexes

MAX_EIGENVALUES = 64
_EXTRA_EIGENVALUES = 3  # stable eigenvalues requested in addition to the unstable ones
_MAX_RESTARTS = 40
_MAX_COMPLEX_SHIFTS = 8

ShiftFactorizer = Callable[[complex], linalg.SuperLU | None]  # factorizes A - shift I; None if it is singular


class _SpectralDisk(NamedTuple):
    """The eigenvalues nearest to `shift`, with their eigenvectors as columns."""

    shift: complex
    eigenvalues: Complexes
    eigenvectors: Complexes

    @property
    def radius(self) -> float:
        """The distance from the shift to the farthest of the eigenvalues, or 0 if there are none."""
        return float(np.abs(self.eigenvalues - self.shift).max(initial=0.0))


class RightmostEigensolver:
    """An eigensolver for a sparse matrix whose entries change in place, slightly between calls.

    The sparsity pattern is fixed, and must include the whole diagonal.
    """

    def __init__(self, matrix: sparse.csc_array, factorize: ShiftFactorizer) -> None:
        self._matrix, self._factorize_shifted = matrix, factorize
        size, rows = len(matrix.indptr) - 1, matrix.indices.astype(np.int64)
        self._columns = np.repeat(np.arange(size), np.diff(matrix.indptr))
        self._is_diagonal = rows == self._columns
        flat_indices, transposed = self._columns * size + rows, rows * size + self._columns
        self._transpose_indices = flat_indices.searchsorted(transposed).clip(max=len(flat_indices) - 1)
        self._has_transpose_entry = flat_indices[self._transpose_indices] == transposed
        self._initial_vector = np.random.default_rng(0).normal(size=size)
        self._unstable_count, self._has_far_shift_failed = 0, False

    def find_eigenpairs(self) -> tuple[Complexes, Complexes]:
        """Return the unstable and a few stable eigenvalues by descending real part, and eigenvectors as columns."""
        small_shift = float(1e-10 * np.abs(self._matrix.data).max()) or 1.0
        disks = [] if self._has_far_shift_failed else [self._compute_disk(1.01 * self._bound_real_part() + small_shift)]
        if not disks or not (disks[0].eigenvalues.real < 0).any():  # the shift is too far to separate them
            self._has_far_shift_failed = not disks or not len(disks[0].eigenvalues)
            disks.append(self._compute_disk(small_shift))
        real_shift, imaginary_shift, max_frequency = disks[-1].shift.real, 0.0, self._bound_frequency()
        for _ in range(_MAX_COMPLEX_SHIFTS):
            half_chord = math.sqrt(max(disks[-1].radius ** 2 - real_shift**2, 0.0))
            if imaginary_shift + half_chord >= max_frequency:
                break
            imaginary_shift += max(half_chord, max_frequency / _MAX_COMPLEX_SHIFTS)
            disks.append(self._compute_disk(complex(real_shift, imaginary_shift)))
        values, vectors = _merge_disks(disks)
        if not len(values):
            values, vectors = self._run_inverse_iteration(small_shift)
        self._unstable_count = int((disks[0].eigenvalues.real > 0).sum())
        order = (-values.real).argsort()[:MAX_EIGENVALUES]
        return values[order], vectors[:, order]

    def _bound_real_part(self) -> float:
        """Return Gershgorin's upper bound on the real parts, the smaller by rows and by columns, and at least 0."""
        entries = np.where(self._is_diagonal, self._matrix.data, np.abs(self._matrix.data))
        axes = self._matrix.indices, self._columns
        return max(min(float(np.bincount(indices, entries).max()) for indices in axes), 0.0)

    def _bound_frequency(self) -> float:
        """Estimate the largest imaginary part by Bendixson's bound, as if each pair a_ij, a_ji were balanced.

        A pair then contributes only if its signs are opposite, or if one of its entries is 0.
        """
        entries = self._matrix.data
        transposed = np.where(self._has_transpose_entry, entries[self._transpose_indices], 0.0)
        skew_part = np.where(transposed == 0, np.abs(entries), np.sqrt(np.maximum(-entries * transposed, 0.0)))
        return float(np.bincount(self._columns, skew_part).max())

    def _compute_disk(self, shift: complex) -> _SpectralDisk:
        """Return the eigenpairs nearest to `shift`, including at least two stable ones if ARPACK converges."""
        size, dtype = len(self._initial_vector), type(shift)
        factors, max_count = self._factorize_shifted(shift), min(MAX_EIGENVALUES, size - 2)
        count = min(self._unstable_count + _EXTRA_EIGENVALUES, max_count)
        values: Any = np.empty(0, complex)
        vectors: Any = np.empty((size, 0), complex)
        while factors is not None:
            try:
                values, vectors = linalg.eigs(
                    linalg.LinearOperator((size, size), factors.solve, dtype=dtype),
                    count,
                    v0=self._initial_vector.astype(dtype),
                    ncv=min(2 * count + 7, size),
                    maxiter=_MAX_RESTARTS,
                    tol=1e-9,
                )
            except linalg.ArpackNoConvergence as error:
                if len(error.eigenvalues) > len(values):
                    values, vectors = error.eigenvalues, error.eigenvectors
                break
            if ((1 / values + shift).real < 0).sum() >= 2 or count == max_count:
                break
            count = min(2 * count, max_count)
        return _SpectralDisk(shift, np.asarray(1 / values + shift, complex), np.asarray(vectors, complex))

    def _run_inverse_iteration(self, shift: float) -> tuple[Complexes, Complexes]:
        """Return one approximate eigenpair near `shift`, or a NaN eigenvalue if the shifted matrix is singular.

        This is the fallback for a cluster too dense for ARPACK to converge: the estimate lies within the cluster.
        """
        factors, vector = self._factorize_shifted(shift), self._initial_vector
        if factors is None:
            return np.full(1, np.nan, complex), vector[:, None].astype(complex)
        for _ in range(30):
            vector = factors.solve(vector / np.linalg.norm(vector))
        vector /= np.linalg.norm(vector)
        value = 1 / (vector @ factors.solve(vector)) + shift
        return np.array([value], complex), vector[:, None].astype(complex)


def _merge_disks(disks: list[_SpectralDisk]) -> tuple[Complexes, Complexes]:
    """Return the eigenvalues and eigenvectors of all `disks`, adding the conjugates for complex shifts.

    Each eigenvalue has the largest multiplicity that it has in any one disk.
    """
    values, vectors = disks[0].eigenvalues, disks[0].eigenvectors
    for disk in disks[1:]:
        unmatched, tolerance = values.tolist(), 1e-6 * disk.radius
        is_complex = disk.eigenvalues.imag > tolerance
        cleaned = np.where(is_complex, disk.eigenvalues, disk.eigenvalues.real)
        is_selected = disk.eigenvalues.imag >= -tolerance
        candidates = np.concatenate([cleaned[is_selected], cleaned[is_complex].conj()])
        columns = np.column_stack([disk.eigenvectors[:, is_selected], disk.eigenvectors[:, is_complex].conj()])
        for value, vector in zip(candidates.tolist(), columns.T, strict=True):
            nearest = min(unmatched, key=lambda other: abs(other - value), default=math.inf)
            if abs(nearest - value) < tolerance:
                unmatched.remove(nearest)
            else:
                values, vectors = np.append(values, value), np.column_stack([vectors, vector])
    return values, vectors
