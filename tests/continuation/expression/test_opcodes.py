"""Every interpreter against mpmath, for every opcode."""

import mpmath
import numpy as np
import pytest

from continuation.expression import evaluation, simd_evaluation
from continuation.expression import opcodes as op
from continuation.expression.graph import Graph
from continuation.expression.program import assemble_program, count_slots
from continuation.interval.enclosure import enclose_outputs, load_constants
from continuation.interval.hc4 import contract_box
from continuation.jit.decorators import jit_kernel
from continuation.jit.simd import LANE_COUNT

# An interpreter ends in a default case, so it would evaluate an unknown opcode without any error.
OPCODES = [name for name in vars(op) if name.isupper() and name not in ("CONSTANT", "INPUT")]
ORDER = 3  # the constant operand of INTEGER_POWER and BERNOULLI_DERIVATIVE


def evaluate_bernoulli(x):
    return x / mpmath.expm1(x)


UNARY = {
    "NEGATE": lambda x: -x,
    "RECIPROCAL": lambda x: 1 / x,
    "SQUARE": lambda x: x**2,
    "LOGISTIC": mpmath.sigmoid,
    "BERNOULLI": evaluate_bernoulli,
    **{
        name.upper(): getattr(mpmath, name)
        for name in ("exp", "log", "sqrt", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf")
    },
    "FLOOR": mpmath.floor,
}
BINARY = {
    "ADD": lambda x, y: x + y,
    "SUBTRACT": lambda x, y: x - y,
    "MULTIPLY": lambda x, y: x * y,
    "LOGISTIC_DERIVATIVE": lambda x, y: mpmath.diff(mpmath.sigmoid, x),
    "INTEGER_POWER": lambda x, y: x**ORDER,
    "POWER": lambda x, y: x**y,
    "DOMAIN_GUARD": lambda x, y: x,
    "BERNOULLI_DERIVATIVE": lambda x, y: mpmath.diff(evaluate_bernoulli, x, ORDER),
    "POSITIVE_POWER": lambda x, y: x**y if x > 0 else 0,
    "IF_NONNEGATIVE": lambda x, y: x if y >= 0 else 0,
    "IF_NEGATIVE": lambda x, y: x if y < 0 else 0,
}


@jit_kernel
def run_simd(program, values, scratch):
    simd_evaluation.run_simd_instructions(program, values, scratch, program.outputs_end)


@jit_kernel
def run_contraction(program, ranges, narrowed):
    load_constants(program, ranges)
    return contract_box(program, ranges, narrowed)


@pytest.fixture(params=OPCODES)
def opcode_case(request):
    """Return a program of (x, y, z) with outputs opcode(x, y) - z, and rows at which that is 0."""
    name, graph = request.param, Graph()
    x, y, z = graph.add_inputs(3)
    second_operand = {
        "LOGISTIC_DERIVATIVE": x.apply_opcode(op.LOGISTIC),
        "INTEGER_POWER": graph.get_constant(ORDER),
        "BERNOULLI_DERIVATIVE": graph.get_constant(ORDER),
    }.get(name, y)
    node = x.apply_opcode(getattr(op, name), *([] if name in UNARY else [second_operand]))
    operands = np.column_stack([np.linspace(-2.3, 2.6, LANE_COUNT), np.resize([1.7, -0.6], LANE_COUNT)])
    if name in ("LOG", "SQRT", "POWER"):
        operands[:, 0] = np.abs(operands[:, 0])
    with mpmath.workdps(40):
        expected = [
            float(UNARY[name](a) if name in UNARY else BINARY[name](a, b))
            for a, b in (map(mpmath.mpf, row) for row in operands.tolist())
        ]
    program = assemble_program([x, y, z], [], [node.apply_opcode(op.SUBTRACT, z)], differentiate=False)
    return program, np.column_stack([operands, expected])


def test_scalar_evaluation_matches_mpmath(opcode_case):
    program, points = opcode_case
    np.testing.assert_allclose(evaluation.evaluate_outputs(program, points), 0, atol=1e-13)


def test_simd_evaluation_matches_mpmath(opcode_case):
    program, points = opcode_case
    scratch = np.zeros(count_slots(program))
    evaluation.load_constants(program, scratch)
    values = np.repeat(scratch[:, None], LANE_COUNT, axis=1)
    values[:3] = points.T
    run_simd(program, values, scratch)
    np.testing.assert_allclose(values[program.outputs], 0, atol=1e-13)


def test_interval_evaluation_encloses_mpmath_tightly(opcode_case):
    program, points = opcode_case
    low, high = enclose_outputs(program, points[..., None] + [-1e-14, 1e-14])[0][:, 0].T
    assert ((low <= 0) & (high >= 0) & (high - low < 1e-8)).all()


@pytest.mark.parametrize("offset", [0.0, 1.0])
def test_contraction_keeps_roots_and_rejects_other_boxes(opcode_case, offset):
    program, points = opcode_case
    program = program._replace(jacobian=np.zeros((1, 3), np.uint32))  # one row: one equation
    for point in points:
        ranges = np.zeros((count_slots(program), 2))
        ranges[:3] = point[:, None] + np.outer([1e-3, 1e-3, 1e-12], [-1, 1])
        ranges[2] += offset
        has_root = run_contraction(program, ranges, np.zeros(len(ranges), np.bool_))
        assert has_root == (offset == 0)
        assert not has_root or ((ranges[:3, 0] <= point) & (point <= ranges[:3, 1])).all()
