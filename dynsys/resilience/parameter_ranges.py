"""The parameter ranges that are searched for tipping points."""

import math

import numpy as np

from continuation.expression.evaluation import linearize_outputs
from continuation.problem.problem import Problem
from dynsys.equilibria.branches import ParameterRanges
from dynsys.model import Model

_MAX_CHANGE_FACTOR = 10  # in a default range
_SAMPLE_COUNT = 32


def extend_ranges(model: Model, ranges: ParameterRanges) -> ParameterRanges:
    """Return `ranges`, each extended to include the value in `model`, from which attractors are continued."""
    values = {str(name): [*map(float, limits), model.parameters[str(name)]] for name, limits in ranges.items()}
    return {name: (min(candidates), max(candidates)) for name, candidates in values.items()}


def choose_default_range(model: Model, name: str) -> tuple[float, float]:
    """Return the default range of the parameter `name`, within its valid values. `model` must have bounds.

    For a value v it is (v/10, 10v) if v > 0 and the parameter is not an additive forcing, (-1, 1) if v = 0, and
    otherwise (-10|v|, 10|v|).
    """
    value, (min_valid, max_valid) = model.parameters[name], model.valid.get(name, (-math.inf, math.inf))
    radius = _MAX_CHANGE_FACTOR * abs(value) or 1.0
    high, positive_low = min(radius, max_valid), max(value / _MAX_CHANGE_FACTOR, min_valid)
    if value > 0 and not _is_additive_forcing(model.problem({name: (positive_low, high)})):
        return positive_low, high
    return max(-radius, min_valid), high


def _is_additive_forcing(problem: Problem) -> bool:
    """Return whether the derivative by the varied parameter is one nonzero vector at all sampled points.

    Any other parameter may be a rate constant, whose sign must not change.
    """
    fractions = np.random.default_rng(0).random((_SAMPLE_COUNT, len(problem.box)))
    derivatives = linearize_outputs(problem.program, problem.box[:, 0] + fractions * problem.scale)[1][..., -1]
    derivatives = derivatives[np.isfinite(derivatives).all(axis=1)]
    return bool(derivatives.any() and (derivatives == derivatives[0]).all())
