"""Unverified seed points, for problems that are too large for interval methods."""

import numpy as np

from continuation.branches.seeds import Seeds
from continuation.equilibria import deflation
from continuation.equilibria.special_points import LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure

_SLICE_FRACTIONS = (0.4537, 0.0, 1.0, 0.2113, 0.7887, 0.0917, 0.3342, 0.6175, 0.9083)  # of the parameter range
_BUDGET_FACTOR = 0.1
_BRANCH_SWITCH_OFFSET = 2e-3  # scaled distance from a branch point


class HeuristicSeeds(Seeds):
    """Equilibria that deflated Newton finds at a few parameter values and near branch points, without any proof."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, ProofFailure.TOO_MANY_STATES)
        fractions = np.array(_SLICE_FRACTIONS[: problem.backend.effort.seed_slice_count])
        values = problem.box[-1] @ [1 - fractions, fractions]
        self._seed_arrays = [deflation.find_unverified_roots(problem, value, _BUDGET_FACTOR) for value in values]

    def find_seed_points(self) -> Floats:
        """Return the equilibria found so far that are feasible and outside the exclusion boxes."""
        points = np.concatenate(self._seed_arrays)
        is_feasible = self.problem.is_possibly_feasible(self.problem.inflate_to_boxes(points))
        return self.drop_excluded_points(points[is_feasible])

    def add_branch_points(self, points: list[LocatedPoint]) -> None:
        """Record the branch `points`, and search for equilibria on the other branches through them."""
        super().add_branch_points(points)
        self._seed_arrays += [self._find_switching_seeds(point) for point in points]

    def _find_switching_seeds(self, point: LocatedPoint) -> Floats:
        """Return equilibria in the box at a short distance from the branch `point`, along its Jacobian's kernel."""
        problem, scale = self.problem, self.problem.backend.curve_scale
        eigenvalues, eigenvectors = problem.backend.compute_eigenpairs(point.position)
        kernel = eigenvectors[:, np.abs(eigenvalues).argsort()[: point.multiplicity]]
        kernel = np.linalg.qr((kernel.real + kernel.imag) / scale[:-1, None])[0].T
        if len(kernel) > 1:  # the branches have special directions, which Newton's method finds from random ones
            combinations = np.random.default_rng(0).normal(size=(6 * len(kernel), len(kernel))) @ kernel
            kernel = combinations / np.linalg.norm(combinations, axis=1, keepdims=True)
        borders, roots = np.column_stack([kernel, np.zeros(len(kernel))]), []
        for border in (*borders, *-borders):
            guess = point.position + _BRANCH_SWITCH_OFFSET * border * scale
            roots.append(deflation.find_hyperplane_roots(problem, guess, border))
        points = np.concatenate(roots)
        return points[boxes.contains_points(problem.box, points)]
