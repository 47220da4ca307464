"""The critical perturbation: the smallest change of state that leaves the basin of an attractor.

Perturbations grow in many directions at once until one leaves the basin. The best direction is rotated toward the
normal of the basin boundary, and then refined within a shrinking cone. Lengths are Euclidean, with each state scaled
by the width of its bounds.
"""

import numpy as np

from continuation.jit.arrays import Booleans, Floats
from dynsys.cycles.recurrence import get_free_states
from dynsys.resilience.attractor_classifier import AttractorClassifier
from dynsys.results.tipping import Push
from dynsys.support.progress import ProgressLogger
from dynsys.support.read_only import FrozenDict

_DIRECTION_COUNT = 360
_MAX_STATES_FOR_PRUNING = 3  # up to this dimension, other rays cover the points that a clipped ray would reach
_GROWTH_FACTOR, _MAX_LENGTH_INCREMENT = 1.5, 0.025  # from one scanned length to the next
_INITIAL_CYCLE_LENGTH = 1e-3
_LENGTH_TOLERANCE = 1e-6  # relative
_MIN_LENGTH = 1e-15  # ends a bisection toward 0 at the rounding error
_OVERSHOOT_FACTOR = 1.001  # a trajectory exactly on the basin boundary may stay on it
_MIN_CONE_ANGLE = 3e-4  # radians; the relative error of the length is about its square
_MAX_CONE_ITERATIONS, _MAX_ROTATIONS, _MAX_CONE_SAMPLES = 400, 40, 24
_DIFFERENCE_ANGLE = 0.02  # radians; the finite-difference step for the normal of the basin boundary
_ROTATION_FACTORS = np.array([4, 2, 1, 0.5, 0.2, 0.05])[:, None]  # multiples of the step to that normal
_BOUNDS_MARGIN = 1e-9  # scaled; keeps a perturbation from setting a population to exactly 0


def find_critical_perturbation(classifier: AttractorClassifier, attractor_index: int) -> Push | None:
    """Return the critical perturbation of `classifier.limit_sets[attractor_index]`, or None if none is found."""
    search = _PerturbationSearch(classifier, attractor_index)
    estimate = search.scan_directions()
    if estimate is None:
        return None
    ray, length = search.refine_direction(*estimate)
    space, (origin,), (perturbed,) = classifier.space, search.get_origins(ray), search.perturb_states(ray, length)
    overshoot = _OVERSHOOT_FACTOR * length
    (outside,) = search.perturb_states(ray, overshoot if search.leaves_basin(ray, overshoot) else length)
    limit_set = classifier.limit_sets[classifier.find_limit_set_index(outside)]
    before, after = space.to_state(origin), space.to_state(perturbed)
    change = FrozenDict({name: after[name] - before[name] for name in after})
    size = float(np.linalg.norm((perturbed - origin) / space.width))
    return Push(change, size, limit_set, before if search.is_cycle else None)


