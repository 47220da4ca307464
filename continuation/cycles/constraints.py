"""Constraints that end a family of cycles: the parameter range, state bounds and switching manifolds."""

import functools

import numpy as np

from continuation.arclength.bisection import bisect_boundary
from continuation.arclength.curve_protocol import NO_EVENT
from continuation.arclength.step_control import BOX_MARGIN
from continuation.arclength.termination_reason import TerminationReason
from continuation.cycles.cycle_tracer import CycleChunk, CycleProblem
from continuation.cycles.events import BOUNDS_TEST, BOUNDS_TOLERANCE
from continuation.cycles.family import FamilyTermination, locate_cycle
from continuation.cycles.records import CycleRecords
from continuation.expression.evaluation import evaluate_outputs
from continuation.expression.graph import collect_ancestors
from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from continuation.problem.smooth_pieces import get_switch
from continuation.problem.vector_field import VectorField

_BISECTION_COUNT = 24


def find_violated_constraint(cycle_problem: CycleProblem, cycle: CycleRecords) -> TerminationReason | None:
    """Return RANGE, BOUNDS or BORDER if `cycle` violates that constraint, else None."""
    problem = cycle_problem.problem
    low, high = (problem.box[-1] / problem.scale[-1]).tolist()
    if not low - 2.0 * BOX_MARGIN <= cycle.parameters[0] <= high + 2.0 * BOX_MARGIN:
        return TerminationReason.RANGE
    if cycle.get_test_values(BOUNDS_TEST)[0] < -BOX_MARGIN:
        return TerminationReason.BOUNDS
    return _find_piecewise_violation(problem, cycle)


def _find_piecewise_violation(problem: Problem, cycle: CycleRecords) -> TerminationReason | None:
    """Return BOUNDS if a derived state leaves its bounds on `cycle`, BORDER if it crosses a switch, else None.

    The kernels check neither switching manifolds nor the states derived from conserved quantities.
    """
    if problem.field.is_smooth:
        return None
    points = cycle.get_orbit(0).sample_positions(problem.scale)
    if problem.field.derived_states:
        values = evaluate_outputs(problem.bind_program(problem.field.derived_program), points)
        (low, high), tolerance = problem.derived_box.T, BOUNDS_TOLERANCE * np.abs(values).max()
        if (values < low - tolerance).any() or (values > high + tolerance).any():
            return TerminationReason.BOUNDS
    return TerminationReason.BORDER if crosses_switch(problem, points, 0.0) else None


def clip_chunk(
    cycle_problem: CycleProblem, previous_cycle: CycleRecords, chunk: CycleChunk
) -> tuple[CycleChunk, FamilyTermination | None]:
    """Truncate `chunk`, which follows `previous_cycle`, at the first constraint that the kernels do not check.

    Return the remaining chunk and the termination, which is None if no such constraint is violated.
    """
    problem, records = cycle_problem.problem, chunk.records

    def compute_midpoint(first: CycleRecords, second: CycleRecords) -> CycleRecords:
        pair = CycleRecords.from_chunks([first, second])
        return locate_cycle(cycle_problem, pair, 0, float(pair.parameters.mean()))

    def is_inside(cycle: CycleRecords) -> bool:
        return not _find_piecewise_violation(problem, cycle)

    for row in range(0 if problem.field.is_smooth else len(records.rows)):
        if reason := _find_piecewise_violation(problem, records.select_row(row)):
            inside, outside = records.select_row(row - 1) if row else previous_cycle, records.select_row(row)
            inside, _ = bisect_boundary(inside, outside, compute_midpoint, is_inside, _BISECTION_COUNT)
            records = CycleRecords.from_chunks([records.slice_rows(slice(row)), inside])
            events = np.append(chunk.events[:row], NO_EVENT)
            return chunk._replace(records=records, events=events), FamilyTermination(reason)
    return chunk, None


@functools.lru_cache(maxsize=16)
def _build_switch_program(field: VectorField) -> tuple[Program, list[bool]]:
    """Return a program for the switching functions of `field`, and for each whether it is the argument of a floor."""
    switches = list(filter(None, map(get_switch, collect_ancestors(field.equations))))
    return field.build_value_program([node for _, node in switches]), [is_floor for is_floor, _ in switches]


def crosses_switch(problem: Problem, points: Floats, margin: float) -> bool:
    """Return whether the orbit sampled at the unscaled `points` crosses a switching manifold.

    The range of each switching function on the orbit is widened at both ends by the fraction `margin`.
    """
    program, is_floor_argument = _build_switch_program(problem.field)
    if not is_floor_argument:
        return False
    values = evaluate_outputs(problem.bind_program(program), points)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    low, high = low - margin * (high - low), high + margin * (high - low)
    return bool(np.where(is_floor_argument, np.floor(low) < np.floor(high), (low < 0) & (high >= 0)).any())


def diagnose_stall(problem: Problem, cycle: CycleRecords) -> FamilyTermination:
    """Return why continuation stalled at `cycle`: BORDER near a switch, DOMAIN near a singularity, else FAILED."""
    points = cycle.get_orbit(0).sample_positions(problem.scale)
    if crosses_switch(problem, points, 0.01):
        return FamilyTermination(TerminationReason.BORDER)
    is_smooth = enclose_outputs(problem.program, boxes.from_centers(points, 1e-4 * problem.scale))[1]
    return FamilyTermination(TerminationReason.FAILED if is_smooth.all() else TerminationReason.DOMAIN)
