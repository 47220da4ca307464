"""Validation shared by the sections of a model: names, numbers, intervals and dependency order."""

import graphlib
import math
from collections.abc import Collection, Mapping
from typing import Any

import sympy

from dynsys.support.errors import InputError, make_name_error
from dynsys.support.validation import is_real_number
from dynsys.symbolic.parser import is_name

Interval = tuple[float, float]

MIN_RELATIVE_WIDTH = 1e-9  # of an interval's magnitude; in a narrower one, rounding error dominates


def validate_names(section: object, title: str, known_names: Collection[str] = ()) -> dict[str, Any]:
    """Return a copy of `section`, whose keys are names or SymPy symbols, with names as keys. None is empty.

    Errors begin with `title`. A key in `known_names` may contain any character, because it may come from a symbol.
    """
    if section is None:
        return {}
    if not isinstance(section, Mapping):
        raise InputError(f"{title} must map names to values, but is a {type(section).__name__}.")
    entries: dict[str, Any] = {}
    for key, value in section.items():
        if not isinstance(key, sympy.Symbol) and not (isinstance(key, str) and (key in known_names or is_name(key))):
            raise InputError(f"{title}: {key!r} is not a valid name. Use letters, digits and '_', with no digit first.")
        name = key if isinstance(key, str) else key.name
        if name in entries:
            raise InputError(f"{title}: '{name}' is given twice.")
        entries[name] = value
    return entries


def validate_known_names(section: object, title: str, kind: str, known_names: Collection[str]) -> dict[str, Any]:
    """Return `section` as `validate_names` does, but accept only `known_names`, of a `kind` such as "state"."""
    entries = validate_names(section, title, known_names)
    for name in entries:
        if name not in known_names:
            raise InputError(f"{title}: ", *make_name_error(kind, name, known_names).args)
    return entries


def to_key(name: str) -> Any:
    """Return a key that `validate_names` accepts for `name`: the name if it is valid, else its symbol."""
    return name if is_name(name) else sympy.Symbol(name)


def validate_pair(value: Any, context: str) -> tuple[Any, Any]:
    """Return `value` as (low, high), or raise an `InputError` that begins with `context`."""
    if not isinstance(value, str | bytes | Mapping | set | frozenset):
        try:
            low, high = value
        except (TypeError, ValueError):
            pass
        else:
            return low, high
    raise InputError(f"{context} must be a pair, low and high, not {value!r}.")


def validate_number(value: Any, context: str) -> float:
    """Return the real number `value` as a float, which may be infinite or NaN. Errors begin with `context`."""
    if is_real_number(value) or (isinstance(value, sympy.Expr) and value.is_number and value.is_extended_real):
        try:
            return float(value)
        except OverflowError:
            return -math.inf if value < 0 else math.inf
    raise InputError(f"{context} must be a number, not {value!r}.")


def validate_interval(low: float, high: float, context: str) -> Interval:
    """Return (`low`, `high`) if the interval is finite and wide enough to search. Errors begin with `context`."""
    if not math.isfinite(high - low):
        reason = "both limits must be finite"
    elif low >= high:
        reason = "it is empty; the lower limit must come first and be less than the upper limit"
    elif high - low < MIN_RELATIVE_WIDTH * max(abs(low), abs(high)):
        reason = f"it is too narrow; the limits must differ by {MIN_RELATIVE_WIDTH:g} of their magnitude"
    else:
        return low, high
    raise InputError(f"{context}, {low:.15g} to {high:.15g}: {reason}.")


def sort_by_dependency(dependencies: Mapping[str, Collection[str]], title: str) -> list[str]:
    """Sort the keys of `dependencies` topologically; on a cycle, raise an `InputError` that begins with `title`."""
    graph = {name: sorted(other for other in names if other in dependencies) for name, names in dependencies.items()}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(reversed(error.args[1]))[:200]
        raise InputError(f"{title} depend on each other in a cycle: {cycle}.") from None
