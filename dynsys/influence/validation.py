"""Out-of-sample validation: one-step prediction errors on the last windows, by models fitted on the earlier ones."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dynsys.influence.panel import Array, FollowGraph, OpinionPanel, UserBatch, average_other_users
from dynsys.influence.regression import ROUNDING_TOLERANCE, Projection, divide_or_nan, divide_or_zero, is_varying
from dynsys.influence.significance import MIN_OBSERVED_STEPS
from dynsys.influence.weights import fit_batch

TRAINING_FRACTION = 0.7
BASELINE_MODEL, SHRINKAGE_MODEL = "own_past_and_mean", "network_shrunk"
MODEL_NAMES = ("persistence", "own_past", BASELINE_MODEL, "network", SHRINKAGE_MODEL)
_MIN_IMPROVEMENT = 0.005  # of the mean squared error
_WEIGHT_SCALES = np.append(0, np.geomspace(0.008, 2, 13))  # candidate prior standard deviations of the weights
_FOLD_COUNT = 3

InfluenceFunction = Callable[[Array], Array]


class ValidationFold(NamedTuple):
    """The training and held-out masks, of shape (users, steps), with the baseline regression on the training steps."""

    training: Array
    held_out: Array
    baseline: Projection


class NestedSplit(NamedTuple):
    """The folds of nested cross-validation for one batch of users."""

    batch: UserBatch
    outer: ValidationFold  # trains on the earlier windows and holds out the last ones
    inner: list[ValidationFold]  # each holds out one block of the earlier windows, for model selection


def generate_splits(panel: OpinionPanel, network: FollowGraph) -> Iterator[NestedSplit]:
    """Yield the folds of each batch of users who have followees, enough training steps and a held-out step."""
    others_mean, step_count = average_other_users(panel.values), len(panel.windows) - 1
    is_training_period = np.arange(step_count) < round(TRAINING_FRACTION * step_count)
    for batch in network.batch_by_degree(step_count):
        steps = panel.get_usable_steps(batch.users)
        has_enough_steps = (steps & is_training_period).sum(axis=1) >= MIN_OBSERVED_STEPS
        is_selected = has_enough_steps & (steps & ~is_training_period).any(axis=1)
        if batch.edges.size and is_selected.any():
            batch, steps = UserBatch(*(array[is_selected] for array in batch)), steps[is_selected]
            controls = [panel.values[batch.users, :-1], others_mean[batch.users, :-1]]
            training = steps & is_training_period
            block = _FOLD_COUNT * (training.cumsum(axis=1) - 1) // training.sum(axis=1, keepdims=True)
            masks = [(training & (block != k), training & (block == k)) for k in range(_FOLD_COUNT)]
            *inner, outer = (
                ValidationFold(training_mask, held_out_mask, Projection.from_controls(controls, training_mask))
                for training_mask, held_out_mask in [*masks, (training, steps & ~is_training_period)]
            )
            yield NestedSplit(batch, outer, inner)


def compute_mse(errors: Array, held_out: Array) -> Array:
    """Return the mean square of `errors` over the steps (last axis) in the mask `held_out`."""
    means: Array = (errors**2 * held_out).sum(axis=-1) / held_out.sum(axis=-1)
    return means


def compute_baseline_errors(values: Array, split: NestedSplit) -> Array:
    """Return each user's held-out mean squared error when predicted from their own lag and the others' mean."""
    y = values[split.batch.users, 1:, None]
    return compute_mse(split.outer.baseline.compute_residuals(y)[..., 0], split.outer.held_out)


def compute_differences(values: Array, batch: UserBatch) -> Array:
    """Return the opinion differences x_j - x_i at the start of each step, with shape (users, followees, steps)."""
    return values[batch.followees, :-1] - values[batch.users, None, :-1]


def cross_validate(values: Array, splits: list[NestedSplit], g: InfluenceFunction) -> tuple[float, float]:
    """Return the highest log likelihood of the influence function `g` on the inner folds, and its weight scale.

    The marginal likelihood would be cheaper, but chance trends in persistent series bias it. Errors relative to the
    baseline are clipped at 1e-14, so that an exact fit has a finite logarithm.
    """
    scores = np.zeros(len(_WEIGHT_SCALES))
    for batch, outer, inner in splits:
        influences = g(compute_differences(values, batch))
        errors = np.sum([_score_shrinkage(values, batch, fold, influences, _WEIGHT_SCALES) for fold in inner], axis=0)
        is_user_varying = is_varying(values[batch.users, 1:], outer.training)
        relative_errors = divide_or_nan(errors, errors[:, :1] * is_user_varying[:, None])  # scale 0 is the baseline
        scores -= outer.training.sum(axis=1) @ np.nan_to_num(np.log(relative_errors.clip(1e-14))) / 2
    return float(scores.max()), float(_WEIGHT_SCALES[scores.argmax()])


def compute_shrinkage_errors(values: Array, splits: list[NestedSplit], g: InfluenceFunction) -> Array:
    """Return each user's held-out mean squared error under `g`, at the weight scale that the inner folds select."""
    scale = np.array(cross_validate(values, splits, g)[1:])
    errors = []
    for batch, outer, _ in splits:
        errors.append(_score_shrinkage(values, batch, outer, g(compute_differences(values, batch)), scale))
    return np.concatenate(errors)[:, 0]


