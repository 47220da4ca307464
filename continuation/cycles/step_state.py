"""Counters and stop criteria that persist between the continuation steps along a family of cycles."""

import math

import numpy as np

from continuation.arclength.curve_protocol import CurvePoint
from continuation.cycles.collocation.mesh import LOG_PERIOD_WEIGHT
from continuation.cycles.events import RELATIVE_MIN_SPEED
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_helper

# Indices into the step state array.
MAX_CORRECTION = 0  # the largest allowed distance of the first point from the curve
INTERRUPT_REASON = 1  # one of the interrupt reasons below
TOLERANCE_FACTOR = 2  # multiplies the mesh tolerance; below 1 where the errors require it
PEAK_HALF_DISTANCE = 3  # the largest half-period distance so far
LOG_PERIOD_GROWTH = 4  # the growth of the log period since the parameter last changed
STEPS_SINCE_RATES = 5  # steps since the local rates were estimated
REMESH_ERROR = 6  # the parameter's error, estimated from its change in the latest remeshings
SMALL_STEP_COUNT = 7  # the number of small steps since the parameter last changed appreciably
# Interrupt reasons.
NO_INTERRUPT, MESH_FULL, EVENT_FOUND, ORBIT_COLLAPSED, PERIOD_DIVERGING = 0, 1, 2, 3, 4

# Below this RELATIVE_MIN_SPEED, the orbit is indistinguishable from one through an equilibrium.
INFINITE_PERIOD_SPEED = 1e-9
_MULTIPLIER_TOLERANCE = 2e-5  # target for MULTIPLIER_ERROR
_REMESH_TOLERANCE = 5e-8  # target for REMESH_ERROR: in a canard explosion the parameter inherits the orbit's error
_MAX_PARAMETER_DRIFT = 1e-6  # change of the parameter per unit of log period, below which it has converged
# An orbit that passes a saddle twice is ill-conditioned in how it divides its time, and allows only small steps.
# It ends after _MAX_SMALL_STEPS steps below _SMALL_STEP_SIZE with a drift below _MAX_SMALL_STEP_DRIFT.
_MAX_SMALL_STEP_DRIFT, _SMALL_STEP_SIZE, _MAX_SMALL_STEPS = 1e-3, 1e-3, 100


def create_step_state() -> Floats:
    """Return the step state for the start of a family."""
    step_state = np.zeros(SMALL_STEP_COUNT + 1)
    step_state[TOLERANCE_FACTOR] = 1.0
    return step_state


@jit_helper
def detect_period_divergence(step_state: Floats, point: CurvePoint, step_size: float) -> bool:
    """Update the counters in `step_state`, and return whether the period diverges at a nearly constant parameter."""
    min_speed, period_rate = point.test_values[RELATIVE_MIN_SPEED], point.tangent[-2] / LOG_PERIOD_WEIGHT
    drift = abs(point.tangent[-1]) if min_speed < 0.1 else math.inf
    growth = step_state[LOG_PERIOD_GROWTH] + step_size * period_rate
    small_steps = step_state[SMALL_STEP_COUNT] + (step_size < _SMALL_STEP_SIZE)
    step_state[LOG_PERIOD_GROWTH] = growth if drift < _MAX_PARAMETER_DRIFT * period_rate else 0.0
    step_state[SMALL_STEP_COUNT] = small_steps if drift < _MAX_SMALL_STEP_DRIFT * period_rate else 0.0
    has_converged = step_state[LOG_PERIOD_GROWTH] > 0.1 or step_state[SMALL_STEP_COUNT] > _MAX_SMALL_STEPS
    return bool(has_converged or (period_rate > 0.0 and min_speed < INFINITE_PERIOD_SPEED))


@jit_helper
def adjust_tolerance_factor(step_state: Floats, multiplier_error: float) -> None:
    """Tighten the mesh tolerance if `multiplier_error` or REMESH_ERROR exceeds its target; relax it well below that."""
    error_ratio = fast_max(multiplier_error / _MULTIPLIER_TOLERANCE, step_state[REMESH_ERROR] / _REMESH_TOLERANCE)
    old_factor = step_state[TOLERANCE_FACTOR]
    if error_ratio > 1.0:
        step_state[TOLERANCE_FACTOR] = fast_max(0.5 * old_factor, 1e-3)
    elif error_ratio < 0.1:
        step_state[TOLERANCE_FACTOR] = fast_min(1.3 * old_factor, 1.0)
    step_state[REMESH_ERROR] *= step_state[TOLERANCE_FACTOR] / old_factor
