"""The HC4 contractor, which shrinks a box by forward evaluation and backward propagation of intervals."""

import math

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.program import Program
from continuation.interval import arithmetic, enclosure
from continuation.interval.arithmetic import EMPTY, Interval, hull, intersect, negate, round_outward
from continuation.interval.enclosure import NOWHERE_DEFINED, SMOOTH, get_interval
from continuation.jit.arrays import Booleans, Floats
from continuation.jit.decorators import jit_helper

_ROOT_ULPS = 1024.0  # the rounding of 1 / n adds up to |log z| ulps to z ** (1 / n)


@jit_helper
def contract_box(program: Program, ranges: Floats, is_narrowed: Booleans) -> bool:
    """Shrink the box in the first rows of `ranges` without losing a root; return False if it contains none.

    Any slot of `ranges` may be narrowed, including constants. `is_narrowed` is scratch space with one entry per slot.

    Conditions are built from derivatives, which are not valid where the equations are not smooth. There, only the
    equations and constraints prune, so that a box with a singularity is never discarded because of a condition.
    """
    status = enclosure.run_instructions(program, ranges, program.setup_end, program.equations_end)
    if status == NOWHERE_DEFINED:
        return False
    for i in range(program.equation_count):
        if ranges[program.outputs[i], 0] > 0.0 or ranges[program.outputs[i], 1] < 0.0:
            return False
    valid_count, stop = program.equation_count, program.equations_end
    if status == SMOOTH and enclosure.run_instructions(program, ranges, stop, program.outputs_end) == SMOOTH:
        valid_count, stop = len(program.outputs), program.outputs_end

    for slot in range(len(ranges) - len(program.code) + stop):
        is_narrowed[slot] = False
    for i in range(len(program.outputs)):
        required = 0.0, (0.0 if i < len(program.jacobian) else math.inf)
        if valid_count <= i < len(program.outputs) - program.constraint_count:
            continue
        if not _narrow_slot(ranges, is_narrowed, program.outputs[i], required):
            return False
    return _propagate_backward(program, ranges, is_narrowed, stop)


@jit_helper
def _narrow_slot(ranges: Floats, is_narrowed: Booleans, slot: int, allowed: Interval) -> bool:
    """Intersect `ranges[slot]` with `allowed`, noting a change in `is_narrowed`; return False if it is empty."""
    low, high = get_interval(ranges, slot)
    ranges[slot, 0], ranges[slot, 1] = intersect(allowed, (low, high))
    is_narrowed[slot] |= (allowed[0] > low) | (allowed[1] < high)
    return not ranges[slot, 0] > ranges[slot, 1]


@jit_helper
def _propagate_backward(program: Program, ranges: Floats, is_narrowed: Booleans, stop: int) -> bool:
    """Narrow the operands of each narrowed instruction before `stop`, last first; return False if one is empty."""
    code = program.code
    first_slot = len(ranges) - len(code)
    for index in range(stop - 1, program.setup_end - 1, -1):
        i, slot = np.uint64(index), np.uint64(first_slot + index)
        if not is_narrowed[slot]:
            continue
        opcode, left, right = code[i, 0], code[i, 1], code[i, 2]
        z = get_interval(ranges, slot)
        a = get_interval(ranges, left)
        b = get_interval(ranges, right)
        if opcode == op.ADD:
            a, b = arithmetic.subtract(z, b), arithmetic.subtract(z, a)
        elif opcode == op.SUBTRACT:
            a, b = arithmetic.add(z, b), arithmetic.subtract(a, z)
        elif opcode == op.MULTIPLY:
            a, b = _narrow_factor(z, b, a), _narrow_factor(z, a, b)
        else:
            a = _enclose_preimage(opcode, z, a, b)
        if not (_narrow_slot(ranges, is_narrowed, left, a) and _narrow_slot(ranges, is_narrowed, right, b)):
            return False
    return True


@jit_helper
def _narrow_factor(z: Interval, b: Interval, a: Interval) -> Interval:
    """Enclose the values in `a` for which a * b can lie in `z`. The result may extend beyond `a`."""
    if b[0] > 0.0 or b[1] < 0.0:
        return arithmetic.multiply(z, arithmetic.reciprocal(b))
    if z[0] <= 0.0 <= z[1]:
        return a
    negative_part, positive_part = EMPTY, EMPTY
    if b[0] < 0.0:
        negative_part = intersect(a, arithmetic.multiply(z, arithmetic.reciprocal((b[0], 0.0))))
    if b[1] > 0.0:
        positive_part = intersect(a, arithmetic.multiply(z, arithmetic.reciprocal((0.0, b[1]))))
    return hull(negative_part, positive_part)


@jit_helper
def _intersect_both_signs(magnitude: Interval, a: Interval) -> Interval:
    """Enclose the values in `a` whose absolute value lies in `magnitude`."""
    return hull(intersect(a, magnitude), intersect(a, negate(magnitude)))


@jit_helper
def _compute_signed_root(z: float, degree: float) -> float:
    """Return sign(z) |z|^(1 / `degree`)."""
    return math.copysign(abs(z) ** (1.0 / degree), z)


@jit_helper
def _enclose_logit(z: Interval) -> Interval:
    """Enclose log(z / (1 - z)), for `z` within [0, 1]."""
    return arithmetic.log(round_outward(z[0] / (1.0 - z[0]), z[1] / (1.0 - z[1]), 2.0))


@jit_helper
def _enclose_preimage(opcode: int, z: Interval, a: Interval, b: Interval) -> Interval:
    """Enclose the values in `a` that `opcode` can map into `z`; return `a` if no inverse is implemented."""
    if opcode == op.NEGATE:
        return negate(z)
    if opcode == op.LOGISTIC:
        return _enclose_logit(z)
    if opcode == op.RECIPROCAL:
        return _narrow_factor((1.0, 1.0), z, a)
    if opcode == op.SQUARE:
        return _intersect_both_signs(arithmetic.sqrt(z), a)
    if opcode == op.SQRT:
        return arithmetic.square(z)
    if opcode == op.EXP:
        return arithmetic.log(z)
    if opcode == op.LOG:
        return arithmetic.exp(z)
    if opcode == op.INTEGER_POWER:
        root = round_outward(_compute_signed_root(z[0], b[0]), _compute_signed_root(z[1], b[0]), _ROOT_ULPS)
        return root if int(b[0]) & 1 else _intersect_both_signs(root, a)
    return z if opcode == op.DOMAIN_GUARD else a
