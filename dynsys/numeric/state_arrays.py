"""Conversion between values keyed by a model's names and the engine's arrays."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeVar

import numpy as np

from continuation.expression.evaluation import evaluate_outputs
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Booleans, Floats
from continuation.problem.problem import Problem
from dynsys.model import Model
from dynsys.support.errors import InputError, make_name_error
from dynsys.support.read_only import FrozenDict, make_read_only

NamedBox = Mapping[str, tuple[float, float]]  # (low, high) by name
Value = TypeVar("Value")


def to_state_vector(model: Model, state: Mapping[str, float], names: Sequence[str] = ()) -> Floats:
    """Validate a user's `state` and return its values in the order of `names`, by default all the model's states."""
    if not isinstance(state, (dict, Mapping)):
        example = ", ".join(f"'{name}': ..." for name in model.states[:3])
        raise InputError(f"A state must be a mapping from names to values, as in {{{example}}}.")
    initial = model.initial
    for name, value in state.items():
        if name not in initial:
            raise make_name_error("state", name, model.states)
        if not isinstance(value, (float, Real)) or not math.isfinite(value):
            raise InputError(f"The value of {name} must be a finite number, not {value!r}.")
    if missing := [name for name in names or model.states if name not in state]:
        raise InputError(f"The initial condition needs a value for {', '.join(missing[:20])}.")
    return np.array([state[name] for name in names or model.states], np.float64)


def to_mapping(names: Sequence[str], values: Sequence[Value]) -> Mapping[str, Value]:
    """Return a read-only mapping from `names` to `values`."""
    return FrozenDict(zip(names, values, strict=True))


def to_named_columns(names: Sequence[str], rows: Floats) -> Mapping[str, Floats]:
    """Make `rows` read-only and return a mapping from `names` to views of its columns."""
    return FrozenDict(zip(names, make_read_only(rows).T, strict=True))


def to_full_states(model: Model, problem: Problem, points: Floats) -> Floats:
    """Convert rows of the unknowns of `problem` to rows of all the model's states, including eliminated ones."""
    system = model.system
    free_states = points[:, : len(system.states)]
    if not system.eliminated:
        return free_states
    derived = evaluate_outputs(problem.bind_program(problem.field.derived_program), points)
    column_indices = {name: j for j, name in enumerate([*system.states, *system.eliminated])}
    return np.column_stack([free_states, derived])[:, [column_indices[name] for name in model.states]]


def to_named_state(model: Model, problem: Problem, point: Floats) -> Mapping[str, float]:
    """Return all the model's states by name, at one `point` in the unknowns of `problem`."""
    values = to_full_states(model, problem, point[None])[0] if model.system.eliminated else point
    return FrozenDict(zip(model.states, values.tolist(), strict=False))


def to_named_boxes(model: Model, parameter_names: Sequence[str], boxes: Floats) -> tuple[NamedBox, ...]:
    """Convert `boxes` of shape (count, free states + parameters, 2) to mappings from name to (low, high)."""
    if not len(boxes):
        return ()
    names = [*model.system.states, *parameter_names]
    return tuple([to_mapping(names, [(low, high) for low, high in box]) for box in boxes.tolist()])


def enclose_indicator(problem: Problem, index: int, enclosures: Floats) -> Floats:
    """Return a row (low, high) that encloses indicator `index` over each box in `enclosures`."""
    return enclose_outputs(problem.bind_program(problem.field.indicator_programs[index]), enclosures)[0][:, 0]


def find_positive_indicators(problem: Problem, enclosures: Floats) -> Booleans:
    """Return a (box, indicator) mask of the indicators that are positive throughout each box in `enclosures`.

    A value that is zero up to rounding error is not positive.
    """
    positive = np.empty((len(enclosures), len(problem.field.indicators)), np.bool_)
    for index in range(positive.shape[1]):
        positive[:, index] = enclose_indicator(problem, index, enclosures)[:, 0] > 0
    return positive
