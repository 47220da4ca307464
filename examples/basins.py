"""
Basins of a double well
=======================

Compute the basins of attraction and the basin fractions of a damped particle in a double-well
potential.
"""

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.Model(
    equations={"x": "v", "v": "x - x^3 - friction*v"},
    parameters={"friction": 0.25},
    bounds={"x": (-2.5, 2.5), "v": (-2, 2)},
    name="double well",
)
result = dynsys.basins(model)

for basin in result.basins:
    if equilibrium := basin.destination.equilibrium:
        well = "left" if equilibrium.state["x"] < 0 else "right"
        print(f"{basin.share:.0%} of the initial conditions converge to the {well} well.")

figures.plot(result)
plt.show()
