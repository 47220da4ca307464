"""Tests of influence inference on synthetic panels with known ground truth and the paper's dimensions."""

import itertools
from functools import cache, partial

import numpy as np
import pytest
import statsmodels.api as sm
import sympy
from scipy.optimize import lsq_linear

from dynsys import find_equilibria, fit_influence
from dynsys.influence import dynamics, significance
from dynsys.influence.functions import d
from dynsys.influence.interactions import compute_rank_correlation
from dynsys.influence.panel import FollowGraph, UserBatch, average_other_users
from dynsys.influence.scores import compute_partial_scores
from dynsys.influence.synthetic import (
    NULL_MODELS,
    as_tables,
    random_followees,
    simulate_null_model,
    simulate_opinions,
    simulate_planted_influence,
)

SEEDS = range(5)


def simulate_null_tables(kind, seed):
    return as_tables(*simulate_null_model(kind, seed))


@cache
def fit_planted_panel(seed):
    values, followees, _ = simulate_planted_influence(200, seed)
    return values, followees, fit_influence(*as_tables(values, followees))


def evaluate_equation_2(user_opinion, followee_opinions, self_weight, weights):
    """Return the next opinion by the paper's equation 2: w_ii x_i + sum of w_ij (x_j - x_i)."""
    return self_weight * user_opinion + sum(
        w * (x - user_opinion) for w, x in zip(weights, followee_opinions, strict=True)
    )


def extract_equation_3_coefficients(update, opinions):
    """Return the coefficient beta of each of `opinions` in the linear expression `update`."""
    return [sympy.expand(update).coeff(opinion) for opinion in opinions]


def test_equation_3_follows_from_equation_2():
    x, y, z, w, u, v = sympy.symbols("x y z w u v")
    self_beta, *betas = extract_equation_3_coefficients(evaluate_equation_2(x, [y, z], w, [u, v]), [x, y, z])
    assert betas == [u, v] and self_beta + sum(betas) == w
    assert sympy.expand(self_beta * x + u * y + v * z - (w * x + u * (y - x) + v * (z - x))) == 0


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("variant", ["none", "offset", "constant", "twins", "steps", "walks"])
def test_paper_method_matches_statsmodels(variant):
    values, followees, _ = simulate_planted_influence(40, 0)
    values += 3000 if variant == "offset" else 8
    if variant == "constant":
        values[0] = 3
    if variant == "twins":
        values[0] = values[1]
    if variant == "steps":  # two series imputed around one change each, whose sum is constant
        values[0], values[1] = np.repeat([[7, 9], [8, 6]], 35, axis=1)
    if variant == "walks":
        values = 8 + (values - 8).cumsum(axis=1) / 30
    result = fit_influence(*as_tables(values, followees), method="paper")
    for i, user in list(enumerate(result.to_dict()["users"]))[2:]:
        fit = sm.OLS(values[i, 1:], values[[i, *followees[i]], :-1].T).fit()
        actual = [user["weights"][str(j)] for j in followees[i]]
        actual += [user["self_weight"], user["adjusted_r2"], user["p_value"]]
        expected = [*fit.params[1:], fit.params.sum(), fit.rsquared_adj, fit.f_pvalue]
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


def test_paper_method_r2_on_noise_matches_analytic_value():
    for statistics in fit_influence(*simulate_null_tables("noise", 0), method="paper").table_one.values():
        # The mean square is 65, and 19 regressors leave a variance of 1 + 64/(64 * 19 + 1).
        assert statistics["adjusted_r2_mean"] == pytest.approx(1 - (1 + 64 / 1217) / 65, abs=0.002)
        assert (statistics["models"], statistics["observations"]) == (200, 69)


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind != "walks")) for kind in NULL_MODELS]
)
def test_false_positive_rate_is_near_significance_level(kind):
    results = [fit_influence(*simulate_null_tables(kind, seed)) for seed in SEEDS]
    p_values = np.concatenate([result.tests.p_values for result in results])
    finite_p_values = p_values[np.isfinite(p_values)]
    assert len(finite_p_values) > 900 if kind == "smooth hubs" else len(finite_p_values) == 1000
    assert 0.02 <= np.mean(finite_p_values <= 0.05) <= 0.07
    _, low, high = np.vstack([result.fit.edges for result in results]).T
    assert np.mean((low <= 0) & (high >= 0)) >= 0.9
    assert sum(result.verdict.startswith("No evidence") for result in results) >= 4


