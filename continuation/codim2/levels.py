"""Regime boundaries that are not bifurcations: curves on which a function of the equilibrium reaches a level."""

import functools
from typing import NamedTuple

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.branch import BranchSet
from continuation.equilibria import domain_boundary
from continuation.equilibria.special_points import BORDER_COLLISION
from continuation.expression import opcodes as op
from continuation.expression.evaluation import evaluate_outputs
from continuation.expression.graph import Node, collect_ancestors
from continuation.expression.program import Program, assemble_program, bind_parameters
from continuation.jit.arrays import Floats
from continuation.problem import smooth_pieces
from continuation.problem.problem import Problem
from continuation.problem.vector_field import VectorField
from continuation.roots import newton

BOUNDS, THRESHOLD = "bounds", "threshold"

_DOMAIN_MARGIN = 1e-11  # relative to the range of a radicand: the closest to 0 that a curve can be traced
_NONSMOOTH_OPCODES = (*smooth_pieces.MASK_OPERATIONS, op.RECIPROCAL, op.LOG, op.SQRT, op.POWER)
_LEVEL_REASONS = (TerminationReason.BOUNDS, TerminationReason.BORDER, TerminationReason.DOMAIN)


class LevelSet(NamedTuple):
    """The equilibria at which the expression `node` equals `value`; `type` is the type of their curves."""

    type: str
    node: Node
    value: float

    def bind_program(self, problem: Problem) -> Program:
        """Return the defining system f = 0, `node` = `value` with the parameters of `problem`."""
        program = _build_level_program(problem.field, self.node)
        return bind_parameters(program, np.append(problem.parameters, self.value))


@functools.lru_cache(maxsize=256)
def _build_level_program(field: VectorField, node: Node) -> Program:
    """Build the system f = 0, `node` = level, whose last parameter is the level."""
    (value,) = field.graph.add_inputs(1)
    return assemble_program(field.unknowns, [*field.parameters, value], field.equations, [node - value])


def collect_level_sets(problem: Problem) -> list[LevelSet]:
    """Return the level sets of the bounds, constraints, domain boundaries and indicators of `problem`.

    Each is offset slightly from the exact level, on which a two-dimensional set of equilibria may lie.
    """
    field, levels = problem.field, []
    for state, (low, high) in zip(field.states, problem.box.tolist(), strict=False):
        margin = 0.5 * BOX_MARGIN * (high - low)
        levels += [LevelSet(BOUNDS, state, low - margin), LevelSet(BOUNDS, state, high + margin)]
    for constraint, constraint_type, margin in zip(field.constraints, *problem.constraints, strict=True):
        curve_type = BORDER_COLLISION if constraint_type in smooth_pieces.SWITCH_CONSTRAINT_TYPES else BOUNDS
        levels.append(LevelSet(curve_type, constraint, margin / 2))
    for radical, (low, high) in domain_boundary.find_vanishing_radicals(problem, field.equations, problem.box).items():
        if np.isfinite(high - low):
            levels.append(LevelSet(BOUNDS, radical.operands[0], _DOMAIN_MARGIN * (high - low)))
    # An indicator can also change sign where it jumps, has a pole or becomes undefined.
    singular = [
        n.operands[-1 if n.opcode in smooth_pieces.MASK_OPERATIONS else 0]
        for n in collect_ancestors(field.indicators)
        if n.opcode in _NONSMOOTH_OPCODES
    ]
    nodes = [n for n in (*field.indicators, *singular) if not set(collect_ancestors([n])).isdisjoint(field.unknowns)]
    levels += [LevelSet(THRESHOLD, node, smooth_pieces.compute_margin(problem, node)) for node in nodes]
    return list(dict.fromkeys(levels))


def find_slice_seeds(
    problem: Problem, levels: list[LevelSet], diagram: BranchSet, axis: int, value: float
) -> list[tuple[object, Floats]]:
    """Return (level set, point) wherever a branch of `diagram` reaches one of `levels`.

    `diagram` has parameter `axis` fixed at `value`, and the points omit that parameter.
    """
    fixed_index = len(problem.field.states) + axis
    seeds: list[tuple[object, Floats]] = []
    value_program = problem.bind_program(problem.field.build_value_program([level.node for level in levels]))
    for branch in diagram.branches:
        points = np.insert(branch.positions, fixed_index, value, axis=1)
        residuals = evaluate_outputs(value_program, points) - [level.value for level in levels]
        is_reached = np.zeros(residuals.shape, np.bool_)
        is_reached[:-1] = residuals[:-1] * residuals[1:] < 0
        for k in (0, 1):  # a branch that ends at a constraint stops just short of its level
            if branch.termination_reasons[k] in _LEVEL_REASONS:
                is_reached[-k] |= np.abs(residuals[-k]) < 1e-6 * np.abs(residuals).max(axis=0)
        for row, k in np.argwhere(is_reached).tolist():
            (point,) = newton.refine_roots(levels[k].bind_program(problem), [points[row]], problem.scale, fixed_index)
            if np.isfinite(point).all():
                seeds.append((levels[k], np.delete(point, fixed_index)))
    return seeds
