"""The default fit: x_i' = a_i + w_ii x_i + sum over j of w_ij (x_j - x_i), with each w in [-1, 1]."""

from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.optimize import lsq_linear
from scipy.special import stdtrit

from dynsys.influence.panel import Array, FollowGraph, OpinionPanel, UserBatch
from dynsys.influence.regression import divide_or_nan, is_varying

# A normal prior as wide as the uniform one on [-1, 1]. It barely moves a weight that the data
# determine, and leaves a wide interval around one that they do not.
_PRIOR_VARIANCE = 1 / 3
_MIN_DEGREES_OF_FREEDOM = 5  # of the noise estimate; the total variance substitutes for any that are missing
_NOISE_ITERATIONS = 12
_BIAS_ITERATIONS = 6


class WeightEstimates(NamedTuple):
    """The fitted weights and regression statistics. NaN marks an unknown value.

    Attributes
    ----------
    own : ndarray, shape (n_users, 3)
        Each user's self-weight w_ii, and the lower and upper limits of its 95% interval.
    edges : ndarray, shape (n_edges, 3)
        The weight w_ij and its interval, for each edge of the `FollowGraph`. The paper's method has no intervals.
    intercept : ndarray, shape (n_users,)
        Each user's intercept a_i, which is 0 for the paper's method.
    adjusted_r2 : ndarray, shape (n_users,)
        The adjusted coefficient of determination of each user's regression.
    observations : ndarray of int, shape (n_users,)
        The number of steps in each user's regression.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> result.fit.own[:, 0].round(1).tolist(), result.fit.edges[:, 0].round(1).tolist()
    ([0.5, 0.5, 0.5], [0.3, 0.3, 0.3])
    """

    own: Array
    edges: Array
    intercept: Array
    adjusted_r2: Array
    observations: Array

    @classmethod
    def create_empty(cls, network: FollowGraph) -> "WeightEstimates":
        """Allocate estimates for a fit to fill in.

        Parameters
        ----------
        network : FollowGraph
            The graph that determines the numbers of users and edges.

        Returns
        -------
        WeightEstimates
            Estimates with zero `intercept` and `observations`, and NaN elsewhere.
        """
        size = network.size
        own, edges = (np.full((row_count, 3), np.nan) for row_count in (size, len(network.follower)))
        return cls(own, edges, np.zeros(size), np.full(size, np.nan), np.zeros(size, int))


def estimate_weights(panel: OpinionPanel, network: FollowGraph) -> WeightEstimates:
    """Fit the weights of all users of `panel` on their usable steps."""
    result = WeightEstimates.create_empty(network)
    for batch in network.batch_by_degree(len(panel.windows)):
        steps = panel.get_usable_steps(batch.users)
        weights, predicted, intercept = fit_batch(panel.values, batch, steps)
        result.own[batch.users], result.edges[batch.edges] = weights[:, 0], weights[:, 1:]
        step_count, y = steps.sum(axis=1), panel.values[batch.users, 1:]
        total_squares = ((y - _average_over_steps(y, steps)[:, None]) ** 2 * steps).sum(axis=1) * is_varying(y, steps)
        residual_squares = ((y - predicted) ** 2 * steps).sum(axis=1)
        degrees_of_freedom = step_count - 1 - weights.shape[1]
        noise_variance = divide_or_nan(residual_squares, degrees_of_freedom)
        total_variance = divide_or_nan(total_squares, step_count - 1)
        result.adjusted_r2[batch.users] = 1 - divide_or_nan(noise_variance, total_variance)
        result.intercept[batch.users] = np.where(step_count > 0, intercept, y[:, -1])
        result.observations[batch.users] = step_count
    return result


def fit_batch(values: Array, batch: UserBatch, steps: Array) -> tuple[Array, Array, Array]:
    """Fit the users of `batch` on the mask `steps`, and return the weights, predictions at all steps, and intercepts.

    The weights have shape (users, 1 + degree, 3): the self-weight first, each with the limits of its 95% interval.
    """
    own_lag, followee_lags, y = values[batch.users, None, :-1], values[batch.followees, :-1], values[batch.users, 1:]
    # A constant series is collinear with the intercept, so it gets no weight.
    is_identifiable = is_varying(np.concatenate([own_lag, followee_lags], axis=1), steps[:, None])
    x = np.concatenate([own_lag, followee_lags - own_lag], axis=1) * is_identifiable[..., None]
    x_mean, y_mean = _average_over_steps(x, steps[:, None]), _average_over_steps(y, steps)
    centered = ((x - x_mean[..., None]) * steps[:, None]).mT
    lag_coefficients = np.where(np.arange(is_identifiable.shape[1]) == 0, 1.0, -1.0) * is_identifiable
    weights = _solve_bounded_ridge(centered, (y - y_mean[:, None]) * steps, steps, lag_coefficients)
    weights[~is_identifiable] = (0, -1, 1)
    intercept = y_mean - np.vecdot(x_mean, weights[..., 0])
    return weights, intercept[:, None] + (weights[:, None, :, 0] @ x)[:, 0], intercept


