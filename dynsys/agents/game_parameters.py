"""Numerical parameters of a game, read from its model so that the agents and the mean field use the same values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.social_feedback.derivation import build_game_steps
from dynsys.social_feedback.game import STRENGTH_NAMES
from dynsys.social_feedback.group_game import PAPER_REWARDS, RESPONSES, GroupGame
from dynsys.social_feedback.networks import CROSS_PROBABILITY, GROUP_SIZES
from dynsys.support.errors import InputError, make_name_error

PER_GROUP_PARAMETERS = ("beta", "c", *RESPONSES)  # a group may override these, as c2 overrides c


class GameParameters(NamedTuple):
    """The parameters of a game, by group.

    Attributes
    ----------
    names : tuple of str
        The group names.
    opinions : tuple of str
        Each group's opinion. Groups with equal opinions agree.
    rewards : ndarray, shape (n_groups, 3)
        Each group's reward for silence, agreement and disagreement, before the cost is subtracted.
    beta : ndarray, shape (n_groups,)
        Each group's inverse temperature in the probability of speaking, 1/(1 + exp(-beta Q)).
    cost : ndarray, shape (n_groups,)
        Each group's cost of speaking.

    Examples
    --------
    >>> import dynsys
    >>> parameters = dynsys.simulate_agents("social-feedback", rounds=1).setting
    >>> parameters.beta.tolist(), parameters.rewards[0].tolist()
    ([8.0, 8.0], [0.0, 1.0, -1.0])
    """

    names: tuple[str, ...]
    opinions: tuple[str, ...]
    rewards: Floats
    beta: Floats
    cost: Floats

    def build_reward_table(self) -> Floats:
        """Build the lookup table of the speaker's reward, before the cost is subtracted.

        Returns
        -------
        ndarray, shape (n_groups, n_groups, 2)
            The reward by the speaker's group, the neighbor's group, and whether the neighbor answers (1) or not (0).
        """
        by_response = dict(zip(RESPONSES, self.rewards.T[:, :, None], strict=True))
        has_same_opinion = np.array(self.opinions)[:, None] == np.array(self.opinions)
        answer_rewards = np.where(has_same_opinion, by_response["agreement"], by_response["disagreement"])
        return np.stack(np.broadcast_arrays(by_response["silence"], answer_rewards), axis=-1)


def get_game_parameters(game: Model, names: Sequence[str] | None = None) -> GameParameters:
    """Return the parameters of `game` for the groups `names` (default: its own). The paper's game accepts any."""
    origin, values = _get_group_game(game), game.parameters
    if origin is None:
        names = game_names = opinions = ("group 1", "group 2") if names is None else tuple(names)
    else:
        game_names, opinions = origin.names, tuple(map(str, origin.opinions))
        names = game_names if names is None else names
    for name in names:
        if name not in game_names:
            error = make_name_error("group", name, game_names)
            raise InputError(f"The game '{game.name}' lacks a group of the network. ", *error.args)
    group_indices = [game_names.index(name) for name in names]

    def get_group_values(key: str) -> Floats:
        shared_value = values.get(key, PAPER_REWARDS.get(key))
        return np.array([values.get(f"{key}{g + 1}", shared_value) for g in group_indices], np.float64)

    rewards = np.column_stack([get_group_values(response) for response in RESPONSES])
    opinions = tuple(opinions[g] for g in group_indices)
    return GameParameters(tuple(names), opinions, rewards, get_group_values("beta"), get_group_values("c"))


def get_block_parameters(game: Model) -> tuple[Floats, Floats]:
    """Return the group sizes and the link probabilities of the block model that `game` describes."""
    origin, values = _get_group_game(game), game.parameters
    if origin is not None:
        if "N1" not in values:
            raise InputError(f"The {game.name} has no group sizes, so no network can be sampled. Give a network too.")
        sizes = np.array([values[size.name] for size in origin.sizes])
        return sizes.round(), np.array([[values[q.name] for q in row] for row in origin.links])
    sizes = np.array([values.get(f"N{g + 1}", size) for g, size in enumerate(GROUP_SIZES)]).round()
    links_across = np.array([values.get(name, CROSS_PROBABILITY) for name in ("q12", "q21")])
    # The strengths can be set directly, so solve equation 4 for the link probabilities within the groups.
    strengths = np.array([values[name] for name in STRENGTH_NAMES])
    links_within = strengths * links_across * sizes[::-1] / np.maximum(sizes - 1, 1)
    links = np.array([[links_within[0], links_across[0]], [links_across[1], links_within[1]]])
    return sizes, links / max(1, links.max())


def _get_group_game(game: Model) -> GroupGame | None:
    """Return the `GroupGame` of `game`, or None for the paper's game. Raise InputError for any other model."""
    if not isinstance(game, Model):
        raise InputError(f"Expected a game, not a {type(game).__name__}.")
    if isinstance(game.origin, GroupGame):
        return game.origin
    if game.origin is not build_game_steps:
        raise InputError(f"{game.name} has equations but no [groups], so it cannot drive agents.")
    return None
