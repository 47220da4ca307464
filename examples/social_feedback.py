"""
Regimes of the social feedback model
====================================

Compute every branch of equilibria and every regime as the structural strength of the minority
increases. No initial guess is needed.
"""

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.load("social-feedback").with_parameters(delta=2)
diagram = dynsys.bifurcation_diagram(model, {"gamma": (0.25, 6)})
print(diagram)

figures.plot(diagram)
plt.show()
