"""The table of model sections, and the conversions that derive from it.

`Model`, the file reader and writer, saved results, pickling and freezing all use `SECTIONS`. A new
section needs a row there, a keyword of `Model`, and code that interprets `EquationSystem.sources[title]`.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dynsys.model.equation_system import EquationSystem, Sources, get_time_name
from dynsys.model.regime_names import RegimeNames
from dynsys.model.scope import Definition, parse_definitions
from dynsys.model.validation import (
    Interval,
    to_key,
    validate_known_names,
    validate_names,
    validate_number,
    validate_pair,
)
from dynsys.support.errors import InputError, make_name_error
from dynsys.symbolic.parser import Source


def _read_named(table: object, title: str, _: Sources) -> dict[str, Any]:
    """Validate a section whose keys declare new names."""
    return validate_names(table, title)


def _read_equations(table: object, title: str, _: Sources) -> dict[str, Any]:
    """Validate the equations, of which there must be at least one."""
    if equations := validate_names(table, title):
        return equations
    raise InputError("A model needs at least one equation.")


def _read_bounds(table: object, title: str, sources: Sources) -> dict[str, tuple[Any, Any]]:
    """Return the unparsed (low, high) pairs of `table` in the order of the states."""
    states = sources["equations"]
    bounds = validate_known_names(table, title, "state", states)
    return {state: validate_pair(bounds[state], f"Bounds of {state}") for state in states if state in bounds}


def _read_initial(table: object, title: str, sources: Sources) -> dict[str, Any]:
    """Validate the keys of the initial values, which are states or time."""
    names = dict.fromkeys(sources["equations"])
    if time_name := get_time_name(sources):
        names[time_name] = None
    return validate_known_names(table, title, "state", names)


def _read_conserved(table: object, title: str, _: Sources) -> dict[Any, Any]:
    """Copy the mapping from conserved quantities to totals. `EquationSystem` validates its entries."""
    if not isinstance(table, Mapping | None):
        raise InputError(f"{title} must map each sum of states to its total.")
    return dict(table or {})


def _read_valid(table: object, title: str, sources: Sources) -> dict[str, Interval]:
    """Return the valid range of each parameter in `table` as floats, which may be infinite."""
    ranges = validate_known_names(table, title, "parameter", sources["parameters"])
    for name, bounds in ranges.items():
        context = f"The valid range of {name}"
        low, high = (validate_number(bound, context) for bound in validate_pair(bounds, context))
        if not low <= high:
            raise InputError(f"{context}, {low:g} to {high:g}, is empty.")
        ranges[name] = low, high
    return ranges


def _read_regime_names(table: Any, _: str, sources: Sources) -> dict[str, Any]:
    """Validate the regime names against the indicators, and return a deep copy."""
    RegimeNames(table, sources["indicators"])  # validates first: not every object can be copied
    return _copy_nested(table or {})


def _read_labels(table: object, title: str, sources: Sources) -> dict[str, str]:
    """Validate that `table` maps declared names to strings."""
    declaring_titles = ("equations", "parameters", "definitions", "indicators", "auxiliary")
    names = {name: None for section in declaring_titles for name in sources[section]}
    labels = validate_known_names(table, title, "name", names)
    for name, label in labels.items():
        if not isinstance(label, str):
            raise InputError(f"The label of {name} must be a string, not {label!r}.")
    return labels


def _write_named(table: Mapping[str, Any]) -> dict[Any, Any]:
    """Return a copy of `table` with keys that `validate_names` accepts."""
    return {to_key(name): source for name, source in table.items()}


def _write_definitions(table: Mapping[str, Definition]) -> dict[Any, Any]:
    """Return the source of each definition by its name, or by its signature such as "f(u, v)"."""
    return {
        f"{name}({', '.join(arguments)})" if arguments else to_key(name): source
        for name, (arguments, source) in table.items()
    }


def _copy_nested(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a mutable deep copy of `table`."""
    return copy.deepcopy(dict(table))


class Section(NamedTuple):
    """How one section of a model file, which is also an argument of `Model`, is handled.

    Attributes
    ----------
    read
        Validates and copies the argument, given it, its title and the preceding sections.
    write
        Converts the result of `read` back to a new argument.
    toml_type
        `dict` for a table, `[title]`; `list` for an array of tables, `[[title]]`.
    is_per_state
        Whether the keys are states, so that freezing a state removes its entry.
    update_method
        The method of `Model`, if any, that replaces entries without parsing the equations again.
    """

    read: Callable[[object, str, Sources], Any] = _read_named
    write: Callable[[Any], Any] = _write_named
    toml_type: type = dict
    is_per_state: bool = False
    update_method: str | None = None


# In the order of reading and writing.
SECTIONS = {
    "equations": Section(_read_equations, is_per_state=True),
    "definitions": Section(lambda table, *_: parse_definitions(table), _write_definitions),
    "parameters": Section(update_method="with_parameters"),
    "indicators": Section(),
    "auxiliary": Section(),
    "bounds": Section(_read_bounds, is_per_state=True, update_method="with_bounds"),
    "initial": Section(_read_initial, is_per_state=True),
    "conserved": Section(_read_conserved, dict),
    "valid": Section(_read_valid),
    "regime_names": Section(_read_regime_names, _copy_nested),
    "labels": Section(_read_labels),
}


def read_sections(arguments: Mapping[str, object]) -> Sources:
    """Return a validated copy of every section in `arguments`. Missing sections are empty."""
    sources: dict[str, Any] = {}
    for title, section in SECTIONS.items():
        sources[title] = section.read(arguments.get(title), title, sources)
    return sources


def to_sections(sources: Sources) -> dict[str, Any]:
    """Return the nonempty sections of `sources` as new arguments for `Model`."""
    return {title: SECTIONS[title].write(table) for title, table in sources.items() if table}


def freeze_sections(
    sources: Sources,
    system: EquationSystem,
    initial: Mapping[str, float],
    names: Sequence[str],
    values: Mapping[str, Source],
) -> dict[str, Any]:
    """Return arguments for `Model` in which some states, or time, are parameters.

    The states in `names` take their values from `initial`, and those in `values` take the values given there.
    """
    for name in (*names, *values):
        if not isinstance(name, str) or name not in initial:
            raise InputError("Cannot freeze: ", *make_name_error("state", name, initial).args)
    frozen = {**{name: initial[name] for name in names}, **values}
    if frozen.keys() >= set(system.states):
        raise InputError("Cannot freeze every state: no equation would be left.")
    tables = to_sections({**sources, "parameters": {**sources["parameters"], **frozen}})
    for title, table in tables.items():
        if SECTIONS[title].is_per_state:
            for name in frozen:
                table.pop(to_key(name), None)
    for key, quantity in zip(sources["conserved"], system.conserved_quantities, strict=True):
        if not frozen.keys().isdisjoint(quantity.law):
            del tables["conserved"][key]  # its conservation depended on a removed equation
    return tables
