"""The Adams-Bashforth predictor, which extrapolates a curve from its most recent tangents.

On a smooth segment, the prediction is so accurate that one Newton iteration suffices.
"""

import math
from typing import NamedTuple

from continuation.arclength.curve_protocol import CurvePoint
from continuation.jit.arrays import Floats, add_scaled, compute_squared_distance, copy_vector, dot
from continuation.jit.decorators import jit_loop, jit_reduction

MAX_PREDICTOR_ORDER = 5  # of the tangent's polynomial, which three Gauss nodes integrate exactly
_GAUSS_NODE = 0.5 - math.sqrt(0.15)


class PredictorHistory(NamedTuple):
    """The tangent as a polynomial in arclength, in Newton's divided-difference form."""

    differences: Floats  # divided differences of order 1 (the curvature) and higher, one per row
    arclengths: Floats  # the arclength back to each earlier point


@jit_loop
def reset_history(history: PredictorHistory) -> None:
    """Discard all earlier tangents from `history`."""
    for k in range(len(history.arclengths)):
        history.arclengths[k] = math.inf
    for j in range(history.differences.shape[1]):
        history.differences[0, j] = 0.0


@jit_reduction
def project_on_tangent(position: Floats, point: CurvePoint) -> float:
    """Return the component of `position - point.position` along the tangent of `point`."""
    total = 0.0
    for j in range(len(position)):
        total += (position[j] - point.position[j]) * point.tangent[j]
    return total


@jit_loop
def predict_point(history: PredictorHistory, current: CurvePoint, step: float, predicted: CurvePoint) -> None:
    """Write to `predicted` the position and approximate tangent one `step` beyond `current`.

    The displacement along the current tangent is exactly `step`, so that a step can end on a seed point.
    """
    for j in range(len(current.position)):
        predicted.position[j] = current.position[j] + step * current.tangent[j]
        predicted.tangent[j] = current.tangent[j]
    # Newton's basis polynomial at the Gauss nodes and at the step's end.
    early, middle, late, end = _GAUSS_NODE * step, 0.5 * step, (1.0 - _GAUSS_NODE) * step, step
    max_squared_norm = math.inf
    for k in range(len(history.arclengths)):
        difference, arclength = history.differences[k], history.arclengths[k]
        weight = step * (5.0 * (early + late) + 8.0 * middle) * (1.0 / 18.0)
        squared_norm = weight * weight * dot(difference, difference)
        if not squared_norm < max_squared_norm:  # the series diverges, or the history has no more points
            break
        for j in range(len(difference)):
            predicted.position[j] += weight * difference[j]
            predicted.tangent[j] += end * difference[j]
        early, middle = early * (_GAUSS_NODE * step + arclength), middle * (0.5 * step + arclength)
        late, end = late * ((1.0 - _GAUSS_NODE) * step + arclength), end * (step + arclength)
        max_squared_norm = 0.25 * squared_norm
    alignment = dot(predicted.tangent, current.tangent)
    if not alignment > 0.9:
        copy_vector(current.tangent, predicted.tangent)
        alignment = 1.0
    shortfall = step - project_on_tangent(predicted.position, current)
    add_scaled(shortfall / alignment, predicted.tangent, predicted.position)


@jit_loop
def accept_point(
    history: PredictorHistory, current: CurvePoint, accepted: CurvePoint, turning_angle: float, min_arclength: float
) -> None:
    """Copy `accepted` to `current` and add its tangent to `history`, overwriting `accepted.tangent`.

    `turning_angle` is the angle between the two tangents. The step's arclength counts as at least `min_arclength`.
    """
    chord = math.sqrt(compute_squared_distance(current.position, accepted.position))
    arc = span = max(chord * (1.0 + turning_angle * turning_angle * (1.0 / 24.0)), min_arclength)
    change = accepted.tangent
    for j in range(len(change)):
        change[j], current.tangent[j] = change[j] - current.tangent[j], change[j]
    for k in range(len(history.arclengths)):
        inverse = 1.0 / span
        for j in range(len(change)):
            difference = change[j] * inverse
            change[j], history.differences[k, j] = difference - history.differences[k, j], difference
        history.arclengths[k], span = span, arc + history.arclengths[k]
    copy_vector(accepted.position, current.position)
    copy_vector(accepted.test_values, current.test_values)
