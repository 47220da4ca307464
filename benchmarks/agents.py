"""Benchmark agent simulations against NDlib, a plain Numba loop and pandas."""

import importlib.util
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from scipy import sparse

import dynsys
from benchmarks.peers.plain_agents import simulate_plain_agents
from benchmarks.timing import BenchmarkRow, Timer, build_timer, check_result, measure_best_times
from dynsys.agents.network import Network

MEAN_DEGREE, COHESION = 20, 3.0
MAX_MEMORY_BYTES = 10**9
# A child's peak memory starts at its parent's, so the command is launched from a small intermediate process.
_PEAK_MEMORY_SCRIPT = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def run_benchmarks() -> list[BenchmarkRow]:
    """Time simulation and input on networks of 10,000 to 1,000,000 agents."""
    if importlib.util.find_spec("ndlib") is None:
        raise SystemExit("The benchmarks need NDlib: pip install '.[bench]'.")
    rows = [_compare_with_ndlib(_build_network(10_000))]
    for agent_count, has_target in ((100_000, False), (1_000_000, True)):
        network = _build_network(agent_count)
        network_rows = [_compare_with_plain_loop(network), *_benchmark_csv_input(network)]
        rows += network_rows if has_target else [row._replace(target=None) for row in network_rows]
    return rows


def _build_network(agent_count: int) -> Network:
    """Build a network of two equal groups that both speak, with the agents shuffled as in real data."""
    link_probabilities = np.array([[COHESION, 1], [1, COHESION]]) / (COHESION + 1) * MEAN_DEGREE / (agent_count / 2)
    block_network = dynsys.block_model([agent_count // 2] * 2, link_probabilities)
    permutation = np.random.default_rng(0).permutation(agent_count)
    return dynsys.read_network(block_network.ties[permutation][:, permutation], block_network.groups[permutation])


def _compare_with_ndlib(network: Network) -> BenchmarkRow:
    """Time one round on `network` against as many pairwise updates in NDlib."""
    import networkx
    from ndlib.models import ModelConfig, opinions

    model = opinions.AlgorithmicBiasModel(networkx.Graph(zip(*network.ties.nonzero(), strict=True)))
    configuration = ModelConfig.Configuration()
    configuration.add_model_parameter("epsilon", 0.32)
    configuration.add_model_parameter("gamma", 0)
    model.set_initial_status(configuration)
    model.iteration()  # the first iteration only reports the initial state
    initial_variance = np.var(list(model.status.values()))
    round_count = 100
    seconds, baseline_seconds = measure_best_times(
        build_timer(partial(dynsys.simulate_agents, network, rounds=round_count)),
        build_timer(partial(model.iteration, node_status=False)),  # one pairwise update for each node
        pass_count=3,
        repeat_count=1,
    )
    check_result(bool(np.var(list(model.status.values())) < initial_variance), "NDlib's opinions to converge")
    return BenchmarkRow(
        f"a round of {len(network):,} agents", seconds / round_count, "NDlib", baseline_seconds, 1 / 500
    )


def _compare_with_plain_loop(network: Network) -> BenchmarkRow:
    """Time 30 rounds on `network` against a plain Numba loop of the same rule."""
    round_count = 30
    simulate = partial(dynsys.simulate_agents, network, rounds=round_count)
    simulate_baseline = partial(simulate_plain_agents, network, round_count)
    # The values' standard deviation is below 0.2, so the tolerance is over ten standard errors of the difference.
    is_close = abs(simulate().values.mean() - simulate_baseline().mean()) < 3 / len(network) ** 0.5
    check_result(is_close, "the same mean value from the plain loop")
    seconds, baseline_seconds = measure_best_times(
        build_timer(simulate), build_timer(simulate_baseline), pass_count=3, repeat_count=1
    )
    return BenchmarkRow(
        f"{round_count} rounds of {len(network):,} agents", seconds, "plain Numba", baseline_seconds, 1 / 2
    )


def _benchmark_csv_input(network: Network) -> list[BenchmarkRow]:
    """Time reading `network` from CSV files, and the whole `agents` command, against pandas."""
    with tempfile.TemporaryDirectory() as directory:
        edges_path, nodes_path = Path(directory, "edges.csv"), Path(directory, "nodes.csv")
        endpoints = np.column_stack(sparse.triu(network.ties).nonzero())
        endpoints = endpoints[np.random.default_rng(0).permutation(len(endpoints))]
        pandas.DataFrame(endpoints, columns=["source", "target"]).to_csv(edges_path, index=False)
        pandas.DataFrame({"group": network.groups}).to_csv(nodes_path, index_label="id")

        def read_with_pandas() -> Any:
            """Read the edge list into a symmetric sparse adjacency matrix."""
            pairs = pandas.read_csv(edges_path).to_numpy(np.int32).T
            shape = network.ties.shape
            adjacency = sparse.coo_array((np.ones(len(endpoints), bool), (pairs[0], pairs[1])), shape).tocsr()
            return adjacency + adjacency.T

        read_with_dynsys = partial(dynsys.read_network, edges_path, nodes_path)
        check_result((read_with_pandas() != read_with_dynsys().ties).nnz == 0, "the same edges from pandas")
        read_seconds, baseline_seconds, command_seconds = measure_best_times(
            build_timer(read_with_dynsys),
            build_timer(read_with_pandas),
            _build_command_timer(edges_path, nodes_path),
            pass_count=2,
            repeat_count=1,
        )
    baseline = "read_csv and csr_array"
    return [
        BenchmarkRow(f"reading {len(endpoints):,} edges", read_seconds, baseline, baseline_seconds, 2),
        BenchmarkRow(
            f"dynsys agents, 30 rounds, {len(endpoints):,} edges", command_seconds, baseline, baseline_seconds
        ),
    ]


def _build_command_timer(edges_path: Path, nodes_path: Path) -> Timer:
    """Return a timer of `dynsys agents` on the given CSV files."""
    arguments = ["-m", "dynsys_cli", "agents", str(edges_path), "--groups", str(nodes_path), "--rounds", "30"]

    def run_command() -> None:
        """Run the command and check its regime and peak memory."""
        process = subprocess.run(
            [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, sys.executable, *arguments], capture_output=True, text=True
        )
        check_result("coexistence" in process.stdout, f"coexistence, but stderr was: {process.stderr}")
        peak_bytes = int(process.stderr.split()[-1]) * (1 if sys.platform == "darwin" else 1024)
        print(f"  peak memory of the command: {peak_bytes / 1e6:.0f} MB", file=sys.stderr)
        check_result(peak_bytes < MAX_MEMORY_BYTES, "under 1 GB of memory")

    return build_timer(run_command)
