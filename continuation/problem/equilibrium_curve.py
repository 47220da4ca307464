"""The curve of equilibria f(x, p) = 0 in the unknowns u = (x, p), with its test functions."""

import math
from typing import Any, NamedTuple

import numpy as np

from continuation.arclength import curve_protocol
from continuation.arclength.curve_protocol import NO_EVENT, CurvePoint
from continuation.expression import evaluation
from continuation.expression.program import Program, count_slots
from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper, jit_loop, register_overload
from continuation.linalg.lu import factorize_lu, solve_lu
from continuation.linalg.stability import IMAGINARY_AXIS_TOLERANCE
from continuation.problem.spectrum import compute_state_eigenvalues

# Indices of the test functions.
FOLD_TEST = 0  # the tangent's parameter component: changes sign at a fold
BRANCH_TEST = 1  # the bordered determinant: changes sign at a branch point
HOPF_TEST = 2  # the sign of the product of all sums of two eigenvalues: changes at a Hopf point
MIN_EIGENVALUE_TEST = 3  # the smallest |eigenvalue|, with the sign of its real part: only limits the step size
FIRST_GROWTH_TEST = 4  # from here on, real part / modulus of each eigenvalue, largest first

_MIN_EVENT_SEPARATION = 1e-9  # scaled: events that are closer than this count as one
_REAL_GROWTH_THRESHOLD = 1.0 - 1e-9  # an eigenvalue with a greater |real part| / modulus is real


class EquilibriumCurve(NamedTuple):
    """The data and the preallocated arrays of an equilibrium curve with a dense Jacobian."""

    program: Program
    scale: Floats
    max_crossing_step: float  # the longest step across a branch point; a longer one may be a path jump
    vertical_tolerance: float  # a smaller |FOLD_TEST| is 0: the branch is a continuum at one parameter value
    values: Floats
    lu_factors: Floats
    pivots: Integers
    state_jacobian: Floats
    spectrum: Floats


def allocate_curve(
    program: Program, scale: Floats, state_count: int, max_crossing_step: float, vertical_tolerance: float
) -> EquilibriumCurve:
    """Allocate the curve of the equations of `program`, whose first `state_count` unknowns are states."""
    size, values = len(scale), np.empty(count_slots(program))
    factors, pivots = np.empty((size, size)), np.empty(size, np.int64)
    jacobian, spectrum = np.empty((state_count, state_count)), np.empty((state_count, 2))
    return EquilibriumCurve(
        program, scale, max_crossing_step, vertical_tolerance, values, factors, pivots, jacobian, spectrum
    )


@register_overload(curve_protocol.prepare_workspace, EquilibriumCurve)
def _prepare_workspace(curve: EquilibriumCurve) -> None:
    """Load the program's constants into the slots of `curve`."""
    evaluation.load_constants(curve.program, curve.values)


@register_overload(curve_protocol.linearize_system, EquilibriumCurve)
def _linearize_system(curve: EquilibriumCurve, position: Floats, border: Floats, residual: Floats) -> float:
    """Write (f, 0) into `residual`, and factorize the Jacobian at the scaled `position` with the row `border`.

    Return the determinant of the equilibrated matrix, or 0 if f is undefined or the matrix is singular.
    """
    program, values, scale = curve.program, curve.values, curve.scale
    last = len(position) - 1
    for j in range(last + 1):
        values[j] = position[j] * scale[j]
        curve.lu_factors[last, j] = border[j]
    evaluation.evaluate_with_jacobian(program, values)
    residual[last] = 0.0
    for i in range(last):
        # Equilibrate the rows, so that the pivots do not depend on the units of the equations.
        row_norm = 0.0
        for j in range(last + 1):
            row_norm += abs(values[program.jacobian[i, j]] * scale[j])
        weight = 1.0 / row_norm
        residual[i] = values[program.outputs[i]] * weight
        if not math.isfinite(row_norm + residual[i]):
            return 0.0
        for j in range(last + 1):
            curve.lu_factors[i, j] = values[program.jacobian[i, j]] * scale[j] * weight
    return factorize_lu(curve.lu_factors, curve.pivots)


