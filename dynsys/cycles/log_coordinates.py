"""Continuation of cycles in the logarithms of positive states that come close to 0 in each period.

The depth of such a minimum determines the period, and no mesh resolves both 1e-20 and 1.
"""

import dataclasses
import functools
import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np
import sympy
from sympy import Expr, Symbol

from continuation.cycles import initial_guesses
from continuation.jit.arrays import Floats
from dynsys.cycles.search import CycleSearch, sort_by_parameter
from dynsys.equilibria.branches import find_branches
from dynsys.model import Model
from dynsys.numeric.positive_states import find_positive_states
from dynsys.numeric.right_hand_side import RightHandSide
from dynsys.numeric.state_arrays import to_mapping
from dynsys.results.cycles import Cycle, CycleFamily
from dynsys.results.diagram import Diagram
from dynsys.support.read_only import make_read_only

_LOG_BOUNDS_WIDTH = 12.0  # the bounds of log(x) extend this far below the logarithm of the upper bound of x
_MIN_LOGARITHM = -600.0  # exp underflows below -708
_NEAR_ZERO_RATIO = 1e-6  # minimum over maximum of a state on a cycle
_UNDERSHOOT_TOLERANCE = 0.01  # relative to its magnitude, an unresolved positive state may fall this far below 0
_PARAMETER_TOLERANCE = 1e-3  # change of the parameter, relative to its range, while the period grows by half
_RELAXATION_RATE = 40.0  # decay rate of the error in a conserved total, times the shortest period

CycleOrFamily = TypeVar("CycleOrFamily", Cycle, CycleFamily)


def find_underresolved_states(diagram: Diagram) -> list[str]:
    """Return the positive states that come close to 0 on a family that is not approaching an infinite period."""
    near_zero = {
        name
        for family in diagram.cycles
        if not _has_parameter_converged(diagram, family)
        for name, lows in family.minimum.items()
        if _is_near_zero(lows, family.maximum[name])
    }
    if not near_zero:
        return []
    model = diagram.model.with_bounds(**_estimate_missing_bounds(diagram))
    rhs = RightHandSide(model.with_parameters(**{diagram.parameter: sum(diagram.range) / 2}))
    mask = find_positive_states(rhs, rhs.width)
    return [name for name, is_positive in zip(model.states, mask, strict=True) if is_positive and name in near_zero]


def _is_near_zero(lows: Floats, highs: Floats) -> bool:
    """Return whether a state with the minima `lows` and maxima `highs` comes close to 0 from above on some cycle."""
    if not (is_small := lows < _NEAR_ZERO_RATIO * highs).any():
        return False
    is_significant = highs > _NEAR_ZERO_RATIO * np.abs(lows).max()
    return bool(lows.min() > -_UNDERSHOOT_TOLERANCE * highs.max() and (is_significant & is_small).any())


def _has_parameter_converged(diagram: Diagram, family: CycleFamily) -> bool:
    """Return whether the parameter is nearly constant over the cycles of `family` that have the longest periods."""
    periods, values = family.period.tolist(), family.parameters[diagram.parameter].tolist()
    min_period = max(periods) / 1.5
    long_period_values = [value for value, period in zip(values, periods, strict=True) if period > min_period]
    variation = max(long_period_values) - min(long_period_values)
    return bool(variation < _PARAMETER_TOLERANCE * (diagram.range[1] - diagram.range[0]))


def _estimate_missing_bounds(diagram: Diagram) -> dict[str, tuple[float, float]]:
    """Return bounds that enclose all cycles, for the eliminated states that have none."""
    bounds = {}
    for name in diagram.model.eliminated.keys() - diagram.model.bounds.keys():
        low = min(float(family.minimum[name].min()) for family in diagram.cycles)
        high = max(float(family.maximum[name].max()) for family in diagram.cycles)
        magnitude = max(abs(low), abs(high)) or 1.0
        bounds[name] = 0.0 if low > -_UNDERSHOOT_TOLERANCE * magnitude else low - magnitude, high + magnitude
    return bounds


def _stabilize_conservation(model: Model, log_states: Collection[str], rate: float) -> dict[str, Expr]:
    """Return the equations of all states, with terms that relax each conserved sum to its total at `rate`.

    A state near 0 cannot be resolved as the difference between a total and the other states. The added terms vanish
    where the conservation laws hold, and for each of `log_states` the term is proportional to that state.
    """
    if not model.eliminated:
        return dict(model.equations)
    residuals = sympy.Matrix([Symbol(name) - value for name, value in model.eliminated.items()])
    jacobian = residuals.jacobian([Symbol(name) for name in model.states])
    scales = [Symbol(x) if x in log_states else high - low for x, (low, high) in model.bounds.items()]
    directions = sympy.diag(*scales) * jacobian.T
    terms = rate * directions * (jacobian * directions).LUsolve(residuals)
    return {name: equation - term for (name, equation), term in zip(model.equations.items(), terms, strict=True)}


