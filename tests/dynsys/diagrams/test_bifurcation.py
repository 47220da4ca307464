"""Bifurcation diagrams of models whose branches and special points are known in closed form."""

import itertools
import json
import math

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, root

from dynsys import InputError, Model, bifurcation_diagram, trace_branch

X, Y, P = sympy.symbols("x y p")
RANGES = {"p": (-1, 1)}
hundredths = st.integers(-60, 60).map(lambda k: sympy.Rational(k, 100))
length_scales = st.sampled_from([sympy.Rational(3, 10**k) for k in (1, 2, 3, 4)])


def build_model(equations, p=0, bound=1):
    """Return a model with the parameter `p` and the bounds (-bound, bound) on every state."""
    return Model(equations, {"p": p}, dict.fromkeys(equations, (-bound, bound)))


def assert_special_points(diagram, expected, tolerance=1e-10):
    """Assert that the special points match the rows (type, p, states...) of `expected`, in order."""
    assert [point.type for point in diagram.special_points] == [row[0] for row in expected]
    actual_coordinates = [(*point.parameters.values(), *point.state.values()) for point in diagram.special_points]
    expected_coordinates = [[float(value) for value in row[1:]] for row in expected]
    np.testing.assert_allclose(actual_coordinates, expected_coordinates, rtol=0, atol=tolerance)


def assert_branches_are_equilibria(diagram):
    """Assert that the right-hand side vanishes at every point of every branch."""
    symbols = sympy.symbols([*diagram.model.states, "p"])
    right_hand_side = sympy.lambdify(symbols, list(diagram.model.equations.values()))
    for branch in diagram.branches:
        for residual in right_hand_side(*branch.state.values(), branch.parameters["p"]):
            assert np.abs(residual).max() < 1e-10


def assert_branches_contain(diagram, points, tolerance):
    """Assert that each (p, states...) of `points` is within `tolerance` of the polyline of a branch."""
    polylines = [np.column_stack([branch.parameters["p"], *branch.state.values()]) for branch in diagram.branches]
    for point in points:
        distances = [math.inf]
        for vertices in polylines:
            chords, offsets = np.diff(vertices, axis=0), point - vertices[:-1]
            fractions = (offsets * chords).sum(axis=1) / np.maximum((chords**2).sum(axis=1), np.finfo(float).tiny)
            distances.extend(np.linalg.norm(offsets - fractions.clip(0, 1)[:, None] * chords, axis=1))
        assert min(distances) < tolerance, f"no branch contains the equilibrium {point}"


def find_reference_equilibria(equations, bound):
    """Return the (p, x, y) within `bound` that SciPy finds from a grid of initial guesses, at five values of p."""
    evaluate_rates = sympy.lambdify([(X, Y), P], list(equations.values()))
    grid = np.linspace(-bound, bound, 5)
    points = []
    for p, *guess in itertools.product(np.linspace(-0.9, 0.9, 5), grid, grid):
        solution = root(evaluate_rates, guess, args=(p,), tol=1e-12)
        if np.abs(solution.fun).max() < 1e-10 and np.abs(solution.x).max() < bound:
            points.append((p, *solution.x))
    return points


@settings(max_examples=40)
@given(hundredths, hundredths, length_scales, hundredths)
def test_constructed_isola_is_found_and_closed(x0, p0, radius, shear):
    isola = radius**2 - (X - x0) ** 2 - (P - p0) ** 2
    diagram = bifurcation_diagram(build_model({"x": (X + 0.95) * isola, "y": shear * X - Y}), RANGES)
    assert diagram.complete
    assert_special_points(diagram, [("fold", p0 + sign * radius, x0, shear * x0) for sign in (-1, 1)])
    assert sorted(branch.ends for branch in diagram.branches) == [("closed", "closed"), ("range", "range")]
    assert_branches_are_equilibria(diagram)


@settings(max_examples=40)
@given(hundredths, hundredths, length_scales)
def test_close_folds_are_both_located(x0, p0, width):
    cubic = P - p0 + 3 * width**2 * (X - x0) - (X - x0) ** 3
    diagram = bifurcation_diagram(build_model({"x": cubic}), RANGES)
    assert diagram.complete
    expected = [("fold", p0 + sign * 2 * width**3, x0 - sign * width) for sign in (-1, 1)]
    assert_special_points(diagram, expected)
    assert_branches_are_equilibria(diagram)


