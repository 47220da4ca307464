"""The interval interpreter of programs. `ranges` has one row (low, high) per slot."""

import math

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.program import Program, count_slots
from continuation.interval import arithmetic
from continuation.interval.arithmetic import LIBRARY_ULPS, Interval, round_outward
from continuation.jit.arrays import Booleans, Floats
from continuation.jit.decorators import jit_helper, jit_kernel

# The status of instructions on a box. The joint status of two is their minimum.
NOWHERE_DEFINED = 0
PARTLY_DEFINED = 1  # the enclosures are valid wherever the instructions are defined
SMOOTH = 2  # defined and smooth on the whole box


@jit_helper
def get_interval(box: Floats, row: int | np.uint64) -> Interval:
    """Return one `row` of `box`, or of `ranges`, as an interval."""
    return box[row, 0], box[row, 1]


@jit_helper
def run_instructions(program: Program, ranges: Floats, start: int, stop: int) -> int:
    """Enclose the results of the instructions in `range(start, stop)`, writing to `ranges`.

    Return NOWHERE_DEFINED, PARTLY_DEFINED or SMOOTH. After NOWHERE_DEFINED, the remaining slots are not written.
    """
    code = program.code
    first_slot = len(ranges) - len(code)
    is_smooth = True
    for i in range(np.uint64(start), np.uint64(stop)):
        opcode = code[i, 0]
        a = get_interval(ranges, code[i, 1])
        b = get_interval(ranges, code[i, 2])
        if opcode == op.MULTIPLY:
            z = arithmetic.multiply(a, b)
        elif opcode == op.ADD:
            z = arithmetic.add(a, b)
        elif opcode == op.SUBTRACT:
            z = arithmetic.subtract(a, b)
        elif opcode == op.NEGATE:
            z = arithmetic.negate(a)
        elif opcode == op.SQUARE:
            z = arithmetic.square(a)
        elif opcode == op.LOGISTIC:
            z = arithmetic.enclose_logistic(a)
        elif opcode == op.LOGISTIC_DERIVATIVE:
            z = arithmetic.enclose_logistic_derivative(a, b)
        else:
            z = _enclose_rare_operation(opcode, a, b)
            if z[0] > z[1]:
                if not _has_masks(program):
                    return NOWHERE_DEFINED
                z = -math.inf, math.inf  # a mask may discard the undefined value
            is_smooth &= _is_smooth(opcode, a, b)
        slot = np.uint64(first_slot) + i
        ranges[slot, 0], ranges[slot, 1] = z
    return SMOOTH if is_smooth else PARTLY_DEFINED


@jit_helper
def _enclose_rare_operation(opcode: int, a: Interval, b: Interval) -> Interval:
    """Enclose the result of an `opcode` that `run_instructions` does not handle inline; EMPTY if undefined."""
    if opcode == op.RECIPROCAL:
        return arithmetic.reciprocal(a)
    if opcode == op.EXP:
        return arithmetic.exp(a)
    if opcode == op.LOG:
        return arithmetic.log(a)
    if opcode == op.SQRT:
        return arithmetic.sqrt(a)
    if opcode == op.INTEGER_POWER:
        return arithmetic.integer_power(a, b[0])
    if opcode == op.POWER:
        return arithmetic.power(a, b)
    if opcode == op.SIN:
        return arithmetic.enclose_sinusoid(a, math.sin(a[0]), math.sin(a[1]), math.pi / 2)
    if opcode == op.COS:
        return arithmetic.enclose_sinusoid(a, math.cos(a[0]), math.cos(a[1]), 0.0)
    if opcode == op.ATAN:
        return round_outward(math.atan(a[0]), math.atan(a[1]), LIBRARY_ULPS)
    if opcode == op.SINH:
        return round_outward(math.sinh(a[0]), math.sinh(a[1]), LIBRARY_ULPS)
    if opcode == op.COSH:
        min_abs, max_abs = arithmetic.absolute(a)
        return round_outward(math.cosh(min_abs), math.cosh(max_abs), LIBRARY_ULPS)
    if opcode == op.TANH:
        return round_outward(math.tanh(a[0]), math.tanh(a[1]), LIBRARY_ULPS)
    if opcode == op.POSITIVE_POWER:
        return arithmetic.apply_mask(arithmetic.power(a, b), a[0] >= 0.0, a[1] < 0.0)
    if opcode == op.ERF:
        return round_outward(math.erf(a[0]), math.erf(a[1]), LIBRARY_ULPS)
    if opcode == op.BERNOULLI:
        return arithmetic.enclose_bernoulli(a)
    if opcode == op.BERNOULLI_DERIVATIVE:
        return arithmetic.enclose_bernoulli_derivative(a, int(b[0]))
    if opcode == op.IF_NONNEGATIVE:
        return arithmetic.apply_mask(a, b[0] >= 0.0, b[1] < 0.0)
    if opcode == op.IF_NEGATIVE:
        return arithmetic.apply_mask(a, b[1] < 0.0, b[0] >= 0.0)
    if opcode == op.FLOOR:
        return float(np.floor(a[0])), float(np.floor(a[1]))
    return a