def _score_shrinkage(values: Array, batch: UserBatch, fold: ValidationFold, influences: Array, scales: Array) -> Array:
    """Return the held-out mean squared error, by user and scale, of the baseline plus the sum of w_ij g(x_j - x_i).

    `influences` holds g(x_j - x_i). Each weight is the user's common weight plus a deviation, and both have normal
    priors with a standard deviation from `scales`. The noise variance allows for the baseline's three coefficients.
    """
    training, held_out, baseline = fold
    influences = (influences * is_varying(values[batch.followees, :-1], training[:, None])[..., None]).mT
    x = baseline.compute_residuals(np.dstack([influences, influences.sum(axis=2)]))
    y = baseline.compute_residuals(values[batch.users, 1:, None])[..., 0]
    x_training, noise_variance = x * training[..., None], np.vecdot(y, y * training) / (training.sum(axis=1) - 3)
    eigenvalues, eigenvectors = np.linalg.eigh(x_training.mT @ x_training)
    eigenvalues = (eigenvalues * (eigenvalues > ROUNDING_TOLERANCE * eigenvalues[:, -1:]))[:, None]
    variances = scales[:, None] ** 2
    gains = divide_or_zero(variances * (eigenvalues > 0), variances * eigenvalues + noise_variance[:, None, None])
    weights = (y[:, None] @ x_training @ eigenvectors * gains) @ eigenvectors.mT
    return compute_mse(y[:, None] - weights @ x.mT, held_out[:, None])


def compute_prediction_errors(panel: OpinionPanel, network: FollowGraph) -> Array:
    """Return the held-out mean squared error by user and model of MODEL_NAMES; NaN for a user without a split."""
    values, errors = panel.values, np.full((network.size, len(MODEL_NAMES)), np.nan)
    splits = list(generate_splits(panel, network))
    for split in splits:
        batch, (training, held_out, _), _ = split
        lagged, y = values[batch.users, :-1], values[batch.users, 1:]
        own_past_residuals = Projection.from_controls([lagged], training).compute_residuals(y[..., None])[..., 0]
        errors[batch.users, 0] = compute_mse(y - lagged, held_out)
        errors[batch.users, 1] = compute_mse(own_past_residuals, held_out)
        errors[batch.users, 2] = compute_baseline_errors(values, split)
        errors[batch.users, 3] = compute_mse(y - fit_batch(values, batch, training)[1], held_out)
    if splits:
        users = np.concatenate([split.batch.users for split in splits])
        errors[users, 4] = compute_shrinkage_errors(values, splits, lambda difference: difference)
    return errors


def is_significantly_lower(errors: Array, reference_errors: Array) -> bool:
    """Return whether `errors` is below `reference_errors` by two paired standard errors and by _MIN_IMPROVEMENT.

    Users who follow the same accounts have correlated errors, so a tiny gain could otherwise appear significant.
    """
    if len(reference_errors) < 2 or not reference_errors.any():
        return False
    gain = (reference_errors - errors) / reference_errors.mean()
    return bool(gain.mean() > max(2 * gain.std(ddof=1) / np.sqrt(len(gain)), _MIN_IMPROVEMENT))
