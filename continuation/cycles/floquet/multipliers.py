"""The nontrivial Floquet multipliers, with an estimate of their error.

For two states, Liouville's formula gives the only one. Otherwise the transfer matrix of each interval is projected onto
the directions transverse to the flow, and the eigenvalues of their product are found without forming it. The factors
along the flow should multiply to 1, and their deviation from 1 estimates the error.
"""

import math
from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation import tiles
from continuation.cycles.collocation.condensation import compute_end_response, condense_intervals, evaluate_at_nodes
from continuation.cycles.collocation.equations import CollocationSystem, load_node_states
from continuation.cycles.collocation.mesh import Mesh, get_index, get_period
from continuation.cycles.collocation.scheme import DEGREE, NODE_COUNT, RADAU_NODES, RADAU_TABLEAU
from continuation.cycles.floquet import product_eigenvalues
from continuation.expression import evaluation
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.jit.arrays import TINY, Floats
from continuation.jit.decorators import jit_helper
from continuation.jit.simd import LANE_COUNT, broadcast, copysign, load_lanes, sqrt, store_lanes, sum_lanes
from continuation.problem.spectrum import compute_state_eigenvalues

# Decay rate times period beyond which a mode vanishes within one period; larger for an oscillatory mode.
_DECAY_THRESHOLD, _OSCILLATORY_THRESHOLD = 15.0, 100.0
# The next two are decay rates times the duration of an interval.
_MAX_RESOLVED_DECAY = 4.0  # the most that one collocation step resolves accurately
_STIFFNESS_THRESHOLD = 12.0  # beyond it, the damping of Gauss collocation decreases
_MAX_SUBSTEPS = 200


class FloquetWorkspace(NamedTuple):
    """Preallocated arrays for the Floquet multipliers and the local rates along an orbit."""

    active_rates: Floats  # for each interval, the fastest rate that the mesh must resolve, times the period
    decay_rates: Floats  # likewise, the fastest rate of the strongly damped modes
    resolved_fraction: Floats  # one entry: the fraction of that decay that must be resolved to outweigh the growth
    transfer_matrices: Floats  # [state, state, interval]
    substep_matrices: Floats  # [2, state, state, lane]: the accumulated transfer matrix, and minus the next substep's
    householder_vectors: Floats  # [state, interval]: each reflection maps the flow direction to the first axis
    state_jacobian: Floats
    spectrum: Floats
    product: product_eigenvalues.ProductWorkspace


def allocate_workspace(n: int, capacity: int) -> FloquetWorkspace:
    """Allocate the workspace for `n` states and `capacity` intervals."""
    return FloquetWorkspace(
        np.zeros(capacity),
        np.zeros(capacity),
        np.zeros(1),
        np.empty((n, n, capacity)),
        np.empty((2, n, n, LANE_COUNT)),
        np.empty((n, capacity + 1)),
        np.empty((n, n)),
        np.empty((n, 2)),
        product_eigenvalues.allocate_workspace(n - 1, capacity),
    )


@jit_helper
def estimate_local_rates(floquet: FloquetWorkspace, system: CollocationSystem, position: Floats) -> None:
    """Update the rates and the resolved fraction in `floquet` from the eigenvalues at every second mesh point."""
    mesh, workspace = system.mesh, system.condensation
    n, period, program = mesh.state_count, get_period(position), workspace.program
    values, growth, decay = workspace.scalar_values, 0.0, TINY
    for i in range(0, mesh.interval_count[0] if n > 2 else 0, 2):
        for a in range(n):
            values[a] = workspace.scale[a] * position[get_index(mesh, 0, a, i + 1)] / mesh.weights[i + 1]
        values[n] = workspace.scale[n] * position[-1]
        evaluation.evaluate_with_jacobian(program, values)
        compute_state_eigenvalues(program, values, floquet.state_jacobian, floquet.spectrum)
        active_rate, decay_rate, growth_rate = 0.0, 0.0, 0.0
        for k in range(n):
            real, imaginary = period * floquet.spectrum[k, 0], period * floquet.spectrum[k, 1]
            rate = math.sqrt(real * real + imaginary * imaginary)
            if real < -(_OSCILLATORY_THRESHOLD if abs(imaginary) > abs(real) else _DECAY_THRESHOLD):
                decay_rate = fast_max(decay_rate, rate)
            elif rate < math.inf:
                active_rate, growth_rate = fast_max(active_rate, rate), fast_max(growth_rate, real)
        for j in (i, i + 1):
            floquet.active_rates[j], floquet.decay_rates[j] = active_rate, decay_rate
            growth, decay = growth + growth_rate * mesh.widths[j], decay + decay_rate * mesh.widths[j]
    floquet.resolved_fraction[0] = fast_min(1.0, (2.0 * growth + 20.0) / decay)


