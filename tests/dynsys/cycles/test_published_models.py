"""Limit cycles of published models, compared with AUTO-07p, asymptotic expansions and direct integration."""

import functools
import json
import logging
import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import dynsys
from continuation.cycles import families
from dynsys.numeric.right_hand_side import RightHandSide

PARAMETER_RANGES = {
    "ab": {"D": (0, 0.2)},
    "abc": {"D": (0, 0.4)},
    "pp2": {"q": (0, 1)},
    "lorenz": {"rho": (0, 30)},
    "tor": {"nu": (-0.9, -0.4)},
    "brusselator": {"b": (1, 4)},
    "fitzhugh-nagumo": {"Iext": (0, 2)},
    "morris-lecar": {"Iext": (0, 300)},
    "hodgkin-huxley": {"Iext": (0, 200)},
}
# From AUTO-07p, on two meshes that agree: (type, parameter value, period).
REFERENCE_BIFURCATIONS = {
    "abc": [
        ("cycle_fold", 0.21369736922, 7.6110389196),
        ("cycle_fold", 0.21190327712, 8.2892042005),
        ("cycle_fold", 0.22496206554, 6.5253105506),
    ],
    "tor": [
        ("cycle_fold", -0.58433477187, 8.4264730489),
        ("cycle_branch", -0.58702900345, 8.6896711535),
        ("cycle_fold", -0.83251414538, 19.415682764),
        ("cycle_branch", -0.8324379335, 19.636642183),
        ("torus", -0.59165019483, 8.7941517419),
        ("period_doubling", -0.61495522114, 9.2663033206),
        ("cycle_fold", -0.76040691928, 13.911914079),
        ("cycle_fold", -0.71884208341, 18.906804147),
        ("cycle_fold", -0.73163583806, 23.916835708),
    ],
    "morris-lecar": [
        ("cycle_fold", 88.293250543, 135.38614362),
        ("cycle_fold", 216.89980139, 77.929051803),
    ],
    "hodgkin-huxley": [
        ("cycle_fold", 7.8423471202, 16.713796714),
        ("cycle_fold", 7.9177854943, 20.707294193),
        ("cycle_fold", 6.2603212745, 19.895240713),
    ],
}
# Each entry is (parameter value, period).
REFERENCE_CYCLES = {
    "ab": (0.11768934826, 5.0),
    "pp2": (0.70757867244, 30.0),
    "lorenz": (13.928155102, 4.0),
    "brusselator": (4.0, 9.0436939557),
    "hodgkin-huxley": (20.0, 11.564697477),
}


@functools.cache
def compute_diagram(model_name):
    return dynsys.bifurcation_diagram(dynsys.load(model_name), PARAMETER_RANGES[model_name], cycles=True)


def build_van_der_pol_model():
    equations = {"x": "y", "y": "mu*(1 - x^2)*y - x"}
    return dynsys.Model(equations, {"mu": 1}, {"x": (-3, 3), "y": (-150, 150)})


@pytest.mark.parametrize("model_name", REFERENCE_BIFURCATIONS)
def test_cycle_bifurcations_match_auto(model_name):
    result = compute_diagram(model_name)
    for point_type, parameter_value, period in REFERENCE_BIFURCATIONS[model_name]:
        assert any(
            point.type == point_type
            and abs(point.parameters[result.parameter] - parameter_value) < 1e-6 * np.ptp(result.range)
            and abs(point.period / period - 1) < 1e-4
            for point in result.special_points
        ), (point_type, parameter_value)
    assert not any("failed" in family.ends for family in result.cycles)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("model_name", REFERENCE_CYCLES)
def test_periods_match_the_reference_values(model_name):
    parameter_value, period = REFERENCE_CYCLES[model_name]
    assert pytest.approx(period, rel=1e-5) in [
        cycle.period for cycle in compute_diagram(model_name).cycles_at(parameter_value)
    ]


@pytest.mark.parametrize("model_name", ["ab", "pp2", "lorenz"])
def test_homoclinic_termination_adds_no_cycle_bifurcations(model_name):
    result = compute_diagram(model_name)
    assert {family.ends_at for family in result.cycles} == {("hopf", "saddle")}
    assert not any(point.period for point in result.special_points)


def test_lorenz_family_terminates_at_the_homoclinic_parameter_value():
    assert compute_diagram("lorenz").cycles[0].parameters["rho"][-1] == pytest.approx(13.92656, abs=1e-5)


