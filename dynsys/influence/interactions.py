"""Rank correlation of the fitted weights with interaction counts."""

from typing import NamedTuple

import numpy as np
import pandas
from scipy.special import stdtr

from dynsys.influence.panel import Array, FollowGraph


class RankCorrelation(NamedTuple):
    """The rank correlation of weights and interaction counts, with ranks taken within each follower.

    Attributes
    ----------
    correlation : float or None
        The correlation, or None if no follower's weights and counts both vary.
    p_value : float or None
        The two-sided p-value, or None if `correlation` is None.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> rng = np.random.default_rng(0)
    >>> followees = synthetic.random_followees(5, 2, rng)
    >>> values = synthetic.simulate_opinions(followees, np.array([0.4, 0]), 0.5, rng, windows=2000)
    >>> opinions, follows = synthetic.as_tables(values, followees)
    >>> counts = follows.assign(count=[9, 1] * 5)  # in the order of the true weights
    >>> round(dynsys.fit_influence(opinions, follows, interactions=counts).interactions.correlation, 6)
    1.0
    """

    correlation: float | None
    p_value: float | None


def compute_rank_correlation(weights: Array, counts: Array, network: FollowGraph) -> RankCorrelation:
    """Correlate the ranks of `weights` and `counts`, which have one entry per edge, within each follower."""
    degrees = network.count_followees()
    ranks = pandas.DataFrame({"a": weights, "b": counts}).groupby(network.follower).rank()
    a, b = (ranks.to_numpy() / (degrees[network.follower, None] + 1) - 0.5).T
    squares_a, squares_b = (np.bincount(network.follower, x * x, network.size) for x in (a, b))
    variance = (squares_a * squares_b / np.maximum(degrees - 1, 1)).sum()  # exact under permutation
    if variance == 0:
        return RankCorrelation(None, None)
    # Followers of one account share its random fluctuations, so also compute the variance clustered by followee.
    degrees_of_freedom = len(np.unique(network.followee)) - 1
    clustered = (np.bincount(network.followee, a * b) ** 2).sum() * (degrees_of_freedom + 1) / degrees_of_freedom
    variance = max(variance, clustered)
    correlation = a @ b / np.sqrt(squares_a.sum() * squares_b.sum())
    return RankCorrelation(float(correlation), float(2 * stdtr(degrees_of_freedom, -abs(a @ b) / np.sqrt(variance))))
