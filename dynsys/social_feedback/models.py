"""The built-in models of the two-group game."""

import functools
import math
from collections.abc import Mapping, Sequence

from dynsys.model import Model
from dynsys.social_feedback.derivation import build_game_steps
from dynsys.social_feedback.game import STRENGTH_NAMES, SymbolicGame, build_speaking_probability, compute_value_bounds
from dynsys.support.errors import InputError
from dynsys.symbolic.parser import Source

#: The name of the built-in model whose parameters are the structural strengths.
BY_STRENGTH = "social-feedback"
#: The name of the built-in model whose parameters are group sizes and link probabilities.
BY_GROUPS = "social-feedback-groups"

_REGIME_NAMES: dict[str, list[list[str]]] = {
    "competition": [["loud1"], ["loud2"]],
    "group 1 alone": [["loud1"]],
    "group 2 alone": [["loud2"]],
    "coexistence": [["loud1", "loud2"]],
    "silence": [[]],
}
_LABELS = {
    "Q1": "$Q_1$",
    "Q2": "$Q_2$",
    "gamma": r"$\gamma$",
    "delta": r"$\delta$",
    "beta": r"$\beta$",
    "c": "$c$",
}


@functools.cache
def by_strength() -> Model:
    """Return the social feedback model in terms of the structural strengths gamma and delta.

    Returns
    -------
    Model
        The model "social-feedback". Its states Q1 and Q2 are the values of speaking that the two
        groups have learned. Its parameters are the strengths, the inverse temperature beta and
        the cost c.

    Examples
    --------
    >>> import dynsys
    >>> dict(dynsys.social_feedback.by_strength().parameters)
    {'gamma': 2.0, 'delta': 2.0, 'beta': 8.0, 'c': 0.0}
    """
    return _build_model(BY_STRENGTH, {"gamma": 2, "delta": 2}, {})


@functools.cache
def by_groups() -> Model:
    """Return the social feedback model in terms of group sizes and link probabilities.

    Returns
    -------
    Model
        The model "social-feedback-groups", with the sizes N1 and N2 and the probabilities q11,
        q12, q21 and q22 of the paper's cohesive minority. The strengths gamma and delta are
        dependent parameters, and so is q21, which equals q12.

    Examples
    --------
    The strength gamma is (N1 - 1) q11 / (N2 q12).

    >>> import dynsys
    >>> round(dynsys.social_feedback.by_groups().parameters["gamma"], 6)
    1.98
    """
    game = SymbolicGame(STRENGTH_NAMES)
    sizes = {"N1": 100, "N2": 200}
    links: dict[str, Source] = {"q11": 0.2, "q12": 0.05, "q21": "q12", "q22": 0.05}
    strengths = {game.strengths[g].name: game.compute_strength(g) for g in game.groups}
    valid = dict.fromkeys(sizes, (1.0, math.inf)) | dict.fromkeys(links, (0.0, 1.0))
    return _build_model(BY_GROUPS, {**sizes, **links, **strengths}, valid)


def from_groups(sizes: Sequence[float], links: Sequence[Sequence[float]], beta: float = 8, c: float = 0) -> Model:
    """Return the model of `by_groups` with the given group sizes and link probabilities.

    Parameters
    ----------
    sizes : sequence of float
        The group sizes (N1, N2), each at least 1.
    links : sequence of sequence of float
        The link probabilities ((q11, q12), (q21, q22)). If q21 equals q12, it remains a dependent
        parameter that changes with q12, as in an undirected network.
    beta : float, default 8
        The inverse temperature of the softmax choice.
    c : float, default 0
        The cost of speaking.

    Returns
    -------
    Model
        The model "social-feedback-groups" with these parameter values.

    Raises
    ------
    InputError
        If `sizes` or `links` has the wrong shape, if a value is outside its valid range, or if
        q12 or q21 is 0, which makes a structural strength undefined.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.social_feedback.from_groups((11, 21), ((0.42, 0.1), (0.2, 0.33)))
    >>> round(model.parameters["gamma"], 6), round(model.parameters["delta"], 6)
    (2.0, 3.0)
    """
    try:
        (n1, n2), ((q11, q12), (q21, q22)) = sizes, links
    except (TypeError, ValueError):
        raise InputError(
            "Expected two groups: `sizes` must be (N1, N2), and `links` must be ((q11, q12), (q21, q22))."
        ) from None
    return by_groups().with_parameters(
        N1=n1, N2=n2, q11=q11, q12=q12, q21="q12" if q21 == q12 else q21, q22=q22, beta=beta, c=c
    )


def _build_model(
    name: str, network_parameters: Mapping[str, Source], valid: Mapping[str, tuple[float, float]]
) -> Model:
    """Return the two-group model `name`, with `network_parameters` that define gamma and delta, and `valid` ranges."""
    game = SymbolicGame(STRENGTH_NAMES)
    subscripted = {key: f"${key[0]}_{{{key[1:]}}}$" for key in network_parameters if key not in _LABELS}
    return Model(
        equations=game.build_equations(),
        parameters={**network_parameters, "beta": 8, "c": 0},
        bounds=dict.fromkeys(game.values, compute_value_bounds()),
        definitions={game.speaking_probabilities[g]: build_speaking_probability(game.values[g]) for g in game.groups},
        indicators=game.indicators,
        labels=_LABELS | subscripted,
        name=name,
        valid={**valid, **dict.fromkeys((*STRENGTH_NAMES, "beta"), (0.0, math.inf))},
        regime_names=_REGIME_NAMES,
        origin=build_game_steps,
    )
