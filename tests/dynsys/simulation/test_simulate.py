"""Accuracy, termination and solver selection of `simulate`."""

import json
import math

import numpy as np
import pytest
from scipy.stats import poisson

from dynsys import InputError, Model, simulate


def build_scalar_model(rate, bounds=(0, 2)):
    return Model({"x": rate}, {}, {"x": bounds})


def to_strict_json(result):
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_logistic_growth_is_equally_accurate_at_any_scale(scale):
    model = Model({"x": "x*(1 - x/K)"}, {"K": scale}, {"x": (0, 2 * scale)})
    result = simulate(model, {"x": scale / 10}, duration=12)
    assert result.reason is None
    assert (result.time[0], result.time[-1]) == (0, 12)
    np.testing.assert_allclose(result.state["x"], scale / (1 + 9 * np.exp(-result.time)), rtol=1e-7)


@pytest.mark.parametrize("scale", [1e-15, 1.0, 1e15])
def test_model_without_bounds_uses_initial_values_at_any_scale(scale):
    model = Model({"x": "-x", "y": "x - y"}, {"K": scale}, initial={"x": "K"})
    result = simulate(model, duration=5)
    expected = scale * result.time * np.exp(-result.time)
    np.testing.assert_allclose(result.state["y"], expected, rtol=1e-7, atol=1e-9 * scale)
    assert simulate(model, {"y": scale}, duration=1).at(0) == {"x": scale, "y": scale}


def test_oscillator_has_accurate_phase_and_dense_output():
    model = Model({"x": "v", "v": "-x"}, {}, {"x": (-2, 2), "v": (-2, 2)})
    result = simulate(model, {"v": 0, "x": 1}, duration=200)
    np.testing.assert_allclose(result.state["x"], np.cos(result.time), atol=1e-6)
    assert 0 < np.diff(result.time).min() <= np.diff(result.time).max() <= 0.2 + 1e-12


def test_stiff_model_takes_few_steps():
    model = Model({"x": "-x", "y": "1e9*(x - y)"}, {}, {"x": (0, 1), "y": (0, 1)})
    result = simulate(model, {"x": 1, "y": 0}, duration=5, max_steps=3000)
    assert result.reason is None
    assert result.at(-1)["y"] == pytest.approx(math.exp(-5), rel=1e-6)


def test_tiny_positive_state_grows_at_the_exact_rate():
    result = simulate(build_scalar_model("x*(1 - x)"), {"x": 1e-30}, duration=math.log(1e30))
    assert result.at(-1)["x"] == pytest.approx(0.5, rel=1e-5)


def test_initial_rounding_residue_does_not_force_small_steps():
    model = Model({"x": "0.7 - x^2 + y", "y": "0.7 - x^2 - 5*y"}, {}, {"x": (0, 2), "y": (-1, 1)})
    result = simulate(model, {"x": 1, "y": 1e-30}, duration=1000, max_steps=3000)
    assert result.reason is None
    assert result.at(-1) == pytest.approx({"x": math.sqrt(0.7), "y": 0}, abs=1e-9)


def test_trajectory_may_leave_the_bounds():
    assert simulate(build_scalar_model("1"), {"x": 0}, duration=50).at(-1)["x"] == pytest.approx(50)


@pytest.mark.parametrize(
    ("rate", "expected_time", "message"),
    [
        ("x^2", 1, "blows up"),  # x = 1/(1 - t)
        ("-1/x", 0.5, "unbounded"),  # x^2 = 1 - 2t
        ("-1 - sqrt(x)", 2 - 2 * math.log(2), "undefined"),  # the integral of 1/(1 + sqrt(x))
    ],
)
def test_singularity_terminates_at_the_exact_time_with_a_reason(rate, expected_time, message):
    result = simulate(build_scalar_model(rate), {"x": 1}, duration=10)
    assert result.time[-1] == pytest.approx(expected_time, rel=1e-6)
    assert message in to_strict_json(result)["reason"]
    assert message in result.summary()


