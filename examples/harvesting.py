"""
Fold in a harvesting model
==========================

Define a model from strings and locate its fold bifurcation. A logistic stock under a constant
harvest collapses at h = r K / 4.
"""

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.Model(
    equations={"stock": "r*stock*(1 - stock/K) - h"},
    parameters={"r": 0.8, "K": 100, "h": 10},
    bounds={"stock": (0, 120)},
    name="harvesting",
)
print(dynsys.find_equilibria(model))

diagram = dynsys.bifurcation_diagram(model, {"h": (1, 30)})
(fold,) = diagram.special_points
print(f"\nThe largest sustainable harvest is {fold.parameters['h']:.6f}.")

figures.plot(diagram)
plt.show()
