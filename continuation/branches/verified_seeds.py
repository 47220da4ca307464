"""Seed points and bifurcations that interval methods establish before any branch is traced.

Consider the box without an exclusion box around each singular point. Where f is smooth, the equilibria in this region
form curves that turn back only at a fold, and end only on a constraint boundary or on a face of the box or of an
exclusion box. Between the parameter values of these events, every curve is a graph over the whole interval, so one
slice through each interval intersects them all. The roots on the faces and the slices are the seed points.
"""

import numpy as np

from continuation.branches.seeds import Seeds
from continuation.equilibria import deflation, singular_points
from continuation.equilibria.special_points import SAME_PARAMETER_VALUE
from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from continuation.roots.proof_failure import ProofFailure, diagnose_failure
from continuation.roots.root_search import MIN_BOX_WIDTH, RootSearch

_MIN_VERIFIED_GAP = 1e-6  # scaled: between events that are closer, the search of a slice need not be complete
_EXTRA_SEED_BUDGET_FACTOR = 1e-2  # for seed points that the proof does not need
_EXTRA_SEED_MIN_WIDTH = 1e-9  # scaled: the search for them does not split narrower boxes
_FALLBACK_SLICE_COUNT = 8  # additional slices, if the events are not all known
_REDUCED_BUDGET_FACTOR = 0.05  # once the proof has failed, searches serve only to list more points