def _count_steps(steps: Array) -> Array:
    """Count the true entries of `steps` along the last axis, with a minimum of 1 so that it can be a divisor."""
    return np.asarray(np.maximum(steps.sum(axis=-1), 1))


def _average_over_steps(series: Array, steps: Array) -> Array:
    """Average `series` along the last axis over the mask `steps`."""
    means: Array = (series * steps).sum(axis=-1) / _count_steps(steps)
    return means


def _solve_bounded_ridge(x: Array, y: Array, steps: Array, lag_coefficients: Array) -> Array:
    """Return the ridge estimates of `y` on `x` within [-1, 1], stacked with the limits of their 95% intervals.

    `lag_coefficients` maps the weights w to the coefficient of the user's own lag: beta_ii = lag_coefficients . w. An
    interval spans both the one around the estimate and the one around the bias-corrected estimate.
    """
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    z = (y[:, None] @ u)[:, 0]
    penalty, degrees_of_freedom = _estimate_penalty(s, z, np.vecdot(y, y), steps.sum(axis=1))
    filter_factors = s**2 / (s**2 + penalty)
    posterior_mean = ((z * s / (s**2 + penalty))[:, None] @ vt)[:, 0]
    covariance = _PRIOR_VARIANCE * (np.eye(x.shape[2]) - (vt.mT * filter_factors[:, None]) @ vt)
    half_width = stdtrit(degrees_of_freedom, 0.975)[:, None] * np.sqrt(np.einsum("nii->ni", covariance).clip(0))
    hat_root = np.dstack([u * np.sqrt(filter_factors)[:, None], steps / np.sqrt(_count_steps(steps))[:, None]])
    unbiased = posterior_mean - _estimate_lag_bias(posterior_mean, covariance, hat_root, lag_coefficients)
    # Self-weights often lie near 1, far from the prior mean, so undo their shrinkage as well.
    unbiased[:, 0] /= (1 - covariance[:, 0, 0] / _PRIOR_VARIANCE).clip(1e-9)  # avoids division by zero
    bounded = posterior_mean.copy()
    for i in np.flatnonzero((np.abs(posterior_mean) > 1).any(axis=1)):
        rows = np.vstack([s[i, :, None] * vt[i], np.sqrt(penalty[i]) * np.eye(x.shape[2])])
        target = np.concatenate([z[i], np.zeros(x.shape[2])])
        bounded[i] = lsq_linear(rows / s[i, 0], target / s[i, 0], (-1, 1), method="bvls").x
    low, high = np.minimum(posterior_mean, unbiased) - half_width, np.maximum(posterior_mean, unbiased) + half_width
    return np.stack([bounded, np.minimum(low, bounded), np.maximum(high, bounded)], axis=2).clip(-1, 1)


def _estimate_lag_bias(weights: Array, covariance: Array, hat_root: Array, lag_coefficients: Array) -> Array:
    """Estimate the bias of `weights` that arises because the user's own lag contains earlier noise.

    The regression attributes part of the user's persistence to the followees. To first order the bias is -cov(w, rho)
    times the sum over k of rho^(k-1) h_k, where rho = beta_ii and h_k is the sum of the k-th diagonal of the hat
    matrix, hat_root hat_root^T.
    """
    step_count = hat_root.shape[1]
    fft_size = next_fast_len(2 * step_count, real=True)
    diagonals = irfft((np.abs(rfft(hat_root, fft_size, axis=1)) ** 2).sum(axis=2), fft_size)[:, 1:step_count]
    lag_covariance = (covariance @ lag_coefficients[..., None])[..., 0]
    rho = fitted_rho = np.vecdot(weights, lag_coefficients)
    for _ in range(_BIAS_ITERATIONS):
        hat_sum = np.vecdot(diagonals, rho.clip(-1, 1)[:, None] ** np.arange(step_count - 1))
        rho = fitted_rho + hat_sum * np.vecdot(lag_covariance, lag_coefficients)
    return np.asarray(-hat_sum[:, None] * lag_covariance)


def _estimate_penalty(s: Array, z: Array, total_squares: Array, step_count: Array) -> tuple[Array, Array]:
    """Return the ridge penalty (noise variance over prior variance) and the degrees of freedom, by MacKay's iteration.

    `s` holds the singular values of the design, and `z` the response in the basis of its left singular vectors.
    """
    missing_degrees = np.clip(_MIN_DEGREES_OF_FREEDOM - (step_count - 1 - s.shape[1]), 0, _MIN_DEGREES_OF_FREEDOM)
    variance = noise = total_squares / np.maximum(step_count - 1, 1)
    min_penalty = 1e-16 * s[:, :1] ** 2 + np.finfo(float).tiny
    for _ in range(_NOISE_ITERATIONS):
        penalty = np.maximum(noise[:, None] / _PRIOR_VARIANCE, min_penalty)
        filter_factors = s**2 / (s**2 + penalty)
        residual_squares = (total_squares - (z**2 * filter_factors * (2 - filter_factors)).sum(axis=1)).clip(0)
        degrees_of_freedom = np.maximum(step_count - 1 - filter_factors.sum(axis=1) + missing_degrees, 1)
        noise = (residual_squares + missing_degrees * variance) / degrees_of_freedom
    return penalty, degrees_of_freedom
