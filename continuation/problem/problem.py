"""The input of every analysis: a vector field, its parameter values and its box."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.expression.program import Program, bind_parameters
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Booleans, Floats
from continuation.problem.linear_backend import DenseBackend, LinearBackend
from continuation.problem.vector_field import VectorField

ROUNDING_TOLERANCE = 1e-13  # scaled: a point this close to the box is inside
MAX_DENSE_STATES = 100  # with more, the full Jacobian's program is too large to build


class ConstraintType(Enum):
    """The origin of an inequality constraint g(u) >= 0."""

    BOUND = auto()  # a bound of a derived state
    DOMAIN = auto()  # the boundary of a power's domain
    CLOSED_SWITCH = auto()  # a switching manifold that belongs to this smooth piece: g >= 0
    OPEN_SWITCH = auto()  # a switching manifold that belongs to the adjacent piece: g > 0


class InequalityConstraints(NamedTuple):
    """The type and the margin of each constraint of a vector field.

    The field's constraints are g + margin >= 0, so that a branch that lies in g = 0 is strictly feasible.
    """

    types: Sequence[ConstraintType] = ()
    margins: Sequence[float] = ()


def _select_backend(state_count: int) -> type[LinearBackend]:
    """Return the dense or the sparse backend class, according to `state_count`."""
    if state_count <= MAX_DENSE_STATES:
        return DenseBackend
    from continuation.problem.sparse_backend import SparseBackend  # deferred, since it imports SciPy

    return SparseBackend


class Problem:
    """A vector field with values for its fixed parameters, and the region in which to analyze it.

    `box` has a row (low, high) for each unknown, and `derived_box` one for each derived state, which may be infinite.
    `initial_guess` is the state that an unverified search tries first. A "scaled" length is in units of `scale`.
    """

    def __init__(
        self,
        field: VectorField,
        parameters: Floats,
        box: Floats,
        derived_box: Floats | None = None,
        constraints: InequalityConstraints | None = None,
        initial_guess: Floats | None = None,
    ) -> None:
        if box.shape != (len(field.unknowns), 2):  # kernels do not check their indices
            raise ValueError(f"box must have shape ({len(field.unknowns)}, 2), one row per unknown, not {box.shape}.")
        self.field = field
        self.parameters = parameters
        self.box = box
        self.derived_box = box[:0] if derived_box is None else derived_box
        self.constraints = constraints or InequalityConstraints()
        self.initial_guess = initial_guess
        self.scale = boxes.get_widths(box)
        self.inflated_box = boxes.inflate_boxes(box, ROUNDING_TOLERANCE * self.scale)
        self.backend = _select_backend(len(field.states))(field, parameters, self.scale)

    @cached_property
    def program(self) -> Program:
        """The bound program of f and its full Jacobian, shared with the backend."""
        return self.backend.program

    @cached_property
    def search_box(self) -> Floats:
        """The box inflated by BOX_MARGIN, as the tracer uses it, so that a search finds the curves in its faces."""
        return boxes.inflate_boxes(self.box, BOX_MARGIN * self.scale)

    @cached_property
    def moore_program(self) -> Program:
        """The bound program of Moore's system for a simple branch point."""
        return self.bind_program(self.field.moore_program)

    @cached_property
    def bounds(self) -> list[tuple[float, float]]:
        """The rows of `box` as Python floats, which are faster for scalar arithmetic."""
        return [(low, high) for low, high in self.box.tolist()]

    def contains_point(self, point: Floats, margin: float) -> bool:
        """Return whether `point` is in the box, up to the scaled `margin` and the rounding error of the bounds."""
        for x, (low, high) in zip(point.tolist(), self.bounds, strict=False):
            slack = margin * (high - low) + 10 * ROUNDING_TOLERANCE * abs(low)
            if not low - slack <= x <= high + slack:
                return False
        return True

    def compute_distances(self, points: Floats, others: Floats) -> Floats:
        """Return the scaled maximum-norm distances between `points` and `others`, which broadcast."""
        return np.asarray(np.abs((points - others) / self.scale).max(axis=-1))

    def is_feasible(self, point: Floats) -> bool:
        """Return whether `point` satisfies the constraints up to rounding error. The box is not tested."""
        return not self.constraints.types or bool(self.is_possibly_feasible(self.inflate_to_boxes(point[None]))[0])

    def is_smooth_near(self, enclosures: Floats, radius: float) -> Booleans:
        """Return whether f is smooth within the scaled `radius` of each box, which may be `points[..., None]`."""
        neighborhoods = boxes.inflate_boxes(enclosures, radius * self.scale)
        return enclose_outputs(self.bind_program(self.field.rhs_program), neighborhoods)[1]

    def bind_program(self, program: Program) -> Program:
        """Return a copy of `program` with this problem's parameter values."""
        return bind_parameters(program, self.parameters)

    def replace_box(self, box: Floats) -> "Problem":
        """Return the same problem in another `box`."""
        return Problem(self.field, self.parameters, box, self.derived_box, self.constraints, self.initial_guess)

    def fix_parameters(self, values: Floats) -> "Problem":
        """Return the problem in the states alone, with the varied parameters fixed at `values`."""
        box, parameters = self.box[: len(self.field.states)], np.append(values, self.parameters)
        field = self.field.fixed_parameter_field
        return Problem(field, parameters, box, self.derived_box, self.constraints, self.initial_guess)

    def fix_other_parameter(self, axis: int, value: float) -> "Problem":
        """Return the problem in the varied parameter `axis` (0 or 1), with the other one fixed at `value`."""
        box, parameters = np.delete(self.box, -1 - axis, axis=0), np.append(value, self.parameters)
        field = self.field.one_parameter_fields[axis]
        return Problem(field, parameters, box, self.derived_box, self.constraints, self.initial_guess)

    def enclose_derived_states(self, enclosures: Floats) -> Floats:
        """Return the range of each derived state over each box in `enclosures`."""
        return enclose_outputs(self.bind_program(self.field.derived_program), enclosures)[0]

    def inflate_to_boxes(self, points: Floats) -> Floats:
        """Return a box around each of the unverified `points` that allows for its rounding error."""
        return boxes.from_centers(points, ROUNDING_TOLERANCE * (self.scale + np.abs(points)))

    def enclose_constraints(self, enclosures: Floats) -> Floats:
        """Return the range of each constraint's g, without its margin, with shape (boxes, constraints, 2)."""
        ranges = enclose_outputs(self.bind_program(self.field.constraint_program), enclosures)[0]
        return np.asarray(ranges - np.array(self.constraints.margins)[:, None])

    def is_possibly_feasible(self, enclosures: Floats) -> Booleans:
        """Return whether each box in `enclosures` may contain a point at which every constraint has g >= 0."""
        if not self.constraints.types:
            return np.ones(len(enclosures), np.bool_)
        return np.asarray((self.enclose_constraints(enclosures)[..., 1] >= 0).all(axis=1))