@settings(max_examples=30)
@given(hundredths, length_scales, st.sampled_from([-2, 1]), st.integers(0, 2))
def test_hopf_points_have_exact_frequency_and_lyapunov_coefficient(p0, gap, cubic, extra_state_count):
    # The normal form is z' = (gap^2 - (p - p0)^2 + 2i) z + cubic z |z|^2. With the eigenvector normalized to |q| = 1,
    # the first Lyapunov coefficient is 2 cubic / frequency.
    growth_rate = gap**2 - (P - p0) ** 2 + cubic * (X**2 + Y**2)
    equations = {"x": growth_rate * X - 2 * Y, "y": 2 * X + growth_rate * Y}
    equations |= {f"z{k}": X**2 - (k + 1) * sympy.Symbol(f"z{k}") for k in range(extra_state_count)}
    diagram = bifurcation_diagram(build_model(equations, bound=0.3), RANGES)
    assert diagram.complete
    assert_special_points(diagram, [("hopf", p0 + sign * gap, *[0] * (2 + extra_state_count)) for sign in (-1, 1)])
    for point in diagram.special_points:
        assert (point.frequency, point.lyapunov) == pytest.approx((2, cubic))
    assert [regime.stable for regime in diagram.regimes] == [1, 0, 1]


@settings(max_examples=40)
@given(st.lists(hundredths, min_size=12, max_size=12))
def test_traced_points_of_random_models_are_equilibria(c):
    f = c[0] + c[1] * Y + (c[2] + 0.503) * P + sympy.tanh(5 * c[3] * X + c[4] * Y) - X
    g = c[5] + c[6] * X * Y + sympy.sin(6 * c[7] * X + c[8] * P) + c[9] * Y**2 - 1.01 * Y
    equations = {"x": f + c[10] * P * X, "y": g + c[11]}
    diagram = bifurcation_diagram(build_model(equations, bound=3), RANGES)
    assert diagram.complete
    assert_branches_are_equilibria(diagram)
    expected = find_reference_equilibria(equations, bound=3)
    assume(expected)  # a model without equilibria does not count toward max_examples
    assert_branches_contain(diagram, expected, tolerance=1e-2)  # the chords deviate from the curve between points


@pytest.mark.parametrize("expression", ["p*x - x^3", "p*x + x^3", "p*x - x^2", "x^2 - p^2"])
def test_both_branches_through_branch_point_are_traced(expression):
    diagram = bifurcation_diagram(build_model({"x": expression, "y": "x^2/5 - y"}, bound=2), RANGES)
    assert diagram.complete and len(diagram.unresolved) == 1
    assert_special_points(diagram, [("branch", 0, 0, 0)])
    assert [branch.special.sum() for branch in diagram.branches] == [1, 1]
    assert_branches_are_equilibria(diagram)


@pytest.mark.parametrize("bias", [1e-3, 1e-6, 1e-9])
def test_imperfect_pitchfork_has_fold_and_no_branch_point(bias):
    model = build_model({"x": f"p*x - x^3 + {bias}"}, p=-0.5, bound=2)
    diagram = bifurcation_diagram(model, RANGES)
    x = -((bias / 2) ** (1 / 3))
    assert diagram.complete and not diagram.unresolved
    assert_special_points(diagram, [("fold", 3 * x * x, x)])
    single_branch_diagram = trace_branch(model, RANGES, start={"x": 0})
    assert not single_branch_diagram.special_points and single_branch_diagram.branches[0].stable.all()


def test_lorenz_bifurcations_match_closed_forms():
    equations = {"x": "10*(y - x)", "y": "p*x - y - x*z", "z": "x*y - 8/3*z"}
    diagram = bifurcation_diagram(build_model(equations, bound=40), {"p": (0, 30)})
    rho = 470 / 19
    x = math.sqrt(8 / 3 * (rho - 1))
    hopf_points = [("hopf", rho, sign * x, sign * x, rho - 1) for sign in (-1, 1)]
    assert diagram.complete
    assert_special_points(diagram, [("branch", 1, 0, 0, 0), *hopf_points])
    assert diagram.special_points[1].frequency == pytest.approx(math.sqrt(8 / 3 * (10 + rho)))
    assert [regime.stable for regime in diagram.regimes] == [1, 2, 0]


