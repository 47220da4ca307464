"""The right-hand side of a model as a function of arrays."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from continuation.expression.evaluation import evaluate_outputs
from continuation.jit.arrays import Floats
from continuation.jit.garbage_collection import pause_garbage_collection
from dynsys.model import Model


class RightHandSide:
    """The function dx/dt = f(x, t) at a model's parameter values. A rate is not finite where it is undefined.

    A `time` of None means the model's initial time.
    """

    @pause_garbage_collection()
    def __init__(self, model: Model) -> None:
        self._problem = model.motion()
        self.supports = self._problem.backend.supports
        self._program = self._problem.backend.get_rhs_program()
        self.initial_time = model.initial_time
        self.is_time_dependent = len(self._problem.box) > len(model.states)
        box = np.array([model.bounds.get(state, (-np.inf, np.inf)) for state in model.states])
        self.low: Floats = box[:, 0]
        self.high: Floats = box[:, 1]
        self.width: Floats = self.high - self.low  # infinite for a state without bounds
        self.finite_low: Floats = np.where(np.isinf(self.low), 0.0, self.low)  # 0 for a state without bounds

    def evaluate_rates(self, states: Floats, time: float | Floats | None = None) -> Floats:
        """Return dx/dt in the shape of `states`, whose last axis indexes the model's states."""
        rates = evaluate_outputs(self._program, self._to_points(states, time))
        return rates[:, : len(self.low)].reshape(states.shape)

    def evaluate_jacobian(self, state: Floats, time: float | None = None) -> Any:
        """Return the backend's dense or sparse matrix, with 0 for entries that are not finite."""
        return self._jacobian_function(self._to_points(state, time)[0])

    @cached_property
    def _jacobian_function(self) -> Callable[[Floats], Any]:
        """The function from a point to its Jacobian, created on first use."""
        return self._problem.backend.create_jacobian_function(len(self.low))

    def evaluate_auxiliary(self, states: Floats, times: Floats) -> Floats:
        """Return the auxiliary quantities, with a row for each row of `states` and a column for each quantity."""
        field = self._problem.field
        program = self._problem.bind_program(field.build_value_program(field.indicators))
        return evaluate_outputs(program, self._to_points(states, times))

    def _to_points(self, states: Floats, time: float | Floats | None) -> Floats:
        """Return `states` as rows, with `time` as an extra column if the model depends on time."""
        rows = states.reshape(-1, len(self.low))
        if not self.is_time_dependent:
            return rows
        points = np.empty((len(rows), len(self.low) + 1))
        points[:, :-1], points[:, -1] = rows, self.initial_time if time is None else time
        return points
