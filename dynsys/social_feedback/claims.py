"""The paper's claims about its model, each checked against a stated criterion."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from continuation.jit.arrays import Floats
from dynsys.equilibria.search import find_equilibria
from dynsys.model import Model
from dynsys.results.base import format_count
from dynsys.results.branch import Regime, SpecialPoint
from dynsys.results.diagram import Diagram

# The paper's three networks, in which gamma = q11 / (2q).
RANDOM_GAMMA, COHESIVE_GAMMA, STRONGLY_COHESIVE_GAMMA = 0.5, 2.0, 4.0
_Q11_PER_GAMMA = 2
_PUBLISHED_STATE = {"Q1": "-0.33", "Q2": "0.66"}
_PUBLISHED_RATE = {"Q1": "0.067", "Q2": "0.995"}
_EQUALITY_TOLERANCE = 1e-7  # for gamma and Q; far above the error of a special point


class ExpressionPattern(Enum):
    """The groups that are loud in a state, which means that they speak with a probability above 1/2."""

    MINORITY = "only the minority loud"
    MAJORITY = "only the majority loud"
    BOTH = "both loud"
    NEITHER = "both silent"


def classify_expression(indicators: Mapping[str, bool]) -> ExpressionPattern:
    """Return the pattern for `indicators`, in which "loud1" is the minority and "loud2" the majority."""
    if indicators["loud1"]:
        return ExpressionPattern.BOTH if indicators["loud2"] else ExpressionPattern.MINORITY
    return ExpressionPattern.MAJORITY if indicators["loud2"] else ExpressionPattern.NEITHER


def compute_expression_rate(model: Model, value: ArrayLike) -> Floats:
    """Return the speaking probability 1 / (1 + exp(-beta Q)) for Q = `value` (equation 3), without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -model.parameters["beta"] * np.asarray(value))))


class Claim(NamedTuple):
    """A statement of the paper, with the published and the computed result."""

    statement: str
    published: str
    computed: str
    criterion: str  # the condition under which the statement counts as confirmed
    is_confirmed: bool | None  # None if the underlying result is not proven complete


def check_claims(minority_diagram: Diagram, symmetric_diagram: Diagram) -> list[Claim]:
    """Check the paper's claims against two diagrams in gamma.

    `minority_diagram` has a fixed delta, and `symmetric_diagram` has delta = gamma.
    """
    model = minority_diagram.model
    return [
        *_check_random_network(model),
        _check_published_state(model),
        _check_minority_alone(minority_diagram),
        _check_coexistence(minority_diagram),
        _check_majority_alone_limit(minority_diagram),
        _check_cohesive_minority(model),
        _check_regime_order(symmetric_diagram),
        _check_saddle_nodes(symmetric_diagram),
    ]


def _decide_status(is_satisfied: bool, is_complete: bool) -> bool | None:
    """Return `is_satisfied`, or None if the underlying result is not proven complete."""
    return bool(is_satisfied) if is_complete else None


def _matches_published(value: float, published: str) -> bool:
    """Return whether `value` is within one unit of the last digit of `published`, which may be rounded or truncated."""
    return bool(abs(value - float(published)) <= 10.0 ** -len(published.partition(".")[2]))


def _format_patterns(states: Iterable[Mapping[str, bool]]) -> str:
    """Join the expression patterns of `states`, which are given by their indicators, or return "none"."""
    return "; ".join(classify_expression(indicators).value for indicators in states) or "none"


def _check_random_network(model: Model) -> list[Claim]:
    """Check the number of equilibria at RANDOM_GAMMA, and each group's published value and expression rate."""
    model = model.with_parameters(gamma=RANDOM_GAMMA)
    equilibria = find_equilibria(model)
    stable = [point.indicators for point in equilibria if point.stable]
    is_majority_alone = len(equilibria) == 1 and list(map(classify_expression, stable)) == [ExpressionPattern.MAJORITY]
    claims = [
        Claim(
            "In a random network (gamma = 0.5) only the majority speaks.",
            "one fixed point",
            f"{format_count(len(equilibria), 'fixed point')}. Stable: {_format_patterns(stable)}",
            "There is one fixed point, it is stable, and only the majority is loud in it.",
            _decide_status(is_majority_alone, equilibria.complete),
        )
    ]
    # The published state is compared with the equilibrium that has the largest Q2 - Q1.
    equilibrium = max(equilibria, key=lambda point: point.state["Q2"] - point.state["Q1"], default=None)
    for name, group in (("Q2", "majority"), ("Q1", "minority")):
        value = np.nan if equilibrium is None else equilibrium.state[name]
        rate = float(compute_expression_rate(model, value))
        claims.append(
            Claim(
                f"The {group}'s value and expression rate there.",
                f"{name} ≈ {_PUBLISHED_STATE[name]}, p{name[1]} ≈ {_PUBLISHED_RATE[name]}",
                f"{name} = {value:.4f}, p{name[1]} = {rate:.4f}",
                "Both agree to one unit of the last printed digit.",
                _decide_status(
                    _matches_published(value, _PUBLISHED_STATE[name])
                    and _matches_published(rate, _PUBLISHED_RATE[name]),
                    equilibria.complete,
                ),
            )
        )
    return claims


