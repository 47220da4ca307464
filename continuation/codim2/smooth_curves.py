"""All two-parameter curves of one smooth problem, with their codimension-two points."""

import functools
import logging

import numpy as np

from continuation.branches import diagram
from continuation.codim2 import tracing
from continuation.codim2.bautin import build_bautin_condition
from continuation.codim2.levels import LevelSet, collect_level_sets, find_slice_seeds
from continuation.codim2.systems import DefiningSystem
from continuation.codim2.tracing import BAUTIN, BOGDANOV_TAKENS, CUSP, CUSP_TOLERANCE, DOUBLE_HOPF, ZERO_HOPF
from continuation.codim2.verified_seeds import VerifiedSeedSearch
from continuation.equilibria import search, singular_points
from continuation.equilibria.special_points import BRANCH_POINT, FOLD, HOPF, LocatedPoint, compute_singular_spectrum
from continuation.expression.evaluation import linearize_outputs
from continuation.expression.graph import Node, NodeTuple
from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES, build_determinant, build_hopf_conditions
from continuation.problem.problem import Problem
from continuation.problem.vector_field import VectorField
from continuation.roots.proof_failure import ProofFailure

MAX_CODIM2_STEP_SIZE = 1.5e-3  # scaled: shorter than on a branch, to keep chords within about 1e-6 of the curves
_EXCLUSION_RADIUS = 0.02  # scaled: interval search cannot decide boxes this close to a curve of branch points
# Scaled. Looser than on a branch, since a codimension-two point is located independently on each curve through it.
_SAME_CODIM2_POINT_TOLERANCE = 1e-6
_MAX_ATTEMPTS = 60  # to locate a branch point among the undecided boxes, in total
_MAX_ROUNDS = 4  # of tracing fold and Hopf curves from newly found special points

_log = logging.getLogger(__name__)


@functools.lru_cache(maxsize=64)
def _build_conditions(field: VectorField) -> tuple[Node, Node, NodeTuple]:
    """Build det J, the Hopf condition, and a tuple of expressions that are positive if the Hopf pair is imaginary.

    The tuple is empty for more than three states, where that expression is not simple.
    """
    jacobian, n = field.state_jacobian, len(field.states)
    hopf_condition, squared_frequency = build_hopf_conditions(jacobian) if n > 1 else (field.graph.get_constant(1),) * 2
    return build_determinant(jacobian), hopf_condition, (squared_frequency,) if n <= 3 else ()


@functools.lru_cache(maxsize=64)
def _build_double_zero_program(field: VectorField) -> Program:
    """Build the system for equilibria with a zero eigenvalue and two eigenvalues whose sum is zero."""
    return field.build_system(_build_conditions(field)[:2])


@functools.lru_cache(maxsize=64)
def _build_bautin_program(field: VectorField) -> Program:
    """Build the system for the Bautin points of a `field` with two states."""
    _, trace, squared_frequency = _build_conditions(field)
    return field.build_system([trace, build_bautin_condition(field)], squared_frequency)


