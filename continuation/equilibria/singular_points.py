"""Equilibria at which f_u loses rank, which no interval test can isolate.

They are branch points if a parameter is among the unknowns, and singular equilibria otherwise. A defining system
locates them, and the proof omits a small exclusion box around each.
"""

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.expression.evaluation import linearize_outputs
from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import EPSILON, Floats
from continuation.problem.moore_system import MIN_EQUATION_SCALE, ZERO_COORDINATE
from continuation.problem.problem import Problem
from continuation.roots.gauss_newton import solve_gauss_newton
from continuation.roots.root_search import MIN_BOX_WIDTH, RootSearch

EXCLUSION_RADIUS = 4.9e-5  # scaled, so that an exclusion box is narrower than 1e-4
_MIN_WIDTHS = (1e-3, 1e-6, 1e-9)  # scaled box widths at which the search pauses to locate singular points
_MAX_CLUSTERS = 200
_RANK_TOLERANCE = 1e-4  # a smaller singular value of the scaled f_u counts as 0


@np.errstate(all="ignore")
def compute_equation_scales(problem: Problem, point: Floats) -> Floats:
    """Return each equation's largest scaled derivative, sampled around `point` since it may vanish at `point`."""
    scale, size = problem.scale, len(point)
    samples = point + 0.01 * scale * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    jacobian = np.abs(linearize_outputs(problem.program, samples)[1] * scale)
    equation_scales: Floats = np.where(jacobian < np.inf, jacobian, 0.0).max(axis=(0, 2))
    equation_scales[equation_scales < MIN_EQUATION_SCALE] = 1.0
    return equation_scales


def compute_left_null_space(problem: Problem, point: Floats, equation_scales: Floats) -> Floats:
    """Return the rows w, at least one, with w f_u = 0 at `point` when f is divided by `equation_scales`."""
    jacobian = np.nan_to_num(linearize_outputs(problem.program, point[None])[1][0]) * problem.scale
    left, singular_values, _ = np.linalg.svd(jacobian / equation_scales[:, None])
    return np.asarray(left.T[-max(int((singular_values < _RANK_TOLERANCE).sum()), 1) :])


@np.errstate(all="ignore")
def locate_singular_point(problem: Problem, guess: Floats) -> Floats | None:
    """Return the point near `guess` at which f = 0 and f_u loses rank, up to rounding, or None if there is none."""
    equation_scales = compute_equation_scales(problem, guess)
    point, deficiency = _solve_rank_deficiency(problem, guess, equation_scales, 1)
    # With symmetry the rank can drop by more than 1, and then only the full deficiency determines the point.
    if point is None or deficiency <= 1:
        return point
    refined = _solve_rank_deficiency(problem, point, equation_scales, deficiency)[0]
    return point if refined is None else refined


def _solve_rank_deficiency(
    problem: Problem, guess: Floats, equation_scales: Floats, deficiency: int
) -> tuple[Floats | None, int]:
    """Solve f = 0 and W f_u = 0 from `guess`, for `deficiency` rows W.

    W is normalized by fixing its components along the initial left singular vectors. Return the point and the rank
    deficiency of f_u there, or (None, 0) on failure.
    """
    scale, size, state_count = problem.scale, len(guess), len(equation_scales)
    jacobian = linearize_outputs(problem.program, guess[None])[1][0] * scale / equation_scales[:, None]
    if not np.isfinite(jacobian).all():
        return None, 0
    left = np.linalg.svd(jacobian)[0].T
    system = problem.bind_program(problem.field.rank_deficiency_program)
    complement = left[:-deficiency] / equation_scales
    unknowns = np.column_stack([np.tile(guess, (deficiency, 1)), left[-deficiency:] / equation_scales])
    row_scales = np.concatenate([equation_scales, 1 / scale])
    blocks = np.zeros((deficiency, state_count + size, size + deficiency * len(complement)))

    def linearize_scaled(point: Floats) -> tuple[Floats, Floats]:
        """Return the stacked residuals of all rows of W, and their Jacobian by the point and the free weights."""
        unknowns[:, :size] = point
        residual, jacobian = linearize_outputs(system, unknowns)
        residual, jacobian = residual / row_scales, jacobian / row_scales[:, None]
        blocks[..., :size] = jacobian[..., :size] * scale
        for k in range(deficiency):
            blocks[k, :, size + k * len(complement) :][:, : len(complement)] = jacobian[k, :, size:] @ complement.T
        return residual.ravel(), blocks.reshape(residual.size, -1)

    def update_weights(step: Floats) -> None:
        unknowns[:, size:] -= step.reshape(deficiency, -1) @ complement

    tolerance = 1e-15 + 4 * EPSILON * np.abs(guess / scale).max()
    solution = solve_gauss_newton(linearize_scaled, guess, scale, 80, tolerance, update_weights)
    if solution is None:
        return None, 0
    point = np.where(np.abs(solution[0]) < ZERO_COORDINATE * scale, 0.0, solution[0])
    rank_residual = solution[1].reshape(deficiency, -1)[:, state_count:]
    if np.abs(rank_residual).max() > 1e-7 or not is_root(problem.program, point, scale):
        return None, 0
    return point, int((np.linalg.svd(blocks[0, :state_count, :size], compute_uv=False) < _RANK_TOLERANCE).sum())


