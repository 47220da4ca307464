"""Repeated agent simulations, over random seeds and the values of one parameter."""

import math
import threading
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from continuation.jit.arrays import Floats
from dynsys.agents.agent_parameters import AgentParameter, AgentParameters
from dynsys.agents.block_model import block_model
from dynsys.agents.ensemble_result import Ensemble
from dynsys.agents.game_parameters import GameParameters, get_block_parameters, get_game_parameters
from dynsys.agents.input_resolution import GameSource, resolve_inputs
from dynsys.agents.network import Network
from dynsys.agents.parameter_sweep import build_sweep_models
from dynsys.agents.population import Population, create_rng
from dynsys.agents.simulation import DEFAULT_ROUNDS
from dynsys.diagrams.bifurcation import bifurcation_diagram
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.parallel import run_tasks
from dynsys.support.read_only import make_read_only
from dynsys.support.validation import validate_integer

_TARGET_TASK_COUNT = 256  # enough for many workers, but few enough that the network is not sent once per run
_INITIAL_RATE_RANGE = (0.05, 0.95)  # a group with a lower initial expression rate rarely speaks, so rarely learns
_MAX_RUNS = 10_000_000


class _EnsembleTask(NamedTuple):
    """A picklable unit of work: the runs `run_indices` at the parameter value `point_index`."""

    network_source: Network | tuple[Floats, Floats]  # or the sizes and links of a block model
    game_parameters: GameParameters
    agent_parameters: AgentParameters
    everyone_learns: bool
    random_start: bool
    rounds: int
    seed: int
    point_index: int
    run_indices: range


def simulate_ensemble(
    network: Any,
    groups: Any = None,
    *,
    vary: Mapping[str, tuple[float, float]] | None = None,
    points: int = 12,
    runs: int = 40,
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
    random_start: bool = False,
    executor: Executor | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Ensemble:
    """Repeat the agent simulation, and count how often each outcome occurs.

    The result does not depend on `executor`, `workers` or `cluster`, of which at most one may be given.

    Parameters
    ----------
    network : Network, Model, str, path-like, DataFrame, sparse array or NetworkX graph
        As for `simulate_agents`. A game samples a new network for each run.
    groups : str, path-like, DataFrame, mapping or sequence, optional
        The group of each node, as for `read_network`.
    vary : mapping of str to (float, float), optional
        One parameter of the game and its range. On a given network, it must be beta, a cost, a reward, or a parameter
        on which one of these depends.
    points : int, default 12
        The number of evenly spaced values in the range of `vary`, at least 2.
    runs : int, default 40
        The number of runs at each parameter value.
    rounds : int, default 1000
        The number of interactions per agent in each run.
    seed : int, default 0
        The seed from which each run derives an independent random stream.
    game : Model, str or path-like, optional
        The game to play on a given network. The default is the paper's game.
    directed : bool, default False
        Whether only the target of an edge answers its source.
    group_column : str, optional
        The column of `groups` that holds the group, if it has none of the usual names.
    learning_rate, beta, cost, first_value : float, mapping, sequence or str, optional
        The agents' parameters, as for `simulate_agents`.
    everyone_learns : bool, default False
        Whether silent agents also learn, from the reward that speaking would have earned.
    random_start : bool, default False
        Whether each run draws each group's initial expression rate uniformly from 5% to 95%.
    executor : concurrent.futures.Executor, optional
        The executor that runs the tasks.
    workers : int, optional
        The number of threads. The default is one per core.
    cluster : str, optional
        The address of a Dask scheduler.

    Returns
    -------
    Ensemble
        The final group means of every run, and the frequency of each outcome.

    Raises
    ------
    InputError
        If an argument is invalid, `first_value` is combined with `random_start`, a parameter is both given and varied,
        or there are more than 10,000,000 runs in total.

    Examples
    --------
    A cost of 2 exceeds every reward, so all groups fall silent in every run.

    >>> import dynsys
    >>> network = dynsys.block_model([5, 5], [[1, 1], [1, 1]])
    >>> ensemble = dynsys.simulate_ensemble(network, runs=4, rounds=200, cost=2)
    >>> [(frequency.runs, frequency.share) for frequency in ensemble.frequencies]
    [(4, 1.0)]
    """
    rounds, seed = validate_integer(rounds, "rounds", 1), validate_integer(seed, "seed", 0)
    runs, points = validate_integer(runs, "runs", 1), validate_integer(points, "points", 2)
    if runs * (points if vary else 1) > _MAX_RUNS:
        raise InputError(f"An ensemble has at most {_MAX_RUNS:,} runs over all its points.")
    if random_start and first_value is not None:
        raise InputError("Give ", ArgumentName("first_value"), " or ", ArgumentName("random_start"), ", not both.")
    agent_parameters = AgentParameters(learning_rate, beta, cost, first_value)
    resolved_network, model = resolve_inputs(network, groups, game, directed, group_column, agent_parameters)
    group_names = get_game_parameters(model).names if resolved_network is None else resolved_network.group_names
    diagram, values, models = None, np.empty(0), [model]
    if vary:
        model, mean_field = build_sweep_models(model, resolved_network, agent_parameters, vary)
        diagram = bifurcation_diagram(mean_field, vary)
        values = np.linspace(*diagram.range, points)
        models = [model.with_parameters(**{diagram.parameter: x}) for x in values.tolist()]

    runs_per_task = math.ceil(runs * len(models) / _TARGET_TASK_COUNT)
    tasks = []
    for point_index, point_model in enumerate(models):
        source = resolved_network or get_block_parameters(point_model)
        inputs = (source, get_game_parameters(point_model, group_names), agent_parameters, everyone_learns)
        for start in range(0, runs, runs_per_task):
            run_indices = range(runs)[start : start + runs_per_task]
            tasks.append(_EnsembleTask(*inputs, random_start, rounds, seed, point_index, run_indices))
    final_means = np.concatenate(run_tasks(_run_task, tasks, "Ensemble", workers, executor, cluster))
    final_means = final_means.reshape(len(models), runs, 2, len(group_names))
    make_read_only(final_means, values)
    notes = resolved_network.notes if resolved_network else ()
    return Ensemble(group_names, diagram, values, rounds, seed, final_means[:, :, 0], final_means[:, :, 1], notes)


def _run_task(task: _EnsembleTask, stop_event: threading.Event | None) -> Floats:
    """Return the final group means of each run of `task`, with shape (runs, 2, groups): values, then expression rates.

    A run's random stream depends only on the seed and on its indices in the ensemble.
    """
    game_parameters, final_means = task.game_parameters, []

    def is_stopped(interaction_count: int = 0) -> bool:
        return stop_event is not None and stop_event.is_set()

    for run in task.run_indices:
        rng = create_rng(task.seed, task.point_index, run)
        network = task.network_source
        if not isinstance(network, Network):
            network = block_model(*network, rng, game_parameters.names)
        agent_arrays = task.agent_parameters.to_agent_arrays(network, game_parameters)
        if task.random_start:
            log_odds = logit(rng.uniform(*_INITIAL_RATE_RANGE, len(game_parameters.names)))[network.groups]
            agent_arrays["first_value"] = log_odds / np.maximum(agent_arrays["beta"], 1)  # equation 3, inverted
        population = Population(network, game_parameters, agent_arrays, task.everyone_learns, rng)
        final_means.append(population.run_rounds(np.array([task.rounds], np.int64), is_stopped)[0])
        if is_stopped():
            break
    return np.array(final_means)
