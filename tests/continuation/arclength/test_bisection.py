"""Bisection along a curve."""

import math

import pytest

from continuation.arclength.bisection import bisect_boundary


@pytest.mark.parametrize("sign", [1, -1])
def test_each_iteration_halves_the_boundary_bracket(sign):
    inside, outside = bisect_boundary(0.0, 2.0 * sign, lambda a, b: (a + b) / 2, lambda x: x * x < 2, 20)
    assert sign * inside < math.sqrt(2) < sign * outside
    assert outside - inside == sign * 2.0**-19
