"""The mean-field model of a network, with its equilibria, regime and nearest folds."""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.agents.game_parameters import GameParameters
from dynsys.agents.network import Network
from dynsys.diagrams.bifurcation import bifurcation_diagram
from dynsys.equilibria.search import find_equilibria
from dynsys.model import Model
from dynsys.results.equilibria import Equilibria
from dynsys.social_feedback.group_game import MAX_NAMED_GROUPS, PAPER_REWARDS, RESPONSES, MixingMatrixGame
from dynsys.support.errors import InputError

MAX_GROUPS_FOR_FOLDS = 4


class NearestFold(NamedTuple):
    """The fold nearest in ratio to a group's structural strength, when only that strength varies."""

    group: str
    strength: float | None  # at the fold; None if there is no fold
    factor: float | None  # `strength` over the group's actual strength; None if that is 0 or infinite
    complete: bool  # whether it is proven that no fold was missed


class MeanFieldPrediction(NamedTuple):
    """The mean-field analysis of a network, as given by `Agents.prediction`.

    Attributes
    ----------
    model : Model
        The mean field, with the network's mixing matrix as the meeting probabilities.
    equilibria : Equilibria
        The equilibria of `model`.
    regime : str
        The label of the set of stable equilibria.
    folds : tuple of NearestFold
        Each group's fold that is nearest in ratio to its structural strength: the `group`, the `strength` at the fold,
        the `factor` from the actual strength to it, and whether the search is proven `complete`. The tuple is empty
        unless there are 2 to 4 groups.

    Examples
    --------
    With beta = 0 the mean field is linear, so it has one equilibrium and no fold.

    >>> import dynsys
    >>> network = dynsys.block_model([3, 5], [[1, 1], [1, 1]])
    >>> prediction = dynsys.simulate_agents(network, beta=0, rounds=1).prediction
    >>> len(prediction.equilibria), prediction.folds[0].strength
    (1, None)
    """

    model: Model
    equilibria: Equilibria
    regime: str
    folds: tuple[NearestFold, ...]


def get_unsupported_reason(network: Network) -> str | None:
    """Return the reason why the mean field of `network` cannot be analyzed, or None if it can."""
    if len(network.group_names) > MAX_NAMED_GROUPS:
        return f"The mean field is analyzed for at most {MAX_NAMED_GROUPS} groups."
    for name, fractions in zip(network.group_names, network.mixing, strict=True):
        if not fractions.any():
            return f"There is no mean field, since no agent of {name} has a neighbor."
    return None


def build_measured_model(network: Network, game_parameters: GameParameters) -> Model:
    """Build the mean field of the game, with the mixing matrix of `network` as the meeting probabilities."""
    if reason := get_unsupported_reason(network):
        raise InputError(reason)
    has_group_rewards = bool((game_parameters.rewards != game_parameters.rewards[0]).any())
    model = _build_template_model(game_parameters.names, game_parameters.opinions, has_group_rewards)
    by_group = {"beta": game_parameters.beta, "c": game_parameters.cost}
    by_group |= dict(zip(RESPONSES, game_parameters.rewards.T, strict=True))
    return apply_group_values(model.with_parameters(**get_mixing_parameters(network)), by_group)


def get_mixing_parameters(network: Network) -> dict[str, float]:
    """Return the mixing matrix of `network` as the parameters of a `MixingMatrixGame`.

    Mgg is the fraction of meetings within group g, and the weights wgh divide the remainder among the other groups.
    """
    values: dict[str, float] = {}
    for g, fractions in enumerate(network.mixing):
        outward = np.delete(fractions, g)
        # A group without edges to other groups is assumed to meet the other groups in proportion to their sizes.
        outward = outward if outward.any() else np.delete(network.sizes, g)
        row = np.insert(outward / outward.sum(), g, fractions[g]).tolist()
        values |= {f"{'M' if g == h else 'w'}{g + 1}{h + 1}": x for h, x in enumerate(row)}
    return values


def is_uniform(group_values: Floats) -> bool:
    """Return whether all `group_values` are equal, up to the rounding error of a mean over agents."""
    return np.allclose(group_values, group_values[0], rtol=1e-9, atol=0)


def apply_group_values(model: Model, by_group: Mapping[str, Floats]) -> Model:
    """Return `model` with the values in `by_group`: as a shared parameter (c) if uniform, else per group (c1, c2)."""
    overrides: dict[str, float | str] = {}
    for key, values in by_group.items():
        group_keys = [f"{key}{g + 1}" for g in range(len(values))]
        if is_uniform(values):
            overrides[key] = float(f"{values[0]:.12g}")  # removes the rounding error of a mean
            overrides |= {name: key for name in group_keys if name in model.parameters}
        else:
            overrides |= dict(zip(group_keys, values.tolist(), strict=True))
    return model.with_parameters(**overrides)


@functools.lru_cache(16)
def _build_template_model(names: tuple[str, ...], opinions: tuple[str, ...], has_group_rewards: bool) -> Model:
    """Build a mean-field model with placeholder parameter values, which the caller overrides."""
    reward_groups = range(len(names) if has_group_rewards else 0)
    game = MixingMatrixGame(names, opinions, reward_groups)
    parameters: dict[str, float | str] = {"beta": 8, "c": 0, **PAPER_REWARDS}
    parameters |= dict.fromkeys(game.get_valid_ranges(), 0.5)
    parameters |= {f"{response}{g + 1}": response for g in reward_groups for response in RESPONSES}
    return Model(**game.build_model_arguments(parameters), name="mean field")


def compute_prediction(network: Network, game_parameters: GameParameters) -> MeanFieldPrediction:
    """Find the equilibria, the regime and the nearest folds of the mean field of `network`."""
    model = build_measured_model(network, game_parameters)
    equilibria = find_equilibria(model)
    regime = model.regime_label([point.indicators for point in equilibria if point.stable])
    group_count = len(game_parameters.names)
    groups = range(group_count if 1 < group_count <= MAX_GROUPS_FOR_FOLDS else 0)
    folds = tuple(_find_nearest_fold(model, network, g) for g in groups)
    return MeanFieldPrediction(model, equilibria, regime, folds)


def _find_nearest_fold(model: Model, network: Network, g: int) -> NearestFold:
    """Find the fold of `model` that is nearest in ratio to the structural strength of group `g`."""
    parameter, actual_strength = f"M{g + 1}{g + 1}", float(network.strengths[g])
    diagram = bifurcation_diagram(model, {parameter: (0, 1)})  # covers all strengths, from 0 to infinity
    fractions = [point.parameters[parameter] for point in diagram.special_points if point.type == "fold"]
    strengths = [fraction / (1 - fraction) for fraction in fractions if 0 < fraction < 1]
    if not strengths:
        return NearestFold(network.group_names[g], None, None, diagram.complete)
    reference = min(max(actual_strength, min(strengths)), max(strengths))  # finite and positive
    nearest = min(strengths, key=lambda strength: abs(math.log(strength / reference)))
    factor = nearest / actual_strength if 0 < actual_strength < math.inf else None
    return NearestFold(network.group_names[g], nearest, factor, diagram.complete)
