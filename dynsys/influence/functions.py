"""Comparison of influence functions g(d) of the opinion difference d = x_j - x_i, by prediction error."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.optimize import minimize_scalar

from dynsys.influence import validation
from dynsys.influence.panel import Array, FollowGraph, OpinionPanel
from dynsys.support.errors import InputError

logger = logging.getLogger(__name__)

#: The opinion difference x_j - x_i, which is the argument of an influence function.
d = sympy.Symbol("d", real=True)
_MAX_TERMS = 3


class InfluenceTerm(NamedTuple):
    """An influence function, as a SymPy expression in `d` and as the equivalent NumPy function."""

    expression: Any
    function: validation.InfluenceFunction

    def add_scaled_term(self, other: "InfluenceTerm", factor: float) -> "InfluenceTerm":
        """Return this term plus `factor` times `other`."""
        return InfluenceTerm(
            self.expression + sympy.Float(factor, 4) * other.expression,
            lambda x: self.function(x) + factor * other.function(x),
        )


class CandidateFunction(NamedTuple):
    """One fitted influence function and its prediction error.

    Attributes
    ----------
    name : str
        The family: "no influence", "linear", "bounded confidence", "saturating" or "sparse".
    expression : sympy.Expr
        The function of `dynsys.influence.functions.d`, up to a factor that the weights absorb.
    error : float
        The root mean square error on the held-out windows.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=1000)
    >>> comparison = dynsys.fit_influence(*synthetic.as_tables(values, followees), functions=True).functions
    >>> candidate = comparison.candidates[1]
    >>> candidate.name, candidate.expression
    ('linear', d)
    """

    name: str
    expression: sympy.Expr
    error: float


class FunctionComparison(NamedTuple):
    """The candidate influence functions, and the one that the data support.

    Attributes
    ----------
    candidates : tuple of CandidateFunction
        The candidates, from the simplest to the most complex.
    winner : CandidateFunction
        The selected candidate. A candidate replaces a simpler one only if it predicts significantly better.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=1000)
    >>> comparison = dynsys.fit_influence(*synthetic.as_tables(values, followees), functions=True).functions
    >>> comparison.winner.name
    'linear'
    """

    candidates: tuple[CandidateFunction, ...]
    winner: CandidateFunction


def compare_functions(panel: OpinionPanel, network: FollowGraph) -> FunctionComparison:
    """Fit each family of functions on the training windows, and compare the fits on the held-out windows.

    A candidate replaces a simpler one only if its error is significantly lower.
    """
    values, splits = panel.values, list(validation.generate_splits(panel, network))
    differences = [validation.compute_differences(values, batch).mT[outer.training] for batch, outer, _ in splits]
    magnitudes = np.abs(np.concatenate([[], *differences], axis=None))
    magnitudes = magnitudes[magnitudes > 0]
    if not len(magnitudes):
        raise InputError("Comparing functions needs users with differing opinions in at least 16 windows.")

    def compute_likelihood(term: InfluenceTerm) -> float:
        return validation.cross_validate(values, splits, term.function)[0]

    scales = np.quantile(magnitudes, np.linspace(0.02, 0.98, 9))
    searches: dict[str, Callable[[], InfluenceTerm]] = {
        "linear": lambda: _LINEAR_TERM,
        "bounded confidence": lambda: _maximize_likelihood(_make_bounded_term, scales, compute_likelihood),
        "saturating": lambda: _maximize_likelihood(_make_saturating_term, scales, compute_likelihood),
        "sparse": lambda: _select_sparse_terms(float(np.median(magnitudes)), len(magnitudes), compute_likelihood),
    }
    best_errors = np.concatenate([validation.compute_baseline_errors(values, split) for split in splits])
    winner = CandidateFunction("no influence", sympy.S.Zero, float(np.sqrt(best_errors.mean())))
    candidates = [winner]
    for name, search in searches.items():
        logger.info("Trying the %s influence function", name)
        term = search()
        errors = validation.compute_shrinkage_errors(values, splits, term.function)
        candidates.append(CandidateFunction(name, term.expression, float(np.sqrt(errors.mean()))))
        if validation.is_significantly_lower(errors, best_errors):
            winner, best_errors = candidates[-1], errors
    return FunctionComparison(tuple(candidates), winner)


_LINEAR_TERM = InfluenceTerm(d, lambda x: x)


def _make_bounded_term(threshold: float) -> InfluenceTerm:
    """Return the bounded-confidence function: d where `|d| < threshold`, and 0 elsewhere."""
    expression = sympy.Piecewise((d, abs(d) < sympy.Float(threshold, 4)), (0, True))
    return InfluenceTerm(expression, lambda x: x * (np.abs(x) < threshold))


def _make_saturating_term(limit: float) -> InfluenceTerm:
    """Return the saturating function `limit * tanh(d / limit)`."""
    rounded_limit = sympy.Float(limit, 4)
    return InfluenceTerm(rounded_limit * sympy.tanh(d / rounded_limit), lambda x: limit * np.tanh(x / limit))


def _maximize_likelihood(
    make_term: Callable[[float], InfluenceTerm], grid: Array, compute_likelihood: Callable[[InfluenceTerm], float]
) -> InfluenceTerm:
    """Return the most likely `make_term(p)`, with p from `grid` and then refined between the adjacent grid points."""
    scores = [compute_likelihood(make_term(float(point))) for point in grid]
    best_index = int(np.argmax(scores))
    bounds = grid[max(best_index - 1, 0)], grid[min(best_index + 1, len(grid) - 1)]
    optimum = minimize_scalar(
        lambda point: -compute_likelihood(make_term(float(point))),
        bounds=bounds,
        method="bounded",
        options={"maxiter": 7, "xatol": 1e-3 * (grid[-1] - grid[0])},
    )
    return make_term(float(optimum.x if -optimum.fun > scores[best_index] else grid[best_index]))


def _select_sparse_terms(
    scale: float, sample_size: int, compute_likelihood: Callable[[InfluenceTerm], float]
) -> InfluenceTerm:
    """Combine up to _MAX_TERMS library terms by forward selection, while the likelihood gain exceeds the BIC penalty.

    `scale` is a typical opinion difference, which gives all terms the same unit.
    """
    s = sympy.Float(scale, 4)
    library = [
        _LINEAR_TERM,
        InfluenceTerm(s * sympy.sign(d), lambda x: scale * np.sign(x)),
        InfluenceTerm(d * abs(d) / s, lambda x: x * np.abs(x) / scale),
        InfluenceTerm(d**3 / s**2, lambda x: x * x * x / scale**2),
        InfluenceTerm(d * sympy.exp(-((d / s) ** 2)), lambda x: x * np.exp(-((x / scale) ** 2))),
        InfluenceTerm(abs(d), np.abs),
    ]
    selected = max(library, key=compute_likelihood)
    library.remove(selected)
    for _ in range(_MAX_TERMS - 1):
        factors = [-2, -0.5, -0.1, 0.1, 0.5, 2]
        _, index = max(
            (compute_likelihood(selected.add_scaled_term(term, factor)), index)
            for index, term in enumerate(library)
            for factor in factors[1:-1]
        )
        extend = partial(selected.add_scaled_term, library.pop(index))
        extended = _maximize_likelihood(extend, np.array(factors), compute_likelihood)
        if compute_likelihood(extended) - compute_likelihood(selected) < np.log(sample_size) / 2:
            break
        selected = extended
    return selected
