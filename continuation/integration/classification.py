"""Integration of trajectories until their limit sets are identified."""

import math
from typing import NamedTuple

import numpy as np

from continuation.integration import runge_kutta
from continuation.integration.runge_kutta import LOCAL_TOLERANCE, IntegratorWorkspace, OdeSystem
from continuation.integration.trapping_regions import TrappingRegions, create_empty_regions
from continuation.jit.arrays import TINY, Floats, Integers, copy_vector
from continuation.jit.decorators import jit_allocating_kernel, jit_helper, jit_inline

# An outcome code is the index of a trapping region, or one of these.
PERIODIC = -1  # the trajectory returned to an earlier point repeatedly
OTHER_EQUILIBRIUM = -2  # an equilibrium outside every trapping region
DIVERGED = -3
UNDEFINED = -4  # the right-hand side is undefined, or a pole or a discontinuity attracts the trajectory
UNDECIDED = -5  # the step limit was reached

_DIVERGENCE_RADIUS = 1e6  # scaled
_RECURRENCE_TOLERANCE = 1e-5  # the distance of a return from the section's point, relative to the orbit's extent
_SMALL_DISPLACEMENT = 1000 * LOCAL_TOLERANCE
_MAX_REVERSALS = 200  # tiny steps that reverse the flow, before the test for a discontinuity
_MIN_RETURNS = 4  # a chaotic trajectory may return once by chance
_FIRST_RECURRENCE_STEP = 64  # most trajectories reach a trapping region before this step
_EARLY_TOLERANCE_FACTOR = 10.0  # until then; only the recurrence test needs the full accuracy
_STATIONARY_CHECK_STEPS = 32
_MIN_STIFF_STEPS = 10  # consecutive ones, before the implicit method is used permanently
_MIN_RELATIVE_STEP = 1e-16  # relative to the elapsed time
MAX_OPERATIONS_PER_CALL = 5e7  # a kernel call cannot be interrupted by Ctrl-C

_PoincareSection = tuple[Floats, Floats, float]  # its point, normal and radius


class TrajectoryOutcomes(NamedTuple):
    """The outcome code, the last state and the step count of each trajectory."""

    outcome_codes: Integers
    final_states: Floats
    step_counts: Integers


class _IntegrationOptions(NamedTuple):
    """The arguments that all trajectories of one kernel call share."""

    ode_system: OdeSystem
    trapping_regions: TrappingRegions
    max_steps: int
    trajectory: Floats  # receives a row for each step, unless it is empty
    max_displacement: float  # scaled, of one step of a recorded trajectory


class _RecurrenceState(NamedTuple):
    """An earlier state, a Poincaré section through another, and the range of each state since that section was set."""

    checkpoint: Floats  # the state at the last test for stationarity
    section_point: Floats
    section_normal: Floats
    low: Floats
    high: Floats


def estimate_step_cost(system: OdeSystem) -> float:
    """Return the approximate operation count of one step of `system`."""
    size = len(system.width)
    return 100 + 6 * len(system.program.code) + 6 * size**2 + size**3 / 3


def classify_trajectories(
    system: OdeSystem, regions: TrappingRegions, initial_states: Floats, max_steps: int
) -> TrajectoryOutcomes:
    """Classify rows of `initial_states` until MAX_OPERATIONS_PER_CALL is used; at least one row."""
    options = _IntegrationOptions(system, regions, max_steps, initial_states[:0].copy(), math.inf)
    return _compute_outcomes(options, initial_states)


def integrate_trajectory(system: OdeSystem, initial_state: Floats, max_steps: int, max_displacement: float) -> Floats:
    """Return the states along one trajectory, until it is classified or has taken `max_steps` steps.

    Within the box, consecutive states are at most the scaled `max_displacement` apart, for plotting.
    """
    points = np.empty((max_steps + 1, len(initial_state)))
    options = _IntegrationOptions(system, create_empty_regions(len(initial_state)), max_steps, points, max_displacement)
    return points[: _compute_outcomes(options, initial_state[None]).step_counts[0] + 1].copy()


def allocate_outcomes(initial_states: Floats) -> TrajectoryOutcomes:
    """Return the outcomes before any step: UNDECIDED, at a copy of `initial_states`."""
    states = np.array(initial_states, np.float64, order="C")
    return TrajectoryOutcomes(np.full(len(states), UNDECIDED, np.int64), states, np.zeros(len(states), np.int64))


