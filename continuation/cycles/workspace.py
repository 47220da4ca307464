"""The data and preallocated arrays for continuation of a family of cycles."""

from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation import equations
from continuation.cycles.collocation.mesh import Mesh
from continuation.cycles.events import get_widths_offset
from continuation.cycles.floquet import multipliers
from continuation.cycles.step_state import create_step_state
from continuation.expression.program import Program
from continuation.jit.arrays import Floats


class CycleCurve(NamedTuple):
    """A family of cycles as a curve type; `cycle_curve` registers its operations."""

    system: equations.CollocationSystem
    floquet: multipliers.FloquetWorkspace
    bounds: Floats  # of the states, scaled
    mesh_tolerance: float
    step_state: Floats
    previous_tests: Floats  # the test values at the previous step
    next_mesh: Mesh
    subdivisions: Floats  # into how many parts each interval should be divided
    amplitudes: Floats  # the peak-to-peak range of each state
    scratch: Floats  # three vectors
    tangent_coefficients: Floats  # scratch for the monomial coefficients of the tangent


def _allocate_mesh(state_count: int, capacity: int, interval_count: int) -> Mesh:
    """Allocate a mesh with zero widths, of which `interval_count` intervals are in use."""
    return Mesh(state_count, capacity, np.array([interval_count]), np.zeros(capacity), np.zeros(capacity))


def allocate_curve(
    program: Program, scale: Floats, bounds: Floats, widths: Floats, capacity: int, mesh_tolerance: float
) -> CycleCurve:
    """Allocate a curve whose initial mesh has `widths` and can grow to `capacity` intervals."""
    state_count = len(bounds)
    mesh = _allocate_mesh(state_count, capacity, len(widths))
    mesh.widths[: len(widths)] = widths
    system = equations.allocate_system(program, scale, mesh)
    return CycleCurve(
        system,
        multipliers.allocate_workspace(state_count, capacity),
        bounds,
        mesh_tolerance,
        create_step_state(),
        np.empty(get_widths_offset(state_count) + capacity),
        _allocate_mesh(state_count, capacity, 0),
        np.empty(capacity),
        np.empty(state_count),
        np.empty((3, len(system.phase_direction))),
        np.empty(system.coefficients.shape),
    )
