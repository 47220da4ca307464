"""Plots of limit cycles, their periods and their Floquet multipliers."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
import figures

BAUTIN = dynsys.Model(
    {"x": "(p + s - s^2)*x - y", "y": "(p + s - s^2)*y + x"},
    {"p": -0.16},
    dict.fromkeys("xy", (-2, 2)),
    definitions={"s": "x^2 + y^2"},
)


@pytest.fixture(scope="module")
def diagram():
    return dynsys.bifurcation_diagram(BAUTIN, {"p": (-1, 1)}, cycles=True)


def render_plot(result, **options):
    figure = Figure(layout="constrained")
    ax = figures.plot(result, figure.add_subplot(), **options)
    FigureCanvasAgg(figure).draw()
    return ax


def test_stable_cycles_are_solid_and_unstable_cycles_dashed(diagram):
    lines = [line for line in render_plot(diagram).lines if line.get_color() == figures.style.BLUE]
    assert len(lines) == 4
    for line in lines:
        is_outer_cycle = np.abs(line.get_ydata()).mean() ** 2 > 0.5
        assert (line.get_linestyle() == "-") == is_outer_cycle


def test_period_plot_shows_exact_period(diagram):
    periods = np.concatenate([line.get_ydata() for line in render_plot(diagram, show="period").lines])
    assert periods == pytest.approx(2 * np.pi)


def test_multiplier_plot_shows_nontrivial_floquet_multipliers(diagram):
    (cycle,) = diagram.cycles_at(0.11)  # At p = 0.11, the cycle has s = 1.1.
    (markers,) = render_plot(cycle, show="multipliers").collections
    assert markers.get_offsets().tolist() == [[pytest.approx(np.exp(-5.28 * np.pi), rel=1e-4), 0]]
    (markers,) = render_plot(diagram, show="multipliers").collections
    assert len(markers.get_offsets()) == len(diagram.cycles[0])


def test_single_cycle_is_plotted_over_one_period(diagram):
    ax = render_plot(diagram.cycles[0][-1])
    assert (len(ax.lines), ax.get_xlim()) == (2, (0, pytest.approx(2 * np.pi)))


@pytest.mark.parametrize("show", ["period", "multipliers"])
def test_diagram_without_cycles_shows_notice(show):
    empty_diagram = dynsys.bifurcation_diagram(BAUTIN, {"p": (-2, -1)}, cycles=True)
    assert "no cycles found" in [text.get_text() for text in render_plot(empty_diagram, show=show).texts]


def test_unknown_show_option_raises_input_error(diagram):
    with pytest.raises(dynsys.InputError, match="multipliers or period"):
        figures.plot(diagram, show="colour")
