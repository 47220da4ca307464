"""Tipping and basin fractions with stable cycles, mostly in models that are solvable in polar coordinates."""

import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.integrate import solve_ivp

import dynsys
import figures
from dynsys import Model, basin_shares, tipping

SQUARE_BOUNDS = {"x": (-2, 2), "y": (-2, 2)}


def build_polar_model(growth_rate, parameters, angular_velocity="1"):
    """Return a planar model with r' = `growth_rate` * r; the expressions may use s = r^2."""
    definitions = {"s": "x^2 + y^2", "g": growth_rate, "w": angular_velocity}
    return Model({"x": "g*x - w*y", "y": "g*y + w*x"}, parameters, SQUARE_BOUNDS, definitions=definitions)


# Cycles at s^2 - s = p: they emerge unstable from the Hopf point at p = 0 and fold at p = -1/4.
SUBCRITICAL = build_polar_model("p + s - s^2", {"p": -0.16})


@pytest.fixture(scope="module")
def subcritical_result():
    return tipping(SUBCRITICAL, {"p": (-0.5, 0.5)})


def test_equilibrium_tips_to_cycle_at_subcritical_hopf(subcritical_result):
    (state,) = subcritical_result.states
    assert state.push.distance == pytest.approx(0.2**0.5, 1e-4)
    assert state.push.leads_to.period == pytest.approx(2 * math.pi, 1e-5)
    (tipping_point,) = state.losses
    assert (tipping_point.type, tipping_point.value) == ("hopf", pytest.approx(0, abs=1e-9))
    assert [limit_set.kind for limit_set in tipping_point.falls_to] == ["oscillates"]


def test_cycle_has_return_time_perturbation_and_tipping_point(subcritical_result):
    (cycle,) = subcritical_result.cycles
    assert cycle.return_time == pytest.approx(1 / (4 * 0.8**2 - 2 * 0.8), 1e-5)
    assert cycle.push.distance == pytest.approx(0.8**0.5 - 0.2**0.5, 1e-3)
    assert math.hypot(*cycle.push.origin.values()) == pytest.approx(0.8**0.5, 1e-3)
    (tipping_point,) = cycle.losses
    assert (tipping_point.type, tipping_point.value) == ("cycle_fold", pytest.approx(-0.25, abs=1e-7))
    assert [dict(limit_set.state) for limit_set in tipping_point.falls_to] == [{"x": 0, "y": 0}]
    assert subcritical_result.to_frame()["label"].tolist() == ["state 1", "cycle 1"]


def test_downward_sweep_traces_cycle_to_its_fold(subcritical_result):
    assert [[(point.type, round(point.value, 7)) for point in sweep.losses] for sweep in subcritical_result.sweeps] == [
        [("hopf", 0)],
        [("cycle_fold", -0.25)],
    ]
    frame = subcritical_result.sweep_frame().dropna()
    radius = np.sqrt(0.5 + np.sqrt((0.25 + frame["p"]).clip(0)))
    assert frame["x_max"].tolist() == pytest.approx(radius.tolist(), abs=1e-3)
    assert frame.groupby("sweep")["p"].min().to_dict() == pytest.approx({"up": 0.001, "down": -0.25})
    labels = [regime.label for regime in subcritical_result.diagram.regimes]
    assert labels == ["monostable", "steady or oscillating", "oscillating"]


def test_result_with_cycles_is_saved_and_plotted(subcritical_result, tmp_path):
    loaded = dynsys.load_result(subcritical_result.save(tmp_path / "swept.dynsys"))
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(subcritical_result.to_dict())
    ax = figures.plot(loaded, Figure().add_subplot())
    jumps = [(*annotation.xyann, *annotation.xy) for annotation in ax.texts if not annotation.get_text()]
    assert np.ravel(jumps) == pytest.approx([0, 0, 0, 1, -0.25, 0.5**0.5, -0.25, 0], abs=2e-3)


@pytest.mark.parametrize(
    ("model", "kind", "value"),
    [
        (build_polar_model("p - s", {"p": 0.5}), "hopf", 0),
        # On the unit circle the angle obeys a' = p - sin a, which first has an equilibrium at p = 1.
        (build_polar_model("1 - s", {"p": 1.5}, angular_velocity="p - y"), "infinite_period", 1),
        # These cycles, at (s - 1)^2 = p, are not connected to a Hopf point.
        (build_polar_model("p - (s - 1)^2", {"p": 0.25}), "cycle_fold", 0),
    ],
)
def test_cycle_tipping_points_are_classified_and_located(model, kind, value):
    result = tipping(model, {"p": (value - 0.3, value + 0.6)})
    (tipping_point,) = result.cycles[0].losses
    assert (tipping_point.type, tipping_point.direction) == (kind, -1)
    assert tipping_point.value == pytest.approx(value, abs=1e-7)
    assert {limit_set.kind for limit_set in tipping_point.falls_to} == {"equilibrium"}


