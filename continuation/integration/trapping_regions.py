"""Regions that identify the limit set of any trajectory that reaches them."""

import warnings
from typing import NamedTuple

import numpy as np

from continuation.expression.evaluation import linearize_outputs
from continuation.integration.runge_kutta import OdeSystem
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Floats

_TRIAL_RADII = 0.5 * 0.7 ** np.arange(56)  # scaled, from 0.5 down to 1e-9


class TrappingRegions(NamedTuple):
    """Ellipsoids and local Poincaré sections, indexed in one sequence in that order. Lengths are scaled by the box.

    An ellipsoid |shape (x - center)| <= 1 surrounds a stable equilibrium. A section is the part of the plane
    normal . (x - point) = 0 within a radius of the point, which a cycle crosses in the direction of the normal.
    """

    centers: Floats
    shape_matrices: Floats
    half_widths: Floats  # of the bounding box of each ellipsoid
    section_points: Floats
    section_normals: Floats
    section_radii: Floats

    def add_ellipsoid(self, center: Floats, shape: Floats) -> "TrappingRegions":
        """Return a copy with one more ellipsoid, whose `shape` matrix is upper triangular."""
        return self._replace(
            centers=_append_row(self.centers, center),
            shape_matrices=_append_row(self.shape_matrices, shape),
            half_widths=_append_row(self.half_widths, np.linalg.norm(np.linalg.inv(shape), axis=1)),
        )

    def drop_last_ellipsoid(self) -> "TrappingRegions":
        """Return a copy without the last ellipsoid."""
        return TrappingRegions(self.centers[:-1], self.shape_matrices[:-1], self.half_widths[:-1], *self[3:])

    def add_section(self, point: Floats, normal: Floats, radius: float) -> "TrappingRegions":
        """Return a copy with one more Poincaré section."""
        return self._replace(
            section_points=_append_row(self.section_points, point),
            section_normals=_append_row(self.section_normals, normal),
            section_radii=np.append(self.section_radii, radius),
        )


def create_empty_regions(size: int) -> TrappingRegions:
    """Return an empty set of regions for a system with `size` states."""
    rows = np.empty((0, size))
    return TrappingRegions(rows, np.empty((0, size, size)), rows, rows, rows, np.empty(0))


def _append_row(rows: Floats, row: Floats) -> Floats:
    """Return `rows` with `row` appended, in the C order for which the kernels are compiled."""
    return np.ascontiguousarray(np.concatenate([rows, row[None]]))


def find_lyapunov_ellipsoid(system: OdeSystem, equilibrium: Floats) -> Floats | None:
    """Return the shape matrix of an ellipsoid within the basin of the stable `equilibrium`, or None if none is found.

    Let A'P + PA = -I for the Jacobian A at the equilibrium. Then x'Px decreases wherever J'P + PJ is negative
    definite for every Jacobian J between the equilibrium and x. Interval arithmetic bounds those Jacobians.
    """
    program, width = system.program, system.width
    scaling = width / width[:, None]
    quadratic_form = _solve_lyapunov_equation(linearize_outputs(program, equilibrium[None])[1][0] * scaling)
    if quadratic_form is None:
        return None
    half_widths = np.sqrt(np.diag(np.linalg.inv(quadratic_form)))
    radii = _TRIAL_RADII / half_widths.max()
    extents = radii[:, None] * half_widths * width
    jacobian_program = program._replace(outputs=program.jacobian.ravel(), outputs_end=len(program.code))
    ranges, is_smooth = enclose_outputs(
        jacobian_program, np.stack([equilibrium - extents, equilibrium + extents], axis=-1)
    )
    is_usable = is_smooth & np.isfinite(ranges).all(axis=(1, 2))
    low, high = np.moveaxis(ranges[is_usable].reshape(-1, *scaling.shape, 2), -1, 0) * scaling
    with np.errstate(all="ignore"):
        midpoint, deviation = quadratic_form @ (low + high) / 2, np.abs(quadratic_form) @ (high - low) / 2
        max_eigenvalues = _compute_max_eigenvalue(midpoint) + _compute_max_eigenvalue(deviation)
    verified_radii = radii[is_usable][max_eigenvalues < -0.01]
    return np.asarray(np.linalg.cholesky(quadratic_form).T / verified_radii[0]) if len(verified_radii) else None


def _solve_lyapunov_equation(jacobian: Floats) -> Floats | None:
    """Return P with A'P + PA = -I for A = `jacobian`, or None if P is not numerically positive definite."""
    from scipy.linalg import solve_continuous_lyapunov

    if not np.isfinite(jacobian).all():
        return None
    with warnings.catch_warnings(action="ignore"):
        quadratic_form = solve_continuous_lyapunov(jacobian.T, -np.eye(len(jacobian)))
    if not np.isfinite(quadratic_form).all():
        return None
    quadratic_form = (quadratic_form + quadratic_form.T) / 2
    eigenvalues = np.linalg.eigvalsh(quadratic_form)
    return np.asarray(quadratic_form, np.float64) if eigenvalues[0] > 1e-14 * abs(eigenvalues[-1]) else None


def _compute_max_eigenvalue(matrices: Floats) -> Floats:
    """Return the largest eigenvalue of M + M' for each M in `matrices`."""
    sums = np.nan_to_num(matrices + matrices.swapaxes(1, 2), nan=1e150).clip(-1e150, 1e150)
    return np.asarray(np.linalg.eigvalsh(sums)[:, -1], np.float64)
