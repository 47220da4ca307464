"""The curve protocol for the defining systems in two parameters. Its tests monitor the noncritical eigenvalues."""

import math
from typing import NamedTuple

import numpy as np

from continuation.arclength import curve_protocol
from continuation.arclength.curve_protocol import NO_EVENT, CurvePoint
from continuation.expression import evaluation
from continuation.expression.program import Program, count_slots
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats, copy_vector
from continuation.jit.decorators import jit_helper, register_overload
from continuation.problem import equilibrium_curve, lyapunov
from continuation.problem.equilibrium_curve import EquilibriumCurve, compute_bialternate_sign
from continuation.problem.lyapunov import DenseShiftedSystems, compute_first_lyapunov
from continuation.problem.spectrum import compute_state_eigenvalues

# Indices of the test values.
BRANCH_TEST = 0  # the bordered determinant: changes sign where two curves cross
TANGENT_P, TANGENT_Q = 1, 2  # the tangent's parameter components, which vanish together at a cusp
ZERO_TEST = 3  # changes sign with a noncritical real eigenvalue
HOPF_TEST = 4  # changes sign with the sum of two noncritical eigenvalues
BAUTIN_TEST = 5  # the first Lyapunov coefficient, times ZERO_TEST to cancel its pole
STABILITY_SIGN = 6  # 1 if all noncritical eigenvalues are stable, else -1
FREQUENCY = 7  # of the critical pair on a Hopf curve, else 0
TEST_COUNT = 8

_EIGENVALUE_TOLERANCE = 1e-10  # relative to the largest eigenvalue
_MIN_SQUARED_FREQUENCY = 1e-8  # relative to squared_frequency_scale: below it the Lyapunov coefficient is noise
_MAX_CROSSING_STEP = 3e-4  # the largest step across a crossing of two curves; a larger one may have changed curves
_MIN_EVENT_SEPARATION = 1e-8  # events closer than this count as one


class TwoParameterCurve(NamedTuple):
    """The solution curve of a defining system, with the workspace for its test functions."""

    system: EquilibriumCurve
    critical_count: int  # how many eigenvalues lie on the imaginary axis all along the curve
    squared_frequency_scale: float  # k0 of the Hopf system, and 0 on other curves
    multilinear_program: Program  # this and the next three fields serve the Lyapunov coefficient on a Hopf curve
    multilinear_values: Floats
    shifted_systems: DenseShiftedSystems
    scratch: Floats


def allocate_curve(
    program: Program, scale: Floats, critical_count: int, k0: float, multilinear: Program
) -> TwoParameterCurve:
    """Allocate the curve of the defining system `program`; `k0` is the unit of its squared frequency, or 0."""
    n, values = program.equation_count, np.zeros(count_slots(multilinear))
    system = equilibrium_curve.allocate_curve(program, scale, n, _MAX_CROSSING_STEP, 0.0)
    shifted = lyapunov.allocate_shifted_systems(program, system.values)
    return TwoParameterCurve(system, critical_count, k0, multilinear, values, shifted, np.empty(2 * n))


@register_overload(curve_protocol.prepare_workspace, TwoParameterCurve)
def _prepare_workspace(curve: TwoParameterCurve) -> None:
    """Load the constants of the defining system and of the multilinear forms."""
    curve_protocol.prepare_workspace(curve.system)
    evaluation.load_constants(curve.multilinear_program, curve.multilinear_values)


@register_overload(curve_protocol.linearize_system, TwoParameterCurve)
def _linearize_system(curve: TwoParameterCurve, position: Floats, border: Floats, residual: Floats) -> float:
    """Factorize the defining system at `position`, write `residual`, and return the determinant."""
    return curve_protocol.linearize_system(curve.system, position, border, residual)


