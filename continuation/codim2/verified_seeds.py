"""Seed points on all curves f = c = 0 in a box, found by interval arithmetic.

Such a curve either meets a face of the box or a constraint, or is closed and so has a point where a given linear
function of the parameters is extremal. Both kinds of point are roots of square systems.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from continuation.codim2.systems import GENERIC_DIRECTION
from continuation.expression.derivatives import build_jacobian
from continuation.expression.graph import Node, NodeTuple
from continuation.expression.program import Program, assemble_program, bind_parameters
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem.bifurcation_conditions import build_determinant
from continuation.problem.problem import Problem
from continuation.problem.vector_field import VectorField
from continuation.roots.proof_failure import ProofFailure, diagnose_failure, merge_undecided_boxes
from continuation.roots.root_search import RootSearch

_MIN_WIDTHS = (2e-2, 2e-3, 1e-5, 1e-10)  # scaled, for successive passes, each followed by branch point exclusion
_REDUCED_BUDGET_FACTOR = 0.02  # applies once the proof has failed
_FALLBACK_FRACTIONS = (np.arange(8) + boxes.GENERIC_FRACTION) / 8  # positions of slices through the parameter ranges


class CurveSeeds(NamedTuple):
    """Points on the curves of one condition, with the system that defines those curves."""

    program: Program  # f = 0 and c = level
    points: Floats
    extrema: Floats  # the points at which the linear function is extremal


@functools.lru_cache(maxsize=256)
def _build_seed_programs(
    field: VectorField, condition: Node, inequalities: NodeTuple, is_derivative: bool
) -> list[Program]:
    """Build the system f = 0, `condition` = level, then its extensions for the extrema and for each constraint.

    `is_derivative` is whether `condition` contains derivatives of f.
    """
    level, *direction = field.graph.add_inputs(3)
    rows = build_jacobian([*field.equations, condition], field.unknowns)
    extremum = build_determinant([[*row[:-2], row[-2] * direction[0] + row[-1] * direction[1]] for row in rows])
    unknowns, parameters = field.unknowns, [*field.parameters, level, *direction]
    # Only outputs before `split` prune where they are undefined; a derivative may be undefined where f is not.
    split = len(field.equations) + (not is_derivative)
    base = [*field.equations, condition - level]
    return [
        assemble_program(unknowns, parameters, system[:split], system[split:], inequalities, field.constraints)
        for system in (base, *([*base, extra] for extra in (extremum, *field.constraints)))
    ]


class VerifiedSeedSearch:
    """An interval search for seeds, which accumulates its proof failure and its undecided boxes."""

    def __init__(self, problem: Problem, exclude_branch_curves: Callable[[Floats, bool], Floats]) -> None:
        """Prepare a search in the box of `problem`.

        `exclude_branch_curves(boxes, is_coarse)` returns those of the undecided boxes that are not close to a curve of
        branch points.
        """
        self._problem, self._exclude_branch_curves = problem, exclude_branch_curves
        self.proof_failure: ProofFailure | None = None
        self.undecided_boxes = np.empty((0, *problem.box.shape))

    def find_seeds(self, condition: Node, level: float | None = None, inequalities: NodeTuple = ()) -> CurveSeeds:
        """Return points on every curve where `condition` equals `level` and `inequalities` hold.

        If `level` is None, `condition` is a function of the Jacobian and must be 0.
        """
        problem, region = self._problem, self._problem.search_box
        values = np.concatenate([problem.parameters, [level or 0.0], problem.scale[-2:] * GENERIC_DIRECTION])
        programs = _build_seed_programs(problem.field, condition, inequalities, level is None)
        system, at_extrema, *on_constraints = (bind_parameters(program, values) for program in programs)
        old_count = len(self.undecided_boxes)
        axes = range(len(region))
        seeds = [self._search_boxes(system, boxes.slice_box(region, axis, region[axis]), axis) for axis in axes[::-1]]
        seeds += [self.find_roots(program) for program in on_constraints]
        extrema = self.find_roots(at_extrema)
        # Where the proof has failed, slices may still meet a curve, unless a continuum fills them.
        if len(self.undecided_boxes) > old_count and self.proof_failure is not ProofFailure.CONTINUUM:
            for axis in axes[-2:]:
                slices = boxes.slice_box(region, axis, region[axis] @ [1 - _FALLBACK_FRACTIONS, _FALLBACK_FRACTIONS])
                seeds += [self._search_boxes(system, box[None], axis) for box in slices]
        return CurveSeeds(system, np.concatenate([extrema, *seeds]), extrema)

    def find_roots(self, program: Program) -> Floats:
        """Return the roots of the square system `program` in the whole box."""
        return self._search_boxes(program, self._problem.search_box[None], -1)

    def _search_boxes(self, program: Program, pending: Floats, fixed_index: int) -> Floats:
        """Return the roots of `program` in the boxes `pending`, and record any boxes that stay undecided.

        The boxes have zero width along the axis `fixed_index`, unless that is -1.
        """
        problem = self._problem
        search = RootSearch(program, problem.scale, _REDUCED_BUDGET_FACTOR if self.proof_failure else 1.0)
        excluded = pending[:0]
        for min_width in _MIN_WIDTHS if fixed_index < 0 else _MIN_WIDTHS[2:]:
            if not len(pending) or (search.is_exhausted and not search.has_undecided_overflow):
                break
            pending = search.search_boxes(pending, min_width, fixed_index)
            if len(pending) > (200 if min_width == _MIN_WIDTHS[0] else 0):
                remaining = self._exclude_branch_curves(pending, min_width == _MIN_WIDTHS[0])
                if len(remaining) < len(pending):
                    self.proof_failure, excluded = ProofFailure.BRANCH_POINT_CURVE, np.concatenate([excluded, pending])
                    pending = remaining if fixed_index < 0 else pending[:0]
        if len(pending):
            self.proof_failure = self.proof_failure or diagnose_failure(problem.program, pending, search)
        if len(pending) or len(excluded):
            merged = merge_undecided_boxes(np.concatenate([excluded, pending]), problem.scale)
            self.undecided_boxes = np.concatenate([self.undecided_boxes, merged])
        return boxes.get_centers(search.roots)
