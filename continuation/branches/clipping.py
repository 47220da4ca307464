"""Clipping of branches to the box and the constraints, which the tracer may overshoot."""

from functools import partial

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.branch import TracedBranch, concatenate_branches
from continuation.branches.sign_changes import IntervalFunction, split_by_sign
from continuation.jit.arrays import Floats
from continuation.problem.problem import ConstraintType, Problem

_TERMINATION_REASONS = {
    ConstraintType.BOUND: TerminationReason.BOUNDS,
    ConstraintType.DOMAIN: TerminationReason.DOMAIN,
    ConstraintType.CLOSED_SWITCH: TerminationReason.BORDER,
    ConstraintType.OPEN_SWITCH: TerminationReason.BORDER,
}


def clip_branch(problem: Problem, branch: TracedBranch, is_in_box: bool) -> list[TracedBranch]:
    """Return the parts of `branch` that satisfy the constraints and, unless `is_in_box` already, lie in the box."""
    parts = [branch]
    if not is_in_box:
        for reason, axes in (TerminationReason.BOUNDS, slice(0, -1)), (TerminationReason.RANGE, slice(-1, None)):
            parts = _clip_by_sign(problem, parts, partial(_enclose_face_distance, problem, axes), False, reason)
    for index, kind in enumerate(problem.constraints.types):
        enclose = partial(_enclose_constraint, problem, index)
        parts = _clip_by_sign(problem, parts, enclose, kind is ConstraintType.OPEN_SWITCH, _TERMINATION_REASONS[kind])
    return parts


def _enclose_face_distance(problem: Problem, axes: slice, enclosures: Floats) -> Floats:
    """Return the range over each box of the scaled distance to the nearest face along `axes`; negative outside."""
    box, scale = problem.box[axes], problem.scale[axes, None]
    above, below = enclosures[:, axes] - box[:, :1], box[:, 1:] - enclosures[:, axes, ::-1]
    return np.asarray((np.minimum(above, below) / scale).min(axis=1))


def _enclose_constraint(problem: Problem, index: int, enclosures: Floats) -> Floats:
    """Return the range of constraint `index` over each box in `enclosures`."""
    return problem.enclose_constraints(enclosures)[:, index]


def _clip_by_sign(
    problem: Problem, branches: list[TracedBranch], enclose: IntervalFunction, is_strict: bool, reason: str
) -> list[TracedBranch]:
    """Return the parts of `branches` on which `enclose` is >= 0, or > 0 if `is_strict`; cut ends get `reason`."""
    clipped = []
    for positions, unstable_dimension, is_stable, is_special, (first_reason, last_reason) in branches:
        segments, parts = split_by_sign(problem, positions, enclose, is_strict), []
        for index, (points, rows, is_inserted, is_positive) in enumerate(segments):
            if not is_positive:
                continue
            # An inserted point has the stability of the preceding row, or of the next if that one is special.
            rows = np.minimum(rows + (is_inserted & is_special[rows]), len(positions) - 1)
            reasons = reason if index else first_reason, reason if index < len(segments) - 1 else last_reason
            if reason != TerminationReason.BORDER:  # move points onto a face that they exceed by rounding error
                inside = points.clip(*problem.box.T)
                points = np.where(np.abs(inside - points) < 1e-11 * (problem.scale + np.abs(points)), inside, points)
            stability = unstable_dimension[rows], is_stable[rows]
            parts.append(TracedBranch(points, *stability, is_special[rows] & ~is_inserted, reasons))
        if len(parts) > 1 and parts[0].termination_reasons[0] == TerminationReason.CLOSED:
            parts = [concatenate_branches(parts[-1], parts[0]), *parts[1:-1]]
        clipped += parts
    return clipped
