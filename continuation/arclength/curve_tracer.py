"""Tracing of curves from seed points, in chunks between which Python can handle Ctrl-C."""

import functools
import logging
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from continuation.arclength.curve_protocol import CurvePoint
from continuation.arclength.predictor import MAX_PREDICTOR_ORDER
from continuation.arclength.step_control import (
    CLOSED,
    MAX_EVENTS_PER_STEP,
    PAUSED,
    STALLED,
    ContinuationState,
    advance_curve,
)
from continuation.jit.arrays import GENERIC_OFFSET, Floats, Integers
from continuation.jit.decorators import get_python_function

MAX_POINTS = 2_000_000  # in one direction of one curve
INITIAL_STEP_SIZE = 1e-3

_log = logging.getLogger(__name__)


class CurvePath(NamedTuple):
    """A traced curve, in scaled coordinates."""

    positions: Floats
    test_values: Floats
    events: Integers
    stop_codes: tuple[int, int]  # at the first point and at the last; see `advance_curve`


@functools.cache
def _get_initial_borders(size: int) -> tuple[Floats, Floats]:
    """Return the forward and backward bordering vectors for the first point of a curve.

    They point mainly along the last unknown. The other entries are generic, so that no tangent is likely
    to be orthogonal to them.
    """
    border = np.append(0.01 / np.arange(GENERIC_OFFSET, size), 1.0)
    return border, -border


class CurveTracer:
    """A tracer of one curve type within a box, which records the seed points that it visits."""

    def __init__(
        self,
        curve: Any,
        test_count: int,
        box: Floats,
        seed_points: Floats,
        max_step_size: float,
        chunk_size: int | None = None,
        order: int = MAX_PREDICTOR_ORDER,
    ) -> None:
        """Allocate the continuation state. `box` and the rows of `seed_points` are in scaled coordinates.

        `chunk_size` is the number of points per kernel call; its default suits dense linear algebra. `order` is that of
        the predictor, and must be 1 for a curve that changes its discretization.
        """
        size = seed_points.shape[1]
        capacity = MAX_EVENTS_PER_STEP + (chunk_size or max(3, min(2048, 2_000_000 // size**3)))
        self._curve, self._max_step_size = curve, max_step_size
        self._advance_curve = advance_curve if isinstance(curve, tuple) else get_python_function(advance_curve)
        self._seed_ranks = [0]  # the index of each seed point after sorting
        if len(seed_points) > 1:
            permutation = seed_points[:, -1].argsort()
            seed_points, self._seed_ranks = seed_points[permutation], permutation.argsort().tolist()
        self._state = ContinuationState(
            box,
            seed_points,
            np.zeros(len(seed_points), np.int64),
            np.empty((6 + order, size)),
            np.empty(order),
            np.empty((3, test_count)),
            np.empty((capacity, size + test_count)),
            np.empty(capacity, np.int64),
        )

    def has_visited(self, seed_index: int) -> bool:
        """Return whether a traced curve started at or passed through the seed point `seed_index`."""
        return bool(self._state.visit_counts.item(self._seed_ranks[seed_index]))

    def trace_curve(self, seed_index: int, equivalent_seeds: Iterable[int] = ()) -> CurvePath | None:
        """Trace both directions from the seed point `seed_index`; return None if it has no tangent.

        The seed points `equivalent_seeds` represent the same point, so reaching one of them also ends the curve.
        """
        for index in (seed_index, *equivalent_seeds):
            self._state.visit_counts[self._seed_ranks[index]] = 1
        size, rank = self._state.seed_points.shape[1], self._seed_ranks[seed_index]
        forward, backward = _get_initial_borders(size)
        rows, events, last_stop = self._trace_direction(rank, forward)
        if not len(rows):
            return None
        rows, events, first_stop = rows.copy(), events.copy(), CLOSED
        if last_stop != CLOSED:
            back_rows, back_events, first_stop = self._trace_direction(rank, backward)
            if len(back_rows) > 1:
                rows = np.concatenate([back_rows[:0:-1], rows])
                events = np.concatenate([back_events[:0:-1], events])
        return CurvePath(rows[:, :size], rows[:, size:], events, (first_stop, last_stop))

    def set_initial_point(self, position: Floats, direction: Floats, step_size: float, seed_rank: int = -1) -> None:
        """Restart at `position`, oriented along `direction`. `seed_rank` is its index among the sorted seeds, or -1."""
        vectors = self._state.vectors
        vectors[0], vectors[1] = position, direction
        self._origin_index, self.step_size, self._is_first_call = seed_rank, min(self._max_step_size, step_size), True

    def trace_chunk(self, first_point_only: bool = False) -> tuple[Floats, Integers, int]:
        """Trace the next chunk; return its rows (position, test values), their events, and the stop code."""
        state = self._state._replace(path=self._state.path[:1]) if first_point_only else self._state
        rows, events, stop_code = self._trace_chunk_in_place(state)
        return rows.copy(), events.copy(), stop_code

    @property
    def current_point(self) -> CurvePoint:
        """The point from which the next step starts, as views of the tracer's arrays."""
        return CurvePoint(self._state.vectors[0], self._state.vectors[1], self._state.test_values[0])

    def _trace_chunk_in_place(self, state: ContinuationState) -> tuple[Floats, Integers, int]:
        """Return the next chunk as `trace_chunk` does, but as views of `state` that the next call overwrites."""
        stop_code, row_count, self.step_size = self._advance_curve(
            self._curve, state, self._origin_index, self.step_size, self._max_step_size, self._is_first_call
        )
        self._is_first_call = False
        return state.path[:row_count], state.events[:row_count], stop_code

    def _trace_direction(self, seed_rank: int, border: Floats) -> tuple[Floats, Integers, int]:
        """Trace from the sorted seed `seed_rank` along `border` until the curve ends, or stalls at MAX_POINTS.

        Return the rows, events and stop code. The next call may overwrite the arrays.
        """
        self.set_initial_point(self._state.seed_points[seed_rank], border, INITIAL_STEP_SIZE, seed_rank)
        rows, events, stop_code = self._trace_chunk_in_place(self._state)
        if stop_code != PAUSED:
            return rows, events, stop_code
        chunks, point_count = [(rows.copy(), events.copy())], len(rows)
        while stop_code == PAUSED and max(point_count, len(chunks)) <= MAX_POINTS:
            _log.info("Traced %d points of a curve.", point_count)
            rows, events, stop_code = self.trace_chunk()
            chunks.append((rows, events))
            point_count += len(rows)
        rows, events = (np.concatenate(parts) for parts in zip(*chunks, strict=True))
        return rows, events, STALLED if stop_code == PAUSED else stop_code