def test_neutral_saddle_is_not_reported_as_hopf_point():
    diagram = bifurcation_diagram(build_model({"x": "y", "y": "x + p*y"}), RANGES)
    assert diagram.complete and not diagram.special_points
    assert set(diagram.branches[0].unstable_dimension) == {1}


def test_branch_of_centers_has_no_hopf_points():
    model = Model({"x": "x*(p - y)", "y": "y*(x - 0.7)"}, {"p": 1}, {"x": (0.1, 3), "y": (0.1, 3)})
    diagram = trace_branch(model, {"p": (0.5, 2)}, start={"x": 0.7, "y": 1})
    assert not diagram.special_points and not diagram.branches[0].stable.any()


def test_branches_within_and_across_box_face_are_traced():
    model = Model({"x": "x*(p - x)"}, {"p": 0}, {"x": (0, 0.5)})
    diagram = bifurcation_diagram(model, RANGES)
    assert diagram.complete
    assert_special_points(diagram, [("branch", 0, 0)])
    assert sorted(branch.ends for branch in diagram.branches) == [("bounds", "bounds"), ("range", "range")]
    assert [(regime.stable, regime.high) for regime in diagram.regimes] == [(1, 0.5), (0, 1)]


@pytest.mark.parametrize("parameter_range", [(0, 1), (-1, 0)])
def test_fold_at_range_endpoint_is_located(parameter_range):
    diagram = bifurcation_diagram(build_model({"x": "p - x^2"}, bound=2), {"p": parameter_range})
    assert diagram.complete
    assert_special_points(diagram, [("fold", 0, 0)])


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e9, 0), (1, 1e4)])
def test_folds_are_invariant_under_scaling_and_translation(unit, origin):
    x = f"((x - {origin})/{unit})"
    bounds = {"x": (origin - 2 * unit, origin + 2 * unit)}
    model = Model({"x": f"{unit}*((p - {origin})/{unit} + {x} - {x}^3)"}, {"p": 0}, bounds)
    diagram = bifurcation_diagram(model, {"p": (origin - unit, origin + unit)})
    assert diagram.complete
    folds = [(point.parameters["p"] - origin) / unit for point in diagram.special_points]
    assert folds == pytest.approx([-2 / 27**0.5, 2 / 27**0.5], abs=1e-10)


def test_sharp_folds_of_steep_sigmoid_are_located():
    diagram = bifurcation_diagram(build_model({"x": "1/(1 + exp(-3000*(x - p))) - x"}, bound=2), {"p": (-1, 2)})
    fold_states = [(1 + sign * math.sqrt(1 - 4 / 3000)) / 2 for sign in (-1, 1)]
    assert diagram.complete and len(diagram.branches) == 1
    assert_special_points(diagram, [("fold", x - math.log(x / (1 - x)) / 3000, x) for x in fold_states])


def test_branch_ending_at_domain_boundary_makes_diagram_incomplete():
    diagram = bifurcation_diagram(build_model({"x": "p - sqrt(x)"}, bound=2), RANGES)
    assert not diagram.complete and "not smooth" in diagram.reason
    assert sorted(diagram.branches[0].ends) == ["domain", "range"]
    json.dumps(diagram.to_dict(), allow_nan=False)


def test_truncated_continuation_makes_diagram_incomplete(monkeypatch):
    monkeypatch.setattr("continuation.arclength.curve_tracer.MAX_POINTS", 10)
    monkeypatch.setattr("continuation.branches.diagram.MAX_STEP_SIZE", 1e-4)
    diagram = bifurcation_diagram(build_model({"x": "p/2 - x"}), RANGES)
    assert not diagram.complete and "do not match" in diagram.reason


def test_high_dimensional_diagram_is_unproven_but_switches_branches():
    equations = {"x": "p*x - x^3"} | {f"y{k}": f"x/{k} - {k}*y{k}" for k in range(1, 8)}
    diagram = bifurcation_diagram(build_model(equations, bound=2), RANGES)
    assert not diagram.complete and "states" in diagram.reason
    assert_special_points(diagram, [("branch", 0, *[0] * 8)])
    assert len(diagram.branches) == 2