def _check_published_state(model: Model) -> Claim:
    """Check whether some cost c makes the published state an equilibrium at RANDOM_GAMMA."""
    # Each right-hand side is (its value at c = 0) - c, so it vanishes when c equals that value.
    values = {**model.with_parameters(gamma=RANDOM_GAMMA).parameters, "c": 0.0}
    values |= {name: float(published) for name, published in _PUBLISHED_STATE.items()}
    cost1, cost2 = (
        float(equation.subs({symbol: values[symbol.name] for symbol in equation.free_symbols}))
        for equation in model.equations.values()
    )
    return Claim(
        "The printed values are a fixed point for some cost c, which the paper does not give.",
        f"(Q1, Q2) ≈ ({', '.join(_PUBLISHED_STATE.values())})",
        f"Q1's equation needs c = {cost1:.3f}, and Q2's needs c = {cost2:.3f}",
        "The two costs differ by at most 0.05, which covers the rounding of both values.",
        abs(cost1 - cost2) <= 0.05,
    )


def _find_regimes(diagram: Diagram, pattern: ExpressionPattern) -> list[Regime]:
    """Return the regimes of `diagram` in which a state with `pattern` is stable, by increasing gamma."""
    return [regime for regime in diagram.regimes if pattern in map(classify_expression, regime.indicators)]


def _format_q11(gamma: float) -> str:
    """Format `gamma` in the paper's notation, as q11 in multiples of q."""
    return f"q11 = {_Q11_PER_GAMMA * gamma:.2f}q"


def _find_transition(diagram: Diagram, pattern: ExpressionPattern, *, last: bool) -> tuple[float | None, str]:
    """Return (gamma, description) for the first appearance of a stable state with `pattern`.

    With `last`, return its last disappearance. gamma is None if there is no such transition within the range.
    """
    regimes, (low, high) = _find_regimes(diagram, pattern), diagram.range
    if not regimes:
        return None, f"not stable anywhere from {_format_q11(low)} to {_format_q11(high)}"
    gamma = regimes[-1].high if last else regimes[0].low
    if gamma == diagram.range[last]:
        return None, f"{'still' if last else 'already'} stable at {_format_q11(gamma)}, the range's end"
    points = [p for p in diagram.special_points if abs(p.parameters["gamma"] - gamma) < _EQUALITY_TOLERANCE]
    cause = f"in a {classify_bifurcation(diagram, points[0])}" if points else "with no bifurcation"
    return gamma, f"{'vanishes' if last else 'appears'} {cause} at {_format_q11(gamma)}"


def _check_minority_alone(diagram: Diagram) -> Claim:
    """Check that the state with only the minority loud becomes stable between q11 = q and q11 = 2q."""
    gamma, description = _find_transition(diagram, ExpressionPattern.MINORITY, last=False)
    return Claim(
        "A slight rise in its cohesion lets the minority speak alone.",
        "a small increase from q11 = q",
        description,
        "That state first becomes stable between q11 = q and q11 = 2q.",
        _decide_status(gamma is not None and RANDOM_GAMMA < gamma <= 2 * RANDOM_GAMMA, diagram.complete),
    )


def _check_coexistence(diagram: Diagram) -> Claim:
    """Check that a state with both groups loud is stable at COHESIVE_GAMMA."""
    regimes = _find_regimes(diagram, ExpressionPattern.BOTH)
    return Claim(
        "With a cohesive minority (gamma = 2) both groups can be loud.",
        "stable at q11 = 4q",
        _find_transition(diagram, ExpressionPattern.BOTH, last=False)[1],
        "A stable state at q11 = 4q has both groups loud.",
        _decide_status(any(regime.low <= COHESIVE_GAMMA <= regime.high for regime in regimes), diagram.complete),
    )


