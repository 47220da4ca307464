"""Straight-line programs: the bytecode of a system of equations and its Jacobian, stored as arrays."""

import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.derivatives import build_jacobian
from continuation.expression.graph import Node, collect_ancestors
from continuation.jit.arrays import Floats, Slots
from continuation.jit.decorators import jit_helper

_MAX_FLOAT = int(sys.float_info.max)


class Program(NamedTuple):
    """The bytecode of a system, with its constants and the slots of its results.

    Each value has a slot: first the unknowns, then the parameters and constants, then one per instruction.
    Instructions are ordered in four stages, so that an interpreter runs only those that it needs: the setup, which
    does not depend on the unknowns; the equations and constraints; the other outputs; and the Jacobian.
    """

    code: Slots  # rows of (opcode, slot of a, slot of b)
    constants: Floats  # rows of (nearest float, lower bound, upper bound); parameters first
    outputs: Slots  # slots of the equations, conditions, inequalities and constraints, in that order
    jacobian: Slots  # slots of the derivatives of the equations and conditions, as [row, unknown]
    equation_count: int  # the first outputs
    constraint_count: int  # the last outputs
    setup_end: int  # this and the next two: the instruction index at which a stage ends
    equations_end: int
    outputs_end: int


def assemble_program(
    unknowns: Sequence[Node],
    parameters: Sequence[Node],
    equations: Sequence[Node],
    conditions: Sequence[Node] = (),
    inequalities: Sequence[Node] = (),
    constraints: Sequence[Node] = (),
    differentiate: bool = True,
) -> Program:
    """Return the program of a system. Its parameters are NaN until `bind_parameters` sets them.

    A root satisfies `equations` = 0, `conditions` = 0, `inequalities` >= 0 and `constraints` >= 0. Conditions and
    inequalities, such as those that define a bifurcation, prune a box only where the equations are smooth.
    Unless `differentiate` is true, the Jacobian has no rows.
    """
    outputs = [*equations, *conditions, *inequalities, *constraints]
    rows = build_jacobian([*equations, *conditions], unknowns) if differentiate else []
    nodes = collect_ancestors([*outputs, *(entry for row in rows for entry in row)])
    constants = {node: node.value for node in nodes if node.value is not None}

    varying, depth = set(unknowns), dict[Node, int]()
    for node in nodes:
        operands = node.operands
        depth[node] = 1 + max(depth[operands[0]], depth[operands[-1]]) if operands else 0
        if not varying.isdisjoint(operands):
            varying.add(node)
    instructions: dict[Node, None] = {}
    stage_ends = []
    setup = [node for node in nodes if node not in varying]
    for stage in (setup, collect_ancestors([*equations, *constraints]), collect_ancestors(outputs), nodes):
        # Consecutive independent instructions with one opcode help branch prediction and pipelining.
        added = [node for node in stage if node.operands and node not in instructions]
        instructions |= dict.fromkeys(sorted(added, key=lambda node: (depth[node], node.opcode)))
        stage_ends.append(len(instructions))

    slots = {node: i for i, node in enumerate([*unknowns, *parameters, *constants, *instructions])}
    code = [(n.opcode, slots[n.operands[0]], slots[n.operands[-1]]) for n in instructions]
    table = [(math.nan,) * 3] * len(parameters) + [_enclose_constant(c) for c in constants.values()]
    entries = [slots[entry] for row in rows for entry in row]
    return Program(
        np.array(code, np.uint32).reshape(-1, 3),
        np.array(table, np.float64).reshape(-1, 3),
        np.array([slots[node] for node in outputs], np.uint32),
        np.array(entries, np.uint32).reshape(len(rows), len(unknowns)),
        len(equations),
        len(constraints),
        *stage_ends[:3],
    )


def bind_parameters(program: Program, parameters: Floats) -> Program:
    """Return a copy of `program` with the values `parameters`, each treated as exact."""
    constants = program.constants.copy()
    constants[: len(parameters)] = parameters[:, None]
    return Program(program.code, constants, *program[2:])


@jit_helper
def count_slots(program: Program) -> int:
    """Return the number of slots that an interpreter needs for `program`."""
    return int(program.jacobian.shape[1]) + len(program.constants) + len(program.code)


def restrict_domain(node: Node, guards: Sequence[Node]) -> Node:
    """Return a node equal to `node`, but undefined wherever one of the `guards` is undefined."""
    implied = set(collect_ancestors([node]))
    implied |= {power.operands[0].apply_opcode(op.SQRT) for power in implied if power.is_superlinear_power()}
    for guard in guards:
        if guard not in implied:
            node = node.apply_opcode(op.DOMAIN_GUARD, guard)
    return node


def _enclose_constant(value: Fraction | int) -> tuple[float, float, float]:
    """Return the float nearest to `value`, and floats that bound `value` from below and above."""
    nearest = float(max(-_MAX_FLOAT, min(value, _MAX_FLOAT)))
    low = nearest if nearest <= value else math.nextafter(nearest, -math.inf)
    high = nearest if nearest >= value else math.nextafter(nearest, math.inf)
    return nearest, low, high