def _compute_outcomes(options: _IntegrationOptions, initial_states: Floats) -> TrajectoryOutcomes:
    """Return the outcomes of the leading `initial_states` that fit into one call of the kernel."""
    codes, states, step_counts = outcomes = allocate_outcomes(initial_states)
    count = _classify_rows(options, outcomes, MAX_OPERATIONS_PER_CALL / estimate_step_cost(options.ode_system))
    return TrajectoryOutcomes(codes[:count], states[:count], step_counts[:count])


@jit_allocating_kernel
def _classify_rows(options: _IntegrationOptions, outcomes: TrajectoryOutcomes, step_budget: float) -> int:
    """Classify rows of `outcomes` in place until `step_budget` is exceeded, and return how many are done."""
    system = options.ode_system
    codes, states, step_counts = outcomes
    workspace, scratch = runge_kutta.allocate_workspace(system), runge_kutta.allocate_workspace(system)
    size = len(workspace.state)
    recurrence = _RecurrenceState(np.empty(size), np.empty(size), np.empty(size), np.empty(size), np.empty(size))
    for k in range(len(states)):
        codes[k], step_counts[k] = _classify_trajectory(options, workspace, scratch, recurrence, states[k])
        copy_vector(workspace.state, states[k])
        step_budget -= step_counts[k]
        if step_budget < 0:
            return k + 1
    return len(states)


@jit_helper
def _classify_trajectory(
    options: _IntegrationOptions,
    workspace: IntegratorWorkspace,
    scratch: IntegratorWorkspace,
    recurrence: _RecurrenceState,
    initial_state: Floats,
) -> tuple[int, int]:
    """Integrate from `initial_state`, and return the outcome code and the step count.

    The final state remains in `workspace.state`.
    """
    system, regions = options.ode_system, options.trapping_regions
    step_size, time, check_time = runge_kutta.start_integration(system, workspace, initial_state), 0.0, 0.0
    stiff_count, stationary_count, return_count, reversal_count, next_reset = 0, 0, 0, 0, _FIRST_RECURRENCE_STEP
    for step in range(options.max_steps + 1):
        if len(options.trajectory):
            copy_vector(workspace.state, options.trajectory[step])
        outcome = classify_state(system, regions, workspace.state)
        if outcome != UNDECIDED or step == options.max_steps:
            return outcome, step
        if step_size == math.inf:
            return OTHER_EQUILIBRIUM, step
        if step % _STATIONARY_CHECK_STEPS == 0:
            is_stationary = _is_stationary(system, workspace, recurrence.checkpoint, time - check_time > 0.01 * time)
            stationary_count = stationary_count + 1 if is_stationary else 0
            if stationary_count == 2:  # by the second test, the step size exceeds every time scale
                return OTHER_EQUILIBRIUM, step
            check_time = time

        is_stiff = stiff_count >= _MIN_STIFF_STEPS
        step_size, error = _find_acceptable_step(options, workspace, step_size, time, is_stiff, step)
        if not error <= 1:
            return UNDEFINED, step
        if not is_stiff:
            stiff_count = stiff_count + 1 if runge_kutta.is_limited_by_stability(system, workspace) else 0

        is_tiny = _compute_distance(system, workspace.state, workspace.values) < _SMALL_DISPLACEMENT
        reversal_count = reversal_count + _reverses_flow(system, workspace, step_size) if is_tiny else 0
        if reversal_count == _MAX_REVERSALS:
            # Long implicit steps also reverse the flow near a focus, but there it is nearly linear.
            if not runge_kutta.is_nearly_linear(system, workspace, scratch):
                return UNDEFINED, step
            reversal_count = 0

        for k in range(len(regions.section_radii)):
            section = regions.section_points[k], regions.section_normals[k], regions.section_radii[k]
            if _crosses_plane(system, workspace, section) and _intersects_section(
                system, workspace, scratch, step_size, is_stiff, section
            ):
                return len(regions.centers) + k, step
        if step == next_reset:
            _reset_section(system, workspace, recurrence)
            return_count, next_reset = 0, 2 * next_reset
        elif step > _FIRST_RECURRENCE_STEP and _returns_to_section(
            system, workspace, scratch, step_size, is_stiff, recurrence
        ):
            return_count += 1
            if return_count == _MIN_RETURNS:
                return PERIODIC, step

        runge_kutta.accept_step(workspace)
        time, step_size = time + step_size, runge_kutta.adapt_step_size(step_size, error, is_stiff)
    return UNDECIDED, options.max_steps


