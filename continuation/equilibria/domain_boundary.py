"""Equilibria where the base of a radical (a square root or a non-integer power) is 0.

The derivative is infinite on this boundary of the domain, so Newton's method fails there.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.evaluation import linearize_outputs
from continuation.expression.graph import Node, collect_ancestors, rewrite_nodes
from continuation.expression.program import assemble_program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import TINY, Floats
from continuation.problem.problem import ConstraintType, InequalityConstraints, Problem
from continuation.problem.vector_field import VectorField
from continuation.roots.gauss_newton import solve_gauss_newton

_SEARCH_RADIUS = 1e-6  # scaled
_RELATIVE_THICKNESS = 1e-9  # of a boundary layer, relative to the range of the radical's base
_MAX_RADICALS, _MAX_BOUNDARIES = 1000, 8  # any further ones are ignored


def find_vanishing_radicals(problem: Problem, equations: Sequence[Node], box: Floats) -> dict[Node, Floats]:
    """Map each radical in `equations` whose base may be 0 in `box` to the range of that base."""
    radicals, vanishing = [node for node in collect_ancestors(equations) if node.opcode in (op.SQRT, op.POWER)], {}
    for node in radicals[:_MAX_RADICALS]:
        program = problem.bind_program(problem.field.build_value_program(node.operands[:1]))
        base_range = enclose_outputs(program, box[None])[0][0, 0]
        if base_range[0] <= 0 <= base_range[1]:
            vanishing[node] = base_range
    return vanishing


def _replace_radicals(equations: Sequence[Node], radicals: list[Node], replace: Callable[[Node], Node]) -> list[Node]:
    """Return `equations` with `replace(base)` in place of each of the `radicals`."""
    return list(rewrite_nodes(equations, lambda node, operands: replace(operands[0]) if node in radicals else None))


def locate_boundary_point(problem: Problem, guess: Floats) -> Floats | None:
    """Return the equilibrium near `guess` at which the bases of the nearly vanishing radicals are 0, or None."""
    field, scale = problem.field, problem.scale
    neighborhood = boxes.from_centers(guess, _SEARCH_RADIUS * scale)
    radicals = list(find_vanishing_radicals(problem, field.equations, neighborhood))
    if not radicals or not problem.backend.supports.defining_systems:
        return None
    equations = _replace_radicals(field.equations, radicals, lambda base: field.graph.get_constant(0))
    bases = [node.operands[0] for node in radicals]
    program = problem.bind_program(assemble_program(field.unknowns, field.parameters, equations + bases))

    @np.errstate(all="ignore")
    def linearize_scaled(point: Floats) -> tuple[Floats, Floats]:
        (residual,), (jacobian,) = linearize_outputs(program, point[None])
        row_scales = np.abs(jacobian * scale).max(axis=1).clip(TINY)
        return residual / row_scales, jacobian * scale / row_scales[:, None]

    if (solution := solve_gauss_newton(linearize_scaled, guess, scale, 8)) is None:
        return None
    point, residual = solution
    is_accepted = problem.compute_distances(point, guess) < 1e-2 and np.abs(residual).max() < 1e-11
    return np.where(np.abs(point) < 1e-16 * scale, 0.0, point) if is_accepted else None


def build_boundary_problems(problem: Problem) -> list[Problem]:
    """Return a smooth problem for each domain boundary in the box, with the same equilibria on that boundary.

    Each is constrained to a thin layer around the boundary. There the radical is replaced by its steep secant,
    which determines the stability of those equilibria.
    """
    field, problems = problem.field, []
    unguarded = rewrite_nodes(field.equations, lambda node, args: args[0] if node.opcode == op.DOMAIN_GUARD else None)
    vanishing = find_vanishing_radicals(problem, unguarded, problem.box)
    types, margins = problem.constraints
    for radical, (low, high) in list(vanishing.items())[:_MAX_BOUNDARIES]:
        if np.isfinite(high - low) and high > low:
            thickness, base = _RELATIVE_THICKNESS * (high - low), radical.operands[0]
            margin, half = field.graph.get_constant(Fraction(thickness)), field.graph.get_constant(Fraction(1, 2))
            secant = margin.apply_opcode(op.POWER, (half if radical.opcode == op.SQRT else radical.operands[1]) - 1)
            constraints = [*field.constraints, margin + base, margin - base]
            radicals = [node for node in vanishing if node.operands[0] is base]
            equations = _replace_radicals(unguarded, radicals, secant.__mul__)
            layer_field = VectorField(field.unknowns, field.parameters, equations, constraints=constraints)
            layer = InequalityConstraints([*types, *[ConstraintType.DOMAIN] * 2], [*margins, thickness, thickness])
            problems.append(Problem(layer_field, problem.parameters, problem.box, constraints=layer))
    return problems
