"""Evaluation of the test functions and summary values of a cycle, in the layout that `events` defines."""

import math

from continuation.arclength.curve_protocol import CurvePoint
from continuation.cycles.collocation.equations import CollocationSystem
from continuation.cycles.collocation.mesh import compute_coefficients, compute_mean, find_extremum
from continuation.cycles.events import (
    BOUNDS_TEST,
    BOUNDS_TOLERANCE,
    FOLD_TEST,
    MODULI_START,
    MULTIPLIER_ERROR,
    RELATIVE_MIN_SPEED,
    fill_multiplier_tests,
    get_minima_offset,
    get_widths_offset,
)
from continuation.cycles.floquet.multipliers import FloquetWorkspace, compute_multipliers
from continuation.interval.arithmetic import fast_min
from continuation.jit.arrays import Floats, copy_vector
from continuation.jit.decorators import jit_helper


@jit_helper
def evaluate_tests(system: CollocationSystem, floquet: FloquetWorkspace, bounds: Floats, point: CurvePoint) -> None:
    """Fill `point.test_values`, except BRANCH_TEST; `system` must be linearized at `point`."""
    mesh, tests, coefficients = system.mesh, point.test_values, system.coefficients
    n, interval_count, minima = mesh.state_count, mesh.interval_count[0], get_minima_offset(mesh.state_count)
    tests[FOLD_TEST] = point.tangent[-1]
    compute_coefficients(mesh, point.position, coefficients)
    log_moduli, angles = tests[MODULI_START : MODULI_START + n - 1], tests[MODULI_START + n - 1 : minima]
    tests[MULTIPLIER_ERROR] = compute_multipliers(floquet, system, point.position, coefficients, log_moduli, angles)
    fill_multiplier_tests(tests, n)

    clearance, extent, min_speed, slowest_index = math.inf, 0.0, math.inf, 0
    for a in range(n):
        low = find_extremum(coefficients, interval_count, a, -1.0)
        high = find_extremum(coefficients, interval_count, a, 1.0)
        tests[minima + a], tests[minima + n + a] = low, high
        tests[minima + 2 * n + a] = compute_mean(mesh, point.position, a)
        tests[minima + 3 * n + a] = coefficients[0, a, 0]
        clearance = fast_min(clearance, fast_min(low - bounds[a, 0], bounds[a, 1] - high))
        extent += high - low
    for i in range(interval_count):
        speed = 0.0
        for a in range(n):
            speed += abs(coefficients[1, a, i])
        if speed < min_speed * mesh.widths[i]:
            min_speed, slowest_index = speed / mesh.widths[i], i
    for a in range(n):
        tests[minima + 4 * n + a] = coefficients[0, a, slowest_index]
    tests[BOUNDS_TEST], tests[RELATIVE_MIN_SPEED] = clearance + BOUNDS_TOLERANCE, min_speed / extent
    copy_vector(mesh.widths, tests[get_widths_offset(n) :])