def test_model_without_equilibria_gives_empty_complete_diagram():
    diagram = bifurcation_diagram(build_model({"x": "3 + p + x"}), RANGES)
    assert diagram.complete and not diagram.branches and diagram.to_frame().empty
    assert [(regime.low, regime.high, regime.stable) for regime in diagram.regimes] == [(-1, 1, 0)]


def test_trace_branch_traverses_closed_branch_once():
    diagram = trace_branch(build_model({"x": "0.25 - x^2 - p^2"}), RANGES, start={"x": 0.4})
    (branch,) = diagram.branches
    assert branch.ends == ("closed", "closed")
    assert_special_points(diagram, [("fold", -0.5, 0), ("fold", 0.5, 0)], 1e-14)
    angles = np.unwrap(np.arctan2(branch.state["x"], branch.parameters["p"]))
    assert abs(angles[-1] - angles[0]) == pytest.approx(2 * math.pi)


def test_trace_branch_distinguishes_fold_from_nearby_hopf_point():
    equations = {"x": "y", "y": "p + x^2 + (x + 0.002)*y"}
    diagram = trace_branch(build_model(equations, p=-0.25, bound=2), RANGES, start={"x": -0.5, "y": 0})
    assert_special_points(diagram, [("hopf", -4e-6, -0.002, 0), ("fold", 0, 0, 0)], 1e-13)


def test_trace_branch_passes_pitchfork_along_bifurcating_branch():
    model = build_model({"x": "tanh(y)*(p + 1) - x", "y": "tanh(x)*(p + 1) - y"}, p=0.5, bound=3)
    diagram = trace_branch(model, RANGES, start={"x": 1.3, "y": 1.3})
    assert_special_points(diagram, [("branch", 0, 0, 0)])
    endpoint = brentq(lambda x: 2 * math.tanh(x) - x, 1, 3, xtol=1e-15)
    assert sorted(diagram.branches[0].state["x"][[0, -1]]) == pytest.approx([-endpoint, endpoint], abs=1e-13)


@pytest.mark.parametrize("max_step", [0.1, 1e-2, 1e-4])
def test_max_step_limits_scaled_arclength(max_step):
    (branch,) = trace_branch(build_model({"x": "p/2 - x"}, p=-1), RANGES, {"x": 0}, max_step).branches
    steps = np.hypot(np.diff(branch.state["x"]), np.diff(branch.parameters["p"])) / 2
    assert steps.max() == pytest.approx(max_step) and steps.min() > 0
    assert branch.parameters["p"][[0, -1]].tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": {"z": 0}}, "Unknown state 'z'"),
        ({"start": {}}, "needs a value for x"),
        ({"start": {"x": math.nan}}, "finite"),
        ({"max_step": 0}, "max_step"),
        ({"ranges": {"p": (0.5, 1)}}, "outside the range"),
        ({"ranges": {}}, "exactly one"),
        ({"model": build_model({"x": "1 + p + x^2"})}, "No equilibrium"),
        ({"model": build_model({"x": "p*x - x^2"})}, "branch point"),
    ],
)
def test_trace_branch_reports_cause_of_invalid_input(arguments, message):
    valid_arguments = {"model": build_model({"x": "p - x"}), "ranges": RANGES, "start": {"x": 0}}
    with pytest.raises(InputError, match=message):
        trace_branch(**valid_arguments | arguments)


def test_continuation_terminates_with_non_finite_test_function():
    expression = "(x - tanh(1000*(p - 0.18)))*(x - 0.5 + p)*((x + 0.084)*(p - 0.519) + 1e-12) + y - x/2"
    diagram = bifurcation_diagram(build_model({"x": expression, "y": "x/2 - y"}), RANGES)
    assert_branches_are_equilibria(diagram)
    # With y = x/2, each of the three factors gives one equilibrium. The third also has a nearly vertical part.
    expected = [
        (p, x)
        for p in (-0.4, 0, 0.3, 0.7, 0.9)
        for x in (math.tanh(1000 * (p - 0.18)), 0.5 - p, -0.084 - 1e-12 / (p - 0.519))
    ]
    expected += [(0.519 - 1e-12 / (x + 0.084), x) for x in (-0.5, 0.5)]
    assert_branches_contain(diagram, [(p, x, x / 2) for p, x in expected], tolerance=1e-9)


