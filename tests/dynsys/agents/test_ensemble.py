"""Tests of agent ensembles: parallel execution, outcome frequencies and parameter sweeps."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

import dynsys
from dynsys import Group, InputError, OpinionGame, simulate_ensemble

SMALL_SWEEP_OPTIONS = {"vary": {"gamma": (0.5, 4)}, "points": 3, "runs": 4, "rounds": 30, "random_start": True}


@pytest.fixture(scope="module")
def serial_ensemble():
    return simulate_ensemble("social-feedback", workers=1, **SMALL_SWEEP_OPTIONS)


def test_results_are_independent_of_worker_count_and_executor(serial_ensemble):
    assert len(np.unique(serial_ensemble.values)) == serial_ensemble.values.size
    assert simulate_ensemble("social-feedback", workers=3, **SMALL_SWEEP_OPTIONS).to_dict() == serial_ensemble.to_dict()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert (
            simulate_ensemble("social-feedback", executor=pool, **SMALL_SWEEP_OPTIONS).values == serial_ensemble.values
        ).all()


def test_dask_cluster_matches_serial_run(serial_ensemble):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster_ensemble = simulate_ensemble(
            "social-feedback", cluster=cluster.scheduler_address, **SMALL_SWEEP_OPTIONS
        )
    assert (cluster_ensemble.values == serial_ensemble.values).all()


def test_symmetric_groups_have_equal_frequencies_with_exact_intervals():
    network = dynsys.block_model([20, 20], np.ones((2, 2)))
    frequencies = simulate_ensemble(network, runs=200, rounds=300).frequencies
    first_count, second_count = (frequency.runs for frequency in frequencies if frequency.outcome.endswith("alone"))
    assert first_count + second_count > 100 and stats.binomtest(first_count, first_count + second_count).pvalue > 0.001
    assert sum(frequency.runs for frequency in frequencies) == 200
    for frequency in frequencies:
        assert (frequency.low, frequency.high) == pytest.approx(stats.binomtest(frequency.runs, 200).proportion_ci())


def test_varied_cost_applies_to_groups_without_explicit_cost():
    game = OpinionGame({"a": Group(9, {"b": 1}), "b": Group(9, {}, cost=0.25)})
    network = dynsys.block_model([9, 9], np.ones((2, 2)), names=["b", "a"])
    cost_only_game = game.with_parameters(agreement=0, disagreement=0)  # the only reward is -c
    ensemble = simulate_ensemble(
        network, game=cost_only_game, vary={"c": (-0.5, 0.5)}, points=2, runs=1, everyone_learns=True
    )
    assert np.allclose(ensemble.values[:, 0], [[0.5, -0.25], [-0.5, -0.25]])


@pytest.mark.parametrize(
    ("parameter_name", "expected_costs"), [("c", [2, 0.3]), ("fee", [0, 1.1]), ("c1", [1, 0.3]), ("c2", [0, 1])]
)
def test_network_sweep_preserves_parameter_meanings_and_dependencies(parameter_name, expected_costs):
    groups = {"b": Group(9, {"a": 1}, cost="2*c"), "a": Group(9, {}, cost="fee + 0.1")}
    game = OpinionGame(groups, {"agreement": 0, "disagreement": 0}, {"fee": 0.2})
    network = dynsys.block_model([5, 9], np.ones((2, 2)), names=["A", "B"])
    options = {"vary": {parameter_name: (0, 1)}, "points": 2, "runs": 1, "everyone_learns": True}
    ensemble = simulate_ensemble(network, game=game, **options)
    assert ensemble.group_names == ("b", "a")
    assert -ensemble.values[1, 0] == pytest.approx(expected_costs)
    (equilibrium,) = dynsys.find_equilibria(ensemble.model.with_parameters(**{parameter_name: 1}))
    assert [-value for value in equilibrium.state.values()] == pytest.approx(expected_costs)


def test_group_cost_propagates_to_social_feedback_diagram():
    ensemble = simulate_ensemble("social-feedback", beta=0, cost={"group 1": 0.3}, **SMALL_SWEEP_OPTIONS)
    (branch,) = ensemble.diagram.branches
    gamma = branch.parameters["gamma"]  # with beta = 0, every expression probability is 1/2
    assert branch.state["Q1"] == pytest.approx((gamma - 1) / (gamma + 1) / 2 - 0.3)
    assert branch.state["Q2"] == pytest.approx(1 / 6)


def test_explicit_beta_propagates_to_diagram():
    ensemble = simulate_ensemble("social-feedback", beta=1, **SMALL_SWEEP_OPTIONS)
    assert ensemble.model.parameters["beta"] == 1 and not ensemble.diagram.special_points


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"gamma": (1, 2)}}, "only beta, c and the rewards"),
        ({"vary": {"c": (0, 1)}, "cost": 0.1}, "both given and varied"),
        ({"runs": 10**12}, "at most 10,000,000 runs"),
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "cluster": "x"}, "only one of"),
        ({"learning_rate": 7}, "between 0 and 1"),
    ],
)
def test_invalid_ensemble_options_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        simulate_ensemble(dynsys.block_model([5, 5], np.ones((2, 2))), **options)