def test_power_coverage_and_interval_width_meet_thresholds():
    coverages, widths, ols_widths, detections = [], [], [], []
    for values, followees, result in map(fit_planted_panel, SEEDS):
        detections.append(result.tests.p_values <= 0.05)
        true_weights = np.where(np.argsort(followees, axis=1) < 2, 0.4, 0).ravel()
        _, low, high = result.fit.edges.T
        coverages.append([((low <= w) & (w <= high))[true_weights == w].mean() for w in (0, 0.4)])
        coverages[-1].append(np.mean((result.fit.own[:, 1] <= 0.9) & (result.fit.own[:, 2] >= 0.9)))
        widths.append(high - low)
        for i in range(200):
            design = sm.add_constant(values[[i, *followees[i]], :-1].T)
            ols_widths.append(np.diff(sm.OLS(values[i, 1:], design).fit().conf_int()[2:]))
        assert result.verdict.startswith("Evidence") and "improves" in result.verdict
    assert np.mean(detections) >= 0.8
    assert np.mean(coverages, axis=0).min() >= 0.9
    assert np.median(widths) <= 1.5 * np.median(ols_widths)


def test_sampled_ranks_match_uniform_subsets_in_mean():
    expected = np.mean([subset[:3] for subset in itertools.combinations(range(12), 5)], axis=0)
    sampled_ranks = significance._sample_top_ranks(0, 0, 12, 5)
    np.testing.assert_allclose(sampled_ranks.mean(axis=1), expected, atol=0.15)  # four standard errors


def test_p_value_matches_enumeration_of_stratified_subsets():
    scores, classes = np.random.default_rng(1).exponential(size=24), np.arange(24) % 2
    scores[23] = np.nan
    subsets = itertools.product(itertools.combinations(scores[0::2], 3), itertools.combinations(scores[1:23:2], 2))
    sums = np.array([sum(sorted(first + second)[-3:]) for first, second in subsets])
    p_value = significance._compute_p_value(scores, classes, 5, partial(significance._sample_top_ranks, 0))
    assert p_value == pytest.approx(np.mean(sums >= sums[0]), abs=0.028)  # four standard errors


def test_scores_are_partial_correlations():
    values = simulate_planted_influence(30, 0)[0]
    others_mean, step_mask = average_other_users(values), np.arange(69) % 7 > 0
    batch = UserBatch(np.array([0]), np.array([[0, 1]]), np.array([[1, 2]]))
    (scores,), _ = compute_partial_scores(values, others_mean, batch, np.arange(30), step_mask[None])

    def compute_reference_score(account, *control_accounts):
        controls = [np.ones(69), others_mean[0, :-1], others_mean[0, 1:], *values[[0, *control_accounts], :-1]]
        reduced_ssr, full_ssr = (
            sm.OLS(values[0, 1:][step_mask], np.column_stack(columns)[step_mask]).fit().ssr
            for columns in (controls, [*controls, values[account, :-1]])
        )
        return np.log(reduced_ssr / full_ssr)

    best_account = max(range(1, 30), key=compute_reference_score)
    expected = [
        compute_reference_score(j) if j == best_account else compute_reference_score(j, best_account)
        for j in range(1, 30)
    ]
    assert np.isnan(scores[2:5]).all()
    np.testing.assert_allclose(np.delete(scores, [2, 3, 4]), expected, atol=1e-10)


def test_diffuse_influence_is_detected_at_panel_level():
    rng = np.random.default_rng(0)
    followees = random_followees(200, 18, rng)
    values = simulate_opinions(followees, np.full(18, 0.08), 0.9, rng)
    assert "panel as a whole" in fit_influence(*as_tables(values, followees)).verdict


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("scale", "origin"), [(1e90, 0), (1e-90, 0), (-1, 1e9)])
def test_fit_is_invariant_under_affine_opinion_transforms(scale, origin):
    values, followees, _ = simulate_planted_influence(60, 0)
    original, transformed = (
        fit_influence(*as_tables(opinions, followees)) for opinions in (values, scale * values + origin)
    )
    assert transformed.verdict == original.verdict and original.verdict.startswith("Evidence")
    np.testing.assert_allclose(transformed.tests.p_values, original.tests.p_values, atol=1e-3)
    np.testing.assert_allclose(transformed.fit.edges, original.fit.edges, atol=1e-5)
    np.testing.assert_allclose(transformed.squared_errors / scale**2, original.squared_errors, rtol=1e-4)


