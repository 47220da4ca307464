"""Classification and deduplication of the special points at which the tracer's test functions vanish."""

import operator
from collections.abc import Sequence

import numpy as np

from continuation.branches.branch import SAME_POINT_TOLERANCE
from continuation.equilibria import singular_points, special_points
from continuation.equilibria.special_points import BRANCH_POINT, FOLD, HOPF, LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem import moore_system
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.equilibrium_curve import BRANCH_TEST, FOLD_TEST
from continuation.problem.problem import ROUNDING_TOLERANCE, Problem
from continuation.roots.root_search import RootSearch

_NOISE_RADIUS = 1e-2  # scaled: this near a branch point, rounding error may cause spurious events and stalls
_MULTIPLE_NOISE_RADIUS = 0.1  # the same for stalls near a multiple branch point
_POINT_TYPE_BY_TEST = {FOLD_TEST: FOLD, BRANCH_TEST: BRANCH_POINT}


class SpecialPointRegistry:
    """The distinct special points found so far. An event at one of the `known_points` resolves to that point."""

    def __init__(self, problem: Problem, known_points: Sequence[LocatedPoint]) -> None:
        self._problem, self._scale = problem, problem.backend.curve_scale
        self.points: list[LocatedPoint] = []
        self.visit_counts: list[int] = []  # how often the tracer reached each point
        self.has_unclassified_event = False  # whether a test function vanished where no special point was found
        self._scaled_positions: dict[str, dict[int, list[float]]] = {}  # by point type and index
        self._has_multiple_point = False
        for point in known_points:
            self._add_point(point)

    def register_event(self, position: Floats, test: int) -> LocatedPoint | None:
        """Return the special point at which the function `test` vanished at `position`, adding it if it is new.

        The result is None if the event is infeasible, spurious or cannot be classified.
        """
        point_type = _POINT_TYPE_BY_TEST.get(test, HOPF)
        index = self._find_nearest_index(position, SAME_POINT_TOLERANCE, point_type)
        if index is None:
            if not self._problem.is_feasible(position) or (point_type == FOLD and self._is_spurious_fold(position)):
                return None
            if point_type != FOLD and self._find_multiple_point(position, _NOISE_RADIUS):
                branch_point = self.find_branch_point(position, singular_points.EXCLUSION_RADIUS)
                if branch_point or point_type == BRANCH_POINT:
                    return branch_point
            point = self._classify_point(position.copy(), point_type)
            if point is None:
                self.has_unclassified_event = True
                return None
            index = self._find_nearest_index(point.position, SAME_POINT_TOLERANCE, point.type)
            if index is None:
                index = self._add_point(point)
        self.visit_counts[index] += 1
        return self.points[index]

    def find_branch_point(self, position: Floats, radius: float) -> LocatedPoint | None:
        """Return the nearest branch point within the scaled `radius` of `position`, or None."""
        index = self._find_nearest_index(position, radius, BRANCH_POINT)
        return None if index is None else self.points[index]

    def find_stall_point(self, endpoint: Floats) -> LocatedPoint | None:
        """Return the branch point near which the tracer stalled at `endpoint`, or None.

        With more symmetry, rounding error hides the branches at a greater distance: in a ring of n units, the
        eigenvalue that separates them decays like the distance to the power n - 2.
        """
        if point := self.find_branch_point(endpoint, _NOISE_RADIUS):
            return point
        if not (point := self._find_multiple_point(endpoint, _MULTIPLE_NOISE_RADIUS)):
            return None
        moduli = list(map(abs, self._problem.backend.compute_spectra(endpoint[None, :, None])[0]))
        return point if min(moduli) < 1e-6 * max(moduli) else None

    def _find_multiple_point(self, position: Floats, radius: float) -> LocatedPoint | None:
        """Return the nearest branch point within the scaled `radius` of `position` if it is multiple, else None."""
        point = self.find_branch_point(position, radius) if self._has_multiple_point else None
        return point if point and point.multiplicity > 1 else None

    def get_feasible_points(self) -> list[LocatedPoint]:
        """Return the points within the box and the constraints, sorted by parameter value."""
        return special_points.select_feasible_points(self._problem, self.points, 10 * ROUNDING_TOLERANCE)

    def _add_point(self, point: LocatedPoint) -> int:
        """Add `point` with no visits, and return its index."""
        index = len(self.points)
        self.points.append(point)
        self.visit_counts.append(0)
        self._scaled_positions.setdefault(point.type, {})[index] = (point.position / self._scale).tolist()
        self._has_multiple_point |= point.multiplicity > 1
        return index

    def _find_nearest_index(self, position: Floats, radius: float, point_type: str) -> int | None:
        """Return the index of the nearest point of `point_type` within the scaled `radius`, or None."""
        if point_type not in self._scaled_positions:
            return None
        nearest, scaled = None, (position / self._scale).tolist()
        for index, other in self._scaled_positions[point_type].items():
            if (distance := max(map(abs, map(operator.sub, scaled, other)))) < radius:
                nearest, radius = index, distance
        return nearest

    def _is_spurious_fold(self, fold: Floats) -> bool:
        """Return whether `fold` is near a branch point, where rounding can reverse the tangent, and is unverified.

        With too many states to verify it, it is spurious only within EXCLUSION_RADIUS of the branch point.
        """
        if not self.find_branch_point(fold, _NOISE_RADIUS):
            return False
        if len(fold) - 1 > MAX_VERIFIED_STATES:
            return bool(self.find_branch_point(fold, singular_points.EXCLUSION_RADIUS))
        problem = self._problem
        search = RootSearch(problem.bind_program(problem.field.fold_program), self._scale)
        search.search_boxes(boxes.from_centers(fold, SAME_POINT_TOLERANCE * self._scale)[None], min_width=1.0)
        return not len(search.roots)

    def _classify_point(self, position: Floats, point_type: str) -> LocatedPoint | None:
        """Return the special point for an event of `point_type` at `position`, which may be overwritten, or None.

        A Hopf event without an imaginary pair is treated as a possible branch point.
        """
        problem = self._problem
        if point_type == FOLD:
            return LocatedPoint(FOLD, position)
        if point_type == HOPF and (point := special_points.build_hopf_point(problem, position)):
            return point
        if not problem.backend.supports.defining_systems:
            return special_points.build_branch_point(problem, position)
        if point_type == BRANCH_POINT and moore_system.refine_branch_point(
            problem.program, problem.moore_program, len(problem.parameters), position, problem.scale
        ):
            return LocatedPoint(BRANCH_POINT, position)
        located = singular_points.locate_singular_point(problem, position)
        if located is None or np.abs((located - position) / self._scale).max() > 1e-4:
            return None
        return special_points.build_branch_point(problem, located)