@jit_helper
def _has_masks(program: Program) -> bool:
    """Return whether `program` contains an IF_NONNEGATIVE or IF_NEGATIVE instruction."""
    has_masks = False
    for i in range(len(program.code)):
        has_masks |= program.code[i, 0] == op.IF_NONNEGATIVE or program.code[i, 0] == op.IF_NEGATIVE
    return has_masks


@jit_helper
def _is_smooth(opcode: int, a: Interval, b: Interval) -> bool:
    """Return whether `opcode` is defined and smooth for all operands in `a` and `b`."""
    if opcode == op.IF_NONNEGATIVE or opcode == op.IF_NEGATIVE:
        return b[0] > 0.0 or b[1] < 0.0
    if opcode == op.POSITIVE_POWER:  # continuous; its derivative, a lower power, is checked separately
        return b[0] > 0.0 or a[0] > 0.0 or a[1] < 0.0
    if opcode == op.FLOOR:
        return bool(np.floor(a[1]) < a[0])
    if opcode == op.RECIPROCAL:
        return a[0] > 0.0 or a[1] < 0.0
    return a[0] > 0.0 or (opcode != op.LOG and opcode != op.SQRT and opcode != op.POWER)


@jit_helper
def load_constants(program: Program, ranges: Floats) -> int:
    """Fill the slots of `ranges` that do not depend on the unknowns; return the status of `run_instructions`."""
    unknown_count = program.jacobian.shape[1]
    for i in range(len(program.constants)):
        ranges[unknown_count + i, 0] = program.constants[i, 1]
        ranges[unknown_count + i, 1] = program.constants[i, 2]
    return run_instructions(program, ranges, 0, program.setup_end)


@jit_helper
def copy_box(source: Floats, target: Floats, row_count: int) -> None:
    """Copy the first `row_count` intervals of `source` to `target`."""
    for j in range(row_count):
        target[j, 0], target[j, 1] = source[j, 0], source[j, 1]


@jit_kernel
def _enclose_boxes(program: Program, boxes: Floats, ranges: Floats, outputs: Floats, is_smooth: Booleans) -> None:
    """Fill `outputs` and `is_smooth` for each of the `boxes`, skipping `outputs` where they are nowhere defined."""
    setup_status = load_constants(program, ranges)
    for k in range(len(boxes)):
        copy_box(boxes[k], ranges, boxes.shape[1])
        status = run_instructions(program, ranges, program.setup_end, program.outputs_end)
        status = NOWHERE_DEFINED if setup_status == NOWHERE_DEFINED else status
        is_smooth[k] = status == SMOOTH
        if status != NOWHERE_DEFINED:
            for i, slot in enumerate(program.outputs):
                outputs[k, i, 0], outputs[k, i, 1] = get_interval(ranges, slot)


def enclose_outputs(program: Program, boxes: Floats) -> tuple[Floats, Booleans]:
    """Return enclosures of the outputs over `boxes`, and for each box whether all outputs are smooth on it.

    The enclosures have the shape (box, output, 2), and are NaN for a box on which the program is nowhere defined.
    """
    outputs = np.full((len(boxes), len(program.outputs), 2), np.nan)
    is_smooth = np.empty(len(boxes), np.bool_)
    ranges = np.zeros((count_slots(program), 2))
    _enclose_boxes(program, np.array(boxes, np.float64, order="C"), ranges, outputs, is_smooth)
    return outputs, is_smooth