def test_intervals_cover_weights_with_more_followees_than_windows():
    rng = np.random.default_rng(0)
    followees = random_followees(150, 40, rng)
    values = simulate_opinions(followees, np.repeat([0.4, 0], [2, 38]), 0.9, rng, windows=25)
    weight, low, high = fit_influence(*as_tables(values, followees)).fit.edges.T
    true_weights = np.where(np.argsort(followees, axis=1) < 2, 0.4, 0).ravel()
    assert np.abs(weight).max() <= 1 and np.mean((low <= true_weights) & (true_weights <= high)) >= 0.9


def test_out_of_bounds_weight_is_refitted_not_clipped():
    values = np.random.default_rng(0).normal(size=(2, 3000))
    values[0, 1:] = 1.5 * values[1, :-1]
    fit = fit_influence(*as_tables(values, np.array([[1], [0]]))).fit
    user_opinions, followee_opinions = values[:, :-1]
    design = np.column_stack([user_opinions, followee_opinions - user_opinions, np.ones(2999)])
    expected = lsq_linear(design, values[0, 1:], (-1, 1)).x
    np.testing.assert_allclose([fit.own[0, 0], fit.edges[0, 0]], expected[:2], atol=2e-3)


def test_imputed_targets_are_excluded_and_degenerate_users_untested():
    values, followees, _ = simulate_planted_influence(60, 0)
    values[0, 10:20] = values[1, :5] = np.nan
    values[2] = 0.1
    values[3, 5:] = np.nan
    users = fit_influence(*as_tables(values, followees)).to_dict()["users"]
    assert [user["observations"] for user in users[:4]] == [59, 64, 69, 4]
    assert users[2]["p_value"] is None and "never changes" in users[2]["reason"]
    assert users[3]["p_value"] is None and "observed steps" in users[3]["reason"]
    assert {user["weights"].get("2", 0) for user in users} == {0}


def test_complete_follow_graph_gives_no_p_values():
    result = fit_influence(*as_tables(*simulate_planted_influence(19, 0)[:2]))
    assert np.isnan(result.tests.p_values).all() and "too few unfollowed" in result.verdict


def test_held_out_errors_match_ordinary_least_squares():
    values, _, result = fit_planted_panel(0)
    x, y, others_mean = values[0, :-1], values[0, 1:], values[1:, :-1].mean(axis=0)
    expected = [np.mean((y - x)[48:] ** 2)]
    for design in map(sm.add_constant, (x, np.column_stack([x, others_mean]))):
        expected.append(np.mean((y - sm.OLS(y[:48], design[:48]).fit().predict(design))[48:] ** 2))
    np.testing.assert_allclose(result.squared_errors[0, :3], expected)


@pytest.mark.parametrize(
    ("name", "g"),
    [
        ("bounded confidence", lambda difference: difference * (np.abs(difference) < 1.5)),
        ("linear", lambda difference: difference),
        ("no influence", lambda difference: 0 * difference),
    ],
)
def test_planted_influence_function_is_recovered(name, g):
    rng = np.random.default_rng(0)
    followees = random_followees(60, 4, rng)
    values = simulate_opinions(followees, np.full(4, 0.25), 0.8, rng, windows=100, g=g)
    best_model = fit_influence(*as_tables(values, followees), functions=True).functions.winner
    assert best_model.name == name
    for difference in (-1.65, -1.35, 0.5, 1.35, 1.65):
        assert float(best_model.expression.subs(d, difference)) == pytest.approx(g(difference))


