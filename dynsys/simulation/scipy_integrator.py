"""Step-by-step integration of a compiled right-hand side with SciPy's solvers, for stiff and nonstiff models."""

import warnings
from enum import Enum, auto
from typing import Any, cast

import numpy as np
from scipy.integrate import BDF, DOP853, LSODA, OdeSolver, Radau
from scipy.sparse.csgraph import reverse_cuthill_mckee

from continuation.integration.invariance import measure_rhs_at_zero, sample_states
from continuation.jit.arrays import Floats
from dynsys.numeric.positive_states import find_positive_states
from dynsys.numeric.right_hand_side import RightHandSide

SolverClass = type[BDF | DOP853 | LSODA | Radau]

RELATIVE_TOLERANCE = 1e-10
_MIN_TOLERANCE = 1e-150  # error norms square its reciprocal
SMALL_STATE_TOLERANCE = 1e-7  # relative to an initial value that is tiny but not zero
CORRECTION_TOLERANCE = 0.03  # fraction of the error tolerance below which a Newton correction is noise
SAMPLE_COUNT = 1000  # evenly spaced intervals whose endpoints are output in addition to the solver's steps

# Relative to the scale of a state, which is the width of its bounds if it has any:
ABSOLUTE_TOLERANCE = 1e-12
OVERSHOOT_TOLERANCE = 1e-9
DIVERGENCE_FACTOR = 1e12

MAX_MAGNITUDE = 1e100  # divergence threshold of a state without bounds

FALLBACK_STEPS = 1000  # for Radau to reach or pass the point at which the main solver failed
FORCING_SAMPLE_COUNT = 200_000  # times at which the forcing is sampled to detect pulses
MAX_FORCING_EXTREMA = 10_000  # at which the solver is restarted

# A large model's Jacobian may take minutes to factor, so integration begins with an explicit solver.
# It switches to BDF once the fastest mode limits the step size and more than this many steps remain.
MAX_EXPLICIT_STEPS = 1000
FACTORIZATION_COST = 0.1  # cost of a BDF run in explicit steps, per unit of `_estimate_lu_cost`
# Thresholds on step size times spectral radius:
STIFFNESS_THRESHOLD = 0.5  # under forcing, accuracy keeps the product near 1, far below the stability limit
MAX_SCALED_STEP = 2  # DOP853 is stable up to 6, but its interpolant then magnifies fast modes
STABILITY_LIMIT = 6  # above this, only stability limits the step size, so BDF needs few steps
STIFFNESS_CHECK_INTERVAL = 10
_POWER_ITERATIONS = 20

STALL_WINDOW = 500  # steps
STALL_TOLERANCE = 1e-4  # relative to the remaining time, and to the scale of each state


class StopReason(Enum):
    """The reason why integration stopped before the final time."""

    STEP_LIMIT = auto()
    STEP_FAILED = auto()
    DIVERGED = auto()
    STALLED = auto()


def _choose_absolute_tolerance(rhs: RightHandSide, initial_state: Floats, scale: Floats) -> Floats:
    """Return each state's absolute tolerance, tightened for tiny initial values whose growth would be missed.

    An example is the first infection of an epidemic. Only states that would jointly stay at zero qualify: for any
    other state, a tighter tolerance would make the solver resolve rounding noise.
    """
    default = np.maximum(ABSOLUTE_TOLERANCE * scale, _MIN_TOLERANCE)
    is_small = SMALL_STATE_TOLERANCE * np.abs(initial_state) < default
    samples = sample_states(rhs.finite_low, scale, 1)
    while (is_driven := is_small & (measure_rhs_at_zero(rhs.evaluate_rates, samples, is_small) > 0)).any():
        is_small &= ~is_driven
    smallest = np.abs(initial_state[is_small & (initial_state != 0)]).min(initial=np.inf)
    tightened = max(SMALL_STATE_TOLERANCE * smallest, _MIN_TOLERANCE)
    tolerance = np.where(is_small, np.minimum(tightened, default), default)
    # A positive state recovers from any minimum, at a time that depends on its depth, so control relative error only.
    return np.where(find_positive_states(rhs, scale) & (initial_state != 0), _MIN_TOLERANCE, tolerance)


