"""The mutable state of the agents during one run."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from continuation.jit.arrays import Floats, Integers
from dynsys.agents import kernels
from dynsys.agents.game_parameters import GameParameters
from dynsys.agents.network import Network

_CHUNK_SIZE = 1 << 14  # interactions whose random numbers stay in the CPU cache


class Population:
    """The agents of one run, with their kernel `state` and random stream."""

    def __init__(
        self,
        network: Network,
        game_parameters: GameParameters,
        agent_arrays: Mapping[str, Floats],
        everyone_learns: bool,
        rng: np.random.Generator,
    ) -> None:
        self._network, self._rng = network, rng
        self._uniforms = np.empty((_CHUNK_SIZE, kernels.DRAWS_PER_INTERACTION))
        expression_rates = expit(agent_arrays["beta"] * agent_arrays["first_value"])
        fields: dict[str, NDArray[Any]] = {
            "value": agent_arrays["first_value"],
            "expression_rate": expression_rates,
            **{name: agent_arrays[name] for name in ("learning_rate", "beta", "cost")},
            "first_edge": network.ties.indptr[:-1],
            "degree": np.diff(network.ties.indptr),
            "group": network.groups,
        }
        means = np.array([network.group_means(values) for values in (fields["value"], expression_rates)])
        group_count = len(game_parameters.names)
        self.state = kernels.SimulationState(
            _build_aligned_records(fields, len(network)),
            network.neighbours,
            network.aliases,
            game_parameters.build_reward_table(),
            bool(everyone_learns),
            group_sums=means * network.counts,
            response_counts=np.zeros((group_count, group_count), np.int64),
            pair_buffer=np.empty((3, kernels.BATCH_SIZE), np.int64),
        )

    def run_rounds(self, rounds: Integers, callback: Callable[[int], bool | None]) -> Floats:
        """Continue the run, and return the group means after each of the increasing numbers of `rounds`.

        The result has shape (len(rounds), 2, groups): values, then expression rates. `callback` receives the
        number of interactions after each chunk, and stops the run by returning True.
        """
        checkpoints = rounds * len(self._network)
        history = np.zeros((len(checkpoints), *self.state.group_sums.shape))
        first_checkpoint, total = 0, int(checkpoints[-1])
        for completed in range(0, max(total, 1), _CHUNK_SIZE):
            draws = self._uniforms[: total - completed]
            self._rng.random(out=draws)
            stop = int(checkpoints.searchsorted(completed + len(draws), "right"))
            recorded, first_checkpoint = slice(first_checkpoint, stop), stop
            kernels.run_interactions(self.state, draws, checkpoints[recorded] - completed, history[recorded])
            if callback(len(draws)):
                break
        means = history / self._network.counts
        means[:, 1] = means[:, 1].clip(0, 1)  # running sums accumulate rounding errors
        return means


def create_rng(seed: int, *spawn_key: int) -> np.random.Generator:
    """Create an independent random stream for each `spawn_key` of `seed`, with SFC64, NumPy's fastest generator."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=spawn_key)))


def _build_aligned_records(fields: Mapping[str, NDArray[Any]], agent_count: int) -> NDArray[Any]:
    """Pack `fields` into an array of `agent_count` records of AGENT_DTYPE, aligned to cache lines."""
    record_size = kernels.AGENT_DTYPE.itemsize
    buffer = np.empty((agent_count + 1) * record_size, np.uint8)
    offset = -buffer.ctypes.data % record_size  # so that no agent straddles two cache lines
    records = buffer[offset : offset + agent_count * record_size].view(kernels.AGENT_DTYPE)
    for start in range(0, agent_count, _CHUNK_SIZE):  # each chunk stays in the cache while all fields are written
        for name, values in fields.items():
            records[name][start : start + _CHUNK_SIZE] = values[start : start + _CHUNK_SIZE]
    return records
