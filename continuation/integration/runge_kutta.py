"""Runge-Kutta steps: the explicit Dormand-Prince 5(4) pair, and RODAS 4(3) for stiff problems.

Both are in Hairer and Wanner, Solving Ordinary Differential Equations. They serve to integrate very many initial
conditions. SciPy is better for a single trajectory at high precision.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from continuation.expression import evaluation
from continuation.expression.program import Program
from continuation.integration.invariance import measure_rhs_at_zero, sample_states
from continuation.jit.arrays import EPSILON, Booleans, Floats, Integers, copy_vector
from continuation.jit.decorators import jit_allocating_helper, jit_helper, jit_inline
from continuation.linalg.lu import factorize_lu, solve_lu

LOCAL_TOLERANCE = 1e-7  # on the error of one step, relative to each state's error scale

# The smallest error scales, relative to the box: for a general state, and for a sign-invariant one.
MIN_ERROR_SCALE, _MIN_POSITIVE_SCALE = 1e-3, 1e-30


def _build_tableau(*rows: tuple[float, ...]) -> Floats:
    """Return the strictly lower triangular matrix whose rows after the first begin with `rows`."""
    return np.array([(*row, *[0.0] * (len(rows) + 1 - len(row))) for row in ((), *rows)])


DOPRI_TABLEAU = _build_tableau(
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
DOPRI_ERROR_WEIGHTS = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
_RODAS_GAMMA = 0.25
_RODAS_FIFTH_STAGE = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950)
_RODAS_TABLEAU = _build_tableau(
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _RODAS_FIFTH_STAGE,
    (*_RODAS_FIFTH_STAGE, 1),
    (*_RODAS_FIFTH_STAGE, 1, 1),
)
_RODAS_COUPLING = _build_tableau(
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160),
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
     -6.058818238834054),
)  # fmt: skip
STAGE_COUNT = 7  # the last stage is at the new state, and is reused as the first of the next step


class OdeSystem(NamedTuple):
    """The system dx/dt = `time_direction` * f(x), with the box that scales its errors."""

    program: Program
    center: Floats  # of the box
    width: Floats  # of the box
    is_sign_invariant: Booleans  # the states that cannot cross 0, such as populations
    time_direction: float


class IntegratorWorkspace(NamedTuple):
    """The current state of one trajectory, and the preallocated arrays for its steps."""

    values: Floats  # the program's slots; after an attempted step, the first ones hold the new state
    state: Floats
    stage_derivatives: Floats  # a row for each stage; the first is at `state`
    increments: Floats  # of the implicit stages
    lu_factors: Floats
    pivots: Integers


def build_ode_system(program: Program, box: Floats, direction: float = 1.0) -> OdeSystem:
    """Return the system of `program`, with its sign-invariant states found by sampling `box`.

    A `direction` of -1 reverses time.
    """
    low, width = box[:, 0], box[:, 1] - box[:, 0]
    evaluate_rhs, samples = partial(evaluation.evaluate_outputs, program), sample_states(low, width, 16)
    masks = np.eye(len(box), dtype=np.bool_)
    is_sign_invariant = np.diagonal([measure_rhs_at_zero(evaluate_rhs, samples, mask) for mask in masks]) == 0
    return OdeSystem(program, low + width / 2, width, is_sign_invariant, float(direction))


@jit_allocating_helper
def allocate_workspace(system: OdeSystem) -> IntegratorWorkspace:
    """Allocate a workspace for `system`, with the program's constants loaded."""
    size, values = len(system.width), evaluation.allocate_slots(system.program)
    stages, square = (STAGE_COUNT, size), (size, size)
    pivots = np.empty(size, np.int64)
    return IntegratorWorkspace(values, np.empty(size), np.empty(stages), np.empty(stages), np.empty(square), pivots)


@jit_inline
def compute_error_scale(system: OdeSystem, i: int, x: float) -> float:
    """Return the error scale of state `i` at the value `x`.

    It is |x|, so that a tiny population is resolved. It is at most the box's width, unless `x` is far outside the
    box or that accuracy is below the rounding error.
    """
    width = system.width[i]
    floor = (_MIN_POSITIVE_SCALE if system.is_sign_invariant[i] else MIN_ERROR_SCALE) * width
    ceiling = max(width, abs(x - system.center[i]), 100 * EPSILON / LOCAL_TOLERANCE * abs(x))
    return float(min(max(abs(x), floor), ceiling))


