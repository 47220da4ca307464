"""The derivation steps of a model, and the printing of expressions as text and LaTeX."""

import pytest
import sympy

from dynsys.model import Model
from dynsys.symbolic.formula import make_variables
from dynsys.symbolic.parser import parse_formula
from dynsys.symbolic.printing import to_latex, to_text

SCOPE = make_variables(("x", "y", "beta", "Q1", "k_on", "Iext", "lambda"))


def test_derivation_lists_definitions_equations_and_jacobian():
    model = Model(
        {"x": "flow - x", "y": "x"},
        {"a": 1, "b": "2*a"},
        dict.fromkeys("xy", (0, 1)),
        definitions={"flow": "b*y^2"},
    )
    assert {step.title: step.text() for step in model.derivation} == {
        "Definitions": ["b = 2*a", "flow = b*y^2"],
        "Differential equations": ["dx/dt = flow - x", "dy/dt = x"],
        "Jacobian": ["J[1,1] = -1", "J[1,2] = 2*b*y", "J[2,1] = 1", "J[2,2] = 0"],
    }
    assert model.derivation[1].latex()[0] == r"\frac{d x}{d t} = \mathrm{flow} - x"


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("1/(1 + exp(-beta*Q1))", r"\frac{1}{1 + e^{- \beta Q_{1}}}"),
        ("lambda - k_on*x", r"\lambda - k_{\mathrm{on}} x"),
        ("Iext - 0.3137", r"\mathrm{Iext} - 0.3137"),
    ],
)
def test_text_and_latex_use_conventional_notation(text, latex):
    expression = parse_formula(text, SCOPE, "Entry").expression
    assert (to_text(expression), to_latex(expression)) == (text, latex)


@pytest.mark.parametrize(
    "text",
    [
        "-(x - y)*(1 - x)/(3*y) - 2/(x*y)",
        "-x^2 + (-x)^beta - 2^-x + (x^y)^beta",
        "1.8e-12*x^2/(1e12 + x^2) - 8/3",
        "x - 0.4*(y - 1)*(x + 0.25)/sqrt(x + 1)",
        "(x/18)^0.37 + exp(1) - (y + 1)^-3",
    ],
)
def test_printed_text_parses_to_equivalent_expression(text):
    expression = parse_formula(text, SCOPE, "Entry").expression
    reparsed = parse_formula(to_text(expression), SCOPE, "Entry").expression
    point = dict(zip(sympy.symbols("x y beta"), (0.7, 1.3, 2), strict=True))
    assert float(reparsed.subs(point)) == pytest.approx(float(expression.subs(point)), rel=1e-14)