@jit_helper
def compute_multipliers(
    floquet: FloquetWorkspace,
    system: CollocationSystem,
    position: Floats,
    coefficients: Floats,
    log_moduli: Floats,
    angles: Floats,
) -> float:
    """Write the multipliers' `log_moduli`, largest first, and their `angles`; return their relative error.

    `system` must be linearized at `position`, whose monomial coefficients are `coefficients`.
    """
    n, interval_count, blocks = system.mesh.state_count, system.mesh.interval_count[0], system.cyclic_system.blocks
    if n == 2:
        log_moduli[0], angles[0] = system.divergence_integral[0], 0.0
        return 0.0
    for first in range(0, interval_count, LANE_COUNT):
        substep_count = _count_substeps(floquet, system.mesh, first)
        if substep_count:
            _integrate_variational(floquet, system, position, coefficients, first, substep_count)
        else:
            for a in range(n):
                for b in range(n):
                    store_lanes(floquet.transfer_matrices, (a, b, first), -1.0 * load_lanes(blocks, (a, b, first)))
        _fill_householder_vectors(floquet, system, position, coefficients, first)
    error = _project_transversally(floquet, interval_count)
    if not product_eigenvalues.compute_log_eigenvalues(floquet.product, interval_count, log_moduli, angles):
        return math.inf
    if log_moduli[n - 2] < fast_min(log_moduli[n - 3], 0.0) - 10.0:
        # The fastest decay was only partly resolved, so take it from Liouville's formula.
        remainder = system.divergence_integral[0]
        for k in range(n - 2):
            remainder -= log_moduli[k]
        log_moduli[n - 2] = fast_min(remainder, log_moduli[n - 3])
        angles[n - 2] = 0.0
        for k in range(n - 2):
            if angles[k] == math.pi:  # the product of all multipliers is positive
                angles[n - 2] = math.pi - angles[n - 2]
    return error


@jit_helper
def _count_substeps(floquet: FloquetWorkspace, mesh: Mesh, first: int) -> int:
    """Return how many Radau substeps the eight intervals from `first` need, or 0 if Gauss collocation suffices."""
    decay = 0.0
    for i in range(first, first + LANE_COUNT):
        decay = fast_max(decay, floquet.decay_rates[i] * mesh.widths[i])
    required = decay * floquet.resolved_fraction[0] / _MAX_RESOLVED_DECAY
    return 0 if required <= 1.0 and decay <= _STIFFNESS_THRESHOLD else 1 + int(fast_min(required, _MAX_SUBSTEPS))


@jit_helper
def _integrate_variational(
    floquet: FloquetWorkspace,
    system: CollocationSystem,
    position: Floats,
    coefficients: Floats,
    first: int,
    substep_count: int,
) -> None:
    """Compute the transfer matrices of eight stiff intervals from `first`, by Radau collocation along the orbit."""
    n, workspace = system.mesh.state_count, system.condensation
    transfers, pair = floquet.transfer_matrices, floquet.substep_matrices
    duration = (get_period(position) / substep_count) * load_lanes(system.mesh.widths, (first,))
    for substep in range(substep_count):
        for node in range(NODE_COUNT):
            fraction = (substep + RADAU_NODES[node]) / substep_count
            for a in range(n):
                value = broadcast(0.0)
                for k in range(DEGREE, -1, -1):
                    value = value * fraction + load_lanes(coefficients, (k, a, first))
                store_lanes(workspace.node_states, (a, node * LANE_COUNT), value)
        condense_intervals(workspace, RADAU_TABLEAU, duration, position[-1])
        for a in range(n):
            for b in range(n):
                accumulated = load_lanes(transfers, (a, b, first)) if substep else broadcast(1.0 * (a == b))
                response = tiles.load_column(workspace.matrix, a, DEGREE * n + b)
                store_lanes(pair, (0, a, b, 0), accumulated)
                store_lanes(pair, (1, a, b, 0), compute_end_response(RADAU_TABLEAU, response, a == b))
        for a in range(n):
            for b in range(n):
                entry = broadcast(0.0)
                for k in range(n):
                    entry -= load_lanes(pair, (1, a, k, 0)) * load_lanes(pair, (0, k, b, 0))
                store_lanes(transfers, (a, b, first), entry)


