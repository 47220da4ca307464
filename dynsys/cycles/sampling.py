"""The search by sampled trajectories for stable cycles that are connected to no Hopf point."""

from collections.abc import Iterator, Sequence

import numpy as np

from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.family import PERIOD_DOUBLING, TORUS
from continuation.cycles.records import CycleRecords
from continuation.integration import classification, runge_kutta, trapping_regions
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from dynsys.model import Model
from dynsys.numeric.polyline import compute_polyline_distance
from dynsys.results.diagram import Diagram

_MAX_FAILURES = 3  # oscillations that lead to no stable cycle, as around a center
_MAX_ATTEMPTS = 2  # per trajectory that is already known to be periodic
_SAMPLE_COUNT = 8  # parameter values over the whole range, with at least one in each regime
_MIN_REGIME_WIDTH = 0.01  # relative to the range; a narrower regime is not searched
_TRAJECTORY_COUNT = 8
_MAX_STEPS = 20_000
_MAX_OPERATION_COUNT = 1e8  # per trajectory
_DISTANCE_TOLERANCE = 1e-3  # relative to the amplitude of a cycle


def sample_parameter_values(diagram: Diagram) -> Iterator[float]:
    """Yield parameter values spread over the regimes of `diagram`, or none if the model has one free state."""
    (low, high), state_count = diagram.range, len(diagram.model.system.states)
    for regime in diagram.regimes if state_count > 1 else ():
        width = regime.high - regime.low
        if width > _MIN_REGIME_WIDTH * (high - low):
            interval_count = max(1, round(_SAMPLE_COUNT * width / (high - low)))
            # Avoid the midpoint of an interval, which is often a special value.
            yield from (regime.low + width * (k + 0.45) / interval_count for k in range(interval_count))


def is_past_torus_or_doubling(diagram: Diagram, value: float) -> bool:
    """Return whether `value` lies in a regime without stable cycles that borders a torus or period-doubling point."""
    tolerance = 1e-5 * (diagram.range[1] - diagram.range[0])
    return any(
        not regime.cycles
        and regime.low <= value <= regime.high
        and point.type in (PERIOD_DOUBLING, TORUS)
        and min(abs(point.parameters[diagram.parameter] - edge) for edge in (regime.low, regime.high)) < tolerance
        for regime in diagram.regimes
        for point in diagram.special_points
    )


class CycleSampler:
    """A search for stable cycles that stops permanently after `_MAX_FAILURES` oscillations that lead to none."""

    def __init__(self, cycle_problem: CycleProblem, max_steps: int) -> None:
        self._cycle_problem, self._max_steps, self._failure_count = cycle_problem, max_steps, 0

    def find_cycles(
        self, model: Model, value: float, centers: Floats, known_cycles: Sequence[CycleRecords] = ()
    ) -> Iterator[CycleRecords]:
        """Yield stable cycles other than `known_cycles` at the parameter `value`, which `model` must have.

        Trajectories begin at random points and near the rows of `centers`.
        """
        if self._failure_count >= _MAX_FAILURES:
            return
        problem, cycles = self._cycle_problem.problem.fix_parameters(np.array([value])), list(known_cycles)
        for state in _find_oscillating_states(problem, centers, known_cycles):
            scaled = state / problem.scale
            if self._failure_count < _MAX_FAILURES and not any(_is_on_cycle(known, scaled) for known in cycles):
                from dynsys.cycles.from_simulation import simulate_to_cycle  # deferred: imports SciPy's solvers

                point = np.append(state, value)
                if cycle := simulate_to_cycle(model, self._cycle_problem, point, self._max_steps, _MAX_ATTEMPTS):
                    cycles.append(cycle)
                    yield cycle
                else:
                    self._failure_count += 1


def _find_oscillating_states(problem: Problem, centers: Floats, known_cycles: Sequence[CycleRecords]) -> Floats:
    """Return the final states of sampled trajectories that become periodic without reaching one of `known_cycles`.

    The trajectories begin at random points in the box of `problem` and near the rows of `centers`.
    """
    ode_system, state_count = runge_kutta.build_ode_system(problem.program, problem.box), len(problem.box)
    regions = trapping_regions.create_empty_regions(state_count)
    for cycle in known_cycles:
        point, next_point = cycle.get_orbit(0).node_states[:2, :, 0]
        regions = regions.add_section(
            point * problem.scale, next_point - point, _DISTANCE_TOLERANCE * cycle.get_amplitude(0)
        )
    fractions = np.random.default_rng(0).random((_TRAJECTORY_COUNT, state_count))
    initial_states = problem.box[:, 0] + problem.scale * fractions
    centers = centers[:_TRAJECTORY_COUNT]
    initial_states = np.vstack([centers + 0.01 * (initial_states[: len(centers)] - centers), initial_states])
    max_steps = min(_MAX_STEPS, int(_MAX_OPERATION_COUNT / classification.estimate_step_cost(ode_system)))
    final_states = []
    while len(initial_states):
        outcomes = classification.classify_trajectories(ode_system, regions, initial_states, max_steps)
        final_states.append(outcomes.final_states[outcomes.outcome_codes == classification.PERIODIC])
        initial_states = initial_states[len(outcomes.outcome_codes) :]
    return np.concatenate(final_states)


def find_unstable_equilibria(diagram: Diagram, value: float) -> Floats:
    """Return a row of free states for each unstable equilibrium at `value`, interpolated linearly along its branch."""
    names, rows = diagram.model.system.states, []
    for branch in diagram.branches:
        values = branch.parameters[diagram.parameter]
        for k in np.diff(values > value).nonzero()[0].tolist():
            fraction = (value - values[k]) / (values[k + 1] - values[k])
            if branch.unstable_dimension[k : k + 2].any():
                rows.append([branch.state[name][k : k + 2] @ [1 - fraction, fraction] for name in names])
    return np.array(rows).reshape(-1, len(names))


def _is_on_cycle(cycle: CycleRecords, state: Floats) -> bool:
    """Return whether the scaled `state` lies on the polyline through the sample points of `cycle`."""
    distance = compute_polyline_distance(cycle.get_orbit(0).sample_states() - state, norm_order=np.inf)
    return distance < _DISTANCE_TOLERANCE * cycle.get_amplitude(0)
