"""The regular defining systems of the curves, in the unknowns (x, p, q) and auxiliary ones.

| Curve  | Equations besides f = 0                        | Auxiliary unknowns   |
| level  | c = level                                      |                      |
| fold   | J v = 0, v.v = 1                               | v                    |
| hopf   | (J^2 + k) v = 0, v.v = 1, l.v = 0              | v, s: k = k0 sinh s  |
| branch | f + m w = 0 instead, w (J, f_l) = 0, w.w = 1   | w, m (which stays 0) |

The Hopf system stays regular where the squared frequency k reaches 0. Vectors are scaled.
"""

import functools
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.derivatives import differentiate_along
from continuation.expression.evaluation import linearize_outputs
from continuation.expression.graph import Node
from continuation.expression.program import Program, assemble_program, bind_parameters
from continuation.jit.arrays import TINY, Floats
from continuation.problem.moore_system import build_moore_system
from continuation.problem.problem import Problem
from continuation.problem.vector_field import VectorField

GENERIC_DIRECTION = (0.8543, 0.5198)  # l in the scaled parameters: no curve is likely to be parallel to it
_VECTOR_BOUNDS = (-10.0, 10.0)  # wide, so that the rotation of a vector adds little arclength
_FREQUENCY_BOUNDS = (0.0, 60.0)  # of s; a Hopf curve reaches s = 0 at a Bogdanov-Takens point


class DefiningSystem(NamedTuple):
    """A defining system with the box of its unknowns and the points from which to trace its curves."""

    program: Program
    box: Floats
    seed_points: Floats
    has_sign_symmetry: bool = True  # whether the second half of `seed_points` repeats the first with -v for v
    squared_frequency_scale: float = 0.0  # k0


@functools.cache
def get_generic_vector(size: int) -> Floats:
    """Return a fixed vector of length `size` that is unlikely to be orthogonal to any eigenvector."""
    return np.cos(1.0 + 2.4 * np.arange(size) ** 1.1)


def _build_normalization(vector: list[Node]) -> Node:
    """Build the expression v.v - 1 for `vector`."""
    return vector[0].graph.sum_terms(x * x for x in vector) - 1


def _apply_scaled_jacobian(field: VectorField, vector: list[Node], scale: list[Node]) -> list[Node]:
    """Build the product of the state Jacobian, in units of `scale`, with `vector`."""
    direction = [x * unit for x, unit in zip(vector, scale, strict=True)]
    derivatives = differentiate_along(field.equations, field.states, direction)
    return [derivative / unit for derivative, unit in zip(derivatives, scale, strict=True)]


@functools.lru_cache(maxsize=64)
def _build_fold_program(field: VectorField) -> Program:
    """Build the fold system; its additional parameters are the scales of the states."""
    v, scale = (field.graph.add_inputs(len(field.states)) for _ in range(2))
    conditions = [*_apply_scaled_jacobian(field, v, scale), _build_normalization(v)]
    return assemble_program(field.unknowns + v, field.parameters + scale, field.equations, conditions)


@functools.lru_cache(maxsize=64)
def _build_hopf_program(field: VectorField) -> Program:
    """Build the Hopf system; its additional parameters are the scales of the states and k0."""
    graph, state_count = field.graph, len(field.states)
    v, scale, (s, k0) = graph.add_inputs(state_count), graph.add_inputs(state_count), graph.add_inputs(2)
    j_squared_v = _apply_scaled_jacobian(field, _apply_scaled_jacobian(field, v, scale), scale)
    conditions = [a + k0 * s.apply_opcode(op.SINH) * b for a, b in zip(j_squared_v, v, strict=True)]
    generic = get_generic_vector(state_count)
    phase = graph.sum_terms(graph.get_constant(Fraction(c)) * b for c, b in zip(generic, v, strict=True))
    unknowns, parameters = [*field.unknowns, *v, s], [*field.parameters, *scale, k0]
    return assemble_program(unknowns, parameters, field.equations, [*conditions, _build_normalization(v), phase])


