"""The step size limit that separates simultaneous crossings of Floquet multipliers."""

import math

import numpy as np
import pytest

from continuation.cycles import events
from continuation.jit.decorators import jit_kernel

STATE_COUNT = 4


def build_test_values(multipliers):
    test_values = np.zeros(events.get_minima_offset(STATE_COUNT))
    test_values[events.MODULI_START :] = [*np.log(np.abs(multipliers)), *np.angle(multipliers)]
    events.fill_multiplier_tests(test_values, STATE_COUNT)
    return test_values


@jit_kernel
def get_max_reliable_step(before, after):
    return events.get_max_reliable_step(before, after, STATE_COUNT)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([0.9, -0.8, 0.1], [1.2, -0.8, 0.1], math.inf),
        ([0.9, -0.8, 0.1], [1.2, -1.1, 0.1], math.inf),
        ([0.9, 0.8j, -0.8j], [1.2, 1.1j, -1.1j], events._MIN_EVENT_SEPARATION),
    ],
    ids=["fold", "fold and period doubling", "fold and torus"],
)
def test_step_is_limited_only_if_a_real_crossing_hides_another(before, after, expected):
    assert get_max_reliable_step(build_test_values(before), build_test_values(after)) == expected
