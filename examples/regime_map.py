"""
Cusp in the spruce budworm model
================================

Compute a regime map, which is a two-parameter bifurcation diagram. Two fold curves bound the
bistable region and meet at a cusp.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import dynsys
import figures

model = dynsys.load(Path(sys.argv[0]).with_name("budworm.toml"))  # next to this script
regime_map = dynsys.regime_map(model, {"k": (3, 20), "r": (0.1, 0.8)})

(cusp,) = regime_map.special_points
print("The fold curves meet at k = {k:.6f} and r = {r:.6f}.".format(**cusp.parameters))

figures.plot(regime_map)
plt.show()
