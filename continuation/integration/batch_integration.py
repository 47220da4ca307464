"""SIMD integration of many trajectories at once, which classifies those that quickly reach a trapping ellipsoid.

The trajectories share the decoding of each instruction. All steps are the explicit ones of `runge_kutta`. A
trajectory that needs more than those remains UNDECIDED, for `classification`.
"""

import math
from typing import NamedTuple

import numpy as np

from continuation.expression import simd_evaluation
from continuation.integration import classification, runge_kutta
from continuation.integration.classification import UNDECIDED, TrajectoryOutcomes
from continuation.integration.runge_kutta import (
    DOPRI_ERROR_WEIGHTS,
    DOPRI_TABLEAU,
    STAGE_COUNT,
    IntegratorWorkspace,
    OdeSystem,
)
from continuation.integration.trapping_regions import TrappingRegions
from continuation.jit import simd
from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper, jit_inline, jit_kernel
from continuation.jit.simd import LANE_COUNT, SimdVector, allocate_aligned, broadcast, load_lanes, store_lanes

_IDLE_LANE = -1
_MAX_BATCH_SIZE = 4 * LANE_COUNT  # several independent SIMD vectors hide the latency of each instruction


class _BatchWorkspace(NamedTuple):
    """The preallocated arrays of a batch, whose last axis is the lane."""

    values: Floats  # the program's slots; after an attempted step, the first ones hold the new state
    state: Floats
    stage_derivatives: Floats  # by stage and state
    errors: Floats  # by state
    error_norms: Floats  # in units of the tolerance
    step_sizes: Floats
    outcome_rows: Integers  # each lane's row of the outcomes, or _IDLE_LANE


def classify_batch(
    system: OdeSystem, regions: TrappingRegions, initial_states: Floats, max_steps: int
) -> TrajectoryOutcomes:
    """Classify the leading `initial_states` that fit into MAX_OPERATIONS_PER_CALL; at least one batch.

    Unlike `classify_trajectories`, this detects only ellipsoids and divergence, and counts rejected steps too.
    """
    step_cost = 100 + 6 * system.program.equations_end + 30 * len(system.width)
    count = _MAX_BATCH_SIZE * max(1, int(classification.MAX_OPERATIONS_PER_CALL / max_steps / step_cost))
    outcomes = classification.allocate_outcomes(initial_states[:count])
    workspace, size = runge_kutta.allocate_workspace(system), len(system.width)
    lane_count = min(_MAX_BATCH_SIZE, simd.pad_to_lanes(len(outcomes.final_states)))
    shapes = (len(workspace.values),), (size,), (STAGE_COUNT, size), (size,), (), ()
    values, state, derivatives, errors, norms, steps = allocate_aligned(*[(*shape, lane_count) for shape in shapes])
    values[:], state[:], derivatives[:], steps[:] = workspace.values[:, None], system.center[:, None], 0, 0
    batch = _BatchWorkspace(values, state, derivatives, errors, norms, steps, np.full(lane_count, _IDLE_LANE, np.int64))
    _integrate_batch(system, regions, batch, workspace, outcomes, max_steps)
    return outcomes


@jit_kernel
def _integrate_batch(
    system: OdeSystem,
    regions: TrappingRegions,
    batch: _BatchWorkspace,
    workspace: IntegratorWorkspace,
    outcomes: TrajectoryOutcomes,
    max_steps: int,
) -> None:
    """Integrate every row of `outcomes` in place, assigning the next row to each lane that becomes idle."""
    # Separate short loops over the lanes let the processor overlap their divisions and powers.
    rows, step_sizes = batch.outcome_rows, batch.step_sizes
    lane_count, next_row = len(rows), 0
    while True:
        is_busy = False
        for lane in range(lane_count):
            while rows[lane] == _IDLE_LANE and next_row < len(outcomes.final_states):
                _assign_lane(system, regions, batch, lane, workspace, outcomes, next_row)
                next_row += 1
            is_busy |= rows[lane] != _IDLE_LANE
        if not is_busy:
            return
        _attempt_steps(system, batch, workspace.values)
        for lane in range(lane_count):
            if rows[lane] != _IDLE_LANE:
                tolerance_factor = classification.get_tolerance_factor(outcomes.step_counts[rows[lane]])
                batch.error_norms[lane] = _compute_error_norm(system, batch, lane) / tolerance_factor
        for lane in range(lane_count):
            if rows[lane] != _IDLE_LANE:
                step_sizes[lane] = runge_kutta.adapt_step_size(step_sizes[lane], batch.error_norms[lane], False)
        for lane in range(lane_count):
            if rows[lane] != _IDLE_LANE and _finish_lane_step(system, regions, batch, lane, outcomes, max_steps):
                rows[lane], step_sizes[lane] = _IDLE_LANE, 0.0


