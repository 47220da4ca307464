"""Jin and Guo's method: least squares without intercept on equation 3, including the filled values."""

import numpy as np
from scipy.special import fdtrc

from dynsys.influence.panel import Array, FollowGraph
from dynsys.influence.regression import ROUNDING_TOLERANCE, divide_or_nan
from dynsys.influence.weights import WeightEstimates

_COLLINEARITY_TOLERANCE = 3e-4  # minimum fraction of a regressor's sum of squares that earlier ones leave unexplained


def fit_paper_method(values: Array, network: FollowGraph) -> tuple[WeightEstimates, Array]:
    """Return the least-squares estimates for the opinions `values`, and each user's p-value of the F test."""
    result, p_values = WeightEstimates.create_empty(network), np.full(network.size, np.nan)
    step_count = values.shape[1] - 1
    for users, edges, followees in network.batch_by_degree(step_count):
        regressors = np.column_stack([users, followees])
        x, y = values[regressors, :-1], values[users, 1:]
        targets = np.stack([y, np.ones_like(y)], axis=1)
        coefficients, rank = _solve_least_squares(x, targets)
        beta, (error, constant_error) = coefficients[:, 0], ((targets - coefficients @ x) ** 2).sum(axis=2).T
        result.edges[edges, 0] = beta[:, 1:]
        result.own[users, 0] = beta.sum(axis=1)  # w_ii = beta_ii + sum of beta_ij
        # As in statsmodels, R^2 is uncentered unless the regressors can form an intercept.
        is_centered = constant_error < step_count * ROUNDING_TOLERANCE**2
        total = ((y - (is_centered * y.mean(axis=1))[:, None]) ** 2).sum(axis=1)
        noise_variance = divide_or_nan(error, step_count - rank)
        result.adjusted_r2[users] = 1 - divide_or_nan(noise_variance * (step_count - is_centered), total)
        f_statistic = divide_or_nan(divide_or_nan(total - error, rank - is_centered), noise_variance)
        p_values[users] = fdtrc(rank - is_centered, step_count - rank, f_statistic.clip(0))
    result.observations[:] = step_count
    return result, p_values


def _solve_least_squares(x: Array, y: Array) -> tuple[Array, Array]:
    """Return the coefficients (users, targets, regressors) and the ranks of stacked regressions of `y` on `x`.

    The last axis of both arrays is the step. Ill-conditioned problems get the minimum-norm solution, and the others are
    solved by the normal equations.
    """
    user_count, regressor_count, step_count = x.shape
    beta = np.zeros((user_count, regressor_count, y.shape[1]))
    rank, is_well_conditioned = np.full(user_count, regressor_count), np.zeros(user_count, bool)
    if regressor_count <= step_count:
        gram = x @ x.mT
        squared_norms = np.einsum("nii->ni", gram)
        # The small shift lets a singular matrix be factored, so that its small pivot can be detected.
        shift = (1e-11 * squared_norms + np.finfo(float).tiny)[:, None] * np.eye(regressor_count)
        pivots = np.einsum("nii->ni", np.linalg.cholesky(gram + shift))
        is_well_conditioned = ((pivots**2 > _COLLINEARITY_TOLERANCE * squared_norms) & (squared_norms > 0)).all(axis=1)
        gram[~is_well_conditioned] = np.eye(regressor_count)
        beta = np.linalg.solve(gram, x @ y.mT)
    for i in np.flatnonzero(~is_well_conditioned):
        beta[i], _, rank[i], _ = np.linalg.lstsq(x[i].T, y[i].T)
    return beta.mT, rank


def compute_table_one(estimates: WeightEstimates, p_values: Array, network: FollowGraph) -> dict[str, float | None]:
    """Compute the statistics of the paper's Table I, over the users who have a followee and a residual."""
    is_fitted = (network.count_followees() > 0) & np.isfinite(estimates.adjusted_r2 + p_values)
    table: dict[str, float | None] = {"models": int(is_fitted.sum()), "observations": int(estimates.observations[0])}
    for name, values in (("adjusted_r2", estimates.adjusted_r2[is_fitted]), ("f_p_value", p_values[is_fitted])):
        table[f"{name}_mean"] = float(values.mean()) if len(values) else None
        table[f"{name}_variance"] = float(values.var()) if len(values) else None
    return table


def compute_shuffled_table(values: Array, network: FollowGraph, seed: int) -> dict[str, float | None]:
    """Compute Table I after permuting each user's windows independently, which removes all influence."""
    shuffled = np.random.default_rng(seed).permuted(values, axis=1)
    return compute_table_one(*fit_paper_method(shuffled, network), network)