def _find_forcing_extrema(
    rhs: RightHandSide, initial_state: Floats, scale: Floats, sample_times: Floats
) -> list[float]:
    """Return the sorted times at which a rate has a local extremum in t, with the state held near `initial_state`.

    The solver restarts at these times, because at an equilibrium it could step over a pulse.
    """
    generator = np.random.default_rng(0)
    perturbed = initial_state + 1e-3 * scale * generator.random(len(initial_state))  # a state at 0 may hide a term
    count = min(FORCING_SAMPLE_COUNT, 100 * FORCING_SAMPLE_COUNT // len(initial_state))
    times = np.linspace(sample_times[0], sample_times[-1], count + 1)
    extrema: set[float] = set()
    with np.errstate(all="ignore"):
        changes = np.diff(rhs.evaluate_rates(np.tile(perturbed, (len(times), 1)), times), axis=0)
    for change in changes.T:
        nonzero = np.flatnonzero(np.abs(change) > 0)
        last_of_run = nonzero[:-1][np.diff(np.sign(change[nonzero])) != 0]
        extrema.update(times[last_of_run + 1].tolist())
    ordered = sorted(extrema)
    return ordered[:: 1 + len(ordered) // MAX_FORCING_EXTREMA]


def _estimate_spectral_radius(matrix: Any) -> float:
    """Estimate the spectral radius of `matrix` by power iteration, averaging the growth to allow for a complex pair."""
    vector, growths = np.random.default_rng(0).normal(size=matrix.shape[0]), []
    for _ in range(_POWER_ITERATIONS):
        vector = matrix @ vector
        growths.append(np.abs(vector).max())
        vector /= growths[-1] or 1.0
    return float(np.exp(np.log(growths[_POWER_ITERATIONS // 2 :]).mean()))


def _estimate_lu_cost(matrix: Any) -> float:
    """Estimate the LU operation count per nonzero of the sparse `matrix`, assuming that fill-in covers its envelope."""
    size = matrix.shape[0]
    pattern = matrix.astype(bool)
    position = np.argsort(reverse_cuthill_mckee(pattern))
    rows, columns = (position[indices] for indices in pattern.nonzero())
    first_pivots = np.arange(size)  # the first elimination step that involves each row
    np.minimum.at(first_pivots, np.maximum(rows, columns), np.minimum(rows, columns))
    front_sizes = np.cumsum(np.bincount(first_pivots, minlength=size) - 1.0)
    return float(front_sizes @ front_sizes / (size + len(rows)))


def _suppress_small_corrections(solver: Any, tolerance: Floats) -> None:
    """Patch the BDF `solver` to replace Newton corrections far below the error `tolerance` with zero.

    SciPy's BDF halves its step unless successive corrections shrink, which rounding noise does not. A stiff model at
    an equilibrium would otherwise take tiny steps.
    """
    solve = solver.solve_lu

    def solve_correction(factors: Any, residual: Floats) -> Floats:
        correction: Floats = solve(factors, residual)
        scaled = correction / (tolerance + RELATIVE_TOLERANCE * np.abs(solver.y))
        return 0.0 * correction if np.sqrt(np.mean(scaled**2)) < CORRECTION_TOLERANCE else correction

    solver.solve_lu = solve_correction


class ScipyIntegrator:
    """An integrator that accumulates one trajectory in `times` and `states`.

    Unlike `solve_ivp`, it limits and checks every step. `scale` holds the typical magnitude of each state.
    """

    def __init__(self, rhs: RightHandSide, initial_state: Floats, duration: float, scale: Floats) -> None:
        self.rhs = rhs
        self.scale = scale
        self.max_displacement = np.minimum(
            DIVERGENCE_FACTOR * rhs.width, np.maximum(MAX_MAGNITUDE, DIVERGENCE_FACTOR * scale)
        )
        self.sample_times = rhs.initial_time + np.linspace(0.0, duration, SAMPLE_COUNT + 1)
        self.times = [rhs.initial_time]
        self.states = [initial_state]
        self.step_count = 0
        self.last_step_size = 0.0
        self.method: SolverClass = LSODA if rhs.supports.cheap_factorization else DOP853
        self.spectral_radius = 0.0  # of the Jacobian, when last checked
        self.tolerance = _choose_absolute_tolerance(rhs, initial_state, scale)

    def integrate_trajectory(self, max_steps: int) -> StopReason | None:
        """Integrate to the final time in at most `max_steps` steps. Return None, or the reason for stopping early."""
        rhs, initial_state = self.rhs, self.states[0]
        extremum_times = (
            _find_forcing_extrema(rhs, initial_state, self.scale, self.sample_times) if rhs.is_time_dependent else []
        )
        for end_time in [*extremum_times, self.sample_times[-1]]:
            while self.times[-1] < end_time:
                if self.step_count >= max_steps:
                    return StopReason.STEP_LIMIT
                reason = self.integrate_until(self.method, end_time, max_steps)
                if reason in (StopReason.STEP_FAILED, StopReason.DIVERGED):
                    # LSODA is fast but can step out of the domain. Radau reduces its step size instead.
                    reason = self.integrate_until(Radau, end_time, min(max_steps, self.step_count + FALLBACK_STEPS))
                if reason:
                    return reason
        return None

    def integrate_until(self, method: SolverClass, end_time: float, max_steps: int) -> StopReason | None:
        """Step with `method` until `end_time`, a total of `max_steps` steps, or a switch to BDF.

        Return None in those cases, and otherwise the reason why the solver cannot continue.
        """
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            solver = method(
                cast(Any, self._evaluate_rates),
                self.times[-1],
                self.states[-1].copy(),
                end_time,
                **cast(Any, {} if method is DOP853 else {"jac": self._evaluate_jacobian}),
                rtol=RELATIVE_TOLERANCE,
                atol=cast(Any, self.tolerance),  # the stubs lack arrays
            )
            if method is BDF:
                _suppress_small_corrections(solver, self.tolerance)
            while solver.status == "running" and self.step_count < max_steps:
                if isinstance(solver, DOP853):
                    if self.step_count % STIFFNESS_CHECK_INTERVAL == 0:
                        self.spectral_radius = _estimate_spectral_radius(self._evaluate_jacobian(solver.t, solver.y))
                        if self._is_stiff(solver, max_steps):
                            self.method = BDF
                            break
                    solver.max_step = MAX_SCALED_STEP / self.spectral_radius if self.spectral_radius > 0 else np.inf
                if not self._take_step(solver):
                    return StopReason.STEP_FAILED
                if (np.abs(solver.y - self.states[0]) > self.max_displacement).any():
                    return StopReason.DIVERGED
                if self.step_count % STALL_WINDOW == 0 and self._is_stalled():
                    return StopReason.STALLED
        return None

    def _is_stiff(self, solver: Any, max_steps: int) -> bool:
        """Return whether stiffness limits the steps of the explicit `solver` enough to justify a switch to BDF."""
        if not self.last_step_size * self.spectral_radius > STIFFNESS_THRESHOLD:
            return False
        if self.sample_times[-1] - solver.t < MAX_EXPLICIT_STEPS * self.last_step_size:
            return False
        if solver.h_abs * self.spectral_radius > STABILITY_LIMIT:  # the step that accuracy alone would allow
            return True
        # During a transient, BDF factors the Jacobian often. Switch only after explicit steps have cost as much.
        lu_cost = _estimate_lu_cost(self._evaluate_jacobian(solver.t, solver.y))
        return self.step_count > min(FACTORIZATION_COST * lu_cost, max_steps / 2)

    def _is_stalled(self) -> bool:
        """Return whether the time and all states changed negligibly over the last `STALL_WINDOW` output points."""
        elapsed = self.times[-1] - self.times[-STALL_WINDOW]
        if elapsed > STALL_TOLERANCE * (self.sample_times[-1] - self.times[-1]):
            return False
        displacement = np.ptp(self.states[-STALL_WINDOW:], axis=0)
        magnitude = self.tolerance / ABSOLUTE_TOLERANCE + np.abs(self.states[-1])
        return bool((displacement < STALL_TOLERANCE * magnitude).all())

    def _take_step(self, solver: OdeSolver) -> bool:
        """Take one step and record its endpoint and the sample times that it passes. Return whether it succeeded."""
        self.step_count += 1
        try:
            solver.step()
        except ValueError:  # Radau's linear algebra rejects a rate that is not finite
            return False
        has_advanced = solver.status != "failed" and solver.t > self.times[-1]
        if not (has_advanced and np.isfinite(solver.y + self._evaluate_rates(solver.t, solver.y)).all()):
            return False
        self.last_step_size = solver.t - self.times[-1]
        first = self.sample_times.searchsorted(self.times[-1], "right")
        passed_times = self.sample_times[first : self.sample_times.searchsorted(solver.t)]
        if len(passed_times):
            self.times.extend(passed_times)
            self.states.extend(solver.dense_output()(passed_times).T)
        self.times.append(solver.t)
        self.states.append(solver.y.copy())
        return True

    def _evaluate_rates(self, time: float, state: Floats) -> Floats:
        """Return dx/dt. If it is not finite, retry with slight overshoots of the bounds clipped."""
        rates = self.rhs.evaluate_rates(state, time)
        if np.isfinite(rates).all():
            return rates
        # A state that decays to a bound, or to 0, overshoots it by the solver's error, and x^2.5 is
        # undefined at -1e-13.
        clipped = np.clip(state, self.rhs.finite_low, self.rhs.high)
        is_overshoot = np.abs(state - clipped) <= OVERSHOOT_TOLERANCE * self.scale
        return self.rhs.evaluate_rates(np.where(is_overshoot, clipped, state), time)

    def _evaluate_jacobian(self, time: float, state: Floats) -> Any:
        """Return the Jacobian, with the arguments in SciPy's order."""
        return self.rhs.evaluate_jacobian(state, time)
