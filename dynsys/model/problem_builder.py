"""Conversion of a model to a `Problem` of the engine: a vector field, parameter values and a search box."""

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from continuation.expression.graph import Graph, Node
from continuation.expression.program import assemble_program
from continuation.problem.problem import MAX_DENSE_STATES, Problem
from continuation.problem.vector_field import VectorField
from dynsys.model.equation_system import EquationSystem
from dynsys.model.parameters import ParameterSet, format_values
from dynsys.model.validation import Interval
from dynsys.support.errors import InputError
from dynsys.symbolic.evaluation import is_violated
from dynsys.symbolic.formula import Formula
from dynsys.symbolic.lowering import FormulaLowerer, find_exponent_names

_FIELD_CACHE_SIZE = 32
_HULL_SUBDIVISIONS = 256  # boxes in total; interval enclosures over smaller boxes are tighter


class ProblemBuilder:
    """The builder of problems for `system`. It caches a vector field for each choice of varied parameters."""

    def __init__(self, system: EquationSystem) -> None:
        self._system = system
        formulas = [*system.equations.values(), *system.indicators.values()]
        self._exponent_names = find_exponent_names(formulas)
        self._domain_conditions = {
            condition: state for state, formula in system.equations.items() for condition in formula.domain_conditions
        }
        self._field_cache: dict[Hashable, VectorField] = {}

    def build_problem(
        self,
        parameters: ParameterSet,
        bounds: Mapping[str, Interval],
        ranges: Mapping[str, Interval],
        initial: Mapping[str, float],
    ) -> Problem:
        """Return the problem whose unknowns are the states, within `bounds`, and then the parameters in `ranges`.

        `initial` supplies the initial guess, which is 0 for a state that it omits.
        """
        dependents, fixed = parameters.find_dependents(ranges), parameters.get_fixed_values(ranges)
        self._check_defined(fixed)
        # A parameter in an exponent becomes a constant of the graph, because its value selects the kind of power.
        exponent_names = self._exponent_names | find_exponent_names(dependents.values())
        constants = {name: value for name, value in fixed.items() if name in exponent_names}
        inputs = {name: value for name, value in fixed.items() if name not in exponent_names}

        key = (tuple(ranges), tuple(dependents.items()), tuple(constants.items()))
        field = self._field_cache.get(key)
        if field is None:
            if len(self._field_cache) >= _FIELD_CACHE_SIZE:
                self._field_cache.clear()
            field = self._field_cache[key] = self._lower_system(inputs, constants, ranges, dependents)

        system, box = self._system, dict(bounds)
        varying = {*ranges, *dependents}
        for state, (low, high) in system.bounds.items():
            if not varying.isdisjoint(low.names | high.names):
                box[state] = _enclose_bounds(state, (low, high), fixed, ranges, dependents)
        derived_bounds = [box.get(state, (-np.inf, np.inf)) for state in system.eliminated]
        derived_bounds += [(0.0, np.inf)] * (len(field.derived_states) - len(derived_bounds))  # the margins
        return Problem(
            field,
            np.array(list(inputs.values()), np.float64),
            np.array([*(box[state] for state in system.states), *ranges.values()], np.float64),
            np.array(derived_bounds).reshape(-1, 2),
            initial_guess=np.array([initial.get(state, 0.0) for state in system.states]),
        )

    def _lower_system(
        self,
        inputs: Collection[str],
        constants: Mapping[str, float],
        varied: Collection[str],
        dependents: Mapping[str, Formula],
    ) -> VectorField:
        """Return the vector field in the states and the `varied` parameters.

        `inputs` are the fixed parameters whose values are supplied at run time. `constants` are built into the graph,
        and `dependents` are computed from the others.
        """
        graph, system = Graph(), self._system
        states, varying, fixed = (_create_inputs(graph, names) for names in (system.states, varied, inputs))
        lowerer = FormulaLowerer(graph, [fixed | _create_constants(graph, constants), varying, states], dependents)
        derived = {name: lowerer.lower_formula(formula) for name, formula in system.eliminated.items()}
        # The box has only the hull of a parameter-dependent bound, so the margin to it becomes a derived state >= 0.
        margins = [
            sign * (lowerer.lower_formula(bound) - (states | derived)[state])
            for state, pair in system.bounds.items()
            for sign, bound in zip((-1, 1), pair, strict=True)
            if len(states) <= MAX_DENSE_STATES and not bound.names.isdisjoint([*varied, *dependents])
        ]
        return VectorField(
            [*states.values(), *varying.values()],
            list(fixed.values()),
            [lowerer.lower_formula(formula) for formula in system.equations.values()],
            [lowerer.lower_formula(formula) for formula in system.indicators.values()],
            [*derived.values(), *margins],
        )

    def _check_defined(self, fixed: Mapping[str, float]) -> None:
        """Raise `InputError` if the parameter values `fixed` make an equation undefined for all states."""
        for condition, state in self._domain_conditions.items():
            if is_violated(condition, fixed):
                subexpression = condition.function(*condition.arguments, evaluate=False)
                values = format_values({symbol.name for symbol in subexpression.free_symbols}, fixed)
                raise InputError(
                    f"At {values} the equation for {state} is undefined for all states: it contains {subexpression}."
                )


def _create_inputs(graph: Graph, names: Collection[str]) -> dict[str, Node]:
    """Add an input node to `graph` for each of `names`, and return the nodes by name."""
    return dict(zip(names, graph.add_inputs(len(names)), strict=True))


def _create_constants(graph: Graph, values: Mapping[str, float]) -> dict[str, Node]:
    """Return the constant node of `graph` for each of `values`, by name."""
    return {name: graph.get_constant(Fraction(value)) for name, value in values.items()}


def _enclose_bounds(
    state: str,
    pair: Sequence[Formula],
    fixed: Mapping[str, float],
    ranges: Mapping[str, Interval],
    dependents: Mapping[str, Formula],
) -> Interval:
    """Return an interval that contains the bounds `pair` of `state` for all parameter values in `ranges`."""
    from continuation.interval.enclosure import enclose_outputs

    graph = Graph()
    varied = _create_inputs(graph, ranges)
    lowerer = FormulaLowerer(graph, [_create_constants(graph, fixed), varied], dependents)
    outputs = [lowerer.lower_formula(bound) for bound in pair]
    program = assemble_program(list(varied.values()), [], outputs, differentiate=False)

    subdivision_count = int(_HULL_SUBDIVISIONS ** (1 / len(ranges)))
    grids = [np.linspace(low, high, subdivision_count + 1).tolist() for low, high in ranges.values()]
    boxes = np.array(list(itertools.product(*map(itertools.pairwise, grids))))
    enclosures, _ = enclose_outputs(program, boxes)
    if not np.isfinite(enclosures).all():
        raise InputError(f"The bounds of {state} are not finite over the whole range of {', '.join(ranges)}.")
    return float(enclosures.min()), float(enclosures.max())
