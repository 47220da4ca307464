"""A discretized periodic orbit, for use outside the kernels."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation.mesh import LOG_PERIOD_WEIGHT
from continuation.cycles.collocation.scheme import GAUSS_NODES, NODE_COUNT, evaluate_lagrange_basis
from continuation.jit.arrays import Floats

_SAMPLES_PER_INTERVAL = 16


class Orbit(NamedTuple):
    """A periodic orbit on its mesh, or a direction in the space of orbits. States and parameter are scaled."""

    widths: Floats  # of the mesh's intervals; they sum to 1
    node_states: Floats  # [node, state, interval]
    log_period: float
    parameter: float

    @classmethod
    def from_function(
        cls, evaluate_states: Callable[[Floats], Floats], widths: Floats, log_period: float, parameter: float
    ) -> Orbit:
        """Discretize `evaluate_states`, which maps times in [0, 1] to rows of states, on the mesh `widths`."""
        times = np.cumsum(widths) - widths + np.outer(GAUSS_NODES, widths)
        nodes = evaluate_states(times.ravel()).reshape(NODE_COUNT, len(widths), -1).transpose(0, 2, 1)
        return cls(widths, nodes, log_period, parameter)

    @classmethod
    def from_vector(cls, vector: Floats, padded_widths: Floats) -> Orbit:
        """Unpack a continuation vector whose mesh has the zero-padded widths `padded_widths`."""
        widths = padded_widths[padded_widths > 0.0]
        nodes = vector[:-2].reshape(NODE_COUNT, -1, len(padded_widths))[..., : len(widths)]
        log_period, parameter = vector[-2:].tolist()
        return cls(widths, nodes / np.sqrt(widths / NODE_COUNT), log_period / LOG_PERIOD_WEIGHT, parameter)

    def to_vector(self, capacity: int) -> Floats:
        """Return the weighted continuation vector, padded to `capacity` intervals."""
        vector = np.zeros(NODE_COUNT * self.node_states.shape[1] * capacity + 2)
        nodes = vector[:-2].reshape(NODE_COUNT, -1, capacity)
        nodes[..., : len(self.widths)] = self.node_states * np.sqrt(self.widths / NODE_COUNT)
        vector[-2], vector[-1] = LOG_PERIOD_WEIGHT * self.log_period, self.parameter
        return vector

    def evaluate_at(self, times: Floats) -> Floats:
        """Return a row of states for each of `times`, which are in units of the period."""
        starts, times = np.cumsum(self.widths) - self.widths, times % 1.0
        intervals = starts.searchsorted(times, "right") - 1
        weights = evaluate_lagrange_basis((times - starts[intervals]) / self.widths[intervals])
        return np.asarray(np.einsum("tk,kat->ta", weights, self.node_states[..., intervals]))

    def get_sample_times(self, samples_per_interval: int = _SAMPLES_PER_INTERVAL) -> Floats:
        """Return times from 0 to 1 inclusive that divide each interval into `samples_per_interval` equal parts."""
        return np.append(0.0, np.cumsum(np.repeat(self.widths / samples_per_interval, samples_per_interval)))

    def sample_states(self) -> Floats:
        """Return rows of states at the default `get_sample_times()`, which are dense enough for plotting."""
        weights = evaluate_lagrange_basis(np.arange(_SAMPLES_PER_INTERVAL) / _SAMPLES_PER_INTERVAL)
        rows = (weights @ self.node_states.transpose(2, 0, 1)).reshape(-1, self.node_states.shape[1])
        return np.concatenate([rows, rows[:1]])

    def sample_positions(self, scale: Floats) -> Floats:
        """Return the rows of `sample_states()` with the parameter appended, unscaled by multiplying by `scale`."""
        states = self.sample_states()
        return np.asarray(np.column_stack([states, np.full(len(states), self.parameter)]) * scale)

    def add_scaled(self, direction: Orbit, distance: float) -> Orbit:
        """Return this orbit plus `distance` times `direction`, which must have the same mesh."""
        return Orbit(
            self.widths,
            self.node_states + distance * direction.node_states,
            self.log_period + distance * direction.log_period,
            self.parameter + distance * direction.parameter,
        )

    def compute_direction_to(self, other: Orbit) -> Orbit:
        """Return `other` minus this orbit, on this orbit's mesh."""
        resampled = Orbit.from_function(other.evaluate_at, self.widths, other.log_period, other.parameter)
        return resampled.add_scaled(self, -1.0)

    def get_parameter_direction(self, sign: float) -> Orbit:
        """Return the direction that changes only the parameter, by `sign`."""
        return Orbit(self.widths, np.zeros_like(self.node_states), 0.0, sign)

    def double_period(self) -> Orbit:
        """Return this orbit traversed twice, on twice as many intervals."""
        widths, nodes = np.tile(0.5 * self.widths, 2), np.tile(self.node_states, 2)
        return Orbit(widths, nodes, self.log_period + math.log(2.0), self.parameter)

    def halve_period(self) -> Orbit:
        """Return the first half of this orbit, which must be close to an orbit traversed twice."""
        edges = 2.0 * np.cumsum(self.widths)
        edges = np.concatenate([[0.0], edges[edges < 1.0], [1.0]])
        widths = resample_widths(edges, len(self.widths))
        log_period = self.log_period - math.log(2.0)
        return Orbit.from_function(lambda times: self.evaluate_at(0.5 * times), widths, log_period, self.parameter)

    @property
    def amplitude(self) -> float:
        """The largest peak-to-peak range of a state over the nodes."""
        return float(np.ptp(self.node_states, axis=(0, 2)).max())

    def compute_half_period_distance(self) -> float:
        """Return the largest difference between x(t) and x(t + 1/2) at the mesh points, relative to the amplitude."""
        times = self.get_sample_times(1)
        return float(np.abs(self.evaluate_at(times) - self.evaluate_at(times + 0.5)).max()) / self.amplitude


def resample_widths(edges: Floats, interval_count: int) -> Floats:
    """Return the widths of `interval_count` intervals with the same relative density as the mesh points `edges`."""
    indices = np.linspace(0.0, len(edges) - 1, interval_count + 1)
    return np.diff(np.interp(indices, np.arange(len(edges)), edges))
