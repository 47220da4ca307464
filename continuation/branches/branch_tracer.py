"""Tracing of equilibrium branches from seed points, and classification of their endpoints."""

from collections.abc import Callable, Sequence

import numpy as np

from continuation.arclength.curve_protocol import NO_EVENT
from continuation.arclength.curve_tracer import CurvePath, CurveTracer
from continuation.arclength.step_control import CLOSED, FACE_TOLERANCE, JOINED, LEFT_BOX
from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.border_collisions import drop_point_branches
from continuation.branches.branch import SAME_POINT_TOLERANCE, TracedBranch, insert_special_point
from continuation.branches.clipping import clip_branch
from continuation.branches.special_point_registry import SpecialPointRegistry
from continuation.equilibria import domain_boundary, singular_points
from continuation.equilibria.special_points import LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Booleans, Floats, Integers
from continuation.jit.decorators import jit_kernel
from continuation.linalg.stability import IMAGINARY_AXIS_TOLERANCE
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.equilibrium_curve import BRANCH_TEST, FIRST_GROWTH_TEST, FOLD_TEST
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure

MAX_STEP_SIZE = 0.02  # scaled
MULTIPLE_POINT_RADIUS = 2e-3  # scaled: this near a multiple branch point, rounding error hides its branches
_VERTICAL_TOLERANCE = 1e-9  # a tangent with a smaller parameter component belongs to a continuum
# For each tracing attempt, the limits on any step and on a step across a branch point.
_ATTEMPT_STEPS = ((np.inf, 3e-4), (2e-3, 3e-6), (1e-4, 1e-8))

BranchArrays = tuple[Floats, Integers, Booleans, Booleans]  # the array fields of a TracedBranch


@jit_kernel
def _fill_branch_arrays(
    path: Floats, tests: Floats, events: Integers, scale: Floats, box: Floats, rows: BranchArrays
) -> bool:
    """Fill `rows` from a scaled `path`, with every event marked as special; return whether all points are in `box`."""
    positions, unstable, is_stable, is_special = rows
    is_in_box = True
    for k in range(len(path)):
        for j in range(len(scale)):
            positions[k, j] = path[k, j] * scale[j]
            is_in_box &= box[j, 0] <= positions[k, j] <= box[j, 1]
        unstable[k], is_special[k] = 0, events[k] != NO_EVENT
        is_stable[k] = tests[k, FIRST_GROWTH_TEST] < -IMAGINARY_AXIS_TOLERANCE
        for j in range(FIRST_GROWTH_TEST, tests.shape[1]):
            unstable[k] += tests[k, j] > IMAGINARY_AXIS_TOLERANCE
    return is_in_box


def _is_vertical(path: CurvePath, row: int) -> bool:
    """Return whether the parameter is constant over a scaled distance of 1e-3 before or after `row`."""
    offsets = np.abs(path.positions - path.positions[row])
    distant_rows = (offsets.max(axis=1) > 1e-3).nonzero()[0]
    nearest = [*distant_rows[distant_rows < row][-1:], *distant_rows[distant_rows > row][:1]]
    return bool((offsets[nearest, -1] < 1e-13).any())


def _compute_masked_length(path: CurvePath, mask: Booleans) -> float:
    """Return the total length of the steps of `path` that have `mask` true at both endpoints."""
    steps = np.diff(path.positions, axis=0)[mask[1:] & mask[:-1]]
    return float(np.linalg.norm(steps, axis=1).sum())


