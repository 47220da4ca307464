"""Tests of the compiled learning rule against a reference implementation of the paper and its mean field."""

import functools
import math
import random

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.integrate import solve_ivp
from scipy.special import expit

import dynsys
from dynsys import InputError

WEIGHTS = np.array([[0, 5, 1, 0], [1, 0, 0, 3], [2, 1, 0, 7], [0, 1, 1, 0]], float)
GROUPS = ["a", "a", "b", "b"]
SMALL_NETWORK = dynsys.read_network(sparse.csr_array(WEIGHTS), GROUPS, directed=True)
AGENT_PARAMETERS = {
    "learning_rate": [0.5, 0.3, 0.4, 0.6],
    "beta": [2, 3, 1, 4],
    "cost": [0.1, 0, -0.1, 0.2],
    "first_value": [0.3, -0.2, 0, 0.1],
}


def simulate_reference_agents(rounds, everyone_learns, rng):
    """Return the agents' values after `rounds` rounds, by a literal implementation of the paper's equations 1 to 3."""
    values = list(AGENT_PARAMETERS["first_value"])

    def sample_expression(i):
        return rng.random() < 1 / (1 + math.exp(-AGENT_PARAMETERS["beta"][i] * values[i]))

    for _ in range(rounds * 4):
        i = rng.randrange(4)
        if sample_expression(i) or everyone_learns:
            (j,) = rng.choices(range(4), WEIGHTS[i].tolist())
            reward = -AGENT_PARAMETERS["cost"][i]
            if sample_expression(j):
                reward += 1 if GROUPS[i] == GROUPS[j] else -1
            values[i] += AGENT_PARAMETERS["learning_rate"][i] * (reward - values[i])
    return values


@pytest.mark.parametrize("everyone_learns", [False, True])
def test_compiled_rule_matches_reference_in_distribution(everyone_learns):
    rng, run_count = random.Random(0), 1500
    expected = np.array([simulate_reference_agents(4, everyone_learns, rng) for _ in range(3 * run_count)])
    options = {"rounds": 4, "everyone_learns": everyone_learns, **AGENT_PARAMETERS}
    actual = np.array([dynsys.simulate_agents(SMALL_NETWORK, seed=seed, **options).values for seed in range(run_count)])
    for projection in [*np.eye(4), [1, 1, -1, -1]]:  # each agent's marginal, and a contrast for their covariance
        ks_result = stats.ks_2samp((actual @ projection).round(9), (expected @ projection).round(9), method="asymp")
        assert ks_result.pvalue > 0.001


def evaluate_equation_7(values, gamma, delta=2):
    p1, p2 = expit(8 * np.asarray(values))
    return np.array([(gamma * p1 - p2) / (gamma + 1), (delta * p2 - p1) / (delta + 1)]) - values


@functools.cache
def build_paper_network(gamma, minority_size):
    sizes, between_probability = [minority_size, 2 * minority_size], 0.05
    within_probabilities = [
        gamma * between_probability * sizes[1] / (sizes[0] - 1),
        2 * between_probability * sizes[0] / (sizes[1] - 1),
    ]
    return dynsys.block_model(
        sizes, [[within_probabilities[0], between_probability], [between_probability, within_probabilities[1]]]
    )


@pytest.mark.parametrize("everyone_learns", [False, True])
@pytest.mark.parametrize(
    ("gamma", "initial_state"),
    [
        (2, (0.6, -0.2)),
        pytest.param(0.5, (-0.6, 0.6), marks=pytest.mark.slow),
        *(pytest.param(2, initial_state, marks=pytest.mark.slow) for initial_state in [(-0.2, 0.6), (0.35, 0.35)]),
        *(pytest.param(4, initial_state, marks=pytest.mark.slow) for initial_state in [(0.7, -0.2), (0.6, 0.35)]),
    ],
)
def test_group_means_converge_to_figure_1_stable_equilibria(gamma, initial_state, everyone_learns):
    if gamma == 0.5 and not everyone_learns:  # p1 = 0.005, so learning is 200 times slower
        duration, refinement_levels = 400, [(30, 0.4, 8), (400, 0.05, 1)]
    else:
        duration, refinement_levels = (6 if everyone_learns else 20), [(50, 0.2, 8), (2400, 0.005, 1)]
    expected = solve_ivp(lambda _, q: evaluate_equation_7(q, gamma), (0, 300), initial_state, rtol=1e-9).y[:, -1]

    def compute_error(minority_size, learning_rate, seed):
        time_series = dynsys.simulate_agents(
            build_paper_network(gamma, minority_size),
            rounds=round(duration / learning_rate),
            learning_rate=learning_rate,
            first_value=initial_state,
            seed=seed,
            everyone_learns=everyone_learns,
        ).course
        return np.abs(time_series.value[-1] - expected).max()

    errors = [
        np.mean([compute_error(size, learning_rate, seed) for seed in range(seed_count)])
        for size, learning_rate, seed_count in refinement_levels
    ]
    assert errors[1] < min(0.03, errors[0] / 2)