class SmoothCurveSet:
    """The curves and special points of a smooth problem, computed on construction.

    `proof_failure` is None only if it is proven that there are no others.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._attempt_count = problem, 0
        self.curves: list[tracing.TracedCurve] = []
        self.special_points: list[LocatedPoint] = []
        self.proof_failure: ProofFailure | None = None
        self._empty_points = np.empty((0, len(problem.scale)))
        self.undecided_boxes = np.empty((0, *problem.box.shape))
        self._level_sets = collect_level_sets(problem)
        self._seeds: dict[object, list[Floats]] = {}  # keyed by bifurcation type or by level set
        n = len(problem.field.states)
        seed_failure = self._find_verified_seeds() if n <= MAX_VERIFIED_STATES else ProofFailure.TOO_MANY_STATES
        if seed_failure in (ProofFailure.TOO_MANY_STATES, ProofFailure.NOT_SMOOTH):
            self._find_heuristic_seeds()
        verified_count = len(self.special_points)
        self._trace_bifurcations(self._get_seeds(FOLD), self._get_seeds(HOPF))
        for level in self._level_sets:
            self._trace_level_set(level)
        if n > 2 and any(curve.type == HOPF for curve in self.curves):
            self.proof_failure = self.proof_failure or ProofFailure.HOPF_CURVE
        mismatch = ProofFailure.TRACE_MISMATCH if len(self.special_points) > verified_count else None
        self.proof_failure = seed_failure or self.proof_failure or mismatch

    def _find_verified_seeds(self) -> ProofFailure | None:
        """Find seeds and codimension-two points by interval methods; return why the proof failed, or None."""
        problem, field = self._problem, self._problem.field
        seed_search, state_count = VerifiedSeedSearch(problem, self._trace_branch_curves), len(field.states)
        if search.has_generic_continuum(problem):  # every point is singular, so seek no branch points
            seed_search.proof_failure, self._attempt_count = ProofFailure.CONTINUUM, _MAX_ATTEMPTS
        determinant, hopf_condition, inequalities = _build_conditions(field)
        _log.info("Searching for folds")
        folds = seed_search.find_seeds(determinant)
        self._seeds[FOLD] = list(folds.points)
        self._add_positions(CUSP, self._select_cusps(folds.program, folds.extrema))
        if state_count > 1:
            _log.info("Searching for Hopf points")
            if len(folds.points):
                self._add_double_zeros(seed_search.find_roots(problem.bind_program(_build_double_zero_program(field))))
            self._seeds[HOPF] = list(seed_search.find_seeds(hopf_condition, None, inequalities).points)
        if state_count == 2 and (self._seeds[HOPF] or self._get_positions(BOGDANOV_TAKENS).size):
            self._add_positions(BAUTIN, seed_search.find_roots(problem.bind_program(_build_bautin_program(field))))
        for level in self._level_sets:
            self._seeds[level] = list(seed_search.find_seeds(level.node, level.value).points)
        self.undecided_boxes = seed_search.undecided_boxes
        return seed_search.proof_failure

    def _find_heuristic_seeds(self) -> None:
        """Find seeds, without proof, from one-parameter diagrams along the edges of the parameter box and across it."""
        problem = self._problem
        for index, fraction in enumerate((0.0, 1.0, boxes.GENERIC_FRACTION, 0.2113, 0.7887)):
            _log.info("Searching for curves: parameter slice %d of 5", index + 1)
            for axis in (0, 1):
                value = float(problem.box[axis - 2] @ [1 - fraction, fraction])
                branch_set = diagram.find_branches(problem.fix_other_parameter(1 - axis, value))
                seeds: list[tuple[object, Floats]] = [(p.type, p.position) for p in branch_set.special_points]
                for key, point in seeds + find_slice_seeds(problem, self._level_sets, branch_set, axis, value):
                    self._seeds.setdefault(key, []).append(np.insert(point, len(point) - 1 + axis, value))
        for point in self._get_seeds(BRANCH_POINT):
            self._trace_new_branch_curve(point)

    def _get_seeds(self, key: object) -> Floats:
        """Return the seeds for `key`, a bifurcation type or a level set, as rows."""
        return np.vstack([self._empty_points, *self._seeds.get(key, ())])

    def _trace_bifurcations(self, fold_seeds: Floats, hopf_seeds: Floats) -> None:
        """Trace the fold and Hopf curves, repeating with each new special point as a seed of the curves through it."""
        problem = self._problem
        for _ in range(_MAX_ROUNDS):
            seeds = np.concatenate([fold_seeds, self._get_positions(BOGDANOV_TAKENS, ZERO_HOPF)])
            fold_result = tracing.trace_fold_curves(problem, seeds, MAX_CODIM2_STEP_SIZE)
            self._add_points(fold_result.special_points)
            seeds = np.concatenate([hopf_seeds, self._get_positions(ZERO_HOPF, DOUBLE_HOPF, BAUTIN)])
            hopf_result = tracing.trace_hopf_curves(
                problem, seeds, self._get_positions(BOGDANOV_TAKENS), MAX_CODIM2_STEP_SIZE
            )
            if all(point.type == BAUTIN for point in self._add_points(hopf_result.special_points)):
                break
        self._add_curves(fold_result)
        self._add_curves(hopf_result)

    def _trace_level_set(self, level: LevelSet) -> None:
        """Trace the curves of `level` from its seeds."""
        problem, seeds = self._problem, self._get_seeds(level)
        if len(seeds):
            system = DefiningSystem(level.bind_program(problem), problem.box, seeds, has_sign_symmetry=False)
            self._add_curves(tracing.trace_system(problem, level.type, system, MAX_CODIM2_STEP_SIZE))

    def _add_curves(self, result: tracing.CurveTraceResult) -> None:
        """Store the curves of `result`, and record a proof failure if it is not valid."""
        self.curves += result.curves
        if not result.is_valid:
            self.proof_failure = ProofFailure.TRACE_MISMATCH

    def _get_positions(self, *types: str) -> Floats:
        """Return the positions of the special points of the given `types`, as rows."""
        return np.vstack([self._empty_points, *(p.position for p in self.special_points if p.type in types)])

    def _add_positions(self, point_type: str, positions: Floats) -> None:
        """Add a special point of `point_type` at each of `positions` whose eigenvalues confirm that type."""
        points = (tracing.build_special_point(self._problem, point_type, position) for position in positions)
        self._add_points(list(filter(None, points)))

    def _add_points(self, points: list[LocatedPoint]) -> list[LocatedPoint]:
        """Store those of `points` that are feasible and not yet known, and return them."""
        problem, old_count = self._problem, len(self.special_points)
        for point in points:
            distances = problem.compute_distances(self._get_positions(point.type), point.position)
            if not (distances < _SAME_CODIM2_POINT_TOLERANCE).any() and problem.is_feasible(point.position):
                self.special_points.append(point)
        return self.special_points[old_count:]

    def _select_cusps(self, program: Program, extrema: Floats) -> Floats:
        """Return those of `extrema` at which the tangent of the fold curve `program` has no parameter component."""
        jacobians = linearize_outputs(program, extrema)[1] * self._problem.scale
        tangents = np.linalg.svd(jacobians / np.abs(jacobians).max(axis=2, keepdims=True))[2][:, -1]
        return np.asarray(extrema[np.abs(tangents[:, -2:]).max(axis=1) < 1e-3 * CUSP_TOLERANCE])

    def _add_double_zeros(self, points: Floats) -> None:
        """Classify and add `points`, which have a zero eigenvalue and two eigenvalues whose sum is zero.

        The two are both zero (Bogdanov-Takens), imaginary (zero-Hopf), or real (a neutral saddle, which is skipped).
        """
        for point in points:
            _, zero_count = compute_singular_spectrum(self._problem, point)
            self._add_positions(BOGDANOV_TAKENS if zero_count > 1 else ZERO_HOPF, point[None])

    def _trace_branch_curves(self, undecided: Floats, is_coarse: bool) -> Floats:
        """Trace curves of branch points found in the boxes `undecided`, and return the boxes not close to any."""
        problem, rng = self._problem, np.random.default_rng(0)
        undecided = self._exclude_branch_curves(undecided, _EXCLUSION_RADIUS)
        failure_count, region = 0, problem.search_box
        while len(undecided) and failure_count < (2 if is_coarse else 4) and self._attempt_count < _MAX_ATTEMPTS:
            self._attempt_count += 1
            seed = singular_points.locate_singular_point(problem, boxes.get_centers(rng.choice(undecided)))
            if seed is not None and boxes.contains_points(region, seed) and self._trace_new_branch_curve(seed):
                undecided = self._exclude_branch_curves(undecided, _EXCLUSION_RADIUS)
            else:
                failure_count += 1
        return undecided

    def _trace_new_branch_curve(self, seed: Floats) -> bool:
        """Trace the curve of branch points through `seed` unless it is known; return whether it was new."""
        if not len(self._exclude_branch_curves(self._problem.inflate_to_boxes(seed[None]), 2 * MAX_CODIM2_STEP_SIZE)):
            return False
        self._add_curves(tracing.trace_branch_point_curve(self._problem, seed, MAX_CODIM2_STEP_SIZE))
        return True

    def _exclude_branch_curves(self, enclosures: Floats, distance: float) -> Floats:
        """Return the `enclosures` that are wide, or further than the scaled `distance` from all branch point curves."""
        scale = self._problem.scale
        branch_positions = [curve.positions / scale for curve in self.curves if curve.type == BRANCH_POINT]
        if not branch_positions:
            return enclosures
        from scipy.spatial import KDTree

        centers = boxes.get_centers(enclosures) / scale
        nearest, _ = KDTree(np.concatenate(branch_positions)).query(centers, p=np.inf, distance_upper_bound=distance)
        is_wide = (boxes.get_widths(enclosures) > 2 * _EXCLUSION_RADIUS * scale).any(axis=1)
        return enclosures[(nearest > distance) | is_wide]
