"""The parsed formulas of a model, which do not depend on the values of its parameters."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from dynsys.model.conservation import (
    ConservedQuantity,
    build_eliminations,
    find_quantities,
    reduce_quantities,
    validate_quantity,
)
from dynsys.model.scope import Scope
from dynsys.support.errors import ArgumentName, EntryName, InputError
from dynsys.support.read_only import FrozenDict
from dynsys.symbolic.formula import Formula, make_variables
from dynsys.symbolic.gradients import SymbolicDifferentiator

TIME = "t"  # unless the model declares the name t

_CONSTANT_CACHE_SIZE = 100

Sources = Mapping[str, Any]  # validated sections by title, with their expressions unparsed


class BoundPair(NamedTuple):
    """The formulas for the lower and the upper bound of a state."""

    low: Formula
    high: Formula


@dataclass(frozen=True, eq=False, repr=False)
class EquationSystem:
    """The parsed sections of a model, with the definitions expanded.

    Immutable: mappings are stored as read-only copies, and each transformation returns a new
    system. `sources` are the sections as declared, whatever transformations followed.
    """

    sources: Sources
    _variables: Mapping[str, Formula]
    _scope: Scope
    equations: Mapping[str, Formula]
    indicators: Mapping[str, Formula]
    auxiliary: Mapping[str, Formula]
    bounds: Mapping[str, BoundPair] = field(default_factory=dict)  # only for the states that have bounds
    initial: Mapping[str, Formula] = field(default_factory=dict)
    conserved_quantities: tuple[ConservedQuantity, ...] = ()
    eliminated: Mapping[str, Formula] = field(default_factory=dict)  # see `eliminate_states`

    def __post_init__(self) -> None:
        vars(self).update(_to_read_only(vars(self)))

    @classmethod
    def from_sources(cls, sources: Sources) -> EquationSystem:
        """Parse `sources`, the result of `read_sections`."""
        states, parameters = sources["equations"], sources["parameters"]
        _check_distinct_names(state=states, parameter=parameters, definition=sources["definitions"])
        _check_distinct_names(state=states, **{"auxiliary quantity": sources["auxiliary"]})
        names = (*states, *parameters, *([TIME] if get_time_name(sources) else []))
        variables = make_variables(names)
        system = cls(_to_read_only(sources), variables, **_parse_formulas(sources, variables, {}))
        return replace(
            system,
            bounds=system.parse_bounds(sources["bounds"]),
            initial={
                state: system._parse_constant(source, EntryName("initial", state))
                for state, source in sources["initial"].items()
            },
            conserved_quantities=tuple(system._parse_conserved(*entry) for entry in sources["conserved"].items()),
        )

    def with_bounds(self, bounds: Mapping[str, BoundPair]) -> EquationSystem:
        """Return a system in which `bounds` replace all bounds."""
        return replace(self, bounds=bounds)

    def with_time_as_state(self) -> EquationSystem:
        """Return the autonomous system that has time as its last state, with dt/dt = 1."""
        return replace(self, equations={**self.equations, TIME: self._scope.parse_expanded(1, "Time")})

    def eliminate_states(self, quantities: Mapping[str, ConservedQuantity]) -> EquationSystem:
        """Return the system without the states that are the keys of `quantities`.

        Its `states`, `equations` and `indicators` involve only the remaining states. `eliminated` gives each other
        state in terms of those and the parameters. `bounds` still covers all states.
        """
        eliminated = build_eliminations(quantities, self._variables)
        try:
            formulas = _parse_formulas(self.sources, self._variables, eliminated)
        except InputError as error:
            raise InputError("After substituting the conserved quantities: ", *error.args) from None
        return replace(self, eliminated=eliminated, **formulas)

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The names of the states, in the order of the equations."""
        return tuple(self.equations)

    @cached_property
    def time_name(self) -> str | None:
        """The name of time, or None if the model declares that name for something else."""
        return get_time_name(self.sources)

    @cached_property
    def is_forced(self) -> bool:
        """Whether an equation or an indicator depends explicitly on time."""
        formulas = *self.equations.values(), *self.indicators.values()
        return self.time_name is not None and any(TIME in formula.names for formula in formulas)

    @cached_property
    def implied_initial(self) -> Mapping[str, Formula]:
        """The formulas for the initial values that are not given but follow from a declared conserved quantity."""
        formulas = build_eliminations(reduce_quantities(self.conserved_quantities), self._variables)
        return FrozenDict({state: formulas[state] for state in formulas if state not in self.initial})

    @cached_property
    def unexpanded_equations(self) -> Mapping[str, Formula]:
        """The right-hand sides as written, with the definitions left as names."""
        parse, sources = self._scope.parse_unexpanded, self.sources["equations"]
        return FrozenDict({state: parse(sources[state], EntryName("equations", state)) for state in sources})

    @cached_property
    def unexpanded_definitions(self) -> Mapping[str, Formula]:
        """The definitions as written, with other definitions left as names."""
        formulas = {
            name: self._scope.parse_unexpanded(source, EntryName("definitions", name), arguments)
            for name, (arguments, source) in self.sources["definitions"].items()
        }
        return FrozenDict(formulas)

    @cached_property
    def simulation_system(self) -> EquationSystem:
        """The system to integrate, which has no bounds and the auxiliary quantities in place of the indicators.

        If any formula depends on time, time is appended as the last state, with dt/dt = 1.
        """
        system = replace(self, indicators=self.auxiliary, bounds={})
        return system.with_time_as_state() if self.is_forced or system.is_forced else system

    @cached_property
    def reduced(self) -> EquationSystem:
        """The system to analyze, with one state eliminated per conserved quantity. It must be autonomous."""
        if self.is_forced:
            raise InputError(
                f"The model depends on time {TIME}, so it has no equilibria to analyze. Make time a parameter with ",
                ArgumentName("freeze", f"model.freeze('{TIME}')", TIME),
                ".",
            )
        quantities = find_quantities(self.conserved_quantities, self.equations, self.initial)
        return self.eliminate_states(quantities) if quantities else self

    @cached_property
    def jacobian_entries(self) -> Mapping[tuple[int, int], sympy.Expr]:
        """The nonzero entries of the Jacobian, by (row, column)."""
        columns = {sympy.Symbol(name): j for j, name in enumerate(self.states)}
        differentiator = SymbolicDifferentiator(columns)
        entries = {
            (i, j): derivative
            for i, formula in enumerate(self.equations.values())
            for j, derivative in sorted(differentiator.compute_gradient(formula.expression).items())
        }
        return FrozenDict(entries)

    @cached_property
    def _constant_cache(self) -> dict[object, Formula]:
        """The cache of `_parse_constant`."""
        return {}

    def parse_bounds(self, sources: Mapping[str, tuple[Any, Any]]) -> dict[str, BoundPair]:
        """Parse the (low, high) pair of each state in `sources`."""
        return {
            state: BoundPair(*[self._parse_constant(bound, f"Bounds of {state}") for bound in pair])
            for state, pair in sources.items()
        }

    def _parse_conserved(self, quantity: object, total: object) -> ConservedQuantity:
        """Parse and validate one entry of [conserved], which states that `quantity` equals `total`."""
        return validate_quantity(
            str(quantity),
            self._scope.parse_expanded(quantity, "Conserved quantity"),
            self._parse_constant(total, f"The total of {quantity}"),
            self.equations,
        )

    def _parse_constant(self, source: object, context: object) -> Formula:
        """Parse `source`, which may depend on parameters but not on states or time. Errors begin with `context`."""
        key = (type(source), source) if isinstance(source, int | float | str) else object()
        if key in self._constant_cache:  # a large model repeats the same bounds thousands of times
            return self._constant_cache[key]
        formula = self._scope.parse_expanded(source, context)
        states = self.sources["equations"]
        if forbidden_names := sorted(name for name in formula.names if name in states or name == self.time_name):
            kind = "the state" if forbidden_names[0] in states else "time"
            raise InputError(context, f" may depend on parameters, but not on {kind} {forbidden_names[0]}.")
        if len(self._constant_cache) < _CONSTANT_CACHE_SIZE:
            self._constant_cache[key] = formula
        return formula


