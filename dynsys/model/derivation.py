"""The derivation of a model's equations and Jacobian, as steps for display."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import sympy
from sympy import Expr

from dynsys.model.equation_system import EquationSystem
from dynsys.symbolic.formula import Formula
from dynsys.symbolic.printing import Notation, to_latex, to_text

_MAX_FULL_JACOBIAN_SIZE = 10  # states; the zero entries of a larger Jacobian are omitted


class DerivationStep(NamedTuple):
    """One step of `Model.derivation`: a titled group of equations.

    Attributes
    ----------
    title : str
        The heading of the step, such as "Jacobian".
    note : str
        An explanation of the equations.
    equations : tuple of (sympy.Expr, sympy.Expr)
        The left and the right side of each equation.

    Examples
    --------
    >>> import dynsys
    >>> step = dynsys.Model({"x": "a - x^2"}, {"a": 1}).derivation[-1]
    >>> step.title
    'Jacobian'
    >>> step.text()
    ['J[1,1] = -2*x']
    """

    title: str
    note: str
    equations: tuple[tuple[Expr, Expr], ...]

    def text(self) -> list[str]:
        """Format the equations as plain text.

        Returns
        -------
        list of str
            One line for each equation.
        """
        return [f"{to_text(left)} = {to_text(right)}" for left, right in self.equations]

    def latex(self) -> list[str]:
        """Format the equations as LaTeX.

        Returns
        -------
        list of str
            One line for each equation, without math delimiters.
        """
        return [f"{to_latex(left)} = {to_latex(right)}" for left, right in self.equations]


def make_time_derivative(state: Expr) -> Expr:
    """Return a symbol that prints as the time derivative of `state`, such as dx/dt."""
    return Notation(f"d{state}/dt", rf"\frac{{d {to_latex(state)}}}{{d t}}")


def build_equation_steps(system: EquationSystem, dependents: Mapping[str, Formula]) -> list[DerivationStep]:
    """Return the steps that show the dependent parameters `dependents`, the definitions and the equations."""
    definitions = {sympy.Symbol(name): formula.expression for name, formula in dependents.items()}
    for name, formula in system.unexpanded_definitions.items():
        arguments = [sympy.Symbol(argument) for argument in system.sources["definitions"][name].arguments]
        left_side = sympy.Function(name)(*arguments) if arguments else sympy.Symbol(name)
        definitions[left_side] = formula.expression
    steps = [
        DerivationStep("Definitions", "The quantities that the equations use.", tuple(definitions.items())),
        DerivationStep(
            "Differential equations",
            "The time derivative of each state.",
            tuple(
                (make_time_derivative(sympy.Symbol(state)), formula.expression)
                for state, formula in system.unexpanded_equations.items()
            ),
        ),
    ]
    return [step for step in steps if step.equations]


def build_jacobian_step(system: EquationSystem) -> DerivationStep:
    """Return the step that lists the entries of the Jacobian of `system`, indexed from 1."""
    size, entries = len(system.states), system.jacobian_entries
    is_dense = size <= _MAX_FULL_JACOBIAN_SIZE
    indices = itertools.product(range(size), repeat=2) if is_dense else entries
    return DerivationStep(
        "Jacobian",
        "J[i,j] is the derivative of the right-hand side of state i with respect to state j, in the order "
        + (f"{', '.join(system.states)}. " if is_dense else "above. Entries not shown are 0. ")
        + "An equilibrium is stable if every eigenvalue of J has a negative real part.",
        tuple(
            (Notation(f"J[{i + 1},{j + 1}]", f"J_{{{i + 1},{j + 1}}}"), entries.get((i, j), sympy.S.Zero))
            for i, j in indices
        ),
    )
