"""Measure the convergence of the agents to the mean field; run with `python -m benchmarks.convergence`."""

import numpy as np
from scipy.special import expit

import dynsys
from dynsys.results.base import build_table
from dynsys_cli.tables import print_tables

SIZES_AND_RATES = ((100, 0.08), (400, 0.02), (1600, 0.005))  # the minority's size, and the learning rate
OFFSET = 0.1  # of the initial values from the equilibrium
SEED_COUNT = 2


def measure_distance(game: dynsys.Model, state: list[float], learning_rate: float, seed: int) -> float:
    """Simulate from near the equilibrium `state` and return the maximum norm of the final deviation from it."""
    initial_values = np.add(state, OFFSET)
    # The duration is rounds times learning rate. A group's convergence time is inverse to its probability of speaking.
    duration = max(40, 4 / expit(game.parameters["beta"] * min(state)))
    result = dynsys.simulate_agents(
        game, rounds=round(duration / learning_rate), seed=seed, learning_rate=learning_rate, first_value=initial_values
    )
    return float(np.abs(result.course.value[-1] - state).max())


def main() -> None:
    """Print the mean distance for each stable equilibrium and network size."""
    records = []
    for gamma in (0.5, 2, 4):
        model = dynsys.load("social-feedback-groups").with_parameters(gamma=gamma, delta=2)
        for point in (point for point in dynsys.find_equilibria(model) if point.stable):
            record = {"gamma": f"{gamma:g}", "state": model.regime_label([point.indicators])}
            for minority_size, learning_rate in SIZES_AND_RATES:
                game, state = model.with_parameters(N1=minority_size, N2=2 * minority_size), [*point.state.values()]
                mean_distance = np.mean(
                    [measure_distance(game, state, learning_rate, seed) for seed in range(SEED_COUNT)]
                )
                record[f"{3 * minority_size} agents, {learning_rate}"] = f"{mean_distance:.3f}"
            records.append(record)
    print_tables([build_table("Distance from the stable equilibrium", records)])


if __name__ == "__main__":
    main()
