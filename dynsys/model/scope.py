"""Name resolution for a model: variables, definitions and user functions, with templates for large models."""

import re
from collections import ChainMap
from collections.abc import Collection, Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import sympy

from dynsys.model.validation import sort_by_dependency, validate_names
from dynsys.support.errors import EntryName, InputError
from dynsys.symbolic.formula import Formula, TemplateInstance, make_variables
from dynsys.symbolic.functions import BUILT_IN_FUNCTIONS, FunctionSpec
from dynsys.symbolic.parser import KEYWORDS, MAX_LENGTH, define_user_function, is_name, parse_formula, split_tokens

TEMPLATE_THRESHOLD = 100  # states; in larger models, equations that differ only in their states are parsed once

_RESERVED_WORDS = {*BUILT_IN_FUNCTIONS, *KEYWORDS}
_WEIGHT = re.compile(r"[0-9]{0,20}\.[0-9]{0,30}(?:[eE][+-]?[0-9]{1,2})?(?<=[0-9])")
_SIGNATURE = re.compile(r"\s*([^\s(]+)\s*\((.*)\)\s*", re.DOTALL)


class Definition(NamedTuple):
    """An unparsed entry of [definitions]: a named expression, or a function of `arguments`."""

    arguments: tuple[str, ...]  # empty unless it is a function
    source: Any


def parse_definitions(section: object) -> dict[str, Definition]:
    """Return the definitions by name, from a `section` whose keys are names or signatures such as "rate(v, k)"."""
    if not isinstance(section, Mapping):
        return validate_names(section, "definitions")  # accepts only None
    definitions: dict[str, Definition] = {}
    for key, source in section.items():
        signature = _SIGNATURE.fullmatch(key) if isinstance(key, str) else None
        arguments = tuple(map(str.strip, signature[2].split(","))) if signature else ()
        if not all(map(is_name, arguments)) or len(set(arguments)) < len(arguments):
            raise InputError(f"definitions: the arguments of '{key}' must be different names.")
        (name,) = validate_names({signature[1] if signature else key: source}, "definitions")
        if name in definitions:
            raise InputError(f"definitions: '{name}' is given twice.")
        definitions[name] = Definition(arguments, source)
    return definitions


class _TemplateMatch(NamedTuple):
    """The identity of a formula up to a renaming of states: a template `key`, and the `states` that fill it."""

    key: Hashable
    states: tuple[str, ...]


