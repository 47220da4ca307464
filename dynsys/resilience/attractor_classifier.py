"""Classification of initial conditions by the attractor that they reach, at fixed parameter values."""

import dataclasses
import threading
from collections.abc import Callable

import numpy as np

from continuation.integration import batch_integration, classification, trapping_regions
from continuation.integration.classification import TrajectoryOutcomes
from continuation.jit.arrays import Floats, Integers
from continuation.linalg.stability import EIGENVALUE_ROUNDING_ERROR, is_stable
from continuation.problem.problem import MAX_DENSE_STATES
from dynsys.equilibria.search import find_equilibria
from dynsys.model import Model
from dynsys.resilience.equilibrium_geometry import EquilibriumGeometry
from dynsys.results.destination import Destination, build_limit_sets
from dynsys.results.equilibria import Equilibria
from dynsys.results.equilibrium import Equilibrium
from dynsys.results.trajectory import Trajectory
from dynsys.support.errors import InputError
from dynsys.support.parallel import run_tasks
from dynsys.support.validation import validate_integer

MIN_STEPS, DEFAULT_STEPS, MAX_STEPS = 2000, 100_000, 10_000_000

# The scaled radius of the trapping region where no Lyapunov ellipsoid can be verified.
_NONSMOOTH_RADIUS, _NONHYPERBOLIC_RADIUS = 1e-6, 1e-4
_STALL_TOLERANCE = 1e-5  # scaled distance within which a stalled trajectory belongs to a stable equilibrium
_SEPARATION_FRACTION = 0.01  # limits these three, relative to the distance to the next equilibrium
_SEARCH_RUN_COUNT = 64
_MAX_OPERATION_COUNT = 3e9  # per trajectory, unless `max_steps` is given
_STATES_PER_TASK, _MIN_BATCH_SIZE = 2000, 3
_NON_ATTRACTOR_KINDS = {
    classification.PERIODIC: "oscillates",
    classification.OTHER_EQUILIBRIUM: "rests",
    classification.DIVERGED: "escapes",
    classification.UNDEFINED: "undefined",
    classification.UNDECIDED: "undecided",
}


def check_classifier_limits(model: Model, max_steps: int | None) -> None:
    """Raise InputError if `model` has too many free states or `max_steps` is out of range."""
    if (count := len(model.system.states)) > MAX_DENSE_STATES:
        raise InputError(f"Basins and tipping support at most {MAX_DENSE_STATES} states, but the model has {count}.")
    if max_steps is not None:
        validate_integer(max_steps, "max_steps", 1, MAX_STEPS)


