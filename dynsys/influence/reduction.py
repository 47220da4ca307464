"""Reduction of embedding vectors to one dimension."""

import logging
import warnings

import numpy as np

from dynsys.influence.panel import Array
from dynsys.support.errors import InputError
from dynsys.support.optional_dependencies import import_optional

logger = logging.getLogger(__name__)

_MIN_UMAP_POINTS = 16  # a point and its 15 neighbors


def compute_principal_axes(centered: Array) -> Array:
    """Return the first two principal axes of the rows of `centered` as columns, each with its largest entry positive.

    The second column is zero if the vectors are one-dimensional.
    """
    axes = np.linalg.eigh(centered.T @ centered).eigenvectors[:, ::-1][:, :2]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))


def compute_semantic_axis(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the origin and axis for which `(v - origin) @ axis` is -1 at the mean of `low` and 1 at that of `high`."""
    half_difference = (high.mean(axis=0) - low.mean(axis=0)) / 2
    if not half_difference.any():
        raise InputError("The statements at the two ends of the axis have the same mean vector.")
    return low.mean(axis=0) + half_difference, half_difference / (half_difference @ half_difference)


def check_umap_size(point_count: int) -> None:
    """Raise InputError if `point_count` is too small for UMAP."""
    if point_count < _MIN_UMAP_POINTS:
        raise InputError(f"UMAP needs at least {_MIN_UMAP_POINTS} window means. Use PCA.")


def reduce_with_umap(vectors: Array, seed: int) -> Array:
    """Return the one-dimensional UMAP coordinate of each row of `vectors`."""
    logger.info("Reducing with UMAP")
    with warnings.catch_warnings(action="ignore"):
        reducer = import_optional("umap", "UMAP").UMAP(n_components=1, random_state=seed, n_jobs=1)
        return np.asarray(reducer.fit_transform(vectors)[:, 0], float)