@jit_helper
def _fill_householder_vectors(
    floquet: FloquetWorkspace, system: CollocationSystem, position: Floats, coefficients: Floats, first: int
) -> None:
    """Compute the reflections that map the flow direction to the first axis, at eight mesh points from `first`."""
    mesh, workspace, reflectors = system.mesh, system.condensation, floquet.householder_vectors
    load_node_states(mesh, position, first, workspace.node_states)
    evaluate_at_nodes(workspace, 0, position[-1], workspace.program.equations_end)
    # A stiff vector field amplifies the error of the orbit; the polynomial's derivative is then more accurate.
    decay = load_lanes(floquet.decay_rates, (first,)) * load_lanes(mesh.widths, (first,))
    stiff_mask, squared_norm = 0.5 + copysign(0.5, decay - _STIFFNESS_THRESHOLD), broadcast(0.0)
    for a in range(mesh.state_count):
        field_value = load_lanes(workspace.values, (workspace.program.outputs[a], 0)) / workspace.scale[a]
        flow = stiff_mask * load_lanes(coefficients, (1, a, first)) + (1.0 - stiff_mask) * field_value
        store_lanes(reflectors, (a, first), flow)
        squared_norm += flow * flow
    norm = copysign(sqrt(squared_norm), load_lanes(reflectors, (0, first)))
    head = load_lanes(reflectors, (0, first)) + norm
    store_lanes(reflectors, (0, first), head)
    factor = 1.0 / sqrt(norm * head)
    for a in range(mesh.state_count):
        store_lanes(reflectors, (a, first), factor * load_lanes(reflectors, (a, first)))


@jit_helper
def _project_transversally(floquet: FloquetWorkspace, interval_count: int) -> float:
    """Write the transverse parts of the transfer matrices into `floquet.product`; return the multipliers' error."""
    transfers, reflectors = floquet.transfer_matrices, floquet.householder_vectors
    n = len(reflectors)
    for a in range(n):
        reflectors[a, interval_count] = reflectors[a, 0]
    trivial_multiplier, misalignment = 1.0, broadcast(0.0)
    for i in range(0, interval_count, LANE_COUNT):
        for a in range(n):
            projection = broadcast(0.0)
            for b in range(n):
                projection += load_lanes(transfers, (a, b, i)) * load_lanes(reflectors, (b, i))
            for b in range(n):
                entry = load_lanes(transfers, (a, b, i)) - projection * load_lanes(reflectors, (b, i))
                store_lanes(transfers, (a, b, i), entry)
        transverse_square = broadcast(0.0)
        for b in range(n):
            projection = broadcast(0.0)
            for a in range(n):
                projection += load_lanes(reflectors, (a, i + 1)) * load_lanes(transfers, (a, b, i))
            for a in range(n):
                entry = load_lanes(transfers, (a, b, i)) - projection * load_lanes(reflectors, (a, i + 1))
                if a and b:
                    store_lanes(floquet.product.factors, (a - 1, b - 1, i), entry)
                elif a:
                    transverse_square += entry * entry
                else:
                    store_lanes(transfers, (a, b, i), entry)
        projection = load_lanes(transfers, (0, 0, i))
        misalignment += transverse_square / (projection * projection)  # large near an equilibrium, where f is nearly 0
        for k in range(i, i + LANE_COUNT):
            trivial_multiplier *= transfers[0, 0, k]
    error = abs(trivial_multiplier - 1.0) + sum_lanes(misalignment)
    return float(error) if error < math.inf else math.inf