@pytest.mark.parametrize(
    ("model_name", "parameter_value"), [("abc", 0.2125), ("hodgkin-huxley", 10), ("lorenz", 20), ("tor", -0.616)]
)
def test_direct_integration_confirms_periodicity_and_multipliers(model_name, parameter_value):
    result = compute_diagram(model_name)
    right_hand_side = RightHandSide(result.model.with_parameters(**{result.parameter: parameter_value}))
    state_count = len(right_hand_side.width)

    def evaluate_variational_rates(time, augmented_state):
        state, fundamental_matrix = (
            augmented_state[:state_count],
            augmented_state[state_count:].reshape(state_count, state_count),
        )
        return np.append(
            right_hand_side.evaluate_rates(state), right_hand_side.evaluate_jacobian(state) @ fundamental_matrix
        )

    cycles = result.cycles_at(parameter_value)[:3]
    assert cycles
    for cycle in cycles:
        initial_state = np.array([values[0] for values in cycle.state.values()])
        augmented_state = np.append(initial_state, np.eye(state_count))
        final_state = solve_ivp(
            evaluate_variational_rates, (0, cycle.period), augmented_state, "DOP853", rtol=1e-10, atol=1e-12
        ).y[:, -1]
        assert final_state[:state_count] / right_hand_side.width == pytest.approx(
            initial_state / right_hand_side.width, abs=1e-6
        )
        expected = np.sort_complex(np.linalg.eigvals(final_state[state_count:].reshape(state_count, state_count)))
        actual = np.sort_complex(np.append(cycle.multipliers, 1))
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_canard_family_has_two_symmetric_folds():
    result = compute_diagram("fitzhugh-nagumo")
    (family,) = result.cycles
    assert family.ends_at == ("hopf", "hopf")
    first_fold, second_fold = (point for point in result.special_points if point.period)
    # The model is invariant under a reflection of v, w and Iext, the last about Iext = 0.875.
    assert first_fold.parameters["Iext"] + second_fold.parameters["Iext"] == pytest.approx(1.75, abs=2e-6)
    assert first_fold.period == pytest.approx(second_fold.period, rel=1e-4)
    assert [regime.stable for regime in result.regimes] == [1, 2, 1, 2, 1]


def test_van_der_pol_family_is_traced_to_relaxation_oscillations():
    (family,) = dynsys.bifurcation_diagram(build_van_der_pol_model(), {"mu": (1, 100)}, cycles=True).cycles
    assert family.ends == ("range", "range") and family.stable.all() and not family.special
    # Dorodnitsyn's expansion, whose next term is of order mu^(-4/3).
    expansion = (3 - 2 * math.log(2)) * 100 + 7.01432 / 100 ** (1 / 3)
    expansion -= (2 / 3 * math.log(100) + 1.3232) / 100
    assert family.period[-1] == pytest.approx(expansion, abs=100 ** (-4 / 3))
    cycle, right_hand_side = family[-1], RightHandSide(build_van_der_pol_model().with_parameters(mu=100))
    initial_state = [cycle.state["x"][0], cycle.state["y"][0]]
    solution = solve_ivp(
        lambda t, x: right_hand_side.evaluate_rates(x),
        (0, cycle.period),
        initial_state,
        "LSODA",
        rtol=1e-11,
        atol=1e-12,
    )
    assert solution.y[:, -1] == pytest.approx(initial_state, abs=1e-3)


def test_three_successive_period_doublings_are_traced():
    equations = {"x": "-y - z", "y": "x + y/5", "z": "1/5 + z*(x - c)"}
    rossler = dynsys.Model(equations, {"c": 2}, {"x": (-12, 12), "y": (-12, 12), "z": (-1, 19)})
    result = dynsys.bifurcation_diagram(rossler, {"c": (2, 4.3)}, cycles=True)
    assert [family.doublings for family in result.cycles] == [0, 1, 2, 3]
    parameter_intervals = np.diff([point.parameters["c"] for point in result.special_points if point.period])
    assert parameter_intervals[1] / parameter_intervals[2] == pytest.approx(4.669, rel=0.05)  # Feigenbaum's constant
    assert [regime.cycles for regime in result.regimes] == [1, 0]


def test_trace_cycles_traces_one_family_from_hopf_points_only():
    equilibrium_diagram = dynsys.bifurcation_diagram(dynsys.load("tor"), PARAMETER_RANGES["tor"])
    hopf_point, branch_point = equilibrium_diagram.special_points[:2]
    assert len(dynsys.trace_cycles(equilibrium_diagram, hopf_point).cycles) == 1
    with pytest.raises(dynsys.InputError, match="not at this branch"):
        dynsys.trace_cycles(equilibrium_diagram, branch_point)


def test_long_continuation_logs_progress(monkeypatch, caplog):
    monkeypatch.setattr(families, "_LOG_INTERVAL_SECONDS", 0.0)
    with caplog.at_level(logging.INFO):
        compute_diagram.__wrapped__("fitzhugh-nagumo")
    assert "Family of cycles 1:" in caplog.text