@register_overload(curve_protocol.solve_bordered, TwoParameterCurve)
def _solve_bordered(curve: TwoParameterCurve, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the last factorized system."""
    curve_protocol.solve_bordered(curve.system, vector)


@jit_helper
def _compute_sum_norm(spectrum: Floats, i: int, j: int) -> float:
    """Return the 1-norm of the sum of eigenvalues `i` and `j` in `spectrum`, whose rows are (real, imaginary)."""
    return float(abs(spectrum[i, 0] + spectrum[j, 0]) + abs(spectrum[i, 1] + spectrum[j, 1]))


@jit_helper
def _swap_eigenvalues(spectrum: Floats, i: int, j: int) -> None:
    """Swap rows `i` and `j` of `spectrum`."""
    for k in range(2):
        spectrum[i, k], spectrum[j, k] = spectrum[j, k], spectrum[i, k]


@jit_helper
def _compute_pair_residual(spectrum: Floats, i: int, j: int, squared_frequency: float) -> float:
    """Return how far eigenvalues `i` and `j` are from being the roots of z^2 + `squared_frequency`."""
    product = spectrum[i, 0] * spectrum[j, 0] - spectrum[i, 1] * spectrum[j, 1]
    return float(_compute_sum_norm(spectrum, i, j) ** 2 + abs(product - squared_frequency))


@jit_helper
def _move_critical_first(spectrum: Floats, critical_count: int, squared_frequency: float) -> None:
    """Move the critical eigenvalues to the front of `spectrum`: the one nearest to 0, or the Hopf pair."""
    first, second = 0, critical_count - 1
    for j in range(len(spectrum) if critical_count else 0):
        for i in range(j if critical_count == 1 else 0, j + 2 - critical_count):
            residual = _compute_pair_residual(spectrum, i, j, squared_frequency)
            if residual < _compute_pair_residual(spectrum, first, second, squared_frequency):
                first, second = i, j
    _swap_eigenvalues(spectrum, 0, first)
    if critical_count == 2:
        _swap_eigenvalues(spectrum, 1, second)
    elif critical_count == 1 and len(spectrum) > 1:
        # Rounding splits a double zero by its square root, but leaves the sum accurate.
        partner = 1
        for i in range(2, len(spectrum)):
            partner = i if _compute_sum_norm(spectrum, 0, i) < _compute_sum_norm(spectrum, 0, partner) else partner
        for k in range(2):
            spectrum[partner, k] += spectrum[0, k] if k == 0 or spectrum[0, 1] else 0.0


@register_overload(curve_protocol.evaluate_tests, TwoParameterCurve)
def _evaluate_tests(curve: TwoParameterCurve, point: CurvePoint, determinant: float) -> None:
    """Fill `point.test_values` from the eigenvalues at the point that was last linearized."""
    system, tests = curve.system, point.test_values
    spectrum, state_count = system.spectrum, len(system.spectrum)
    tests[BRANCH_TEST] = determinant
    tests[TANGENT_P], tests[TANGENT_Q] = point.tangent[state_count], point.tangent[state_count + 1]
    compute_state_eigenvalues(system.program, system.values, system.state_jacobian, spectrum)
    s = system.values[len(point.position) - 1]
    squared_frequency = curve.squared_frequency_scale * math.sinh(s) if curve.squared_frequency_scale else 0.0
    _move_critical_first(spectrum, curve.critical_count, squared_frequency)
    others = spectrum[curve.critical_count :]  # the noncritical eigenvalues
    largest, smallest, smallest_sum, sign, is_stable = 0.0, math.inf, math.inf, 1.0, True
    for i in range(len(others)):
        magnitude = 0.5 * _compute_sum_norm(others, i, i)
        largest, smallest = fast_max(largest, magnitude), fast_min(smallest, magnitude)
        is_stable &= others[i, 0] < 0.0
        if others[i, 0] < 0.0 and others[i, 1] == 0.0:  # real ones only: rounding could give a pair opposite signs
            sign = -sign
        for j in range(i):
            smallest_sum = fast_min(smallest_sum, _compute_sum_norm(others, i, j))
    noise = _EIGENVALUE_TOLERANCE * largest
    tests[ZERO_TEST] = sign * smallest * (smallest > noise) if len(others) else 1.0
    tests[HOPF_TEST] = (
        compute_bialternate_sign(others) * smallest_sum * (smallest_sum > noise) if len(others) > 1 else 1.0
    )
    tests[STABILITY_SIGN], tests[BAUTIN_TEST], tests[FREQUENCY] = 1.0 if is_stable else -1.0, 0.0, 0.0
    if curve.critical_count == 2 and spectrum[0, 1]:
        tests[FREQUENCY] = abs(spectrum[0, 1])
    if tests[FREQUENCY] and s > _MIN_SQUARED_FREQUENCY:
        tests[BAUTIN_TEST] = tests[ZERO_TEST] * _compute_first_lyapunov(curve, tests[FREQUENCY])


@jit_helper
def _compute_first_lyapunov(curve: TwoParameterCurve, frequency: float) -> float:
    """Return the first Lyapunov coefficient, or 0 if it is undefined or only rounding error, as in a linear system."""
    state_count, max_scale = len(curve.system.spectrum), 0.0
    copy_vector(curve.system.values[: state_count + 2], curve.multilinear_values)
    value = compute_first_lyapunov(
        curve.multilinear_program, curve.multilinear_values, curve.shifted_systems, curve.scratch, frequency
    )
    for j in range(state_count):
        max_scale = fast_max(max_scale, curve.system.scale[j])
    return value if 1e-10 < abs(value) * max_scale * max_scale < math.inf else 0.0


@register_overload(curve_protocol.find_event, TwoParameterCurve)
def _find_event(curve: TwoParameterCurve, before: Floats, after: Floats) -> tuple[int, float]:
    """Return the event between the tests `before` and `after`, or NO_EVENT, and the largest reliable step size."""
    if (before[BRANCH_TEST] > 0.0) != (after[BRANCH_TEST] > 0.0):
        return NO_EVENT, _MAX_CROSSING_STEP
    event, event_count = NO_EVENT, 0
    for k in range(ZERO_TEST, STABILITY_SIGN if curve.critical_count else ZERO_TEST):
        if before[k] * after[k] < 0.0:
            event, event_count = k if event_count == 0 else event, event_count + 1
    p_product, q_product = before[TANGENT_P] * after[TANGENT_P], before[TANGENT_Q] * after[TANGENT_Q]
    if curve.critical_count == 1 and p_product + q_product < 0.0:  # the direction in the parameter plane reverses
        event, event_count = TANGENT_P if p_product < q_product else TANGENT_Q, event_count + 1
    return event, _MIN_EVENT_SEPARATION if event_count > 1 else math.inf
