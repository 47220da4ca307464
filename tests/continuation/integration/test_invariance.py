"""Detection of sets of states that remain 0."""

import numpy as np

from continuation.integration.invariance import measure_rhs_at_zero, sample_states


def test_exposed_and_infected_remain_zero_only_together():
    def evaluate_rates(states):
        susceptible, exposed, infected = states.T
        infections = susceptible * infected
        return np.column_stack([1 - infections, infections - exposed, exposed - infected])

    samples = sample_states(np.zeros(3), np.ones(3), 4)
    joint_rates = measure_rhs_at_zero(evaluate_rates, samples, np.array([False, True, True]))
    infected_only_rates = measure_rhs_at_zero(evaluate_rates, samples, np.array([False, False, True]))
    assert joint_rates.tolist() == [1, 0, 0]
    assert infected_only_rates[2] > 0
