"""The search for cycles at a model's current parameter values."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from continuation.cycles import constraints
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from dynsys.cycles import sampling
from dynsys.cycles.conversion import CycleConverter
from dynsys.cycles.search import check_state_count
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_mapping
from dynsys.results.cycles import Cycle
from dynsys.results.equilibria import Equilibria

_MAX_STEPS = 50_000


def find_cycles(equilibria: Equilibria) -> tuple[Cycle, ...]:
    """Return the stable cycles that sampled trajectories reach, and with two states also the unstable cycles.

    The unstable cycles of a planar model are the stable cycles of its time reversal.
    """
    model, names = equilibria.model, equilibria.model.system.states
    check_state_count(model, model.problem())
    if len(names) < 2:
        return ()
    centers = np.reshape([[point.state[name] for name in names] for point in equilibria], (-1, len(names)))
    cycles = list(_find_stable_cycles(model, centers))
    if len(model.states) == 2:
        negated = {name: -rate for name, rate in model.equations.items()}
        reversed_model = Model(negated, dict(model.parameters), dict(model.bounds))
        cycles += [_reverse_time(cycle, model) for cycle in _find_stable_cycles(reversed_model, centers)]
    return tuple(cycles)


def _find_stable_cycles(model: Model, centers: Floats) -> Iterator[Cycle]:
    """Yield the smooth stable cycles reached from random points and from near the rows of `centers`."""
    base_problem = model.problem()
    box = np.vstack([base_problem.box, [0.0, 1.0]])  # collocation needs a parameter, so add a dummy one
    cycle_problem = CycleProblem.from_problem(
        Problem(base_problem.field.dummy_parameter_field, base_problem.parameters, box)
    )
    converter, problem = CycleConverter(model, cycle_problem, []), cycle_problem.problem
    for cycle in sampling.CycleSampler(cycle_problem, _MAX_STEPS).find_cycles(model, 0.5, centers):
        if not constraints.crosses_switch(problem, cycle.get_orbit(0).sample_positions(problem.scale), 0.0):
            yield converter.to_cycle(cycle)


def _reverse_time(cycle: Cycle, model: Model) -> Cycle:
    """Convert a stable `cycle` of the time-reversed model to the corresponding unstable cycle of `model`."""
    return dataclasses.replace(
        cycle,
        model=model,
        time=cycle.time[-1] - cycle.time[::-1],
        state=to_mapping(model.states, [values[::-1] for values in cycle.state.values()]),
        multipliers=np.asarray(1.0 / np.maximum(cycle.multipliers.real, 1e-304), np.complex128),  # avoids overflow
        stable=False,
        _log_multiplier=-cycle._log_multiplier,
    )
