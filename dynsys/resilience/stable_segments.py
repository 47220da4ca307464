"""Tracing of a stable equilibrium along the segments of a diagram, until it vanishes or loses stability."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.equilibria.special_points import BORDER_COLLISION
from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.numeric.polyline import compute_polyline_distance
from dynsys.numeric.state_space import ReducedStateSpace
from dynsys.results.diagram import Diagram
from dynsys.results.tipping import Swing

Key = TypeVar("Key")

# Both are scaled by the bounds and the parameter range.
COINCIDENCE_TOLERANCE = 1e-9  # two computations of one point differ by less than this
_MAX_POLYLINE_DISTANCE = 0.01  # allows for the deviation of a branch from its polyline
_NON_TIPPING_REASONS = (TerminationReason.RANGE, TerminationReason.BOUNDS, TerminationReason.FAILED)


def find_nearest_key(distances: Mapping[Key, float], max_distance: float) -> Key | None:
    """Return the key with the smallest of `distances`, or None if none is below `max_distance`."""
    return min((key for key in distances if distances[key] < max_distance), key=distances.__getitem__, default=None)


class SegmentEnd(NamedTuple):
    """The path of an attractor as the parameter changes in one direction, and the type of its endpoint."""

    path: Floats  # rows of the free states and then the parameter; the last row is the endpoint
    type: str  # of the special point there, or else a termination reason
    envelope: Swing | None = None  # for a cycle, its extrema and period at each row

    @property
    def value(self) -> float:
        """The parameter value at the endpoint."""
        return float(self.path[-1, -1])

    @property
    def is_fold(self) -> bool:
        """Whether the endpoint is a fold of equilibria or of cycles."""
        return self.type in ("fold", "cycle_fold")

    @property
    def is_tipping_point(self) -> bool:
        """Whether the attractor ends here. If False, only the computation stops."""
        return self.type not in _NON_TIPPING_REASONS


class StableSegments:
    """A diagram with its stable `segments`, which are searched as polylines.

    A row of a polyline holds the free states and then the parameter, which increases from row to row.
    """

    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self.parameter, self.space = diagram, diagram.parameter, ReducedStateSpace(diagram.model)
        self.current_value = diagram.model.parameters[self.parameter]
        self._scale = np.append(self.space.width, np.ptp(diagram.range))
        self._tolerance = COINCIDENCE_TOLERANCE * self._scale
        stable = [segment for segment in diagram.segments if segment.stable]
        self.segments = sorted(stable, key=lambda s: (s.parameter.min(), *(x.mean() for x in s.state.values())))
        self._polylines = []
        for segment in self.segments:
            rows = np.column_stack([*(segment.state[name] for name in self.space.names), segment.parameter])
            self._polylines.append(rows if rows[0, -1] <= rows[-1, -1] else rows[::-1])

    def build_model(self, value: float) -> Model:
        """Return the diagram's model with its parameter set to `value`."""
        return self.diagram.model.with_parameters(**{self.parameter: value})

    def find_segment(self, point: Floats, value: float) -> int | None:
        """Return the index of the segment that contains the equilibrium `point` at the parameter `value`, or None."""
        tolerance, row = self._tolerance[-1], np.append(point, value)
        distances = {
            k: compute_polyline_distance((rows - row) / self._scale)
            for k, rows in enumerate(self._polylines)
            if rows[0, -1] - tolerance <= value <= rows[-1, -1] + tolerance
        }
        return find_nearest_key(distances, _MAX_POLYLINE_DISTANCE)

    def trace_equilibrium(self, point: Floats, value: float, direction: int) -> SegmentEnd | None:
        """Trace the equilibrium `point` as the parameter increases (`direction` 1) or decreases (-1) from `value`.

        Return None if `point` lies on no stable segment.
        """
        k = self.find_segment(point, value)
        if k is None:
            return None
        parts = [np.append(point, value)[None]]
        while k is not None:
            rows = self._polylines[k][::direction]
            parts += [rows[:-1][direction * (rows[:-1, -1] - value) > 0], rows[-1:]]
            endpoint_type = self._get_endpoint_type(rows[-1], direction)
            # An equilibrium persists through a sign change of an indicator, and may through a border collision.
            k = self._find_next_segment(rows[-1], direction) if endpoint_type in (None, BORDER_COLLISION) else None
        return SegmentEnd(np.vstack(parts), endpoint_type or self._get_termination_reason(rows[-1]))

    def _get_endpoint_type(self, row: Floats, direction: int) -> str | None:
        """Return the type of the special point at `row`, RANGE at the end of the range in `direction`, or None."""
        for point in self.diagram.special_points:
            if self._is_same_point(row, point.state, point.parameters[self.parameter]):
                return point.type
        last_value = self.diagram.range[direction > 0]
        return TerminationReason.RANGE if abs(row[-1] - last_value) <= self._tolerance[-1] else None

    def _find_next_segment(self, row: Floats, direction: int) -> int | None:
        """Return the index of a segment that begins at `row` and continues in `direction`, or None."""
        for k, rows in enumerate(self._polylines):
            first, last = rows[::direction][[0, -1]]
            if (np.abs(first - row) <= self._tolerance).all() and last[-1] != row[-1]:
                return k
        return None

    def _get_termination_reason(self, row: Floats) -> str:
        """Return the termination reason of a branch that ends at `row`, or FAILED if there is none."""
        for branch in self.diagram.branches:
            for index, reason in zip((0, -1), branch.ends, strict=True):
                state = {name: values[index] for name, values in branch.state.items()}
                if self._is_same_point(row, state, branch.parameters[self.parameter][index]):
                    return reason
        return TerminationReason.FAILED

    def _is_same_point(self, row: Floats, state: Mapping[str, float], value: float) -> bool:
        """Return whether `row` coincides with `state` at the parameter `value`."""
        other = np.append(self.space.to_point(state), value)
        return bool((np.abs(other - row) <= self._tolerance).all())