class AttractorClassifier(EquilibriumGeometry):
    """The limit sets of a model, with trapping regions that assign trajectories to them.

    `limit_sets` holds the equilibria without unstable directions, then the registered cycles, then one entry for each
    other outcome; `kinds` holds their kinds. `stable_points` maps the index of each stable equilibrium in `limit_sets`
    to its coordinates. A new kind of attractor needs only a trapping region.
    """

    def __init__(self, model: Model, max_steps: int | None = None) -> None:
        check_classifier_limits(model, max_steps)
        equilibria = find_equilibria(model)
        self.has_explicit_max_steps = max_steps is not None
        self.batch_steps = 0  # the step limit of the initial SIMD pass; 0 disables it
        self._initialize_regions(equilibria)
        if not (equilibria.complete or equilibria.continua):
            self.max_steps = self.limit_step_count(MIN_STEPS)
            self._add_missed_equilibria()
        decay_angle = max((compute_decay_angle(point) for point in self.equilibria if point.stable), default=0)
        self.max_steps = max_steps or self.limit_step_count(max(DEFAULT_STEPS, 200 * decay_angle))

    def _initialize_regions(self, equilibria: Equilibria) -> None:
        """Reset the limit sets, with a trapping ellipsoid for each of `equilibria` without unstable directions."""
        super().__init__(equilibria)
        attractors = [point for point in equilibria if not point.unstable_dimension]
        self.limit_sets = build_limit_sets(self.model, attractors, _NON_ATTRACTOR_KINDS.values())
        self.kinds = [limit_set.kind for limit_set in self.limit_sets]
        self.stable_points: dict[int, Floats] = {}
        self._regions = trapping_regions.create_empty_regions(len(self.space.names))
        self._limit_set_indices = list(range(len(attractors)))  # for each ellipsoid, then for each section
        for index, attractor in enumerate(attractors):
            center, shape = self.get_coordinates(attractor), None
            if attractor.stable:
                self.stable_points[index] = center
                shape = trapping_regions.find_lyapunov_ellipsoid(self.ode_system, center)
            if shape is None:
                radius = _NONSMOOTH_RADIUS if attractor.stable else _NONHYPERBOLIC_RADIUS
                shape = np.eye(len(center)) / self._limit_radius(center, radius)
            self._regions = self._regions.add_ellipsoid(center, shape)

    def _limit_radius(self, center: Floats, radius: float) -> float:
        """Return `radius`, reduced so that a ball around `center` stays far from other equilibria."""
        return min(radius, _SEPARATION_FRACTION * self.compute_separation(center))

    def _add_missed_equilibria(self) -> None:
        """Add the stable equilibria that sampled trajectories reach and that an incomplete search missed."""
        problem = self.model.problem()
        for initial_state in self.space.sample_points(_SEARCH_RUN_COUNT, seed=2):
            (code,), final, _ = self._integrate_states(initial_state[None])
            if code != classification.OTHER_EQUILIBRIUM or not self.space.contains_points(final)[0]:
                continue
            eigenvalues = np.linalg.eigvals(np.nan_to_num(self.compute_jacobian(final[0]))).astype(complex)
            if is_stable(eigenvalues + EIGENVALUE_ROUNDING_ERROR * np.abs(eigenvalues).max()):
                point = Equilibrium(self.model, problem.inflate_to_boxes(final)[0].tolist(), eigenvalues.tolist())
                points = sorted([*self.equilibria, point], key=lambda p: [*p.state.values()])
                self._initialize_regions(dataclasses.replace(self.equilibria, equilibria=tuple(points)))

    def get_trapping_radius(self, index: int) -> float:
        """Return the scaled radius of a ball inside the trapping ellipsoid of the equilibrium `limit_sets[index]`."""
        return float(1 / np.linalg.norm(self._regions.shape_matrices[index], 2))

    def classify_initial_states(self, states: Floats, stop: threading.Event | None = None) -> TrajectoryOutcomes:
        """Integrate the rows of `states`, and return outcomes whose codes are indices into `limit_sets`."""
        outcomes = self._integrate_states(states, stop)
        codes = outcomes.outcome_codes
        # A trapping region can be smaller than the integration error, which then keeps a trajectory just outside.
        stalled = np.flatnonzero((codes == classification.UNDEFINED) | (codes == classification.OTHER_EQUILIBRIUM))
        for index, center in self.stable_points.items() if len(stalled) else ():
            distances = np.abs((outcomes.final_states[stalled] - center) / self.ode_system.width).max(axis=1)
            codes[stalled[distances < self._limit_radius(center, _STALL_TOLERANCE)]] = index
        # Outcomes without a trapping region have negative codes and negative indices: both count from the end.
        indices = np.array([*self._limit_set_indices, *range(-1, -1 - len(_NON_ATTRACTOR_KINDS), -1)])
        return outcomes._replace(outcome_codes=indices[codes] % len(self.limit_sets))

    def run_batch_pass(self, states: Floats, max_steps: int, stop: threading.Event | None) -> TrajectoryOutcomes:
        """Integrate `states` in SIMD batches for at most `max_steps` explicit steps. The codes are the engine's."""
        return self._integrate_in_chunks(batch_integration.classify_batch, states, min(max_steps, self.max_steps), stop)

    def classify_in_parallel(self, states: Floats, workers: int | None) -> Integers:
        """Return the index into `limit_sets` for each row of `states`, computed on `workers` threads."""
        chunks = np.array_split(states, -(-len(states) // _STATES_PER_TASK))
        indices = run_tasks(
            lambda chunk, stop: self.classify_initial_states(chunk, stop).outcome_codes, chunks, "Basins", workers
        )
        return np.concatenate(indices)

    def find_limit_set_index(self, state: Floats) -> int:
        """Return the index into `limit_sets` of the limit set of the trajectory from `state`."""
        return int(self.classify_initial_states(state[None]).outcome_codes[0])

    def set_outer_region(self, index: int, shape: Floats) -> None:
        """Give the stable equilibrium `limit_sets[index]` a second ellipsoid, replacing one from the previous call."""
        last = len(self._regions.centers) - 1
        if last > index == self._limit_set_indices[last]:
            del self._limit_set_indices[last]
            self._regions = self._regions.drop_last_ellipsoid()
        self._limit_set_indices.insert(len(self._regions.centers), index)
        self._regions = self._regions.add_ellipsoid(self.stable_points[index], shape)

    def add_cycle(self, orbit: Trajectory) -> int:
        """Insert the cycle `orbit` into `limit_sets` after the other attractors, and return its index."""
        index = len(self.limit_sets) - len(_NON_ATTRACTOR_KINDS)
        cycle = Destination("cycle", f"cycle {self.kinds.count('cycle') + 1}", orbit=orbit)
        self.limit_sets = (*self.limit_sets[:index], cycle, *self.limit_sets[index:])
        self.kinds.insert(index, cycle.kind)
        return index

    def add_section(self, point: Floats, normal: Floats, radius: float, index: int) -> None:
        """Add a local Poincaré section at `point` that assigns trajectories to `limit_sets[index]`."""
        self._regions = self._regions.add_section(point, normal, radius)
        # An index counted from the end stays valid when cycles are inserted before it.
        self._limit_set_indices.append(index if self.kinds[index] == "cycle" else index - len(self.kinds))

    def reaches_section(self, point: Floats) -> bool:
        """Return whether the trajectory from `point` crosses one of the Poincaré sections."""
        return bool(self._integrate_states(point[None]).outcome_codes[0] >= len(self._regions.centers))

    def _integrate_states(self, states: Floats, stop: threading.Event | None = None) -> TrajectoryOutcomes:
        """Return the engine's outcomes for `states`: from a SIMD pass if enabled, and one by one for the rest."""
        if not self.batch_steps or len(states) < _MIN_BATCH_SIZE:
            return self._integrate_in_chunks(classification.classify_trajectories, states, self.max_steps, stop)
        outcomes = self.run_batch_pass(states, self.batch_steps, stop)
        undecided = outcomes.outcome_codes == classification.UNDECIDED
        retried = self._integrate_in_chunks(
            classification.classify_trajectories, states[undecided], self.max_steps, stop
        )
        for column, values in zip(outcomes, retried, strict=True):
            column[undecided] = values
        return outcomes

    def _integrate_in_chunks(
        self, classify: Callable[..., TrajectoryOutcomes], states: Floats, max_steps: int, stop: threading.Event | None
    ) -> TrajectoryOutcomes:
        """Call `classify` until it has processed all `states`. If `stop` is set, the rest stay undecided."""
        outcomes, offset = classification.allocate_outcomes(states), 0
        while offset < len(states) and not (stop and stop.is_set()):
            chunk = classify(self.ode_system, self._regions, states[offset:], max_steps)
            for column, values in zip(outcomes, chunk, strict=True):
                column[offset : offset + len(values)] = values
            offset += len(chunk.outcome_codes)
        return outcomes

    def limit_step_count(self, step_count: float) -> int:
        """Return `step_count`, reduced to what one trajectory can take in a few seconds, but not below MIN_STEPS."""
        budget_steps = _MAX_OPERATION_COUNT / classification.estimate_step_cost(self.ode_system)
        return int(min(step_count, max(budget_steps, MIN_STEPS)))


def compute_decay_angle(equilibrium: Equilibrium) -> float:
    """Return the angle in radians over which the least damped mode of a stable `equilibrium` decays to 1/e."""
    return max(abs(value.imag / value.real) for value in equilibrium.eigenvalues)
