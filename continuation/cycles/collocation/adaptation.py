"""Mesh adaptation: error estimation, equidistribution, and interpolation onto the new mesh."""

import math

from continuation.cycles.collocation.mesh import (
    Mesh,
    clear_padding,
    compute_coefficients,
    evaluate_polynomial,
    get_index,
)
from continuation.cycles.collocation.scheme import DEGREE, ERROR_CONSTANT, GAUSS_NODES, NODE_COUNT
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats, copy_vector
from continuation.jit.decorators import jit_helper

_MIN_RELATIVE_AMPLITUDE = 1e-3  # errors are relative to a state's amplitude, or to this fraction of the largest
_ROUNDING_TOLERANCE = 1e-12  # relative: smaller coefficients are rounding error
_MAX_RATE_TIMES_STEP = 1.5  # upper bound on a rate that must be resolved, times the duration of an interval
_MAX_WIDTH_GROWTH = 0.7  # relative growth of the width from one interval to the next


@jit_helper
def estimate_subdivisions(
    mesh: Mesh, coefficients: Floats, amplitudes: Floats, active_rates: Floats, tolerance: float, subdivisions: Floats
) -> None:
    """Write into `subdivisions` how many parts each interval needs for a relative error within `tolerance`.

    The coefficient of the first omitted power is estimated from the jumps of the leading one between neighbors.
    """
    interval_count, widths, min_amplitude = mesh.interval_count[0], mesh.widths, 0.0
    for a in range(mesh.state_count):
        min_amplitude = fast_max(min_amplitude, _MIN_RELATIVE_AMPLITUDE * amplitudes[a])
    for i in range(interval_count):
        left, right = (i if i else interval_count) - 1, i + 1 if i + 1 < interval_count else 0
        error, omitted_sum, speed = 0.0, 0.0, _ROUNDING_TOLERANCE
        left_ratio, right_ratio = widths[i] / widths[left], widths[i] / widths[right]
        left_weight, right_weight = left_ratio / (1.0 + left_ratio), right_ratio / (1.0 + right_ratio)
        for a in range(mesh.state_count):
            leading = coefficients[DEGREE, a, i]
            jumps = abs(coefficients[DEGREE, a, left] * left_ratio**DEGREE - leading) * left_weight
            jumps += abs(coefficients[DEGREE, a, right] * right_ratio**DEGREE - leading) * right_weight
            omitted = fast_max(jumps * (1.0 / NODE_COUNT) - _ROUNDING_TOLERANCE * abs(coefficients[0, a, i]), 0.0)
            inverse_scale = 1.0 / fast_max(amplitudes[a], min_amplitude)
            error = fast_max(error, omitted * inverse_scale)
            omitted_sum += omitted * inverse_scale
            speed += (abs(coefficients[1, a, i]) + abs(coefficients[2, a, i])) * inverse_scale
        part_count = (ERROR_CONSTANT * error / tolerance) ** (1.0 / NODE_COUNT)
        # Near an equilibrium the error is small on any mesh, but the time spent there must be accurate too.
        # For x = exp(rate t), the fifth coefficient divided by the first is rate^4 / 5!.
        rate = math.sqrt(math.sqrt(120.0 * omitted_sum / speed))
        subdivisions[i] = fast_max(part_count, fast_max(rate, active_rates[i] * widths[i]) / _MAX_RATE_TIMES_STEP)


@jit_helper
def grade_subdivisions(mesh: Mesh, subdivisions: Floats) -> float:
    """Increase `subdivisions` in place until the resulting widths vary gradually, and return their sum."""
    interval_count, widths = mesh.interval_count[0], mesh.widths
    for direction in (1, -1):
        max_width = 1.0
        for k in range(2 * interval_count):
            i = k if k < interval_count else k - interval_count
            i = i if direction > 0 else interval_count - 1 - i
            half_growth = 0.5 * _MAX_WIDTH_GROWTH * widths[i]
            max_width = fast_min(max_width + half_growth, widths[i] / subdivisions[i])
            subdivisions[i] = widths[i] / max_width
            max_width += half_growth
    total = 0.0
    for i in range(interval_count):
        total += subdivisions[i]
    return total


@jit_helper
def equidistribute_mesh(old_mesh: Mesh, subdivisions: Floats, total: float, new_mesh: Mesh) -> None:
    """Set the widths of `new_mesh` so that each interval covers an equal part of `total`, the sum of `subdivisions`."""
    i, remaining = 0, 1.0  # the fraction of old interval i that is not yet assigned
    for k in range(new_mesh.interval_count[0]):
        quota, width = total / new_mesh.interval_count[0], 0.0
        while quota > remaining * subdivisions[i] and i + 1 < old_mesh.interval_count[0]:
            quota, width = quota - remaining * subdivisions[i], width + remaining * old_mesh.widths[i]
            i, remaining = i + 1, 1.0
        used = quota / subdivisions[i] if k + 1 < new_mesh.interval_count[0] else remaining
        new_mesh.widths[k], remaining = width + used * old_mesh.widths[i], remaining - used
    for k in range(new_mesh.interval_count[0], new_mesh.capacity):
        new_mesh.widths[k] = 0.0


@jit_helper
def interpolate_to_mesh(old_mesh: Mesh, new_mesh: Mesh, vector: Floats, coefficients: Floats) -> None:
    """Overwrite `vector`, a position or direction on `old_mesh`, with its interpolant on `new_mesh`.

    `coefficients` is scratch space.
    """
    compute_coefficients(old_mesh, vector, coefficients)
    i, start = 0, 0.0  # start of the new interval, measured from the start of old interval i
    for k in range(new_mesh.interval_count[0]):
        for node in range(NODE_COUNT):
            offset = GAUSS_NODES[node] * new_mesh.widths[k]
            while start + offset > old_mesh.widths[i] and i + 1 < old_mesh.interval_count[0]:
                i, start = i + 1, start - old_mesh.widths[i]
            fraction = (start + offset) / old_mesh.widths[i]
            for a in range(new_mesh.state_count):
                value = evaluate_polynomial(coefficients, a, i, fraction)
                vector[get_index(new_mesh, node, a, k)] = new_mesh.weights[k] * value
        start += new_mesh.widths[k]
    clear_padding(new_mesh, vector)


@jit_helper
def copy_mesh(source: Mesh, target: Mesh) -> None:
    """Copy the interval count, widths and weights of `source` into `target`."""
    target.interval_count[0] = source.interval_count[0]
    copy_vector(source.widths, target.widths)
    copy_vector(source.weights, target.weights)
