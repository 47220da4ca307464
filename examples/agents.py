"""
Agents and their mean field
===========================

Simulate learning agents on a network and compare the outcome with the mean-field prediction.
A minority with low structural strength learns to stay silent.
"""

import matplotlib.pyplot as plt

import dynsys
import figures

game = dynsys.load("social-feedback").with_parameters(gamma=0.5)
run = dynsys.simulate_agents(game, rounds=4000, seed=1)

minority, majority = run.groups
if run.prediction:
    print(f"The mean field predicts: {run.prediction.regime}. The agents reach: {run.outcome}.")
print(f"The minority speaks {minority.expression_rate:.0%} of the time.")
print(f"The majority speaks {majority.expression_rate:.0%} of the time.")

figures.plot(run)
plt.show()
