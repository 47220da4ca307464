"""Stacked least-squares regressions. The axes are user, step and regressor; an excluded step is a row of zeros."""

from typing import NamedTuple

import numpy as np

from dynsys.influence.panel import Array

ROUNDING_TOLERANCE = 1e-11  # relative to the magnitude of a series; smaller variation is rounding error


class Projection(NamedTuple):
    """A least-squares projection onto an intercept and control variables, fitted on a subset of the steps."""

    design: Array  # the scaled regressors at all steps
    basis: Array  # orthonormal columns, zero at the excluded steps
    pseudoinverse: Array

    @classmethod
    def from_controls(cls, controls: list[Array], steps: Array) -> "Projection":
        """Factor the design of an intercept and `controls`, each of shape (users, steps), on the mask `steps`."""
        design = np.stack([np.ones(steps.shape), *controls], axis=2)
        scale = np.abs(design).max(axis=1, keepdims=True)
        design /= np.where(scale > 0, scale, 1)
        u, s, vt = np.linalg.svd(design * steps[..., None], full_matrices=False)
        is_nonzero = s > ROUNDING_TOLERANCE * s[:, :1]
        basis = u * is_nonzero[:, None]
        return cls(design, basis, (vt.mT / np.where(is_nonzero, s, 1)[:, None]) @ basis.mT)

    def compute_residuals(self, columns: Array) -> Array:
        """Return the residuals of `columns` at all steps. At the excluded steps they are prediction errors."""
        residuals: Array = columns - self.design @ (self.pseudoinverse @ columns)
        return residuals


def is_varying(series: Array, steps: Array) -> Array:
    """Return whether each of `series` (steps on the last axis) varies by more than rounding on the mask `steps`."""
    high = np.where(steps, series, -np.inf).max(axis=-1)
    low = np.where(steps, series, np.inf).min(axis=-1)
    differs: Array = high - low > ROUNDING_TOLERANCE * np.abs(series).max(axis=-1)
    return differs


def divide_or_nan(numerator: Array, denominator: Array) -> Array:
    """Return `numerator / denominator`, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def divide_or_zero(numerator: Array, denominator: Array) -> Array:
    """Return `numerator / denominator`, with 0 where `denominator` is not positive."""
    return np.nan_to_num(divide_or_nan(numerator, denominator))
