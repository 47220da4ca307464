"""The numeric values of a model, and the engine's problems at those values."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from continuation.jit.garbage_collection import pause_garbage_collection
from dynsys.model.equation_system import BoundPair, Sources
from dynsys.model.parameters import ParameterSet
from dynsys.model.ranges import validate_ranges
from dynsys.model.sections import SECTIONS
from dynsys.model.structure import ModelStructure
from dynsys.model.validation import Interval, validate_interval
from dynsys.support.errors import ArgumentName, EntryName, InputError
from dynsys.support.read_only import FrozenDict
from dynsys.symbolic.evaluation import evaluate_formula
from dynsys.symbolic.formula import Formula
from dynsys.symbolic.parser import Source

if TYPE_CHECKING:
    from continuation.problem.problem import Problem

_PROBLEM_CACHE_SIZE = 16


class BoundExpressions(NamedTuple):
    """The parsed and the unparsed bounds of the states that have bounds, before parameter values are substituted."""

    formulas: Mapping[str, BoundPair]
    sources: Mapping[str, tuple[Source, Source]]


class ModelValues:
    """The parameter values, bounds and initial condition for one `structure`, with a cache of problems."""

    __slots__ = ("_problems", "bound_expressions", "bounds", "initial", "initial_time", "parameters", "structure")

    def __init__(
        self, structure: ModelStructure, parameters: ParameterSet, bound_expressions: BoundExpressions
    ) -> None:
        self.structure, self.parameters, self.bound_expressions = structure, parameters, bound_expressions
        values, system = parameters.values, structure.system
        # Many states may share one formula object, which is then evaluated only once.
        distinct = {id(bound): bound for pair in bound_expressions.formulas.values() for bound in pair}
        evaluated = {key: evaluate_formula(bound, values) for key, bound in distinct.items()}
        self.bounds = FrozenDict(
            {
                state: validate_interval(evaluated[id(low)], evaluated[id(high)], f"Bounds of {state}")
                for state, (low, high) in bound_expressions.formulas.items()
            }
        )
        self.initial = dict.fromkeys(system.states, 0.0)
        for name, formula in system.initial.items():
            self.initial[name] = _evaluate_initial_value(name, formula, values)
        self.initial |= self.infer_initial_values({})
        self.initial_time = self.initial.pop(system.time_name, 0.0) if system.time_name else 0.0
        self.initial = FrozenDict(self.initial)
        self._problems: dict[Hashable, Problem] = {}

    @property
    def sources(self) -> Sources:
        """The model's sections, with the current parameter values and bounds."""
        parameters = self.parameters.values | self.parameters.sources
        return {**self.structure.system.sources, "parameters": parameters, "bounds": self.bound_expressions.sources}

    def with_parameters(self, changes: Mapping[str, Source]) -> ModelValues:
        """Return the values with `changes` applied to the parameters."""
        for name in changes:
            if name in self.initial:
                raise InputError(f"'{name}' is a state. Freeze it to make it a parameter.")
        return ModelValues(self.structure, self.parameters.with_changes(changes), self.bound_expressions)

    def with_bounds(self, bounds: object) -> ModelValues:
        """Return the values with the bounds of the states in `bounds` added or replaced."""
        system = self.structure.system
        changes = SECTIONS["bounds"].read(bounds, "bounds", system.sources)
        formulas = {**self.bound_expressions.formulas, **system.parse_bounds(changes)}
        sources = {**self.bound_expressions.sources, **changes}
        states = [state for state in system.states if state in formulas]
        bound_expressions = BoundExpressions({s: formulas[s] for s in states}, {s: sources[s] for s in states})
        return ModelValues(self.structure, self.parameters, bound_expressions)

    def infer_initial_values(self, overrides: Mapping[str, float]) -> dict[str, float]:
        """Return the initial values that declared totals determine, with `overrides` replacing other initial values."""
        formulas = self.structure.system.implied_initial
        values = {**self.parameters.values, **self.initial, **overrides} if formulas else {}
        return {
            name: _evaluate_initial_value(name, formula, values)
            for name, formula in formulas.items()
            if name not in overrides
        }

    def get_problem(self, ranges: Mapping[str, Interval] | None) -> Problem:
        """Validate `ranges` and return the cached problem in which those parameters are unknowns."""
        try:
            return self._problems[() if ranges is None else tuple(ranges.items())]
        except (KeyError, TypeError, AttributeError):
            pass  # not cached, or in a form that `validate_ranges` converts or rejects
        validated = validate_ranges(ranges, self.parameters, self.initial)
        key = tuple(validated.items())
        if key not in self._problems:
            if len(self._problems) >= _PROBLEM_CACHE_SIZE:
                self._problems.clear()
            self._problems[key] = self._build_problem(validated)
        return self._problems[key]

    def get_simulation_problem(self) -> Problem:
        """Return the cached problem for `EquationSystem.simulation_system`. Its box is a placeholder."""
        if "simulation" not in self._problems:
            dummy_bounds = dict.fromkeys(self.structure.system.simulation_system.states, (0.0, 1.0))
            self._problems["simulation"] = self.structure.simulation_builder.build_problem(
                self.parameters, dummy_bounds, {}, {}
            )
        return self._problems["simulation"]

    def _build_problem(self, ranges: Mapping[str, Interval]) -> Problem:
        """Build the problem for the validated `ranges`; raise `InputError` if a remaining state has no bounds."""
        states = self.structure.system.reduced.states
        if missing := [state for state in states if state not in self.bounds]:
            raise InputError(
                f"No bounds for {', '.join(missing[:20])}. Give each state a lower and an upper "
                "bound for the search, as in ",
                ArgumentName("bounds", f"model.with_bounds({missing[0]}=(0, 1))", f"{missing[0]}=0:1"),
                ".",
            )
        with pause_garbage_collection():
            varying = {*ranges, *self.parameters.find_dependents(ranges)}
            builder = self.structure.get_problem_builder(self.bound_expressions.formulas, varying)
            return builder.build_problem(self.parameters, self.bounds, ranges, self.initial)


def _evaluate_initial_value(name: str, formula: Formula, values: Mapping[str, float]) -> float:
    """Return `formula`, the initial value of `name`, at `values`; raise `InputError` unless it is finite."""
    if not math.isfinite(value := evaluate_formula(formula, values)):
        raise InputError(EntryName("initial", name), f": {formula.expression} is not finite.")
    return value
