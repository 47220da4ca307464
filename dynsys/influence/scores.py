"""Scores of how well each account's opinion predicts a user's next opinion."""

import numpy as np

from dynsys.influence.panel import Array, UserBatch
from dynsys.influence.regression import ROUNDING_TOLERANCE, Projection, divide_or_zero


def compute_partial_scores(
    values: Array, others_mean: Array, batch: UserBatch, sampled: Array, steps: Array
) -> tuple[Array, Array]:
    """Return the scores -log(1 - r^2) by user and account, and the mask of the users who have a residual.

    The accounts are the user's followees, then the `sampled` ones. r is the partial correlation on the mask `steps`,
    given an intercept, the user's own lag, and the current and lagged `others_mean`. The best account, followed or not,
    is also removed before the rest are scored, so that resembling it does not raise a score. No score depends on
    whether the account is followed.

    A score is NaN for a sampled account that is the user or a followee, and for an account that is constant during the
    user's steps, which any noise would outscore.
    """
    users, degree = batch.users, batch.edges.shape[1]
    rows, lagged = np.arange(len(users)), values[:, :-1]
    accounts = np.hstack([batch.followees, np.broadcast_to(sampled, (len(users), len(sampled)))])
    followee_lags, sampled_lags = lagged[batch.followees].mT, lagged[sampled].T

    def compute_products(series: Array) -> Array:
        return np.hstack([(series[:, None] @ followee_lags)[:, 0], series @ sampled_lags])

    basis = Projection.from_controls([lagged[users], others_mean[users, :-1], others_mean[users, 1:]], steps).basis
    y = values[users, 1:] * steps
    residual, min_squared_norm = _orthogonalize_series(y, basis), ROUNDING_TOLERANCE**2 * np.vecdot(y, y)
    # Each account's sum of squares (ss) on the user's steps, before and after removing the controls.
    total_ss = np.hstack([(steps[:, None] @ followee_lags**2)[:, 0], steps @ sampled_lags**2])
    residual_ss = total_ss - sum(compute_products(column) ** 2 for column in basis.transpose(2, 0, 1))
    is_excluded = residual_ss <= ROUNDING_TOLERANCE * total_ss
    is_excluded[:, degree:] |= (sampled == np.column_stack([users, batch.followees])[..., None]).any(1)

    def compute_r_squared(residual: Array, residual_ss: Array) -> Array:
        squared_norm = np.vecdot(residual, residual)[:, None]
        is_defined = (residual_ss > ROUNDING_TOLERANCE * total_ss) & (squared_norm > min_squared_norm[:, None])
        return divide_or_zero(compute_products(residual) ** 2, residual_ss * squared_norm * (is_defined & ~is_excluded))

    initial_r_squared = compute_r_squared(residual, residual_ss)
    best_series = _orthogonalize_series(lagged[accounts[rows, initial_r_squared.argmax(axis=1)]] * steps, basis)
    best_series *= divide_or_zero(np.ones(1), np.linalg.norm(best_series, axis=1))[:, None]
    remaining_r_squared = compute_r_squared(
        _orthogonalize_series(residual, best_series[..., None]), residual_ss - compute_products(best_series) ** 2
    )
    is_best = initial_r_squared >= initial_r_squared.max(axis=1, keepdims=True) * (1 - 1e-9)  # includes duplicates
    scores = -np.log1p(-np.where(is_best, initial_r_squared, remaining_r_squared).clip(0, 1 - 1e-12))  # stays finite
    return np.where(is_excluded, np.nan, scores), np.vecdot(residual, residual) > min_squared_norm


def _orthogonalize_series(series: Array, basis: Array) -> Array:
    """Subtract from each user's `series` its projection onto the orthonormal columns of `basis`."""
    return np.asarray(series - (basis @ (basis.mT @ series[..., None]))[..., 0])
