"""The equilibrium search: completeness, degenerate roots and stability classification."""

import json
import math

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from dynsys import Model, find_equilibria

X, Y = sympy.symbols("x y")
hundredths = st.integers(-100, 100).map(lambda k: sympy.Rational(k, 100))
root_sets = st.lists(hundredths, min_size=1, max_size=4, unique=True)


def get_state_array(result):
    """Return an array with one row of state values per equilibrium."""
    return np.array([list(point.state.values()) for point in result])


def find_scalar_equilibria(expression, low=-1, high=1):
    """Return the equilibria of x' = `expression` in [low, high]."""
    return find_equilibria(Model({"x": expression}, {}, {"x": (low, high)}))


@settings(max_examples=60)
@given(root_sets, root_sets, hundredths, st.sampled_from([1, X**2 + 1, sympy.exp(X * Y)]))
def test_constructed_roots_are_all_found(u_roots, v_roots, shear, positive_factor):
    # In the coordinates u = x and v = y - shear * x^2, the roots form a known grid.
    u, v = X, Y - shear * X**2
    f, g = math.prod(u - r for r in u_roots), math.prod(v - r for r in v_roots)
    equations = {"x": positive_factor * (f + g / 3), "y": f / 2 - g}
    result = find_equilibria(Model(equations, {}, {"x": (-1, 1), "y": (-2, 2)}))
    expected = sorted((float(a), float(b + shear * a**2)) for a in u_roots for b in v_roots)
    assert result.complete and not result.unresolved
    np.testing.assert_allclose(sorted(get_state_array(result).round(10).tolist()), expected, atol=1e-9)


def test_many_roots_alternate_in_stability():
    result = find_scalar_equilibria("sin(1000*x)", 0, 1)
    assert result.complete
    np.testing.assert_allclose(get_state_array(result)[:, 0], np.arange(319) * math.pi / 1000, atol=1e-14)
    assert [point.stable for point in result] == [k % 2 == 1 for k in range(319)]


@pytest.mark.parametrize(("offset", "expected_count"), [("- 1e-14", 2), ("+ 1e-14", 0)])
def test_close_root_pair_is_distinguished_from_no_root(offset, expected_count):
    result = find_scalar_equilibria(f"(x - 0.3)^2 {offset}")
    assert result.complete and not result.unresolved and len(result) == expected_count


@pytest.mark.parametrize("expression", ["(x - 0.3)^2", "x^2 - 0.6*x + 0.09", "-(x - 0.3)^3"])
def test_multiple_root_gives_one_nonhyperbolic_equilibrium_in_small_box(expression):
    result = find_scalar_equilibria(expression)
    (point,), (box,) = result, result.unresolved
    assert point.state["x"] == pytest.approx(0.3, abs=1e-9) and point.kind == "marginal"
    assert result.complete and box["x"][0] < 0.3 < box["x"][1] <= box["x"][0] + 2e-4


def test_only_roots_within_closed_bounds_are_listed():
    assert get_state_array(find_scalar_equilibria("x*(1 - x)", 0, 1))[:, 0] == pytest.approx([0, 1], abs=1e-15)
    assert len(find_scalar_equilibria("x*(1 - x)", 1e-10, 1 - 1e-10)) == 0


def test_pole_is_not_listed_as_root():
    result = find_scalar_equilibria("1/(x - 0.3) - 2")
    assert result.complete and get_state_array(result)[:, 0] == pytest.approx([0.8])


@pytest.mark.parametrize("expression", ["sqrt(x)^2 + 0.5", "exp(log(x)) + 0.5"])
def test_root_outside_domain_is_not_listed(expression):
    result = find_scalar_equilibria(expression)
    assert result.complete and len(result) == 0


def test_root_on_domain_boundary_is_never_excluded():
    result = find_scalar_equilibria("sqrt(x) - x", 0, 2)
    assert not result.complete and "not smooth" in result.reason
    assert any(box["x"][0] <= 0 <= box["x"][1] for box in result.unresolved)
    json.dumps(result.to_dict(), allow_nan=False)


