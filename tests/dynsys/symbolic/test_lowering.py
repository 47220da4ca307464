"""Lowering of formulas to engine programs: overflow, domain guards and operation counts."""

import mpmath
import numpy as np
import pytest

from continuation.expression import opcodes as op
from continuation.expression.evaluation import linearize_outputs
from continuation.expression.program import bind_parameters
from continuation.interval.enclosure import enclose_outputs
from dynsys.model import Model


def compile_program(text, **parameters):
    problem = Model({"x": text}, parameters, {"x": (-1, 1)}).problem()
    return bind_parameters(problem.field.equilibrium_program, problem.parameters)


def evaluate_with_derivative(program, x):
    values, jacobian = linearize_outputs(program, np.array([[x]]))
    return values.item(), jacobian.item()


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("logistic(x)", lambda e: e / (1 + e)),
        ("1/(1 + exp(-x))", lambda e: e / (1 + e)),
        ("exp(x)/(1 + exp(x))", lambda e: e / (1 + e)),
        ("exp(x)/(1 + exp(x))^2", lambda e: e / (1 + e) ** 2),
        ("(exp(x)/(1 + exp(x)))^3", lambda e: (e / (1 + e)) ** 3),
        ("exp(x)/(2 + 3*exp(x))^3", lambda e: e / (2 + 3 * e) ** 3),
        ("1/(-2 - 5*exp(x))", lambda e: -1 / (2 + 5 * e)),
        ("exp(2*x)/(exp(2*x) + exp(-x))", lambda e: e**2 / (e**2 + 1 / e)),
        ("exp(k*x)/(exp(k*x) + exp(k*(1 - x)))", lambda e: e**4 / (e**4 + mpmath.e**2)),
        ("exp(3*x)/((1 + exp(x))*(1 + exp(2*x)))", lambda e: e**3 / ((1 + e) * (1 + e**2))),
    ],
)
@pytest.mark.parametrize("x", [-5000.0, -800.0, -30.0, 0.3, 30.0, 800.0, 5000.0])
def test_logistic_forms_never_overflow(text, reference, x):
    """`reference` is the formula in terms of e = exp(x), which mpmath evaluates without overflow."""
    with mpmath.workdps(150):
        expected = [float(mpmath.diff(lambda t: reference(mpmath.exp(t)), x, n)) for n in (0, 1)]
    actual = evaluate_with_derivative(compile_program(text, k=2), x)
    assert actual == pytest.approx(expected, rel=1e-12, abs=1e-100)


def test_logistic_is_recognized_across_definitions():
    model = Model({"x": "w/total"}, {}, {"x": (0, 1)}, definitions={"total": "1 + w", "w": "exp(x)"})
    assert evaluate_with_derivative(model.problem().field.equilibrium_program, 800.0) == (1, 0)


@pytest.mark.parametrize(
    ("text", "inside_domain", "outside_domain"),
    [
        ("sqrt(x)^2", 4, -1),
        ("exp(log(x))", 4, -1),
        ("x/x", 4, 0),
        ("1/(1/x)", 4, 0),
        ("x + 0*log(x)", 4, 0),
        ("sin(asin(x))", 0.5, 2),
        ("x^0.3*x^0.7", 4, -1),
        ("x^n/x^(n - 1)", 4, -1),
    ],
)
def test_simplification_preserves_domain(text, inside_domain, outside_domain):
    program = compile_program(text, n=2.5)
    assert np.isfinite(evaluate_with_derivative(program, inside_domain)).all()
    assert not np.isfinite(evaluate_with_derivative(program, outside_domain)[0])
    _, is_smooth = enclose_outputs(
        program, np.array([[[inside_domain, inside_domain]], [sorted([inside_domain, outside_domain])]])
    )
    assert is_smooth.tolist() == [True, False]


def test_definition_restricts_only_equations_that_use_it():
    equations = {"x": "root^2", "y": "x"}
    model = Model(equations, {}, dict.fromkeys("xy", (0, 1)), definitions={"root": "sqrt(x)"})
    values, _ = linearize_outputs(model.motion().program, np.array([[-1.0, 0.0]]))
    np.testing.assert_equal(values, [[np.nan, -1]])


@pytest.mark.parametrize(
    "text",
    ["x/(a*(a + x)^2)", "log(x) + x*sqrt(x)", "tan(x) + asin(x)", "x^a/(1 + x^a)", "1/exp(x)"],
)
def test_no_domain_guard_is_emitted_without_cancellation(text):
    assert op.DOMAIN_GUARD not in compile_program(text, a=4).code[:, 0]


def test_integer_parameter_exponent_allows_negative_base():
    assert evaluate_with_derivative(compile_program("x^n", n=3), -2.0) == (-8, 12)
    assert np.isnan(evaluate_with_derivative(compile_program("x^n", n=2.6), -2.0)[0])


def test_parameter_only_operations_are_hoisted_into_setup():
    program = compile_program("a*x*exp(b)/(a + b) + a + sin(b) - 3", a=1, b=2)
    assert program.code[program.setup_end :, 0].tolist() == [op.MULTIPLY, op.ADD]


def test_sum_with_more_terms_than_recursion_limit_compiles():
    text = "x*(" + "+".join(f"1/(x+{k})" for k in range(1, 1101)) + ")"
    expected = sum(1 / (1 + k) for k in range(1, 1101))
    assert evaluate_with_derivative(compile_program(text), 1.0)[0] == pytest.approx(expected)


def test_partially_canceling_exponentials_evaluate_correctly():
    program = compile_program("exp(x + a)/(1 + exp(x)) + 1/(exp(a) + exp(-x))", a=0.5)
    assert evaluate_with_derivative(program, 800.0) == pytest.approx((np.exp(0.5) + np.exp(-0.5), 0))
    expected = np.exp(0.8) / (1 + np.exp(0.3)) + 1 / (np.exp(0.5) + np.exp(-0.3))
    assert evaluate_with_derivative(program, 0.3)[0] == pytest.approx(expected, rel=1e-14)
