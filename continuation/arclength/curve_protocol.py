"""The operations that the tracer needs of a curve G(u) = 0, where u has one more entry than G.

A curve type is a NamedTuple of its data and workspace, which implements the operations below with
`register_overload`, or a plain class decorated with `register_python_curve`. All vectors are scaled:
u = position / scale.
"""

import math
from functools import singledispatch
from typing import Any, NamedTuple, TypeVar

from continuation.jit.arrays import Floats
from continuation.jit.decorators import dispatch_with_default

NO_EVENT = -1

CurveT = TypeVar("CurveT")


class CurvePoint(NamedTuple):
    """A point of a curve, with its unit tangent and the values of the test functions."""

    position: Floats
    tangent: Floats
    test_values: Floats


class StepControl(NamedTuple):
    """The step size and tolerance settings of a curve type. Types with expensive points use looser ones."""

    turning_angle: float  # the target rotation of the tangent per step, in radians
    relative_tolerance: float  # of the last Newton correction, relative to the largest allowed
    event_tolerance: float  # of event location, in arclength and in the test value
    anticipates_zeros: bool  # whether steps shorten as any test nears zero


@singledispatch
def prepare_workspace(curve: Any) -> None:
    """Initialize the part of the workspace of `curve` that is constant along the curve."""
    raise NotImplementedError


@singledispatch
def linearize_system(curve: Any, position: Floats, border: Floats, residual: Floats) -> float:
    """Write (G, 0) at `position` to `residual`, and factorize the Jacobian G' with `border` as its last row.

    Return the determinant, or 0 if G is undefined or the matrix is singular.
    """
    raise NotImplementedError


@singledispatch
def solve_bordered(curve: Any, vector: Floats) -> None:
    """Overwrite the right-hand side `vector` with the solution of the most recently factorized system."""
    raise NotImplementedError


@singledispatch
def evaluate_tests(curve: Any, point: CurvePoint, determinant: float) -> None:
    """Fill `point.test_values`, given the bordered `determinant`. `point` was the last to be linearized."""
    raise NotImplementedError


@singledispatch
def find_event(curve: Any, before: Floats, after: Floats) -> tuple[int, float]:
    """Detect an event from the test values `before` and `after` a step.

    Return the index of the test whose zero is the event, or NO_EVENT, and the largest step for which that is reliable.
    """
    raise NotImplementedError


def register_python_curve(cls: type[CurveT]) -> type[CurveT]:
    """Register the methods of `cls` as the curve operations of the same names; it is traced uncompiled."""
    prepare_workspace.register(cls, lambda curve: None)
    operations: list[Any] = [linearize_system, solve_bordered, evaluate_tests, find_event]
    for operation in operations:
        operation.register(cls, getattr(cls, operation.__name__))
    return cls


@dispatch_with_default
def get_step_control(curve: Any) -> StepControl:
    """Return the step control settings of `curve`."""
    return StepControl(turning_angle=0.06, relative_tolerance=0.0, event_tolerance=0.0, anticipates_zeros=True)


@dispatch_with_default
def initialize_point(curve: Any, point: CurvePoint) -> bool:
    """Prepare the approximate first `point` and the workspace for the corrector; return False on failure."""
    return True


@dispatch_with_default
def find_next_event(curve: Any, before: Floats, after: Floats, event: int) -> int:
    """Return the event after `event` in the same step, or NO_EVENT. By default a step has only one."""
    return NO_EVENT


@dispatch_with_default
def finish_step(curve: Any, point: CurvePoint, curvature: Floats, step: float) -> tuple[bool, float]:
    """Update `curve` after an accepted step; return whether to interrupt, and an upper bound on the next step.

    A curve that changes its discretization here also converts `point` and `curvature`, in place.
    """
    return False, math.inf
