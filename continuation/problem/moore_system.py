"""Location of a simple branch point with Moore's regular system in the unknowns (u, w, m).

The system is f + m w = 0, w f_u = 0, w . w = 1, where each equation of f is divided by its scale.
"""

from collections.abc import Sequence

import numpy as np

from continuation.expression import evaluation
from continuation.expression.derivatives import build_jacobian
from continuation.expression.graph import Node
from continuation.expression.program import Program
from continuation.jit.arrays import GENERIC_OFFSET, Floats, copy_vector, normalize_vector
from continuation.jit.decorators import jit_allocating_kernel
from continuation.linalg.lu import factorize_lu, solve_lu
from continuation.roots import newton

MIN_EQUATION_SCALE = 1e-250  # an equation with smaller derivatives is constant
ZERO_COORDINATE = 1e-20  # scaled: Newton's method approaches an exact 0 without reaching it


def build_moore_system(
    equations: Sequence[Node], unknowns: Sequence[Node], equation_scales: Sequence[Node]
) -> tuple[list[Node], list[Node], list[Node], Node]:
    """Return the new unknowns (w, m), and the nodes of f + m w, of w f_u and of w . w - 1."""
    graph = unknowns[0].graph
    *w, m = graph.add_inputs(len(equations) + 1)
    rows = list(zip(equations, w, equation_scales, strict=True))
    (left_product,) = build_jacobian([graph.sum_terms(f * a / t for f, a, t in rows)], unknowns)
    return [*w, m], [f + m * a * t for f, a, t in rows], left_product, graph.sum_terms(a * a for a in w) - 1


@jit_allocating_kernel
def refine_branch_point(program: Program, moore: Program, parameter_count: int, point: Floats, scale: Floats) -> bool:
    """Overwrite `point` with a simple branch point very near it, and return whether there is one.

    The parameters of the program `moore` are the model's `parameter_count` values, followed by the equation scales,
    which are computed here.
    """
    size, values = program.equation_count, evaluation.allocate_slots(program)
    jacobian, workspace = np.empty((size, size + 1)), newton.allocate_workspace(moore, -1)
    iterate = workspace.values  # u, w and m, followed by the parameters
    equation_scales = iterate[2 * size + 2 + parameter_count :]
    for i in range(size):
        equation_scales[i] = MIN_EQUATION_SCALE
    for offset in (0.01, 0.0):  # a row of the Jacobian may vanish at `point` itself
        for j in range(size + 1):
            values[j] = point[j] + offset * scale[j] / (j + GENERIC_OFFSET)
        evaluation.evaluate_with_jacobian(program, values)
        for i in range(size):
            for j in range(size + 1):
                jacobian[i, j] = values[program.jacobian[i, j]] * scale[j]
                if abs(jacobian[i, j]) > equation_scales[i]:
                    equation_scales[i] = abs(jacobian[i, j])
    evaluation.run_instructions(moore, iterate, 0, moore.setup_end)

    unknown_scales = np.empty(2 * size + 2)
    gram, w = np.empty((size, size)), iterate[size + 1 : 2 * size + 1]
    for i in range(size):
        w[i] = 1.0 / (i + GENERIC_OFFSET)  # a generic initial vector
        for k in range(size):
            gram[i, k] = 1e-14 if i == k else 0.0  # the shift keeps the singular Gram matrix invertible
            for j in range(size + 1):
                gram[i, k] += jacobian[i, j] / equation_scales[i] * jacobian[k, j] / equation_scales[k]
    if factorize_lu(gram, workspace.pivots) == 0.0:
        return False
    for _ in range(2):  # inverse iteration for the left null vector w
        solve_lu(gram, workspace.pivots, w)
        normalize_vector(w)
    for j in range(len(unknown_scales)):
        unknown_scales[j] = scale[j] if j <= size else 1.0
    copy_vector(point, iterate)
    iterate[2 * size + 1] = 0.0
    is_valid = newton.run_iteration(moore, workspace, unknown_scales, 1e-12, 4) and abs(iterate[2 * size + 1]) < 1e-15
    for j in range(size + 1):
        is_valid &= abs(iterate[j] - point[j]) < 1e-6 * scale[j]
    for j in range(size + 1 if is_valid else 0):
        point[j] = iterate[j] if abs(iterate[j]) > ZERO_COORDINATE * scale[j] else 0.0
    return is_valid
