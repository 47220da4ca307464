"""The parameter values of a model, including dependent parameters, which are expressions in others."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sympy import Expr

from dynsys.model.validation import Interval, sort_by_dependency, validate_number
from dynsys.support.errors import InputError, make_name_error
from dynsys.support.read_only import FrozenDict
from dynsys.symbolic.evaluation import evaluate_formula
from dynsys.symbolic.formula import Formula, make_variables
from dynsys.symbolic.parser import parse_formula

_NON_FINITE = ("nan", "inf", "infinity")


class ParameterSet(NamedTuple):
    """The values, dependencies and valid ranges of a model's parameters."""

    values: dict[str, float]  # of all parameters, including the dependent ones
    dependents: dict[str, Formula]  # in dependency order
    valid_ranges: Mapping[str, Interval]
    sources: dict[str, object]  # the unparsed expression of each dependent parameter

    @classmethod
    def from_sources(cls, sources: Mapping[str, object], valid_ranges: Mapping[str, Interval]) -> ParameterSet:
        """Create the set from `sources`, which maps each parameter to a number or an expression in other parameters."""
        return cls(dict.fromkeys(sources, math.nan), {}, FrozenDict(valid_ranges), {}).with_changes(sources)

    def with_changes(self, changes: Mapping[str, object]) -> ParameterSet:
        """Return a validated set with `changes` applied and the dependent parameters evaluated again.

        An expression in other parameters makes a parameter dependent, and a constant makes it independent.
        """
        values = dict(self.values)
        dependents = {name: formula for name, formula in self.dependents.items() if name not in changes}
        scope: dict[str, Formula] = {}
        for name, source in changes.items():
            if name not in values:
                raise make_name_error("parameter", name, values)
            if not isinstance(source, str | Expr):
                values[name] = validate_number(source, f"Parameter {name}")
                continue
            if isinstance(source, str) and source.strip().lstrip("+-").lower() in _NON_FINITE and source not in values:
                raise InputError(f"Parameter {name} must be finite, not {source}.")
            scope = scope or make_variables(values)
            formula = parse_formula(source, scope, f"Parameter {name}")
            if formula.names:
                dependents[name] = formula
            else:
                values[name] = evaluate_formula(formula, {})
        if scope:  # an expression was parsed, so the order may have changed
            dependencies = {name: formula.names for name, formula in dependents.items()}
            dependents = {name: dependents[name] for name in sort_by_dependency(dependencies, "Parameters")}
        for name, formula in dependents.items():
            values[name] = evaluate_formula(formula, values)
        sources = {name: changes.get(name, self.sources.get(name)) for name in dependents}
        updated = ParameterSet(FrozenDict(values), dependents, self.valid_ranges, sources)
        for name in [*(name for name in changes if name not in dependents), *dependents]:
            updated._check_value(name)
        return updated

    def find_dependents(self, varied: Collection[str]) -> dict[str, Formula]:
        """Return the formulas of the parameters that depend transitively on `varied` and are not in it."""
        varying, dependents = set(varied), {}
        for name, formula in self.dependents.items():
            if name not in varying and not varying.isdisjoint(formula.names):
                varying.add(name)
                dependents[name] = formula
        return dependents

    def get_fixed_values(self, varied: Collection[str]) -> dict[str, float]:
        """Return the values of the parameters that are not in `varied` and do not depend on one that is."""
        varying = {*varied, *self.find_dependents(varied)}
        return {name: value for name, value in self.values.items() if name not in varying}

    def check_range(self, name: str, value: float, prefix: str) -> None:
        """Raise an `InputError` that begins with `prefix` if `value` is outside the valid range of `name`."""
        low, high = self.valid_ranges.get(name, (-math.inf, math.inf))
        if value < low or value > high:
            limit = f"at least {low:g}" if value < low else f"at most {high:g}"
            raise InputError(f"{prefix} {value:.15g}, but {name} must be {limit}.")

    def _check_value(self, name: str) -> None:
        """Raise `InputError` unless the parameter `name` is finite and within its valid range."""
        value, formula = self.values[name], self.dependents.get(name)
        subject = f"Parameter {name}" + (f" = {formula.expression}" if formula else "")
        if not math.isfinite(value):
            if formula:
                raise InputError(f"{subject} has no finite value at {format_values(formula.names, self.values)}.")
            raise InputError(f"{subject} must be finite, not {value}.")
        self.check_range(name, value, f"{subject} is")


def format_values(names: Collection[str], values: Mapping[str, float]) -> str:
    """Return the entries of `values` that are in `names` as text, such as "a = 1, b = 2"."""
    return ", ".join(f"{name} = {value:g}" for name, value in values.items() if name in names)