def _build_log_model(model: Model, log_states: Collection[str], relaxation_rate: float) -> Model:
    """Return `model` without eliminated states, in which each name in `log_states` denotes that state's logarithm."""
    exponentials = {Symbol(name): sympy.exp(Symbol(name)) for name in log_states}
    equations = {
        name: rate.xreplace(exponentials) / exponentials.get(Symbol(name), 1)
        for name, rate in _stabilize_conservation(model, log_states, relaxation_rate).items()
    }
    bounds = dict(model.bounds)
    for name in log_states:
        log_high = math.log(bounds[name][1])
        bounds[name] = log_high - _LOG_BOUNDS_WIDTH, log_high
    return Model(equations, {**model.parameters, **model.ties}, bounds)


class LogCoordinateSearch:
    """A second search for the cycles of the diagram `original`, in the logarithms of `log_states`."""

    def __init__(self, original: Diagram, log_states: list[str], doublings: int | None) -> None:
        self._original_diagram, self._log_states, missing = original, log_states, _estimate_missing_bounds(original)
        self._bounded_model = original.model.with_bounds(**missing)
        relaxation_rate = _RELAXATION_RATE / min(float(family.period.min()) for family in original.cycles)
        model = _build_log_model(self._bounded_model, log_states, relaxation_rate)
        log_diagram = find_branches(model, {original.parameter: original.range})
        log_diagram = dataclasses.replace(log_diagram, unbounded=(*original.unbounded, *missing))
        self.search = CycleSearch(log_diagram, doublings)
        for name in log_states:
            self.search.cycle_problem.bounds[model.states.index(name), 0] = _MIN_LOGARITHM / _LOG_BOUNDS_WIDTH

    def retrace_families(self) -> None:
        """Continue each original family again, from its longest-period cycle whose minima are well resolved."""
        search, log_states = self.search, self._log_states
        for family in self._original_diagram.cycles:
            ratios = np.min([family.minimum[name] / family.maximum[name] for name in log_states], axis=0)
            if (is_resolved := (ratios > 1e-4) & (ratios < 0.99)).any():
                cycle = family[int(np.argmax(is_resolved * family.period))]
                columns = [np.log(x) if name in log_states else x for name, x in cycle.state.items()]
                rows, (value,) = np.column_stack(columns), cycle.parameters.values()
                guess = initial_guesses.interpolate_orbit(search.problem, cycle.time, rows, value)
                if seed := initial_guesses.correct_orbit(search.cycle_problem, guess):
                    search.families.trace_from_cycle(seed)

    def restore_diagram(self, log_diagram: Diagram) -> Diagram:
        """Return the original diagram with the cycles of `log_diagram`, transformed back to the model's states.

        They replace the original families and special points of cycles on which all log states are positive.
        """
        original = self._original_diagram
        points = [
            point for point in original.special_points if point.period is None or not self._is_positive(point.state)
        ]
        points += [
            point._replace(state=self._exponentiate_states(point.state))
            for point in log_diagram.special_points
            if point.period
        ]
        other_families = [family for family in original.cycles if not self._is_positive(family.maximum)]
        return dataclasses.replace(
            original,
            special_points=sort_by_parameter(points, original),
            cycles=(*map(self._restore_family, log_diagram.cycles), *other_families),
            unfollowed=log_diagram.unfollowed,
        )

    def _is_positive(self, state: Mapping[str, Any]) -> bool:
        """Return whether every log state exceeds 1e-9 of its upper bound somewhere in `state`."""
        return all(np.max(state[name]) > 1e-9 * self._bounded_model.bounds[name][1] for name in self._log_states)

    def _exponentiate_states(self, state: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return `state`, whose values are floats or arrays, with the log states exponentiated."""

        def exponentiate(value: Any) -> Any:
            return make_read_only(np.exp(value)) if isinstance(value, np.ndarray) else math.exp(value)

        return to_mapping(
            list(state), [exponentiate(value) if name in self._log_states else value for name, value in state.items()]
        )

    def _restore_orbits(self, orbits: CycleOrFamily, **fields: Any) -> CycleOrFamily:
        """Transform a cycle or family back from log coordinates, and replace the given `fields`.

        The extra multipliers from the relaxation of conserved totals are negligible, so they come last and are dropped.
        """
        for key in ("state", "minimum", "maximum"):
            fields[key] = self._exponentiate_states(getattr(orbits, key))
        fields["multipliers"] = orbits.multipliers[..., : len(self._original_diagram.model.system.states) - 1]
        return dataclasses.replace(orbits, **fields)

    def _restore_family(self, family: CycleFamily) -> CycleFamily:
        """Transform `family` back from log coordinates, including the cycles that it builds on demand."""
        restore_cycle = functools.partial(self._restore_orbits, model=self._original_diagram.model)
        return self._restore_orbits(
            family,
            _cycle=lambda row: restore_cycle(family[row]),
            _cycles_at=lambda value: [restore_cycle(cycle) for cycle in family.at(value)],
        )
