"""All branches of equilibria over one parameter: traced from seed points, and checked against the verified points."""

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.branches import border_collisions, piecewise_tracing
from continuation.branches.branch import SAME_POINT_TOLERANCE, BranchSet, TracedBranch
from continuation.branches.branch_tracer import MAX_STEP_SIZE, MULTIPLE_POINT_RADIUS, BranchTracer, trace_with_retries
from continuation.branches.heuristic_seeds import HeuristicSeeds
from continuation.branches.seeds import Seeds
from continuation.branches.verified_seeds import VerifiedSeeds
from continuation.equilibria import domain_boundary, search, special_points
from continuation.equilibria.special_points import BRANCH_POINT, FOLD, LocatedPoint
from continuation.interval import boxes
from continuation.problem import smooth_pieces
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure, merge_undecided_boxes


def find_branches(problem: Problem) -> BranchSet:
    """Return the branches and special points of `problem`, with a proof of completeness where one is possible."""
    if problem.field.is_smooth:
        return _find_smooth_branches(problem)
    pieces = smooth_pieces.find_smooth_pieces(problem)
    if pieces is None:
        result = piecewise_tracing.trace_branches(problem, HeuristicSeeds(problem).find_seed_points(), MAX_STEP_SIZE)
        return result._replace(proof_failure=ProofFailure.TOO_MANY_PIECES)
    return border_collisions.merge_branch_sets(problem, [(piece, _find_smooth_branches(piece)) for piece in pieces])


def _find_smooth_branches(problem: Problem) -> BranchSet:
    """Return the diagram of a smooth `problem`, tracing it again whenever the tracer finds new branch points."""
    seeds = VerifiedSeeds(problem) if len(problem.field.states) <= MAX_VERIFIED_STATES else HeuristicSeeds(problem)
    tracer, is_accepted = _trace_from_seeds(seeds)
    for _ in range(1, problem.backend.effort.max_switching_rounds):
        new_points = [p for p in tracer.registry.points if p.type == BRANCH_POINT and _is_new_branch_point(seeds, p)]
        if not new_points:
            break
        seeds.add_branch_points(new_points)
        tracer, is_accepted = _trace_from_seeds(seeds)

    unresolved = seeds.exclusion_boxes
    if len(unresolved):
        unresolved = unresolved[problem.is_possibly_feasible(unresolved)]
    if len(seeds.undecided_boxes):
        unresolved = np.concatenate([unresolved, merge_undecided_boxes(seeds.undecided_boxes, problem.scale)])
    failure = seeds.proof_failure or (None if is_accepted else ProofFailure.TRACE_MISMATCH)
    if failure in (ProofFailure.BUDGET_EXHAUSTED, ProofFailure.DEGENERATE):
        if degeneracy := tracer.diagnose_degeneracy():
            failure = degeneracy
        elif search.has_generic_continuum(problem):
            failure = ProofFailure.CONTINUUM
    branches, points = tracer.branches, tracer.registry.get_feasible_points()
    if failure is ProofFailure.NOT_SMOOTH:
        for boundary_problem in domain_boundary.build_boundary_problems(problem):
            new_branches, new_points = _trace_boundary_branches(boundary_problem)
            branches, points = branches + new_branches, special_points.sort_points(problem, points + new_points)
    return BranchSet(branches, points, unresolved, failure)


def _trace_boundary_branches(problem: Problem) -> tuple[list[TracedBranch], list[LocatedPoint]]:
    """Return the branches of a boundary `problem` that run along the domain boundary, and their special points."""
    tracer = _trace_from_seeds(VerifiedSeeds(problem))[0]
    # A branch that crosses the thin boundary layer is short.
    branches = [branch for branch in tracer.branches if np.ptp(branch.positions / problem.scale, axis=0).max() > 1e-3]
    positions = {tuple(row) for branch in branches for row in branch.positions[branch.is_special].tolist()}
    points = [p for p in tracer.registry.get_feasible_points() if tuple(p.position.tolist()) in positions]
    return branches, [point._replace(first_lyapunov=None) for point in points]


def _trace_from_seeds(seeds: Seeds) -> tuple[BranchTracer, bool]:
    """Trace the branches through `seeds`, and return the tracer and whether it was accepted.

    An attempt must agree with the known points. If the proof has already failed, the first attempt need not.
    """
    problem, seed_points = seeds.problem, seeds.find_seed_points()
    has_failed = seeds.proof_failure is not None
    branch_points = [special_points.build_branch_point(problem, position) for position in seeds.singular_points]
    hopf_points = [special_points.build_hopf_point(problem, position) for position in seeds.hopf_points]
    known_points = [LocatedPoint(FOLD, position) for position in seeds.folds]
    known_points += _drop_spurious_points(problem, branch_points) if has_failed else branch_points
    known_points += filter(None, hopf_points)

    def is_accepted(tracer: BranchTracer, attempt: int) -> bool:
        return (has_failed and attempt == 0) or (all(hopf_points) and _matches_seeds(seeds, tracer, len(known_points)))

    return trace_with_retries(problem, seed_points, MAX_STEP_SIZE, known_points, has_failed, is_accepted)


def _drop_spurious_points(problem: Problem, points: list[LocatedPoint]) -> list[LocatedPoint]:
    """Return the branch `points` without those that rounding error creates around a multiple one."""

    def rank_point(point: LocatedPoint) -> tuple[int, float]:
        # A spurious point can have the multiplicity of the true one, but its critical eigenvalues are larger.
        if point.multiplicity == 1:
            return -1, 0.0
        (eigenvalues,) = problem.backend.compute_spectra(point.position[None, :, None])
        return -point.multiplicity, sorted(map(abs, eigenvalues))[point.multiplicity - 1]

    selected: list[LocatedPoint] = []
    for point in sorted(points, key=rank_point):
        distances = [problem.compute_distances(p.position, point.position) for p in selected if p.multiplicity > 1]
        if all(distance > MULTIPLE_POINT_RADIUS for distance in distances):
            selected.append(point)
    return selected


def _matches_seeds(seeds: Seeds, tracer: BranchTracer, known_count: int) -> bool:
    """Return whether `tracer` reached each known fold and Hopf point exactly once, and found no other special point.

    The known points are the first `known_count` of its registry. Points in exclusion boxes are ignored.
    """
    if tracer.is_truncated:
        return False
    problem, points = seeds.problem, tracer.registry.points
    visits = zip(points[:known_count], tracer.registry.visit_counts, strict=False)
    missed = [point for point, count in visits if count != 1 and point.type != BRANCH_POINT]
    if missed:  # a branch stops at the bounds, and may not reach a point that lies on them
        interior = boxes.inflate_boxes(problem.box, -BOX_MARGIN * problem.scale)
        missed = [p for p in missed if boxes.contains_points(interior, p.position) and problem.is_feasible(p.position)]
    return not any(len(seeds.drop_excluded_points(point.position[None])) for point in missed + points[known_count:])


def _is_new_branch_point(seeds: Seeds, point: LocatedPoint) -> bool:
    """Return whether `point` is outside the exclusion box of every singular point with the same parameter value."""
    offsets = np.abs(seeds.singular_points[:, -1] - point.position[-1]) / seeds.problem.scale[-1]
    return not (boxes.contains_points(seeds.exclusion_boxes, point.position) & (offsets < SAME_POINT_TOLERANCE)).any()
