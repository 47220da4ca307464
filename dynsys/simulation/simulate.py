"""Simulation of one trajectory, with validation of the input and automatic scaling of the states."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.numeric.right_hand_side import RightHandSide
from dynsys.numeric.state_arrays import to_named_columns, to_state_vector
from dynsys.results.trajectory import Trajectory
from dynsys.simulation.scipy_integrator import FALLBACK_STEPS, ScipyIntegrator, StopReason
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.read_only import make_read_only
from dynsys.support.validation import validate_integer

RESCALE_THRESHOLD = 1e-3  # integrate again if a state without bounds stays below this fraction of its assumed scale

_STOP_MESSAGES = {
    StopReason.STEP_LIMIT: "Integration reached the limit of {max_steps} steps. Continue from the final state, or "
    "shorten the duration.",
    StopReason.STEP_FAILED: "The right-hand side is undefined, unbounded or discontinuous just beyond the final state.",
    StopReason.DIVERGED: "The solution blows up: a state reached a magnitude of {magnitude:.3g}.",
    StopReason.STALLED: "The step size collapsed, as when the state chatters across a discontinuity that the flow "
    "approaches from both sides. Replace the discontinuity with a steep tanh to integrate further.",
}


def simulate(
    model: Model,
    start: Mapping[str, float] | None = None,
    duration: float = 100.0,
    max_steps: int = 500_000,
) -> Trajectory:
    """Integrate a model from one initial condition.

    The solver is chosen automatically and handles stiff models. The trajectory may leave the model's bounds.

    Parameters
    ----------
    model : Model
        The model, at its current parameter values.
    start : mapping of str to float, optional
        Initial values by state name. Omitted states begin at the model's initial values.
    duration : float, default 100.0
        The length of the time interval, which begins at the model's initial time.
    max_steps : int, default 500000
        The maximum number of solver steps.

    Returns
    -------
    Trajectory
        The solution at every solver step and at 1,001 evenly spaced times. If integration stops early, as at a
        singularity or at `max_steps`, its `reason` says why.

    Raises
    ------
    InputError
        If `start` has an unknown name or a value that is not finite, the right-hand side is undefined at the initial
        condition, `duration` is not positive and finite, or `max_steps` is not a positive integer.

    Examples
    --------
    The solution of dx/dt = -x from x = 1 is exp(-t).

    >>> import dynsys
    >>> trajectory = dynsys.simulate(dynsys.Model({"x": "-x"}), {"x": 1}, duration=1)
    >>> round(trajectory.at(-1)["x"], 4)
    0.3679
    """
    check_duration(duration)
    max_steps = validate_integer(max_steps, "max_steps", 1)
    rhs = RightHandSide(model)
    initial_state = validate_initial_state(model, rhs, {} if start is None else start)
    unbounded = np.isinf(rhs.width)
    scale = np.where(unbounded, np.maximum(np.abs(initial_state), 1.0), rhs.width)
    integrator = ScipyIntegrator(rhs, initial_state, float(duration), scale)
    reason = integrator.integrate_trajectory(max_steps)

    # Without bounds, only the trajectory shows how large a state is.
    peak = np.abs(integrator.states).max(axis=0)
    if (is_small := unbounded & (peak > 0) & (peak < RESCALE_THRESHOLD * scale)).any():
        rescaled = ScipyIntegrator(rhs, initial_state, float(duration), np.where(is_small, peak, scale))
        step_budget = 20 * integrator.step_count + FALLBACK_STEPS
        rescaled_reason = rescaled.integrate_trajectory(min(max_steps, step_budget))
        if rescaled.step_count < step_budget:  # otherwise the tighter tolerance only resolves rounding noise
            integrator, reason = rescaled, rescaled_reason

    times, states = make_read_only(np.array(integrator.times)), np.array(integrator.states)
    auxiliary = to_named_columns(model.auxiliary, rhs.evaluate_auxiliary(states, times)) if model.auxiliary else {}
    message = _STOP_MESSAGES[reason].format(max_steps=max_steps, magnitude=np.abs(states[-1]).max()) if reason else None
    # Column-major order makes each state's array contiguous.
    return Trajectory(model, times, to_named_columns(model.states, np.asfortranarray(states)), message, auxiliary)


def check_duration(duration: object) -> None:
    """Raise InputError unless `duration` is a positive, finite number."""
    if not (isinstance(duration, Real) and 0 < float(duration) < math.inf):
        raise InputError(ArgumentName("duration"), f" must be a positive, finite number, not {duration!r}.")


def validate_initial_state(model: Model, rhs: RightHandSide, start: Mapping[str, float]) -> Floats:
    """Return `start` as a vector, completed from the model's initial values and conserved totals.

    Raise InputError if `start` is invalid or `rhs` is undefined there.
    """
    state = to_state_vector(model, {**model.initial, **start} if isinstance(start, Mapping) else start)
    for name, value in model.completions(start).items():
        state[model.states.index(name)] = value
    if not np.isfinite(rhs.evaluate_rates(state)).all():
        description = ", ".join(f"{name} = {value:g}" for name, value in zip(model.states, state, strict=True))
        raise InputError(f"The right-hand side is undefined at the initial condition {description[:300]}.")
    return state