@pytest.mark.parametrize(
    ("indicator", "expected_boundaries"),
    [
        ("(x - 0.3)*(0.3001 - x)", [0.3, 0.3001]),
        ("(x - 0.5)^3", [0.5]),
        ("1/(x - 0.5)", [0.5]),
        ("log(4*x - 2)", [0.75]),
        ("exp(-((x - 0.3)/0.001)^2) - exp(-1)", [0.299, 0.301]),
        ("heaviside(x - 0.4) - 0.5", [0.4]),
        ("x - p", []),
    ],
)
def test_regimes_end_at_indicator_sign_changes(indicator, expected_boundaries):
    model = Model({"x": "p - x"}, {"p": 0}, {"x": (0, 1)}, indicators={"a": indicator, "b": "x + 1"})
    regimes = bifurcation_diagram(model, {"p": (0, 1)}).regimes
    assert [regime.high for regime in regimes] == pytest.approx([*expected_boundaries, 1], abs=1e-11)
    assert all(regime.indicators[0]["b"] for regime in regimes)


def test_nearly_tangent_indicator_gives_narrow_regime():
    model = Model({"x": "0.5 - (p - 0.137)^2 - x"}, {"p": 0}, {"x": (-2, 1)}, indicators={"a": "x - 0.499999"})
    regimes = bifurcation_diagram(model, RANGES).regimes
    assert [regime.high for regime in regimes] == pytest.approx([0.136, 0.138, 1], abs=1e-9)


def test_equilibria_outside_bounds_are_not_reported():
    outside_diagram = bifurcation_diagram(build_model({"x": "(x + 1)*(p - 2) - 1e-9"}), RANGES)
    assert outside_diagram.complete and not outside_diagram.branches
    corner_diagram = bifurcation_diagram(build_model({"x": "(p - (x + 0.909)^2)*(x + 1 - 0.5*p)"}), RANGES)
    assert min(regime.high - regime.low for regime in corner_diagram.regimes) > 1e-3


def test_branch_tangent_to_bounds_is_found():
    diagram = bifurcation_diagram(build_model({"x": "1 + (p - 0.5)^2 - x"}), RANGES)
    (branch,) = diagram.branches
    assert branch.parameters["p"] == pytest.approx(0.5, abs=1e-6)


def test_cusp_shaped_branch_gives_single_regime():
    assert len(bifurcation_diagram(build_model({"x": "p^2 - x^3"}, bound=2), RANGES).regimes) == 1


def test_branch_ends_exactly_on_domain_boundary():
    model = Model({"x": "sqrt(p) - sqrt(x) + x"}, {"p": 0}, {"x": (0, 2)})
    (branch,) = bifurcation_diagram(model, {"p": (0, 0.2)}).branches
    assert branch.ends == ("domain", "domain")
    assert sorted(branch.state["x"][[0, -1]]) == pytest.approx([0, 1], abs=1e-14)
    assert branch.parameters["p"][[0, -1]] == pytest.approx([0, 0], abs=1e-14)


def test_trace_branch_continues_through_border_collisions():
    model = build_model({"x": "0.5 - abs(x) - abs(p)"}, p=0.1)
    diagram = trace_branch(model, RANGES, start={"x": 0.3})
    corners = [(-0.5, 0), (0, -0.5), (0, 0.5), (0.5, 0)]
    assert_special_points(diagram, [("border", *corner) for corner in corners])
    assert [branch.ends for branch in diagram.branches] == [("closed", "closed")]


@pytest.mark.parametrize(
    "equations",
    [
        {"x": "x*(p - 0.301 - x)", "y": "y*(p - 0.304 - y)"},
        {"x": "x*(p - 0.301 - x)", "y": "y*(0.304 - p - y)"},
        {"x": "x*((p - 0.301)*(p - 0.304) - x)", "y": "-y"},
    ],
)
def test_trace_branch_resolves_two_branch_points_within_one_step(equations):
    model = Model(equations, {"p": -1}, dict.fromkeys("xy", (-1, 1)))
    points = trace_branch(model, RANGES, {"x": 0, "y": 0}).special_points
    assert [(point.type, point.parameters["p"]) for point in points] == [
        ("branch", pytest.approx(value, abs=1e-12)) for value in (0.301, 0.304)
    ]