class VerifiedSeeds(Seeds):
    """The verified folds, Hopf points and seed points of a problem with one parameter, and its singular points."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, None)
        self._program, self._scale, self._parameter_axis = problem.program, problem.scale, len(problem.field.states)
        self._box = problem.search_box
        self._find_folds_and_singular_points()
        if len(problem.field.states) > 1:
            self._find_hopf_points()

    def find_seed_points(self) -> Floats:
        """Return verified equilibria, at least one on every branch segment between two events."""
        box, last = self._box, self._parameter_axis
        low, high = box[last].tolist()
        crossings = []
        for axis in range(last + 1):
            faces = boxes.slice_box(box, axis, box[axis])
            for excluded in self.exclusion_boxes:
                values = excluded[axis][boxes.contains_points(box[axis][None, None], excluded[axis][:, None])]
                faces = np.concatenate([faces, boxes.slice_box(boxes.clip_boxes(excluded, box), axis, values)])
            crossings.append(self._find_slice_roots(faces, axis))
        for program in self.problem.field.crossing_programs:
            crossings.append(self._select_seed_points(self._run_search(self.problem.bind_program(program), box[None])))
        events = np.concatenate([*crossings, self.folds, self.hopf_points, self.singular_points])[:, last]
        breakpoints = np.concatenate([events, box[last], self.exclusion_boxes[:, last].ravel()])
        if self.proof_failure:
            breakpoints = np.append(breakpoints, np.linspace(low, high, _FALLBACK_SLICE_COUNT + 1))
        breakpoints = np.sort(breakpoints.clip(low, high))
        gaps = breakpoints[1:] - breakpoints[:-1]
        values, is_wide = breakpoints[:-1] + boxes.GENERIC_FRACTION * gaps, gaps > _MIN_VERIFIED_GAP * self._scale[last]
        samples = [self._find_slice_roots(boxes.slice_box(box, last, values[is_wide]), last)]
        if not is_wide.all():
            is_distinct = gaps > SAME_PARAMETER_VALUE * (self._scale[last] + 0.01 * abs(breakpoints[0]))
            samples.append(self._search_narrow_gaps(values[is_distinct & ~is_wide]))
        if len(self.exclusion_boxes) > 1:
            samples.append(self._search_exclusion_boxes())
        return np.concatenate(samples + crossings)

    def _search_exclusion_boxes(self) -> Floats:
        """Return equilibria between singular points that share an exclusion box, so that no step skips both."""
        last, search = self._parameter_axis, RootSearch(self._program, self._scale, _EXTRA_SEED_BUDGET_FACTOR)
        for excluded, point in zip(self.exclusion_boxes, self.singular_points, strict=True):
            others = self.singular_points[boxes.contains_points(excluded, self.singular_points), last]
            values = 0.5 * (others[others > point[last]] + point[last])
            slices = boxes.slice_box(boxes.clip_boxes(excluded, self._box), last, values)
            search.search_boxes(slices, _EXTRA_SEED_MIN_WIDTH, last)
        return boxes.get_centers(search.roots)

    def _search_narrow_gaps(self, values: Floats) -> Floats:
        """Return the equilibria that can be verified cheaply at the parameter `values`, which lie between close events.

        Roots there may be too nearly singular to isolate. The proof does not need them, because the tracer must pass
        through the events at both ends of every segment.
        """
        last, search = self._parameter_axis, RootSearch(self._program, self._scale, _EXTRA_SEED_BUDGET_FACTOR)
        offsets = np.abs(values[:, None] - self.singular_points[:, last]) / self._scale[last]
        for region in boxes.slice_box(self._box, last, values[(offsets > 0.1 * _MIN_VERIFIED_GAP).all(axis=1)]):
            search.extend_budget(100)
            search.search_boxes(boxes.subtract_boxes(region[None], self.exclusion_boxes), _EXTRA_SEED_MIN_WIDTH, last)
        return self._select_seed_points(search)

    def _create_search(self, program: Program) -> RootSearch:
        """Return a root search for `program`, with a reduced budget if the proof has already failed."""
        return RootSearch(program, self._scale, _REDUCED_BUDGET_FACTOR if self.proof_failure else 1.0)

    def _run_search(self, program: Program, regions: Floats, fixed_index: int = -1) -> RootSearch:
        """Search `regions` outside the exclusion boxes for roots of `program`, and record any undecided boxes."""
        search, regions = self._create_search(program), boxes.subtract_boxes(regions, self.exclusion_boxes)
        self._record_undecided(search.search_boxes(regions, fixed_index=fixed_index), search)
        return search

    def _record_undecided(self, undecided: Floats, search: RootSearch) -> None:
        """Record the `undecided` boxes of `search`, if any, and the first reason that the proof failed."""
        if len(undecided):
            self.proof_failure = self.proof_failure or diagnose_failure(self._program, undecided, search)
            self.undecided_boxes = np.concatenate([self.undecided_boxes, undecided])

    def _select_seed_points(self, search: RootSearch) -> Floats:
        """Return the roots of `search` that lie outside the exclusion boxes or on their faces."""
        return self.drop_excluded_points(boxes.get_centers(search.roots), MIN_BOX_WIDTH)

    def _find_folds_and_singular_points(self) -> None:
        """Solve f = 0 and det J = 0, and record the regular solutions as folds and the others as singular points."""
        search = self._create_search(self.problem.bind_program(self.problem.field.fold_program))
        points, continua, undecided = singular_points.search_with_exclusions(self.problem, search, self._box)
        if len(points):
            self._add_singular_points(points)
        if len(continua):
            self.proof_failure = ProofFailure.CONTINUUM
        self._record_undecided(undecided, search)
        self.folds = boxes.get_centers(search.roots)

    def _find_hopf_points(self) -> None:
        """Record the equilibria with an imaginary pair of eigenvalues, as opposed to a real pair with sum 0."""
        program = self.problem.bind_program(self.problem.field.hopf_program)
        search = self._run_search(program, self._box[None])
        if len(search.roots):
            squared_frequency = enclose_outputs(program, search.roots)[0][:, len(self._scale)]
            is_imaginary, is_real = squared_frequency[:, 0] > 0, squared_frequency[:, 1] < 0
            self.hopf_points = boxes.get_centers(search.roots[is_imaginary])
            self._record_undecided(search.roots[~is_imaginary & ~is_real], search)

    def _find_slice_roots(self, slices: Floats, axis: int) -> Floats:
        """Return the verified equilibria in `slices`, which are boxes with width 0 along `axis`."""
        search = self._run_search(self._program, slices, axis)
        if search.is_exhausted and axis == self._parameter_axis:
            for value in set(slices[:, axis, 0].tolist()):
                search.verify_points(deflation.find_unverified_roots(self.problem, value, _REDUCED_BUDGET_FACTOR), axis)
        return self._select_seed_points(search)
