"""Classification of trajectories by their limit sets, in SIMD batches and individually."""

import numpy as np

from continuation.integration import batch_integration, classification, runge_kutta, trapping_regions
from dynsys import Model


def build_system_and_regions(equations, *centers):
    """Return the ODE system and a small spherical trapping region around each of `centers`."""
    problem = Model(equations, {}, dict.fromkeys(equations, (-2, 2))).problem()
    regions = trapping_regions.create_empty_regions(len(equations))
    for center in centers:
        regions = regions.add_ellipsoid(np.array(center, float), 1000 * np.eye(len(equations)))
    return runge_kutta.build_ode_system(problem.program, problem.box), regions


def test_batched_trajectories_match_their_exact_solutions_and_attractors():
    # z keeps its sign, y = 1 + e^-t (y0 - 1) and x = e^-2t x0.
    ode_system, regions = build_system_and_regions({"x": "-2*x", "y": "1 - y", "z": "z - z^3"}, (0, 1, -1), (0, 1, 1))
    initial_states = np.random.default_rng(0).uniform(-2, 2, (203, 3))
    outcomes = batch_integration.classify_batch(ode_system, regions, initial_states, 500)
    assert (outcomes.outcome_codes == (initial_states[:, 2] > 0)).all()
    decay = (outcomes.final_states[:, 1] - 1) / (initial_states[:, 1] - 1)
    np.testing.assert_allclose(outcomes.final_states[:, 0], decay**2 * initial_states[:, 0], atol=1e-7)


def test_undefined_or_slow_trajectories_remain_undecided():
    ode_system, regions = build_system_and_regions({"x": "sqrt(x + 1)*(1 - x)*x^2"}, (1,))
    initial_states = np.array([[-1.5], [0.0], [1e-9], [0.5], [1.0]])
    outcomes = batch_integration.classify_batch(ode_system, regions, initial_states, 40)
    assert outcomes.outcome_codes.tolist() == [classification.UNDECIDED] * 3 + [0, 0]


def test_stiff_weak_focus_is_not_classified_as_discontinuity():
    equations = {"x": "(1 - x)/1000 + 1 - y", "y": "x - 1 + (1 - y)/1000", "z": "1e4*(x - z)"}
    ode_system, _ = build_system_and_regions(equations)
    outcomes = classification.classify_trajectories(
        ode_system, trapping_regions.create_empty_regions(3), np.array([[1.001, 1, 1]]), 100_000
    )
    assert outcomes.outcome_codes[0] == classification.OTHER_EQUILIBRIUM
    np.testing.assert_allclose(outcomes.final_states[0], 1, atol=1e-8)
