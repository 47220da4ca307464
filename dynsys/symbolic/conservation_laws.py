"""Linear conservation laws: weights w, independent of the states x, such that w . f(x) = 0 for all x.

Each right-hand side is expanded into a sum of coefficients times terms in the states. The laws are the left null space
of the coefficient matrix. Every law found is exact, but one that depends on an identity between different terms, such
as sin(x)^2 + cos(x)^2 = 1, is missed.
"""

import functools
import math
import random
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import sympy
from sympy import Expr
from sympy.polys.matrices import DomainMatrix

from dynsys.symbolic.evaluation import evaluate_formula
from dynsys.symbolic.formula import Formula

ConservationLaw = dict[str, Expr]  # the nonzero weights, by state
Terms = dict[Expr, Expr]  # the nonzero coefficients, by term

_MAX_TERM_COUNT = 500  # of an expanded product; a larger product is not expanded
_MAX_EXPANDED_POWER = 8  # a higher power is treated as a single term
_RANK_TOLERANCE = 1e-11  # relative; far above rounding error, because an overestimated rank would lose a law
_ONE = sympy.S.One


class TermExpander:
    """A cached expansion of expressions into terms in the symbols `names`, with coefficients independent of them.

    If `names` is None, only rational numbers are coefficients. Callers must not modify a result of `expand_terms`.
    """

    def __init__(self, names: Collection[str] | None) -> None:
        self._symbols = None if names is None else {sympy.Symbol(name) for name in names}
        self.expand_terms = functools.cache(self._expand_uncached)

    def _is_coefficient(self, expression: Expr) -> bool:
        """Return whether `expression` is a coefficient as a whole."""
        return expression.is_Rational if self._symbols is None else self._symbols.isdisjoint(expression.free_symbols)

    def _expand_uncached(self, expression: Expr) -> Terms:
        """Return the coefficients of `expression` by term. The constant term has the key 1."""
        if self._is_coefficient(expression):
            return {} if expression == 0 else {_ONE: expression}
        if expression.is_Add:
            return _collect_terms([pair for term in expression.args for pair in self.expand_terms(term).items()])
        if expression.is_Mul:
            factors = [self.expand_terms(factor) for factor in expression.args]
        elif expression.is_Pow and expression.exp in range(2, _MAX_EXPANDED_POWER + 1):
            factors = [self.expand_terms(expression.base)] * expression.exp.p
        else:
            return {expression: _ONE}
        if math.prod(map(len, factors)) > _MAX_TERM_COUNT:
            if expression.is_Pow:
                return {expression: _ONE}
            factors = [{f: _ONE} if len(t) > 1 else t for f, t in zip(expression.args, factors, strict=True)]
        return functools.reduce(_multiply_terms, factors)


def _multiply_terms(first: Terms, second: Terms) -> Terms:
    """Return the expanded product of the sums `first` and `second`."""
    return _collect_terms([(s * t, c * d) for s, c in first.items() for t, d in second.items()])


def _collect_terms(pairs: list[tuple[Expr, Expr]]) -> Terms:
    """Sum the (term, coefficient) `pairs` by term, and drop the sums that are 0."""
    groups: dict[Expr, list[Expr]] = {}
    for term, coefficient in pairs:
        groups.setdefault(term, []).append(coefficient)
    return {term: total for term, group in groups.items() if (total := sympy.Add(*group)) != 0}


def is_conserved(law: ConservationLaw, equations: Mapping[str, Expr], states: Collection[str]) -> bool:
    """Return whether the right-hand sides `equations`, weighted by `law`, provably sum to 0 for all `states`."""
    expander = TermExpander(states)
    pairs = [(t, w * c) for name, w in law.items() for t, c in expander.expand_terms(equations[name]).items()]
    residual = _collect_terms(pairs)
    return all(map(is_zero, residual.values())) or is_zero(sympy.Add(*(t * c for t, c in residual.items())))


def is_zero(expression: Expr) -> bool:
    """Return whether `expression` is 0 as a rational function of its symbols and function calls."""
    expander = TermExpander(None)
    return not expander.expand_terms(expression) or not expander.expand_terms(expression.as_numer_denom()[0])


def find_laws(equations: Mapping[str, Expr]) -> list[ConservationLaw]:
    """Return a basis of the conservation laws of the right-hand sides `equations`, with numeric weights if possible."""
    expander = TermExpander(equations)
    rows = _select_candidate_rows({name: expander.expand_terms(rhs) for name, rhs in equations.items()})
    if not rows or not (nullity := _estimate_nullity(rows)):
        return []
    # With one column per term and monomial in the parameters, the matrix is rational, and so are the weights.
    monomial_expander = TermExpander(None)
    laws = _compute_null_space(
        {
            name: {(t, m): r for t, c in terms.items() for m, r in monomial_expander.expand_terms(c).items()}
            for name, terms in rows.items()
        }
    )
    if len(laws) < nullity:
        laws += [law for law in _find_parametric_laws(rows, laws) if is_conserved(law, equations, equations)]
    return laws


