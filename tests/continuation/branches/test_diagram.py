"""Selection among branch points that rounding error duplicates."""

import itertools

import numpy as np
import pytest

from continuation.branches.diagram import _drop_spurious_points
from continuation.equilibria.special_points import build_branch_point
from dynsys import Model

# At the origin the eigenvalues are 2 p - 1 and, twice, -p - 1. The only double branch point is therefore at p = -1.
EXACT = (0.0, 0.0, 0.0, -1.0)
NEARBY = (-5e-4, 2.5e-4, 2.5e-4, -1.00000006)


@pytest.mark.parametrize("positions", list(itertools.permutations([EXACT, NEARBY])))
def test_exact_multiple_point_is_preferred_in_any_order(positions):
    equations = {name: f"p*(tanh(x) + tanh(y) + tanh(z) - tanh({name})) - {name}" for name in "xyz"}
    problem = Model(equations, {"p": 0}, dict.fromkeys("xyz", (-3, 3))).problem({"p": (-1.2, 0.7)})
    points = [build_branch_point(problem, np.array(position)) for position in positions]
    assert [point.multiplicity for point in points] == [2, 2]
    assert [tuple(point.position) for point in _drop_spurious_points(problem, points)] == [EXACT]