def test_critical_perturbation_is_minimized_over_phase():
    # Doubling the bounds of y halves scaled distances in y, so the circles are closest where |y| is largest.
    model = build_polar_model("-(s - 1)*(s - 2.25)", {}).with_bounds(y=(-4, 4))
    (cycle,) = tipping(model).cycles
    assert cycle.push.size == pytest.approx(0.5 / 8, 1e-3)
    assert abs(cycle.push.origin["y"]) == pytest.approx(1.5, 0.01)
    assert cycle.return_time == pytest.approx(1 / (2 * 2.25 * 1.25), 1e-4)


@pytest.mark.parametrize("ranges", [None, {"p": (-0.5, 0.5)}])
def test_cycles_with_equal_periods_have_distinct_return_times(ranges):
    growth_rate = "-0.01*(s - 1)*(s - 4)*(s - 9)"
    model = build_polar_model("p" + growth_rate, {"p": 0}) if ranges else build_polar_model(growth_rate, {})
    result = tipping(model.with_bounds(x=(-4, 4), y=(-4, 4)), ranges)
    return_times = {round(max(cycle.orbit.state["x"])): cycle.return_time for cycle in result.cycles}
    assert return_times == pytest.approx({1: 1 / (2 * 0.24), 3: 1 / (2 * 9 * 0.4)}, 1e-4)  # -1 / (2 s g'(s))


def build_cylindrical_model(z_equation, growth_rate):
    """Return a model with r' = `growth_rate` * r in the (x, y) plane and z' = `z_equation`."""
    equations = {"x": "g*x - y", "y": "g*y + x", "z": z_equation}
    return Model(equations, {"p": 1}, SQUARE_BOUNDS | {"z": (-1, 4)}, definitions={"g": growth_rate})


def test_nearby_cycles_have_distinct_return_times():
    model = build_cylindrical_model("-10*z*(z - 0.1)*(z - 0.3)", "p - x^2 - y^2")
    result = tipping(model, {"p": (-1, 2)})
    return_times = {round(cycle.orbit.at(0)["z"], 1): cycle.return_time for cycle in result.cycles}
    assert return_times == pytest.approx({0: 1 / 0.3, 0.3: 1 / 0.6}, 1e-4)


def test_numerically_zero_multiplier_gives_nan_return_time():
    (cycle,) = tipping(build_cylindrical_model("-30*z", "30*(p - x^2 - y^2)"), {"p": (0.9, 1.1)}).cycles
    assert math.isnan(cycle.return_time)


def test_relaxation_cycle_return_time_matches_liouville_formula():
    def evaluate_right_hand_side(_, state):
        x, y, _ = state
        return [50 * (y - x**3 / 3 + x), -x / 50, 50 * (1 - x**2)]  # the last component is the divergence

    options = {"method": "LSODA", "rtol": 1e-10, "atol": 1e-12, "events": lambda _, state: state[0]}
    solution = solve_ivp(evaluate_right_hand_side, (0, 250), [2, 0, 0], **options)
    period, log_multiplier = (x[-1] - x[-3] for x in (solution.t_events[0], solution.y_events[0][:, 2]))
    model = Model({"x": "p*(y - x^3/3 + x)", "y": "-x/p"}, {"p": 50}, SQUARE_BOUNDS | {"x": (-3, 3)})
    (cycle,) = tipping(model, {"p": (45, 55)}).cycles
    assert cycle.return_time == pytest.approx(-period / log_multiplier, 1e-3)


def test_sweep_traces_cycle_family_with_narrow_basin():
    # Unstable cycles at r^2 = 1 +- 0.004 bound the basin of the stable cycle, which loses stability at p = 0.
    model = build_polar_model("-(s - 1)*(p*0.004^2 - (s - 1)^2)*2000/(1 + 2000*(s - 1)^2)", {"p": 1})
    up_sweep, _ = tipping(model, {"p": (1, 2)}, {"x": 1, "y": 0}).sweeps
    (segment,) = up_sweep.legs
    assert segment.swing.maximum["x"] == pytest.approx(1, 1e-6) and segment.parameter[-1] == 2


def test_basin_fractions_jump_at_fold_of_cycles():
    result = basin_shares(SUBCRITICAL, {"p": (-0.5, 0.5)}, points=3, samples=1000)
    assert result.values == pytest.approx([-0.5, -0.251, -0.249, -0.001, 0.001, 0.5])
    inner_fraction = math.pi * (0.5 - 0.001**0.5) / 16  # the fraction of the area inside the unstable cycle
    assert result.shares["oscillating"][:3] == pytest.approx([0, 0, 1 - inner_fraction], abs=0.03)
    assert result.diagram.regimes[1].label == "steady or oscillating"


def test_closed_orbits_around_center_are_not_attractors():
    result = tipping(build_polar_model("0", {"p": 1}, angular_velocity="p"), {"p": (1, 2)})
    assert not result.attractors and not any(sweep.legs for sweep in result.sweeps)
    assert result.sweeps[1].last_state.kind == "oscillates"