@jit_inline
def get_tolerance_factor(step_count: int) -> float:
    """Return the factor by which the error tolerance is relaxed after `step_count` steps."""
    return _EARLY_TOLERANCE_FACTOR if step_count < _FIRST_RECURRENCE_STEP else 1.0


@jit_inline
def classify_state(system: OdeSystem, regions: TrappingRegions, state: Floats) -> int:
    """Return the index of the ellipsoid that contains `state`, or else DIVERGED or UNDECIDED."""
    for k in range(len(regions.centers)):
        is_near = True
        for i in range(len(state)):
            is_near &= abs(state[i] - regions.centers[k, i]) <= regions.half_widths[k, i] * system.width[i]
        if is_near and _is_in_ellipsoid(system, regions, k, state):
            return k
    for i in range(len(state)):
        if abs(state[i] - system.center[i]) > _DIVERGENCE_RADIUS * system.width[i]:
            return DIVERGED
    return UNDECIDED


@jit_inline
def _is_in_ellipsoid(system: OdeSystem, regions: TrappingRegions, k: int, state: Floats) -> bool:
    """Return whether ellipsoid `k` of `regions` contains `state`."""
    squared_norm = 0.0
    for i in range(len(state) - 1, -1, -1):  # the matrix is upper triangular: short rows first
        component = 0.0
        for j in range(i, len(state)):
            component += regions.shape_matrices[k, i, j] * (state[j] - regions.centers[k, j]) / system.width[j]
        squared_norm += component * component
        if squared_norm > 1:
            return False
    return True


@jit_helper
def _is_stationary(
    system: OdeSystem, workspace: IntegratorWorkspace, checkpoint: Floats, has_time_elapsed: bool
) -> bool:
    """Return whether the state is an equilibrium and has not moved from `checkpoint`, which is then overwritten.

    A small right-hand side is not sufficient: in very stiff equations, its rounding error can hide a slow drift.
    """
    is_unchanged = has_time_elapsed and _compute_distance(system, checkpoint, workspace.state) < 100 * LOCAL_TOLERANCE
    copy_vector(workspace.state, checkpoint)
    return is_unchanged and runge_kutta.is_at_equilibrium(system, workspace)


@jit_inline
def _reverses_flow(system: OdeSystem, workspace: IntegratorWorkspace, step_size: float) -> bool:
    """Return whether the attempted step reverses the flow, as it does across an attracting pole or discontinuity.

    Stiff derivatives also reverse, but they are mostly error, and are far too large for the step's displacement.
    """
    inner_product, speed = 0.0, 0.0
    for i in range(len(workspace.state)):
        derivative = workspace.stage_derivatives[0, i] / system.width[i]
        inner_product += derivative * workspace.stage_derivatives[-1, i] / system.width[i]
        speed = max(speed, abs(derivative))
    return inner_product < 0 and step_size * speed < _SMALL_DISPLACEMENT


@jit_inline
def _find_acceptable_step(
    options: _IntegrationOptions,
    workspace: IntegratorWorkspace,
    step_size: float,
    time: float,
    is_stiff: bool,
    step_count: int,
) -> tuple[float, float]:
    """Reduce `step_size` until the scaled error is at most 1, and return both; the error is NaN on failure.

    The elapsed `time` sets the smallest step size, and `step_count` sets the tolerance.
    """
    system = options.ode_system
    tolerance_factor = 1.0 if len(options.trajectory) else get_tolerance_factor(step_count)
    while step_size > max(_MIN_RELATIVE_STEP * time, TINY):
        error = runge_kutta.attempt_step(system, workspace, step_size, is_stiff) / tolerance_factor
        if len(options.trajectory) and error <= 1:
            # Outside the box, the displacement limit grows with the distance.
            distance_factor = max(1.0, 50 * (_compute_distance(system, workspace.state, system.center) - 0.55))
            displacement = _compute_distance(system, workspace.state, workspace.values) / distance_factor
            error = max(error, (displacement / options.max_displacement) ** 4)
        if error <= 1:
            return step_size, error
        step_size = runge_kutta.adapt_step_size(step_size, error, is_stiff)
    return step_size, math.nan


