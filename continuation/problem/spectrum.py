"""Eigenvalues of the state Jacobian of a vector field."""

import numpy as np

from continuation.expression.evaluation import allocate_slots, evaluate_with_jacobian
from continuation.expression.program import Program
from continuation.jit.arrays import Complexes, Floats
from continuation.jit.decorators import jit_allocating_kernel, jit_helper
from continuation.linalg.qr_eigenvalues import compute_eigenvalues


@jit_helper
def compute_state_eigenvalues(program: Program, values: Floats, matrix: Floats, spectrum: Floats) -> None:
    """Write the state Jacobian's eigenvalues into `spectrum`, as rows (real part, imaginary part).

    `values` holds the evaluated slots of `program`. `matrix` is square scratch space.
    """
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = values[program.jacobian[i, j]]
    compute_eigenvalues(matrix, spectrum)


@jit_allocating_kernel
def _fill_spectra(program: Program, boxes: Floats, spectra: Complexes) -> None:
    """Write the eigenvalues at the center of each of the `boxes` into a row of `spectra`."""
    values, size = allocate_slots(program), program.equation_count
    matrix, spectrum = np.empty((size, size)), np.empty((size, 2))
    for k in range(len(boxes)):
        for j in range(boxes.shape[1]):
            values[j] = 0.5 * (boxes[k, j, 0] + boxes[k, j, -1])
        evaluate_with_jacobian(program, values)
        compute_state_eigenvalues(program, values, matrix, spectrum)
        for i in range(size):
            spectra[k, i] = complex(spectrum[i, 0], spectrum[i, 1])


def compute_spectra(program: Program, boxes: Floats) -> Complexes:
    """Return the unordered eigenvalues at the center of each of the `boxes`, which may be `points[..., None]`."""
    spectra = np.empty((len(boxes), program.equation_count), np.complex128)
    _fill_spectra(program, boxes, spectra)
    return spectra
