"""The operations of the curve protocol for a family of cycles, registered on import."""

from continuation.arclength import curve_protocol
from continuation.arclength.curve_protocol import NO_EVENT, CurvePoint, StepControl
from continuation.cycles import events, remeshing, step_state, test_functions
from continuation.cycles.collocation import equations
from continuation.cycles.collocation.mesh import compute_coefficients, compute_half_period_distance
from continuation.cycles.events import BOUNDS_TEST, BRANCH_TEST, FOLD_TEST, MULTIPLIER_ERROR
from continuation.cycles.step_state import INTERRUPT_REASON, MAX_CORRECTION, NO_INTERRUPT, PEAK_HALF_DISTANCE
from continuation.cycles.workspace import CycleCurve
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats, copy_vector
from continuation.jit.decorators import register_overload

COLLAPSE_TOLERANCE = 2e-3  # the half-period distance below which the two halves of an orbit count as equal

_COLLAPSE_RATIO = 0.02  # in a collapse, that distance is also below this fraction of its peak along the family
_COLLAPSE_RATE = -0.7  # and its derivative by the arclength is below this
_MAX_STEP_SIZE = 0.04  # scaled; increased for an orbit that is larger than the scale of its states
_RATE_UPDATE_STEPS = 4  # between two estimates of the local rates
_MIN_REMESH_CORRECTION = 1e-4  # scaled: allowed after remeshing, however short the step
_REMESH_THRESHOLD = 1.15  # subdivisions of an interval at which its error is twice the tolerance: 2^(1/5)


@register_overload(curve_protocol.get_step_control, CycleCurve)
def _get_step_control(curve: CycleCurve) -> StepControl:
    """Return looser step control than the default, since each cycle is expensive to compute."""
    return StepControl(turning_angle=0.2, relative_tolerance=2e-5, event_tolerance=1e-8, anticipates_zeros=False)


@register_overload(curve_protocol.prepare_workspace, CycleCurve)
def _prepare_workspace(curve: CycleCurve) -> None:
    """Initialize the constant parts of the collocation system."""
    equations.prepare_workspace(curve.system)


@register_overload(curve_protocol.linearize_system, CycleCurve)
def _linearize_system(curve: CycleCurve, position: Floats, border: Floats, residual: Floats) -> float:
    """Factorize the collocation system at `position`, write `residual`, and return the determinant."""
    return equations.linearize_system(curve.system, position, border, residual)


@register_overload(curve_protocol.solve_bordered, CycleCurve)
def _solve_bordered(curve: CycleCurve, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the last factorized system."""
    equations.solve_bordered(curve.system, vector)


@register_overload(curve_protocol.evaluate_tests, CycleCurve)
def _evaluate_tests(curve: CycleCurve, point: CurvePoint, determinant: float) -> None:
    """Fill `point.test_values` for the cycle that was last linearized."""
    point.test_values[BRANCH_TEST] = determinant
    test_functions.evaluate_tests(curve.system, curve.floquet, curve.bounds, point)


@register_overload(curve_protocol.find_event, CycleCurve)
def _find_event(curve: CycleCurve, before: Floats, after: Floats) -> tuple[int, float]:
    """Return the first event between the test values `before` and `after`, and the largest reliable step size."""
    n = curve.system.mesh.state_count
    return events.find_next_event(before, after, n, NO_EVENT), events.get_max_reliable_step(before, after, n)


@register_overload(curve_protocol.find_next_event, CycleCurve)
def _find_next_event(curve: CycleCurve, before: Floats, after: Floats, event: int) -> int:
    """Return the event that follows `event` within the same step, or NO_EVENT."""
    return events.find_next_event(before, after, curve.system.mesh.state_count, event)


@register_overload(curve_protocol.initialize_point, CycleCurve)
def _initialize_point(curve: CycleCurve, point: CurvePoint) -> bool:
    """Correct the initial guess `point` in place and adapt the mesh to it; return whether the corrector converged."""
    curvature, max_correction = curve.scratch[2], curve.step_state[MAX_CORRECTION]
    copy_vector(point.tangent, curvature)  # a placeholder, since no curvature is known yet
    remeshing.update_phase_condition(curve.system, point, curvature)
    remeshing.update_local_rates(curve, point.position)
    if not remeshing.correct_or_restore(curve, point, max_correction):
        return False
    for _ in range(5):
        compute_coefficients(curve.system.mesh, point.position, curve.system.coefficients)
        if not remeshing.adapt_mesh(curve, point, curvature, max_correction, 1.0):
            break
    curve.step_state[step_state.REMESH_ERROR] = 0.0  # it measured the mesh of the initial guess
    copy_vector(point.test_values, curve.previous_tests)
    return True


@register_overload(curve_protocol.finish_step, CycleCurve)
def _finish_step(curve: CycleCurve, point: CurvePoint, curvature: Floats, step_size: float) -> tuple[bool, float]:
    """Check the stop criteria and adapt the mesh; return whether to interrupt, and the largest next step size."""
    mesh, state, tests, previous_tests = curve.system.mesh, curve.step_state, point.test_values, curve.previous_tests
    limit = events.limit_step_to_event(previous_tests, tests, mesh.state_count, step_size)
    state[INTERRUPT_REASON] = NO_INTERRUPT

    # The two halves of an orbit coincide at a Hopf point, and where it joins a family of half the period.
    # Beyond either, the family repeats itself with a phase shift of half a period.
    compute_coefficients(mesh, point.position, curve.system.coefficients)
    compute_coefficients(mesh, point.tangent, curve.tangent_coefficients)
    distance, rate = compute_half_period_distance(mesh, curve.system.coefficients, curve.tangent_coefficients)
    state[PEAK_HALF_DISTANCE] = fast_max(state[PEAK_HALF_DISTANCE], distance)
    max_step_size = fast_min(_MAX_STEP_SIZE * fast_max(1.0, 2.0 * distance), _MAX_STEP_SIZE / abs(tests[FOLD_TEST]))
    limit = fast_min(limit, max_step_size)
    if rate < 0.0:
        limit = fast_min(limit, -0.8 * distance / rate)  # ends before the extrapolated zero of the distance
        collapse_distance = fast_min(COLLAPSE_TOLERANCE, _COLLAPSE_RATIO * state[PEAK_HALF_DISTANCE])
        if rate < _COLLAPSE_RATE and distance < collapse_distance:
            state[INTERRUPT_REASON] = step_state.ORBIT_COLLAPSED

    if step_state.detect_period_divergence(state, point, step_size):
        state[INTERRUPT_REASON] = step_state.PERIOD_DIVERGING
    if events.has_sign_change(previous_tests, tests, BRANCH_TEST) or tests[BOUNDS_TEST] < 0.0:
        state[INTERRUPT_REASON] = step_state.EVENT_FOUND

    state[step_state.STEPS_SINCE_RATES] += 1.0
    if state[step_state.STEPS_SINCE_RATES] >= _RATE_UPDATE_STEPS:
        remeshing.update_local_rates(curve, point.position)
    step_state.adjust_tolerance_factor(state, tests[MULTIPLIER_ERROR])
    max_correction = fast_max(step_size, _MIN_REMESH_CORRECTION)
    if not remeshing.adapt_mesh(curve, point, curvature, max_correction, _REMESH_THRESHOLD):
        remeshing.update_phase_condition(curve.system, point, curvature)
    copy_vector(tests, previous_tests)
    return state[INTERRUPT_REASON] != NO_INTERRUPT, limit
