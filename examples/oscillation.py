"""
Hopf bifurcation in the Brusselator
===================================

Load a model from a file, locate its Hopf point, and simulate the limit cycle beyond it.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.load(Path(sys.argv[0]).with_name("brusselator.toml"))  # next to this script
(hopf,) = dynsys.bifurcation_diagram(model, {"b": (0.5, 4)}).special_points
print(f"The Hopf point is at b = {hopf.parameters['b']:.6f}.")

oscillating_model = model.with_parameters(b=hopf.parameters["b"] + 1)
initial_condition = {"x": 1.0, "y": 2.5}
figures.plot(dynsys.simulate(oscillating_model, initial_condition, duration=40))

# %%
# In the phase plane, the same trajectory converges to the limit cycle.

figures.plot(dynsys.phase_portrait(oscillating_model, starts=[initial_condition]))
plt.show()