class Scope:
    """The names of a model, and the parser of its formulas with the definitions expanded or unexpanded.

    With more than TEMPLATE_THRESHOLD `states`, sources that differ only in their states and decimal coefficients are
    parsed once, as a template.
    """

    def __init__(
        self, variables: Mapping[str, Formula], states: Collection[str], definitions: Mapping[str, Definition]
    ) -> None:
        self._definitions = definitions
        self._variables = dict(variables)
        self._variables |= make_variables(name for name, (arguments, _) in definitions.items() if not arguments)
        self._unexpanded_functions = {
            name: _define_unexpanded(name, len(arguments)) for name, (arguments, _) in definitions.items() if arguments
        }
        self._names = self._variables.copy()  # includes unparsed definitions, for spelling suggestions
        self._functions: dict[str, FunctionSpec] = {}
        self._states = frozenset(states)
        self._has_templates = len(states) > TEMPLATE_THRESHOLD
        self._templates: dict[Hashable, tuple[Formula, tuple[str, ...]]] = {}  # (template, its states), by key
        self._weighted_templates: dict[Hashable, tuple[Formula | None, tuple[str, ...]]] = {}
        self._weight_prefix = "w" + "_" * max(map(len, [*self._names, *definitions]), default=0)  # longer than any name
        self._matches: dict[str, _TemplateMatch] = {}  # for each name that depends on states
        if self._has_templates:
            for name, formula in variables.items():
                if name in self._states and name.lower() not in _RESERVED_WORDS:
                    self._matches[name] = _TemplateMatch(None, (name,))
                elif used_states := sorted(formula.names & self._states):
                    self._matches[name] = _TemplateMatch(name, tuple(used_states))

        dependencies = {name: _find_free_names(definition) for name, definition in definitions.items()}
        for name in sort_by_dependency(dependencies, "Definitions"):
            self._define_name(name, dependencies[name])

    def parse_expanded(self, source: object, context: object) -> Formula:
        """Parse `source` with the definitions and user functions inlined. Errors begin with `context`."""
        has_weights = self._has_templates and isinstance(source, str) and "." in source
        return (has_weights and self._parse_weighted(str(source))) or self._parse_with_template(source, context)[0]

    def parse_unexpanded(self, source: object, context: object, arguments: Collection[str] = ()) -> Formula:
        """Parse `source` with definitions left as symbols, and with `arguments` as additional variables."""
        names = self._variables
        if arguments:
            names = names | make_variables(arguments)
        return parse_formula(source, names, context, self._unexpanded_functions)

    def _define_name(self, name: str, dependencies: Collection[str]) -> None:
        """Parse the definition `name` and add it to the scope, which must already have its `dependencies`."""
        arguments, source = self._definitions[name]
        context = EntryName("definitions", name)
        if arguments:
            self.parse_unexpanded(source, context, arguments)  # reports errors at the definition, not at a call
            self._functions[name] = define_user_function(arguments, source, self._names, self._functions)
            captured_states = {
                state for used in dependencies if used in self._matches for state in self._matches[used].states
            }
            match: _TemplateMatch | None = _TemplateMatch(name, tuple(sorted(captured_states)))
        else:
            self._names[name], match = self._parse_with_template(source, context)
        if self._has_templates:
            match = match or _TemplateMatch(name, tuple(sorted(self._names[name].names & self._states)))
            if match.states:
                self._matches[name] = match

    def _parse_with_template(self, source: object, context: object) -> tuple[Formula, _TemplateMatch | None]:
        """Return (formula, template match) for `source`. The match is None if templates do not apply."""
        if not (self._has_templates and isinstance(source, str)):
            return parse_formula(source, self._names, context, self._functions), None
        key, states = self._match_template(split_tokens(source))
        if key in self._templates:
            template, template_states = self._templates[key]
            formula: Formula = TemplateInstance(template, dict(zip(template_states, states, strict=True)), {})
        else:
            formula = template = parse_formula(source, self._names, context, self._functions)
            self._templates[key] = template, states
        return formula, _TemplateMatch(id(template), states)

    def _match_template(self, tokens: list[str]) -> _TemplateMatch:
        """Return the template key of `tokens`, in which states are numbered by first occurrence, and those states."""
        state_indices: dict[str, int] = {}
        matches, key_parts = self._matches, list[Hashable](tokens)
        for index, token in enumerate(tokens):
            if token in matches:
                key, states = matches[token]
                key_parts[index] = (key, *[state_indices.setdefault(state, len(state_indices)) for state in states])
        return _TemplateMatch(tuple(key_parts), tuple(state_indices))

    def _parse_weighted(self, source: str) -> Formula | None:
        """Parse `source` by a template with placeholders for its decimal coefficients, or return None if impossible.

        The equations of a weighted network all differ in those coefficients, so they share no ordinary template.
        """
        tokens = split_tokens(source)
        weights: dict[str, Fraction] = {}
        for index, token in enumerate(tokens[:-1]):
            if tokens[index + 1] == "*" and _WEIGHT.fullmatch(token) and float(token):
                tokens[index] = f"{self._weight_prefix}{len(weights)}"
                weights[tokens[index]] = Fraction(token)
        if not weights or len(source) > MAX_LENGTH:
            return None
        key, states = self._match_template(tokens)
        if key not in self._weighted_templates:
            self._weighted_templates[key] = self._build_weighted_template(" ".join(tokens), weights), states
        template, template_states = self._weighted_templates[key]
        return template and TemplateInstance(template, dict(zip(template_states, states, strict=True)), weights)

    def _build_weighted_template(self, source: str, weights: Collection[str]) -> Formula | None:
        """Parse `source` with the placeholders `weights` as variables.

        Return None if it is invalid, or if their values may affect its domain or a removable singularity.
        """
        names = ChainMap(make_variables(weights), self._names)
        try:
            template = parse_formula(source, names, "", self._functions)
        except InputError:
            return None
        domain_names = {
            symbol.name
            for condition in template.domain_conditions
            for expression in (*condition.arguments, *condition.predicates)
            for symbol in expression.free_symbols
        }
        may_cancel = template.expression.has(sympy.exp, sympy.sinh, sympy.tanh)
        if not domain_names.isdisjoint(weights) or (may_cancel and domain_names & self._states):
            return None
        return template


def _define_unexpanded(name: str, arity: int) -> FunctionSpec:
    """Define the user function `name` as an undefined SymPy function, so that its calls are not inlined."""
    function = sympy.Function(name)
    return FunctionSpec(lambda builder, arguments: function(*map(builder.use_formula, arguments)), arity, arity)


def _find_free_names(definition: Definition) -> set[str]:
    """Return a superset of the names that `definition` uses, without its arguments."""
    source = definition.source
    if isinstance(source, str):
        names = set(split_tokens(source))
    else:
        names = {symbol.name for symbol in getattr(source, "free_symbols", ())}
    return names.difference(definition.arguments)
