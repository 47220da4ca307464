"""The interface to the linear algebra of a problem, and its dense implementation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from continuation.expression.evaluation import linearize_outputs
from continuation.expression.program import Program, bind_parameters
from continuation.jit.arrays import Complexes, Floats
from continuation.problem import lyapunov, spectrum
from continuation.problem.equilibrium_curve import FIRST_GROWTH_TEST, allocate_curve
from continuation.problem.vector_field import VectorField


class Capabilities(NamedTuple):
    """The algorithms that are feasible with a backend. Most of them need the full Jacobian's program."""

    interval_proofs: bool  # verified root finding, and clipping of branches exactly to the box
    defining_systems: bool  # for branch points, domain boundaries and two-parameter curves
    collocation: bool
    compiled_newton: bool
    cheap_factorization: bool  # so that time integration can begin with an implicit method
    per_state_probing: bool  # one evaluation of the right-hand side for each state


class SearchEffort(NamedTuple):
    """Limits on the unverified searches, set by the cost of one linear solve."""

    max_tracing_attempts: int  # each with shorter steps than the previous one
    max_switching_rounds: int  # of branch switching at newly found branch points
    seed_slice_count: int  # parameter values at which to search for branches
    probe_stride: int  # automatic bounds search at every nth of their parameter values
    logs_each_start: bool  # whether the deflated Newton search logs its progress


class LinearBackend(ABC):
    """Linear algebra with the Jacobian of `field` at `parameters`. `scale` is the box's widths."""

    supports: ClassVar[Capabilities]
    effort: ClassVar[SearchEffort]

    def __init__(self, field: VectorField, parameters: Floats, scale: Floats) -> None:
        self._field, self._parameters = field, parameters
        self.curve_scale = scale  # the unit of each unknown in the arclength

    @cached_property
    def program(self) -> Program:
        """The bound program of f and its full Jacobian."""
        return bind_parameters(self._field.equilibrium_program, self._parameters)

    @cached_property
    def multilinear_program(self) -> Program:
        """The bound program of the multilinear forms in the first Lyapunov coefficient."""
        return bind_parameters(self._field.multilinear_program, self._parameters)

    @abstractmethod
    def get_rhs_program(self) -> Program:
        """Return a bound program whose first outputs are f, without building more than is needed."""

    @abstractmethod
    def create_branch_curve(self, max_crossing_step: float = 0.0, vertical_tolerance: float = 0.0) -> tuple[Any, int]:
        """Return the curve f = 0 for the tracer, and the number of its test functions.

        The arguments are the fields of `EquilibriumCurve` with the same names.
        """

    @abstractmethod
    def create_jacobian_function(self, size: int) -> Callable[[Floats], Any]:
        """Return a function from a point to the Jacobian's leading `size` rows and columns.

        Entries that are not finite become 0, since the matrix only guides a Newton iteration.
        """

    @abstractmethod
    def compute_spectra(self, enclosures: Floats) -> list[list[complex]]:
        """Return the eigenvalues at the center of each box: all, or at least the rightmost."""

    @abstractmethod
    def compute_eigenpairs(self, point: Floats) -> tuple[Complexes, Complexes]:
        """Return the eigenvalues at `point`, all or at least the rightmost, and their eigenvectors as columns."""

    @abstractmethod
    def compute_first_lyapunov(self, point: Floats, frequency: float) -> float:
        """Return the first Lyapunov coefficient at the Hopf `point`, or NaN if it is undefined."""

    @abstractmethod
    def estimate_newton_cost(self) -> float:
        """Return the approximate operation count of one Newton iteration."""


class DenseBackend(LinearBackend):
    """The backend for small systems: compiled LU and QR routines on the full Jacobian."""

    supports = Capabilities(*[True] * len(Capabilities._fields))
    effort = SearchEffort(
        max_tracing_attempts=3,
        max_switching_rounds=10,
        seed_slice_count=9,
        probe_stride=1,
        logs_each_start=False,
    )

    def get_rhs_program(self) -> Program:
        """Return the program of f and its Jacobian, which the other analyses share."""
        return self.program

    def create_branch_curve(self, max_crossing_step: float = 0.0, vertical_tolerance: float = 0.0) -> tuple[Any, int]:
        """Return a compiled `EquilibriumCurve`, and the number of its test functions."""
        size = len(self._field.states)
        curve = allocate_curve(self.program, self.curve_scale, size, max_crossing_step, vertical_tolerance)
        return curve, FIRST_GROWTH_TEST + size

    def create_jacobian_function(self, size: int) -> Callable[[Floats], Any]:
        """Return a function from a point to the dense `size` by `size` Jacobian, with non-finite entries set to 0."""
        return lambda point: np.nan_to_num(
            linearize_outputs(self.program, point[None])[1][0, :size, :size], posinf=0.0, neginf=0.0
        )

    def compute_spectra(self, enclosures: Floats) -> list[list[complex]]:
        """Return all eigenvalues at the center of each box in `enclosures`."""
        return spectrum.compute_spectra(self.program, enclosures).tolist()  # type: ignore[no-any-return]

    def compute_eigenpairs(self, point: Floats) -> tuple[Complexes, Complexes]:
        """Return all eigenvalues at `point`, and their eigenvectors as columns."""
        jacobian = linearize_outputs(self.program, point[None])[1][0]
        eigenvalues, eigenvectors = np.linalg.eig(np.nan_to_num(jacobian[:, : len(jacobian)]))
        return eigenvalues.astype(complex), eigenvectors.astype(complex)

    def compute_first_lyapunov(self, point: Floats, frequency: float) -> float:
        """Return the first Lyapunov coefficient at the Hopf `point`, or NaN if it is undefined."""
        return lyapunov.compute_dense_lyapunov(self.program, self.multilinear_program, point, frequency)

    def estimate_newton_cost(self) -> float:
        """Return the approximate operation count of one Jacobian evaluation and one LU factorization."""
        return 5 * len(self._field.rhs_program.code) + len(self._field.unknowns) ** 3 / 3
