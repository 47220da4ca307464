"""Detection of states, such as populations, whose rate is proportional to their value near 0."""

import numpy as np

from continuation.integration.invariance import sample_states
from continuation.jit.arrays import Booleans, Floats
from dynsys.numeric.right_hand_side import RightHandSide

_TRIAL_MAGNITUDES = (1e-9, 1e-20, 1e-100)  # relative to the scale of a state
_RATE_TOLERANCE = 1e-4  # relative; f(x) / x counts as constant if it varies less over those magnitudes


def find_positive_states(rhs: RightHandSide, scale: Floats) -> Booleans:
    """Return a mask of the states x for which f(x) / x tends to a constant near 0, so that x never reaches 0.

    The quotient must also be accurate in floating point, which excludes a rate such as 1 - exp(-x).
    `scale` holds the typical magnitude of each state.
    """
    state_count = len(scale)
    if not rhs.supports.per_state_probing:
        return np.zeros(state_count, np.bool_)
    (base_state,) = sample_states(rhs.finite_low, scale, 1)
    values = np.array([base_state, *np.outer(_TRIAL_MAGNITUDES, scale)])
    points = np.where(np.eye(state_count, dtype=np.bool_), values[:, None], base_state)
    with np.errstate(all="ignore"):
        per_capita_rates = np.diagonal(rhs.evaluate_rates(points), axis1=1, axis2=2) / values
        variation, magnitude = np.ptp(per_capita_rates[1:], axis=0), np.abs(per_capita_rates[:2]).max(axis=0)
    return np.asarray(np.isfinite(variation) & (variation < _RATE_TOLERANCE * magnitude))
