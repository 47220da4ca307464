"""Retries of the branch tracer, on the branch x = a of x' = a - x."""

import numpy as np
import pytest

from continuation.branches.branch_tracer import MAX_STEP_SIZE, trace_with_retries
from dynsys import Model


def trace_line(is_accepted):
    problem = Model({"x": "a - x"}, {"a": 0.5}, {"x": (-1, 2)}).problem({"a": (0, 1)})
    tracer, has_succeeded = trace_with_retries(problem, np.array([[0.5, 0.5]]), MAX_STEP_SIZE, is_accepted=is_accepted)
    (branch,) = tracer.branches
    step_sizes = np.linalg.norm(np.diff(branch.positions, axis=0) / problem.scale, axis=1)
    return step_sizes.max(), has_succeeded


@pytest.mark.parametrize(
    ("is_accepted", "expected_step_size", "expected_success"),
    [
        pytest.param(None, MAX_STEP_SIZE, True, id="no predicate"),
        pytest.param(lambda tracer, attempt: attempt == 1, 2e-3, True, id="second attempt accepted"),
        pytest.param(lambda tracer, attempt: False, MAX_STEP_SIZE, False, id="all attempts rejected"),
    ],
)
def test_retries_return_the_accepted_attempt_or_else_the_first(is_accepted, expected_step_size, expected_success):
    assert trace_line(is_accepted) == (pytest.approx(expected_step_size), expected_success)
