"""Runge-Kutta steps, sign-invariant states and Lyapunov ellipsoids."""

import math

import numpy as np
import pytest

from continuation.expression.evaluation import evaluate_outputs
from continuation.integration import runge_kutta, trapping_regions
from dynsys import Model, find_equilibria, load


def build_ode_system(model):
    return runge_kutta.build_ode_system(model.problem().program, model.problem().box)


@pytest.mark.parametrize(("is_stiff", "expected_order"), [(False, 5), (True, 4)])
def test_steps_converge_at_the_theoretical_order(is_stiff, expected_order):
    # In polar coordinates r' = r - r^3 and the angle grows at rate 1.
    equations = {"x": "x - y - x*(x^2 + y^2)", "y": "x + y - y*(x^2 + y^2)"}
    ode_system = build_ode_system(Model(equations, {}, {"x": (-2, 2), "y": (-20, 20)}))
    expected = np.array([math.cos(1), math.sin(1)]) / math.sqrt(1 + 3 * math.exp(-2))

    def compute_error(step_count):
        workspace = runge_kutta.allocate_workspace(ode_system)
        runge_kutta.start_integration(ode_system, workspace, np.array([0.5, 0.0]))
        for _ in range(step_count):
            runge_kutta.attempt_step(ode_system, workspace, 1 / step_count, is_stiff)
            runge_kutta.accept_step(workspace)
        return np.linalg.norm(workspace.state - expected)

    assert math.log2(compute_error(32) / compute_error(64)) == pytest.approx(expected_order, abs=0.4)


def test_only_states_invariant_at_zero_are_sign_invariant():
    equations = {"x": "x*(1 - y)", "y": "x - y", "z": "-sqrt(z)"}
    ode_system = build_ode_system(Model(equations, {}, dict.fromkeys(equations, (0, 2))))
    assert ode_system.is_sign_invariant.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("social-feedback", {}), ("morris-lecar", {"Iext": 80}), ("ab", {"D": 0.1})],
)
def test_lyapunov_function_decreases_throughout_the_trapping_region(name, parameters):
    model = load(name).with_parameters(**parameters)
    ode_system, rng = build_ode_system(model), np.random.default_rng(0)
    stable_states = [
        np.array([*equilibrium.state.values()]) for equilibrium in find_equilibria(model) if equilibrium.stable
    ]
    assert stable_states
    for center in stable_states:
        shape_matrix = trapping_regions.find_lyapunov_ellipsoid(ode_system, center)
        unit_ball_points = rng.normal(size=(2000, 2))
        unit_ball_points *= rng.random((2000, 1)) ** 0.2 / np.linalg.norm(unit_ball_points, axis=1, keepdims=True)
        rates = evaluate_outputs(
            ode_system.program, center + np.linalg.solve(shape_matrix, unit_ball_points.T).T * ode_system.width
        )
        assert ((rates / ode_system.width @ shape_matrix.T * unit_ball_points).sum(axis=1) < 0).all()
