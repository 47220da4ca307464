"""Updates of the mesh and the phase condition as the orbit changes along its family."""

import math

from continuation.arclength.corrector import CORRECTION_FAILED, correct_point
from continuation.arclength.curve_protocol import CurvePoint
from continuation.cycles import events
from continuation.cycles.collocation import adaptation
from continuation.cycles.collocation.equations import CollocationSystem
from continuation.cycles.collocation.mesh import Mesh, compute_inner_product, differentiate_orbit, update_weights
from continuation.cycles.floquet import multipliers
from continuation.cycles.step_state import (
    INTERRUPT_REASON,
    MESH_FULL,
    NO_INTERRUPT,
    REMESH_ERROR,
    STEPS_SINCE_RATES,
    TOLERANCE_FACTOR,
)
from continuation.cycles.workspace import CycleCurve
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import Floats, add_scaled, copy_vector
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import pad_to_lanes

_INTERVAL_SAFETY_FACTOR = 1.25  # intervals allocated per interval required, so that a mesh lasts several steps


@jit_helper
def update_local_rates(curve: CycleCurve, position: Floats) -> None:
    """Estimate the local rates along the orbit in `position`, and reset STEPS_SINCE_RATES."""
    curve.step_state[STEPS_SINCE_RATES] = 0.0
    multipliers.estimate_local_rates(curve.floquet, curve.system, position)


@jit_helper
def update_phase_condition(system: CollocationSystem, point: CurvePoint, curvature: Floats) -> None:
    """Make `point` the reference of the integral phase condition, which selects the nearest phase of the next orbit.

    The component along a phase shift is removed from `point.tangent` and `curvature` in place.
    """
    mesh, phase, tangent = system.mesh, system.phase_direction, point.tangent
    differentiate_orbit(mesh, point.position, phase)
    _normalize_on_mesh(mesh, phase)
    add_scaled(-compute_inner_product(mesh, tangent, phase), phase, tangent)
    add_scaled(-compute_inner_product(mesh, curvature, phase), phase, curvature)
    _normalize_on_mesh(mesh, tangent)


@jit_helper
def _normalize_on_mesh(mesh: Mesh, vector: Floats) -> None:
    """Scale `vector` to unit length in place."""
    factor = 1.0 / math.sqrt(compute_inner_product(mesh, vector, vector))
    for j in range(len(vector)):
        vector[j] *= factor


@jit_helper
def correct_or_restore(curve: CycleCurve, point: CurvePoint, max_correction: float) -> bool:
    """Correct `point` orthogonally to its tangent and return True; on failure, restore it and return False."""
    position, tangent = curve.scratch[0], curve.scratch[1]
    copy_vector(point.position, position)
    copy_vector(point.tangent, tangent)
    if correct_point(curve, point, tangent, max_correction) != CORRECTION_FAILED:
        return True
    copy_vector(position, point.position)
    copy_vector(tangent, point.tangent)
    return False


@jit_helper
def adapt_mesh(curve: CycleCurve, point: CurvePoint, curvature: Floats, max_correction: float, limit: float) -> bool:
    """Remesh if an interval needs more than `limit` subdivisions or the mesh is far too fine; return whether it did.

    `curve.system.coefficients` must hold the coefficients of `point`. `point` and `curvature` are interpolated in
    place, and `point` is then corrected by at most `max_correction`.
    """
    mesh, new_mesh, tests, subdivisions = curve.system.mesh, curve.next_mesh, point.test_values, curve.subdivisions
    n, count, minima = mesh.state_count, mesh.interval_count[0], events.get_minima_offset(mesh.state_count)
    for a in range(n):
        curve.amplitudes[a] = tests[minima + n + a] - tests[minima + a]
    step_state, rates = curve.step_state, curve.floquet.active_rates
    tolerance = curve.mesh_tolerance * step_state[TOLERANCE_FACTOR]
    adaptation.estimate_subdivisions(mesh, curve.system.coefficients, curve.amplitudes, rates, tolerance, subdivisions)
    max_subdivisions = 0.0
    for i in range(count):
        max_subdivisions = fast_max(max_subdivisions, subdivisions[i])
    total = adaptation.grade_subdivisions(mesh, subdivisions)
    if not total < math.inf:
        return False
    new_count = pad_to_lanes(fast_min(_INTERVAL_SAFETY_FACTOR * total, 2.0 * count))
    if max_subdivisions <= limit and new_count > 0.7 * count:
        return False
    if new_count > mesh.capacity and step_state[INTERRUPT_REASON] == NO_INTERRUPT:
        step_state[INTERRUPT_REASON] = MESH_FULL

    new_mesh.interval_count[0] = min(new_count, mesh.capacity)
    adaptation.equidistribute_mesh(mesh, subdivisions, total, new_mesh)
    update_weights(new_mesh)
    for vector in (point.position, point.tangent, curvature):
        adaptation.interpolate_to_mesh(mesh, new_mesh, vector, curve.system.coefficients)
    adaptation.copy_mesh(new_mesh, mesh)
    update_phase_condition(curve.system, point, curvature)
    update_local_rates(curve, point.position)

    copy_vector(tests, curve.previous_tests)
    parameter = point.position[-1]
    correct_or_restore(curve, point, max_correction)
    # The previous estimate decays gradually, since a single change may be small by chance.
    step_state[REMESH_ERROR] = fast_max(abs(point.position[-1] - parameter), 0.7 * step_state[REMESH_ERROR])
    for k in range(events.MODULI_START + n - 1):  # leave a sign change caused by remeshing to the next step
        if events.has_sign_change(curve.previous_tests, tests, k) and k != events.MULTIPLIER_ERROR:
            tests[k] = curve.previous_tests[k]
    copy_vector(mesh.widths, tests[events.get_widths_offset(n) :])
    return True
