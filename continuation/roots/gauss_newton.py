"""The Gauss-Newton method, which converges quadratically on a consistent overdetermined system."""

from collections.abc import Callable

import numpy as np

from continuation.jit.arrays import Floats

_MAX_DISTANCE = 0.1  # scaled, from the guess
_RANK_TOLERANCE = 1e-14  # smaller singular values, relative to the largest, are rounding error


def solve_gauss_newton(
    linearize_scaled: Callable[[Floats], tuple[Floats, Floats]],
    guess: Floats,
    scale: Floats,
    max_iterations: int,
    step_tolerance: float = 0.0,
    update_auxiliary: Callable[[Floats], None] = lambda step: None,
) -> tuple[Floats, Floats] | None:
    """Return the last iterate, and the residual from which it was computed.

    `linearize_scaled(point)` returns the residual and its Jacobian by `point / scale`. Further
    columns belong to auxiliary unknowns, from which `update_auxiliary` subtracts their step.
    The result is None if a value is not finite, or if an iterate is too far from `guess`.
    """
    point, size = guess, len(guess)
    for _ in range(max_iterations):
        residual, jacobian = linearize_scaled(point)
        if not np.isfinite(jacobian.sum() + residual.sum()):
            return None
        step: Floats = np.asarray(np.linalg.lstsq(jacobian, residual, rcond=_RANK_TOLERANCE)[0])
        point = point - step[:size] * scale
        update_auxiliary(step[size:])
        if np.abs((point - guess) / scale).max() > _MAX_DISTANCE:
            return None
        if np.abs(step[:size]).max() < step_tolerance:
            break
    return point, residual
