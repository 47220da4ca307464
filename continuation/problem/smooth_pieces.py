"""Decomposition of a piecewise smooth problem into smooth problems with inequality constraints.

A smooth piece fixes the outcome of every switch. Its equations extend smoothly beyond its constraints, so that a
proof or a branch can reach the switching manifolds.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from continuation.arclength.step_control import BOX_MARGIN
from continuation.expression import opcodes as op
from continuation.expression.evaluation import evaluate_outputs
from continuation.expression.graph import Node, NodeTuple, collect_ancestors, rewrite_nodes
from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Booleans, Floats
from continuation.problem.problem import ConstraintType, InequalityConstraints, Problem
from continuation.problem.vector_field import VectorField

MAX_PIECES = 256
_MAX_CELLS = 128  # into which a region is bisected to show that a piece is empty
_CACHE_SIZE = 2048
MASK_OPERATIONS = (op.IF_NONNEGATIVE, op.IF_NEGATIVE)
SWITCH_CONSTRAINT_TYPES = (ConstraintType.CLOSED_SWITCH, ConstraintType.OPEN_SWITCH)

SwitchFunction = tuple[bool, Node]  # (is_floor, node): the floor of the node, or else its sign, selects the piece


class _Inequality(NamedTuple):
    """The inequality `node` >= `level`, which is strict if its `type` is OPEN_SWITCH."""

    node: Node
    type: ConstraintType
    level: float = 0.0


class _PartialPiece(NamedTuple):
    """Equations with some switches decided, the inequalities that decide them, and boxes that cover that region."""

    equations: NodeTuple
    inequalities: tuple[_Inequality, ...]
    cells: Floats


@functools.lru_cache(maxsize=16)
def find_smooth_pieces(problem: Problem) -> list[Problem] | None:
    """Return the smooth pieces that may intersect the box, or None if there are more than MAX_PIECES."""
    if problem.field.is_smooth:
        return [problem]
    if _count_sign_patterns(problem) > MAX_PIECES:
        return None
    pieces = _enumerate_pieces(problem, problem.search_box, MAX_PIECES + 1)
    return None if len(pieces) > MAX_PIECES else [_build_piece_problem(problem, piece) for piece in pieces]


def _count_sign_patterns(problem: Problem) -> int:
    """Return a cheap lower bound on the number of pieces, from the signs of the switches at random points."""
    signs = tuple(node for is_floor, node in _find_next_switches(tuple(problem.field.equations)) if not is_floor)
    if 2 ** len(signs) <= MAX_PIECES:
        return 1
    return len(np.unique(_sample_values(problem, signs, 8 * MAX_PIECES) >= 0, axis=0))


def _sample_values(problem: Problem, nodes: NodeTuple, count: int) -> Floats:
    """Return the values of `nodes`, as rows, at `count` reproducible random points of the box."""
    low, high = problem.box.T
    points = np.random.default_rng(0).uniform(low, high, (count, len(low)))
    return evaluate_outputs(_bind_value_program(problem, nodes), points)


def find_pieces_at(problem: Problem, point: Floats) -> list[Problem]:
    """Return the smooth pieces that contain `point` or touch it."""
    if problem.field.is_smooth:
        return [problem]
    region = boxes.from_centers(point, BOX_MARGIN * problem.scale)
    return [_build_piece_problem(problem, piece) for piece in _enumerate_pieces(problem, region, MAX_PIECES)]


def _enumerate_pieces(problem: Problem, region: Floats, max_count: int) -> list[_PartialPiece]:
    """Return the fully decided pieces that may intersect `region`, by depth-first search.

    A result of length `max_count` is truncated, and may contain undecided pieces.
    """
    pending = [_PartialPiece(tuple(problem.field.equations), (), region[None])]
    pieces: list[_PartialPiece] = []
    while pending and len(pieces) < max_count:
        piece = pending.pop()
        switches = _find_next_switches(piece.equations)
        if not switches:
            pieces.append(piece)
            continue
        for child_count, child in enumerate(_resolve_switches(problem, piece, switches)):
            if child_count == max_count:
                return [piece] * max_count
            pending.append(child)
    return pieces


def get_switch(node: Node) -> SwitchFunction | None:
    """Return the switch that selects the smooth piece of `node`, or None if it has no pieces."""
    is_floor = node.opcode == op.FLOOR
    return (is_floor, node.operands[-1]) if is_floor or node.opcode in MASK_OPERATIONS else None


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _find_next_switches(equations: NodeTuple) -> tuple[SwitchFunction, ...]:
    """Return the switches that can be decided next: they contain no switch, and are in no conditional branch."""
    nonsmooth: set[Node] = set()
    nodes = collect_ancestors(equations)
    for node in nodes:
        if get_switch(node) or not nonsmooth.isdisjoint(node.operands):
            nonsmooth.add(node)
    reachable = set(equations)
    switches: dict[SwitchFunction, None] = {}
    for node in reversed(nodes):
        if node in reachable and node in nonsmooth:
            reachable.update(node.operands[1:] if node.opcode in MASK_OPERATIONS else node.operands)
            if (switch := get_switch(node)) and switch[1] not in nonsmooth:
                switches[switch] = None
    return tuple(switches)


def _resolve_switches(
    problem: Problem, piece: _PartialPiece, switches: Sequence[SwitchFunction]
) -> Iterator[_PartialPiece]:
    """Yield `piece` with all single-outcome `switches` decided, or if there are none, each outcome of the first."""
    outcomes = {switch: _enclose_outcomes(problem, switch, piece.cells) for switch in switches}
    decided = {switch: values[0] for switch, values in outcomes.items() if len(values) == 1}
    for choice in [decided] if decided else ({switches[0]: k} for k in outcomes[switches[0]]):
        inequalities = [g for switch, k in choice.items() for g in _build_inequalities(switch, k)]
        cells = piece.cells if decided else _prune_cells(problem, piece, inequalities)
        if len(cells):
            equations = _substitute_outcomes(piece.equations, tuple(choice.items()))
            yield _PartialPiece(equations, (*piece.inequalities, *inequalities), cells)


def _enclose_outcomes(problem: Problem, switch: SwitchFunction, cells: Floats) -> range:
    """Return the possible outcomes of `switch` in `cells`: a floor's values, or -1 (negative) and 0 (nonnegative)."""
    is_floor, node = switch
    program = _bind_value_program(problem, (node,))
    if program.setup_end == len(program.code) and node not in problem.field.unknowns:
        ranges = evaluate_outputs(program, cells[:1, :, 0])  # a constant switch is evaluated as in a simulation
    else:
        ranges = enclose_outputs(program, cells)[0]
    low, high = (-1e15, 1e15) if is_floor else (-1, 0)
    ranges = ranges[~np.isnan(ranges)].clip(low, high)
    return range(math.floor(ranges.min()), math.floor(ranges.max()) + 1) if len(ranges) else range(0)


