"""Basins of attraction, their boundaries and basin fractions."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp
from scipy.special import expit

import dynsys
from dynsys import InputError, Model, basin_shares, basins

BISTABLE_1D = Model({"x": "-(x + 1)*(x - a)*(x - 2)"}, {"a": 0.2}, {"x": (-2, 3)})
SQUARE_BOUNDS = {"x": (-2, 2), "y": (-2, 2)}
# u = x - y^2/2 obeys u' = u - u^3, so the basin boundary is the parabola x = y^2/2.
PARABOLIC_BOUNDARY = Model({"x": "u - u^3 - y^2", "y": "-y"}, {}, SQUARE_BOUNDS, definitions={"u": "x - y^2/2"})


def get_fractions_by_kind(result):
    return {basin.destination.kind: basin.share for basin in result.basins}


def evaluate_social_feedback(_, q):
    p1, p2 = expit(8 * q.reshape(2, -1))
    return np.concatenate([(2.1 * p1 - p2) / 3.1, (2 * p2 - p1) / 3]) - q


def evaluate_duffing(_, state):
    x, y = state.reshape(2, -1)
    return np.concatenate([y, x - x * x * x - 0.15 * y])


def evaluate_lorenz(_, state):
    x, y, z = state.reshape(3, -1)
    return np.concatenate([10 * (y - x), x * (10 - z) - y, x * y - 8 / 3 * z])


@pytest.mark.parametrize(
    ("model", "right_hand_side", "duration"),
    [
        (dynsys.load("social-feedback").with_parameters(gamma=2.1), evaluate_social_feedback, 150),
        pytest.param(
            Model({"x": "y", "y": "x - x^3 - 0.15*y"}, {}, SQUARE_BOUNDS),
            evaluate_duffing,
            150,
            marks=pytest.mark.slow,
        ),
        pytest.param(dynsys.load("lorenz").with_parameters(rho=10), evaluate_lorenz, 30, marks=pytest.mark.slow),
    ],
    ids=["social feedback", "duffing", "lorenz"],
)
def test_basins_agree_with_solve_ivp_at_tight_tolerance(model, right_hand_side, duration):
    result = basins(model, resolution=211)
    initial_conditions = result.to_frame().sample(3000, random_state=0)
    initial_states = initial_conditions[list(model.states)].to_numpy().T
    solution = solve_ivp(
        right_hand_side, (0, duration), initial_states.ravel(), "DOP853", [duration], rtol=1e-11, atol=1e-12
    )
    attractor_states = {limit_set.label: list(limit_set.state.values()) for limit_set in result.destinations}
    expected = np.array([attractor_states[label] for label in initial_conditions["basin"]])
    assert (np.abs(solution.y.reshape(initial_states.shape).T - expected).max(axis=1) < 0.01).mean() >= 0.999
    assert min(result.shares.values()) > 0.1


def test_1d_basin_fractions_equal_relative_interval_lengths():
    assert basins(BISTABLE_1D).shares == pytest.approx({"state 1": 2.2 / 5, "state 2": 2.8 / 5}, abs=1e-4)


def test_basin_boundary_is_the_stable_manifold():
    result = basins(PARABOLIC_BOUNDARY, ("y", "x"), resolution=101)
    y, x = np.concatenate(result.boundaries).T
    assert np.abs(x - y**2 / 2).max() < 1e-4 and (y.min(), y.max()) == pytest.approx((-2, 2), 1e-4)
    y, x = np.meshgrid(*result.grid)
    assert (result.cells == (x > y**2 / 2)).all()
    assert result.shares["state 2"] == pytest.approx(1 / 3, abs=0.005)


def test_portrait_includes_manifolds_that_reenter_the_bounds():
    # Without damping, the manifolds are the homoclinic loops y^2 = x^2 - x^4/2, which reach y = 0.707.
    model = Model({"x": "y", "y": "x - x^3"}, {}, {"x": (-2, 2), "y": (-0.5, 0.5)})
    portrait = dynsys.phase_portrait(model)
    x, y = np.concatenate(portrait.stable_manifolds).T
    assert np.abs(y**2 - x**2 + x**4 / 2).max() < 1e-3 and np.abs(y).max() < 0.5 + 1e-9
    assert (x.min(), x.max()) == pytest.approx((-(2**0.5), 2**0.5), abs=1e-3)
    assert "stable manifold" in set(portrait.to_frame()["element"])


@pytest.mark.parametrize(("stiffness", "x_scale", "y_scale"), [(1e3, 1, 1), (1e9, 1e-9, 1e6), (1e13, 1e7, 1e-5)])
def test_basins_are_correct_for_stiff_badly_scaled_models(stiffness, x_scale, y_scale):
    # x + y is the slow variable and y relaxes rapidly to x, so the basin boundary is x + y = 0.
    model = Model(
        {"X": "s*(k*(y - x) + x - x^3)", "Y": "l*k*(x - y)"},
        {"k": stiffness, "s": x_scale, "l": y_scale},
        {"X": ("-2*s", "3*s"), "Y": ("-2*l", "2*l")},
        definitions={"x": "X/s", "y": "Y/l"},
    )
    result = basins(model, resolution=20)
    x, y = np.meshgrid(result.grid[0] / x_scale, result.grid[1] / y_scale)
    off_boundary = np.abs(x + y) > 0.01
    assert (result.cells == (x + y > 0))[off_boundary].all()


def test_population_recovers_from_near_extinction():
    # x decreases by up to a factor e^-60 before y has decayed.
    model = Model({"x": "x*(1 - x - 65*y)", "y": "-y"}, {}, {"x": (0, 2), "y": (0, 1)})
    assert basins(model, resolution=12).shares == {"state 1": 1}


def test_unstable_cycle_separates_equilibrium_and_stable_cycle_basins():
    definitions = {"g": "-(x^2 + y^2 - 1)*(x^2 + y^2 - 2.25)"}
    model = Model({"x": "g*x - 3*y", "y": "g*y + 3*x"}, {}, SQUARE_BOUNDS, definitions=definitions)
    result = basins(model, resolution=80)
    assert ((result.cells == 0) == (np.hypot(*np.meshgrid(*result.grid)) < 1)).all()
    assert get_fractions_by_kind(result)["cycle"] == pytest.approx(1 - math.pi / 16, 0.01)


@pytest.mark.parametrize("damkoehler", [0.22, 0.25, 0.31, 0.3485845])
def test_stiff_reactor_converges_to_equilibrium_or_cycle(damkoehler):
    model = dynsys.load("abc").with_parameters(D=damkoehler)
    assert set(get_fractions_by_kind(basins(model, resolution=2, samples=30))) <= {"cycle", "equilibrium"}


def test_weakly_damped_focus_is_not_classified_as_cycle():
    equations = {"x": "-x/2000 - y - x*(x^2 + y^2)/50", "y": "x - y/2000"}
    assert basins(Model(equations, {}, SQUARE_BOUNDS), resolution=6).shares == {"state 1": 1}


@pytest.mark.parametrize(
    ("equation", "expected"),
    [
        ("x^2 - 1", {"equilibrium": 0.75, "escapes": 0.25}),
        ("-(x + 1)*(x - 1)*(x - 5)", {"equilibrium": 0.75, "rests": 0.25}),
        (
            "Piecewise((1, x < 0), (-(x - 1)*(x - 1.5), True))",
            {"equilibrium": 0.25, "undefined": 0.75},
        ),
        ("-x^3", {"equilibrium": 1}),
        ("sqrt(x + 1)*(1 - x)", {"equilibrium": 0.75, "undefined": 0.25}),
        ("x*(1 - x)/(x + 1)", {"equilibrium": 0.5, "undefined": 0.5}),
    ],
)
def test_initial_conditions_are_counted_by_outcome(equation, expected):
    assert get_fractions_by_kind(basins(Model({"x": equation}, {}, {"x": (-2, 2)}), resolution=40)) == expected


def test_chaotic_and_conservative_orbits_are_assigned_no_attractor():
    chaos = basins(dynsys.load("lorenz").with_parameters(rho=28), resolution=3, samples=50)
    assert get_fractions_by_kind(chaos) == {"undecided": 1} and "chaotic" in chaos.summary()
    center = Model({"x": "x*(1 - y)", "y": "y*(x - 1)"}, {}, {"x": (0, 3), "y": (0, 3)})
    assert get_fractions_by_kind(basins(center, resolution=8)) == {"oscillates": 1}


def test_initial_conditions_satisfy_the_conservation_law():
    # Trajectories converge to x = 1 if x > y initially, for any undecided fraction z.
    equations = {"x": "x*z - x*y", "y": "y*z - x*y", "z": "2*x*y - x*z - y*z"}
    model = Model(equations, {}, dict.fromkeys(equations, (0, 1)), conserved={"x + y + z": 1})
    result = basins(model, resolution=41)
    initial_conditions = result.to_frame()
    assert (initial_conditions["x"] + initial_conditions["y"] <= 1).all() and len(initial_conditions) > 800
    assert ((initial_conditions["basin"] == "state 2") == (initial_conditions["x"] > initial_conditions["y"])).all()
    assert basins(model, resolution=2, samples=4000).shares["state 2"] == pytest.approx(0.5, 0.06)
    portrait = dynsys.phase_portrait(model)
    for curves in (result.boundaries, portrait.stable_manifolds):
        x, y = np.concatenate(curves).T
        assert x == pytest.approx(y, abs=1e-6) and x.max() == pytest.approx(0.5)
    x, y = np.meshgrid(*portrait.grid)
    assert portrait.flow["x"][x + y < 1] == pytest.approx((x * (1 - x - 2 * y))[x + y < 1])


def test_missing_bounds_are_chosen_automatically():
    model = Model({"x": "x - x^3", "y": "-y"})
    result = basins(model, resolution=30)
    assert (result.cells == (result.grid[0] > 0)).all() and len(result.basins) == 2
    assert dynsys.phase_portrait(model).stable_manifolds
    distances = [state.push.distance for state in dynsys.tipping(model).states]
    assert distances == pytest.approx([1, 1], 1e-4)


def test_3d_sampling_gives_exact_intervals_for_any_worker_count():
    equations = {"a": "-a", "b": "a - b", "z": "z - z^3"}
    model = Model(equations, {}, {"a": (-1, 1), "b": (-1, 1), "z": (-1.5, 4.5)})
    result = basins(model, at={"z": 0.5}, resolution=4, workers=1)
    basin = result.basins[0]
    assert basin.low < 0.25 < basin.high and (result.cells == 1).all()
    assert (basin.low, basin.high) == pytest.approx(stats.binomtest(basin.starts, 10_000).proportion_ci())
    parallel_result = basins(model, at={"z": 0.5}, resolution=4, workers=3)
    assert json.dumps(parallel_result.to_dict(), allow_nan=False) == json.dumps(result.to_dict())


def test_fractions_match_unstable_branch_and_jump_at_folds():
    model = Model({"x": "p + x - x^3"}, {"p": 0}, {"x": (-2, 2)}, indicators={"up": "x"})
    result = basin_shares(model, {"p": (-1, 1)}, points=9, samples=4000)
    fold = 2 / 27**0.5
    expected = [float(p > 0) if abs(p) > fold else (2 - np.sort(np.roots([-1, 0, 1, p]))[1]) / 4 for p in result.values]
    assert result.share_with("up") == pytest.approx(expected, abs=0.025)
    assert np.sort(np.abs(np.abs(result.values) - fold))[3] < 0.003
    assert result.to_frame().groupby("p")["starts"].sum().eq(4000).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": ("x", "z")}, "Unknown state 'z'"),
        ({"axes": "x"}, "two different states"),
        ({"at": {"x": 1}}, "x is an axis"),
        ({"resolution": 1}, "at least 2"),
        ({"resolution": 10**6}, "too many"),
        ({"samples": 0}, "at least 1"),
        ({"max_steps": 10**9}, "at most"),
    ],
)
def test_basins_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        basins(PARABOLIC_BOUNDARY, **options)


@pytest.mark.parametrize(
    ("equation", "label", "description"),
    [
        ("x^2 - 1", "runs away", "diverges"),
        ("-(x + 1)*(x - 1)*(x - 5)", "rests elsewhere", "other equilibrium"),
        ("sqrt(x + 1)*(1 - x)", "meets undefined rates", "undefined right-hand side"),
    ],
)
def test_tables_show_descriptions_and_data_keep_labels(equation, label, description):
    result = basins(Model({"x": equation}, {}, {"x": (-2, 2)}), resolution=40)
    assert [row[0] for row in result.tables()[0].rows] == ["state 1", description]
    assert list(result.shares) == ["state 1", label]
    assert set(result.to_frame()["basin"]) == {"state 1", label}
    assert result.destinations[-1].description == "not converged"


def test_attractor_with_reserved_label_keeps_it_as_description():
    model = Model({"x": "1 - x"}, {}, {"x": (0, 2)}, indicators={"high": "x"}, regime_names={"runs away": [["high"]]})
    assert basins(model, resolution=4).destinations[0].description == "runs away"


def test_basin_shares_rejects_too_many_points():
    with pytest.raises(InputError, match="`points` must be at most 10,000"):
        basin_shares(BISTABLE_1D, {"a": (0, 1)}, points=10_001)
