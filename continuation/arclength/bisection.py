"""Bisection along a curve, for a boundary that has a predicate but no continuous test function."""

from collections.abc import Callable
from typing import TypeVar

Point = TypeVar("Point")


def bisect_boundary(
    inside: Point,
    outside: Point,
    compute_midpoint: Callable[[Point, Point], Point],
    is_inside: Callable[[Point], bool],
    iteration_count: int,
) -> tuple[Point, Point]:
    """Halve the bracket (`inside`, `outside`) `iteration_count` times, and return the last one."""
    for _ in range(iteration_count):
        midpoint = compute_midpoint(inside, outside)
        inside, outside = (midpoint, outside) if is_inside(midpoint) else (inside, midpoint)
    return inside, outside