@functools.lru_cache(maxsize=64)
def _build_branch_program(field: VectorField) -> Program:
    """Build the branch point system; its additional parameters are the scales of the equations and the direction l."""
    scales, direction = field.graph.add_inputs(len(field.states)), field.graph.add_inputs(2)
    auxiliary, unfolded, (*by_states, by_p, by_q), norm = build_moore_system(field.equations, field.unknowns, scales)
    conditions = [*by_states, direction[0] * by_p + direction[1] * by_q, norm]
    parameters = field.parameters + scales + direction
    return assemble_program(field.unknowns + auxiliary, parameters, unfolded, conditions)


def _compute_scaled_jacobians(problem: Problem, points: Floats) -> Floats:
    """Return the scaled state Jacobian at each of `points`, with nonfinite entries replaced by 0."""
    state_count = len(problem.field.states)
    jacobians = linearize_outputs(problem.program, points)[1][..., :state_count]
    jacobians[~np.isfinite(jacobians)] = 0.0
    return np.asarray(jacobians * problem.scale[:state_count] / problem.scale[:state_count, None])


def _compute_null_vectors(matrices: Floats) -> Floats:
    """Return a unit null vector of each of `matrices`, equilibrating the rows so that fast rates hide no slow ones."""
    row_norms = np.abs(matrices).max(axis=2, keepdims=True)
    min_norm = 1e-6 * row_norms.max(axis=1, keepdims=True) + TINY
    return np.asarray(np.linalg.svd(matrices / np.maximum(row_norms, min_norm))[2][:, -1])


def _build_system(
    problem: Problem, program: Program, constants: Floats, seeds: Floats, vectors: Floats, *last_column: Floats
) -> DefiningSystem:
    """Bind `constants` as the additional parameters of `program`, and seed it with both signs of `vectors`.

    `last_column`, if given, holds the seeds' values of one more unknown.
    """
    auxiliary_bounds = [_VECTOR_BOUNDS] * vectors.shape[1] + [_FREQUENCY_BOUNDS] * len(last_column)
    seed_points = [np.concatenate([seeds, signed, *last_column], axis=1) for signed in (vectors, -vectors)]
    bound_program = bind_parameters(program, np.concatenate([problem.parameters, constants]))
    return DefiningSystem(bound_program, np.array(problem.bounds + auxiliary_bounds), np.concatenate(seed_points))


def build_fold_system(problem: Problem, seeds: Floats) -> DefiningSystem:
    """Build the fold system, seeded at the fold points `seeds`."""
    vectors = _compute_null_vectors(_compute_scaled_jacobians(problem, seeds))
    return _build_system(problem, _build_fold_program(problem.field), problem.scale[:-2], seeds, vectors)


def build_hopf_system(problem: Problem, seeds: Floats, frequencies: Floats) -> DefiningSystem:
    """Build the Hopf system, seeded at the Hopf points `seeds` with their `frequencies`."""
    jacobians, state_count = _compute_scaled_jacobians(problem, seeds), len(problem.field.states)
    k = frequencies[:, None] ** 2
    matrices = jacobians @ jacobians + k[..., None] * np.eye(state_count)
    # The kernel of J^2 + k is a plane, spanned by the last two right singular vectors.
    first, second = np.linalg.svd(matrices)[2][:, -2:].transpose(1, 0, 2)
    generic = get_generic_vector(state_count)[:, None]
    a, b = first @ generic, second @ generic
    vectors = (a * second - b * first) / np.hypot(a, b)
    k0 = float(k.max() or np.abs(jacobians).max() ** 2 or 1.0)
    constants, s = np.append(problem.scale[:-2], k0), np.arcsinh(k / k0)
    system = _build_system(problem, _build_hopf_program(problem.field), constants, seeds, vectors, s)
    return system._replace(squared_frequency_scale=k0)


def build_branch_system(problem: Problem, seed: Floats, equation_scales: Floats, null_vector: Floats) -> DefiningSystem:
    """Build the branch point system, seeded at `seed` with its left `null_vector`."""
    program = _build_branch_program(problem.field)
    constants = np.append(equation_scales, problem.scale[-2:] * GENERIC_DIRECTION)
    system = _build_system(problem, program, constants, seed[None], null_vector[None], np.zeros((1, 1)))
    system.box[-1] = -1e-4, 1e-4  # the unfolding m, which is 0 on a curve of branch points
    return system
