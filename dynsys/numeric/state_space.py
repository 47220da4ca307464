"""The state space of a model after elimination of the states that conservation laws determine."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from continuation.expression.evaluation import evaluate_outputs
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Booleans, Floats
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_full_states, to_named_state
from dynsys.support.errors import ArgumentName, InputError, make_name_error

_BOUNDS_TOLERANCE = 1e-12  # relative to the width of the bounds
_MAX_SAMPLING_ROUNDS = 1000  # rejection sampling draws at most this many points per requested point


class ReducedStateSpace:
    """The bounded space of a model's free states. The last axis of an array of points follows `names`."""

    def __init__(self, model: Model) -> None:
        self.model, self.names, self._problem = model, model.system.states, model.problem()
        self.low, self.high = self._problem.box[: len(self.names)].T
        self.width = self.high - self.low
        eliminated = model.system.eliminated
        self._eliminated_bounds = {name: bounds for name, bounds in model.bounds.items() if name in eliminated}

    def to_point(self, state: Mapping[str, float]) -> Floats:
        """Return the free states of `state` as a vector."""
        return np.array([state[name] for name in self.names], np.float64)

    def to_columns(self, points: Floats) -> dict[str, Floats]:
        """Return every state of the model by name, as an array of shape `points.shape[:-1]`."""
        rows = to_full_states(self.model, self._problem, points.reshape(-1, len(self.names)))
        columns = (column.reshape(points.shape[:-1]) for column in rows.T)
        return dict(zip(self.model.states, columns, strict=True))

    def to_state(self, point: Floats) -> Mapping[str, float]:
        """Return a read-only mapping of every state of the model, at one `point`."""
        return to_named_state(self.model, self._problem, point)

    def contains_points(self, points: Floats) -> Booleans:
        """Return a mask of the `points` at which all states, including eliminated ones, are within their bounds."""
        tolerance = _BOUNDS_TOLERANCE * self.width
        inside = ((self.low - tolerance <= points) & (points <= self.high + tolerance)).all(axis=-1)
        columns = self.to_columns(points) if self._eliminated_bounds else {}
        for name, (low, high) in self._eliminated_bounds.items():
            margin = _BOUNDS_TOLERANCE * (high - low)
            inside &= (low - margin <= columns[name]) & (columns[name] <= high + margin)
        return np.asarray(inside)

    def evaluate_rates(self, points: Floats) -> Floats:
        """Return the rates of the free states at `points`, with NaN where an eliminated state is out of bounds."""
        rows = points.reshape(-1, len(self.names))
        rates = evaluate_outputs(self._problem.program, rows)[:, : rows.shape[1]].reshape(points.shape)
        if self._eliminated_bounds:
            rates[~self.contains_points(points)] = np.nan
        return rates

    def verify_signs(self, state_index: int, boxes: Floats) -> Floats:
        """Return the proven sign, 1 or -1, of the rate of state `state_index` over each of `boxes`, or 0 if unknown."""
        ranges, is_valid = enclose_outputs(self._problem.program, boxes)
        low, high = ranges[:, state_index].T
        if self._eliminated_bounds:  # conservation laws are linear, so it suffices to check the corners
            corners = np.array(list(itertools.product((0, 1), repeat=len(self.names))))
            is_valid &= self.contains_points(boxes[:, np.arange(len(self.names)), corners]).all(axis=1)
        return np.asarray(is_valid * (1.0 * (low > 0) - (high < 0)))

    def sample_points(self, count: int, seed: int) -> Floats:
        """Return `count` points drawn uniformly from the part of the space where all states are within bounds."""
        generator, batches = np.random.default_rng(seed), []
        for _ in range(_MAX_SAMPLING_ROUNDS):
            points = self.low + generator.random((count, len(self.names))) * self.width
            batches.append(points[self.contains_points(points)])
            if sum(map(len, batches)) >= count:
                return np.concatenate(batches)[:count]
        raise InputError("Too few states within the bounds satisfy the conservation laws. Narrow the bounds.")


def validate_axes(model: Model, axes: Sequence[str] | None) -> tuple[str, ...]:
    """Validate and return the names of the states on the `axes` of a plot, by default the first two free states."""
    default = tuple(model.system.states[:2])
    axes = default if axes is None else (axes,) if isinstance(axes, str) else tuple(axes)
    for name in axes:
        if name not in model.states:
            raise make_name_error("state", name, model.states)
    if len(axes) != len(set(axes)) or len(axes) not in (len(default), len(model.states[:2])):
        expected = "two different states" if len(default) == 2 else "the model's one state"
        raise InputError(ArgumentName("axes"), f" must be {expected}, such as {','.join(default)}.")
    return axes
