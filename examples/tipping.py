"""
Tipping and hysteresis
======================

Find the critical perturbation of each stable state of the spruce budworm model, and the hysteresis
loop as the growth rate varies.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.load(Path(sys.argv[0]).with_name("budworm.toml"))  # next to this script
result = dynsys.tipping(model, {"r": (0.1, 0.8)})

for state in result.states:
    if perturbation := state.push:
        density = state.attractor.state["n"]
        print(f"At n = {density:.3f} the critical perturbation is {perturbation.change['n']:+.3f}.")

figures.plot(result)
plt.show()