def test_curve_of_equilibria_is_reported_as_continuum():
    circle = "(x^2 + y^2 - 0.25)"
    bounds = {"x": (-1, 1), "y": (-1, 1)}
    result = find_equilibria(Model({"x": f"-x*{circle}", "y": f"-y*{circle}"}, {}, bounds))
    assert not result.complete and "not isolated" in result.reason
    np.testing.assert_allclose(get_state_array(result), [[0, 0]], atol=1e-15)
    assert result.continua
    for continuum in result.continua:
        assert math.hypot(*continuum.state.values()) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("matrix", "kind", "unstable_dimension"),
    [
        ([[-1, 0], [0, -2]], "node", 0),
        ([[1, 0], [0, 2]], "node", 2),
        ([[-1, 3], [-3, -1]], "focus", 0),
        ([[1, 0], [0, -1]], "saddle", 1),
        ([[0, 1], [-1, 0]], "marginal", 0),
        ([[-1, 1, 0], [0, -2, 1], [0, 0, -3]], "node", 0),
        ([[1, 3, 0], [-3, 1, 0], [1, 1, -2]], "saddle", 2),
        ([[-1e-12, 0], [1, -1e3]], "node", 0),
    ],
)
def test_linear_systems_are_classified_by_eigenvalues(matrix, kind, unstable_dimension):
    symbols = sympy.symbols(f"x:{len(matrix)}")
    equations = dict(zip(symbols, sympy.Matrix(matrix) * sympy.Matrix(symbols), strict=True))
    (point,) = find_equilibria(Model(equations, {}, dict.fromkeys(symbols, (-1, 1))))
    assert (point.kind, point.unstable_dimension) == (kind, unstable_dimension)
    assert point.stable == (kind != "marginal" and not unstable_dimension)


def test_exhausted_budget_is_reported_and_roots_are_listed(monkeypatch):
    monkeypatch.setattr("continuation.roots.root_search._OPERATION_BUDGET", 300)
    result = find_scalar_equilibria("sin(20*x)")
    assert not result.complete and "budget" in result.reason and result.unresolved
    np.testing.assert_allclose(get_state_array(result)[:, 0], np.arange(-6, 7) * math.pi / 20, atol=1e-14)


def test_results_are_immutable_and_convert_to_tables():
    result = find_scalar_equilibria("x - x^3", -2, 2)
    with pytest.raises(TypeError):
        result[0].state["x"] = 1
    with pytest.raises(AttributeError):
        result.complete = False
    assert result.to_frame()["stable"].tolist() == [True, False, True]
    assert "3 equilibria, 2 stable" in repr(result) and "<table>" in result._repr_html_()


@pytest.mark.parametrize("high", [1e3, 1e11, 1e13])
def test_very_wide_bounds_do_not_reduce_accuracy(high):
    (point,) = find_equilibria(Model({"x": "4/3 - exp(-1) - x - x^3/3 + exp(-x)"}, {}, {"x": (0, high)}))
    assert point.state["x"] == pytest.approx(1, rel=1e-11)


@pytest.mark.parametrize("rate", ["1e160", "1e-170"])
def test_classification_is_invariant_under_extreme_time_scaling(rate):
    model = Model({"x": f"{rate}*(y - x)", "y": f"{rate}*(-x - y)"}, {}, dict.fromkeys("xy", (-1, 1)))
    assert [(point.kind, point.stable) for point in find_equilibria(model)] == [("focus", True)]


def test_small_eigenvalue_of_stiff_singular_jacobian_stays_nonzero():
    model = Model({"x": "x^2", "y": "y", "z": "-1e8*z"}, {}, dict.fromkeys("xyz", (-1, 1)))
    (point,) = find_equilibria(model)
    assert point.eigenvalues == pytest.approx([1, 0, -1e8])


def test_equilibrium_with_infinite_derivative_is_classified():
    result = find_equilibria(Model({"x": "x - sqrt(x)"}, {}, {"x": (-1, 2)}))
    assert [(point.state["x"], point.stable) for point in result] == [
        (0, True),
        (pytest.approx(1), False),
    ]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("-abs(x)", [False]), ("-x - abs(x)/2", [True]), ("heaviside(x) - 1 - x", [True, False])],
)
def test_stability_on_switching_manifold_uses_both_sides(expression, expected):
    result = find_equilibria(Model({"x": expression}, {}, {"x": (-2, 2)}))
    assert result.complete and [point.stable for point in result] == expected
