"""The bifurcations of cycles found so far, and the secondary families that remain to be traced from them."""

from typing import NamedTuple

from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.cycle_curve import COLLAPSE_TOLERANCE
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.family import CYCLE_BRANCH, PERIOD_DOUBLING, CycleBifurcation, is_same_cycle
from continuation.cycles.initial_guesses import InitialGuess, build_switching_guess
from continuation.cycles.records import CycleRecords
from continuation.cycles.termination import compute_doubling_distance

_BRANCH_POINT_TOLERANCE = 0.03  # relative to the amplitude; on a pitchfork's side branch the point is less accurate
_BIFURCATION_TOLERANCES = 1e-5, 1e-7  # for the other types: the shape and parameter tolerances of `is_same_cycle`


class BranchSwitch(NamedTuple):
    """A bifurcation of cycles, with the initial guesses of the families not yet traced from it."""

    point: CycleBifurcation
    pending_guesses: list[InitialGuess]
    doubling_count: int  # of the pending families

    def discard_incoming_guess(self, previous_cycle: CycleRecords) -> None:
        """Remove the pending guess that points toward `previous_cycle`, since that family has just been traced."""
        cycle = self.point.cycle
        incoming, orbit = (previous_cycle.orbit_invariants - cycle.orbit_invariants)[0], cycle.get_orbit(0)
        for k, guess in enumerate(self.pending_guesses):
            forward, backward = (
                CycleRecords.from_orbit(orbit.add_scaled(guess.direction, offset), [0.0] * (cycle.state_count - 1))
                for offset in (guess.offsets[0], -guess.offsets[0])
            )
            if (forward.orbit_invariants - backward.orbit_invariants)[0] @ incoming > 0.0:
                del self.pending_guesses[k]
                return


class BranchSwitchRegistry:
    """The bifurcations of cycles, with pending families for up to `max_doublings` successive period doublings.

    If `max_doublings` is None, no family is ever pending.
    """

    def __init__(self, cycle_problem: CycleProblem, max_doublings: int | None) -> None:
        self._cycle_problem, self._max_doublings = cycle_problem, max_doublings
        self.switches: list[BranchSwitch] = []
        self._doubled_cycles: list[CycleRecords] = []  # they end at period doublings of families not yet traced

    def find_switch(self, point: CycleBifurcation) -> BranchSwitch | None:
        """Return the registered switch with the type and the cycle of `point`, or None."""
        tolerances = (_BRANCH_POINT_TOLERANCE,) if point.type == CYCLE_BRANCH else _BIFURCATION_TOLERANCES
        for switch in self.switches:
            if switch.point.type == point.type and is_same_cycle(switch.point.cycle, point.cycle, *tolerances):
                return switch
        return None

    def add_switch(self, point: CycleBifurcation, next_orbit: Orbit, doubling_count: int) -> None:
        """Register `point` with initial guesses for the families that bifurcate from it.

        `doubling_count` and `next_orbit`, the orbit after `point`, belong to the family on which it was found.
        """
        cycle, guesses, max_doublings = point.cycle, [], self._max_doublings
        doubling_count += point.type == PERIOD_DOUBLING
        if max_doublings is not None and doubling_count <= max_doublings and point.multiplicity == 1:
            if point.type == CYCLE_BRANCH:
                tangent = cycle.get_orbit(0).compute_direction_to(next_orbit)
                guess = build_switching_guess(self._cycle_problem, cycle, tangent)
                guesses = [guess, guess._replace(direction=guess.direction.add_scaled(guess.direction, -2.0))]
            elif point.type == PERIOD_DOUBLING and not self._has_doubled_cycle(cycle):
                tangent = cycle.get_orbit(0).compute_direction_to(next_orbit)
                tangent = tangent.double_period()._replace(log_period=tangent.log_period)
                # One direction suffices: the opposite one gives the same orbits, shifted by half their period.
                guesses = [build_switching_guess(self._cycle_problem, cycle.double_period(), tangent)]
        self.switches.append(BranchSwitch(point, guesses, doubling_count))

    def _has_doubled_cycle(self, cycle: CycleRecords) -> bool:
        """Return whether a traced family already ends at `cycle` traversed twice."""
        return any(compute_doubling_distance(doubled, cycle) < COLLAPSE_TOLERANCE for doubled in self._doubled_cycles)

    def register_doubled_cycle(self, cycle: CycleRecords) -> CycleRecords | None:
        """Return the cycle of the known period doubling at which `cycle` ends a family, and clear its pending guesses.

        If there is none, remember `cycle` so that its family is not traced again, and return None.
        """
        for point, guesses, _ in sorted(self.switches, key=lambda s: compute_doubling_distance(cycle, s.point.cycle)):
            if point.type == PERIOD_DOUBLING and compute_doubling_distance(cycle, point.cycle) < COLLAPSE_TOLERANCE:
                guesses.clear()
                return point.cycle
        self._doubled_cycles.append(cycle)
        return None

    def select_next_switch(self) -> BranchSwitch | None:
        """Return a switch with a pending guess, or None; those next to stable cycles come first, then short periods."""

        def get_priority(switch: BranchSwitch) -> tuple[bool, float]:
            cycle = switch.point.cycle
            return bool(cycle.log_moduli[0, 0] > 0.1), float(cycle.periods[0])

        return min((switch for switch in self.switches if switch.pending_guesses), key=get_priority, default=None)
