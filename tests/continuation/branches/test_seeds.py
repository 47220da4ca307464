"""The exclusion box around the pitchfork of x' = a x - x^3."""

import numpy as np

from continuation.branches.verified_seeds import VerifiedSeeds
from continuation.roots.root_search import MIN_BOX_WIDTH
from dynsys import Model


def test_point_on_exclusion_box_face_is_dropped_only_at_depth_zero():
    seeds = VerifiedSeeds(Model({"x": "a*x - x^3"}, {"a": 0}, {"x": (-2, 2)}).problem({"a": (-1, 1)}))
    (exclusion_box,) = seeds.exclusion_boxes
    points = np.array([[0.0, 0.0], [0.0, exclusion_box[1, 1]], [0.0, 0.5]])
    np.testing.assert_array_equal(seeds.drop_excluded_points(points), points[2:])
    np.testing.assert_array_equal(seeds.drop_excluded_points(points, MIN_BOX_WIDTH), points[1:])
