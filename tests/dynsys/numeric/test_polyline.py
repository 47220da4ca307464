"""The distance from a point to a polyline, and the splitting of a polyline by a mask."""

import math

import numpy as np
import pytest

from dynsys.numeric.polyline import compute_polyline_distance, split_polyline

VERTICES = np.array([[0.0, 0.0], [2.0, 0.0], [2.0, 0.0], [4.0, 2.0]])  # one segment has length 0


@pytest.mark.parametrize(
    ("point", "norm_order", "expected"),
    [
        ((1, -3), 2, 3),
        ((-3, -4), 2, 5),
        ((-3, -4), math.inf, 4),
        ((4, 0), 2, math.sqrt(2)),
        ((3, 1), 2, 0),
    ],
)
def test_distance_is_to_the_nearest_segment_or_vertex(point, norm_order, expected):
    assert compute_polyline_distance(VERTICES - point, norm_order) == pytest.approx(expected)


def test_split_returns_pieces_of_at_least_two_selected_vertices():
    mask = np.array([1, 1, 0, 1, 0, 1, 1, 1], bool)
    assert [piece.tolist() for piece in split_polyline(np.arange(8.0), mask)] == [[0, 1], [5, 6, 7]]
    assert split_polyline(np.arange(8.0), np.zeros(8, bool)) == []
