"""Reduction of a model by its linear conserved quantities, each of which eliminates one state."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy
from sympy import Expr

from dynsys.support.errors import InputError
from dynsys.symbolic.conservation_laws import ConservationLaw, TermExpander, find_laws, is_conserved, is_zero
from dynsys.symbolic.formula import Formula
from dynsys.symbolic.parser import parse_formula
from dynsys.symbolic.printing import to_text

MAX_SEARCHED_STATES = 100  # larger models are reduced only by the laws that they declare


class ConservedQuantity(NamedTuple):
    """The equation sum(weight * state) = `total`, with the weights in `law` and `total` in terms of parameters."""

    law: ConservationLaw
    total: Expr


def validate_quantity(
    text: str, quantity: Formula, total: Formula, equations: Mapping[str, Formula]
) -> ConservedQuantity:
    """Return the entry `text` of [conserved], parsed as `quantity` = `total`, if it is linear and conserved."""
    terms = dict(TermExpander(equations).expand_terms(quantity.expression))
    offset = terms.pop(sympy.S.One, 0)
    if not terms or not all(term.is_Symbol for term in terms):
        raise InputError(f"The conserved quantity '{text}' must be a sum of states with constant weights.")
    law = {name: terms[symbol] for name in equations if (symbol := sympy.Symbol(name)) in terms}
    if not is_conserved(law, {name: equations[name].expression for name in law}, equations):
        derivative = to_text(sympy.Add(*(w * equations[name].expression for name, w in law.items())))
        raise InputError(f"The equations do not conserve '{text}': its time derivative is {derivative[:200]}.")
    return ConservedQuantity(law, total.expression - offset)


def find_quantities(
    declared: Sequence[ConservedQuantity], equations: Mapping[str, Formula], initial: Mapping[str, Formula]
) -> dict[str, ConservedQuantity]:
    """Return the `declared` and the detected conserved quantities, by the state that each one eliminates.

    A detected quantity takes its total from `initial`; raise `InputError` if none of its states is in it.
    """
    pivots = reduce_quantities(declared)
    if len(equations) > MAX_SEARCHED_STATES:
        return pivots
    right_hand_sides = {name: formula.expression for name, formula in equations.items()}
    if any(rhs.is_Rational and rhs != 0 for rhs in right_hand_sides.values()):
        return pivots  # a state with a constant nonzero derivative rules out equilibria for any total
    undetermined = []
    for law in find_laws(right_hand_sides):
        initial_total = sympy.Add(*(w * initial[name].expression for name, w in law.items() if name in initial))
        if _insert_row(pivots, ConservedQuantity(law, initial_total)) and initial.keys().isdisjoint(law):
            undetermined.append(_format_law(law))
    if len(pivots) == len(equations):
        # All states are constant, but at least one must remain.
        return reduce_quantities(declared) if len(declared) < len(equations) else {}
    if undetermined:
        lines = "".join(f'\n"{text}" = 1' for text in undetermined)
        raise InputError(
            f"The equations conserve {' and '.join(undetermined)}, so the equilibria depend on "
            f"{'these totals' if undetermined[1:] else 'its total'}. Give initial values, or add the "
            f"intended total to the model (in Python, as `conserved`):\n[conserved]{lines}"
        )
    return pivots


def reduce_quantities(quantities: Sequence[ConservedQuantity]) -> dict[str, ConservedQuantity]:
    """Return `quantities` in reduced row echelon form, by pivot state; raise `InputError` if they are dependent."""
    pivots: dict[str, ConservedQuantity] = {}
    for quantity in quantities:
        if not _insert_row(pivots, quantity):
            raise InputError(
                f"The conserved quantity '{_format_law(quantity.law)}' follows from earlier ones. Remove it."
            )
    return pivots


def build_eliminations(pivots: Mapping[str, ConservedQuantity], scope: Mapping[str, Formula]) -> dict[str, Formula]:
    """Return a formula for each pivot state in `pivots`, in terms of the remaining states and the parameters."""
    formulas = {}
    for state, (law, total) in pivots.items():
        other_terms = (w * sympy.Symbol(name) for name, w in law.items() if name != state)
        formulas[state] = parse_formula(total - sympy.Add(*other_terms), scope, f"Eliminated state {state}")
    return formulas


def _insert_row(pivots: dict[str, ConservedQuantity], quantity: ConservedQuantity) -> bool:
    """Add `quantity` to `pivots` in place by a Gauss-Jordan step; return False if it is linearly dependent."""
    for state, row in pivots.items():
        quantity = _eliminate_state(state, quantity, row)
    if not quantity.law:
        return False
    state = _choose_pivot(quantity.law)
    weight = quantity.law[state]
    quantity = ConservedQuantity({name: w / weight for name, w in quantity.law.items()}, quantity.total / weight)
    for other_state, row in pivots.items():
        pivots[other_state] = _eliminate_state(state, row, quantity)
    pivots[state] = quantity
    return True


def _choose_pivot(law: ConservationLaw) -> str:
    """Return the last state of `law` whose weight cannot be 0, so that dividing by it restricts no parameter.

    If there is none, return the last state.
    """
    if not all(w.is_number for w in law.values()):
        law = _clear_denominators(law)
    return max(reversed(law), key=lambda name: bool(law[name].is_number))


def _eliminate_state(state: str, quantity: ConservedQuantity, row: ConservedQuantity) -> ConservedQuantity:
    """Return `quantity` minus the multiple of `row` that removes `state`, whose weight in `row` is 1."""
    if state not in quantity.law:
        return quantity
    multiplier = quantity.law[state]
    weights = {name: quantity.law.get(name, 0) - multiplier * row.law.get(name, 0) for name in quantity.law | row.law}
    law = {name: w for name, w in weights.items() if not is_zero(w)}
    return ConservedQuantity(law, quantity.total - multiplier * row.total)


def _clear_denominators(law: ConservationLaw) -> ConservationLaw:
    """Return the multiple of `law` that has no fractions and no minus sign on its first weight."""
    multiplier = sympy.lcm_list([w.as_numer_denom()[1] for w in law.values()])
    if next(iter(law.values())).could_extract_minus_sign():
        multiplier = -multiplier
    return {name: sympy.cancel(w * multiplier) for name, w in law.items()}


def _format_law(law: ConservationLaw) -> str:
    """Return the weighted sum of states in `law` as text, such as "x + 2*y"."""
    terms = [to_text(w * sympy.Symbol(name)) for name, w in _clear_denominators(law).items()]
    return " + ".join(terms).replace("+ -", "- ")
