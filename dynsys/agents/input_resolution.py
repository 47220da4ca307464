"""Resolution of the `network` and `game` arguments of the agent simulations."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np

from dynsys.agents.agent_parameters import AgentParameters
from dynsys.agents.block_model import block_model
from dynsys.agents.game_parameters import PER_GROUP_PARAMETERS, get_block_parameters, get_game_parameters
from dynsys.agents.network import Network
from dynsys.agents.network_reader import read_network
from dynsys.formats.catalog import built_in_models, load
from dynsys.model import Model
from dynsys.social_feedback import by_strength
from dynsys.social_feedback.group_game import GroupGame
from dynsys.support.errors import ArgumentName, InputError

GameSource = Model | str | os.PathLike[str] | None


def is_game_source(source: object) -> bool:
    """Return whether `source` is a Model, the name of a built-in model, or the path of a TOML file."""
    if isinstance(source, str | os.PathLike):
        return source in built_in_models() or Path(source).suffix.lower() == ".toml"
    return isinstance(source, Model)


def is_learning_parameter(game: Model, parameter: str) -> bool:
    """Return whether `parameter` is beta, a cost or a reward of `game`, or one of these depends on it."""
    return not get_affected_parameters(game, parameter).isdisjoint(PER_GROUP_PARAMETERS)


def get_affected_parameters(game: Model, parameter: str) -> set[str]:
    """Return the names of `parameter` and of its transitive dependents, without group numbers (c for c2)."""
    dependents = [name for name, expression in game.ties.items() if parameter in map(str, expression.free_symbols)]
    return {parameter.rstrip("0123456789")}.union(*(get_affected_parameters(game, name) for name in dependents))


def resolve_inputs(
    source: Any, groups: Any, game: GameSource, directed: bool, group_column: str | None, parameters: AgentParameters
) -> tuple[Network | None, Model]:
    """Return the network and the game. The network is None if `source` is a game, from which it is to be sampled."""
    if (is_game_source(source) or isinstance(source, Network)) and (groups is not None or group_column or directed):
        raise InputError("A game or a Network already defines its groups and the direction of its edges.")
    if is_game_source(source):
        if game is not None:
            raise InputError("The network argument is already a game, so omit ", ArgumentName("game"), ".")
        return None, _load_game(source)
    model = _load_game(game)  # before the network, which is slow to read
    if not isinstance(source, Network):
        attributes = parameters.get_attribute_names()
        source = read_network(source, groups, directed=directed, group_column=group_column, attributes=attributes)
    return _align_groups(source, model), model


def _align_groups(network: Network, game: Model) -> Network:
    """Return `network` with the group spelling and order of `game`, so that c1 refers to the same group in both."""
    if not isinstance(game.origin, GroupGame):
        return network
    game_names = game.origin.names
    spellings = {name.casefold(): name for name in game_names}
    names = [name if name in game_names else spellings.get(name.casefold(), name) for name in network.group_names]
    ordered_names = tuple(name for name in game_names if name in names)
    if ordered_names == network.group_names or len(ordered_names) < len(names):
        return network
    new_indices = np.array([ordered_names.index(name) for name in names], np.int32)
    return dataclasses.replace(network, groups=new_indices[network.groups], group_names=ordered_names)


def sample_game_network(game: Model, rng: np.random.Generator) -> Network:
    """Sample a network from the block model of `game`."""
    return block_model(*get_block_parameters(game), rng, get_game_parameters(game).names)


def _load_game(game: GameSource) -> Model:
    """Return `game` as a Model, loading it if necessary. None means the paper's game."""
    if game is None:
        return by_strength()
    return game if isinstance(game, Model) else load(game)
