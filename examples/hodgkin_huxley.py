"""
Cycles of the Hodgkin-Huxley model
==================================

Continue the periodic orbits of the squid axon in the injected current, and find the interval in
which the resting state and repetitive firing are both stable.
"""

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.load("hodgkin-huxley")
diagram = dynsys.bifurcation_diagram(model, {"Iext": (0, 200)}, cycles=True, doublings=0)

bistable = next(regime for regime in diagram.regimes if regime.stable == 2)
print(f"The axon is bistable for currents from {bistable.low:.4f} to {bistable.high:.4f}.")

figures.plot(diagram)

# %%
# The same diagram can show the period of each cycle.

figures.plot(diagram, show="period")

# %%
# ``cycles_at`` returns the periodic orbits at one value of the parameter.

(cycle,) = diagram.cycles_at(20)
print(f"At Iext = 20 the period is {cycle.period:.4f} ms.")
print(f"The peak voltage is {cycle.maximum['V']:.1f} mV.")

figures.plot(cycle, states="V")
plt.show()
