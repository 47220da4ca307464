"""Continuation of one family of cycles in chunks, with reallocation whenever the mesh exceeds its capacity."""

from typing import NamedTuple

import numpy as np

from continuation.arclength.curve_protocol import NO_EVENT
from continuation.arclength.curve_tracer import CurveTracer
from continuation.arclength.step_control import PAUSED, STALLED
from continuation.cycles import cycle_curve  # noqa: F401 (registers the curve operations)
from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.records import CycleRecords
from continuation.cycles.step_state import INTERRUPT_REASON, MAX_CORRECTION, MESH_FULL, NO_INTERRUPT
from continuation.cycles.workspace import CycleCurve, allocate_curve
from continuation.jit.arrays import Floats, Integers
from continuation.jit.simd import pad_to_lanes
from continuation.problem.problem import Problem

MAX_INTERVALS = 4096
# Scaled: the largest correction of a restart from a converged cycle, which only changes its mesh.
MAX_RESTART_CORRECTION = 1e-3

_MIN_CAPACITY = 72  # most families need no more, and 64 would map all rows to the same cache sets
_THINNING_DISTANCE = 0.005  # spacing of the thinned cycles, in the maximum norm of their invariants
_MAX_OPERATIONS_PER_CALL = 2e6  # intervals times states cubed, summed over the cycles of one chunk


class CycleChunk(NamedTuple):
    """The cycles computed by one kernel call, with their events and the reason that the call returned."""

    records: CycleRecords
    events: Integers
    stop_code: int
    interrupt_reason: int

    def thin_records(self) -> "CycleChunk":
        """Return the chunk without the cycles too close together to show in a plot, which sharp fronts produce."""
        records, mask = self.records, self.events != NO_EVENT
        if len(mask) > 2:
            distances = np.abs(np.diff(records.orbit_invariants, axis=0)).max(axis=1)
            mask[1:] |= np.diff(np.append(0.0, distances.cumsum()) // _THINNING_DISTANCE) > 0
            mask[1:] |= mask[:-1] & (self.events[:-1] != NO_EVENT)  # the next cycle gives the direction at an event
            mask[-1] = True
            return self._replace(records=records.filter_rows(mask), events=self.events[mask])
        return self


class CycleProblem(NamedTuple):
    """A one-parameter problem, with the bounds and the mesh tolerance for its cycles."""

    problem: Problem
    bounds: Floats  # of the states, scaled
    mesh_tolerance: float = 1e-6  # error of an orbit between mesh points, relative to the amplitude of each state

    @classmethod
    def from_problem(cls, problem: Problem) -> "CycleProblem":
        """Create a cycle problem that uses the state bounds of `problem`."""
        return cls(problem, problem.box[:-1] / problem.scale[:-1, None])

    def allocate_curve(self, orbit: Orbit, capacity: int) -> CycleCurve:
        """Allocate a curve on the mesh of `orbit` that can grow to `capacity` intervals."""
        program, scale = self.problem.program, self.problem.scale
        return allocate_curve(program, scale, self.bounds, orbit.widths, capacity, self.mesh_tolerance)


def _choose_capacity(interval_count: int) -> int:
    """Return a mesh capacity with room to grow, at least `interval_count` even if that exceeds MAX_INTERVALS.

    A period-doubled initial guess can exceed it.
    """
    return max(_MIN_CAPACITY, interval_count, min(pad_to_lanes(1.5 * interval_count), MAX_INTERVALS))


class CycleTracer:
    """A tracer for one family of cycles in one direction."""

    def __init__(
        self,
        cycle_problem: CycleProblem,
        orbit: Orbit,
        direction: Orbit,
        max_correction: float,
        step_size: float,
        parameter_limits: tuple[float, float] | None = None,
    ) -> None:
        """Start at the guess `orbit`, to be corrected orthogonally to `direction` by at most `max_correction`.

        `parameter_limits`, which are scaled, replace the range of the parameter.
        """
        problem = cycle_problem.problem
        self._box = np.array([parameter_limits]) if parameter_limits else problem.box[-1:] / problem.scale[-1]
        self._cycle_problem, self._state_count = cycle_problem, len(cycle_problem.bounds)
        self._initialize_tracer(orbit, direction, step_size, _choose_capacity(len(orbit.widths)))
        self._curve.step_state[MAX_CORRECTION] = max_correction

    def _initialize_tracer(self, orbit: Orbit, direction: Orbit, step_size: float, capacity: int) -> None:
        """Allocate the curve and its tracer for `capacity` intervals, starting at `orbit`."""
        self._curve, position = self._cycle_problem.allocate_curve(orbit, capacity), orbit.to_vector(capacity)
        chunk_size = max(2, min(64, int(_MAX_OPERATIONS_PER_CALL / (capacity * self._state_count**3))))
        test_count, no_seeds = len(self._curve.previous_tests), np.empty((0, len(position)))
        self._tracer = CurveTracer(self._curve, test_count, self._box, no_seeds, np.inf, chunk_size, order=1)
        self._tracer.set_initial_point(position, direction.to_vector(capacity), step_size)
        self._duplicate_row_count, self._is_mesh_full = 0, False

    def trace_chunk(self, first_cycle_only: bool = False) -> CycleChunk:
        """Compute the next chunk of cycles; with `first_cycle_only`, only correct the initial guess."""
        if self._is_mesh_full:
            self._grow_capacity()
        rows, events, stop_code = self._tracer.trace_chunk(first_cycle_only)
        step_state = self._curve.step_state
        interrupt_reason, step_state[INTERRUPT_REASON] = int(step_state[INTERRUPT_REASON]), NO_INTERRUPT
        if interrupt_reason == MESH_FULL:
            self._is_mesh_full = True
            stop_code = PAUSED if self._curve.system.mesh.capacity < MAX_INTERVALS else STALLED
        first, self._duplicate_row_count = self._duplicate_row_count, 0
        records = CycleRecords.from_rows(self._state_count, rows[first:])
        return CycleChunk(records, events[first:], stop_code, interrupt_reason)

    def _grow_capacity(self) -> None:
        """Restart at the current cycle with a larger mesh capacity, keeping the step state."""
        mesh, step_state, point = self._curve.system.mesh, self._curve.step_state, self._tracer.current_point
        orbit, direction = (Orbit.from_vector(vector, mesh.widths) for vector in point[:2])
        self._initialize_tracer(orbit, direction, self._tracer.step_size, _choose_capacity(mesh.capacity))
        self._curve.step_state[:] = step_state
        self._curve.step_state[MAX_CORRECTION], self._duplicate_row_count = MAX_RESTART_CORRECTION, 1

    def correct_first_cycle(self) -> CycleRecords | None:
        """Return the corrected initial guess on an adapted mesh, or None on failure. Tracing then continues from it."""
        while True:
            if self._is_mesh_full:
                self._grow_capacity()
            self._duplicate_row_count = 0
            chunk = self.trace_chunk(first_cycle_only=True)
            if chunk.stop_code != PAUSED:
                return None
            if not self._is_mesh_full:
                return chunk.records
