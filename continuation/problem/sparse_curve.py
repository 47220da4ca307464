"""The equilibrium curve of a large system, which is traced without compilation."""

import math

import numpy as np
from numpy.typing import NDArray

from continuation.arclength.curve_protocol import CurvePoint, register_python_curve
from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_kernel
from continuation.linalg.rightmost_eigenvalues import MAX_EIGENVALUES
from continuation.problem import equilibrium_curve
from continuation.problem.sparse_jacobian import SparseLinearization, factorize_lu


@register_python_curve
class SparseCurve:
    """The curve f(x, p) = 0, with bordered systems solved by block elimination so that the Jacobian stays sparse."""

    def __init__(
        self, linearization: SparseLinearization, scale: Floats, max_crossing_step: float, vertical_tolerance: float
    ) -> None:
        self.linearization, self.scale = linearization, scale
        self.max_crossing_step, self.vertical_tolerance = max_crossing_step, vertical_tolerance

    def linearize_system(self, position: Floats, border: Floats, residual: Floats) -> float:
        """Write (f, 0) into `residual`, and factorize the Jacobian at the scaled `position` with the row `border`.

        Return the Schur complement of the state Jacobian, or 0 if f is undefined or the system is singular.
        """
        linearization = self.linearization
        factors = factorize_lu(linearization.matrix) if linearization.evaluate_at(position * self.scale) else None
        if factors is None:
            return 0.0
        residual[:-1], residual[-1] = linearization.residual, 0.0
        self._lu_factors, self._border = factors, border / self.scale
        self._parameter_solution = factors.solve(linearization.parameter_derivative)
        self._schur_complement = float(self._border[-1] - self._border[:-1] @ self._parameter_solution)
        return self._schur_complement if math.isfinite(self._schur_complement) else 0.0

    def _eliminate_blocks(self, vector: Floats) -> Floats:
        """Return the unscaled solution of the bordered system with the right-hand side `vector`."""
        state_part = self._lu_factors.solve(vector[:-1])
        parameter_part = (vector[-1] - self._border[:-1] @ state_part) / self._schur_complement
        return np.append(state_part - parameter_part * self._parameter_solution, parameter_part)

    def solve_bordered(self, vector: Floats) -> None:
        """Overwrite `vector` with the scaled solution of the bordered system.

        One step of iterative refinement keeps block elimination accurate at a fold (Govaerts and Pryce).
        """
        linearization, solution = self.linearization, self._eliminate_blocks(vector)
        vector[:-1] -= linearization.matrix @ solution[:-1] + solution[-1] * linearization.parameter_derivative
        vector[-1] -= self._border @ solution
        vector[:] = (solution + self._eliminate_blocks(vector)) / self.scale

    def evaluate_tests(self, point: CurvePoint, schur_complement: float) -> None:
        """Fill in the test functions of `point`, which was the last to be linearized.

        The smallest modulus of an eigenvalue replaces |det J|, which would overflow.
        """
        eigenvalues, factors = self.linearization.eigensolver.find_eigenpairs()[0], self._lu_factors
        sign_changes = (factors.U.diagonal() < 0).sum()
        sign_changes += _count_transpositions(factors.perm_r.copy()) + _count_transpositions(factors.perm_c.copy())
        determinant = (-1) ** sign_changes * schur_complement * np.abs(eigenvalues).min()
        # Pad to a fixed length with a real, stable eigenvalue of larger modulus than the others.
        spectrum = np.tile([-1.0 - np.abs(eigenvalues).max(), 0.0], (MAX_EIGENVALUES, 1))
        spectrum[: len(eigenvalues)] = np.column_stack([eigenvalues.real, eigenvalues.imag])[: len(spectrum)]
        equilibrium_curve.fill_test_values(point, determinant, spectrum, self.vertical_tolerance)

    find_event = equilibrium_curve.find_event


@jit_kernel
def _count_transpositions(permutation: NDArray[np.integer]) -> int:
    """Sort `permutation` in place, and return the number of transpositions used."""
    count = 0
    for i in range(len(permutation)):
        while permutation[i] != i:
            j = permutation[i]
            permutation[i], permutation[j] = permutation[j], j
            count += 1
    return count