@jit_inline
def scale_error(system: OdeSystem, i: int, error: float, before: float, after: float) -> float:
    """Return the `error` of state `i` in units of its tolerance, for a step from `before` to `after`."""
    scale = max(compute_error_scale(system, i, before), compute_error_scale(system, i, after))
    return error / (LOCAL_TOLERANCE * scale)


@jit_helper
def start_integration(system: OdeSystem, workspace: IntegratorWorkspace, initial_state: Floats) -> float:
    """Load `initial_state` into `workspace`, and return an initial step size.

    The result is infinite at an equilibrium, and NaN where the right-hand side is not finite.
    """
    for i in range(len(initial_state)):
        workspace.state[i] = workspace.values[i] = initial_state[i]
    _evaluate_stage(system, workspace, 0)
    speed = 0.0
    for i in range(len(initial_state)):
        speed += abs(workspace.stage_derivatives[0, i]) / system.width[i]
    return 0.02 / speed if speed < math.inf else math.nan


@jit_inline
def attempt_step(system: OdeSystem, workspace: IntegratorWorkspace, step_size: float, is_stiff: bool) -> float:
    """Compute a step without accepting it, and return its error in units of the tolerance, or NaN if it failed."""
    if not is_stiff:
        _compute_dopri_stages(system, workspace, step_size)
    elif not _compute_rodas_stages(system, workspace, step_size):
        return math.nan
    squared_norm = 0.0
    for i in range(len(workspace.state)):
        # The last increment of RODAS is its error estimate. The product with 0 propagates a non-finite derivative.
        error = workspace.increments[STAGE_COUNT - 2, i] + 0.0 * workspace.stage_derivatives[STAGE_COUNT - 1, i]
        if not is_stiff:
            error = 0.0
            for s in range(STAGE_COUNT):
                error += step_size * DOPRI_ERROR_WEIGHTS[s] * workspace.stage_derivatives[s, i]
        squared_norm += scale_error(system, i, error, workspace.state[i], workspace.values[i]) ** 2
    return math.sqrt(squared_norm)


@jit_inline
def accept_step(workspace: IntegratorWorkspace) -> None:
    """Advance `workspace` to the end of the step just attempted."""
    derivatives = workspace.stage_derivatives
    for i in range(len(workspace.state)):
        workspace.state[i], derivatives[0, i] = workspace.values[i], derivatives[STAGE_COUNT - 1, i]


@jit_inline
def adapt_step_size(step_size: float, error: float, is_stiff: bool) -> float:
    """Return the next step size for the scaled `error`, between 0.2 and 5 times `step_size`."""
    if not error < math.inf:
        return 0.25 * step_size
    return step_size * min(5.0, max(0.2, 0.9 * math.pow(error, -0.25 if is_stiff else -0.2)))


@jit_inline
def is_limited_by_stability(system: OdeSystem, workspace: IntegratorWorkspace) -> bool:
    """Return whether stiffness limited the explicit step just attempted.

    The difference quotient of its last two stages estimates the step size times the spectral radius.
    """
    derivatives, last = workspace.stage_derivatives, STAGE_COUNT - 1
    derivative_distance, state_distance = 0.0, 0.0
    for i in range(len(workspace.state)):
        difference = 0.0
        for s in range(last):
            difference += (DOPRI_TABLEAU[last, s] - DOPRI_TABLEAU[last - 1, s]) * derivatives[s, i]
        derivative_distance += abs(derivatives[last, i] - derivatives[last - 1, i]) / system.width[i]
        state_distance += abs(difference) / system.width[i]
    return derivative_distance > 1.5 * state_distance  # the method is stable up to 3.3


@jit_helper
def is_at_equilibrium(system: OdeSystem, workspace: IntegratorWorkspace) -> bool:
    """Return whether the right-hand side at the current state is within the effect of rounding that state."""
    _fill_negated_jacobian(system, workspace)
    for i in range(len(workspace.state)):
        derivative, rounding_scale = workspace.stage_derivatives[0, i], 0.0
        is_growing = system.is_sign_invariant[i] and workspace.state[i] * derivative > 0
        for j in range(len(workspace.state)):
            floor = 0.0 if is_growing else MIN_ERROR_SCALE * system.width[j]
            rounding_scale += abs(workspace.lu_factors[i, j]) * max(abs(workspace.state[j]), floor)
        if abs(derivative) > 1e-13 * rounding_scale:
            return False
    return True