class BranchTracer:
    """The branches through a set of seed points, each traced once, and their special points."""

    def __init__(
        self,
        problem: Problem,
        seed_points: Floats,
        known_points: Sequence[LocatedPoint],
        max_step_size: float,
        max_crossing_step: float,
        allow_continua: bool,
    ) -> None:
        """Trace the branches. `allow_continua` lets a branch be vertical, that is, lie at one parameter value."""
        self._problem, self._scale, self._allow_continua = problem, problem.backend.curve_scale, allow_continua
        self.branches: list[TracedBranch] = []
        self.registry = SpecialPointRegistry(problem, known_points)
        self.has_path_jump = False  # whether the tracer jumped between branches, or failed on one
        self.is_truncated = False  # whether a branch stopped at a domain boundary, or before a multiple branch point
        self._paths: list[CurvePath] = []

        vertical_tolerance = _VERTICAL_TOLERANCE if allow_continua else 0.0
        curve, test_count = problem.backend.create_branch_curve(max_crossing_step, vertical_tolerance)
        box = problem.box / self._scale[:, None]
        tracer = CurveTracer(curve, test_count, box, seed_points / self._scale, max_step_size)
        for index in range(len(seed_points)):
            if not tracer.has_visited(index):
                if (path := tracer.trace_curve(index)) is None:
                    self.has_path_jump = True
                else:
                    self._paths.append(path)
                    self.branches += self._convert_path(path)
        self.has_path_jump |= self.registry.has_unclassified_event
        if len(self.branches) > 1 and any(len(branch.is_stable) < 4 for branch in self.branches):
            self.branches = drop_point_branches(problem, self.branches)

    def _convert_path(self, path: CurvePath) -> list[TracedBranch]:
        """Register the special points of `path`, and return its parts within the box and the constraints."""
        count, problem = len(path.events), self._problem
        positions, unstable = np.empty(path.positions.shape), np.empty(count, np.int64)
        is_stable, is_special = np.empty(count, np.bool_), np.empty(count, np.bool_)
        rows = positions, unstable, is_stable, is_special
        is_in_box = _fill_branch_arrays(*path[:3], self._scale, problem.inflated_box, rows)
        # Register branch points first, so that spurious events near them can be recognized.
        for _, row in sorted([(path.events.item(row) != BRANCH_TEST, row) for row in is_special.nonzero()[0].tolist()]):
            test = path.events.item(row)
            is_noise = self._allow_continua and test == FOLD_TEST and _is_vertical(path, row)
            point = None if is_noise else self.registry.register_event(positions[row], test)
            if point is None:
                is_special[row] = False
                continue
            positions[row], is_stable[row] = point.position, False
            unstable[row] = min(unstable.item(max(row - 1, 0)), unstable.item(min(row + 1, count - 1)))
        reasons = (
            self._classify_termination(path.stop_codes[0], positions[0]),
            self._classify_termination(path.stop_codes[1], positions[-1]),
        )
        branch = TracedBranch(*rows, reasons)
        if TerminationReason.JOINED in reasons:
            branch = self._extend_to_branch_points(branch, path.stop_codes)
        if problem.field.has_radicals:
            branch = self._end_at_domain_boundary(branch)
            is_in_box = bool(boxes.contains_points(problem.inflated_box, branch.positions).all())
        is_in_box |= not problem.backend.supports.interval_proofs
        if is_in_box and not problem.constraints.types:
            return [branch]
        return clip_branch(problem, branch, is_in_box) if count > 1 else []

    def _extend_to_branch_points(self, branch: TracedBranch, stop_codes: tuple[int, int]) -> TracedBranch:
        """Return `branch` with each end that stalled near a branch point moved onto that point.

        The rows closest to the point are dropped, since the tracer may have left the branch there.
        """
        for stop_code in stop_codes:
            branch = branch.reverse_rows()
            has_stalled = branch.termination_reasons[1] == TerminationReason.JOINED and stop_code != JOINED
            if has_stalled and (point := self.registry.find_stall_point(branch.positions[-1])):
                offsets = np.abs((branch.positions - point.position) / self._scale).max(axis=1)
                (distant_rows,) = (offsets > (1e-6 if point.multiplicity == 1 else MULTIPLE_POINT_RADIUS)).nonzero()
                row_count = distant_rows[-1] + 1 if len(distant_rows) else 1
                branch = branch.select_rows(slice(row_count), branch.termination_reasons)
                branch = insert_special_point(branch, row_count, point.position)
        return branch

    def diagnose_degeneracy(self) -> ProofFailure | None:
        """Return CONTINUUM if a branch is vertical, CENTERS if an eigenvalue stays on the imaginary axis, else None."""
        for path in self._paths:
            if _compute_masked_length(path, path.test_values[:, FOLD_TEST] == 0) > MULTIPLE_POINT_RADIUS:
                return ProofFailure.CONTINUUM
            is_on_axis = abs(path.test_values[:, FIRST_GROWTH_TEST:]).min(axis=1) < IMAGINARY_AXIS_TOLERANCE
            if _compute_masked_length(path, is_on_axis) > MULTIPLE_POINT_RADIUS:
                return ProofFailure.CENTERS
        return None

    def _classify_termination(self, stop_code: int, position: Floats) -> TerminationReason:
        """Return the reason for the tracer's `stop_code` at `position`, and update `has_path_jump` and `is_truncated`.

        A `position` within rounding error of the face through which the branch left is moved onto it, in place.
        """
        problem = self._problem
        if stop_code >= LEFT_BOX:
            axis = stop_code - LEFT_BOX
            value, (low, high) = position.item(axis), problem.bounds[axis]
            face = low if value - low < high - value else high
            if abs(value - face) < FACE_TOLERANCE * (high - low + abs(face)):
                position[axis] = face  # removes the rounding error of the scaling
            elif abs(value - face) > SAME_POINT_TOLERANCE * self._scale[axis] + FACE_TOLERANCE * abs(face):
                self.has_path_jump = True
            return TerminationReason.RANGE if axis == len(position) - 1 else TerminationReason.BOUNDS
        if stop_code == CLOSED:
            return TerminationReason.CLOSED
        if stop_code == JOINED:
            self.has_path_jump = True
            return TerminationReason.JOINED
        if not problem.is_feasible(position):
            return TerminationReason.BORDER
        if self.registry.find_branch_point(position, singular_points.EXCLUSION_RADIUS):
            return TerminationReason.JOINED
        if not problem.is_smooth_near(position[None, :, None], 1e-6)[0]:
            self.is_truncated = True
            return TerminationReason.DOMAIN
        if (point := self.registry.find_stall_point(position)) and point.multiplicity > 1:
            self.is_truncated = True
            return TerminationReason.JOINED
        self.has_path_jump = True
        return TerminationReason.FAILED

    def _end_at_domain_boundary(self, branch: TracedBranch) -> TracedBranch:
        """Return `branch` with each end near a domain boundary replaced by the exact boundary point.

        A derivative is infinite there, so the last steps are unreliable and the point needs its own defining system.
        """
        (smooth_rows,) = self._problem.is_smooth_near(branch.positions[..., None], 1e-10).nonzero()
        for _ in range(2):  # each end in turn is the last
            last, (first_reason, last_reason) = len(branch.is_stable) - 1, branch.termination_reasons
            if len(smooth_rows) and (smooth_rows[-1] < last or last_reason == TerminationReason.DOMAIN):
                endpoint = domain_boundary.locate_boundary_point(self._problem, branch.positions[smooth_rows[-1]])
                if endpoint is not None and np.abs((endpoint - branch.positions[-1]) / self._scale).max() < 1e-3:
                    rows = np.append(np.arange(smooth_rows[-1] + 1), smooth_rows[-1])
                    branch = branch.select_rows(rows, (first_reason, TerminationReason.DOMAIN))
                    branch.positions[-1] = endpoint
            branch, smooth_rows = branch.reverse_rows(), len(branch.is_stable) - 1 - smooth_rows[::-1]
        return branch


def trace_with_retries(
    problem: Problem,
    seed_points: Floats,
    max_step_size: float,
    known_points: Sequence[LocatedPoint] = (),
    allow_continua: bool = False,
    is_accepted: Callable[[BranchTracer, int], bool] | None = None,
) -> tuple[BranchTracer, bool]:
    """Trace the branches through `seed_points` with decreasing step limits, until an attempt succeeds.

    An attempt succeeds if it has no path jump and satisfies `is_accepted(tracer, attempt_index)`, if that is given.
    Return its tracer and True, or if none succeeds, the first tracer and False.
    """
    attempt_count, tracers = problem.backend.effort.max_tracing_attempts, []
    if len(problem.field.states) > 2 * MAX_VERIFIED_STATES:
        attempt_count = min(attempt_count, 2)
    for index, (step_limit, max_crossing_step) in enumerate(_ATTEMPT_STEPS[:attempt_count]):
        max_step = min(max_step_size, step_limit)
        tracer = BranchTracer(problem, seed_points, known_points, max_step, max_crossing_step, allow_continua)
        if not tracer.has_path_jump and (is_accepted is None or is_accepted(tracer, index)):
            return tracer, True
        tracers.append(tracer)
    return tracers[0], False