@pytest.mark.slow
def test_bounded_confidence_is_recovered_at_paper_dimensions():
    rng = np.random.default_rng(7)
    followees, weights = random_followees(200, 18, rng), np.repeat([0.4, 0], [2, 16])
    values = simulate_opinions(followees, weights, 0.9, rng, g=lambda x: x * (np.abs(x) < 2))
    best_model = fit_influence(*as_tables(values, followees), functions=True).functions.winner
    assert [float(best_model.expression.subs(d, difference)) for difference in (1.8, 2.2)] == [1.8, 0]


@pytest.mark.parametrize(
    ("name", "g"),
    [("saturating", lambda difference: 2 * np.tanh(difference)), ("sparse", lambda difference: 3 * np.sin(difference))],
)
def test_saturating_and_sparse_functions_are_selected_when_planted(name, g):
    rng = np.random.default_rng(0)
    followees = random_followees(60, 2, rng)
    values = simulate_opinions(followees, np.full(2, 0.4), 0.6, rng, windows=100, g=g)
    best_model = fit_influence(*as_tables(values, followees), functions=True).functions.winner
    differences = np.linspace(-3, 3, 31)
    actual = [float(best_model.expression.subs(d, difference)) for difference in differences]
    assert best_model.name == name and np.corrcoef(actual, g(differences))[0, 1] > 0.95


def test_shrinkage_prevents_overfitting_to_random_walks():
    errors = fit_influence(*simulate_null_tables("walks", 0)).errors
    assert errors["network_shrunk"] < 1.01 * errors["own_past_and_mean"] < errors["network"]


def test_interaction_counts_monotonic_in_weights_have_unit_correlation():
    values, followees, _ = simulate_planted_influence(40, 0)
    opinions, follows = as_tables(values, followees)
    edges = fit_influence(opinions, follows).to_frame().rename(columns={"user": "follower"})
    counts = edges.assign(count=np.exp(edges.weight))
    result = fit_influence(opinions, follows, interactions=counts).interactions
    # 40 followees with equal contributions give at most t = sqrt(39), or p = 2.4e-7.
    assert result.correlation == pytest.approx(1) and 2e-7 < result.p_value < 1e-5


@pytest.mark.slow
def test_rank_correlation_is_calibrated_under_shared_followee_effects():
    rng = np.random.default_rng(0)
    followee = np.vstack([random_followees(30, 10, rng) for _ in range(3)]).ravel()
    network = FollowGraph(90, np.repeat(np.arange(90), 10), followee)
    p_values = [
        compute_rank_correlation(*(rng.normal(size=(2, 30))[:, followee] + rng.normal(size=(2, 900))), network)[1]
        for _ in range(2000)
    ]
    assert 0.01 < np.mean(np.array(p_values) <= 0.05) <= 0.07


def test_forecast_exports_and_long_run_analysis_are_consistent(monkeypatch):
    rng = np.random.default_rng(0)
    followees = random_followees(5, 2, rng)
    values = 3 + simulate_opinions(followees, np.full(2, 0.2), 0.6, rng)
    result = fit_influence(*as_tables(values, followees))
    long_run, graph, x = result.long_run, result.to_networkx(), values[:, -1]
    for i, (user, node) in enumerate(graph.nodes(data=True)):
        followee_term = sum(w * (x[int(j)] - x[i]) for j, _, w in graph.in_edges(user, "weight"))
        expected = node["intercept"] + node["self_weight"] * x[i] + followee_term
        assert result.forecast(1)[user][1] == pytest.approx(expected)
    assert long_run.stable
    np.testing.assert_allclose(result.forecast(300).iloc[-1], long_run.equilibrium)
    (equilibrium,) = find_equilibria(result.to_model())
    np.testing.assert_allclose(list(equilibrium.state.values()), long_run.equilibrium)
    neumann_series = sum(np.linalg.matrix_power(result.matrix.toarray(), k) for k in range(300))
    np.testing.assert_allclose(long_run.influence, neumann_series.sum(axis=0))

    large_result = fit_planted_panel(0)[2]
    dense_long_run = large_result.long_run
    monkeypatch.setattr(dynamics, "_MAX_DENSE_SIZE", 10)
    for sparse_field, dense_field in zip(
        dynamics.analyze_long_run(large_result.matrix, large_result.fit.intercept), dense_long_run, strict=True
    ):
        np.testing.assert_allclose(sparse_field, dense_field, atol=1e-5)
