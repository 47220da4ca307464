"""A traced family of cycles, and location of its cycles at a given parameter value."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from continuation.arclength.step_control import INTERRUPTED, LEFT_BOX, PAUSED
from continuation.arclength.termination_reason import TerminationReason
from continuation.cycles.cycle_tracer import MAX_RESTART_CORRECTION, CycleProblem, CycleTracer
from continuation.cycles.initial_guesses import correct_orbit
from continuation.cycles.records import CycleRecords
from continuation.jit.arrays import Floats

CYCLE_FOLD, CYCLE_BRANCH, PERIOD_DOUBLING, TORUS = "cycle_fold", "cycle_branch", "period_doubling", "torus"

_SAME_CYCLE_TOLERANCE = 1e-4  # bounds the difference between the invariants of one cycle on two meshes
_MONOTONICITY_TOLERANCE = 3e-6  # exceeds the discretization error of the scaled parameter


class FamilyTermination(NamedTuple):
    """The reason that a family ends at one endpoint, and the limit that it approaches there."""

    reason: TerminationReason
    limit_type: str | None = None  # the type of the special point that it joins, or "saddle", "fold" or "cycle"
    position: Floats | None = None  # of that equilibrium, with the parameter


class CycleBifurcation(NamedTuple):
    """A bifurcation of cycles, with the cycle at which it occurs."""

    type: str
    cycle: CycleRecords
    multiplicity: int = 1


class TracedFamily(NamedTuple):
    """A completely traced family of cycles."""

    records: CycleRecords
    special_point_types: dict[int, str]  # the rows that are special points, with their types
    terminations: tuple[FamilyTermination, FamilyTermination]
    doubling_count: int  # period doublings between this family and a Hopf point or a simulated orbit

    @classmethod
    def from_noisy_records(
        cls,
        records: CycleRecords,
        point_types: dict[int, str],
        terminations: tuple[FamilyTermination, FamilyTermination],
        doubling_count: int,
    ) -> "TracedFamily":
        """Create a family, removing in place the reversals of the parameter in `records` that are within its error.

        In a canard explosion the parameter is nearly constant, and its error would make it pass one value many times,
        as if those cycles coexisted. Reversals at folds and branch points are kept.
        """
        turning_rows = [row for row, point_type in point_types.items() if point_type in (CYCLE_FOLD, CYCLE_BRANCH)]
        for first, last in itertools.pairwise(sorted({0, *turning_rows, len(records.rows) - 1})):
            _enforce_monotonicity(records.parameters[first : last + 1])
        return cls(records, point_types, terminations, doubling_count)


def _enforce_monotonicity(values: Floats) -> None:
    """Flatten in place the reversals in `values` that do not exceed _MONOTONICITY_TOLERANCE."""
    value_list = values.tolist()
    segments = [] if sorted(value_list, reverse=value_list[0] > value_list[-1]) == value_list else [values]
    while segments:
        segment = segments.pop()
        ascending = segment if segment[0] <= segment[-1] else segment[::-1]
        running_max = np.maximum.accumulate(ascending)
        trough = int((running_max - ascending).argmax())
        if running_max[trough] - ascending[trough] > _MONOTONICITY_TOLERANCE:  # folds that could not be located
            peak = int(ascending[:trough].argmax())
            segments += ascending[: peak + 1], ascending[peak : trough + 1], ascending[trough:]
        else:
            ascending[:] = np.minimum(running_max, ascending[-1])


def find_crossing_rows(records: CycleRecords, parameter: float) -> list[int]:
    """Return each row index i such that the family passes the scaled `parameter` between rows i and i + 1."""
    values = records.parameters
    is_above = values >= parameter
    rows = set((is_above[1:] != is_above[:-1]).nonzero()[0].tolist())
    for endpoint, row in ((0, 0), (-1, len(values) - 2)):
        if abs(values[endpoint] - parameter) < 1e-12 and len(values) > 1:  # an endpoint matches without a sign change
            rows.add(row)
    return sorted(rows)


def locate_cycle(cycle_problem: CycleProblem, records: CycleRecords, row: int, parameter: float) -> CycleRecords:
    """Return the cycle at the scaled `parameter`, which lies between the values at `row` and `row` + 1.

    Where the parameter is nearly constant and so determines no cycle, the nearer of the two rows is returned.
    """
    before, after = records.parameters[row : row + 2].tolist()
    fraction = (parameter - before) / (after - before) if after != before else 0.0
    orbit = records.get_orbit(row)
    direction = orbit.compute_direction_to(records.get_orbit(row + 1))
    guess = orbit.add_scaled(direction, fraction)._replace(parameter=parameter)
    row_pairs = (row, row + 1), (row + 1, row)
    traced = (_trace_to_parameter(cycle_problem, records, *rows, parameter) for rows in row_pairs)
    for cycle in itertools.chain([correct_orbit(cycle_problem, guess)], traced):
        if cycle and _is_between(records, row, cycle):
            return cycle
    return records.select_row(row + round(fraction))


def _trace_to_parameter(
    cycle_problem: CycleProblem, records: CycleRecords, row: int, target_row: int, parameter: float
) -> CycleRecords | None:
    """Continue from `row` toward `target_row` and return the cycle at `parameter`, or None on failure.

    This is the fallback for two orbits that differ too much for linear interpolation.
    """
    orbit = records.get_orbit(row)
    limits = (-math.inf, parameter) if orbit.parameter < parameter else (parameter, math.inf)
    direction = orbit.compute_direction_to(records.get_orbit(target_row))
    tracer = CycleTracer(cycle_problem, orbit, direction, MAX_RESTART_CORRECTION, 1e-2, limits)
    for _ in range(16):
        chunk = tracer.trace_chunk()
        if chunk.stop_code not in (PAUSED, INTERRUPTED):
            return chunk.records.select_row(-1) if chunk.stop_code >= LEFT_BOX and chunk.records.rows else None
    return None


def _is_between(records: CycleRecords, row: int, cycle: CycleRecords) -> bool:
    """Return whether the invariants of `cycle` are close enough to lie between those at `row` and `row` + 1."""
    pair, invariants = records.slice_rows(slice(row, row + 2)).orbit_invariants, cycle.orbit_invariants[0]
    return bool(np.abs(pair - invariants).max() <= 1.5 * np.abs(pair[1] - pair[0]).max() + _SAME_CYCLE_TOLERANCE)


def find_matching_rows(cycle_problem: CycleProblem, records: CycleRecords, cycle: CycleRecords) -> Iterator[int]:
    """Yield each row index i such that the family passes through `cycle` between rows i and i + 1."""
    parameter = float(cycle.parameters[0])
    for row in find_crossing_rows(records, parameter):
        if _is_between(records, row, cycle):
            located = locate_cycle(cycle_problem, records, row, parameter)
            if is_same_cycle(located, cycle):
                yield row


def is_same_cycle(
    cycle: CycleRecords,
    other: CycleRecords,
    shape_tolerance: float = _SAME_CYCLE_TOLERANCE,
    parameter_tolerance: float = _SAME_CYCLE_TOLERANCE,
) -> bool:
    """Return whether `cycle` and `other` are equal up to a phase shift.

    The weighted log period and the parameter must agree within `parameter_tolerance`, and the extrema and means within
    `shape_tolerance` times the amplitude.
    """
    if np.abs(cycle.summary_columns[0, :2] - other.summary_columns[0, :2]).max() > parameter_tolerance:
        return False
    difference = np.abs(cycle.orbit_extrema_and_mean - other.orbit_extrema_and_mean).max()
    return bool(difference <= shape_tolerance * cycle.get_amplitude(0))
