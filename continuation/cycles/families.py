"""Tracing of each family of cycles exactly once, including the secondary families that bifurcate from it."""

import logging
import time
from collections import deque
from collections.abc import Iterable

import numpy as np

from continuation.arclength.curve_tracer import INITIAL_STEP_SIZE
from continuation.arclength.step_control import INTERRUPTED, LEFT_BOX, PAUSED
from continuation.arclength.termination_reason import TerminationReason
from continuation.cycles import constraints, initial_guesses
from continuation.cycles.branch_switching import BranchSwitchRegistry
from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.cycle_tracer import MAX_RESTART_CORRECTION, CycleChunk, CycleProblem, CycleTracer
from continuation.cycles.event_classification import classify_events
from continuation.cycles.events import RELATIVE_MIN_SPEED
from continuation.cycles.family import (
    CYCLE_BRANCH,
    CYCLE_FOLD,
    PERIOD_DOUBLING,
    CycleBifurcation,
    FamilyTermination,
    TracedFamily,
    find_matching_rows,
)
from continuation.cycles.initial_guesses import InitialGuess
from continuation.cycles.records import CycleRecords
from continuation.cycles.step_state import ORBIT_COLLAPSED, PERIOD_DIVERGING
from continuation.cycles.termination import classify_infinite_period, find_enclosed_hopf_point, is_snaking
from continuation.equilibria.special_points import HOPF, LocatedPoint

_MAX_SECONDARY_FAMILIES = 48  # families that bifurcate from other families
_THINNING_THRESHOLD = 200  # the number of cycles in a family beyond which its chunks are thinned
_MAX_STORED_FLOATS = 25_000_000  # for one family
_MAX_COMPUTED_FLOATS = 200_000_000  # for one family, and for all secondary families together
_LOW_SPEED_THRESHOLD = 1e-4  # a family that stalls below this RELATIVE_MIN_SPEED may end at an equilibrium
_LOG_INTERVAL_SECONDS = 1.0

_log = logging.getLogger(__name__)


class _PartialFamily:
    """The part of a family that has been traced so far in one direction."""

    def __init__(self, origin: CycleRecords, point_type: str | None, doubling_count: int) -> None:
        self.record_chunks, self.cycle_count, self.doubling_count = [origin], 1, doubling_count
        self.special_point_types = {0: point_type} if point_type else {}
        self.stored_floats = self.computed_floats = 0
        self.folds: list[tuple[float, float]] = []  # the parameter and the period at each

    def is_repeated_point(self, point: CycleBifurcation) -> bool:
        """Return whether the invariants are nearly unchanged since the last special point of the type of `point`."""
        rows = [row for row, point_type in self.special_point_types.items() if point_type == point.type and row]
        if not rows:
            return False
        invariants = self.concatenate_records().orbit_invariants[rows[-1] :]
        return bool(np.abs(invariants - invariants[0]).max() < 1e-5)

    def append_records(self, records: CycleRecords, point_type: str | None = None) -> None:
        """Append `records`, and mark the last cycle as a special point if `point_type` is given."""
        if records.rows:
            self.record_chunks.append(records)
            self.cycle_count += len(records.rows)
            self.stored_floats += len(records.rows) * len(records.rows[0])
        if point_type:
            self.special_point_types[self.cycle_count - 1] = point_type

    def concatenate_records(self) -> CycleRecords:
        """Return all cycles so far as one table."""
        return CycleRecords.from_chunks(self.record_chunks)

    @property
    def last_cycle(self) -> CycleRecords:
        """The most recently appended cycle."""
        return self.record_chunks[-1].select_row(-1)


