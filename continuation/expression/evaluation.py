"""The floating-point interpreter of programs. `values` has one entry per slot."""

import math

import numpy as np

from continuation.expression import bernoulli
from continuation.expression import opcodes as op
from continuation.expression.program import Program, count_slots
from continuation.jit.arrays import Floats, Slots, copy_vector
from continuation.jit.decorators import jit_allocating_helper, jit_helper, jit_kernel, jit_loop

LOGISTIC_SATURATION = 0.999  # above this, 1 - logistic has too few digits to give the derivative


@jit_helper
def logistic(x: float) -> float:
    """Return 1 / (1 + exp(-x))."""
    return 1.0 / (1.0 + float(np.exp(-x)))


@jit_helper
def logistic_derivative(x: float) -> float:
    """Return the derivative of the logistic function at `x`, without overflow or cancellation."""
    decay = math.exp(-abs(x))
    return decay / ((1.0 + decay) * (1.0 + decay))


@jit_loop
def run_instructions(program: Program, values: Floats, start: int, stop: int) -> None:
    """Run the instructions in `range(start, stop)`, writing to `values`. An undefined result is not finite."""
    code = program.code
    first_slot = len(values) - len(code)
    for i in range(np.uint64(start), np.uint64(stop)):
        opcode, a, b = code[i, 0], values[code[i, 1]], values[code[i, 2]]
        if opcode <= op.MULTIPLY:  # most instructions; a jump table would double their cost
            z = a * b if opcode == op.MULTIPLY else a + (1.0 - 2.0 * opcode) * b
        elif opcode == op.SQUARE:
            z = a * a
        elif opcode == op.NEGATE:
            z = -a
        elif opcode == op.RECIPROCAL:
            z = 1.0 / a
        elif opcode == op.LOGISTIC:
            z = logistic(a)
        elif opcode == op.LOGISTIC_DERIVATIVE:
            z = b * (1.0 - b) if b < LOGISTIC_SATURATION else logistic_derivative(a)
        elif opcode == op.EXP:
            z = math.exp(a)
        elif opcode == op.LOG:
            z = math.log(a)
        elif opcode == op.SQRT:
            z = math.sqrt(a)
        elif opcode == op.INTEGER_POWER:
            z = a ** int(b)
        elif opcode == op.POWER:
            z = a**b if a >= 0.0 else math.nan
        elif opcode == op.SIN:
            z = math.sin(a)
        elif opcode == op.COS:
            z = math.cos(a)
        elif opcode == op.ATAN:
            z = math.atan(a)
        elif opcode == op.SINH:
            z = math.sinh(a)
        elif opcode == op.COSH:
            z = math.cosh(a)
        elif opcode == op.TANH:
            z = math.tanh(a)
        else:
            z = _evaluate_rare_operation(opcode, a, b)
        values[np.uint64(first_slot) + i] = z


@jit_helper
def _evaluate_rare_operation(opcode: int, a: float, b: float) -> float:
    """Return the result on `a` and `b` of an `opcode` that `run_instructions` does not handle inline."""
    if opcode == op.BERNOULLI:
        return bernoulli.bernoulli(a)
    if opcode == op.BERNOULLI_DERIVATIVE:
        return bernoulli.evaluate_derivative(a, int(b))[0]
    if opcode == op.POSITIVE_POWER:
        return 0.0 if a < 0.0 else a**b
    if opcode == op.ERF:
        return math.erf(a)
    if opcode == op.FLOOR:
        return float(np.floor(a))
    if opcode == op.DOMAIN_GUARD:
        return a if math.isfinite(b) else math.nan
    if math.isnan(b):
        return b
    return a if (b >= 0.0) == (opcode == op.IF_NONNEGATIVE) else 0.0


@jit_loop
def gather_slots(values: Floats, slots: Slots, target: Floats) -> None:
    """Set `target[i] = values[slots[i]]` for each entry of `target`."""
    for i in range(len(target)):
        target[i] = values[slots[i]]


@jit_loop
def load_constants(program: Program, values: Floats) -> None:
    """Fill the slots of `values` that do not depend on the unknowns."""
    unknown_count = program.jacobian.shape[1]
    for i in range(len(program.constants)):
        values[unknown_count + i] = program.constants[i, 0]
    run_instructions(program, values, 0, program.setup_end)


@jit_allocating_helper
def allocate_slots(program: Program) -> Floats:
    """Return a new `values` array for `program`, with its constants loaded."""
    values = np.empty(count_slots(program))
    load_constants(program, values)
    return values


@jit_helper
def evaluate_with_jacobian(program: Program, values: Floats) -> None:
    """Fill the slots of the outputs and the Jacobian in `values`, which holds the unknowns and the constants."""
    run_instructions(program, values, program.setup_end, len(program.code))


@jit_kernel
def _evaluate_points(program: Program, points: Floats, values: Floats, outputs: Floats, jacobians: Floats) -> None:
    """Fill `outputs` and `jacobians` for each row of `points`. Jacobians with no rows are not computed."""
    load_constants(program, values)
    stop = len(program.code) if jacobians.shape[1] else program.outputs_end
    for k in range(len(points)):
        copy_vector(points[k], values)
        run_instructions(program, values, program.setup_end, stop)
        gather_slots(values, program.outputs, outputs[k])
        for i in range(jacobians.shape[1]):
            gather_slots(values, program.jacobian[i], jacobians[k, i])


def _evaluate_rows(program: Program, points: Floats, jacobian_rows: int) -> tuple[Floats, Floats]:
    """Return the outputs and the first `jacobian_rows` rows of the Jacobian at each row of `points`."""
    points = np.array(points, np.float64, order="C")
    outputs = np.empty((len(points), len(program.outputs)))
    jacobians = np.empty((len(points), jacobian_rows, points.shape[1]))
    _evaluate_points(program, points, np.empty(count_slots(program)), outputs, jacobians)
    return outputs, jacobians


def evaluate_outputs(program: Program, points: Floats) -> Floats:
    """Return the outputs of `program` at each row of `points`, as [point, output]."""
    return _evaluate_rows(program, points, 0)[0]


def linearize_outputs(program: Program, points: Floats) -> tuple[Floats, Floats]:
    """Return the outputs, as [point, output], and the Jacobians, as [point, row, unknown], at `points`."""
    return _evaluate_rows(program, points, len(program.jacobian))
