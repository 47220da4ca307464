"""The layout of a discretized orbit in a continuation vector, and kernel helpers that evaluate it.

Time runs from 0 to 1. A position holds the scaled states as [node, state, interval], then the weighted log period, then
the parameter. The intervals are padded with zeros to a capacity, so that their number can change along a curve. Each
state is weighted by the square root of its node's fraction of the period, so that lengths and angles do not depend on
the mesh.
"""

import math
from typing import NamedTuple

from continuation.cycles.collocation.scheme import (
    DEGREE,
    GAUSS_TABLEAU,
    NODE_COUNT,
    NODES_TO_MONOMIALS,
    QUADRATURE_WEIGHTS,
)
from continuation.jit.arrays import Floats, Integers
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, SimdVector, broadcast, load_lanes, store_lanes, sum_lanes

LOG_PERIOD_WEIGHT = 0.25  # a position holds this factor times log(period)


class Mesh(NamedTuple):
    """A partition of one period into intervals, in arrays of length `capacity`."""

    state_count: int
    capacity: int
    interval_count: Integers  # one entry: the number of intervals in use, a multiple of LANE_COUNT
    widths: Floats
    weights: Floats  # sqrt(width / NODE_COUNT), the factor on the states of each interval


@jit_helper
def get_index(mesh: Mesh, node: int, state: int, interval: int) -> int:
    """Return the index in a position of the value of `state` at `node` of `interval`."""
    return (node * mesh.state_count + state) * mesh.capacity + interval


@jit_helper
def get_period(position: Floats) -> float:
    """Return the period of the orbit in `position`."""
    return math.exp(position[-2] / LOG_PERIOD_WEIGHT)


@jit_helper
def update_weights(mesh: Mesh) -> None:
    """Recompute `mesh.weights` from `mesh.widths`."""
    for i in range(mesh.interval_count[0]):
        mesh.weights[i] = math.sqrt(mesh.widths[i] / NODE_COUNT)


@jit_helper
def clear_padding(mesh: Mesh, vector: Floats) -> None:
    """Set the entries of `vector` that belong to unused intervals to 0."""
    for row in range(NODE_COUNT * mesh.state_count):
        for i in range(mesh.interval_count[0], mesh.capacity, LANE_COUNT):
            store_lanes(vector, (row * mesh.capacity + i,), 0.0)


@jit_helper
def combine_nodes(mesh: Mesh, vector: Floats, factors: Floats, state: int, first: int) -> SimdVector:
    """Return the sum over the nodes of `factors` times the entries of `state`, for eight intervals from `first`."""
    result = broadcast(0.0)
    for node in range(NODE_COUNT):
        result += factors[node] * load_lanes(vector, (get_index(mesh, node, state, first),))
    return result


@jit_helper
def compute_inner_product(mesh: Mesh, a: Floats, b: Floats) -> float:
    """Return the dot product of `a` and `b`, skipping the padding."""
    result = broadcast(0.0)
    for row in range(NODE_COUNT * mesh.state_count):
        for i in range(row * mesh.capacity, row * mesh.capacity + mesh.interval_count[0], LANE_COUNT):
            result += load_lanes(a, (i,)) * load_lanes(b, (i,))
    return float(sum_lanes(result) + a[-2] * b[-2] + a[-1] * b[-1])


@jit_helper
def compute_coefficients(mesh: Mesh, vector: Floats, coefficients: Floats) -> None:
    """Write the unweighted monomial coefficients of `vector` into `coefficients`, as [power, state, interval]."""
    for first in range(0, mesh.interval_count[0], LANE_COUNT):
        inverse_weight = 1.0 / load_lanes(mesh.weights, (first,))
        for k in range(NODE_COUNT):
            for a in range(mesh.state_count):
                coefficient = inverse_weight * combine_nodes(mesh, vector, NODES_TO_MONOMIALS[k], a, first)
                store_lanes(coefficients, (k, a, first), coefficient)


@jit_helper
def evaluate_polynomial(coefficients: Floats, state: int, interval: int, fraction: float) -> float:
    """Return the value of `state` at `fraction` of `interval`, by Horner's rule."""
    value = coefficients[DEGREE, state, interval]
    for k in range(DEGREE - 1, -1, -1):
        value = value * fraction + coefficients[k, state, interval]
    return float(value)


