"""Plots of agent simulations and ensembles."""

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
import figures


def render_plot(result, **options):
    figure = Figure(layout="constrained")
    ax = figures.plot(result, figure.add_subplot(), **options)
    FigureCanvasAgg(figure).draw()
    return ax


def get_y_data(ax):
    return [list(line.get_ydata()) for line in ax.lines]


def test_group_time_series_are_plotted_with_stable_equilibria():
    network = dynsys.block_model([6, 6], [[1, 1], [1, 1]], names=["$\\no{$", "_b"])
    simulation = dynsys.simulate_agents(network, rounds=20)
    y_data = get_y_data(render_plot(simulation))
    assert all(series in y_data for series in simulation.course.value.T.tolist())
    for equilibrium in simulation.prediction.equilibria:
        assert ([equilibrium.state["Q1"]] * 2 in y_data) == equilibrium.stable
    assert simulation.course.value[:, 0].tolist() not in get_y_data(render_plot(simulation, states="Q2"))


def test_ensemble_plot_shows_final_values_and_outcome_fractions():
    options = {"runs": 5, "rounds": 20, "random_start": True}
    sweep = dynsys.simulate_ensemble("social-feedback", vary={"gamma": (1, 3)}, points=2, **options)
    ax = render_plot(sweep)
    assert sweep.values[:, :, 1].ravel().tolist() in get_y_data(ax)
    fractions = sweep.to_frame().groupby("outcome")["share"].apply(list)
    assert sorted(get_y_data(ax.child_axes[-1])) == sorted(fractions)
    ensemble = dynsys.simulate_ensemble("social-feedback", **options)
    assert [bar.get_width() for bar in render_plot(ensemble).patches] == [
        frequency.share for frequency in ensemble.frequencies
    ]