class FamilyTracer:
    """A tracer that collects the families of cycles of a problem, and their special points.

    `equilibria` are the special points of the branches of equilibria. `max_doublings` limits the number of successive
    period doublings; with None, no secondary family is traced.
    """

    def __init__(self, cycle_problem: CycleProblem, equilibria: list[LocatedPoint], max_doublings: int | None) -> None:
        self.cycle_problem, self.problem = cycle_problem, cycle_problem.problem
        self._equilibrium_points, self._max_doublings = equilibria, max_doublings
        self.families: list[TracedFamily] = []
        self._branch_switches = BranchSwitchRegistry(cycle_problem, max_doublings)
        self._visited_hopf_points: list[LocatedPoint] = []
        self._guesses: deque[tuple[Orbit, int]] = deque()  # orbits of half the period, with their doubling counts
        self._secondary_count = self._secondary_floats = self._failed_start_count = 0
        self._last_log_time = time.monotonic()

    @property
    def special_points(self) -> list[CycleBifurcation]:
        """The bifurcations found on all families so far."""
        return [switch.point for switch in self._branch_switches.switches]

    @property
    def untraced_count(self) -> int:
        """The number of families that could not be started, or that are still pending because of the work limits."""
        return self._failed_start_count + sum(len(switch.pending_guesses) for switch in self._branch_switches.switches)

    def trace_from_hopf_points(self, points: Iterable[LocatedPoint]) -> None:
        """Trace the family of each Hopf point in `points` that no family has reached, then the secondary families."""
        for point in points:
            if point.type == HOPF and not any(point is visited for visited in self._visited_hopf_points):
                self._visited_hopf_points.append(point)
                start = FamilyTermination(TerminationReason.JOINED, HOPF, point.position)
                self._trace_from_bifurcation(initial_guesses.build_hopf_guess(self.problem, point), start, 0)
        self._trace_secondary_families()

    def trace_from_cycle(self, seed: CycleRecords) -> None:
        """Trace the family through the cycle `seed` unless it is known, then the secondary families."""
        self._trace_both_directions(seed, 0)
        self._trace_secondary_families()

    def _trace_secondary_families(self) -> None:
        """Trace pending families by priority up to the work limits: near a homoclinic orbit there is no last one."""
        while self._secondary_count < _MAX_SECONDARY_FAMILIES and self._secondary_floats < _MAX_COMPUTED_FLOATS:
            if switch := self._branch_switches.select_next_switch():
                start = FamilyTermination(TerminationReason.JOINED, switch.point.type)
                self._trace_from_bifurcation(switch.pending_guesses.pop(), start, switch.doubling_count)
            elif self._guesses:
                guess, doubling_count = self._guesses.popleft()
                if seed := initial_guesses.correct_orbit(self.cycle_problem, guess):
                    self._trace_both_directions(seed, doubling_count)
            else:
                return

    def _trace_from_bifurcation(self, initial: InitialGuess, start: FamilyTermination, doubling_count: int) -> None:
        """Trace and store the family that begins at the bifurcation `initial.origin`, with the termination `start`.

        The offsets are tried in turn until the first cycle is so close to the origin that no event lies between them.
        """
        family, origin = _PartialFamily(initial.origin, start.limit_type, doubling_count), initial.origin.get_orbit(0)
        for offset in initial.offsets:
            orbit, max_correction = origin.add_scaled(initial.direction, offset), 10.0 * offset
            tracer = CycleTracer(self.cycle_problem, orbit, initial.direction, max_correction, offset)
            cycle = tracer.correct_first_cycle()
            if cycle and _is_near_bifurcation(initial.origin, cycle):
                reason = constraints.find_violated_constraint(self.cycle_problem, cycle)
                if not reason:
                    family.append_records(cycle)
                end = FamilyTermination(reason) if reason else self._trace_to_termination(family, tracer, None)
                records, types = family.concatenate_records(), family.special_point_types
                self.families.append(TracedFamily.from_noisy_records(records, types, (start, end), doubling_count))
                if start.limit_type != HOPF:
                    self._secondary_count += 1
                    self._secondary_floats += max(family.computed_floats, 4 * family.stored_floats)
                return
        self._failed_start_count += 1

    def _trace_both_directions(self, seed: CycleRecords, doubling_count: int) -> None:
        """Trace and store the family through the cycle `seed`, unless a stored family contains it."""
        for family in self.families:
            if any(True for _ in find_matching_rows(self.cycle_problem, family.records, seed)):
                return
        forward, backward = _PartialFamily(seed, None, doubling_count), _PartialFamily(seed, None, doubling_count)
        end = self._trace_from_seed(forward, seed, 1.0)
        start = end if end.reason == TerminationReason.CLOSED else self._trace_from_seed(backward, seed, -1.0)
        reversed_records = backward.concatenate_records().slice_rows(slice(None, 0, -1))
        records = CycleRecords.from_chunks([reversed_records, *forward.record_chunks])
        seed_row = backward.cycle_count - 1
        point_types = {seed_row - row: point_type for row, point_type in backward.special_point_types.items()}
        point_types |= {seed_row + row: point_type for row, point_type in forward.special_point_types.items()}
        self.families.append(TracedFamily.from_noisy_records(records, point_types, (start, end), doubling_count))

    def _trace_from_seed(self, family: _PartialFamily, seed: CycleRecords, sign: float) -> FamilyTermination:
        """Extend `family` from `seed` in the parameter direction `sign`, and return its termination."""
        orbit = seed.get_orbit(0)
        direction = orbit.get_parameter_direction(sign)
        tracer = CycleTracer(self.cycle_problem, orbit, direction, MAX_RESTART_CORRECTION, INITIAL_STEP_SIZE)
        if not tracer.correct_first_cycle():
            return FamilyTermination(TerminationReason.FAILED)
        return self._trace_to_termination(family, tracer, seed)

    def _trace_to_termination(
        self, family: _PartialFamily, tracer: CycleTracer, seed: CycleRecords | None
    ) -> FamilyTermination:
        """Extend `family` with `tracer` until it ends or closes at `seed`, and return the termination."""
        while True:
            chunk = tracer.trace_chunk()
            family.computed_floats += sum(map(len, chunk.records.rows))
            chunk = chunk.thin_records() if family.cycle_count > _THINNING_THRESHOLD else chunk
            chunk, violation = constraints.clip_chunk(self.cycle_problem, family.last_cycle, chunk)
            closing_row = self._find_closing_row(family, chunk.records, seed) if seed else None
            records, next_row = chunk.records.slice_rows(slice(closing_row)), 0
            for row, point in classify_events(records, chunk.events[:closing_row]):
                family.append_records(records.slice_rows(slice(next_row, row + 1)))
                next_row = row + 1
                if point is None:
                    return FamilyTermination(TerminationReason.BOUNDS)
                next_orbit = records.get_orbit(min(next_row, len(records.rows) - 1))
                if termination := self._register_special_point(family, point, next_orbit):
                    return termination
            family.append_records(records.slice_rows(slice(next_row, None)))
            if seed and closing_row is not None:
                family.append_records(seed)
                return FamilyTermination(TerminationReason.CLOSED)
            if termination := violation or self._check_termination(family, chunk):
                return termination
            self._log_progress(family)

    def _find_closing_row(self, family: _PartialFamily, records: CycleRecords, seed: CycleRecords) -> int | None:
        """Return how many rows of `records` precede the return of `family` to `seed`, or None if it does not return."""
        recent = CycleRecords.from_chunks([family.last_cycle, records])
        rows = find_matching_rows(self.cycle_problem, recent, seed)
        return next((row for row in rows if family.cycle_count + row > 2), None)

    def _check_termination(self, family: _PartialFamily, chunk: CycleChunk) -> FamilyTermination | None:
        """Return the termination of `family` after `chunk`, or None if tracing should continue."""
        if chunk.stop_code >= LEFT_BOX:
            return FamilyTermination(TerminationReason.RANGE)
        cycle = family.last_cycle
        if chunk.interrupt_reason == ORBIT_COLLAPSED:
            orbit = cycle.get_orbit(0)
            is_doubled = orbit.compute_half_period_distance() < 0.5
            return self._end_at_period_doubling(family, orbit) if is_doubled else self._end_at_hopf_point(family)
        is_exhausted = family.stored_floats > _MAX_STORED_FLOATS or family.computed_floats > _MAX_COMPUTED_FLOATS
        is_stalled = chunk.stop_code not in (PAUSED, INTERRUPTED) or is_exhausted
        # Rounding error may stall the approach to a saddle before the parameter has converged.
        is_slow = is_stalled and cycle.get_test_values(RELATIVE_MIN_SPEED)[0] < _LOW_SPEED_THRESHOLD
        may_diverge = is_slow or chunk.interrupt_reason == PERIOD_DIVERGING
        if may_diverge and (termination := classify_infinite_period(self.problem, self._equilibrium_points, cycle)):
            return termination
        return constraints.diagnose_stall(self.problem, cycle) if is_stalled else None

    def _register_special_point(
        self, family: _PartialFamily, point: CycleBifurcation, next_orbit: Orbit
    ) -> FamilyTermination | None:
        """Record `point` at the end of `family`; return a termination if it is known or the family is snaking."""
        if family.is_repeated_point(point):  # remeshing moved a steep crossing slightly ahead
            return None
        family.special_point_types[family.cycle_count - 1] = point.type
        if switch := self._branch_switches.find_switch(point):
            if point.type == CYCLE_BRANCH:
                switch.discard_incoming_guess(family.concatenate_records().select_row(-2))
            return FamilyTermination(TerminationReason.JOINED, point.type)
        self._branch_switches.add_switch(point, next_orbit, family.doubling_count)
        if point.type == CYCLE_FOLD:
            family.folds.append((point.cycle.parameters.item(), point.cycle.periods.item()))
            if is_snaking(family.folds):
                return FamilyTermination(TerminationReason.INFINITE_PERIOD, "cycle")
        return None

    def _end_at_hopf_point(self, family: _PartialFamily) -> FamilyTermination:
        """Return the termination at a Hopf point, and append that point to `family` if it is a known one."""
        point = find_enclosed_hopf_point(self.problem, self._equilibrium_points, family.last_cycle)
        if point is None:
            return FamilyTermination(TerminationReason.JOINED, HOPF)
        self._visited_hopf_points.append(point)
        family.append_records(initial_guesses.build_hopf_cycle(self.problem, point), HOPF)
        return FamilyTermination(TerminationReason.JOINED, HOPF, point.position)

    def _end_at_period_doubling(self, family: _PartialFamily, orbit: Orbit) -> FamilyTermination:
        """Return the termination where the two halves of `orbit` merge, and queue an unknown half-period family."""
        if bifurcation_cycle := self._branch_switches.register_doubled_cycle(family.last_cycle):
            family.append_records(bifurcation_cycle.double_period(), PERIOD_DOUBLING)
        elif self._max_doublings is not None:  # the family of half the period is not yet known
            self._guesses.append((orbit.halve_period(), max(family.doubling_count - 1, 0)))
        return FamilyTermination(TerminationReason.JOINED, PERIOD_DOUBLING)

    def _log_progress(self, family: _PartialFamily) -> None:
        """Log the cycle count and the current period of `family`, at most once per _LOG_INTERVAL_SECONDS."""
        if time.monotonic() > self._last_log_time + _LOG_INTERVAL_SECONDS:
            self._last_log_time = time.monotonic()
            number, period = len(self.families) + 1, family.last_cycle.periods[0]
            _log.info("Family of cycles %d: %d cycles, current period %.6g", number, family.cycle_count, period)


def _is_near_bifurcation(origin: CycleRecords, cycle: CycleRecords) -> bool:
    """Return whether `cycle` still has a multiplier near 1, and nearly the parameter of `origin`."""
    pairs = zip(cycle.log_moduli[0].tolist(), cycle.angles[0].tolist(), strict=True)
    distance = min(abs(log_modulus) + abs(angle) for log_modulus, angle in pairs)
    return bool(distance < 0.1 and abs(cycle.parameters[0] - origin.parameters[0]) < 0.01)
