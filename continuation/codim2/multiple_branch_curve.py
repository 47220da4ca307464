"""Curves of branch points at which symmetry makes several eigenvalues vanish together.

No square system is regular there. With W and Z the left and right kernels of f_u, the curve solves
f = 0 and W f_u Z = 0, which is overdetermined but consistent. It is traced from Python.
"""

import math

import numpy as np

from continuation.arclength.curve_protocol import NO_EVENT, CurvePoint, register_python_curve
from continuation.codim2.curve import STABILITY_SIGN
from continuation.expression.evaluation import linearize_outputs
from continuation.jit.arrays import Floats
from continuation.linalg.stability import is_stable
from continuation.problem.problem import Problem

_RANK_TOLERANCE = 1e-7  # the ratio of singular values at which the curve is no longer unique


@register_python_curve
class MultipleBranchCurve:
    """The curve protocol for the overdetermined system, solved by least squares with an SVD."""

    def __init__(self, problem: Problem, equation_scales: Floats, rank_deficiency: int) -> None:
        """Store the typical magnitude of each equation, and the `rank_deficiency` of f_u on the curve."""
        self._problem, self._equation_scales, self._rank_deficiency = problem, equation_scales, rank_deficiency
        self._deficiency_program = problem.bind_program(problem.field.rank_deficiency_program)

    def _evaluate_system(self, point: Floats) -> tuple[Floats, Floats]:
        """Return the scaled residuals and Jacobian at `point`, neglecting the second-order change of the kernels."""
        scale, equation_scales, rank_deficiency = self._problem.scale, self._equation_scales, self._rank_deficiency
        (f,), (jacobian,) = linearize_outputs(self._problem.program, point[None])
        jacobian = jacobian * scale / equation_scales[:, None]
        if not np.isfinite(jacobian).all():
            return f, jacobian
        left, _, right = np.linalg.svd(jacobian)
        weights, kernel = left.T[-rank_deficiency:] / equation_scales, right[-rank_deficiency - 2 :] * scale
        inputs = np.hstack([point[None].repeat(rank_deficiency, 0), weights])
        gradients, hessians = linearize_outputs(self._deficiency_program, inputs)
        gradients, hessians = gradients[:, len(f) :], hessians[:, len(f) :, : len(point)] * scale
        residuals = np.concatenate([f / equation_scales, (gradients @ kernel.T).ravel()])
        return residuals, np.concatenate([jacobian, *(kernel @ hessians)])

    def linearize_system(self, position: Floats, border: Floats, residual: Floats) -> float:
        """Decompose the system at `position` and write the Newton correction, in the normal basis, into `residual`.

        Return the product of `border` and the tangent, or 0 if the system is undefined, inconsistent or singular.
        """
        self._point = position * self._problem.scale
        values, jacobian = self._evaluate_system(self._point)
        if not math.isfinite(values.sum() + jacobian.sum()):
            return 0.0
        left, singular_values, right = np.linalg.svd(jacobian, full_matrices=False)
        projected = values @ left[:, :-1]
        is_consistent = projected @ projected >= 0.99 * (values @ values) - 1e-22
        if not is_consistent or singular_values[-2] < _RANK_TOLERANCE * singular_values[0]:
            return 0.0
        residual[:-1], residual[-1] = projected / singular_values[:-1], 0.0
        self._normal_basis, self._tangent, self._border = right[:-1], right[-1], border.copy()
        return float(border @ right[-1])

    def solve_bordered(self, vector: Floats) -> None:
        """Overwrite `vector`, coordinates in the normal basis and the bordering row's value, with the solution."""
        normal_part = vector[:-1] @ self._normal_basis
        tangent_factor = (vector[-1] - self._border @ normal_part) / (self._border @ self._tangent)
        vector[:] = normal_part + tangent_factor * self._tangent

    def evaluate_tests(self, point: CurvePoint, determinant: float) -> None:
        """Set STABILITY_SIGN of `point` from the noncritical eigenvalues, and its other test values to 0."""
        (eigenvalues,) = self._problem.backend.compute_spectra(self._point[None, :, None])
        point.test_values[:] = 0.0
        noncritical = sorted(eigenvalues, key=abs)[self._rank_deficiency :]
        point.test_values[STABILITY_SIGN] = 1.0 if is_stable(noncritical) else -1.0

    def find_event(self, before: Floats, after: Floats) -> tuple[int, float]:
        """Return NO_EVENT and no step limit, since special points are not detected on these curves."""
        return NO_EVENT, math.inf
