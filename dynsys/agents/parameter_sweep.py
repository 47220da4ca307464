"""The models of an ensemble that varies one parameter, with all dependent parameters preserved."""

from collections.abc import Mapping
from typing import Any

from dynsys.agents.agent_parameters import AgentParameters
from dynsys.agents.game_parameters import get_game_parameters
from dynsys.agents.input_resolution import get_affected_parameters, is_learning_parameter, sample_game_network
from dynsys.agents.mean_field import apply_group_values, get_mixing_parameters, get_unsupported_reason, is_uniform
from dynsys.agents.network import Network
from dynsys.agents.population import create_rng
from dynsys.model import Model
from dynsys.social_feedback.game import STRENGTH_NAMES
from dynsys.social_feedback.group_game import PAPER_REWARDS, RESPONSES, GroupGame, MixingMatrixGame
from dynsys.support.errors import ArgumentName, InputError
from dynsys.symbolic.parser import Source

_MEAN_FIELD_NAMES = {"beta": "beta", "cost": "c"}  # argument name -> parameter of the mean field


def build_sweep_models(
    game: Model, network: Network | None, agent_parameters: AgentParameters, vary: Any
) -> tuple[Model, Model]:
    """Return the model that supplies the agents' parameters at each value of `vary`, and the model of the diagram.

    They differ if `agent_parameters` overrides beta or the cost, whose group means then enter the second model.
    """
    if not isinstance(vary, Mapping) or len(vary) != 1:
        raise InputError(ArgumentName("vary"), " must give exactly one parameter and its range.")
    name = str(next(iter(vary)))
    supplied = [argument for argument in _MEAN_FIELD_NAMES if getattr(agent_parameters, argument) is not None]
    for argument in supplied:
        if _MEAN_FIELD_NAMES[argument] in get_affected_parameters(game, name):
            raise InputError(ArgumentName(argument), " cannot be both given and varied.")
    if network is not None:
        game = _adapt_to_network(game, network, name)
    if not supplied:
        return game, game
    sample = network or sample_game_network(game, create_rng(0))
    agent_arrays = agent_parameters.to_agent_arrays(sample, get_game_parameters(game, sample.group_names))
    means = {_MEAN_FIELD_NAMES[argument]: sample.group_means(agent_arrays[argument]) for argument in supplied}
    mean_field = game
    if not isinstance(game.origin, GroupGame) and not all(map(is_uniform, means.values())):
        # The paper's model shares beta and c, so use the equivalent mixing-matrix model, which has them per group.
        mixing_parameters: dict[str, Source] = {"w12": 1, "w21": 1}
        for g, strength in enumerate(STRENGTH_NAMES, 1):
            mixing_parameters[f"M{g}{g}"] = f"{strength}/(1 + {strength})"
        mean_field = _build_mixing_model(game, sample.group_names, mixing_parameters, list(game.parameters))
    return game, apply_group_values(mean_field, means)


def _adapt_to_network(game: Model, network: Network, varied_parameter: str) -> Model:
    """Return `game` with the mixing matrix of `network`, or raise InputError if `varied_parameter` cannot vary."""
    if reason := get_unsupported_reason(network):
        raise InputError(f"{reason} Therefore no parameter can be varied.")
    if not is_learning_parameter(game, varied_parameter):
        raise InputError(
            "On a given network, only beta, c and the rewards can vary, or a parameter that they "
            f"depend on, not '{varied_parameter}'."
        )
    names = get_game_parameters(game, network.group_names).names
    if isinstance(game.origin, GroupGame) and names != game.origin.names[: len(names)]:
        missing_group = next(name for name in game.origin.names if name not in names)
        raise InputError(
            f"The network lacks the game's group {missing_group}, so the two number their groups "
            "differently. List that group last in the game, or leave it out."
        )
    retained_names = [name for name in game.parameters if is_learning_parameter(game, name)]
    return _build_mixing_model(game, names, get_mixing_parameters(network), retained_names)


def _build_mixing_model(
    game: Model, names: tuple[str, ...], mixing_parameters: Mapping[str, Source], retained_names: list[str]
) -> Model:
    """Build the mean field of `game` with `mixing_parameters`, and with its own parameters in `retained_names`."""
    reward_groups = [g for g in range(len(names)) if f"{RESPONSES[0]}{g + 1}" in game.parameters]
    mixing_game = MixingMatrixGame(names, get_game_parameters(game, names).opinions, reward_groups)
    values = {name: game.ties.get(name, game.parameters[name]) for name in retained_names}
    values |= {name: reward for name, reward in PAPER_REWARDS.items() if name not in values}
    return Model(**mixing_game.build_model_arguments(values | dict(mixing_parameters)), name="mean field")
