"""Branches of equilibria over one parameter."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.branches import branch, diagram, piecewise_tracing
from continuation.branches.branch import BranchSet
from continuation.equilibria import deflation
from continuation.equilibria.special_points import LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from dynsys.equilibria.automatic_bounds import choose_missing_bounds, widen_bounds
from dynsys.equilibria.proof_messages import PROOF_MESSAGES
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_full_states, to_mapping, to_named_boxes, to_named_state, to_state_vector
from dynsys.results.branch import Branch, SpecialPoint
from dynsys.results.diagram import Diagram
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.read_only import FrozenDict, make_read_only

ParameterRanges = Mapping[str, tuple[float, float]]

_MIN_STEP_LIMIT = 1e-6
_SINGLE_BRANCH_MESSAGE = "Only the branch through the starting point was continued. A full diagram finds all branches."


def find_branches(model: Model, ranges: ParameterRanges) -> Diagram:
    """Return the diagram of all equilibrium branches over the one parameter in `ranges`."""
    _check_one_range(ranges)
    model, unbounded = choose_missing_bounds(model, ranges)

    def compute_diagram(model: Model) -> Diagram:
        problem = model.problem(ranges)
        branch_set = diagram.find_branches(problem)
        return _build_diagram(
            model, ranges, problem, branch_set, PROOF_MESSAGES[branch_set.proof_failure], unbounded=unbounded
        )

    return widen_bounds(compute_diagram(model), compute_diagram)


def trace_single_branch(model: Model, ranges: ParameterRanges, start: Mapping[str, float], max_step: float) -> Diagram:
    """Return the diagram of the one equilibrium branch that passes near `start`."""
    _check_one_range(ranges)
    guess, (parameter,) = to_state_vector(model, start, model.system.states), ranges
    model, unbounded = choose_missing_bounds(model, ranges, guess)
    problem = model.problem(ranges)
    step_size = validate_max_step(max_step)
    value, (low, high) = model.parameters[parameter], problem.bounds[-1]
    if not low <= value <= high:
        raise make_range_error("The branch starts", parameter, value, low, high)
    start_points = deflation.project_points(problem, np.array([[*guess.tolist(), value]]), len(guess))
    if not _is_within_bounds(problem, start_points[0]):
        raise InputError(
            f"No equilibrium within the bounds was found near the starting point at {parameter} = {value:g}."
            " Start from one of the model's equilibria, or compute the full diagram."
        )

    def compute_diagram(model: Model) -> Diagram:
        problem = model.problem(ranges)
        branch_set = piecewise_tracing.trace_branches(problem, start_points, step_size)
        return _build_diagram(
            model, ranges, problem, branch_set, _SINGLE_BRANCH_MESSAGE, single_branch=True, unbounded=unbounded
        )

    initial_diagram = compute_diagram(model)
    if not initial_diagram.branches:
        raise InputError(
            f"No unique branch passes through the starting point at {parameter} = {value:g}: it may be a branch "
            f"point. Set {parameter} to another value, or compute the full diagram."
        )
    return widen_bounds(initial_diagram, compute_diagram)


def make_range_error(subject: str, parameter: str, value: float, low: float, high: float) -> InputError:
    """Return the error for a `value` of `parameter` outside its range. The message begins with `subject`."""
    return InputError(
        f"{subject} at {parameter} = {value:g}, which is outside the range {low:g} to {high:g}. "
        f"Set {parameter} to a value within it."
    )


def validate_max_step(max_step: float) -> float:
    """Return `max_step` as a float. Raise InputError unless it is finite and at least `_MIN_STEP_LIMIT`."""
    if not isinstance(max_step, (float, Real)) or not _MIN_STEP_LIMIT <= float(max_step) < math.inf:
        raise InputError(
            ArgumentName("max_step"), f" must be finite and at least {_MIN_STEP_LIMIT:g}, not {max_step!r}."
        )
    return float(max_step)


def _check_one_range(ranges: ParameterRanges) -> None:
    """Raise InputError unless `ranges` is a mapping with exactly one entry."""
    if not isinstance(ranges, (dict, Mapping)) or len(ranges) != 1:
        raise InputError("A diagram varies exactly one parameter, as in {'name': (low, high)}.")


def _is_within_bounds(problem: Problem, point: Floats) -> bool:
    """Return whether `point` lies in the box of `problem` and its eliminated states lie within their bounds."""
    if not problem.contains_point(point, BOX_MARGIN):
        return False
    return not problem.field.derived_states or bool(
        boxes.intersects_box(
            problem.enclose_derived_states(problem.inflate_to_boxes(point[None])), problem.derived_box
        )[0]
    )


def _build_diagram(
    model: Model,
    ranges: ParameterRanges,
    problem: Problem,
    branch_set: BranchSet,
    reason: str | None,
    **fields: Any,
) -> Diagram:
    """Convert the engine's `branch_set` to a `Diagram` with the extra `fields`. It is complete if `reason` is None."""
    parameter = str(next(iter(ranges)))
    return Diagram(
        model,
        parameter,
        problem.bounds[-1],
        tuple([_to_named_branch(model, problem, parameter, traced) for traced in branch_set.branches]),
        tuple([to_named_point(model, problem, [parameter], point) for point in branch_set.special_points]),
        reason is None,
        reason,
        to_named_boxes(model, [parameter], branch_set.unresolved_boxes),
        **fields,
    )


def _to_named_branch(model: Model, problem: Problem, parameter: str, traced: branch.TracedBranch) -> Branch:
    """Convert the engine's branch `traced` to a read-only `Branch` keyed by the model's names."""
    positions, unstable_dimension, stable, special, ends = traced
    states = to_full_states(model, problem, positions)
    make_read_only(positions, states, unstable_dimension, stable, special)
    state = to_mapping(model.states, [states[:, j] for j in range(states.shape[1])])
    parameters = {parameter: positions[:, -1]}
    return Branch(FrozenDict(parameters), state, unstable_dimension, stable, special, (str(ends[0]), str(ends[1])))


def to_named_point(model: Model, problem: Problem, parameter_names: Sequence[str], point: LocatedPoint) -> SpecialPoint:
    """Convert the engine's `point`, whose last coordinates are `parameter_names`, to a `SpecialPoint`."""
    return SpecialPoint(
        point.type,
        to_mapping(parameter_names, point.position.tolist()[-len(parameter_names) :]),
        to_named_state(model, problem, point.position),
        point.multiplicity,
        point.frequency,
        point.first_lyapunov,
    )
