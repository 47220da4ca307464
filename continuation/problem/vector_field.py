"""A vector field, and the programs that the analyses derive from it on demand."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from continuation.expression import opcodes as op
from continuation.expression.derivatives import build_gradients, build_jacobian
from continuation.expression.graph import Node, collect_ancestors
from continuation.expression.program import Program, assemble_program
from continuation.jit.arrays import Integers
from continuation.jit.garbage_collection import pause_garbage_collection
from continuation.problem import lyapunov
from continuation.problem.bifurcation_conditions import build_determinant, build_hopf_conditions
from continuation.problem.moore_system import build_moore_system


class SparseProgram(NamedTuple):
    """A program whose outputs are f and then the nonzero entries of f_u, in compressed sparse column order."""

    program: Program
    row_indices: Integers
    column_starts: Integers


class VectorField:
    """The system dx/dt = f(u), whose unknowns u are the states x followed by any varied parameters.

    Its programs do not depend on the values of the fixed `parameters`, and each is built only once. The signs of the
    `indicators` define regimes. `derived_states` are states that a conservation law determines. A root counts only
    where all `constraints` are >= 0.
    """

    def __init__(
        self,
        unknowns: Sequence[Node],
        parameters: Sequence[Node],
        equations: Sequence[Node],
        indicators: Sequence[Node] = (),
        derived_states: Sequence[Node] = (),
        constraints: Sequence[Node] = (),
    ) -> None:
        self.unknowns = list(unknowns)
        self.parameters = list(parameters)
        self.equations = list(equations)
        self.indicators = list(indicators)
        self.derived_states = list(derived_states)
        self.constraints = list(constraints)
        self.states = self.unknowns[: len(equations)]
        self.graph = unknowns[0].graph

    def build_system(self, conditions: Sequence[Node] = (), inequalities: Sequence[Node] = ()) -> Program:
        """Build the program of f = 0 and `conditions` = 0, subject to `inequalities` >= 0 and the constraints."""
        return assemble_program(
            self.unknowns, self.parameters, self.equations, conditions, inequalities, self.constraints
        )

    def build_value_program(self, nodes: Sequence[Node]) -> Program:
        """Build a program that evaluates `nodes`, without a Jacobian."""
        return assemble_program(self.unknowns, self.parameters, nodes, differentiate=False)

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the field is a single smooth piece: it has no switch, superlinear real power or derived state."""
        return not self.derived_states and not any(
            node.opcode in (op.IF_NONNEGATIVE, op.IF_NEGATIVE, op.FLOOR) or node.is_superlinear_power()
            for node in collect_ancestors(self.equations)
        )

    @cached_property
    def has_radicals(self) -> bool:
        """Whether the equations contain a square root or a non-integer power."""
        return any(node.opcode in (op.SQRT, op.POWER) for node in collect_ancestors(self.equations))

    @cached_property
    def dummy_parameter_field(self) -> "VectorField":
        """The field with one more unknown that has no effect, so that each equilibrium becomes a curve."""
        unknowns = [*self.unknowns, *self.graph.add_inputs(1)]
        return VectorField(unknowns, self.parameters, self.equations, derived_states=self.derived_states)

    @cached_property
    def fixed_parameter_field(self) -> "VectorField":
        """The field in the states alone, with the varied parameters as its first fixed parameters."""
        return self._fix_unknowns(self.unknowns[len(self.states) :])

    @cached_property
    def one_parameter_fields(self) -> list["VectorField"]:
        """For each of two varied parameters, the field with the other one as its first fixed parameter."""
        return [self._fix_unknowns([fixed]) for fixed in self.unknowns[:-3:-1]]

    def _fix_unknowns(self, fixed: list[Node]) -> "VectorField":
        """Return the field with the unknowns `fixed` moved to the front of the parameters."""
        unknowns, parameters = [u for u in self.unknowns if u not in fixed], fixed + self.parameters
        return VectorField(unknowns, parameters, self.equations, self.indicators, self.derived_states, self.constraints)

    @cached_property
    def state_jacobian(self) -> list[list[Node]]:
        """The Jacobian J of f by the states, as rows of nodes."""
        return build_jacobian(self.equations, self.states)

    @cached_property
    def equilibrium_program(self) -> Program:
        """The program of f = 0, with the Jacobian f_u."""
        return self.build_system()

    @cached_property
    def rhs_program(self) -> Program:
        """The program of f, without a Jacobian."""
        return self.build_value_program(self.equations)

    @cached_property
    @pause_garbage_collection()
    def sparse_program(self) -> SparseProgram:
        """The program of f and the nonzero entries of f_u, with their sparsity pattern."""
        zero = self.graph.get_constant(0)
        entries = {(i, i): zero for i in range(len(self.states))}  # the full diagonal is stored, for shifts
        for i, row in enumerate(build_gradients(self.equations, self.unknowns)):
            entries |= {(j, i): entry for j, entry in row.items()}
        indices = sorted(entries)
        derivatives = [entries[index] for index in indices]
        columns, rows = np.array(indices).T
        program = assemble_program(self.unknowns, self.parameters, self.equations, derivatives, differentiate=False)
        return SparseProgram(program, rows, np.searchsorted(columns, np.arange(len(self.unknowns) + 1)))

    @cached_property
    def fold_program(self) -> Program:
        """The program of f = 0 and det J = 0."""
        return self.build_system([build_determinant(self.state_jacobian)])

    @cached_property
    def hopf_program(self) -> Program:
        """The program of f = 0 and the conditions that two eigenvalues sum to 0 and are imaginary."""
        zero_sum, frequency_sign = build_hopf_conditions(self.state_jacobian)
        return self.build_system([zero_sum], [frequency_sign])

    @cached_property
    def crossing_programs(self) -> list[Program]:
        """For each constraint, the program of f = 0 with that constraint equal to 0."""
        return [self.build_system([constraint]) for constraint in self.constraints]

    @cached_property
    def rank_deficiency_program(self) -> Program:
        """The program of f = 0 and w f_u = 0, in the unknowns (u, w)."""
        weights = self.graph.add_inputs(len(self.equations))
        combined = self.graph.sum_terms(w * f for w, f in zip(weights, self.equations, strict=True))
        left_product = build_jacobian([combined], self.unknowns)[0]
        return assemble_program(self.unknowns + weights, self.parameters, self.equations, left_product)

    @cached_property
    def moore_program(self) -> Program:
        """The program of Moore's system for a simple branch point, with the equation scales as last parameters."""
        scales = self.graph.add_inputs(len(self.states))
        auxiliary, unfolded, left_product, norm = build_moore_system(self.equations, self.unknowns, scales)
        return assemble_program(self.unknowns + auxiliary, self.parameters + scales, unfolded, [*left_product, norm])

    @cached_property
    def multilinear_program(self) -> Program:
        """The program of the multilinear forms in the first Lyapunov coefficient."""
        return lyapunov.build_multilinear_program(self.unknowns, self.parameters, self.equations)

    @cached_property
    def constraint_program(self) -> Program:
        """The program that evaluates the constraints."""
        return self.build_value_program(self.constraints)

    @cached_property
    def derived_program(self) -> Program:
        """The program that evaluates the derived states."""
        return self.build_value_program(self.derived_states)

    @cached_property
    def indicator_programs(self) -> list[Program]:
        """A separate program for each indicator, since one may be undefined where another is defined."""
        return [self.build_value_program([indicator]) for indicator in self.indicators]
