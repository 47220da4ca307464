"""The SIMD interpreter of programs, which evaluates LANE_COUNT points at once.

Arithmetic and the functions based on the exponential are vectorized. Other operations, and arguments outside the
range of the vectorized formulas, fall back to the scalar interpreter, lane by lane.
"""

import math

import numpy as np

from continuation.expression import evaluation
from continuation.expression import opcodes as op
from continuation.expression.program import Program
from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, SimdVector, broadcast, exp2, load_lanes, store_lanes, sum_lanes

_LOG_2 = 0.693147180369123816490, 1.90821492927058770002e-10  # high + low; high has 21 trailing zero bits
_ROUNDING_SHIFT = 1.5 * 2.0**52  # adding it rounds to an integer
_EXP_COEFFICIENTS = np.array([1.0 / math.factorial(k) for k in range(14, 0, -1)])
_MAX_SQUARED_NORM = 300.0**2  # of the lanes of x; keeps e^(2 x) finite


@jit_helper
def run_simd_instructions(program: Program, values: Floats, scratch: Floats, stop: int) -> None:
    """Fill `values`, as [slot, point], by running the instructions from the end of the setup to `stop`.

    The number of points is a multiple of LANE_COUNT. `scratch` has one entry per slot, for the scalar fallback.
    """
    code, point_count = program.code, values.shape[1]
    first_slot = len(values) - len(code)
    for i in range(program.setup_end, stop):
        opcode, left, right, slot = code[i, 0], code[i, 1], code[i, 2], first_slot + i
        if opcode == op.MULTIPLY or opcode == op.SQUARE:
            for j in range(0, point_count, LANE_COUNT):
                store_lanes(values, (slot, j), load_lanes(values, (left, j)) * load_lanes(values, (right, j)))
        elif opcode <= op.SUBTRACT:
            sign = 1.0 if opcode == op.ADD else -1.0
            for j in range(0, point_count, LANE_COUNT):
                x, y = load_lanes(values, (left, j)), load_lanes(values, (right, j))
                store_lanes(values, (slot, j), x + sign * y)
        elif opcode == op.NEGATE:
            for j in range(0, point_count, LANE_COUNT):
                store_lanes(values, (slot, j), -1.0 * load_lanes(values, (left, j)))
        elif opcode == op.RECIPROCAL:
            for j in range(0, point_count, LANE_COUNT):
                store_lanes(values, (slot, j), 1.0 / load_lanes(values, (left, j)))
        else:
            nan_check = broadcast(0.0)
            for j in range(0, point_count, LANE_COUNT):
                z = _evaluate_function(opcode, load_lanes(values, (left, j)), values[right, 0])
                store_lanes(values, (slot, j), z)
                nan_check += z - z  # NaN unless z is finite
            for point in range(point_count if math.isnan(sum_lanes(nan_check)) else 0):
                if not math.isfinite(values[slot, point]):
                    scratch[left], scratch[right] = values[left, point], values[right, point]
                    evaluation.run_instructions(program, scratch, i, i + 1)
                    values[slot, point] = scratch[slot]


@jit_helper
def _evaluate_function(opcode: int, x: SimdVector, constant: float) -> SimdVector:
    """Return the function `opcode` of `x`, or NaN to request the scalar fallback.

    `constant` is the second operand of INTEGER_POWER and BERNOULLI_DERIVATIVE.
    """
    if opcode == op.INTEGER_POWER and constant < 17.0:
        power = x
        for _ in range(1, int(constant)):
            power *= x
        return power
    if not sum_lanes(x * x) < _MAX_SQUARED_NORM:
        return broadcast(math.nan)
    e, expm1 = _compute_exp_expm1(x)
    if opcode == op.EXP:
        return e
    if opcode == op.LOGISTIC:
        return e / (1.0 + e)
    if opcode == op.LOGISTIC_DERIVATIVE:
        return e / ((1.0 + e) * (1.0 + e))
    if opcode == op.TANH:
        return expm1 * (e + 1.0) / (e * e + 1.0)
    if opcode == op.SINH:
        return 0.5 * expm1 * (e + 1.0) / e
    if opcode == op.COSH:
        return 0.5 * (e + 1.0 / e)
    if opcode == op.BERNOULLI:
        return x / expm1
    if opcode == op.BERNOULLI_DERIVATIVE and constant == 1.0 and sum_lanes(1.0 / (x * x)) < 1e6:
        return (expm1 - x * e) / (expm1 * expm1)
    return broadcast(math.nan)


@jit_helper
def _compute_exp_expm1(x: SimdVector) -> tuple[SimdVector, SimdVector]:
    """Return e^x and e^x - 1, by the range reduction e^x = 2^k e^r with |r| < 0.35."""
    k = (x * (1.0 / math.log(2.0)) + _ROUNDING_SHIFT) - _ROUNDING_SHIFT
    r = (x - k * _LOG_2[0]) - k * _LOG_2[1]
    even = odd = broadcast(0.0)  # two short dependency chains are faster than one long chain
    for term in range(0, len(_EXP_COEFFICIENTS), 2):
        even, odd = even * (r * r) + _EXP_COEFFICIENTS[term], odd * (r * r) + _EXP_COEFFICIENTS[term + 1]
    series = (even * r + odd) * r
    scale = exp2(k)
    return scale * series + scale, scale * series + (scale - 1.0)
