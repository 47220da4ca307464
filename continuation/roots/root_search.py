"""The verified search for all roots of a system in given boxes, within an operation budget."""

import logging

import numpy as np

from continuation.expression.program import Program
from continuation.interval.boxes import from_centers
from continuation.jit.arrays import Floats
from continuation.roots.branch_and_prune import PENDING_LIST, ROOT_LIST, UNDECIDED_LIST, prune_boxes

MIN_BOX_WIDTH = 1e-13  # scaled; a narrower axis is not split

# The budget counts instructions, so that it takes about the same time for any model.
_OPERATION_BUDGET = 300_000_000
_MAX_OPERATIONS_PER_CALL = 3_000_000  # Python handles Ctrl-C only between kernel calls
_MAX_UNDECIDED_BOXES = 20_000
_MAX_ROOTS = 50_000

_log = logging.getLogger(__name__)


class RootSearch:
    """A search that accumulates the distinct, verified roots of a square system over one or more calls.

    `scale` is the typical magnitude of each unknown. `budget_factor` multiplies the budget, which all calls share.
    """

    def __init__(self, program: Program, scale: Floats, budget_factor: float = 1.0) -> None:
        self.program, self.scale = program, scale
        self.is_exhausted = False  # whether a limit stopped the search with boxes pending
        self.has_undecided_overflow = False  # whether that limit was _MAX_UNDECIDED_BOXES
        self._box_lists = np.empty((3, 32, len(scale), 2))
        self._root_count = 0
        box_cost = 50 + len(program.code) + len(scale) ** 3 // 4
        self._boxes_per_call = _MAX_OPERATIONS_PER_CALL // box_cost + 1
        self._box_budget = self._remaining_boxes = int(budget_factor * _OPERATION_BUDGET) // box_cost + 1

    @property
    def roots(self) -> Floats:
        """A tight enclosure of each root, as [root, axis, 2]. A root just outside the boxes may be included."""
        return self._box_lists[ROOT_LIST, : self._root_count]

    def verify_points(self, points: Floats, fixed_index: int = -1) -> None:
        """Add the roots that can be verified in small boxes around `points`, with the axis `fixed_index` fixed."""
        radius = 1e-8 * self.scale * (np.arange(len(self.scale)) != fixed_index)
        self._remaining_boxes += 4 * len(points)
        self.search_boxes(from_centers(points, radius), 1e-7, fixed_index)

    def extend_budget(self, box_count: int) -> None:
        """Allow `box_count` more boxes to be processed."""
        self._remaining_boxes += box_count

    def search_boxes(self, boxes: Floats, min_width: float = MIN_BOX_WIDTH, fixed_index: int = -1) -> Floats:
        """Add the roots in `boxes` to `roots`, and return the boxes that remain undecided.

        An axis narrower than `min_width * scale` is not split. The axis `fixed_index`, unless it is -1, has zero width
        in every box and is not solved for.
        """
        pending_count, undecided_count = len(boxes), 0
        self.is_exhausted = self.is_exhausted and not self.has_undecided_overflow
        self._ensure_capacity(pending_count)
        self._box_lists[PENDING_LIST, :pending_count] = boxes
        while True:
            call_budget = min(self._boxes_per_call, self._remaining_boxes)
            counts = pending_count, undecided_count, self._root_count, call_budget
            pending_count, undecided_count, self._root_count, unused_budget = prune_boxes(
                self.program, self._box_lists, self.scale, fixed_index, min_width, counts
            )
            self._remaining_boxes -= call_budget - unused_budget
            undecided = self._box_lists[UNDECIDED_LIST, :undecided_count]
            if not pending_count:
                return undecided.copy() if undecided_count else undecided
            if not self._remaining_boxes or undecided_count > _MAX_UNDECIDED_BOXES or self._root_count > _MAX_ROOTS:
                self.is_exhausted = True
                self.has_undecided_overflow = undecided_count > _MAX_UNDECIDED_BOXES
                return np.concatenate([undecided, self._box_lists[PENDING_LIST, :pending_count]])
            if not unused_budget:
                used_fraction = 1 - self._remaining_boxes / self._box_budget
                _log.info("Verified %d roots with %.0f%% of the budget.", self._root_count, 100 * used_fraction)
            self._ensure_capacity(max(pending_count, undecided_count, self._root_count))

    def _ensure_capacity(self, box_count: int) -> None:
        """Enlarge the box lists, if necessary, so that each can hold more than `box_count` boxes."""
        capacity = self._box_lists.shape[1]
        if box_count >= capacity:
            enlarged = np.empty((3, 2 * box_count, len(self.scale), 2))
            enlarged[:, :capacity] = self._box_lists
            self._box_lists = enlarged
