"""The search for a diagram's families of cycles, from Hopf points, given orbits and sampled trajectories."""

import dataclasses
from collections.abc import Iterable, Mapping

import numpy as np

from continuation.cycles import constraints
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.families import FamilyTracer
from continuation.cycles.family import find_crossing_rows, locate_cycle
from continuation.cycles.records import CycleRecords
from continuation.equilibria.special_points import SAME_PARAMETER_VALUE, LocatedPoint
from continuation.problem.problem import MAX_DENSE_STATES, Problem
from dynsys.cycles import sampling
from dynsys.cycles.conversion import CycleConverter
from dynsys.equilibria.branches import make_range_error
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_state_vector
from dynsys.results.branch import SpecialPoint
from dynsys.results.diagram import Diagram
from dynsys.results.termination_messages import CYCLE_ERRORS
from dynsys.results.trajectory import OrbitSeed, Trajectory
from dynsys.support.errors import InputError

_BOUNDS_EXTENSION = 1e4  # relative to the width of the automatic bounds
_MAX_SEED_STEPS, _MAX_SAMPLING_STEPS = 200_000, 20_000  # per simulation


def check_state_count(model: Model, problem: Problem) -> None:
    """Raise InputError if `problem` has too many states for collocation."""
    if not problem.backend.supports.collocation:
        raise InputError(
            f"Cycles are computed for up to {MAX_DENSE_STATES} states, and this model has {len(model.system.states)}."
        )


def sort_by_parameter(points: Iterable[SpecialPoint], diagram: Diagram) -> tuple[SpecialPoint, ...]:
    """Sort `points` by the parameter of `diagram`, keeping the order of those that differ only by rounding error."""
    resolution = SAME_PARAMETER_VALUE * (diagram.range[1] - diagram.range[0])
    return tuple(sorted(points, key=lambda point: round(point.parameters[diagram.parameter] / resolution)))


class CycleSearch:
    """The state of a search for the families of cycles of `diagram`.

    `doublings` is the number of successive period doublings to continue. None disables all branch switching.
    """

    def __init__(self, diagram: Diagram, doublings: int | None) -> None:
        self.diagram, self.model = diagram, diagram.model
        self.problem = self.model.problem({diagram.parameter: diagram.range})
        check_state_count(self.model, self.problem)
        self.cycle_problem = CycleProblem.from_problem(self.problem)
        for name in diagram.unbounded:  # bounds chosen around the equilibria do not confine cycles
            self.cycle_problem.bounds[self.model.system.states.index(name)] += -_BOUNDS_EXTENSION, _BOUNDS_EXTENSION
        self.named_points = [point for point in diagram.special_points if point.period is None]
        self.engine_points = [self._to_engine_point(point) for point in self.named_points]
        self.families = FamilyTracer(self.cycle_problem, self.engine_points, doublings)
        self._sampler = sampling.CycleSampler(self.cycle_problem, _MAX_SAMPLING_STEPS)

    def _to_engine_point(self, point: SpecialPoint) -> LocatedPoint:
        """Convert a special `point` of equilibria to the engine's form."""
        states = [point.state[name] for name in self.model.system.states]
        position = np.array([*states, *point.parameters.values()])
        return LocatedPoint(point.type, position, point.multiplicity, point.frequency)

    def build_diagram(self, is_single_family: bool = False) -> Diagram:
        """Return the diagram with the families found so far. With `is_single_family`, it has no regimes."""
        converter = CycleConverter(self.model, self.cycle_problem, [self.diagram.parameter])
        points = [*self.named_points, *map(converter.to_special_point, self.families.special_points)]
        return dataclasses.replace(
            self.diagram,
            special_points=sort_by_parameter(points, self.diagram),
            cycles=tuple(map(converter.to_family, self.families.families)),
            cycles_sought=True,
            single_branch=is_single_family or self.diagram.single_branch,
            unfollowed=self.families.untraced_count,
        )

    def trace_all_families(self, seeds: Iterable[CycleRecords] = ()) -> Diagram:
        """Continue the families from all Hopf points, `seeds` and sampled trajectories, and return the diagram."""
        self.families.trace_from_hopf_points(self.engine_points)
        for seed in seeds:
            self.families.trace_from_cycle(seed)
        result = self.build_diagram()
        for value in list(sampling.sample_parameter_values(result)):
            if not sampling.is_past_torus_or_doubling(result, value) and self._trace_sampled_cycles(value):
                result = self.build_diagram()
        return result

    def find_seed_cycle(self, orbit: OrbitSeed) -> CycleRecords:
        """Return the cycle to which a user's trajectory or initial condition converges, or raise InputError."""
        from dynsys.cycles import from_simulation  # deferred: imports SciPy's solvers

        name, (low, high) = self.diagram.parameter, self.diagram.range
        model = orbit.model if isinstance(orbit, Trajectory) else self.model
        other_parameters = self.model.fixed_parameters([name])
        if model.equations != self.model.equations or model.fixed_parameters([name]) != other_parameters:
            raise InputError(f"The trajectory must be of the diagram's model, up to the value of {name}.")
        value = model.parameters[name]
        if not low <= value <= high:
            raise make_range_error("The orbit is simulated", name, value, low, high)
        if isinstance(orbit, Trajectory):
            cycle, start = from_simulation.extract_cycle(self.cycle_problem, orbit, value), orbit.at(-1)
        else:
            cycle, start = None, {**model.initial, **orbit} if isinstance(orbit, Mapping) else orbit
        point = np.append(to_state_vector(model, start, model.system.states), value)
        if len(point) > 2:  # a cycle needs at least two states
            cycle = cycle or from_simulation.simulate_to_cycle(model, self.cycle_problem, point, _MAX_SEED_STEPS)
        if cycle is None:
            hint = "" if self.problem.field.is_smooth else " A cycle that crosses a switching manifold is not computed."
            raise InputError(
                f"The simulation at {name} = {value:g} does not converge to a cycle. Try another "
                f"initial condition, or another value of {name}.{hint}"
            )
        if violation := constraints.find_violated_constraint(self.cycle_problem, cycle):
            raise InputError(f"The cycle at {name} = {value:g} {CYCLE_ERRORS[violation]}")
        return cycle

    def _trace_sampled_cycles(self, value: float) -> bool:
        """Add the families of new stable cycles that trajectories reach at `value`. Return whether any was added."""
        scaled, family_count = value / self.problem.scale[-1], len(self.families.families)
        known_cycles = [
            locate_cycle(self.cycle_problem, family.records, row, scaled)
            for family in self.families.families
            for row in find_crossing_rows(family.records, scaled)
            if family.records.is_stable[row : row + 2].any()
        ]
        model = self.model.with_parameters(**{self.diagram.parameter: value})
        centers = sampling.find_unstable_equilibria(self.diagram, value)
        for cycle in self._sampler.find_cycles(model, value, centers, known_cycles):
            if not constraints.find_violated_constraint(self.cycle_problem, cycle):
                self.families.trace_from_cycle(cycle)
        return len(self.families.families) > family_count
