"""Values and derivatives of piecewise functions and of removable singularities."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy

from continuation.expression.evaluation import linearize_outputs
from dynsys import Model

x = sympy.Symbol("x")
POINTS = [-2.5, -1.0, -0.3, 0.0, 0.4, 1.0, 2.0, 3.7]

CASES = [
    ("Abs(x - 1)", lambda x: abs(x - 1)),
    ("sign(x)", np.sign),
    ("Heaviside(x - 1)", lambda x: x >= 1),
    ("heaviside(x, 0.5)", lambda x: np.heaviside(x, 0.5)),
    ("max(x, 1 - x, x^2)", lambda x: max(x, 1 - x, x * x)),
    ("min(x, 1)", lambda x: min(x, 1)),
    ("floor(x) + 10*ceil(x)", lambda x: math.floor(x) + 10 * math.ceil(x)),
    ("mod(x, 2) + mod(x, -1.5)", lambda x: x % 2 + x % -1.5),
    ("(x < 1) + 2*(x <= 1) + 4*(x > 1)", lambda x: (x < 1) + 2 * (x <= 1) + 4 * (x > 1)),
    ("(x >= 1) + 2*(x == 1) + 4*(x != 2)", lambda x: (x >= 1) + 2 * (x == 1) + 4 * (x != 2)),
    ("-1 < x <= 1", lambda x: -1 < x <= 1),
    ("x < 0 or x > 1 and not x > 2", lambda x: x < 0 or 1 < x <= 2),
    ("if(x, 1/x, 7)", lambda x: 1 / x if x else 7),
    ("if(x > 0 and log(x) < 1, sqrt(x), -x)", lambda x: x**0.5 if 0 < x < math.e else -x),
    ("piecewise(1, x < 0, x^2, x < 2, 4)", lambda x: 1 if x < 0 else min(x * x, 4)),
    ("Piecewise((log(x), x > 0), (x, True))", lambda x: math.log(x) if x > 0 else x),
    ("atan2(x, -1) + atan2(1, x)", lambda x: math.atan2(x, -1) + math.atan2(1, x)),
    ("erf(x) + 2*erfc(x) + asinh(x)", lambda x: 2 - math.erf(x) + math.asinh(x)),
    ("x*abs(-2) + max(1, pi) + mod(7, 4) + floor(exp(1))", lambda x: 2 * x + math.pi + 5),
]


def evaluate_with_derivative(right_hand_side, point, **parameters):
    program = Model({"x": right_hand_side}, parameters).motion().program
    return [output.item() for output in linearize_outputs(program, np.array([[point]]))]


@pytest.mark.parametrize(("text", "reference"), CASES)
def test_all_representations_match_reference_values(text, reference):
    model = pickle.loads(pickle.dumps(Model({"x": text})))
    dependent_parameter_model = Model({"y": "a"}, {"a": text, "x": 1})
    printed_text = model.derivation[0].text()[0].partition(" = ")[2]
    for point in POINTS:
        expected = pytest.approx(float(reference(point)), abs=1e-14)
        assert evaluate_with_derivative(text, point)[0] == expected
        assert evaluate_with_derivative(printed_text, point)[0] == expected
        assert evaluate_with_derivative(model.equations["x"], point)[0] == expected
        assert dependent_parameter_model.with_parameters(x=point).parameters["a"] == expected
    assert all(step.latex() for step in model.derivation)


@pytest.mark.parametrize(("text", "reference"), CASES)
@pytest.mark.parametrize("point", [-2.3, 0.4, 1.7])
def test_derivatives_match_finite_differences_at_smooth_points(text, reference, point):
    expected = pytest.approx((reference(point + 1e-6) - reference(point - 1e-6)) / 2e-6, abs=1e-7)
    assert evaluate_with_derivative(text, point)[1] == expected
    assert float(Model({"x": text}).jacobian[0, 0].subs(x, point)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "if(x < 0, sqrt(x)^2, sqrt(x))",
        "0*log(x) + if(x > 0, log(x), 1)",
        "piecewise(1, x > 0)",
        "max(1, sqrt(x))",
    ],
)
def test_undefined_active_branch_gives_nonfinite_value(text):
    assert math.isfinite(evaluate_with_derivative(text, 1.0)[0])
    assert not math.isfinite(evaluate_with_derivative(text, -1.0)[0])


def test_undefined_branch_excluded_by_parameters_is_accepted():
    assert evaluate_with_derivative("if(a > 0, x/a, 3*x)", 2.0, a=0) == [6, 3]


def test_equations_use_standard_sympy_functions():
    right_hand_side = Model({"x": "max(x, 1) + abs(x) + if(x > 2, x, 3)"}).equations["x"]
    assert right_hand_side == sympy.Max(1, x) + abs(x) + sympy.Piecewise((x, x > 2), (3, True))


@pytest.mark.parametrize("function", ["tanh", "cosh", "abs", "sign"])
def test_derivation_and_jacobian_complete_for_deep_nesting(function):
    """Guard against excessive run time at 15 nesting levels; the run time itself is not asserted."""
    model = Model({"x": f"{function}(x - " * 15 + "x" + ")" * 15})
    assert all(step.text() and step.latex() for step in model.derivation)
    assert model.jacobian.shape == (1, 1)


def test_sympy_heaviside_is_one_at_zero():
    assert evaluate_with_derivative(sympy.Heaviside(x), 0.0)[0] == 1


def compute_bernoulli(z):
    """Return the Bernoulli function z/(exp(z) - 1), with its limit 1 at z = 0."""
    return z / mpmath.expm1(z) if z else mpmath.mpf(1)


@pytest.mark.parametrize(
    ("text", "singular_point", "reference"),
    [
        ("x/(exp(x) - 1)", 0, compute_bernoulli),
        ("0.1*(x + 40)/(1 - exp(-(x + 40)/10))", -40, lambda v: compute_bernoulli(-(v + 40) / 10)),
        ("(2.5 - 0.1*x)/(exp(2.5 - 0.1*x) - 1)", 25, lambda v: compute_bernoulli((25 - v) / 10)),
        ("0.32*(13 - x)/(exp(0.25*(13 - x)) - 1)", 13, lambda v: 1.28 * compute_bernoulli((13 - v) / 4)),
        ("a*(x - h)/(1 - exp(-(x - h)/k))", 3, lambda v: 8 * compute_bernoulli((3 - v) / 4)),
        ("(a*x - a*h)/(1 - exp(h/k - x/k))", 3, lambda v: 8 * compute_bernoulli((3 - v) / 4)),
        ("(x + k)/(a*exp(x/k + 1) - a)", -4, lambda v: 2 * compute_bernoulli(v / 4 + 1)),
        ("x*exp(x)/(exp(x) - 1)", 0, lambda v: compute_bernoulli(-v)),
        (
            "x*(a - h*exp(-k*x))/(1 - exp(-k*x))",
            0,
            lambda v: compute_bernoulli(-4 * v) / 2 - 0.75 * compute_bernoulli(4 * v),
        ),
        ("(x/(exp(x) - 1))^2", 0, lambda v: compute_bernoulli(v) ** 2),
        ("(1 - exp(-k*x))/x", 0, lambda v: 4 / compute_bernoulli(-4 * v)),
        ("1/(1 + x/(exp(x) - 1))", 0, lambda v: 1 / (1 + compute_bernoulli(v))),
        ("x/tanh(x)", 0, lambda v: v / mpmath.tanh(v) if v else 1),
        ("x/sinh(a*x)", 0, lambda v: v / mpmath.sinh(2 * v) if v else 0.5),
        ("x*(x - 1)/((exp(x) - 1)*(exp(x - 1) - 1))", 1, lambda v: compute_bernoulli(v) * compute_bernoulli(v - 1)),
    ],
)
@pytest.mark.parametrize("offset", [0, 1e-9, -0.5, 7])
def test_values_and_derivatives_are_accurate_near_removable_singularities(text, singular_point, reference, offset):
    point, parameters = float(singular_point + offset), {"a": 2, "h": 3, "k": 4}
    with mpmath.workdps(60):
        expected = [float(mpmath.diff(reference, mpmath.mpf(point), n)) for n in (0, 1)]
    assert evaluate_with_derivative(text, point, **parameters) == pytest.approx(expected, 1e-11, 1e-13)
    dependent_parameter_model = Model({"y": "rate"}, {**parameters, "x": point, "rate": text})
    assert dependent_parameter_model.parameters["rate"] == pytest.approx(expected[0], 1e-11)


@pytest.mark.parametrize("text", ["(x + 1)/(exp(x) - 1)", "x/(exp(x) - 1)^2", "(exp(x) - 1)/x^2"])
def test_pole_is_not_regularized(text):
    assert not math.isfinite(evaluate_with_derivative(text, 0.0)[0])
