"""Validation of the ranges over which parameters are varied."""

import itertools
import math
from collections.abc import Collection, Mapping

import sympy

from dynsys.model.parameters import ParameterSet, format_values
from dynsys.model.validation import Interval, validate_interval, validate_number, validate_pair
from dynsys.support.errors import InputError, make_name_error
from dynsys.symbolic.evaluation import evaluate_formula


def validate_ranges(ranges: object, parameters: ParameterSet, states: Collection[str]) -> dict[str, Interval]:
    """Return `ranges` as float intervals by parameter name, after checking them against the valid ranges."""
    if ranges is None:
        return {}
    if not isinstance(ranges, Mapping):
        raise InputError(f"Give each range by name, as in {{'a': (0, 1)}}, not as {ranges!r}.")
    validated = {}
    for key, pair in ranges.items():
        name = key.name if isinstance(key, sympy.Symbol) else key
        if name in states:
            raise InputError(f"'{name}' is a state. Only a parameter can be varied.")
        if name not in parameters.values:
            raise make_name_error("parameter", name, parameters.values)
        context = f"The range of {name}"
        low, high = (
            validate_number(limit, f"Each limit of the range of {name}") for limit in validate_pair(pair, context)
        )
        validated[name] = validate_interval(low, high, context)
        for limit in (low, high):
            parameters.check_range(name, limit, f"{context} reaches")
    _check_dependents(validated, parameters)
    return validated


def _check_dependents(ranges: Mapping[str, Interval], parameters: ParameterSet) -> None:
    """Raise `InputError` if a dependent parameter is outside its valid range at a corner of the box `ranges`."""
    dependents = parameters.find_dependents(ranges)
    if parameters.valid_ranges.keys().isdisjoint(dependents):
        return
    for corner in itertools.product(*ranges.values()):
        values = parameters.values | dict(zip(ranges, corner, strict=True))
        for name, formula in dependents.items():
            values[name] = evaluate_formula(formula, values)
            low, high = parameters.valid_ranges.get(name, (-math.inf, math.inf))
            if values[name] < low or values[name] > high:  # formatting the message is slow
                prefix = f"At {format_values(ranges, values)}, {name} = {formula.expression} is"
                parameters.check_range(name, values[name], prefix)
