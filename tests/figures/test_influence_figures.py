"""Plots of measured opinions and fitted influence weights."""

import numpy as np
from matplotlib.figure import Figure

import dynsys
import figures
from dynsys.influence.synthetic import simulate_posts


def test_opinions_and_weights_plot_with_invalid_mathtext_names(tmp_path):
    posts, vectors, follows = simulate_posts()
    format_name = r"$\bad{}$".format
    opinions = dynsys.measure_opinions(posts.assign(user=posts.user.map(format_name)), vectors=vectors)
    result = dynsys.fit_influence(opinions, follows.map(format_name))
    lines = figures.plot(opinions, Figure().add_subplot()).lines
    assert {tuple(line.get_ydata()) for line in lines} == set(map(tuple, opinions.panel.values))
    ax = figures.plot(result, Figure().add_subplot())
    _, follower, followee = result.network
    assert np.array_equal(ax.images[0].get_array()[follower, followee], result.fit.edges[:, 0])
    assert figures.save(ax, tmp_path / "weights.svg").exists()
