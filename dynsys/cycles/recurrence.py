"""Simulation until a trajectory returns close to an earlier state."""

from collections.abc import Iterator

import numpy as np

from continuation.expression.evaluation import evaluate_outputs, linearize_outputs
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_named_state
from dynsys.results.trajectory import Trajectory
from dynsys.simulation.simulate import simulate

MIN_AMPLITUDE = 1e-6  # relative to the width of the bounds
CLOSURE_TOLERANCE = 1e-3  # the gap after one period, relative to the extent of the orbit

_INITIAL_DURATION = 30.0  # in units of the fastest time scale at the initial condition
_STEADY_TOLERANCE = 1e-4 * MIN_AMPLITUDE  # a trajectory that varies less has converged to an equilibrium
_MAX_ROUNDS = 30
_MAX_PERIOD_STEPS = 200_000  # per simulation in `simulate_period`


def extend_simulation(model: Model, problem: Problem, point: Floats, max_steps: int) -> Iterator[Trajectory]:
    """Yield consecutive trajectories from `point`, each three times as long, until one converges or stops early.

    `point` holds the unknowns of `problem`. If it includes a parameter, `model` must have that parameter value.
    """
    if not np.isfinite(evaluate_outputs(problem.program, point[None])).all():
        return
    state_count = len(model.system.states)
    jacobian = np.nan_to_num(linearize_outputs(problem.program, point[None])[1][0, :, :state_count])
    duration = _INITIAL_DURATION / (np.abs(np.linalg.eigvals(jacobian)).max() or 1.0)
    start = to_named_state(model, problem, point)
    for _ in range(_MAX_ROUNDS):
        yield (trajectory := simulate(model, start, duration, max_steps))
        second_half = get_free_states(trajectory)[trajectory.time > 0.5 * (trajectory.time[0] + trajectory.time[-1])]
        if trajectory.reason or (np.ptp(second_half, axis=0) < _STEADY_TOLERANCE * problem.scale[:state_count]).all():
            return
        start, duration = trajectory.at(-1), 3.0 * duration


def get_free_states(trajectory: Trajectory) -> Floats:
    """Return the free states of `trajectory`, with one row per time."""
    return np.column_stack([trajectory.state[name] for name in trajectory.model.system.states])


def find_last_recurrence(trajectory: Trajectory, scale: Floats, tolerance: float = CLOSURE_TOLERANCE) -> float | None:
    """Return the last time at which `trajectory` passed near its final state in the same direction, or None.

    The states are divided by `scale`, and `tolerance` is relative to the extent of the orbit since that time.
    """
    times, states = trajectory.time, get_free_states(trajectory) / scale
    # Search backward in time for a crossing of the hyperplane through the final state, normal to the flow.
    offsets = states[::-1] - states[-1]
    extents = np.maximum.accumulate(np.abs(offsets).max(axis=1))
    section_normal = offsets[min(int(extents.searchsorted(1e-6 * extents[-1], "right")), len(times) - 1)]
    heights = offsets @ section_normal
    for k in ((heights[:-1] < 0.0) & (heights[1:] >= 0.0)).nonzero()[0].tolist():
        fraction = heights[k] / (heights[k] - heights[k + 1])
        gap = np.abs(offsets[k] + fraction * (offsets[k + 1] - offsets[k])).max()
        if extents[k] > MIN_AMPLITUDE and gap < tolerance * extents[k] and k > 8:
            return float(times[-1 - k] + fraction * (times[-2 - k] - times[-1 - k]))
    return None


def simulate_period(model: Model, point: Floats) -> Trajectory | None:
    """Simulate from `point` until the trajectory recurs, and return one further period, or None if it never does."""
    problem = model.problem()
    for trajectory in extend_simulation(model, problem, point, _MAX_PERIOD_STEPS):
        start_time = find_last_recurrence(trajectory, problem.scale)
        if start_time is not None:
            return simulate(model, trajectory.at(-1), float(trajectory.time[-1]) - start_time, _MAX_PERIOD_STEPS)
    return None
