"""Continuation of branches from given equilibria, across the switching manifolds between smooth pieces."""

from collections.abc import Hashable

import numpy as np

from continuation.branches.border_collisions import get_border_endpoints, has_common_point, merge_branch_sets
from continuation.branches.branch import BranchSet
from continuation.branches.branch_tracer import trace_with_retries
from continuation.equilibria import deflation
from continuation.jit.arrays import Floats
from continuation.problem import smooth_pieces
from continuation.problem.problem import Problem

_MAX_CROSSINGS = 5000


def trace_branches(problem: Problem, seed_points: Floats, max_step_size: float) -> BranchSet:
    """Return the branches through the equilibria `seed_points`, without any claim that there are no others."""
    no_boxes = np.empty((0, *problem.box.shape))
    if problem.field.is_smooth:
        tracer = trace_with_retries(problem, seed_points, max_step_size)[0]
        return BranchSet(tracer.branches, tracer.registry.get_feasible_points(), no_boxes, None)

    seeds: dict[Hashable, Floats] = {}  # both by smooth piece
    parts: dict[Hashable, tuple[Problem, BranchSet]] = {}
    pending = list(seed_points)
    for _ in range(_MAX_CROSSINGS):
        if not pending:
            break
        point = pending.pop()
        for piece in smooth_pieces.find_pieces_at(problem, point):
            key = piece.field, piece.parameters.tobytes()
            if key in parts and any(has_common_point(problem, b.positions, point) for b in parts[key][1].branches):
                continue
            roots = deflation.project_points(piece, point[None], len(point) - 1)
            # Skip a piece that has no equilibrium at this point, or that was already traced from it.
            if not has_common_point(problem, roots, point) or (
                key in seeds and has_common_point(problem, seeds[key], roots)
            ):
                continue
            seeds[key] = np.vstack([seeds.get(key, roots[:0]), roots])
            tracer = trace_with_retries(piece, seeds[key], max_step_size)[0]
            branches = [branch for branch in tracer.branches if has_common_point(problem, branch.positions, seeds[key])]
            parts[key] = piece, BranchSet(branches, tracer.registry.get_feasible_points(), no_boxes, None)
            pending += get_border_endpoints(branches)
    return merge_branch_sets(problem, list(parts.values()))