@jit_inline
def _compute_distance(system: OdeSystem, a: Floats, b: Floats) -> float:
    """Return the scaled maximum-norm distance between `a` and `b`."""
    largest = 0.0
    for i in range(len(a)):
        largest = max(largest, abs(a[i] - b[i]) / system.width[i])
    return largest


@jit_inline
def _compute_plane_offset(system: OdeSystem, point: Floats, normal: Floats, state: Floats) -> float:
    """Return the signed, scaled offset of `state` along `normal` from the plane through `point`."""
    total = 0.0
    for i in range(len(point)):
        total += normal[i] * (state[i] - point[i]) / system.width[i]
    return total


@jit_inline
def _crosses_plane(system: OdeSystem, workspace: IntegratorWorkspace, section: _PoincareSection) -> bool:
    """Return whether the attempted step crosses the plane of `section` in the direction of its normal."""
    point, normal, _ = section
    before = _compute_plane_offset(system, point, normal, workspace.state)
    return before < 0 <= _compute_plane_offset(system, point, normal, workspace.values)


@jit_helper
def _intersects_section(
    system: OdeSystem,
    workspace: IntegratorWorkspace,
    scratch: IntegratorWorkspace,
    step_size: float,
    is_stiff: bool,
    section: _PoincareSection,
) -> bool:
    """Return whether a step that crosses the plane of `section` does so within its radius.

    If so, the crossing point is in `scratch.values`.
    """
    point, normal, radius = section
    before = _compute_plane_offset(system, point, normal, workspace.state)
    after = _compute_plane_offset(system, point, normal, workspace.values)
    displacement = _compute_distance(system, workspace.state, workspace.values)
    if _compute_distance(system, workspace.state, point) > radius + 2 * displacement:
        return False
    runge_kutta.start_integration(system, scratch, workspace.state)
    previous, current, offset_change = 0.0, step_size, after - before
    for _ in range(8):  # the secant method on the step size
        previous, current = current, min(step_size, current - after * (current - previous) / (after - before))
        if not (current > 0 and runge_kutta.attempt_step(system, scratch, current, is_stiff) < math.inf):
            return False
        before, after = after, _compute_plane_offset(system, point, normal, scratch.values)
        if abs(after) * displacement <= 0.01 * radius * offset_change:
            break
    return _compute_distance(system, point, scratch.values) <= radius


@jit_helper
def _reset_section(system: OdeSystem, workspace: IntegratorWorkspace, recurrence: _RecurrenceState) -> None:
    """Move the section of `recurrence` to the end of the attempted step, normal to it, and reset the range."""
    for i in range(len(workspace.state)):
        recurrence.section_point[i] = recurrence.low[i] = recurrence.high[i] = workspace.values[i]
        recurrence.section_normal[i] = (workspace.values[i] - workspace.state[i]) / system.width[i]


@jit_helper
def _returns_to_section(
    system: OdeSystem,
    workspace: IntegratorWorkspace,
    scratch: IntegratorWorkspace,
    step_size: float,
    is_stiff: bool,
    recurrence: _RecurrenceState,
) -> bool:
    """Update the range in `recurrence`, and return whether the attempted step returns to its section's point."""
    _, point, normal, low, high = recurrence
    is_resolved = False  # whether the oscillation is far larger than the integration error
    for i in range(len(point)):
        low[i], high[i] = min(low[i], workspace.values[i]), max(high[i], workspace.values[i])
        scale = max(runge_kutta.compute_error_scale(system, i, high[i]), runge_kutta.MIN_ERROR_SCALE * system.width[i])
        is_resolved |= high[i] - low[i] > 3000 * (LOCAL_TOLERANCE * scale)
    section = point, normal, _RECURRENCE_TOLERANCE * min(1.0, _compute_distance(system, low, high))
    if not (is_resolved and _crosses_plane(system, workspace, section)):
        return False
    if not _intersects_section(system, workspace, scratch, step_size, is_stiff, section):
        return False
    is_growing = False  # a growing population, however small, will eventually change the trajectory
    for i in range(len(point)):
        is_growing |= system.is_sign_invariant[i] and abs(scratch.values[i]) > 1.001 * abs(point[i])
    return not is_growing
