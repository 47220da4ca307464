"""The stability criteria for the eigenvalues of an equilibrium."""

import pytest

from continuation.linalg import stability


@pytest.mark.parametrize("time_unit", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize(
    ("eigenvalues", "expected"),
    [
        ([-1, -1e-20], (True, 0, True)),
        ([-1, 0], (False, 0, False)),
        ([-1e-12 + 1j, -1e-12 - 1j], (False, 0, False)),
        ([1e-12 + 1j, 1e-12 - 1j], (False, 0, False)),
        ([1e-6 + 1j, 1e-6 - 1j, -1], (False, 2, True)),
    ],
)
def test_classification_is_independent_of_the_time_unit(eigenvalues, expected, time_unit):
    values = [value / time_unit for value in eigenvalues]
    criteria = stability.is_stable, stability.count_unstable, stability.is_hyperbolic
    assert tuple(criterion(values) for criterion in criteria) == expected