@jit_helper
def differentiate_orbit(mesh: Mesh, position: Floats, velocity: Floats) -> None:
    """Write the time derivative of the orbit in `position`, the direction of a phase shift, into `velocity`."""
    for first in range(0, mesh.interval_count[0], LANE_COUNT):
        inverse_width = 1.0 / load_lanes(mesh.widths, (first,))
        for node in range(NODE_COUNT):
            for a in range(mesh.state_count):
                derivative = combine_nodes(mesh, position, GAUSS_TABLEAU[node], a, first)
                store_lanes(velocity, (get_index(mesh, node, a, first),), inverse_width * derivative)
    clear_padding(mesh, velocity)
    velocity[-2] = velocity[-1] = 0.0


@jit_helper
def compute_mean(mesh: Mesh, position: Floats, state: int) -> float:
    """Return the time average of `state` over the orbit in `position`."""
    result = broadcast(0.0)
    for first in range(0, mesh.interval_count[0], LANE_COUNT):
        result += load_lanes(mesh.weights, (first,)) * combine_nodes(mesh, position, QUADRATURE_WEIGHTS, state, first)
    return float(NODE_COUNT * sum_lanes(result))


@jit_helper
def compute_half_period_distance(mesh: Mesh, orbit: Floats, tangent: Floats) -> tuple[float, float]:
    """Return half the L2 distance between x(t) and x(t + 1/2), and its derivative along `tangent`.

    `orbit` and `tangent` are monomial coefficients, as from `compute_coefficients`.
    """
    j, offset = 0, 0.5  # `offset` is t + 1/2, measured from the start of interval j
    squared_norm, projection = 0.0, 0.0
    for i in range(mesh.interval_count[0]):
        while offset > mesh.widths[j]:
            offset -= mesh.widths[j]
            j = j + 1 if j + 1 < mesh.interval_count[0] else 0
        fraction = offset / mesh.widths[j]
        for a in range(mesh.state_count):
            difference = orbit[0, a, i] - evaluate_polynomial(orbit, a, j, fraction)
            squared_norm += mesh.widths[i] * difference * difference
            tangent_difference = tangent[0, a, i] - evaluate_polynomial(tangent, a, j, fraction)
            projection += mesh.widths[i] * difference * tangent_difference
        offset += mesh.widths[i]
    distance = math.sqrt(squared_norm)
    return 0.5 * distance, 0.5 * projection / distance


@jit_helper
def find_extremum(coefficients: Floats, interval_count: int, state: int, sign: float) -> float:
    """Return the maximum of `state` over the orbit if `sign` is 1, and its minimum if `sign` is -1."""
    maximum = -math.inf
    for i in range(interval_count):
        start_value = sign * coefficients[0, state, i]
        maximum = start_value if start_value > maximum else maximum
    for i in range(interval_count):
        end_derivative = 0.0
        for k in range(1, NODE_COUNT):
            end_derivative += k * coefficients[k, state, i]
        if sign * coefficients[1, state, i] > 0.0 > sign * end_derivative:
            fraction = _find_stationary_point(coefficients, state, i, end_derivative)
            peak = sign * evaluate_polynomial(coefficients, state, i, fraction)
            maximum = peak if peak > maximum else maximum
    return sign * maximum


@jit_helper
def _find_stationary_point(coefficients: Floats, state: int, interval: int, end_derivative: float) -> float:
    """Return the fraction of `interval` at which `state` is stationary, by Newton's method from a parabola's vertex."""
    fraction = coefficients[1, state, interval] / (coefficients[1, state, interval] - end_derivative)
    for _ in range(3):
        derivative, second_derivative = 0.0, 0.0
        for k in range(DEGREE, 0, -1):
            second_derivative = second_derivative * fraction + derivative
            derivative = derivative * fraction + k * coefficients[k, state, interval]
        if 0.0 < fraction - derivative / second_derivative < 1.0:
            fraction -= derivative / second_derivative
    return float(fraction)
