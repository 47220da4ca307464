"""Access to the rows that the tracer writes for cycles."""

from __future__ import annotations

import math
import operator
from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation.mesh import LOG_PERIOD_WEIGHT
from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.collocation.scheme import NODE_COUNT, QUADRATURE_WEIGHTS
from continuation.cycles.events import (
    FOLD_TEST,
    MAX_MULTIPLIER_ERROR,
    MODULI_START,
    MULTIPLIER_ERROR,
    NEUTRAL_TOLERANCE,
    NOISE_FACTOR,
    VERTICAL_TOLERANCE,
    get_minima_offset,
    get_widths_offset,
)
from continuation.jit.arrays import Booleans, Complexes, Floats, Integers
from continuation.linalg.stability import IMAGINARY_AXIS_TOLERANCE

_MAX_LOG_MODULUS = 700.0  # exp overflows a little above this


class CycleRecords(NamedTuple):
    """A table of cycles, one per row, with scaled states and parameter. A single cycle is a table of one row."""

    state_count: int
    summary_columns: Floats  # weighted log period, parameter, and the test values before the mesh widths
    rows: list[Floats]  # each position with all its test values; the lengths vary with the mesh capacity

    @classmethod
    def from_rows(cls, state_count: int, rows: Floats) -> CycleRecords:
        """Wrap the tracer's `rows`, each a position followed by its test values, without copying."""
        position_size = _compute_position_size(state_count, rows.shape[1])
        return cls(state_count, rows[:, position_size - 2 : position_size + get_widths_offset(state_count)], list(rows))

    @classmethod
    def from_orbit(
        cls, orbit: Orbit, log_multipliers: list[complex], extrema_and_mean: list[float] | None = None
    ) -> CycleRecords:
        """Create the record of `orbit` from its known `log_multipliers`, without the tracer.

        By default, `extrema_and_mean` is computed from the values at the nodes.
        """
        nodes, initial_state = orbit.node_states, orbit.node_states[0, :, 0].tolist()
        if extrema_and_mean is None:
            mean = QUADRATURE_WEIGHTS @ (nodes @ orbit.widths)
            extrema_and_mean = [*nodes.min(axis=(0, 2)), *nodes.max(axis=(0, 2)), *mean]
        log_multipliers = sorted(log_multipliers, key=lambda z: -z.real)
        tests = [0.0] * MODULI_START + [z.real for z in log_multipliers]
        tests += [math.remainder(z.imag, math.tau) for z in log_multipliers] + extrema_and_mean + 2 * initial_state
        row = np.concatenate([orbit.to_vector(len(orbit.widths)), tests, orbit.widths])
        return cls.from_rows(len(initial_state), row[None])

    @classmethod
    def from_chunks(cls, chunks: list[CycleRecords]) -> CycleRecords:
        """Concatenate `chunks` in order."""
        summary_columns = np.concatenate([chunk.summary_columns for chunk in chunks])
        return cls(chunks[0].state_count, summary_columns, [row for chunk in chunks for row in chunk.rows])

    def slice_rows(self, rows: slice) -> CycleRecords:
        """Return the cycles in the slice `rows`, as a view."""
        return CycleRecords(self.state_count, self.summary_columns[rows], self.rows[rows])

    def filter_rows(self, mask: Booleans) -> CycleRecords:
        """Return copies of the cycles selected by `mask`, so that the memory of the others can be freed."""
        rows = [self.rows[row].copy() for row in mask.nonzero()[0].tolist()]
        return CycleRecords(self.state_count, self.summary_columns[mask], rows)

    def select_row(self, row: int) -> CycleRecords:
        """Return the single cycle at index `row`, which may be negative."""
        return self.slice_rows(slice(row, row + 1 or None))

    def double_period(self) -> CycleRecords:
        """Return the record of the first cycle traversed twice."""
        log_multipliers = 2.0 * (self.log_moduli[0] + 1j * self.angles[0])
        orbit = self.get_orbit(0).double_period()
        return CycleRecords.from_orbit(orbit, log_multipliers.tolist(), self.orbit_extrema_and_mean[0].tolist())

    def get_orbit(self, row: int) -> Orbit:
        """Return the orbit of the cycle at index `row`."""
        entries = self.rows[row]
        size = _compute_position_size(self.state_count, len(entries))
        return Orbit.from_vector(entries[:size], entries[size + get_widths_offset(self.state_count) :])

    def get_test_values(self, index: int) -> Floats:
        """Return the test value at `index`, a constant of `events`, for each cycle."""
        return self.summary_columns[:, 2 + index]

    @property
    def periods(self) -> Floats:
        """The period of each cycle."""
        return np.exp(self.summary_columns[:, 0] / LOG_PERIOD_WEIGHT)

    @property
    def parameters(self) -> Floats:
        """The scaled parameter of each cycle, as a writable view."""
        return self.summary_columns[:, 1]

    @property
    def log_moduli(self) -> Floats:
        """The log moduli of the nontrivial multipliers, as [cycle, multiplier], largest first."""
        return self.summary_columns[:, 2 + MODULI_START : 1 + MODULI_START + self.state_count]

    @property
    def angles(self) -> Floats:
        """The complex arguments of the multipliers, in the order of `log_moduli`."""
        return self.summary_columns[:, 1 + MODULI_START + self.state_count : 2 + get_minima_offset(self.state_count)]

    @property
    def state_summaries(self) -> Floats:
        """An array [cycle, statistic, state] of minimum, maximum, mean, value at time 0 and at the slowest point."""
        return self.summary_columns[:, 2 + get_minima_offset(self.state_count) :].reshape(-1, 5, self.state_count)

    @property
    def orbit_extrema_and_mean(self) -> Floats:
        """For each cycle, the minima of all states, then their maxima, then their means."""
        return self.summary_columns[:, 2 + get_minima_offset(self.state_count) : -2 * self.state_count]

    def get_amplitude(self, row: int) -> float:
        """Return the largest peak-to-peak range of a state on the cycle at index `row`."""
        minima, maxima = self.state_summaries[row, :2].tolist()
        return float(max(map(operator.sub, maxima, minima)))

    @property
    def orbit_invariants(self) -> Floats:
        """The phase-independent values that identify each cycle: weighted log period, parameter, extrema and means."""
        return np.hstack([self.summary_columns[:, :2], self.orbit_extrema_and_mean])

    @property
    def multipliers(self) -> Complexes:
        """The nontrivial Floquet multipliers, as [cycle, multiplier], with moduli capped at about 1e304."""
        angles = self.angles
        values = np.exp(np.minimum(self.log_moduli, _MAX_LOG_MODULUS) + 1j * angles)
        values.imag[np.abs(angles) == math.pi] = 0.0
        return np.asarray(values)

    @property
    def is_accurate(self) -> Booleans:
        """Whether the error of each cycle's multipliers is below MAX_MULTIPLIER_ERROR."""
        return self.get_test_values(MULTIPLIER_ERROR) < MAX_MULTIPLIER_ERROR

    def classify_stability(self) -> tuple[Booleans, Integers]:
        """Return for each cycle whether all multipliers are inside the unit circle, and how many are outside it.

        A multiplier that is within its error of the circle counts as neither.
        """
        is_vertical, log_moduli = np.abs(self.get_test_values(FOLD_TEST)) < VERTICAL_TOLERANCE, self.log_moduli
        noise = IMAGINARY_AXIS_TOLERANCE + NOISE_FACTOR * self.get_test_values(MULTIPLIER_ERROR)
        margins = NEUTRAL_TOLERANCE * is_vertical + noise
        return log_moduli[:, 0] < -margins, np.add.reduce(margins < log_moduli.T)

    @property
    def is_stable(self) -> Booleans:
        """Whether all nontrivial multipliers of each cycle are inside the unit circle by more than their error."""
        return self.classify_stability()[0]


def _compute_position_size(state_count: int, row_length: int) -> int:
    """Return the length of the position at the start of a row of `row_length` entries."""
    capacity = (row_length - 2 - get_widths_offset(state_count)) // (NODE_COUNT * state_count + 1)
    return NODE_COUNT * state_count * capacity + 2