@jit_helper
def is_nearly_linear(system: OdeSystem, workspace: IntegratorWorkspace, scratch: IntegratorWorkspace) -> bool:
    """Return whether the Jacobian predicts the change of the right-hand side over the attempted step to 1%."""
    copy_vector(workspace.state, scratch.state)
    _fill_negated_jacobian(system, scratch)
    change_norm, remainder_norm = 0.0, 0.0
    for i in range(len(workspace.state)):
        remainder = change = workspace.stage_derivatives[STAGE_COUNT - 1, i] - workspace.stage_derivatives[0, i]
        for j in range(len(workspace.state)):
            remainder += scratch.lu_factors[i, j] * (workspace.values[j] - workspace.state[j])
        change_norm += abs(change) / system.width[i]
        remainder_norm += abs(remainder) / system.width[i]
    return remainder_norm < 0.01 * change_norm


@jit_inline
def _evaluate_stage(system: OdeSystem, workspace: IntegratorWorkspace, stage: int) -> None:
    """Store the right-hand side at the state in `workspace.values` as the derivative of `stage`."""
    program = system.program
    evaluation.run_instructions(program, workspace.values, program.setup_end, program.equations_end)
    for i in range(len(workspace.state)):
        workspace.stage_derivatives[stage, i] = system.time_direction * workspace.values[program.outputs[i]]


@jit_inline
def _set_stage_state(system: OdeSystem, workspace: IntegratorWorkspace, i: int, change: float) -> None:
    """Set state `i` of the next stage to its current value plus `change`, preserving an invariant sign."""
    x = workspace.state[i]
    y = x + change
    if system.is_sign_invariant[i] and (x == 0 or (y < 0) != (x < 0)):
        y = 0.0 if x == 0 else math.copysign(y, x)
    workspace.values[i] = y


@jit_inline
def _compute_dopri_stages(system: OdeSystem, workspace: IntegratorWorkspace, step_size: float) -> None:
    """Compute the stages of an explicit Dormand-Prince step."""
    for stage in range(1, STAGE_COUNT):
        for i in range(len(workspace.state)):
            derivative = 0.0
            for s in range(stage):
                derivative += DOPRI_TABLEAU[stage, s] * workspace.stage_derivatives[s, i]
            _set_stage_state(system, workspace, i, step_size * derivative)
        _evaluate_stage(system, workspace, stage)


@jit_helper
def _fill_negated_jacobian(system: OdeSystem, workspace: IntegratorWorkspace) -> None:
    """Write -J at the current state into `workspace.lu_factors`, with 0 for non-finite entries, as of sqrt at 0."""
    program = system.program
    copy_vector(workspace.state, workspace.values)
    evaluation.evaluate_with_jacobian(program, workspace.values)
    for i in range(len(workspace.state)):
        for j in range(len(workspace.state)):
            derivative = system.time_direction * workspace.values[program.jacobian[i, j]]
            workspace.lu_factors[i, j] = -derivative if math.isfinite(derivative) else 0.0


@jit_helper
def _compute_rodas_stages(system: OdeSystem, workspace: IntegratorWorkspace, step_size: float) -> bool:
    """Compute the stages of a RODAS step, or return False if its matrix has no positive determinant.

    Stage s solves (1 / (gamma h) - J) u_s = f(x + sum a u) + sum c u / h, in coordinates scaled by the box.
    """
    size, width = len(workspace.state), system.width
    _fill_negated_jacobian(system, workspace)
    for i in range(size):
        for j in range(size):
            workspace.lu_factors[i, j] *= width[j] / width[i]
        workspace.lu_factors[i, i] += 1 / (_RODAS_GAMMA * step_size)
    # A negative determinant means that the step is too long for an unstable mode, so that a saddle would attract.
    if not factorize_lu(workspace.lu_factors, workspace.pivots) > 0:
        return False
    for stage in range(STAGE_COUNT - 1):
        increment = workspace.increments[stage]
        for i in range(size):
            coupling = 0.0
            for s in range(stage):
                coupling += _RODAS_COUPLING[stage, s] * workspace.increments[s, i]
            increment[i] = (workspace.stage_derivatives[stage, i] + coupling / step_size) / width[i]
        solve_lu(workspace.lu_factors, workspace.pivots, increment)
        for i in range(size):
            increment[i] *= width[i]
            change = 0.0
            for s in range(stage + 1):
                change += _RODAS_TABLEAU[stage + 1, s] * workspace.increments[s, i]
            _set_stage_state(system, workspace, i, change)
        _evaluate_stage(system, workspace, stage + 1)
    return True
