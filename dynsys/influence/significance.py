"""A permutation test of whether a user's followees predict the user better than other accounts do.

The statistic is the sum of the followees' three highest scores. It is ranked among random sets of followed and
unfollowed accounts, each with as many accounts from every autocorrelation class as the user follows.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from dynsys.influence.panel import Array, FollowGraph, OpinionPanel, average_other_users
from dynsys.influence.persistence import classify_persistence
from dynsys.influence.regression import is_varying
from dynsys.influence.scores import compute_partial_scores

SIGNIFICANCE_LEVEL = 0.05
MIN_OBSERVED_STEPS = 10
_TOP_SCORE_COUNT = 3
_PERMUTATION_COUNT = 4999
_POOL_SIZE = 400  # comparison accounts per user, or 8 per followee if more; keeps the cost linear in the user count

RankSampler = Callable[[int, int, int], Array]  # (class index, pool size, followee count) -> random top ranks


class Significance(NamedTuple):
    """Each user's test for influence.

    Attributes
    ----------
    p_values : ndarray, shape (n_users,)
        The p-values of the permutation test, or of the F test for the paper's method. NaN if the user is untested.
    q_values : ndarray, shape (n_users,)
        The Benjamini-Hochberg adjusted p-values. NaN for an untested user and for the paper's method.
    reasons : list of str or None
        The reason why each user is untested, or None for a tested user.

    Examples
    --------
    Three users are too few for a permutation test.

    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> result.tests.p_values.tolist()
    [nan, nan, nan]
    """

    p_values: Array
    q_values: Array
    reasons: list[str | None]


def run_permutation_tests(panel: OpinionPanel, network: FollowGraph, seed: int) -> Significance:
    """Test each user of `panel` for influence, and control the false discovery rate over the tested users."""
    from scipy.stats import false_discovery_control  # slow to import

    values = panel.values - panel.values.mean(axis=1, keepdims=True)
    values /= np.abs(values).max() or 1  # the scores contain fourth powers, which must not overflow
    is_candidate = is_varying(panel.values[:, :-1], np.array(True))
    others_mean, rng = average_other_users(values), np.random.default_rng(seed)
    classes, candidates = classify_persistence(values, others_mean, is_candidate, network), np.flatnonzero(is_candidate)
    sample_ranks = lru_cache(512)(partial(_sample_top_ranks, seed))
    p_values, reasons = np.full(network.size, np.nan), np.full(network.size, None)
    for batch in network.batch_by_degree(max(len(panel.windows), _POOL_SIZE // 4)):
        users, degree = batch.users, batch.edges.shape[1]
        steps = panel.get_usable_steps(users)
        if degree == 0:
            reasons[users] = "follows nobody with opinions"
        else:
            sampled = rng.permutation(candidates)[: max(_POOL_SIZE, 8 * degree)]
            scores, has_residual = compute_partial_scores(values, others_mean, batch, sampled, steps)
            for user, followees, row in zip(users, batch.followees, scores, strict=True):
                p_values[user] = _compute_p_value(row, classes[np.append(followees, sampled)], degree, sample_ranks)
            reasons[users[np.isnan(p_values[users])]] = "too few unfollowed users are comparable"
            is_explained = ~has_residual | np.isnan(scores[:, :degree]).all(axis=1)
            reasons[users[is_explained]] = "own past and the mean explain everything"
            has_varying_followee = is_varying(panel.values[batch.followees, :-1], steps[:, None]).any(axis=1)
            reasons[users[~has_varying_followee]] = "the opinions of those followed never change"
        reasons[users[~is_varying(panel.values[users, 1:], steps)]] = "the opinion never changes"
        reasons[users[steps.sum(axis=1) < MIN_OBSERVED_STEPS]] = f"under {MIN_OBSERVED_STEPS} observed steps"
    is_tested = np.array([reason is None for reason in reasons])
    p_values[~is_tested] = np.nan
    q_values = p_values.copy()
    if is_tested.any():
        q_values[is_tested] = false_discovery_control(p_values[is_tested])
    return Significance(p_values, q_values, reasons.tolist())


def _compute_p_value(scores: Array, classes: Array, degree: int, sample_ranks: RankSampler) -> float:
    """Return the p-value of the followees, whose `scores` are the first `degree`; NaN if it cannot be significant."""
    is_usable = ~np.isnan(scores)
    followee_counts = np.bincount(classes[:degree][is_usable[:degree]])
    draws: list[Array] = []
    probabilities = []
    for class_index in np.flatnonzero(followee_counts).tolist():
        pool, count = -np.sort(-scores[is_usable & (classes == class_index)]), int(followee_counts[class_index])
        draws.extend(pool[sample_ranks(class_index, len(pool), count)])
        probabilities += [(count - k) / (len(pool) - k) for k in range(min(count, _TOP_SCORE_COUNT))]
    # The probability that a random set contains the top scores is the smallest attainable p-value.
    if np.prod(sorted(probabilities)[:_TOP_SCORE_COUNT]) > SIGNIFICANCE_LEVEL:
        return np.nan
    observed = np.sort(scores[:degree][is_usable[:degree]])[-_TOP_SCORE_COUNT:].sum()
    exceedance_count = np.count_nonzero(_sum_top_scores(draws) >= observed * (1 - 1e-12))  # equal up to rounding
    return float(1 + exceedance_count) / (1 + _PERMUTATION_COUNT)


def _sum_top_scores(draws: list[Array]) -> Array:
    """Sum the _TOP_SCORE_COUNT largest of `draws` elementwise. Insertion is faster than sorting many short rows."""
    best = draws[:_TOP_SCORE_COUNT]
    for draw in draws[_TOP_SCORE_COUNT:]:
        for index, current in enumerate(best):
            best[index], draw = np.maximum(current, draw), np.minimum(current, draw)
    return np.asarray(sum(best))


def _sample_top_ranks(seed: int, class_index: int, pool_size: int, subset_size: int) -> Array:
    """Sample the lowest ranks in random subsets of `subset_size` out of `pool_size`, with one column per subset.

    The gaps between consecutive ranks are beta-binomial.
    """
    rng = np.random.default_rng([seed, class_index, pool_size, subset_size])
    ranks, last_rank = [], np.full(_PERMUTATION_COUNT, -1)
    for remaining in range(subset_size, max(subset_size - _TOP_SCORE_COUNT, 0), -1):
        probability = rng.beta(1, remaining, _PERMUTATION_COUNT)
        last_rank = last_rank + 1 + rng.binomial(pool_size - 1 - last_rank - remaining, probability)
        ranks.append(last_rank)
    return np.array(ranks)
