"""A numerical test of whether states that are 0 remain 0, so that they cannot change sign."""

from collections.abc import Callable

import numpy as np

from continuation.jit.arrays import Booleans, Floats


def sample_states(low: Floats, width: Floats, count: int) -> Floats:
    """Return `count` reproducible random points, as rows, between `low` and `low + width`."""
    return low + width * np.random.default_rng(0).random((count, len(low)))


def measure_rhs_at_zero(evaluate_rhs: Callable[[Floats], Floats], samples: Floats, is_zero: Booleans) -> Floats:
    """Return each state's largest |dx/dt| over `samples`, with the states `is_zero` set to 0.

    Those states remain 0 together if their entries are 0. NaN means undefined at every sample.
    """
    return np.asarray(np.fmax.reduce(np.abs(evaluate_rhs(np.where(is_zero, 0.0, samples)))))