def _build_inequalities(switch: SwitchFunction, outcome: int) -> list[_Inequality]:
    """Return the inequalities under which `switch` has this `outcome`."""
    is_floor, node = switch
    closed, strict = ConstraintType.CLOSED_SWITCH, ConstraintType.OPEN_SWITCH
    if is_floor:
        return [_Inequality(node, closed, outcome), _Inequality(-node, strict, -outcome - 1)]
    return [_Inequality(-node, strict) if outcome else _Inequality(node, closed)]


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _substitute_outcomes(equations: NodeTuple, outcomes: tuple[tuple[SwitchFunction, int], ...]) -> NodeTuple:
    """Return `equations` with each switch in `outcomes` replaced by its outcome."""
    decided: dict[SwitchFunction | None, int] = dict(outcomes)

    def replace_node(node: Node, operands: NodeTuple) -> Node | None:
        if (outcome := decided.get(get_switch(node))) is None:
            return None
        constant = node.graph.get_constant(outcome)
        return constant if node.opcode == op.FLOOR else operands[0].apply_mask(node.opcode, constant)

    return rewrite_nodes(equations, replace_node)


def _prune_cells(problem: Problem, piece: _PartialPiece, new_inequalities: Sequence[_Inequality]) -> Floats:
    """Return the cells of `piece` in which its inequalities and `new_inequalities` may all hold.

    The cells are bisected until one provably satisfies them all, or until they are too many or too small.
    """
    inequalities, cells = [*piece.inequalities, *new_inequalities], piece.cells
    program = _bind_value_program(problem, tuple(inequality.node for inequality in inequalities))
    levels = np.array([inequality.level for inequality in inequalities])
    while True:
        ranges = enclose_outputs(program, cells)[0]
        cells = cells[(ranges[..., 1] >= levels).all(axis=1)]
        if not 0 < len(cells) <= _MAX_CELLS // 2 or (ranges[..., 0] >= levels).all(axis=1).any():
            return cells
        widths = boxes.get_widths(cells) / problem.scale * _find_used_unknowns(program)
        if widths.max() < BOX_MARGIN:
            return cells
        cells = boxes.bisect_boxes(cells, widths.argmax(axis=1))


