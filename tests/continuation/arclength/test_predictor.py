"""The predictor on a helix, whose points and tangents are known exactly."""

import numpy as np
import pytest

from continuation.arclength.curve_protocol import CurvePoint
from continuation.arclength.predictor import (
    MAX_PREDICTOR_ORDER,
    PredictorHistory,
    accept_point,
    predict_point,
    reset_history,
)

PITCH = 0.6
RADIUS = np.sqrt(1 - PITCH**2)  # so that s is arclength


def evaluate_helix(s):
    position = np.array([RADIUS * np.cos(s), RADIUS * np.sin(s), PITCH * s])
    return CurvePoint(position, np.array([-RADIUS * np.sin(s), RADIUS * np.cos(s), PITCH]), np.zeros(1))


def build_history(arclengths, order):
    """Accept the helix points at `arclengths`; return the predictor history and the last point."""
    history, current_point = (
        PredictorHistory(np.full((order, 3), np.nan), np.empty(order)),
        evaluate_helix(arclengths[0]),
    )
    reset_history(history)
    for s in arclengths[1:]:
        accept_point(
            history,
            current_point,
            evaluate_helix(s),
            np.linalg.norm(evaluate_helix(s).tangent - current_point.tangent),
            1e-9,
        )
    return history, current_point


def measure_prediction_error(step_size, order, point_count=8):
    """Return the distance from the helix of a prediction after `point_count` unevenly spaced points."""
    history, current_point = build_history(step_size * np.cumsum(1 + 0.3 * np.sin(np.arange(point_count))), order)
    prediction = evaluate_helix(0.0)
    predict_point(history, current_point, step_size, prediction)
    assert (prediction.position - current_point.position) @ current_point.tangent == pytest.approx(step_size, abs=1e-15)
    return np.linalg.norm(prediction.position - evaluate_helix(prediction.position[2] / PITCH).position)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_prediction_error_converges_at_the_expected_order(order):
    assert np.log2(measure_prediction_error(0.02, order) / measure_prediction_error(0.01, order)) > order + 1.8


def test_prediction_error_is_below_tolerance_at_typical_step():
    assert measure_prediction_error(0.02, MAX_PREDICTOR_ORDER) < 1e-10


@pytest.mark.parametrize("point_count", [1, 2, 3])
def test_short_history_attains_the_order_of_its_length(point_count):
    assert measure_prediction_error(0.01, MAX_PREDICTOR_ORDER, point_count) < 2 * 0.01 ** (point_count + 1)
