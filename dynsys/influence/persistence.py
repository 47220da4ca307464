"""Classification of accounts by autocorrelation, to stratify the permutation test.

Followed accounts tend to post more, so their window means are smoother, and smooth series have larger chance
correlations than noisy ones.
"""

import numpy as np

from dynsys.influence.panel import Array, FollowGraph
from dynsys.influence.regression import divide_or_zero

_CLASS_THRESHOLDS = (0.25, 0.5, 0.75)  # of the lag-one autocorrelation
_MIN_CLASS_SIZE = 5
_MAX_FOLLOW_BIAS = 1.0  # twice the expected `_compute_follow_bias` of a random network


def classify_persistence(values: Array, others_mean: Array, is_varying: Array, network: FollowGraph) -> Array:
    """Return each account's autocorrelation class.

    Stratification costs power, so a threshold is used only if users preferentially follow the accounts above it.
    `values` and `others_mean` are centered series by account, and `is_varying` marks the accounts that ever change.
    """
    coefficient = divide_or_zero(np.vecdot(values, others_mean), np.vecdot(others_mean, others_mean))
    residuals = values - coefficient[:, None] * others_mean
    persistence = divide_or_zero(np.vecdot(residuals[:, 1:], residuals[:, :-1]), np.vecdot(residuals, residuals))
    thresholds, assigned_count = [], 0
    for threshold in _CLASS_THRESHOLDS:
        count_below = int((persistence[is_varying] < threshold).sum())
        has_enough_accounts = min(count_below - assigned_count, is_varying.sum() - count_below) >= _MIN_CLASS_SIZE
        if (
            has_enough_accounts
            and _compute_follow_bias(persistence >= threshold, is_varying, network) > _MAX_FOLLOW_BIAS
        ):
            thresholds.append(threshold)
            assigned_count = count_below
    return np.searchsorted(thresholds, persistence, side="right")


def _compute_follow_bias(is_smooth: Array, is_varying: Array, network: FollowGraph) -> float:
    """Return the mean over users of max(z, 0)^2, where z is the standardized count of followees in `is_smooth`."""
    smooth_fraction, is_counted = is_smooth[is_varying].mean(), is_varying[network.followee]
    follower = network.follower[is_counted]
    degrees = np.bincount(follower)
    excess_counts = np.bincount(follower, is_smooth[network.followee[is_counted]] - smooth_fraction).clip(0)
    squares = excess_counts[degrees > 0] ** 2 / (degrees[degrees > 0] * smooth_fraction * (1 - smooth_fraction))
    return float(squares.sum() / max(len(squares), 1))
