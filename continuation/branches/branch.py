"""Branches of equilibria as the engine returns them."""

from typing import NamedTuple

import numpy as np

from continuation.equilibria.special_points import LocatedPoint
from continuation.jit.arrays import Booleans, Floats, Integers
from continuation.roots.proof_failure import ProofFailure

SAME_POINT_TOLERANCE = 1e-8  # scaled: points that are closer than this are the same point


class TracedBranch(NamedTuple):
    """A branch of equilibria, with a row of each array for each point."""

    positions: Floats  # unscaled: the states, then the parameter
    unstable_dimension: Integers
    is_stable: Booleans
    is_special: Booleans
    termination_reasons: tuple[str, str]  # at the first row and at the last

    def select_rows(self, rows: Integers | Booleans | slice, reasons: tuple[str, str]) -> "TracedBranch":
        """Return the branch of the selected `rows`, with the termination `reasons`. A slice shares the arrays."""
        positions, unstable, stable, special, _ = self
        return TracedBranch(positions[rows], unstable[rows], stable[rows], special[rows], reasons)

    def reverse_rows(self) -> "TracedBranch":
        """Return the branch in the opposite direction, as views of the same arrays."""
        return self.select_rows(slice(None, None, -1), self.termination_reasons[::-1])


class BranchSet(NamedTuple):
    """The branches and special points of a diagram, and the status of the proof that there are no others."""

    branches: list[TracedBranch]
    special_points: list[LocatedPoint]
    unresolved_boxes: Floats
    proof_failure: ProofFailure | None


def concatenate_branches(first: TracedBranch, second: TracedBranch) -> TracedBranch:
    """Return `first` followed by `second`, whose first point must be the last point of `first`."""
    return TracedBranch(
        np.concatenate([first.positions, second.positions[1:]]),
        np.concatenate([first.unstable_dimension, second.unstable_dimension[1:]]),
        np.concatenate([first.is_stable, second.is_stable[1:]]),
        np.concatenate([first.is_special, second.is_special[1:]]),
        (first.termination_reasons[0], second.termination_reasons[1]),
    )


def insert_special_point(branch: TracedBranch, row: int, position: Floats) -> TracedBranch:
    """Return a copy of `branch` with a special point at `position` inserted before `row`."""
    unstable = branch.unstable_dimension[max(row - 1, 0) : row + 1].min()
    return TracedBranch(
        np.insert(branch.positions, row, position, axis=0),
        np.insert(branch.unstable_dimension, row, unstable),
        np.insert(branch.is_stable, row, False),
        np.insert(branch.is_special, row, True),
        branch.termination_reasons,
    )