def get_time_name(sources: Sources) -> str | None:
    """Return TIME, or None if `sources` declare that name."""
    is_declared = any(TIME in sources[title] for title in ("equations", "parameters", "definitions"))
    return None if is_declared else TIME


def _parse_formulas(
    sources: Sources, variables: Mapping[str, Formula], eliminated: Mapping[str, Formula]
) -> dict[str, Any]:
    """Return the fields of `EquationSystem` that depend on the states, with `eliminated` substituted."""
    equations = {state: source for state, source in sources["equations"].items() if state not in eliminated}
    time_dependent = [*equations, TIME] if get_time_name(sources) else equations
    scope = Scope({**variables, **eliminated}, time_dependent, sources["definitions"])

    def parse_section(title: str, section: Mapping[str, object]) -> dict[str, Formula]:
        return {name: scope.parse_expanded(source, EntryName(title, name)) for name, source in section.items()}

    return {
        "_scope": scope,
        "equations": parse_section("equations", equations),
        "indicators": parse_section("indicators", sources["indicators"]),
        "auxiliary": parse_section("auxiliary", sources["auxiliary"]),
    }


def _to_read_only(mapping: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a read-only copy of `mapping` and of the dictionaries among its values."""
    return FrozenDict({key: FrozenDict(value) if isinstance(value, dict) else value for key, value in mapping.items()})


def _check_distinct_names(**names_by_kind: Collection[str]) -> None:
    """Raise `InputError` if a name occurs under two keywords, each of which is a kind such as "state"."""
    kinds: dict[str, str] = {}
    for kind, names in names_by_kind.items():
        for name in names:
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"'{name}' is both a {kinds[name]} and {'an' if kind[0] == 'a' else 'a'} {kind}.")
