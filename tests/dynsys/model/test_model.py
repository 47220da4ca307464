"""The attributes, validation and dependent parameters of `Model`, and its conversion to an engine problem."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy

from continuation.expression.evaluation import evaluate_outputs, linearize_outputs
from continuation.expression.program import bind_parameters
from dynsys.model import Model
from dynsys.support.errors import InputError

x, y, a, b, c = sympy.symbols("x y a b c")


def build_model(**overrides):
    arguments = {
        "equations": {"x": "a - flow", "y": "flow - y/(c + 1)"},
        "parameters": {"a": 1, "b": 2, "c": 3},
        "bounds": {"x": (0, "2*b"), "y": ("-c", 5)},
        "definitions": {"flow": "b*x*y"},
        "indicators": {"high": "x - a", "busy": "flow"},
        "labels": {"a": "$a_0$"},
        "valid": {"b": (0, 100)},
    }
    return Model(**arguments | overrides)


def test_attributes_and_repr_match_constructor_arguments():
    model = build_model(name="tank")
    assert model.states == ("x", "y")
    assert model.parameters == {"a": 1, "b": 2, "c": 3}
    assert model.equations == {"x": a - b * x * y, "y": b * x * y - y / (c + 1)}
    assert model.jacobian == sympy.Matrix([[-b * y, -b * x], [b * y, b * x - 1 / (c + 1)]])
    assert model.bounds == {"x": (0, 4), "y": (-3, 5)}
    assert model.indicators == {"high": x - a, "busy": b * x * y}
    assert (model.label("a"), model.label("b")) == ("$a_0$", "b")
    assert repr(model).splitlines() == [
        "Model tank",
        "  flow = b*x*y",
        "  dx/dt = a - flow",
        "  dy/dt = flow - y/(c + 1)",
        "  a = 1, b = 2, c = 3",
        "  x in [0, 4], y in [-3, 5]",
    ]


def test_sympy_input_accepts_arbitrary_symbol_names():
    state, rate = sympy.Symbol("x_{1}", real=True), sympy.Symbol(r"\rho", positive=True)
    model = Model({state: rate - state**2}, {rate: 4}, {"x_{1}": (0, rate)})
    assert model.equations == {"x_{1}": sympy.Symbol(r"\rho") - sympy.Symbol("x_{1}") ** 2}
    assert model.bounds == {"x_{1}": (0, 4)}


def test_bounds_and_initial_values_are_optional():
    model = build_model(bounds={"y": (0, 1)}, initial={"y": "b/4"})
    assert model.bounds == {"y": (0, 1)}
    assert model.initial == {"x": 0, "y": 0.5}
    assert model.with_parameters(b=4).initial == {"x": 0, "y": 1}
    assert list(model.with_bounds(x=(2, "c")).bounds.items()) == [("x", (2, 3)), ("y", (0, 1))]


def test_with_bounds_reuses_programs_and_replaces_parameter_dependent_bounds():
    model, ranges = build_model(), {"a": (0, 1)}
    assert model.with_bounds(x=(0, 1)).problem(ranges).field is model.problem(ranges).field
    assert model.with_bounds(x=(0, 1)).problem({"b": (1, 9)}).box[0].tolist() == [0, 1]
    assert model.with_bounds(x=(0, "a")).problem({"a": (1, 9)}).box[0] == pytest.approx([0, 9])


def test_model_is_immutable():
    model = build_model()
    with pytest.raises(AttributeError):
        model.name = "other"
    with pytest.raises(TypeError):
        model.parameters["a"] = 5
    assert model.with_parameters(b=5).bounds["x"] == (0, 10)
    assert model.parameters["b"] == 2


def test_pickling_after_use_preserves_domain():
    model = Model({"x": "sqrt(x)^2 + a*b"}, {"a": 1, "b": "2*a"}, {"x": (0, 1)})
    model.problem(), model.derivation  # populate the caches before pickling
    problem = pickle.loads(pickle.dumps(model)).problem({"a": (0, 5)})
    values = evaluate_outputs(problem.field.equilibrium_program, np.array([[1, 3], [-1, 3]]))
    np.testing.assert_equal(values, [[19], [np.nan]])


def test_describing_a_model_does_not_import_numba():
    script = (
        "import sys; from dynsys.formats.catalog import load;"
        "model = load('social-feedback').with_parameters(delta='gamma'); repr(model);"
        "model.derivation; sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"equations": {}}, "at least one equation"),
        ({"equations": ["x"]}, "equations must map names"),
        ({"equations": {"dx/dt": "x"}}, "'dx/dt' is not a valid name"),
        ({"equations": {"x": 1, x: 2}}, "given twice"),
        ({"equations": {"x": "flwo", "y": 1}}, "Equation for x, position 1.*'flow'"),
        ({"definitions": {"flow": "x", "a": "1"}}, "'a' is both a parameter and a definition"),
        ({"definitions": {"flow": "u", "u": "flow + 1"}}, "cycle: .*flow -> u"),
        ({"initial": {"z": 1}}, "initial: Unknown state 'z'"),
        ({"initial": {"x": "y"}}, "not on the state y"),
        ({"initial": {"x": "log(-a)"}}, "Initial value of x.*not finite"),
        ({"bounds": {"x": (0, 1), "Y": (0, 1)}}, "Unknown state 'Y'. Did you mean 'y'"),
        ({"bounds": {"x": (0, 1), "y": "01"}}, "Bounds of y must be a pair"),
        ({"bounds": {"x": (0, 1), "y": (1, 0)}}, "Bounds of y.*empty"),
        ({"bounds": {"x": (0, 1), "y": (0, math.inf)}}, "Bounds of y.*finite"),
        ({"bounds": {"x": (0, 1), "y": (0, "log(-a)")}}, "Bounds of y.*finite"),
        ({"bounds": {"x": (0, 1), "y": (0, "flow")}}, "not on the state x"),
        ({"parameters": {"a": "x", "b": 2, "c": 3}}, "Parameter a.*Unknown name 'x'"),
        ({"labels": {"d": "D"}}, "labels: Unknown name 'd'"),
        ({"labels": {"a": 1}}, "must be a string"),
        ({"valid": {"b": (3, 4)}}, "b is 2, but b must be at least 3"),
        ({"valid": {"b": (4, 3)}}, "empty"),
        ({"regime_names": {"up": ["high"]}}, "needs a list of stable states"),
        ({"regime_names": {"up": [["hihg"]]}}, "Did you mean 'high'"),
    ],
)
def test_invalid_constructor_arguments_are_rejected(overrides, message):
    with pytest.raises(InputError, match=message):
        build_model(**overrides)


def test_exponential_expansion_of_definitions_is_rejected():
    doubling_definitions = {f"d{k + 1}": f"d{k}*(d{k} + 1)" for k in range(60)}
    with pytest.raises(InputError, match="definitions expanded"):
        build_model(definitions={"d0": "x", **doubling_definitions, "flow": "d60"})


def test_dependent_parameters_update_until_set_or_varied():
    model = build_model().with_parameters(a="b + 1", b=2 * c)
    assert model.ties == {"a": b + 1, "b": 2 * c}
    assert model.with_parameters(c=10).parameters == {"a": 21, "b": 20, "c": 10}
    assert model.with_parameters(b=1).with_parameters(c=10).parameters == {"a": 2, "b": 1, "c": 10}
    assert model.with_parameters(a="8/4").ties == {"b": 2 * c}
    assert model.fixed_parameters(["c"]) == {}
    assert model.fixed_parameters(["b"]) == {"c": 3}
    assert model.fixed_parameters(["a"]) == {"b": 6, "c": 3}


def test_parameter_may_be_named_self():
    model = Model({"x": "self*x"}, {"self": 1}, {"x": (0, 1)})
    assert model.with_parameters(self=2).parameters == {"self": 2}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"A": 1}, "Unknown parameter 'A'. Did you mean 'a'"),
        ({"x": 1}, "is a state"),
        ({"a": math.nan}, "a must be finite"),
        ({"a": "-inf"}, "a must be finite"),
        ({"a": 10**400}, "a must be finite"),
        ({"a": None}, "must be a number"),
        ({"a": 1j}, "must be a number"),
        ({"a": "2*a"}, "cycle: a -> a"),
        ({"a": "b", "b": "a"}, "cycle"),
        ({"a": "1/(b - 2)"}, "no finite value at b = 2"),
        ({"a": "sqrt(-b)^2"}, "no finite value at b = 2"),
        ({"b": "-c"}, "b must be at least 0"),
        ({"b": 0}, "Bounds of x.*empty"),
    ],
)
def test_invalid_parameter_values_are_rejected(values, message):
    with pytest.raises(InputError, match=message):
        build_model().with_parameters(**values)


def test_problem_orders_states_first_and_substitutes_dependent_parameters():
    problem = build_model().with_parameters(a="c^2").problem({"c": (1, 4)})
    point = np.array([[2.0, 5.0, 4.0]])
    values, jacobian = linearize_outputs(bind_parameters(problem.field.equilibrium_program, problem.parameters), point)
    np.testing.assert_allclose(values, [[16 - 20, 20 - 1]])
    np.testing.assert_allclose(jacobian, [[[-10, -4, 8], [10, 4 - 1 / 5, 5 / 25]]])
    indicators = [
        evaluate_outputs(problem.bind_program(program), point) for program in problem.field.indicator_programs
    ]
    np.testing.assert_allclose(np.hstack(indicators), [[2 - 16, 20]])
    np.testing.assert_allclose(problem.box, [[0, 4], [-4, 5], [1, 4]])


def test_box_is_hull_of_parameter_dependent_bounds():
    model = build_model(bounds={"x": (0, "2 + sin(b)"), "y": (0, 1)}).with_parameters(b="a")
    lower, upper = model.problem({"a": (0, 3)}).box[0]
    assert lower == 0 and 3 <= upper < 3 + 1e-9  # 2 + sin(a) has its maximum at a = pi/2, inside the range
    with pytest.raises(InputError, match="bounds of x are not finite"):
        build_model(bounds={"x": (0, "1/a"), "y": (0, 1)}).problem({"a": (0, 3)})


def test_field_is_shared_unless_exponent_or_dependency_changes():
    model = Model({"x": "a - b*x^n"}, {"a": 1, "b": 1, "n": 2}, {"x": (0, 1)})
    ranges = {"a": (0, 1)}
    base_problem = model.problem(ranges)
    assert model.problem({a: [0, 1]}) is base_problem
    assert model.with_parameters(b=7).problem({"a": (3, 4)}).field is base_problem.field
    for overrides, expected in [({"b": 7}, 5 - 28), ({"n": 3}, 5 - 8), ({"b": "a"}, 5 - 20)]:
        problem = model.with_parameters(**overrides).problem(ranges)
        field, parameters = problem.field, problem.parameters
        assert evaluate_outputs(bind_parameters(field.equilibrium_program, parameters), np.array([[2, 5]])) == expected


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"d": (0, 1)}, "Unknown parameter 'd'"),
        ({"x": (0, 1)}, "is a state"),
        ({"a": 3}, "must be a pair"),
        ({"a": (1, 2, 3)}, "must be a pair"),
        ({"a": ("0", "1")}, "must be a number"),
        ({"a": (1, 1)}, "empty"),
        ({"a": (2, 1)}, "empty"),
        ({"a": (0, math.inf)}, "finite"),
        ({"a": (math.nan, 1)}, "finite"),
        ({"a": (1, 1 + 1e-10)}, "too narrow"),
        ({"b": (1, 101)}, "reaches 101, but b must be at most 100"),
        ({"c": (0, 4)}, "At c = 0, b = c - 1 is -1, but b must be at least 0"),
        ("a", "by name"),
    ],
)
def test_invalid_parameter_ranges_are_rejected(ranges, message):
    with pytest.raises(InputError, match=message):
        build_model().with_parameters(b="c - 1").problem(ranges)


@pytest.mark.parametrize(("text", "value"), [("x/(a + 1)", -1), ("1/(a*x)", 0), ("log(a*x)", 0), ("x*sqrt(a)^2", -2)])
def test_parameter_values_outside_equation_domain_are_rejected(text, value):
    model = Model({"x": text}, {"a": value}, {"x": (0, 1)})
    with pytest.raises(InputError, match=f"At a = {value} the equation for x is undefined"):
        model.problem()
    assert model.problem({"a": (1, 2)}).box.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("positive_indicators", "expected"),
    [
        ([], "no stable equilibrium"),
        ([["busy"], ["high"]], "either"),
        ([["high"]], "full"),
        ([["high"], ["busy"], ["high"]], "either or full"),
        ([["high"], ["high"]], "full (2 states)"),
        ([[], ["busy", "high"], ["high"]], "full or high and busy or neither high nor busy"),
    ],
)
def test_regime_labels_use_regime_names_and_indicators(positive_indicators, expected):
    model = build_model(regime_names={"either": [["high"], ["busy"]], "full": [["high"]]})
    states = [{name: name in state for name in model.indicators} for state in positive_indicators]
    assert model.regime_label(states) == expected


def test_regime_labels_without_indicators_count_stable_states():
    labels = [build_model(indicators=None).regime_label([{}] * count) for count in range(4)]
    assert labels == ["no stable equilibrium", "monostable", "bistable", "3 stable states"]
