"""The grammar, limits and error messages of the formula parser."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Rational, Symbol, exp, log

from dynsys.support.errors import InputError
from dynsys.symbolic.formula import make_variables
from dynsys.symbolic.parser import MAX_LENGTH, MAX_NESTING, parse_formula

x, y, beta = sympy.symbols("x y beta")


def parse_expression(source, names=("x", "y", "beta")):
    return parse_formula(source, make_variables(names), "Entry").expression


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x - y - 1", x - y - 1),
        ("x/y/2", x / (2 * y)),
        ("x/y*2", 2 * x / y),
        ("-x^2", -(x**2)),
        ("x**-2", x**-2),
        ("2^3^2", 512),
        ("2^-x*y", y / 2**x),
        ("x*-y - -1", 1 - x * y),
        ("x \N{EN DASH} y", x - y),
        (" ( x+\n\ty ) ", x + y),
        ("0.1 + .2 + 3. + 1e-3 + 2.5E+2", Rational(253301, 1000)),
        ("EXP(x) + Ln(y) + log(x)", exp(x) + log(y) + log(x)),
        ("log10(x) + log2(y)", log(x) / log(10) + log(y) / log(2)),
        ("logistic(beta*x)", 1 / (1 + exp(-beta * x))),
        ("sqrt(x)*pi", sympy.sqrt(x) * sympy.pi),
        ("exp(2*log(x) + y)", x**2 * exp(y)),
        ("2\N{MIDDLE DOT}x \N{MINUS SIGN} 3\N{MULTIPLICATION SIGN}y", 2 * x - 3 * y),
    ],
)
def test_text_parses_to_expected_expression(text, expected):
    assert parse_expression(text) == expected


@pytest.mark.parametrize("name", ["lambda", "E", "I", "S", "N", "gamma", "pi", "exp", "oo", "β", "Q₁", "捕食者", "_a1"])
def test_declared_name_parses_as_symbol_without_assumptions(name):
    assert parse_expression(f"2*{name}", [name]) == 2 * Symbol(name)


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("x + betta", 5, "Did you mean 'beta'"),
        ("x + exq(y)", 5, "Did you mean 'exp'"),
        ("2x", 2, "missing before 'x'"),
        ("(x + 1", 7, r"'\)' is missing"),
        ("x + 1)", 6, "has no matching"),
        ("x +", 4, "found the end"),
        ("x * * y", 5, r"found '\*'"),
        ("0,5*x", 2, "decimal separator is a point"),
        ("x = 1", 3, "Unexpected character '='"),
        ("x.real", 2, "Unexpected character '.'"),
        ("e^x", 1, r"exp\(x\)"),
        ("sin x", 1, "is a function"),
        ("beta(x + 1)", 1, "To multiply"),
        ("1 + Abs(x, y)", 5, "takes 1 argument, not 2"),
        ("max(x)", 1, "takes 2 to"),
        ("mod(x, 0)", 1, "no real value"),
        ("y/(x - x)", 2, "no real value"),
        ("x*sqrt(-1)", 3, "no real value"),
        ("log(0)", 1, "no real value"),
        ("asin(2)", 1, "no real value"),
        ("9^9^9^9", 4, "exponent"),
        ("1e999999999", 1, "too large"),
        ("((2*x)^1000)^1000", 13, "too large"),
        ("exp(1e9*log(2*x))", 1, "exponent"),
        ("2^(1e9*log(3)/log(2))", 2, "exponent"),
        ("exp(exp(exp(exp(9))))", 9, "too large"),
    ],
)
def test_errors_report_entry_position_and_cause(text, position, message):
    with pytest.raises(InputError, match=f"^Entry, position {position} of .*{message}"):
        parse_expression(text)


def test_text_is_not_executed_as_python(tmp_path):
    marker_file = tmp_path / "ran"
    with pytest.raises(InputError):
        parse_expression(f"open({str(marker_file)!r}, 'w')")
    assert not marker_file.exists()


def test_nesting_length_and_magnitude_limits_are_enforced():
    assert parse_expression("(" * MAX_NESTING + "x" + ")" * MAX_NESTING) == x
    assert parse_expression("tanh(" * MAX_NESTING + "x" + ")" * MAX_NESTING).count(sympy.tanh) == MAX_NESTING
    assert parse_expression("-" * 5000 + "x") == x
    for text, message in [
        ("(" * (MAX_NESTING + 1) + "x" + ")" * (MAX_NESTING + 1), "nested"),
        ("x^" * 5000 + "x", "nested"),
        ("x" + " " * MAX_LENGTH, "longer"),
        ("1e300*1e300", "too large"),
        (" ", "empty"),
    ]:
        with pytest.raises(InputError, match=message):
            parse_expression(text)


def test_long_decimal_exponent_is_not_evaluated_exactly():
    expression = parse_expression("(x/18)^0.123456789")
    assert float(expression.subs(x, 5)) == pytest.approx((5 / 18) ** 0.123456789, rel=1e-14)
    assert float(parse_expression("sqrt(sqrt(sqrt(0.3)))")) == pytest.approx(0.3**0.125, rel=1e-14)


def test_sympy_input_is_matched_by_name_and_rationalized():
    assert parse_expression(0.1 * Symbol("x", positive=True) + sympy.E) == x / 10 + sympy.E


def test_python_and_numpy_numbers_become_rationals():
    assert [parse_expression(number) for number in (3, 0.1, Fraction(1, 3), np.float64(0.5), np.int32(2))] == [
        Rational(*ratio) for ratio in [(3, 1), (1, 10), (1, 3), (1, 2), (2, 1)]
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (sympy.gamma(x), "not supported"),
        (sympy.Function("f")(x), "not supported"),
        (sympy.I * x, "not a finite real"),
        (sympy.oo, "not a finite real"),
        (Symbol("z"), "Unknown name 'z'"),
        (float("nan"), "not a finite real"),
        (True, "Expected a number"),
        ([1], "Expected a number"),
    ],
)
def test_invalid_non_text_sources_are_rejected(source, message):
    with pytest.raises(InputError, match=f"^Entry: .*{message}"):
        parse_expression(source)


def test_unsupported_function_is_reported_before_its_arguments():
    with pytest.raises(InputError, match="'gamma' is not supported"):
        parse_expression(sympy.gamma(Symbol("unknown")))
