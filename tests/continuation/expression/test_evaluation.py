"""Programs of random expressions, against SymPy's derivatives and mpmath's values."""

import itertools
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

from continuation.expression.evaluation import evaluate_outputs, linearize_outputs
from continuation.expression.program import bind_parameters
from continuation.interval.enclosure import enclose_outputs
from dynsys.model import Model
from dynsys.support.errors import InputError

PARAMETER = 0.75
property_settings = settings(
    max_examples=250,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


class UndefinedValueError(Exception):
    pass


def compute_real_power(base, exponent):
    if base < 0 or (base == 0 and exponent <= 0):
        raise UndefinedValueError
    return base**exponent


TRIGONOMETRIC = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh")
# The text template of each operation, and its mpmath implementation.
UNARY = {
    "-({})": lambda a: -a,
    "({})^2": lambda a: a**2,
    "({})^3": lambda a: a**3,
    "({})^4": lambda a: a**4,
    "({})^-2": lambda a: a**-2,
    "({})^1.5": lambda a: compute_real_power(a, mpmath.mpf("1.5")),
    "({})^0.3": lambda a: compute_real_power(a, mpmath.mpf("0.3")),
    "({})^-0.7": lambda a: compute_real_power(a, mpmath.mpf("-0.7")),
    "({})^a": lambda a: compute_real_power(a, PARAMETER),
    "2^({})": lambda a: 2**a,
    "logistic({})": mpmath.sigmoid,
    "exp({0})/(2 + exp({0}))^2": lambda a: mpmath.exp(a) / (2 + mpmath.exp(a)) ** 2,
    "log2({})": lambda a: mpmath.log(a, 2),
    **{name + "({})": getattr(mpmath, name) for name in ("exp", "log", "log10", "sqrt", *TRIGONOMETRIC)},
}
BINARY = {
    "({}) + ({})": lambda a, b: a + b,
    "({}) - ({})": lambda a, b: a - b,
    "({})*({})": lambda a, b: a * b,
    "({})/({})": lambda a, b: a / b,
    "(1 + ({})^2)^({})": lambda a, b: (1 + a**2) ** b,
}


class ExpressionTree(NamedTuple):
    template: str
    operands: tuple = ()

    def to_text(self):
        return self.template.format(*(operand.to_text() for operand in self.operands))

    def evaluate_at(self, x, y):
        """Evaluate each operation as written, with no simplification."""
        if not self.operands:
            leaf_values = {"x": x, "y": y, "a": PARAMETER, "pi/7": mpmath.pi / 7}
            return mpmath.mpf(leaf_values.get(self.template, self.template))
        operands = [operand.evaluate_at(x, y) for operand in self.operands]
        try:
            result = (UNARY | BINARY)[self.template](*operands)
        except ZeroDivisionError:
            raise UndefinedValueError from None
        if isinstance(result, mpmath.mpc) or not mpmath.isfinite(result):
            raise UndefinedValueError
        assume(abs(result) < 1e4)  # at larger magnitudes, rounding errors exceed the tolerances
        return result


def expression_trees(depth):
    leaves = st.sampled_from(["x", "y", "x", "y", "a", "0.1", "3", "pi/7"]).map(ExpressionTree)
    if depth == 0:
        return leaves
    subtrees = st.one_of(expression_trees(depth - 1), expression_trees(depth - 1), leaves)
    return st.one_of(
        st.builds(ExpressionTree, st.sampled_from(list(UNARY)), st.tuples(subtrees)),
        st.builds(ExpressionTree, st.sampled_from(list(BINARY)), st.tuples(subtrees, subtrees)),
    )


def build_program(text):
    model = Model({"x": text, "y": "y"}, {"a": PARAMETER}, dict.fromkeys("xy", (-1, 1)))
    problem = model.problem()
    return model, bind_parameters(problem.field.equilibrium_program, problem.parameters)


def build_tree_program(tree):
    try:
        return build_program(tree.to_text())
    except InputError:  # such as log(0.1 - 3)
        reject()


def compute_exact_value(tree, x, y):
    with mpmath.workdps(60):
        try:
            return tree.evaluate_at(x, y)
        except UndefinedValueError:
            return None


def check_against_sympy(tree, x, y):
    model, program = build_tree_program(tree)
    expected = compute_exact_value(tree, x, y)
    values, jacobians = linearize_outputs(program, np.array([[x, y]]))
    _, is_smooth = enclose_outputs(program, np.array([[[x - 1e-3, x + 1e-3], [y - 1e-3, y + 1e-3]]]))
    assume(expected is not None and is_smooth[0])
    substitutions = {
        sympy.Symbol(name): sympy.Float(number, 40) for name, number in [("x", x), ("y", y), ("a", PARAMETER)]
    }
    sympy_values = [
        float(expression.xreplace(substitutions)) for expression in (model.equations["x"], *model.jacobian[0, :])
    ]
    assert sympy_values[0] == pytest.approx(float(expected), rel=1e-12, abs=1e-12)
    assert [values[0, 0], *jacobians[0, 0]] == pytest.approx(sympy_values, rel=1e-8, abs=1e-8)


coordinates = st.integers(-300, 300).map(lambda name: name / 101 + 0.003)
widths = st.sampled_from([0.0, 1e-12, 1e-3, 0.3, 2.0, 7.0])


@property_settings
@given(expression_trees(3), coordinates, coordinates)
def test_values_and_jacobians_agree_with_sympy(tree, x, y):
    check_against_sympy(tree, x, y)


@pytest.mark.parametrize("template", [*UNARY, *BINARY])
@settings(property_settings, max_examples=5)
@given(st.floats(0.1, 0.9), st.floats(0.1, 0.9))
def test_every_operation_agrees_with_sympy(template, x, y):
    operands = (ExpressionTree("({})*({})", (ExpressionTree("x"), ExpressionTree("y"))), ExpressionTree("y"))
    check_against_sympy(ExpressionTree(template, operands[: 1 if template in UNARY else 2]), x, y)


@property_settings
@given(expression_trees(3), coordinates, coordinates, widths, widths)
def test_enclosures_contain_exact_values_and_smooth_implies_defined(tree, x, y, x_width, y_width):
    _, program = build_tree_program(tree)
    box = np.array([[x, x + x_width], [y, y + y_width]])
    enclosures, is_smooth = enclose_outputs(program, box[None])
    low, high = enclosures[0, 0]
    for point in itertools.product(*(np.linspace(*interval, 4).tolist() for interval in box)):
        value = compute_exact_value(tree, *point)
        if value is None:
            assert not is_smooth[0]
        else:
            tolerance = mpmath.mpf("1e-50")  # mpmath's own rounding, as in log(x) + log(1/x)
            assert value - low >= -tolerance and high - value >= -tolerance


@pytest.mark.parametrize(
    ("text", "smooth_on", "not_smooth_on", "undefined_on"),
    [
        ("1/x", (1e-9, 1), (-1, 1), None),
        ("log(x)", (1e-9, 1), (0, 1), (-2, 0)),
        ("sqrt(x)", (1e-9, 1), (0, 1), (-2, -1)),
        ("x^0.3", (1e-9, 1), (0, 1), (-2, -1)),
        ("sqrt(x^2)", (-2, -1), (-1, 1), None),
        ("tan(x)", (-1.57, 1.57), (1.5, 1.6), None),
        ("asin(x)", (-0.999, 0.999), (0, 1), (1.1, 2)),
        ("acos(x)", (-0.999, 0.999), (-1, 0), (-2, -1.1)),
    ],
)
def test_enclosure_flags_singularities_and_undefined_intervals(text, smooth_on, not_smooth_on, undefined_on):
    _, program = build_program(text)
    intervals = [smooth_on, not_smooth_on, *([undefined_on] if undefined_on else [])]
    enclosures, is_smooth = enclose_outputs(program, np.array([[interval, (0, 1)] for interval in intervals]))
    assert is_smooth.tolist() == [True, False, False][: len(intervals)]
    assert np.isnan(enclosures[:, 0, 0]).tolist() == [False, False, True][: len(intervals)]


def test_functions_without_a_singularity_are_smooth_everywhere():
    _, program = build_program("logistic(900*x) + tanh(x)*atan(y) + sin(x*y)^3 + exp(cos(x)) + cosh(y)")
    assert enclose_outputs(program, np.array([[[-50, 50], [-50, 50]]]))[1][0]


def test_asin_and_acos_are_defined_at_domain_endpoints():
    values = evaluate_outputs(build_program("asin(x) + 10*acos(y)")[1], np.array([[1, 1], [-1, -1]]))
    assert values[:, 0] == pytest.approx([np.pi / 2, 9.5 * np.pi])
