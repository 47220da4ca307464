"""Special points on branches of equilibria, and their classification by eigenvalues."""

import math
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import Floats
from continuation.linalg.stability import HOPF_AXIS_TOLERANCE, ZERO_EIGENVALUE_RATIO, find_hopf_frequencies
from continuation.problem.problem import Problem

FOLD, HOPF, BRANCH_POINT, BORDER_COLLISION = "fold", "hopf", "branch", "border"

SAME_PARAMETER_VALUE = 1e-12  # scaled: values this close differ only by rounding error


class LocatedPoint(NamedTuple):
    """A special point: its type, its unscaled position in the unknowns, and its bifurcation data."""

    type: str
    position: Floats
    multiplicity: int = 1  # the number of zero eigenvalues, or of imaginary pairs at a Hopf point
    frequency: float | None = None  # the angular frequency of a Hopf point
    first_lyapunov: float | None = None  # the first Lyapunov coefficient of a simple Hopf point


def compute_singular_spectrum(problem: Problem, position: Floats) -> tuple[list[complex], int]:
    """Return the eigenvalues at the singular point `position`, and how many of them vanish, which is at least 1.

    An eigenvalue vanishes if it is far larger nearby. Its modulus alone does not decide, since time scales may
    differ by any factor.
    """
    spectra = problem.backend.compute_spectra(sample_neighborhood(problem, position)[..., None])
    moduli = [sorted(map(abs, eigenvalues)) for eigenvalues in spectra]
    count = 0
    for modulus, *others in zip(*moduli, strict=False):
        if not (modulus == 0 or any(modulus <= ZERO_EIGENVALUE_RATIO * other for other in others)):
            break
        count += 1
    return spectra[0], max(count, 1)


def sample_neighborhood(problem: Problem, position: Floats) -> Floats:
    """Return three rows: `position`, and two nearby points on opposite sides of it in a generic direction."""
    offset = 1e-3 * problem.scale / np.arange(len(position), 0, -1) ** 0.3
    return np.array([position, position + offset, position - offset])


def build_branch_point(problem: Problem, position: Floats) -> LocatedPoint:
    """Return the branch point at `position`, with the number of zero eigenvalues as its multiplicity."""
    return LocatedPoint(BRANCH_POINT, position, compute_singular_spectrum(problem, position)[1])


def build_hopf_point(problem: Problem, position: Floats) -> LocatedPoint | None:
    """Return the Hopf point at `position`, or None if no pair of eigenvalues is on the imaginary axis there."""
    (eigenvalues,) = problem.backend.compute_spectra(position[None, :, None])
    frequencies = find_hopf_frequencies(eigenvalues, HOPF_AXIS_TOLERANCE)
    if not frequencies:
        return None
    frequency, is_simple = max(frequencies), len(frequencies) == 1
    lyapunov = problem.backend.compute_first_lyapunov(position, frequency) if is_simple else math.nan
    return LocatedPoint(HOPF, position, len(frequencies), frequency, lyapunov if math.isfinite(lyapunov) else None)


def sort_points(problem: Problem, points: list[LocatedPoint]) -> list[LocatedPoint]:
    """Return `points` sorted by parameter value, and by state where those are equal up to rounding."""
    resolution = SAME_PARAMETER_VALUE * problem.scale.item(-1)
    return sorted(points, key=lambda p: (round(p.position.item(-1) / resolution), p.position.tolist()))


def select_feasible_points(problem: Problem, points: list[LocatedPoint], margin: float) -> list[LocatedPoint]:
    """Return the `points` that satisfy the constraints and are within the scaled `margin` of the box, sorted."""
    feasible = [p for p in points if problem.contains_point(p.position, margin) and problem.is_feasible(p.position)]
    return sort_points(problem, feasible) if len(feasible) > 1 else feasible
