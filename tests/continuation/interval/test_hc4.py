"""HC4 contraction, enclosures and box operations, none of which may discard a root."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from continuation.expression import opcodes as op
from continuation.expression.graph import Graph
from continuation.expression.program import assemble_program, bind_parameters
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.roots.root_search import RootSearch

# Per function: its graph node builder, its mpmath implementation, and the lower bound of its sampled domain.
FUNCTIONS = {
    "square": (lambda x: x * x, lambda x: x**2, -3),
    "cube": (lambda x: x**3, lambda x: x**3, -3),
    "fourth": (lambda x: -(x**4), lambda x: -(x**4), -3),
    "reciprocal": (lambda x: x**-1, lambda x: 1 / x, -3),
    "product": (lambda x: (x - 1) * (2 - x * 3), lambda x: (x - 1) * (2 - 3 * x), -3),
    "sqrt": (lambda x: x.apply_opcode(op.SQRT), mpmath.sqrt, 0),
    "log": (lambda x: x.apply_opcode(op.LOG), mpmath.log, 0),
    "exp": (lambda x: x.apply_opcode(op.EXP), mpmath.exp, -3),
    "logistic": (lambda x: (3 * x).apply_opcode(op.LOGISTIC), lambda x: mpmath.sigmoid(3 * x), -3),
    "logistic_derivative": (lambda x: (4 * x).apply_logistic_derivative(), lambda x: mpmath.sech(2 * x) ** 2 / 4, -3),
    "sin": (lambda x: (x * 5).apply_opcode(op.SIN), lambda x: mpmath.sin(5 * x), -3),
    "cosh": (lambda x: x.apply_opcode(op.COSH), mpmath.cosh, -3),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=40)
@given(st.floats(0.013, 0.997), st.floats(0, 4), st.floats(0, 4))
def test_known_root_is_enclosed_or_left_undecided(name, fraction, lower_margin, upper_margin):
    build_node, evaluate_exact, domain_start = FUNCTIONS[name]
    initial_guess = domain_start + fraction * (3.1 - domain_start)
    with mpmath.workdps(40):
        target_value = float(evaluate_exact(mpmath.mpf(initial_guess)))
        root = mpmath.findroot(
            lambda x: evaluate_exact(x) - target_value, (initial_guess, initial_guess + 1e-12), verify=False
        )
    x, target = Graph().add_inputs(2)
    program = bind_parameters(assemble_program([x], [target], [build_node(x) - target]), np.array([target_value]))
    search = RootSearch(program, np.array([8.0]))
    undecided = search.search_boxes(
        np.array([[[float(root) - lower_margin - 1e-9, float(root) + upper_margin + 1e-9]]])
    )
    assert any(low <= root <= high for ((low, high),) in [*search.roots, *undecided])


@pytest.mark.parametrize(
    ("build_node", "box", "exact_values"),
    [
        (lambda x: x.apply_opcode(op.EXP), (800, 900), [mpmath.exp(800), mpmath.exp(900)]),
        (lambda x: x.apply_opcode(op.EXP), (-900, -800), [mpmath.exp(-800), mpmath.exp(-900)]),
        (lambda x: x * (x * 1000).apply_opcode(op.EXP), (0, 1), [0, mpmath.exp(1000)]),
        (lambda x: x.apply_opcode(op.EXP) - x.apply_opcode(op.SINH), (800, 801), [mpmath.cosh(800)]),
        (lambda x: x**-1, (-1, 0), [-1, -(mpmath.mpf(10) ** 400)]),
        (lambda x: x**5, (-1e100, 1e-100), [mpmath.mpf(-1e100) ** 5, mpmath.mpf(1e-100) ** 5]),
        (lambda x: x.apply_opcode(op.EXP).apply_opcode(op.SIN), (0, 900), [-1, 1]),
        (lambda x: x.apply_opcode(op.COS), (1e18, 1e18 + 256), [-1, 1]),
    ],
)
def test_enclosures_remain_valid_under_overflow_and_underflow(build_node, box, exact_values):
    (x,) = Graph().add_inputs(1)
    enclosures, _ = enclose_outputs(assemble_program([x], [], [build_node(x)]), np.array([[box]]))
    low, high = enclosures[0, 0].tolist()
    assert all(low <= value <= high for value in exact_values)


intervals = st.lists(st.integers(0, 8), min_size=2, max_size=2, unique=True).map(sorted)
box_lists = st.lists(st.tuples(intervals, intervals), min_size=1, max_size=3)


@given(box_lists)
def test_box_subtraction_partitions_the_complement_of_exclusion_boxes(exclusion_boxes):
    exclusion_boxes = np.array(exclusion_boxes, float)
    remaining_boxes = boxes.subtract_boxes(np.array([[[1.0, 7.0], [1.0, 7.0]]]), exclusion_boxes)
    cell_centers = np.mgrid[1.5:7, 1.5:7].reshape(2, -1).T[:, None]
    is_outside = ~boxes.contains_points(exclusion_boxes, cell_centers).any(axis=1)
    assert (boxes.contains_points(remaining_boxes, cell_centers).sum(axis=1) == is_outside).all()


@given(box_lists, st.integers(1, 3))
def test_clusters_cover_every_box(input_boxes, max_clusters):
    input_boxes = np.array(input_boxes, float)
    hulls = boxes.cluster_boxes(input_boxes, np.zeros(2), max_clusters)
    assert len(hulls) <= max_clusters
    for box in input_boxes:
        assert (boxes.contains_points(hulls, box[:, 0]) & boxes.contains_points(hulls, box[:, 1])).any()
