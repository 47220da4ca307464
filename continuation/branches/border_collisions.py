"""Merging of the diagrams of smooth pieces, and detection of border collisions on the switching manifolds."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from continuation.arclength.bisection import bisect_boundary
from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.branch import (
    SAME_POINT_TOLERANCE,
    BranchSet,
    TracedBranch,
    concatenate_branches,
    insert_special_point,
)
from continuation.equilibria import deflation, special_points
from continuation.equilibria.boundary_equilibria import (
    compute_effective_spectrum,
    has_jacobian_jump,
    is_equilibrium,
    is_on_switch,
)
from continuation.equilibria.special_points import BORDER_COLLISION, BRANCH_POINT, FOLD, HOPF, LocatedPoint
from continuation.jit.arrays import Floats
from continuation.linalg.stability import count_unstable, is_stable
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure

_POINT_BRANCH_EXTENT = 1e-11  # scaled: a shorter branch is a single point with rounding error
_BranchEnds = list[tuple[int, int]]  # pairs (branch index, end), where end is 0 for the first row and 1 for the last


def merge_branch_sets(problem: Problem, parts: Sequence[tuple[Problem, BranchSet]]) -> BranchSet:
    """Return the diagram of the piecewise smooth `problem`, from pairs of a smooth piece and its diagram."""
    points: list[LocatedPoint] = []
    for _, part in parts:
        points += [p for p in part.special_points if _find_point_index(problem, points, p.position) is None]
    corrected = [_correct_stability(problem, piece, b, points) for piece, part in parts for b in part.branches]
    branches = drop_point_branches(problem, [branch for branch, _ in corrected])
    # A piece's special point on a switching manifold counts only if the full system has an equilibrium there.
    points = [p for p in points if any(has_common_point(problem, branch.positions, p.position) for branch in branches)]
    _join_branches(problem, branches, points)
    unresolved = np.concatenate([np.empty((0, *problem.box.shape)), *(part.unresolved_boxes for _, part in parts)])
    failure = next((part.proof_failure for _, part in parts if part.proof_failure), None)
    if not failure and any(has_focus for _, has_focus in corrected):
        failure = ProofFailure.BOUNDARY_FOCUS
    return BranchSet(branches, special_points.sort_points(problem, points), unresolved, failure)


def has_common_point(problem: Problem, points: Floats, others: Floats) -> bool:
    """Return whether a row of `points` coincides with `others`, which is one point or rows of points."""
    return bool((problem.compute_distances(points[:, None], others) < SAME_POINT_TOLERANCE).any())


def get_border_endpoints(branches: list[TracedBranch]) -> list[Floats]:
    """Return the endpoints of `branches` that lie on a switching manifold."""
    return [b.positions[-k] for b in branches for k in (0, 1) if b.termination_reasons[k] == TerminationReason.BORDER]


def _find_point_index(problem: Problem, points: Sequence[LocatedPoint], position: Floats) -> int | None:
    """Return the index of the first of `points` that coincides with `position`, or None."""
    near = (k for k, p in enumerate(points) if problem.compute_distances(p.position, position) < SAME_POINT_TOLERANCE)
    return next(near, None)


def drop_point_branches(problem: Problem, branches: list[TracedBranch]) -> list[TracedBranch]:
    """Return `branches` without those that consist of a single point of another branch."""
    is_point = [problem.compute_distances(b.positions, b.positions[0]).max() < _POINT_BRANCH_EXTENT for b in branches]
    selected = [branch for branch, is_single in zip(branches, is_point, strict=True) if not is_single]
    for branch in compress(branches, is_point):
        if not any(has_common_point(problem, other.positions, branch.positions[0]) for other in selected):
            selected.append(branch)
    return selected


def _join_branches(problem: Problem, branches: list[TracedBranch], points: list[LocatedPoint]) -> None:
    """Join `branches` that meet in pairs on a switching manifold, and add border collisions to `points`, in place."""
    endpoints = get_border_endpoints(branches)
    while endpoints:
        position = endpoints[0].copy()
        endpoints = [p for p in endpoints if problem.compute_distances(p, position) >= SAME_POINT_TOLERANCE]
        incident = [
            (index, end)
            for index, branch in enumerate(branches)
            for end in (0, 1)
            if branch.termination_reasons[end] in (TerminationReason.BORDER, TerminationReason.DOMAIN)
            and problem.compute_distances(branch.positions[-end], position) < SAME_POINT_TOLERANCE
        ]
        if len(incident) != 2 or has_jacobian_jump(problem, position):
            _mark_border_collision(problem, branches, incident, points, position)
        else:
            _drop_one_sided_fold(problem, branches, incident, points)
        if len(incident) == 2:
            (first, first_end), (second, second_end) = incident
            if first == second:
                branches[first] = branches[first]._replace(termination_reasons=(TerminationReason.CLOSED,) * 2)
            else:
                before = branches[first] if first_end else branches[first].reverse_rows()
                after = branches[second].reverse_rows() if second_end else branches[second]
                branches[first] = concatenate_branches(before, after)
                del branches[second]


def _drop_one_sided_fold(
    problem: Problem, branches: list[TracedBranch], incident: _BranchEnds, points: list[LocatedPoint]
) -> None:
    """Remove a fold at the two `incident` ends from `points` and `branches`, unless the joined branch turns there.

    Each piece may have a fold on the switching manifold while the branch passes through, as for p - x |x|.
    """
    (index, end), _ = incident
    point_index = _find_point_index(problem, points, branches[index].positions[-end])
    if point_index is None or points[point_index].type != FOLD:
        return
    is_above = []
    for index, end in incident:
        offsets = branches[index].positions[:: 1 - 2 * end, -1] - points[point_index].position[-1]
        is_above.append(
            offsets[(np.abs(offsets) > special_points.SAME_PARAMETER_VALUE * problem.scale[-1]).argmax()] > 0
        )
    if is_above[0] != is_above[1]:
        del points[point_index]
        for index, end in incident:
            branch = branches[index].reverse_rows() if end else branches[index]  # a view of the same rows
            regular_row = (~branch.is_special).argmax()
            branch.is_stable[:regular_row], branch.is_special[:regular_row] = branch.is_stable[regular_row], False
            branch.unstable_dimension[:regular_row] = branch.unstable_dimension[regular_row]


def _mark_border_collision(
    problem: Problem, branches: list[TracedBranch], incident: _BranchEnds, points: list[LocatedPoint], position: Floats
) -> None:
    """Add a border collision at `position` to `points`, and mark the `incident` ends of `branches` as special.

    It replaces any special point at that position, except a branch point.
    """
    point_index = _find_point_index(problem, points, position)
    if point_index is None:
        points.append(LocatedPoint(BORDER_COLLISION, position))
    elif points[point_index].type != BRANCH_POINT:  # a fold or Hopf point of one piece exists on one side only
        points[point_index] = LocatedPoint(BORDER_COLLISION, position)
    for index, end in incident:
        branch = branches[index]
        branch.positions[-end] = points[-1 if point_index is None else point_index].position
        branch.is_special[-end], branch.is_stable[-end] = True, False


def _correct_stability(
    problem: Problem, piece: Problem, branch: TracedBranch, points: list[LocatedPoint]
) -> tuple[TracedBranch, bool]:
    """Correct the stability where `branch` lies in a switching manifold, and update `points` in place.

    Return the corrected branch, and whether it has a focus with a discontinuous Jacobian. There a Hopf point of
    `piece` is not one of `problem`, and a change of stability is not verified.
    """
    on_switch = is_on_switch(piece, piece.inflate_to_boxes(branch.positions))
    if not (on_switch[:-1] & on_switch[1:]).any():
        return branch, False
    for point in list(points):
        row, is_new = _find_branch_row(piece, branch, point.position)
        if row is None:
            continue
        if point.type == HOPF and is_on_switch(piece, piece.inflate_to_boxes(point.position[None]))[0]:
            index = next(k for k, other in enumerate(points) if other is point)
            points[index] = point._replace(first_lyapunov=None)  # the coefficient needs third derivatives
            if has_jacobian_jump(problem, point.position):
                del points[index]
                branch.is_special[row] &= is_new
                continue
        if is_new:
            branch = insert_special_point(branch, row, point.position)
        branch.is_special[row], branch.is_stable[row] = True, False

    has_focus = False
    on_switch = is_on_switch(piece, piece.inflate_to_boxes(branch.positions)) & ~branch.is_special
    for row in on_switch.nonzero()[0].tolist():
        eigenvalues = compute_effective_spectrum(problem, branch.positions[row])
        branch.is_stable[row], branch.unstable_dimension[row] = _classify_stability(eigenvalues)
        has_focus = has_focus or (eigenvalues[0].imag != 0 and has_jacobian_jump(problem, branch.positions[row]))
    changes = (np.diff(branch.unstable_dimension) != 0) | np.diff(branch.is_stable)
    for row in (changes & on_switch[:-1] & on_switch[1:]).nonzero()[0].tolist()[::-1]:
        position = _bisect_stability_change(problem, piece, *branch.positions[row : row + 2])
        if not any(problem.compute_distances(p.position, position) < 1e-6 for p in points):
            points.append(LocatedPoint(BORDER_COLLISION, position))
            branch = insert_special_point(branch, row + 1, position)
    return branch, has_focus


def _classify_stability(eigenvalues: Sequence[complex]) -> tuple[bool, int]:
    """Return whether `eigenvalues`, sorted by decreasing real part, are stable, and the unstable dimension."""
    return is_stable(eigenvalues[:1]), count_unstable(eigenvalues)


def _find_branch_row(piece: Problem, branch: TracedBranch, position: Floats) -> tuple[int | None, bool]:
    """Return (row, False) if `position` is a row of `branch`, or (row, True) if it is to be inserted before that row.

    The row is None if `position` is not on the branch.
    """
    distances = np.linalg.norm((branch.positions - position) / piece.scale, axis=1)
    if distances.min() < SAME_POINT_TOLERANCE:
        return int(distances.argmin()), False
    steps = np.linalg.norm(np.diff(branch.positions, axis=0) / piece.scale, axis=1)
    (bracketing,) = (distances[:-1] + distances[1:] < 1.001 * steps).nonzero()
    is_root = is_equilibrium(piece, position)
    return (int(bracketing[0]) + 1 if len(bracketing) and is_root else None), True


def _bisect_stability_change(problem: Problem, piece: Problem, before: Floats, after: Floats) -> Floats:
    """Return the point of the branch between `before` and `after` at which the effective stability changes."""
    fixed_index = int(np.abs((after - before) / piece.scale).argmax())
    initial_stability = _classify_stability(compute_effective_spectrum(problem, before))

    def compute_midpoint(first: Floats, second: Floats) -> Floats:
        midpoint = 0.5 * (first + second)
        (projected,) = deflation.project_points(piece, midpoint[None], fixed_index)
        return np.asarray(projected if np.isfinite(projected).all() else midpoint)

    def is_unchanged(point: Floats) -> bool:
        return _classify_stability(compute_effective_spectrum(problem, point)) == initial_stability

    return bisect_boundary(before, after, compute_midpoint, is_unchanged, 32)[1]