def test_decay_to_the_domain_boundary_does_not_terminate():
    result = simulate(build_scalar_model("-x - x^2.5"), {"x": 1}, duration=1000)
    assert result.reason is None
    assert result.at(-1)["x"] == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize(
    ("equations", "expected_time"),
    [
        ({"x": "-sign(x)"}, 1),
        ({"x": "1 - 3*heaviside(x - 0.5)", "y": "1"}, 0.25),
        ({"x": "if(x > y, -1, 2)", "y": "1"}, 0.5),
    ],
)
def test_chattering_terminates_the_trajectory_immediately(equations, expected_time):
    result = simulate(Model(equations), {"x": 1}, duration=10)
    assert "discontinu" in result.reason
    assert result.time[-1] == pytest.approx(expected_time, rel=1e-3)
    assert len(result.time) < 5000


def test_crossing_a_discontinuity_does_not_terminate():
    result = simulate(Model({"x": "v", "v": "-sign(x)"}), {"x": 0.5}, duration=400)
    assert result.reason is None
    assert result.at(-1) == pytest.approx({"x": 0.5, "v": 0}, abs=1e-3)  # the period is 4


@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        ("heaviside(t - 700.3)*heaviside(700.32 - t)", 0.02),
        ("exp(-((t - 612.3)/0.01)^2)", 0.01 * math.sqrt(math.pi)),
        ("mod(t, 100) > 99.9", 1),
    ],
)
def test_short_pulse_is_not_skipped(pulse, area):
    assert simulate(Model({"x": pulse}), duration=1000).at(-1)["x"] == pytest.approx(area, 1e-5)


def test_initial_time_is_used_and_auxiliary_quantities_are_exported():
    model = Model({"x": "t"}, initial={"t": 2}, auxiliary={"gap": "t^2/2 - x", "size": "log(x)"})
    result = simulate(model, duration=3)
    assert (result.time[0], result.time[-1]) == (2, 5)
    np.testing.assert_allclose(result.auxiliary["gap"], 2)
    assert to_strict_json(result)["auxiliary"]["size"][0] is None
    assert list(result.to_frame()) == ["time", "x", "gap", "size"]
    assert "gap" in repr(result)


def test_large_stiff_model_is_integrated_with_sparse_algebra():
    state_count = 2000
    mode = np.sin(np.pi * np.arange(1, state_count + 1) / (state_count + 1))

    def evaluate_heat_equation(t, u):
        return np.diff(np.concatenate([[0], u, [0]]), 2) * (state_count + 1) ** 2

    result = simulate(Model.from_function(evaluate_heat_equation, initial=mode), duration=0.1)
    decay_rate = (2 * (state_count + 1) * math.sin(math.pi / (2 * state_count + 2))) ** 2
    np.testing.assert_allclose(list(result.at(-1).values()), mode * math.exp(-decay_rate / 10), 1e-6)


def test_large_model_switches_to_implicit_steps_when_stiff():
    decay_rates = np.linspace(1, 3, 150)
    equations = {f"x{k}": f"-{decay_rate}*x{k} + 1" for k, decay_rate in enumerate(decay_rates)}
    for duration, max_steps in ((10, 100), (1e7, 500)):  # an explicit solver alone needs 5e6 steps
        result = simulate(Model(equations), duration=duration, max_steps=max_steps)
        assert result.reason is None
        expected = -np.expm1(-np.outer(decay_rates, result.time)) / decay_rates[:, None]
        np.testing.assert_allclose(list(result.state.values()), expected, atol=1e-8)


def test_stiffness_is_detected_when_accuracy_limits_explicit_steps():
    equations = {f"x{k}": f"-1000*(x{k} - cos(t))" for k in range(120)}
    result = simulate(Model(equations), duration=10, max_steps=3000)  # an explicit solver needs 7,500 steps
    assert result.reason is None
    t = result.time
    expected = (np.cos(t) + 1e-3 * np.sin(t) - np.exp(-1000 * t)) / (1 + 1e-6)
    np.testing.assert_allclose(result.state["x0"], expected, rtol=0, atol=1e-8)


