"""The sparse Jacobian of a large system, with SciPy's factorizations and eigenvalues."""

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from continuation.expression import evaluation
from continuation.expression.program import Program, bind_parameters
from continuation.jit.arrays import Floats
from continuation.linalg.rightmost_eigenvalues import RightmostEigensolver
from continuation.problem import lyapunov
from continuation.problem.vector_field import VectorField


def factorize_lu(matrix: sparse.csc_array) -> linalg.SuperLU | None:
    """Return the LU factors of `matrix`, or None if it is singular.

    The options suit a nearly symmetric pattern (ordering by A + A') with few entries per row (narrow panels).
    """
    try:
        return linalg.splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.1, relax=1, panel_size=4)
    except RuntimeError:
        return None


class SparseLinearization:
    """The values of f, its state Jacobian and its derivative by the last unknown, at the last point evaluated."""

    def __init__(self, field: VectorField, parameters: Floats) -> None:
        program, self._row_indices, column_starts = field.sparse_program
        self._program, size = bind_parameters(program, parameters), len(field.states)
        self._values, self._outputs = evaluation.allocate_slots(self._program), np.empty(len(program.outputs))
        self._state_count, self._nonzero_count = size, column_starts[size]
        rows = self._row_indices[: self._nonzero_count].astype(np.int32)
        offsets = column_starts[: size + 1].astype(np.int32)
        self.matrix = sparse.csc_array((np.zeros(self._nonzero_count), rows, offsets), shape=(size, size))
        (self._diagonal_indices,) = (rows == np.repeat(np.arange(size), np.diff(offsets))).nonzero()
        self.residual, self.parameter_derivative = self._outputs[:size], np.zeros(size)
        self.eigensolver = RightmostEigensolver(self.matrix, self.factorize_shifted)
        self._shifted_factors: dict[int, linalg.SuperLU | None] = {}

    def evaluate_at(self, point: Floats) -> bool:
        """Update `residual`, `matrix` and `parameter_derivative` to `point`, and return whether all are finite."""
        program, entries = self._program, self._outputs[self._state_count :]
        self._values[: len(point)] = point
        evaluation.run_instructions(program, self._values, program.setup_end, program.outputs_end)
        evaluation.gather_slots(self._values, program.outputs, self._outputs)
        self.matrix.data[:] = entries[: self._nonzero_count]
        self.parameter_derivative[self._row_indices[self._nonzero_count :]] = entries[self._nonzero_count :]
        return bool(np.isfinite(self._outputs).all())

    def factorize_shifted(self, shift: complex) -> linalg.SuperLU | None:
        """Return the LU factors of `matrix` - `shift` I, or None if that is singular."""
        matrix = self.matrix.astype(type(shift))
        matrix.data[self._diagonal_indices] -= shift
        return factorize_lu(matrix)

    def compute_first_lyapunov(self, multilinear: Program, point: Floats, frequency: float) -> float:
        """Return the first Lyapunov coefficient at the Hopf `point`, given the bound `multilinear` program."""
        self.evaluate_at(point)
        values = evaluation.allocate_slots(multilinear)
        values[: len(point)] = point
        return lyapunov.compute_first_lyapunov(multilinear, values, self, np.empty(2 * self._state_count), frequency)


@lyapunov.factorize_shifted.register(SparseLinearization)
def _factorize_shifted(linearization: SparseLinearization, index: int, real_part: float, frequency: float) -> bool:
    """Store the sparse factors of A - (`real_part` + i `frequency`) I at `index`; return False if it is singular."""
    linearization._shifted_factors[index] = linearization.factorize_shifted(complex(real_part, frequency))
    return linearization._shifted_factors[index] is not None


@lyapunov.solve_shifted.register(SparseLinearization)
def _solve_shifted(linearization: SparseLinearization, index: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the sparse shifted system stored at `index`."""
    factors, (real, imaginary) = linearization._shifted_factors[index], vector.reshape(2, -1)
    assert factors is not None
    solution = factors.solve(real + 1j * imaginary)
    real[:], imaginary[:] = solution.real, solution.imag
