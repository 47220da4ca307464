"""The linear backend for systems with many states. Importing it imports SciPy."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from continuation.expression.program import Program, bind_parameters
from continuation.jit.arrays import Complexes, Floats
from continuation.linalg.rightmost_eigenvalues import MAX_EIGENVALUES
from continuation.problem.equilibrium_curve import FIRST_GROWTH_TEST
from continuation.problem.linear_backend import Capabilities, LinearBackend, SearchEffort
from continuation.problem.sparse_curve import SparseCurve
from continuation.problem.sparse_jacobian import SparseLinearization
from continuation.problem.vector_field import VectorField


class SparseBackend(LinearBackend):
    """The backend for large systems: SuperLU and ARPACK on the Jacobian's nonzero entries."""

    supports = Capabilities(*[False] * len(Capabilities._fields))
    effort = SearchEffort(
        max_tracing_attempts=1,
        max_switching_rounds=2,
        seed_slice_count=5,
        probe_stride=3,
        logs_each_start=True,
    )

    def __init__(self, field: VectorField, parameters: Floats, scale: Floats) -> None:
        # States enter the arclength by their mean square, so a finer mesh adds no steps.
        curve_scale = np.append(scale[:-1] * math.sqrt(len(field.states)), scale[-1])
        super().__init__(field, parameters, curve_scale)
        self._create_linearization = partial(SparseLinearization, field, parameters)

    def get_rhs_program(self) -> Program:
        """Return the program of f alone, without a Jacobian."""
        return bind_parameters(self._field.rhs_program, self._parameters)

    def create_branch_curve(self, max_crossing_step: float = 0.0, vertical_tolerance: float = 0.0) -> tuple[Any, int]:
        """Return a `SparseCurve`, and the number of its test functions."""
        curve = SparseCurve(self._create_linearization(), self.curve_scale, max_crossing_step, vertical_tolerance)
        return curve, FIRST_GROWTH_TEST + MAX_EIGENVALUES

    def create_jacobian_function(self, size: int) -> Callable[[Floats], Any]:
        """Return a function from a point to the sparse `size` by `size` Jacobian, with non-finite entries set to 0."""
        linearization = self._create_linearization()

        def evaluate_jacobian(point: Floats) -> Any:
            linearization.evaluate_at(point)
            matrix = linearization.matrix[:size, :size].copy()
            np.nan_to_num(matrix.data, copy=False, posinf=0.0, neginf=0.0)
            return matrix

        return evaluate_jacobian

    def compute_spectra(self, enclosures: Floats) -> list[list[complex]]:
        """Return the rightmost eigenvalues at the center of each box in `enclosures`."""
        return [self.compute_eigenpairs(point)[0].tolist() for point in enclosures.mean(axis=2)]

    def compute_eigenpairs(self, point: Floats) -> tuple[Complexes, Complexes]:
        """Return the rightmost eigenvalues at `point` and their eigenvectors, or one NaN where f is undefined."""
        linearization = self._create_linearization()
        if not linearization.evaluate_at(point):
            return np.full(1, np.nan, complex), np.zeros((len(self._field.states), 1), complex)
        return linearization.eigensolver.find_eigenpairs()

    def compute_first_lyapunov(self, point: Floats, frequency: float) -> float:
        """Return the first Lyapunov coefficient at the Hopf `point`, or NaN if it is undefined."""
        return self._create_linearization().compute_first_lyapunov(self.multilinear_program, point, frequency)

    def estimate_newton_cost(self) -> float:
        """Return the approximate operation count of one Newton iteration, which is linear in the state count."""
        return 1e5 * len(self._field.unknowns)
