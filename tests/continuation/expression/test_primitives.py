"""The operations that the C library does not provide, against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from continuation.expression import opcodes as op
from continuation.expression.derivatives import build_jacobian
from continuation.expression.evaluation import evaluate_outputs, linearize_outputs
from continuation.expression.graph import Graph
from continuation.expression.program import assemble_program
from continuation.interval.enclosure import enclose_outputs


def build_program(build_node, order=0):
    graph = Graph()
    (x,) = graph.add_inputs(1)
    node = build_node(graph, x)
    for _ in range(order):
        ((node,),) = build_jacobian([node], [x])
    return assemble_program([x], [], [node], differentiate=order == 0)


def differentiate_bernoulli(x, order):
    return mpmath.diff(lambda x: x / mpmath.expm1(x) if x else mpmath.mpf(1), x, order)


def differentiate_erf(x, order):
    """Return the derivative of erf of order `order` from the Gaussian, which mpmath differentiates much faster."""
    if order == 0:
        return mpmath.erf(x)
    return mpmath.diff(lambda x: 2 / mpmath.sqrt(mpmath.pi) * mpmath.exp(-x * x), mpmath.mpf(x), order - 1)


EXACT_DERIVATIVES = {op.BERNOULLI: differentiate_bernoulli, op.ERF: differentiate_erf}
coordinates = st.one_of(st.floats(-3, 3), st.floats(-60, 60), st.sampled_from([0.0, 1.0, -1.0, 1e-9]))


@pytest.mark.parametrize("opcode", list(EXACT_DERIVATIVES))
@pytest.mark.parametrize("order", range(6))
@given(x=coordinates, width=st.sampled_from([0.0, 1e-9, 0.5, 9.0]))
def test_derivative_values_and_enclosures_match_mpmath(opcode, order, x, width):
    program = build_program(lambda graph, x: x.apply_opcode(opcode), order)
    low, high = enclose_outputs(program, np.array([[[x, x + width]]]))[0][0, 0]
    with mpmath.workdps(80):
        expected = [EXACT_DERIVATIVES[opcode](point, order) for point in (x, x + width / 3, x + width)]
        assert all(low - mpmath.mpf("1e-60") <= value <= high + mpmath.mpf("1e-60") for value in expected)
    assert evaluate_outputs(program, np.array([[x]]))[0, 0] == pytest.approx(float(expected[0]), abs=1e-12)


@pytest.mark.parametrize(("order", "expected_left", "expected_right"), [(0, 2000, 0), (1, -1, 0), (2, 0, 0)])
def test_bernoulli_function_does_not_overflow(order, expected_left, expected_right):
    program = build_program(lambda graph, x: x.apply_opcode(op.BERNOULLI), order)
    assert evaluate_outputs(program, np.array([[-2000], [2000]]))[:, 0].tolist() == [expected_left, expected_right]
    low, high = enclose_outputs(program, np.array([[[-math.inf, math.inf]]]))[0][0, 0]
    assert low <= min(expected_left, expected_right) and high >= max(expected_left, expected_right)


def test_unselected_branch_may_be_undefined():
    program = build_program(lambda graph, x: graph.select_by_sign(x - 1, x.apply_opcode(op.LOG), 3 * x))
    values, jacobians = linearize_outputs(program, np.array([[-2.0], [1.0], [4.0]]))
    assert values[:, 0] == pytest.approx([-6, 0, math.log(4)])
    assert jacobians[:, 0, 0] == pytest.approx([3, 1, 0.25])
    enclosures, is_smooth = enclose_outputs(program, np.array([[[-2.0, -1.0]], [[0.5, 2.0]], [[2.0, 3.0]]]))
    assert enclosures[0, 0] == pytest.approx([-6, -3])
    assert enclosures[1, 0, 0] <= 0 and enclosures[1, 0, 1] >= 3
    assert is_smooth[1:].tolist() == [False, True]


def test_floor_is_smooth_only_between_integers():
    program = build_program(lambda graph, x: x - x.apply_opcode(op.FLOOR))
    assert linearize_outputs(program, np.array([[-0.25]])) == ([[0.75]], [[[1]]])
    boxes = np.array([[[0.1, 0.9]], [[0.9, 1.0]], [[1.0, 1.1]]])
    assert enclose_outputs(program, boxes)[1].tolist() == [True, False, False]