def is_root(program: Program, point: Floats, scale: Floats, tolerance: float = 0.0) -> bool:
    """Return whether the equations of `program` may vanish within rounding plus the scaled `tolerance` of `point`."""
    radius = 16 * EPSILON * (np.abs(point) + 1e-3 * scale) + tolerance * scale
    ranges = enclose_outputs(program, boxes.from_centers(point, radius)[None])[0][0, : program.equation_count]
    return bool(boxes.contains_points(ranges, np.zeros(len(ranges))) and np.isfinite(ranges).all())


def is_on_continuum(problem: Problem, point: Floats) -> bool:
    """Return whether a short step from `point` along the kernel of f_u leads to another singular equilibrium."""
    scale = problem.scale
    jacobian = linearize_outputs(problem.program, point[None])[1][0]
    direction = np.linalg.svd(jacobian * scale)[2][-1]
    for offset in (3e-3, -3e-3):
        other = locate_singular_point(problem, point + offset * direction * scale)
        if other is not None and problem.compute_distances(other, point) > 1e-3 / len(point):
            return True
    return False


def build_exclusion_boxes(points: Floats, scale: Floats) -> Floats:
    """Return the box around each of the singular `points` that the proof omits."""
    # Unequal widths, so that a branch along a diagonal does not leave through a corner.
    aspect = 1 - 0.2 * np.sqrt(np.arange(len(scale)) / len(scale))
    return boxes.from_centers(points, EXCLUSION_RADIUS * aspect * scale)


def search_with_exclusions(problem: Problem, search: RootSearch, region: Floats) -> tuple[Floats, Floats, Floats]:
    """Run `search` over `region`, omitting an exclusion box around each isolated singular point.

    Return those points, one point of each continuum of singular points, and the boxes that remain undecided.
    """
    scale = problem.scale
    undecided = search.search_boxes(region[None], _MIN_WIDTHS[0])
    isolated = continua = undecided[:0, :, 0]
    if not len(undecided):
        return isolated, continua, undecided
    continuum_boxes, exclusion_boxes = [], undecided[:0]
    for min_width, next_width in zip(_MIN_WIDTHS, (*_MIN_WIDTHS[1:], MIN_BOX_WIDTH), strict=True):
        if not len(undecided):
            break
        for cluster in boxes.cluster_boxes(undecided, min_width * scale, _MAX_CLUSTERS):
            is_member = boxes.intersects_box(undecided, cluster)
            # Each exclusion box has undecided boxes next to it, which the finer search will decide.
            neighborhoods = boxes.inflate_boxes(exclusion_boxes, 30 * min_width * scale)
            if not is_member.any() or boxes.intersects_box(neighborhoods, cluster).any():
                continue
            centers = boxes.get_centers(undecided[is_member])
            offsets = np.abs((centers - boxes.get_centers(cluster)) / scale).sum(axis=1)
            point = locate_singular_point(problem, centers[offsets.argmin()])
            if point is None or not boxes.contains_points(boxes.inflate_boxes(region, BOX_MARGIN * scale), point):
                continue
            if boxes.contains_points(exclusion_boxes, point).any():
                continue
            if is_on_continuum(problem, point):
                continua = np.vstack([continua, point])
                continuum_boxes.append(undecided[is_member])
                undecided = undecided[~is_member]
            else:
                isolated = np.vstack([isolated, point])
                exclusion_boxes = build_exclusion_boxes(isolated, scale)
        undecided = boxes.subtract_boxes(undecided, exclusion_boxes)
        if not search.is_exhausted:
            undecided = search.search_boxes(undecided, next_width)
    return isolated, continua, np.concatenate([*continuum_boxes, undecided])
