"""Classification of the events on a family of cycles as bifurcations."""

import math
from collections.abc import Iterator

import numpy as np

from continuation.arclength.curve_protocol import NO_EVENT
from continuation.cycles.events import BOUNDS_TEST, BRANCH_TEST, FOLD_TEST, MINUS_ONE_TEST, MODULI_START, PLUS_ONE_TEST
from continuation.cycles.family import CYCLE_BRANCH, CYCLE_FOLD, PERIOD_DOUBLING, TORUS, CycleBifurcation
from continuation.cycles.records import CycleRecords
from continuation.jit.arrays import Integers

_UNIT_CIRCLE_TOLERANCE = 0.15  # a zero of a test counts only if a multiplier is this close to the unit circle
_REAL_ANGLE_TOLERANCE = 1e-3  # in radians: a multiplier this close to the real axis is real
_SAME_PARAMETER_TOLERANCE = 1e-6  # scaled: a fold this close to a branch point is that branch point


def classify_events(records: CycleRecords, events: Integers) -> Iterator[tuple[int, CycleBifurcation | None]]:
    """Yield (row, bifurcation) for each confirmed event, and (row, None) where the orbit reaches the bounds."""
    rows = [row for row, event in enumerate(events.tolist()) if event != NO_EVENT]
    branch_rows = [row for row in rows if events[row] == BRANCH_TEST]
    for row in rows:
        if events[row] == BOUNDS_TEST:
            yield row, None
        elif point := _classify_event(records.select_row(row), int(events[row])):
            # On the side branch of a pitchfork the parameter turns at the branch point itself, which is not a fold.
            distances = [abs(records.parameters[row] - records.parameters[k]) for k in branch_rows]
            if point.type != CYCLE_FOLD or min(distances, default=1.0) > _SAME_PARAMETER_TOLERANCE:
                yield row, point


def _classify_event(cycle: CycleRecords, test: int) -> CycleBifurcation | None:
    """Return the bifurcation that a zero of `test` marks at `cycle`, or None if the multipliers do not confirm it."""
    if not cycle.is_accurate[0]:
        return None
    if test in (PLUS_ONE_TEST, MINUS_ONE_TEST):  # both change sign only as a multiplier crosses
        return CycleBifurcation(CYCLE_FOLD if test == PLUS_ONE_TEST else PERIOD_DOUBLING, cycle)
    circle_distances, angles = np.abs(cycle.log_moduli[0]), np.abs(cycle.angles[0])
    if test in (BRANCH_TEST, FOLD_TEST):
        if (circle_distances + angles).min() > _UNIT_CIRCLE_TOLERANCE:
            return None
        return CycleBifurcation(CYCLE_FOLD if test == FOLD_TEST else CYCLE_BRANCH, cycle)
    distance, angle = circle_distances[test - MODULI_START], angles[test - MODULI_START]
    if distance > _UNIT_CIRCLE_TOLERANCE:
        return None
    critical_count = int((circle_distances < distance + 1e-5).sum())
    if _REAL_ANGLE_TOLERANCE < angle < math.pi - _REAL_ANGLE_TOLERANCE:
        return CycleBifurcation(TORUS, cycle, max(1, critical_count // 2))
    return CycleBifurcation(CYCLE_BRANCH if angle <= _REAL_ANGLE_TOLERANCE else PERIOD_DOUBLING, cycle, critical_count)
