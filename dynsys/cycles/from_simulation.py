"""Computation of the cycle to which a simulation converges."""

import math

import numpy as np

from continuation.cycles import initial_guesses
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.records import CycleRecords
from continuation.jit.arrays import Floats
from dynsys.cycles.recurrence import (
    CLOSURE_TOLERANCE,
    MIN_AMPLITUDE,
    extend_simulation,
    find_last_recurrence,
    get_free_states,
)
from dynsys.model import Model
from dynsys.results.trajectory import Trajectory

_CLOSURE_TOLERANCES = (CLOSURE_TOLERANCE, 0.05)  # a strict and a loose gap, relative to the extent of the orbit


def extract_cycle(cycle_problem: CycleProblem, trajectory: Trajectory, parameter_value: float) -> CycleRecords | None:
    """Correct the last period of `trajectory` to a cycle at `parameter_value`, or return None.

    A solution is rejected if it is an equilibrium or if it traverses a shorter cycle twice.
    """
    states = get_free_states(trajectory)
    recurrence_times = {
        find_last_recurrence(trajectory, cycle_problem.problem.scale[:-1], tolerance)
        for tolerance in _CLOSURE_TOLERANCES
    }
    for start_time in sorted((time for time in recurrence_times if time is not None), reverse=True):
        first_row = int(trajectory.time.searchsorted(start_time, "right"))
        start_state = [np.interp(start_time, trajectory.time, column) for column in states.T]
        times, rows = np.append(start_time, trajectory.time[first_row:]), np.vstack([start_state, states[first_row:]])
        cycle = initial_guesses.correct_orbit(
            cycle_problem, initial_guesses.interpolate_orbit(cycle_problem.problem, times, rows, parameter_value)
        )
        if (
            cycle
            and cycle.get_amplitude(0) > MIN_AMPLITUDE
            and cycle.get_orbit(0).compute_half_period_distance() > 1e-4  # 0 for a cycle that is traversed twice
        ):
            return cycle
    return None


def simulate_to_cycle(
    model: Model, cycle_problem: CycleProblem, point: Floats, max_steps: int, max_attempts: float = math.inf
) -> CycleRecords | None:
    """Simulate from `point` for increasing durations, and return the stable cycle that it reaches, or None.

    `point` holds the free states and then the parameter value, which `model` must have. Each simulation that recurs
    but gives no stable cycle counts toward `max_attempts`.
    """
    for trajectory in extend_simulation(model, cycle_problem.problem, point, max_steps):
        cycle = extract_cycle(cycle_problem, trajectory, float(point[-1]))
        if cycle and cycle.is_stable[0]:
            return cycle
        max_attempts -= find_last_recurrence(trajectory, cycle_problem.problem.scale[:-1]) is not None
        if not max_attempts:
            break
    return None
