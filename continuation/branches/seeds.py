"""The interface of the searches that supply a diagram with seed points and known special points."""

from abc import ABC, abstractmethod

import numpy as np

from continuation.equilibria.singular_points import build_exclusion_boxes
from continuation.equilibria.special_points import LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure


class Seeds(ABC):
    """The points that are known before tracing, as rows, with an exclusion box around each singular point."""

    def __init__(self, problem: Problem, proof_failure: ProofFailure | None) -> None:
        self.problem, self.proof_failure = problem, proof_failure
        self.folds = self.hopf_points = self.singular_points = np.empty((0, len(problem.scale)))
        self.exclusion_boxes = self.undecided_boxes = np.empty((0, len(problem.scale), 2))

    @abstractmethod
    def find_seed_points(self) -> Floats:
        """Return equilibria from which to trace the branches."""

    def add_branch_points(self, points: list[LocatedPoint]) -> None:
        """Record branch `points` that the tracer found, so that the other branches through them get seed points."""
        self._add_singular_points(np.array([point.position for point in points]))

    def _add_singular_points(self, points: Floats) -> None:
        """Append `points` to the singular points, and rebuild the exclusion boxes."""
        self.singular_points = np.vstack([self.singular_points, points])
        self.exclusion_boxes = build_exclusion_boxes(self.singular_points, self.problem.scale)

    def drop_excluded_points(self, points: Floats, depth: float = 0.0) -> Floats:
        """Return `points` without those that lie at least the scaled `depth` inside an exclusion box."""
        if not len(self.exclusion_boxes):
            return points
        interiors = boxes.inflate_boxes(self.exclusion_boxes, -depth * self.problem.scale)
        return points[~boxes.contains_points(interiors, points[:, None]).any(axis=1)]