class _PerturbationSearch:
    """The search for the critical perturbation of one attractor.

    A ray is a row: a scaled unit direction, then the phase (by arclength, with period 2 pi) of the point of the cycle
    at which it begins. An equilibrium ignores the phase. A single `ray` has the shape (1, dimension + 1).
    """

    def __init__(self, classifier: AttractorClassifier, attractor_index: int) -> None:
        self._classifier, self._attractor_index, self._space = classifier, attractor_index, classifier.space
        self._dimension, self._rng = len(self._space.names), np.random.default_rng(0)
        orbit = classifier.limit_sets[attractor_index].orbit
        self.is_cycle = orbit is not None
        if orbit:
            self._orbit = get_free_states(orbit)
            chords = np.linalg.norm(np.diff(self._orbit, axis=0) / self._space.width, axis=1)
            self._phases = 2 * np.pi * np.append(0, chords.cumsum()) / chords.sum()
        else:
            self._orbit, self._phases = classifier.stable_points[attractor_index][None], np.zeros(1)

    def get_origins(self, rays: Floats) -> Floats:
        """Return the point of the attractor at which each of `rays` begins; a single row for an equilibrium."""
        if not self.is_cycle:
            return self._orbit
        phases = rays[:, -1] % (2 * np.pi)
        return np.column_stack([np.interp(phases, self._phases, x) for x in self._orbit.T])

    def _compute_endpoints(self, rays: Floats, length: float | Floats) -> Floats:
        """Return the states at the distance `length` along `rays`."""
        return np.asarray(self.get_origins(rays) + np.reshape(length, (-1, 1)) * rays[:, :-1] * self._space.width)

    def perturb_states(self, rays: Floats, length: float | Floats) -> Floats:
        """Return the states at the distance `length` along `rays`, clipped to the bounds."""
        margin = _BOUNDS_MARGIN * self._space.width
        return self._compute_endpoints(rays, length).clip(self._space.low + margin, self._space.high - margin)

    def leaves_basin(self, rays: Floats, length: float | Floats) -> Booleans:
        """Return for each of `rays` whether a perturbation of `length` is feasible and reaches another limit set."""
        states = self.perturb_states(rays, length)
        mask = self._space.contains_points(states)
        if self.is_cycle:  # a cycle may pass outside the bounds
            mask &= self._space.contains_points(self.get_origins(rays))
        mask[mask] = self._classifier.classify_initial_states(states[mask]).outcome_codes != self._attractor_index
        return mask

    def scan_directions(self) -> tuple[Floats, float] | None:
        """Return (ray, length) for the first of many rays to leave the basin as the length grows, or None.

        Rays toward the other equilibria are included, because those lie outside the basin.
        """
        space, (equilibrium_rays, distances) = self._space, self._compute_equilibrium_rays()
        rays = np.vstack([self._sample_rays(), equilibrium_rays])
        max_offset = np.maximum(self._orbit - space.low, space.high - self._orbit).max(axis=0)
        first = _INITIAL_CYCLE_LENGTH if self.is_cycle else self._classifier.get_trapping_radius(self._attractor_index)
        lengths = [first]
        while lengths[-1] < np.linalg.norm(max_offset / space.width):
            lengths.append(min(_GROWTH_FACTOR * lengths[-1], lengths[-1] + _MAX_LENGTH_INCREMENT))
        lengths = sorted([*lengths, *(distances * (1 + 1e-9)).tolist()])  # just beyond each equilibrium
        progress = ProgressLogger("Perturbations", len(lengths))
        for low, high in zip([0.0, *lengths], lengths, strict=False):
            if (leaves := self.leaves_basin(rays, high)).any():
                return self._bisect_length(rays[leaves], low, high)
            if self._dimension <= _MAX_STATES_FOR_PRUNING:
                rays = rays[space.contains_points(self._compute_endpoints(rays, high))]
            progress.add_completed(1)
        return None

    def refine_direction(self, ray: Floats, length: float) -> tuple[Floats, float]:
        """Return a (ray, length) near `ray` that leaves the basin with a locally minimal length."""
        n, progress = self._dimension, ProgressLogger("Refining a perturbation", _MAX_ROTATIONS + _MAX_CONE_ITERATIONS)
        for _ in range(_MAX_ROTATIONS if n > 2 else 0):
            improvement = self._find_shorter_ray(self._rotate_toward_normal(ray, length), length)
            if improvement is None:
                break
            ray, length = improvement
            progress.add_completed(1)
        cone_angle = 0.3 if n > 2 or self.is_cycle else (n - 1) * 2 * np.pi / _DIRECTION_COUNT
        for _ in range(_MAX_CONE_ITERATIONS):
            if cone_angle < _MIN_CONE_ANGLE:
                break
            offsets = self._rng.normal(size=(min(4 * n, _MAX_CONE_SAMPLES), n + 1))
            candidates = ray + np.vstack([offsets, -offsets]) * cone_angle / n**0.5
            if improvement := self._find_shorter_ray(candidates, length):
                ray, length = improvement
            else:
                cone_angle /= 2
            progress.add_completed(1)
        return ray, length

    def _rotate_toward_normal(self, ray: Floats, length: float) -> Floats:
        """Return `ray` rotated toward the normal of the basin boundary by each of _ROTATION_FACTORS, unnormalized.

        If the basin boundary lies at the distance r(d) in the direction d, its normal is d - grad log r.
        """
        tangents = np.zeros((self._dimension - 1, self._dimension + 1))
        tangents[:, :-1] = np.linalg.svd(ray[:, :-1])[2][1:]
        tilted = _normalize_directions(ray + _DIFFERENCE_ANGLE * np.vstack([tangents, -tangents]))
        log_ratios = np.zeros(len(tilted))
        for step in 0.25 * 0.5 ** np.arange(16):  # bisection for log(r / length)
            log_ratios += np.where(self.leaves_basin(tilted, length * np.exp(log_ratios)), -step, step)
        forward, backward = log_ratios.reshape(2, -1)
        return np.asarray(ray - _ROTATION_FACTORS * ((forward - backward) / (2 * _DIFFERENCE_ANGLE) @ tangents))

    def _find_shorter_ray(self, candidates: Floats, length: float) -> tuple[Floats, float] | None:
        """Return (ray, length) for the best of `candidates`, or None if none leaves the basin before `length`."""
        rays, max_length = _normalize_directions(candidates), length * (1 - 2 * _LENGTH_TOLERANCE)
        leaves = self.leaves_basin(rays, max_length)
        return self._bisect_length(rays[leaves], 0.0, max_length) if leaves.any() else None

    def _bisect_length(self, rays: Floats, low: float, high: float) -> tuple[Floats, float]:
        """Return (ray, length) for the first of `rays` to leave the basin. All must leave it at the length `high`."""
        while high - low > _LENGTH_TOLERANCE * high and high > _MIN_LENGTH:
            middle = (low + high) / 2
            if (leaves := self.leaves_basin(rays, middle)).any():
                rays, high = rays[leaves], middle
            else:
                low = middle
        return rays[:1], high

    def _compute_equilibrium_rays(self) -> tuple[Floats, Floats]:
        """Return (rays, distances) to the other equilibria, each from the nearest point of the attractor."""
        offsets = (self._classifier.coordinates[:, None] - self._orbit) / self._space.width
        nearest = np.linalg.norm(offsets, axis=-1).argmin(axis=1)
        offsets = offsets[np.arange(len(offsets)), nearest]
        distances = np.linalg.norm(offsets, axis=1)
        rays = np.column_stack([offsets, self._phases[nearest]])
        return _normalize_directions(rays[distances > 0]), distances[distances > 0]

    def _sample_rays(self) -> Floats:
        """Return evenly spaced rays in the plane; otherwise rays along the axes and, above two states, random ones."""
        n = self._dimension
        if n == 2:
            angles = np.linspace(0, 2 * np.pi, _DIRECTION_COUNT, endpoint=False)
            directions = np.column_stack([np.cos(angles), np.sin(angles)])
        else:
            random_directions = self._rng.normal(size=(_DIRECTION_COUNT if n > 2 else 0, n))
            directions = np.vstack([np.eye(n), -np.eye(n), random_directions])
        phases = np.pi * (3 - 5**0.5) * np.arange(len(directions))  # multiples of the golden angle
        return _normalize_directions(np.column_stack([directions, phases]))


def _normalize_directions(rays: Floats) -> Floats:
    """Return `rays` with unit directions and unchanged phases."""
    directions = rays[:, :-1] / np.linalg.norm(rays[:, :-1], axis=1, keepdims=True)
    return np.column_stack([directions, rays[:, -1]])
