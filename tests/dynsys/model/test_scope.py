"""Name resolution in models: user functions, time, frozen states and equation templates."""

import numpy as np
import pytest
import sympy

from dynsys import InputError, Model
from dynsys.model import scope
from dynsys.numeric.right_hand_side import RightHandSide
from dynsys.symbolic.formula import TemplateInstance

x, y, a, t = sympy.symbols("x y a t")


def test_user_functions_are_lexically_scoped():
    definitions = {"f(x)": "x*g(1)", "g(u)": "u + x + k", "k": "2*a"}
    model = Model({"x": "f(y)", "y": "g(f(0))"}, {"a": 1}, definitions=definitions)
    assert model.equations == {"x": y * (1 + x + 2 * a), "y": x + 2 * a}
    assert "  f(x) = x*g(1)" in repr(model).splitlines()


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ({"f(u, v)": "u"}, "position 1.*takes 2 arguments, not 1"),
        ({"f(u, u)": "u"}, "different names"),
        ({"f(u)": "u + w"}, "Definition of f, position 5.*Unknown name 'w'"),
        ({"f(u)": "g(u)", "g(u)": "f(u)"}, "cycle"),
        ({"f(u)": "u", "f": "1"}, "given twice"),
        (
            {"f(u)": "g30(u)", "g0(u)": "u"} | {f"g{k + 1}(u)": f"g{k}(2*u) - g{k}(3*u + 1)" for k in range(30)},
            "more than",
        ),
    ],
)
def test_invalid_user_functions_are_rejected(definitions, message):
    with pytest.raises(InputError, match=message):
        Model({"x": "f(x)"}, definitions=definitions)


def test_nonautonomous_model_requires_frozen_time_for_analysis():
    model = Model({"x": "sin(t) - x"}, bounds={"x": (-2, 2)}, initial={"t": 3})
    with pytest.raises(InputError, match=r"model\.freeze\('t'\)"):
        model.problem()
    assert model.freeze("t").parameters == {"t": 3}
    assert model.freeze(t=1).problem({"t": (0, 1)}).box.tolist() == [[-2, 2], [0, 1]]
    assert Model({"x": "t"}, {"t": 2}, {"x": (0, 1)}).problem().box.tolist() == [[0, 1]]


def test_frozen_state_becomes_parameter_and_drops_conservation_law():
    model = Model({"x": "a*y - x", "y": "x - a*y"}, {"a": 1}, initial={"x": 1}, conserved={"x + y": 3})
    frozen = model.with_parameters(a=5).freeze("y")
    assert (frozen.states, frozen.parameters, frozen.eliminated) == (("x",), {"a": 5, "y": 2}, {})
    for names, message in [(["Y"], "Did you mean 'y'"), (["x", "y"], "every state")]:
        with pytest.raises(InputError, match=message):
            model.freeze(*names)


def build_ring_model(state_count):
    definitions = {"pull(u)": "a*(u - e0)", "mean": "(e0 + e1)/2"}
    equations = {}
    for i in range(state_count):
        left, right = f"e{(i - 1) % state_count}", f"e{(i * i) % state_count}"
        definitions[f"flux{i}"] = f"tanh({left} - e{i})"
        equations[f"e{i}"] = (
            f"flux{i} - flux{(i + 1) % state_count} + pull({right})*mean + 1e{i % 3}*e{i}*{right}"
            f" + if(e{i} > 0, sqrt(e{i})^2, {left}/(exp({left}) - 1))"
        )
    return Model(equations, {"a": 2}, definitions=definitions)


def build_network_model(state_count):
    rng = np.random.default_rng(0)
    templates = [
        "-e{i} + a*({v}*tanh(e{j}) - {w}*tanh(e{k}))",
        "{v}*e{j}^2/(1 + e{j}^2) - e{i}^2*{w}*max(e{k}, {v}*a)",
        "({v}*e{j} - {v}*e{i})/(1 - exp(e{j} - e{i}))",
        "exp(e{j})/(1 + {v}*exp(e{j})) + (e{i}^2)^1.5*e{k}",
    ]
    equations = {}
    for i in range(state_count):
        (j, k), (v, w) = (i + rng.integers(1, state_count, 2)) % state_count, rng.random(2).round(3)
        equations[f"e{i}"] = templates[max(i % 8 - 4, 0)].format(i=i, j=j, k=k, v=v, w=w)
    return Model(equations, {"a": 2})


@pytest.mark.parametrize(
    ("build_model", "instance_count_threshold"), [(build_ring_model, 90), (build_network_model, 85)]
)
def test_template_instances_match_separately_parsed_equations(monkeypatch, build_model, instance_count_threshold):
    templated_model = build_model(120)
    monkeypatch.setattr(scope, "TEMPLATE_THRESHOLD", 1000)
    reference_model = build_model(120)
    assert (
        sum(isinstance(formula, TemplateInstance) for formula in templated_model.system.equations.values())
        > instance_count_threshold
    )
    assert templated_model.equations == reference_model.equations
    states = np.random.default_rng(0).normal(size=(5, 120))
    states[0] = 1  # equal states lie on the removable singularities of the network model
    rates = RightHandSide(templated_model).evaluate_rates(states)
    assert np.isfinite(rates).all()
    np.testing.assert_allclose(rates, RightHandSide(reference_model).evaluate_rates(states), 1e-12, 1e-14)


def test_function_body_may_be_sympy_expression_or_number():
    model = Model({"x": "f(2*x) + g(x)"}, {"a": 1}, definitions={"f(y)": a * y**2, "g(y)": 0.5})
    assert model.equations == {"x": 4 * a * x**2 + sympy.Rational(1, 2)}
