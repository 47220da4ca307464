"""Tests of opinion games: mean-field equations, agent simulation, predictions and TOML files."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import fsolve
from scipy.special import expit

import dynsys
from dynsys import Group, InputError, OpinionGame

GAMES_DIRECTORY = Path(__file__).parents[3] / "examples" / "games"
THREE_GROUP_GAME = OpinionGame(
    {
        "a": Group(300, {"a": 0.5, "b": 0.2, "c": 0.1}, opinion="yes", cost=0.1),
        "b": Group(400, {"b": 0.3, "c": 0.2}, opinion="yes", beta=1),
        "c": Group(500, {"c": 0.4}, rewards={"disagreement": 0.2}),
    },
    rewards={"agreement": 0.8, "disagreement": -1.5, "silence": -0.1},
    parameters={"beta": 2},
)


def compute_reference_right_hand_side(values):
    """Return the mean-field right-hand side of THREE_GROUP_GAME at `values`, computed independently of dynsys."""
    neighbor_counts = np.array([[299 * 0.5, 80, 50], [60, 399 * 0.3, 100], [30, 80, 499 * 0.4]])
    response_rewards = np.array([[0.8, 0.8, -1.5], [0.8, 0.8, -1.5], [0.2, 0.2, 0.8]])
    p = expit(np.array([2, 1, 2]) * values)
    rewards = neighbor_counts / neighbor_counts.sum(axis=1, keepdims=True) * (p * response_rewards + (1 - p) * -0.1)
    return rewards.sum(axis=1) - [0.1, 0, 0] - values


def test_mean_field_and_agents_match_reference_equilibrium():
    expected = fsolve(compute_reference_right_hand_side, np.zeros(3), xtol=1e-12)
    equilibria = dynsys.find_equilibria(pickle.loads(pickle.dumps(THREE_GROUP_GAME)))
    assert equilibria.complete and len(equilibria) == 1
    assert list(equilibria[0].state.values()) == pytest.approx(expected, abs=1e-9)
    run = dynsys.simulate_agents(THREE_GROUP_GAME, learning_rate=0.02, rounds=1500)
    assert [group.value for group in run.groups] == pytest.approx(expected, abs=0.02)
    assert list(run.nearest_equilibrium.state.values()) == pytest.approx(expected, abs=0.01)


def test_game_and_network_groups_are_matched_by_name():
    network = dynsys.block_model([5, 5], np.ones((2, 2)), names=["c", "a"])
    game_parameters = dynsys.simulate_agents(network, game=THREE_GROUP_GAME, rounds=1).setting
    assert game_parameters.names == ("a", "c")
    assert game_parameters.build_reward_table()[:, :, 1].tolist() == [[0.8, -1.5], [0.2, 0.8]]
    assert game_parameters.cost.tolist() == [0.1, 0]
    with pytest.raises(InputError, match="lacks a group of the network"):
        dynsys.simulate_agents(dynsys.block_model([5], [[1]]), game=THREE_GROUP_GAME)


def test_toml_game_matches_built_in_social_feedback_model():
    game = dynsys.load(GAMES_DIRECTORY / "likes-only.toml").with_parameters(disagreement=-1, c=0)
    actual, expected = (
        [list(equilibrium.state.values()) for equilibrium in dynsys.find_equilibria(model)]
        for model in (game, dynsys.load("social-feedback-groups"))
    )
    assert len(actual) == 5 and np.allclose(actual, expected, atol=1e-9)
    assert game.with_parameters(q12=0.3).parameters["q21"] == 0.3


@pytest.mark.parametrize("path", sorted(GAMES_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem)
def test_example_games_load_derive_and_reach_stable_regime(path):
    game = dynsys.load(path)
    assert game.derivation[0].title.startswith("Rewards")
    equilibria = dynsys.find_equilibria(game)
    assert equilibria.complete and sum((-1) ** equilibrium.unstable_dimension for equilibrium in equilibria) == 1
    stable_regimes = {game.regime_label([equilibrium.indicators]) for equilibrium in equilibria if equilibrium.stable}
    assert dynsys.simulate_agents(game).outcome in stable_regimes


def test_prediction_reports_regime_and_nearest_fold():
    # Complete blocks of 3 and 5 have the strengths 2/5 and 4/3.
    prediction = dynsys.simulate_agents(dynsys.block_model([3, 5], np.ones((2, 2)))).prediction

    def compute_fold_residuals(unknowns):
        *values, gamma = unknowns
        mixing = np.array([[gamma, -1], [-1, 4 / 3]]) / [[gamma + 1], [4 / 3 + 1]]
        p = expit(8 * np.array(values))
        return [*(mixing @ p - values), np.linalg.det(mixing * 8 * p * (1 - p) - np.eye(2))]

    gamma = fsolve(compute_fold_residuals, [0.3, -0.2, 0.8], xtol=1e-12)[2]
    assert prediction.regime == "group 2 alone"
    assert prediction.folds[0][1:] == pytest.approx((gamma, gamma / 0.4, True))


def test_run_reports_reason_for_missing_mean_field():
    run = dynsys.simulate_agents(dynsys.block_model([3] * 9, np.ones((9, 9))), rounds=2)
    assert run.to_dict()["mean_field"] is None and "at most 8 groups" in repr(run)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("links = { a = 0.1 }", "Group a needs a size"),
        ("size = 9\nlinks = { A = 0.1 }", "Did you mean 'a'"),
        ("size = 9\nlinks = { a = 2 }", "q11 must be at most 1"),
        ("size = 9\ncosts = 1", "Did you mean 'cost'"),
        ("size = 9", "no neighbors"),
        ("size = 9\n[rewards]\nlikes = 1", "Unknown response 'likes'"),
        ("size = 9\n[parameters]\nN1 = 1", "set by the groups"),
        ('size = "__import__(os)"', "Parameter N1"),
    ],
)
def test_invalid_game_files_raise_input_error(tmp_path, text, message):
    (tmp_path / "g.toml").write_text(f"[groups.a]\n{text}")
    with pytest.raises(InputError, match=message):
        dynsys.load(tmp_path / "g.toml")
