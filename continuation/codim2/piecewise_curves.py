"""The two-parameter curves of a piecewise smooth problem: those of each smooth piece, clipped to its constraints."""

from typing import NamedTuple

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.branch_tracer import MULTIPLE_POINT_RADIUS
from continuation.codim2.smooth_curves import MAX_CODIM2_STEP_SIZE, SmoothCurveSet
from continuation.codim2.tracing import TracedCurve
from continuation.equilibria.special_points import LocatedPoint, select_feasible_points
from continuation.interval import boxes
from continuation.jit.arrays import Booleans, Floats
from continuation.problem import smooth_pieces
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure, merge_undecided_boxes

SPECIAL_POINT_MARGIN = 1e-11  # scaled: a special point this near the box is inside
_MIN_CURVE_EXTENT = 1e-6  # scaled: after a proof failure, a shorter curve is taken to lie in a continuum of equilibria


class CurveSet(NamedTuple):
    """The curves and codimension-two points of a problem; `proof_failure` is None if they are proven complete."""

    curves: list[TracedCurve]
    special_points: list[LocatedPoint]
    unresolved_boxes: Floats
    proof_failure: ProofFailure | None


def find_curves(problem: Problem) -> CurveSet | None:
    """Return all curves and special points of `problem`, or None if it has too many smooth pieces."""
    pieces = smooth_pieces.find_smooth_pieces(problem)
    if pieces is None:
        return None
    curves, points, undecided, failure = [], [], [np.empty((0, *problem.box.shape))], None
    for piece in pieces:
        curve_set = SmoothCurveSet(piece)
        for curve in _mark_joined_ends(piece, curve_set.curves):
            if not curve_set.proof_failure or _compute_extent(piece, curve) > _MIN_CURVE_EXTENT:
                curves += clip_to_constraints(piece, curve)
        points += curve_set.special_points
        undecided.append(curve_set.undecided_boxes)
        failure = failure or curve_set.proof_failure
    points = select_feasible_points(problem, points, SPECIAL_POINT_MARGIN)
    return CurveSet(curves, points, merge_undecided_boxes(np.concatenate(undecided), problem.scale), failure)


def _compute_extent(problem: Problem, curve: TracedCurve) -> float:
    """Return the scaled extent of `curve` in the parameter plane, which is 0 within a continuum of equilibria."""
    return float((np.ptp(curve.positions[:, -2:], axis=0) / problem.scale[-2:]).max())


def _mark_joined_ends(problem: Problem, curves: list[TracedCurve]) -> list[TracedCurve]:
    """Return `curves` with FAILED replaced by JOINED at each endpoint that is close to another curve.

    A defining system is singular where two curves meet, so the tracer stalls just before that point.
    """

    def get_reason(curve: TracedCurve, endpoint: int) -> str:
        others = [other.positions for other in curves if other is not curve]
        if curve.termination_reasons[endpoint] != TerminationReason.FAILED or not others:
            return curve.termination_reasons[endpoint]
        distances = problem.compute_distances(np.concatenate(others), curve.positions[-endpoint])
        is_joined = distances.min() < MULTIPLE_POINT_RADIUS + MAX_CODIM2_STEP_SIZE
        return TerminationReason.JOINED if is_joined else TerminationReason.FAILED

    return [curve._replace(termination_reasons=(get_reason(curve, 0), get_reason(curve, 1))) for curve in curves]


def split_by_mask(curve: TracedCurve, mask: Booleans, cut_reason: str) -> list[tuple[TracedCurve, int, int]]:
    """Return (segment, first row, last row) for each run of rows of `curve` in which `mask` is true.

    Where a run is cut, the segment includes one more row and terminates with `cut_reason`.
    """
    runs = np.diff(mask, prepend=False, append=False).nonzero()[0].reshape(-1, 2).tolist()
    segments, (first_reason, last_reason) = [], curve.termination_reasons
    for start, stop in runs:
        reasons = cut_reason if start else first_reason, cut_reason if stop < len(mask) else last_reason
        first, last = max(start - 1, 0), min(stop, len(mask) - 1)
        segments.append((curve.select_rows(slice(first, last + 1), reasons), first, last))
    return segments


def clip_to_constraints(problem: Problem, curve: TracedCurve) -> list[TracedCurve]:
    """Return the segments of `curve` that satisfy the constraints of `problem`, with linearly interpolated ends."""
    if not problem.constraints.types:
        return [curve]
    # Include the margins, so that the curve along a constraint itself is kept.
    enclosures = problem.enclose_constraints(problem.inflate_to_boxes(curve.positions))
    values = boxes.get_centers(enclosures) + problem.constraints.margins
    is_inside, segments = np.asarray((values >= 0).all(axis=1)), []
    for segment, first, last in split_by_mask(curve, is_inside, TerminationReason.BORDER):
        positions = segment.positions.copy()
        for k, outer, inner in ((0, first, first + 1), (-1, last, last - 1)):
            if not is_inside[outer]:
                is_violated = values[outer] < 0
                fractions = values[inner] / (values[inner] - values[outer] + ~is_violated)
                fraction = fractions[is_violated].min(initial=1.0)
                positions[k] = curve.positions[inner] + fraction * (curve.positions[outer] - curve.positions[inner])
        segments.append(segment._replace(positions=positions))
    return segments
