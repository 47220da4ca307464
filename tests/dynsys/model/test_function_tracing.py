"""Construction of models by symbolic tracing of Python functions with `Model.from_function`."""

import functools
import math
import pickle

import numpy as np
import pytest
import sympy
from scipy import special

from dynsys import InputError, Model
from dynsys.numeric.right_hand_side import RightHandSide

COUPLING = np.array([[0, 1, 0.5], [2, 0, 0], [0, -1, 0]])


def lorenz(t, state, sigma, rho, beta=8 / 3):
    """Return the Lorenz right-hand side; `Model.from_function` uses this function's name as the model name."""
    x, y, z = state
    return [sigma * (y - x), x * (rho - z) - y, x * y - beta * z]


def compute_rates_in_place(t, y, a=2.0):
    rates = np.zeros_like(y, dtype=float)
    rates[1:] = np.diff(y) / a
    rates[0] -= y[-1] ** -2
    rates += np.roll(y, 1) * np.linalg.norm(y) + np.cumsum(y)
    return rates


def compute_nested_sines(t, y):
    u = y
    for _ in range(40):
        u = np.sin(u + y)
    return u


FUNCTIONS = [
    compute_rates_in_place,
    compute_nested_sines,
    lambda t, y, a=0.5: -y + a * COUPLING @ np.tanh(y) + np.dot(COUPLING, y),
    lambda t, y: np.where(y > 0, np.exp(-y), y**2) + np.where(y[0] < 0, 1, y[1]),
    lambda t, y: np.maximum(y, 0) - np.clip(y, -0.5, 0.5) + np.max(y) + y.min() + np.clip(y[0], 0, 1),
    lambda t, y: y * (y.mean() - np.sum(y**2)) + np.prod(y) + np.mean(y),
    lambda t, y: np.sin(y[:, None] - y).sum(axis=1) + np.sin(np.subtract.outer(y, y))[0],
    lambda t, y: (abs(y[0]) % 0.3, np.heaviside(y[1], 0.5), ((y[0] > 0) & ~(y[1] > 0)) * 2.0),
    lambda t, y: np.array([special.expit(y[0]), special.erf(y[1]), np.arctan2(y[0], y[2])]),
    lambda t, y: np.exp(np.array([y[0], -y[1], y[0] - (y[1] - y[2])])) / (2 / -y) + np.pi,
    lambda t, y: np.concatenate([y[:2] * np.float64(2), [np.float32(0.5) * y[2]]]),
    lambda t, y: np.select([y < -0.5, y < 0.5], [y, 2 * y], default=3) + np.sign(y) * np.cbrt(y),
    lambda t, y: [(-y[0]) ** 2, -(y[1] ** 2), 2 ** y[2] ** 2 + (2 ** y[0]) ** 3],
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_traced_model_matches_function_values(function):
    right_hand_side = RightHandSide(pickle.loads(pickle.dumps(Model.from_function(function, 3))))
    for state in np.random.default_rng(0).normal(size=(8, 3)):
        np.testing.assert_allclose(right_hand_side.evaluate_rates(state), function(0, state), rtol=1e-12, atol=1e-14)


def test_model_takes_name_parameters_and_initial_values():
    model = Model.from_function(lorenz, "x y z", {"sigma": 10, "rho": 28}, {"x": (-30, 30)}, initial=[1, 2, 3])
    x, y, z, rho = sympy.symbols("x y z rho")
    assert model.name == "lorenz"
    assert model.equations["y"] == x * (rho - z) - y
    assert model.parameters == {"sigma": 10, "rho": 28, "beta": 8 / 3}
    assert model.initial == {"x": 1, "y": 2, "z": 3}


@pytest.mark.parametrize(
    "function",
    [
        lambda t, y, p: p["a"] - p.b * y,
        lambda t, y, p: p[0] - p[1] * y[0],
        lambda t, y, *p: [p[0] - p[1] * y[0]],
        lambda t, y, **p: p["a"] - p["b"] * y,
        functools.partial(lambda t, y, a, b, n: a - sum(b * y / 2 for _ in range(n)), n=2),
    ],
)
def test_parameter_passing_conventions_give_same_equation(function):
    model = Model.from_function(function, parameters={"a": 1, "b": 2}, initial={"x": 0})
    assert model.equations["x"] == sympy.Symbol("a") - sympy.Symbol("b") * sympy.Symbol("x")


def test_matrix_argument_is_inlined_without_zero_terms():
    model = Model.from_function(lambda t, y, links: links @ y, 3, {"links": COUPLING})
    assert not model.parameters
    assert model.tables()["equations"]["y1"] == "2*y0"


def assign_to_float_array(t, y):
    rates = np.zeros(1)
    rates[0] = -y[0]
    return rates


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t, y: [1 if y[0] > 0 else 0], r"test_function_tracing.py, line \d+.*y0 > 0.*np.where"),
        (lambda t, y: [max(y[0], 0)], "np.maximum"),
        (lambda t, y: [math.exp(y[0])], "np.exp, not math.exp"),
        (assign_to_float_array, "zeros_like"),
        (lambda t, y, n=3: [sum(range(n))], "functools.partial"),
        (lambda t, y: special.gamma(y), "'gamma' is not supported"),
        (lambda t, y: [y[0], 1], "must return 1 derivatives, but returned 2"),
        (lambda t, y: None, "returned nothing"),
        (lambda t, y: [y[1]], "IndexError"),
        (lambda y, t: y, "time and then the state"),
        (lambda t, y, k: k * y, "value for the argument 'k'"),
    ],
)
def test_tracing_errors_report_their_cause(function, message):
    with pytest.raises(InputError, match=message):
        Model.from_function(function, 1)
