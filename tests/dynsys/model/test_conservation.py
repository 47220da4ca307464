"""Detection of linear conservation laws and elimination of states by them."""

import itertools
import tomllib

import numpy as np
import pytest
import sympy

from dynsys import InputError, Model, simulate

SIRS = {"S": "xi*R - beta*S*I", "I": "I*(beta*S - gamma)", "R": "gamma*I - xi*R"}
SIRS_PARAMETERS = {"beta": 0.5, "gamma": 0.3, "xi": 0.05, "N": 2}
ENZYME = {"S": "b*C - a*S*E", "E": "(b + k)*C - a*S*E", "C": "a*S*E - (b + k)*C", "P": "k*C"}
S, I, E, N, a, b, x, y = sympy.symbols("S I E N a b x y")  # noqa: E741


def test_declared_conserved_quantity_eliminates_state():
    model = Model(SIRS, SIRS_PARAMETERS, conserved={"S + I + R": "N"}, indicators={"immune": "R - 1"})
    assert model.states == ("S", "I", "R")
    assert model.eliminated == {"R": N - S - I}
    assert model.system.states == ("S", "I")
    assert model.system.indicators["immune"].expression == N - S - I - 1
    assert all("R" not in formula.names for formula in model.system.equations.values())


def test_declared_total_determines_missing_initial_value():
    model = Model(SIRS, SIRS_PARAMETERS, conserved={"S + I + R": "N"}, initial={"S": 1.5, "I": 0.25})
    assert model.initial == {"S": 1.5, "I": 0.25, "R": 0.25}
    np.testing.assert_allclose(sum(simulate(model).state.values()), 2)
    assert simulate(model, {"S": 1}).at(0) == {"S": 1, "I": 0.25, "R": 0.75}


def test_detected_totals_are_computed_from_initial_values():
    model = Model(ENZYME, {"a": 1, "b": 2, "k": 3, "N": 1}, initial={"S": 5, "E": "N"})
    assert model.eliminated == {"C": N - E, "P": 5 - S - N + E}


def test_declared_total_takes_precedence_over_initial_values():
    model = Model(ENZYME, {"a": 1, "b": 2, "k": 3}, initial={"S": 5, "E": 1}, conserved={"2*(E + C)": 8})
    assert model.eliminated["C"] == 4 - E
    assert len(model.system.states) == 2


def test_missing_total_error_suggests_valid_toml_entry():
    model = Model(SIRS, SIRS_PARAMETERS)
    with pytest.raises(InputError, match=r"conserve S \+ I \+ R") as error:
        model.problem()
    suggested_sections = tomllib.loads(str(error.value).partition("\n")[2])
    assert Model(SIRS, SIRS_PARAMETERS, **suggested_sections).eliminated == {"R": 1 - S - I}
    assert simulate(model, {"S": 1}).reason is None


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ({"x": "-2*x^2 + 2*y", "y": "x^2 - y"}, {"y": (1 - x) / 2}),
        ({"x": "-x*y", "y": "a*x*y"}, {"y": a - a * x}),
        ({"x": "-a*x*y", "y": "x*y"}, {"x": 1 - a * y}),
        ({"x": "(y - x)/a", "y": "(x - y)/(b + 1)"}, {"y": a * (1 - x) / (b + 1)}),
        ({"x": "exp(a)*tanh(y - x)", "y": "tanh(x - y)"}, {"x": 1 - sympy.exp(a) * y}),
        ({"x": "-1e-9*x*y", "y": "1e9*x*y"}, {"y": 10**18 * (1 - x)}),
        ({"x": "0", "y": "x - y"}, {"x": 1}),
        ({"x": "y - x", "y": "x - a*y"}, {}),
        ({"x": "y - x", "y": "x - 1.0000000000001*y"}, {}),
        ({"x": "x*(1 - y)", "y": "y*(x - 1)"}, {}),
    ],
)
def test_laws_are_detected_with_numeric_or_symbolic_weights(equations, expected):
    actual = Model(equations, {"a": 1, "b": 2}, initial={"x": 1}).eliminated
    assert actual.keys() == expected.keys()
    assert all(sympy.simplify(actual[name] - expected[name]) == 0 for name in actual)


def test_volume_weighted_law_of_seven_compartments_is_detected():
    pairs = list(itertools.combinations(range(7), 2))
    fluxes = [" + ".join(f"k{i}{j}*(x{i + j - n} - x{n})" for i, j in pairs if n in (i, j)) for n in range(7)]
    parameters = {f"k{i}{j}": 1 for i, j in pairs} | {f"v{n}": 1 for n in range(7)}
    equations = {f"x{n}": f"({flux})/v{n}" for n, flux in enumerate(fluxes)}
    (eliminated_expression,) = Model(equations, parameters, initial={"x0": 1}).eliminated.values()
    states, volumes = sympy.symbols("x:6"), sympy.symbols("v:7")
    assert sympy.expand(eliminated_expression * volumes[6] + np.dot(states, volumes[:6])) == volumes[0]


def test_declared_law_is_verified_through_rational_identity():
    equations = {"x": "1/(1 + x) - y", "y": "x/(1 + x) - 1 + y"}
    assert Model(equations, conserved={"x + y": 1}).eliminated == {"y": 1 - x}


@pytest.mark.parametrize(
    ("conserved", "message"),
    [
        ({"S + I": 1}, "do not conserve"),
        ({"S*I": 1}, "must be a sum of states"),
        ({"S + I + r": 1}, "Did you mean 'R'"),
        ({"S + I + R": "S"}, "not on the state S"),
        ({"S + I + R": 1, "2*S + 2*I + 2*R": 3}, "follows from"),
    ],
)
def test_invalid_conserved_quantities_are_rejected(conserved, message):
    with pytest.raises(InputError, match=message):
        Model(SIRS, SIRS_PARAMETERS, conserved=conserved)


@pytest.mark.parametrize("term", ["(x + y + a*x*y)^8", "(x + y + x*y)^5*(1 + x^2 + y^2)^5*(x + y)"])
def test_law_is_detected_in_product_too_large_to_expand(term):
    model = Model({"x": f"{term} - x", "y": f"x - {term}"}, {"a": 1}, initial={"x": 1})
    assert model.eliminated == {"y": 1 - x}