def test_large_model_is_accurate_between_steps():
    state_count = 120
    equations = {f"x{k}": f"x{(k - 1) % state_count} - 2*x{k} + x{(k + 1) % state_count}" for k in range(state_count)}
    initial_state = np.random.default_rng(1).random(state_count)
    result = simulate(Model(equations), dict(zip(equations, initial_state, strict=True)), duration=100)
    decay_rates = 4 * np.sin(np.pi * np.arange(state_count) / state_count) ** 2
    expected = np.fft.ifft(np.fft.fft(initial_state) * np.exp(-np.outer(result.time, decay_rates))).real
    np.testing.assert_allclose(list(result.state.values()), expected.T, rtol=0, atol=1e-9)


def test_decay_in_a_large_model_does_not_overshoot_zero():
    equations = {f"x{k}": f"-{k}*x{k}" for k in range(1, 121)}
    result = simulate(Model(equations), dict.fromkeys(equations, 1), duration=10)
    states = np.array(list(result.state.values()))
    expected = np.exp(-np.outer(range(1, 121), result.time))
    np.testing.assert_allclose(states, expected, rtol=0, atol=1e-9)
    assert states.min() > -1e-12


def test_forced_network_with_lu_fill_in_stays_explicit(monkeypatch):
    monkeypatch.setattr(
        "dynsys.simulation.scipy_integrator.BDF.step", lambda _: pytest.fail("The integrator switched to BDF.")
    )
    state_count = 1500
    sources = np.random.default_rng(0).integers(state_count, size=(state_count, 4))
    equations = {f"x{k}": f"cos(t) - 8*x{k} + x{a} + x{b} + x{c} + x{d}" for k, (a, b, c, d) in enumerate(sources)}
    result = simulate(Model(equations), duration=150)  # over 1,000 steps
    assert result.reason is None
    t = result.time
    expected = (4 * np.cos(t) + np.sin(t) - 4 * np.exp(-4 * t)) / 17
    np.testing.assert_allclose(result.state["x0"], expected, rtol=0, atol=1e-8)


def test_fine_mesh_at_equilibrium_takes_long_steps():
    state_count, coupling = 400, 250_000
    equations = {
        f"x{k}": f"0.3 - x{k} + {coupling}*(x{max(k - 1, 0)} - 2*x{k} + x{min(k + 1, state_count - 1)})"
        for k in range(state_count)
    }
    mode = np.cos(np.pi * (np.arange(state_count) + 0.5) / state_count)  # an eigenvector of the diffusion
    result = simulate(Model(equations), dict(zip(equations, mode + 1, strict=True)), 1000, 2000)
    assert result.reason is None
    decay_rate = 1 + 4 * coupling * np.sin(np.pi / (2 * state_count)) ** 2
    expected = 0.3 + 0.7 * np.exp(-result.time) + np.outer(mode, np.exp(-decay_rate * result.time))
    np.testing.assert_allclose(list(result.state.values()), expected, atol=1e-8)


def test_front_tail_may_decay_to_the_smallest_float():
    equations = {"x0": "-x0"} | {f"x{k}": f"x{k - 1} - x{k}" for k in range(1, 500)}
    result = simulate(Model(equations, initial={"x0": 1}), duration=10)
    assert result.reason is None
    np.testing.assert_allclose(list(result.at(-1).values()), poisson.pmf(range(500), 10), atol=1e-10)


def test_max_steps_terminates_the_trajectory():
    model = Model({"x": "v", "v": "-x"}, {}, {"x": (-2, 2), "v": (-2, 2)})
    result = simulate(model, {"x": 1, "v": 0}, duration=1e12, max_steps=200)
    assert "200 steps" in result.reason


def test_result_is_read_only_and_keeps_a_state_named_time():
    result = simulate(Model({"time": "2"}, {}, {"time": (0, 1)}), {"time": 0}, duration=1)
    with pytest.raises(ValueError, match="read-only"):
        result.state["time"][0] = 1
    assert result.to_frame().iloc[-1].to_dict() == pytest.approx({"time_": 1, "time": 2})


@pytest.mark.parametrize("duration", [0, -1, math.nan, math.inf, "long"])
def test_invalid_duration_raises_input_error(duration):
    with pytest.raises(InputError, match="duration"):
        simulate(build_scalar_model("-x"), {"x": 1}, duration=duration)


def test_initial_condition_outside_the_domain_raises_input_error():
    with pytest.raises(InputError, match="undefined at the initial condition x = 0"):
        simulate(build_scalar_model("log(x)"), {"x": 0})
