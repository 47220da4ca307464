"""
Recovering an influence network
===============================

Simulate opinions on a network with known influence weights, then estimate those weights from the
opinions.
"""

import matplotlib.pyplot as plt
import numpy as np

import dynsys
import figures
from dynsys.influence import synthetic

# Each of 60 users follows four others. Only the first followee has a nonzero weight.
rng = np.random.default_rng(0)
followees = synthetic.random_followees(60, 4, rng)
true_weights = np.array([0.4, 0, 0, 0])
time_series = synthetic.simulate_opinions(followees, true_weights, 0.9, rng, windows=200)
opinions, follows = synthetic.as_tables(time_series, followees)

result = dynsys.fit_influence(opinions, follows)
print(result.verdict)

weights = result.to_frame()
strongest = weights.loc[weights.groupby("user")["weight"].idxmax()]
true_influencers = followees[strongest["user"].astype(int), 0]
is_recovered = (strongest["influencer"].astype(int) == true_influencers).all()
print(f"The largest weights identify the true influencers: {is_recovered}.")

figures.plot(result)
plt.show()