@register_overload(curve_protocol.solve_bordered, EquilibriumCurve)
def _solve_bordered(curve: EquilibriumCurve, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the bordered system that was last factorized."""
    solve_lu(curve.lu_factors, curve.pivots, vector)


@jit_helper
def compute_bialternate_sign(spectrum: Floats) -> float:
    """Return 1 or -1, which changes with the sign of the product of all sums of two eigenvalues in `spectrum`.

    Only real sums count: the others occur in conjugate pairs, whose product is positive.
    """
    is_negative = False
    for i in range(len(spectrum)):
        for j in range(i):
            if spectrum[i, 1] + spectrum[j, 1] == 0.0:
                is_negative ^= spectrum[i, 0] + spectrum[j, 0] > 0.0
    return -1.0 if is_negative else 1.0


@register_overload(curve_protocol.evaluate_tests, EquilibriumCurve)
def _evaluate_tests(curve: EquilibriumCurve, point: CurvePoint, determinant: float) -> None:
    """Compute the eigenvalues at `point`, which was the last to be linearized, and fill in its test functions."""
    compute_state_eigenvalues(curve.program, curve.values, curve.state_jacobian, curve.spectrum)
    fill_test_values(point, determinant, curve.spectrum, curve.vertical_tolerance)


@jit_loop
def fill_test_values(point: CurvePoint, determinant: float, spectrum: Floats, vertical_tolerance: float) -> None:
    """Fill in the test functions of `point` from the bordered `determinant` and the eigenvalues in `spectrum`.

    `spectrum` has rows (real part, imaginary part). On a vertical branch its smallest row is set to 0.
    """
    tests = point.test_values
    tests[FOLD_TEST], tests[BRANCH_TEST] = point.tangent[len(point.tangent) - 1], determinant
    nearest, min_size = 0, math.inf
    for i in range(len(spectrum)):
        if abs(spectrum[i, 0]) + abs(spectrum[i, 1]) < min_size:
            nearest, min_size = i, abs(spectrum[i, 0]) + abs(spectrum[i, 1])
    tests[MIN_EIGENVALUE_TEST] = math.copysign(min_size, spectrum[nearest, 0])
    if abs(tests[FOLD_TEST]) < vertical_tolerance:  # then that eigenvalue is rounding noise too
        tests[FOLD_TEST] = tests[MIN_EIGENVALUE_TEST] = spectrum[nearest, 0] = spectrum[nearest, 1] = 0.0
    tests[HOPF_TEST] = compute_bialternate_sign(spectrum)
    for i in range(len(spectrum)):
        real, imaginary = spectrum[i, 0], spectrum[i, 1]
        modulus = math.hypot(real, imaginary) if imaginary else abs(real)
        growth = real / modulus if modulus else 0.0
        index = FIRST_GROWTH_TEST + i
        while index > FIRST_GROWTH_TEST and tests[index - 1] < growth:
            tests[index] = tests[index - 1]
            index -= 1
        tests[index] = growth


@register_overload(curve_protocol.find_event, EquilibriumCurve)
def find_event(curve: Any, before: Floats, after: Floats) -> tuple[int, float]:
    """Return the test that changes sign from `before` to `after`, or NO_EVENT, and the longest reliable step."""
    if (before[BRANCH_TEST] > 0.0) != (after[BRANCH_TEST] > 0.0):
        return BRANCH_TEST, curve.max_crossing_step
    event, crossing_count = NO_EVENT, 0
    for k in range(FIRST_GROWTH_TEST, len(before)):
        if (before[k] > IMAGINARY_AXIS_TOLERANCE) != (after[k] > IMAGINARY_AXIS_TOLERANCE):
            event = event if crossing_count else k
            crossing_count += 1
    if (before[FOLD_TEST] > 0.0) != (after[FOLD_TEST] > 0.0):
        if crossing_count == 0:
            return FOLD_TEST, curve.max_crossing_step
        is_single_event = crossing_count == 1 and before[HOPF_TEST] == after[HOPF_TEST]
        return FOLD_TEST, math.inf if is_single_event else _MIN_EVENT_SEPARATION
    # A single complex pair is a Hopf point. Any other crossing may be several events, or a degenerate one.
    is_pair = crossing_count == 2 and max(abs(before[event]), abs(after[event])) < _REAL_GROWTH_THRESHOLD
    return event, math.inf if crossing_count == 0 or is_pair else curve.max_crossing_step