def _find_used_unknowns(program: Program) -> Booleans:
    """Return for each unknown whether `program` reads it."""
    slots = np.concatenate([program.code[:, 1:].ravel(), program.outputs])
    return np.isin(np.arange(program.jacobian.shape[1]), slots)


def _bind_value_program(problem: Problem, nodes: NodeTuple) -> Program:
    """Return the program that evaluates `nodes` at the parameter values of `problem`."""
    return problem.bind_program(_build_value_program(problem.field, nodes))


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _build_value_program(field: VectorField, nodes: NodeTuple) -> Program:
    """Build the unbound program that evaluates `nodes`, with caching."""
    return field.build_value_program(nodes)


def _build_piece_problem(problem: Problem, piece: _PartialPiece) -> Problem:
    """Return the smooth problem of a fully decided `piece`, with each inequality that cuts the box as a constraint."""
    equations, bases = _extend_powers(piece.equations)
    inequalities = [*piece.inequalities, *(_Inequality(base, ConstraintType.DOMAIN) for base in bases)]
    for node, (low, high) in zip(problem.field.derived_states, problem.derived_box.tolist(), strict=True):
        inequalities += [_Inequality(node, ConstraintType.BOUND, low), _Inequality(-node, ConstraintType.BOUND, -high)]
    inequalities.sort(key=lambda g: (g.node.index, g.level))  # a canonical order, so that equal pieces share a field
    margins = {g: margin for g in inequalities if (margin := _compute_inequality_margin(problem, g))}
    field = _build_constrained_field(problem.field, equations, tuple(g.node for g in margins))
    parameters = np.append(problem.parameters, [g.level - margin for g, margin in margins.items()])
    constraints = InequalityConstraints([g.type for g in margins], list(margins.values()))
    return Problem(field, parameters, problem.box, constraints=constraints, initial_guess=problem.initial_guess)


def _compute_inequality_margin(problem: Problem, inequality: _Inequality) -> float:
    """Return the margin by which to relax `inequality`, or 0 if it is constant or holds in the whole box."""
    node, _, level = inequality
    program = _bind_value_program(problem, (node,))
    if not _find_used_unknowns(program).any() or enclose_outputs(program, problem.search_box[None])[0][0, 0, 0] > level:
        return 0.0
    return compute_margin(problem, node) + 1e-14 * abs(level)


def compute_margin(problem: Problem, node: Node) -> float:
    """Return BOX_MARGIN times an estimate of the variation of `node` over the box."""
    values = _sample_values(problem, (node,), 32)
    values = values[np.isfinite(values)]
    median_deviation = np.median(np.abs(values - np.median(values))) if len(values) else 0.0
    return float(BOX_MARGIN * (4 * median_deviation or 1.0))


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _extend_powers(equations: NodeTuple) -> tuple[NodeTuple, NodeTuple]:
    """Return `equations` with each a^b, b > 1, extended by 0 for a < 0, and the bases a.

    The extension has a continuous derivative.
    """
    bases: dict[Node, None] = {}

    def replace_node(node: Node, operands: NodeTuple) -> Node | None:
        if not node.is_superlinear_power():
            return None
        bases[operands[0]] = None
        return node.graph.get_node(op.POSITIVE_POWER, operands)

    return rewrite_nodes(equations, replace_node), tuple(bases)


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _build_constrained_field(field: VectorField, equations: NodeTuple, nodes: NodeTuple) -> VectorField:
    """Return `field` with new `equations` and the constraints `nodes` >= levels, which become its last parameters."""
    levels = field.graph.add_inputs(len(nodes))
    constraints = [node - level for node, level in zip(nodes, levels, strict=True)]
    return VectorField(field.unknowns, field.parameters + levels, equations, field.indicators, constraints=constraints)