def _select_candidate_rows(rows: dict[str, Terms]) -> dict[str, Terms]:
    """Repeatedly drop the `rows` with a term that no other row has: it cannot cancel, so that state is in no law."""
    while True:
        counts = Counter(term for terms in rows.values() for term in terms)
        candidates = {name: terms for name, terms in rows.items() if all(counts[term] > 1 for term in terms)}
        if len(candidates) == len(rows):
            return rows
        rows = candidates


def _estimate_nullity(rows: Mapping[str, Terms]) -> int:
    """Return an upper bound on the number of laws, from the numerical rank of `rows` at random parameter values."""
    columns = {t: j for j, t in enumerate({t: None for terms in rows.values() for t in terms})}
    if not columns:
        return len(rows)
    names = {symbol.name for terms in rows.values() for c in terms.values() for symbol in c.free_symbols}
    generator = random.Random(0)
    values = {name: generator.uniform(0.5, 1) for name in sorted(names)}
    matrix = np.zeros((len(rows), len(columns)))
    for i, terms in enumerate(rows.values()):
        for term, coefficient in terms.items():
            matrix[i, columns[term]] = evaluate_formula(Formula(coefficient, (), frozenset()), values)
    if not np.isfinite(matrix).all():
        return len(rows)
    return len(rows) - int(np.linalg.matrix_rank(matrix, rtol=_RANK_TOLERANCE))


def _compute_null_space(rows: Mapping[str, Mapping[object, Expr]]) -> list[ConservationLaw]:
    """Return an exact basis of the left null space of the sparse matrix `rows`.

    The basis is in echelon form: the last state of each law has the weight 1 and occurs in no other law.
    """
    columns: dict[object, dict[int, Expr]] = {}
    for i, terms in enumerate(rows.values()):
        for term, coefficient in terms.items():
            columns.setdefault(term, {})[i] = coefficient
    if not columns:
        return [{name: _ONE} for name in rows]
    matrix = DomainMatrix.from_dict_sympy(len(columns), len(rows), dict(enumerate(columns.values())))
    echelon, pivots = matrix.to_field().rref()
    basis = echelon.nullspace_from_rref(pivots).to_Matrix().tolist()
    return [{name: w for name, w in zip(rows, vector, strict=True) if w != 0} for vector in basis]


def _find_parametric_laws(rows: Mapping[str, Terms], numeric_laws: list[ConservationLaw]) -> list[ConservationLaw]:
    """Return candidates for the laws, independent of `numeric_laws`, whose weights depend on parameters.

    The elimination is symbolic only in the parameters that change the weights. The others get random values, so the
    caller must verify each candidate.
    """
    last_states = {next(reversed(law)) for law in numeric_laws}
    dummies: dict[Expr, Expr] = {}

    def to_rational_function(expression: Expr) -> Expr:
        """Replace each symbol, function call and other nonrational part of `expression` by a dummy."""
        is_low_power = expression.is_Pow and expression.exp in range(-_MAX_EXPANDED_POWER, _MAX_EXPANDED_POWER + 1)
        if expression.is_Add or expression.is_Mul or is_low_power:
            return expression.func(*map(to_rational_function, expression.args))
        return expression if expression.is_Rational else dummies.setdefault(expression, sympy.Dummy())

    matrix = {
        name: {term: to_rational_function(c) for term, c in terms.items()}
        for name, terms in rows.items()
        if name not in last_states
    }

    def compute_laws(values: Mapping[Expr, Expr]) -> list[ConservationLaw]:
        """Return the null space of the matrix with `values` substituted for dummies."""
        return _compute_null_space(
            {name: {t: entry for t, c in row.items() if (entry := c.xreplace(values))} for name, row in matrix.items()}
        )

    generator = random.Random(0)
    point = {dummy: sympy.Integer(generator.randrange(10**5, 10**6)) for dummy in dummies.values()}
    if not (sample_laws := compute_laws(point)):
        return []
    irrelevant = {dummy: x for dummy, x in point.items() if compute_laws(point | {dummy: x + 1}) == sample_laws}
    originals = {dummy: expression for expression, dummy in dummies.items()}
    return [{name: w.xreplace(originals) for name, w in law.items()} for law in compute_laws(irrelevant)]