def _check_majority_alone_limit(diagram: Diagram) -> Claim:
    """Check that the stable state with only the majority loud vanishes near q11 = 7q."""
    gamma, description = _find_transition(diagram, ExpressionPattern.MAJORITY, last=True)
    return Claim(
        "With more cohesion still, the state in which only the majority speaks vanishes.",
        "at q11 = 7q",
        description,
        "It vanishes between q11 = 6q and q11 = 8q: one unit of the printed digit.",
        _decide_status(gamma is not None and _matches_published(_Q11_PER_GAMMA * gamma, "7"), diagram.complete),
    )


def _check_cohesive_minority(model: Model) -> Claim:
    """Check that there are two stable states at STRONGLY_COHESIVE_GAMMA, with the minority loud in both."""
    equilibria = find_equilibria(model.with_parameters(gamma=STRONGLY_COHESIVE_GAMMA))
    stable = [point.indicators for point in equilibria if point.stable]
    return Claim(
        "A strongly cohesive minority (gamma = 4) always speaks.",
        "two stable states, the minority loud in both",
        f"{format_count(len(stable), 'stable state')}: {_format_patterns(stable)}",
        "Exactly two states are stable, and p1 > 1/2 in both.",
        _decide_status(len(stable) == 2 and all(indicators["loud1"] for indicators in stable), equilibria.complete),
    )


def _check_regime_order(diagram: Diagram) -> Claim:
    """Check that the regimes of the symmetric `diagram` are competition, then both, then coexistence."""
    competition = {ExpressionPattern.MINORITY, ExpressionPattern.MAJORITY}
    patterns = [set(map(classify_expression, regime.indicators)) for regime in diagram.regimes]
    return Claim(
        "As gamma = delta grows, competition gives way to coexistence.",
        "competition, then both, then coexistence only",
        "; then ".join(regime.label for regime in diagram.regimes),
        "The regimes are these three, in this order.",
        _decide_status(
            patterns == [competition, {*competition, ExpressionPattern.BOTH}, {ExpressionPattern.BOTH}],
            diagram.complete,
        ),
    )


def _check_saddle_nodes(diagram: Diagram) -> Claim:
    """Check that the symmetric `diagram` has bifurcations at two values of gamma, and that all are folds."""
    bifurcations = list_bifurcations(diagram)
    return Claim(
        "That change takes two saddle-node bifurcations.",
        "two saddle-nodes",
        "; ".join(f"{name} at gamma = delta = {gamma:.5f}" for gamma, name in bifurcations) or "no bifurcation",
        "There are bifurcations at two values of gamma, and all are folds.",
        _decide_status(
            len(bifurcations) == 2 and all(point.type == "fold" for point in diagram.special_points),
            diagram.complete,
        ),
    )


def list_bifurcations(diagram: Diagram) -> list[tuple[float, str]]:
    """Return (gamma, name) for each bifurcation of `diagram`. A mirror-symmetric pair is listed once."""
    bifurcations: list[tuple[float, str]] = []
    for point in diagram.special_points:
        gamma, name = point.parameters["gamma"], classify_bifurcation(diagram, point)
        if bifurcations and gamma - bifurcations[-1][0] < _EQUALITY_TOLERANCE:
            bifurcations[-1] = (gamma, f"symmetric pair of {name}s")
        else:
            bifurcations.append((gamma, name))
    return bifurcations


def classify_bifurcation(diagram: Diagram, point: SpecialPoint) -> str:
    """Return the name of the bifurcation at `point`.

    A branch point with Q1 = Q2 is a pitchfork, which is subcritical if its asymmetric branches are unstable.
    """
    if point.type != "branch":
        return point.type
    asymmetric_stability = [
        segment.stable
        for segment in diagram.segments
        for index in (0, -1)
        if abs(segment.parameter[index] - point.parameters["gamma"]) < _EQUALITY_TOLERANCE
        and all(abs(segment.state[q][index] - value) < _EQUALITY_TOLERANCE for q, value in point.state.items())
        and np.abs(segment.state["Q1"] - segment.state["Q2"]).max() > _EQUALITY_TOLERANCE
    ]
    if not asymmetric_stability or abs(point.state["Q1"] - point.state["Q2"]) > _EQUALITY_TOLERANCE:
        return "branch point"
    return "supercritical pitchfork" if any(asymmetric_stability) else "subcritical pitchfork"
