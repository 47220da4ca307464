"""A single run of the agent simulation."""

from typing import Any

import numpy as np

from dynsys.agents.agent_parameters import AgentParameter, AgentParameters
from dynsys.agents.game_parameters import get_game_parameters
from dynsys.agents.input_resolution import GameSource, resolve_inputs, sample_game_network
from dynsys.agents.population import Population, create_rng
from dynsys.agents.result import Agents, Course
from dynsys.support.progress import ProgressLogger
from dynsys.support.read_only import make_read_only
from dynsys.support.validation import validate_integer

DEFAULT_ROUNDS = 1000
_SNAPSHOT_COUNT = 500  # rows of the time series after the initial state


def simulate_agents(
    network: Any,
    groups: Any = None,
    *,
    rounds: int = DEFAULT_ROUNDS,
    seed: int = 0,
    game: GameSource = None,
    directed: bool = False,
    group_column: str | None = None,
    learning_rate: AgentParameter = None,
    beta: AgentParameter = None,
    cost: AgentParameter = None,
    first_value: AgentParameter = None,
    everyone_learns: bool = False,
) -> Agents:
    """Simulate agents who learn from their neighbors' responses whether to express their opinion.

    In one interaction, a random agent speaks with probability p = 1/(1 + exp(-beta Q)). A neighbor, drawn by edge
    weight, answers with its own probability. The speaker then moves its value Q toward the reward less the cost.

    Parameters
    ----------
    network : Network, Model, str, path-like, DataFrame, sparse array or NetworkX graph
        A `Network`, any input of `read_network`, or a game (a model, a built-in name or a TOML file) from whose block
        model the network is sampled.
    groups : str, path-like, DataFrame, mapping or sequence, optional
        The group of each node, as for `read_network`.
    rounds : int, default 1000
        The number of interactions per agent.
    seed : int, default 0
        The random seed, which also determines a sampled network.
    game : Model, str or path-like, optional
        The rewards, opinions, beta and costs on a given network. The default is the paper's game.
    directed : bool, default False
        Whether only the target of an edge answers its source.
    group_column : str, optional
        The column of `groups` that holds the group, if it has none of the usual names.
    learning_rate : float, mapping, sequence or str, optional
        The step size of the update, from 0 to 1; by default 0.05. This and the next three arguments accept a number, a
        mapping or sequence by group or by agent, or the name of a column of `groups`.
    beta : float, mapping, sequence or str, optional
        The inverse temperature, at least 0; by default the game's.
    cost : float, mapping, sequence or str, optional
        The cost of speaking; by default the game's.
    first_value : float, mapping, sequence or str, optional
        The initial value Q; by default 0.
    everyone_learns : bool, default False
        Whether silent agents also learn, from the reward that speaking would have earned.

    Returns
    -------
    Agents
        The time series of the group means, the final agent states, and the mean field of the network.

    Raises
    ------
    InputError
        If an argument is invalid, the network cannot be read, or the game lacks one of the network's groups.

    Examples
    --------
    In a single group, every answer is an agreement, so the values converge to its reward of 1.

    >>> import dynsys
    >>> run = dynsys.simulate_agents(dynsys.block_model([20], [[1]]), beta=20, rounds=1000)
    >>> round(run.groups[0].value, 2)
    1.0
    """
    rounds, seed = validate_integer(rounds, "rounds", 1), validate_integer(seed, "seed", 0)
    agent_parameters = AgentParameters(learning_rate, beta, cost, first_value)
    resolved_network, model = resolve_inputs(network, groups, game, directed, group_column, agent_parameters)
    rng = create_rng(seed)
    resolved_network = sample_game_network(model, rng) if resolved_network is None else resolved_network
    game_parameters = get_game_parameters(model, resolved_network.group_names)
    agent_arrays = agent_parameters.to_agent_arrays(resolved_network, game_parameters)
    population = Population(resolved_network, game_parameters, agent_arrays, everyone_learns, rng)

    recorded_rounds = np.array(sorted({rounds * k // _SNAPSHOT_COUNT for k in range(_SNAPSHOT_COUNT + 1)}), np.int64)
    report_progress, half_rounds = ProgressLogger("Agents", rounds * len(resolved_network)).add_completed, rounds // 2
    first_half = population.run_rounds(recorded_rounds[recorded_rounds <= half_rounds], report_progress)
    population.state.response_counts[:] = 0  # the first half is mostly transient
    second_half = population.run_rounds(recorded_rounds[recorded_rounds > half_rounds] - half_rounds, report_progress)

    agents = population.state.agents
    time_series = Course(recorded_rounds, *np.concatenate([first_half, second_half]).swapaxes(0, 1).copy())
    final_arrays = agents["value"].copy(), agents["expression_rate"].copy(), population.state.response_counts
    make_read_only(*time_series, *final_arrays)
    traits = {name: agent_arrays[name] for name in ("beta", "cost")}
    return Agents(resolved_network, game_parameters, traits, seed, bool(everyone_learns), time_series, *final_arrays)
