"""Predator-prey cycles with minima very close to 0, compared with SciPy's integration in log coordinates."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import dynsys


def build_predator_prey_model(gain, death_rate, capacity, upper_bound):
    equations = {"x": "x*(1 - x/K) - x*y/(1 + x)", "y": f"{gain}*x*y/(1 + x) - {death_rate}*y"}
    return dynsys.Model(equations, {"K": capacity}, dict.fromkeys("xy", (0, upper_bound)))


def integrate_reference(gain, death_rate, capacity, duration=1500):
    def evaluate_rates(time, log_state):
        x, y = np.exp(log_state)
        return [1 - x / capacity - y / (1 + x), gain * x / (1 + x) - death_rate]

    def get_log_prey(time, log_state):
        return log_state[0]

    get_log_prey.direction = 1
    return solve_ivp(evaluate_rates, (0, duration), [0, 0], "DOP853", events=get_log_prey, rtol=1e-11, atol=1e-11)


# Keyed by (gain, death_rate), then by capacity.
REFERENCE_PERIODS = {
    (0.5, 0.1): {5: 60.291643662, 7.8: 88.102292337, 9.9: 108.917735182},
    (1, 0.5): {27: 98.267462333, 59: 214.123361377},
}


@pytest.mark.slow
@pytest.mark.parametrize("coefficients", REFERENCE_PERIODS)
def test_reference_periods_match_scipy(coefficients):
    for capacity, period in REFERENCE_PERIODS[coefficients].items():
        crossing_times = integrate_reference(*coefficients, capacity).t_events[0]
        assert period == pytest.approx(crossing_times[-1] - crossing_times[-2], rel=1e-8)


@pytest.mark.parametrize(
    ("gain", "death_rate", "upper_bound", "capacity_range"),
    [(0.5, 0.1, 20, (0.1, 10)), pytest.param(1, 0.5, 100, (0.5, 60), marks=pytest.mark.slow)],
)
def test_family_spans_the_range_with_the_reference_periods(gain, death_rate, upper_bound, capacity_range):
    model = build_predator_prey_model(gain, death_rate, 4, upper_bound)
    diagram = dynsys.bifurcation_diagram(model, {"K": capacity_range}, cycles=True)
    (family,) = diagram.cycles
    assert family.ends == ("joined", "range") and family.minimum["x"].min() > 0
    assert diagram.regimes[-1].cycles == 1
    for capacity, period in REFERENCE_PERIODS[gain, death_rate].items():
        (cycle,) = diagram.cycles_at(capacity)
        assert cycle.stable and cycle.period == pytest.approx(period, rel=1e-6)
    hopf = next(point for point in diagram.special_points if point.type == "hopf")
    assert sorted(dynsys.trace_cycles(diagram, hopf).cycles[0].ends) == ["joined", "range"]


@pytest.mark.parametrize("state_order", ["xyz", "zyx"])
def test_conservation_law_may_eliminate_the_pool_or_the_prey(state_order):
    """The pool z is the conserved total minus both species, and does not appear in their equations."""
    equations = {"x": "x*(1 - x/K) - x*y/(1 + x)", "y": "0.5*x*y/(1 + x) - 0.1*y"}
    equations["z"] = f"-({equations['x']}) - ({equations['y']})"
    bounds = {"x": (0, 20), "y": (0, 20), "z": (0, 40)}
    model = dynsys.Model(
        {name: equations[name] for name in state_order},
        {"K": 4},
        {name: bounds[name] for name in state_order[:2]},
        conserved={"x + y + z": 40},
    )
    assert list(model.eliminated) == [state_order[-1]]
    diagram = dynsys.bifurcation_diagram(model, {"K": (0.1, 10)}, cycles=True)
    (family,) = diagram.cycles
    assert family.ends == ("joined", "range") and family.multipliers.shape == (len(family), 1)
    for capacity, period in REFERENCE_PERIODS[0.5, 0.1].items():
        (cycle,) = diagram.cycles_at(capacity)
        assert cycle.stable and cycle.period == pytest.approx(period, rel=1e-6)
        assert sum(cycle.state.values()) == pytest.approx(40, abs=1e-4)
    expected_log_minimum = integrate_reference(0.5, 0.1, 9.9, 400).y[0, -200:].min()
    assert np.log(cycle.minimum["x"]) == pytest.approx(expected_log_minimum, rel=1e-2)
    assert len(diagram.to_dict()["cycles"][0]["multipliers"][0]) == len(cycle.multipliers) == 1


def test_simulated_population_stays_positive_and_matches_scipy():
    trajectory = dynsys.simulate(build_predator_prey_model(0.5, 0.1, 8, 20), {"x": 1, "y": 1}, 500)
    assert trajectory.reason is None and trajectory.state["x"].min() > 0
    expected = integrate_reference(0.5, 0.1, 8, 500).y[:, -1]
    assert np.log(list(trajectory.at(-1).values())) == pytest.approx(expected, abs=1e-5)