@pytest.mark.parametrize("everyone_learns", [False, True])
def test_time_series_matches_mean_field_trajectory(everyone_learns):
    def compute_right_hand_side(_, values):
        return evaluate_equation_7(values, 0.5) * (1 if everyone_learns else expit(8 * values))

    time_series = dynsys.simulate_agents(
        build_paper_network(0.5, 1200), rounds=500, learning_rate=0.01, everyone_learns=everyone_learns
    ).course
    expected = solve_ivp(compute_right_hand_side, (0, 5), [0, 0], t_eval=0.01 * time_series.round, rtol=1e-8).y.T
    assert np.abs(time_series.value - expected).max() < 0.02


@settings(max_examples=60)
@given(st.lists(st.sampled_from([1, 2, 0.5]) | st.floats(1e-6, 1e6), min_size=1, max_size=12))
def test_alias_table_probabilities_are_proportional_to_weights(weights):
    neighbor_count = len(weights)
    star_edges = pandas.DataFrame({"source": neighbor_count, "target": range(neighbor_count), "weight": weights})
    network = dynsys.read_network(star_edges, [0] * (neighbor_count + 1), directed=True)
    probabilities = np.zeros(neighbor_count)
    for neighbor, (threshold, alias) in zip(network.neighbours, network.aliases.tolist(), strict=True):
        probabilities[neighbor] += threshold / neighbor_count
        probabilities[alias] += (1 - threshold) / neighbor_count
    assert probabilities == pytest.approx(np.array(weights) / sum(weights), abs=1e-7)


@pytest.mark.parametrize("everyone_learns", [False, True])
def test_response_counts_match_joint_expression_probabilities(everyone_learns):
    rounds = 100_000
    options = AGENT_PARAMETERS | {"learning_rate": 0, "everyone_learns": everyone_learns}
    run = dynsys.simulate_agents(SMALL_NETWORK, rounds=rounds, **options)
    p = expit(np.multiply(AGENT_PARAMETERS["beta"], AGENT_PARAMETERS["first_value"]))
    expected_by_pair = np.outer(p, p) * WEIGHTS / WEIGHTS.sum(axis=1, keepdims=True) * rounds / 2
    expected = expected_by_pair.reshape(2, 2, 2, 2).sum(axis=(1, 3))
    assert (np.abs(run.answers - expected) < 4 * np.sqrt(expected)).all()
    within_group_fraction = expected.trace() / expected.sum()
    assert run.share_within_groups.interactions == pytest.approx(within_group_fraction, abs=0.01)


def test_run_is_reproducible_consistent_and_read_only():
    run, same_seed_run, other_seed_run = (dynsys.simulate_agents("social-feedback", seed=seed) for seed in (1, 1, 2))
    assert run.to_dict() == same_seed_run.to_dict() != other_seed_run.to_dict()
    means = run.to_frame().groupby("group")[["value", "expression_rate"]].mean()
    assert np.allclose(means, [(group.value, group.expression_rate) for group in run.groups], atol=1e-10)
    assert run.course.round[[0, -1]].tolist() == [0, 1000]
    with pytest.raises(ValueError, match="read-only"):
        run.values[0] = 0


def test_per_group_and_per_agent_cost_formats_agree():
    nodes = pandas.DataFrame({"id": range(4), "group": GROUPS, "Price": [0, 0, 0.2, 0.2]})
    costs = [{"b": 0.2}, [0, 0.2], [0, 0, 0.2, 0.2], {2: 0.2, 3: 0.2}, nodes["Price"], "price"]
    adjacency = sparse.csr_array(WEIGHTS)
    final_values = [dynsys.simulate_agents(adjacency, nodes, rounds=9, cost=cost).values.tolist() for cost in costs]
    assert final_values == [final_values[0]] * len(costs)
    assert final_values[0] != dynsys.simulate_agents(adjacency, nodes, rounds=9, cost=0.2).values.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": 0}, "`rounds` must be an integer"),
        ({"seed": -1}, "`seed` must be an integer"),
        ({"learning_rate": 2}, "between 0 and 1"),
        ({"cost": math.nan}, "`cost` must lie"),
        ({"beta": [1, 2, 3]}, "3 values, but the network has 2 groups and 4 agents"),
        ({"beta": {"A": 1}}, "Did you mean 'a'"),
        ({"groups": GROUPS}, "already defines its groups"),
        ({"game": dynsys.Model({"x": "-x"}, {}, {"x": (0, 1)})}, "cannot drive agents"),
    ],
)
def test_invalid_simulation_options_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        dynsys.simulate_agents(SMALL_NETWORK, **options)