@jit_helper
def _assign_lane(
    system: OdeSystem,
    regions: TrappingRegions,
    batch: _BatchWorkspace,
    lane: int,
    workspace: IntegratorWorkspace,
    outcomes: TrajectoryOutcomes,
    row: int,
) -> None:
    """Classify the initial state of `row`, and load it into `lane` if it needs to be integrated."""
    step_size = runge_kutta.start_integration(system, workspace, outcomes.final_states[row])
    outcomes.outcome_codes[row] = classification.classify_state(system, regions, workspace.state)
    if outcomes.outcome_codes[row] == UNDECIDED and step_size < math.inf:
        batch.outcome_rows[lane], batch.step_sizes[lane] = row, step_size
        for i in range(len(workspace.state)):
            batch.state[i, lane] = workspace.state[i]
            batch.stage_derivatives[0, i, lane] = workspace.stage_derivatives[0, i]


@jit_inline
def _attempt_steps(system: OdeSystem, batch: _BatchWorkspace, scalar_values: Floats) -> None:
    """Compute a Dormand-Prince step and its errors in every lane. `scalar_values` holds the program's constants."""
    program, lane_count = system.program, len(batch.outcome_rows)
    for stage in range(1, STAGE_COUNT):
        for i in range(len(batch.state)):
            for offset in range(0, lane_count, LANE_COUNT):
                change = _combine_stages(batch, DOPRI_TABLEAU[stage, :stage], i, offset)
                store_lanes(batch.values, (i, offset), load_lanes(batch.state, (i, offset)) + change)
        simd_evaluation.run_simd_instructions(program, batch.values, scalar_values, program.equations_end)
        for i in range(len(batch.state)):
            for offset in range(0, lane_count, LANE_COUNT):
                derivative = load_lanes(batch.values, (program.outputs[i], offset))
                store_lanes(batch.stage_derivatives, (stage, i, offset), system.time_direction * derivative)
    for i in range(len(batch.state)):
        for offset in range(0, lane_count, LANE_COUNT):
            store_lanes(batch.errors, (i, offset), _combine_stages(batch, DOPRI_ERROR_WEIGHTS, i, offset))


@jit_inline
def _combine_stages(batch: _BatchWorkspace, weights: Floats, i: int, offset: int) -> SimdVector:
    """Return the step size times the weighted sum of state `i`'s stage derivatives, in the lanes from `offset`."""
    total = broadcast(0.0)
    for stage in range(len(weights)):
        total += weights[stage] * load_lanes(batch.stage_derivatives, (stage, i, offset))
    return total * load_lanes(batch.step_sizes, (offset,))


@jit_inline
def _compute_error_norm(system: OdeSystem, batch: _BatchWorkspace, lane: int) -> float:
    """Return the error of `lane` in units of the tolerance, or NaN if a sign-invariant state changed its sign."""
    squared_norm = 0.0
    for i in range(len(batch.state)):
        x, y = batch.state[i, lane], batch.values[i, lane]
        squared_norm += runge_kutta.scale_error(system, i, batch.errors[i, lane], x, y) ** 2
        if system.is_sign_invariant[i] and ((y < 0) != (x < 0) or (y == 0) != (x == 0)):
            squared_norm = math.nan
    return math.sqrt(squared_norm)


@jit_inline
def _finish_lane_step(
    system: OdeSystem,
    regions: TrappingRegions,
    batch: _BatchWorkspace,
    lane: int,
    outcomes: TrajectoryOutcomes,
    max_steps: int,
) -> bool:
    """Accept or reject the attempted step, and return whether the trajectory is classified or reached `max_steps`."""
    row = batch.outcome_rows[lane]
    outcomes.step_counts[row] += 1
    if batch.error_norms[lane] <= 1:
        for i in range(len(batch.state)):
            outcomes.final_states[row, i] = batch.state[i, lane] = batch.values[i, lane]
            batch.stage_derivatives[0, i, lane] = batch.stage_derivatives[STAGE_COUNT - 1, i, lane]
        outcomes.outcome_codes[row] = classification.classify_state(system, regions, outcomes.final_states[row])
    return bool(outcomes.outcome_codes[row] != UNDECIDED or outcomes.step_counts[row] == max_steps)
