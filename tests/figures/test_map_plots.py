"""Plots and animations of regime maps (two-parameter bifurcation diagrams)."""

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import dynsys
import figures

CUSP = dynsys.Model({"x": "p + q*x - r*x^3"}, {"p": 0, "q": 0, "r": 1}, {"x": (-3, 3)})
PARAMETER_RANGES = {"p": (-1, 1), "q": (-1, 1)}


def render_plot(result):
    figure = Figure(figsize=(7.2, 4.6), layout="constrained")
    ax = figures.plot(result, figure.add_subplot())
    FigureCanvasAgg(figure).draw()
    return ax


def test_regime_map_fills_regions_and_labels_special_points():
    ax = render_plot(dynsys.regime_map(CUSP, PARAMETER_RANGES))
    assert len(ax.patches) == 2 and (ax.get_xlabel(), ax.get_ylabel()) == ("p", "q")
    assert sorted(text.get_text() for text in ax.texts) == ["1", "2", "cusp"]
    legend_labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend_labels == ["1: monostable", "2: bistable", "fold"]


def test_map_with_portraits_has_one_portrait_per_region():
    figure = figures.map_with_portraits(dynsys.regime_map(CUSP, PARAMETER_RANGES))
    assert [ax.get_title()[:4] for ax in figure.axes[1:]] == ["1 at", "2 at"]


def test_regime_series_renders_as_panels_or_gif(tmp_path):
    series = dynsys.regime_maps(CUSP, PARAMETER_RANGES, {"r": [1, 2, 3]})
    assert [ax.get_title() for ax in render_plot(series).figure.axes[1:]] == ["r = 1", "r = 2", "r = 3"]
    assert Image.open(figures.animate(series, tmp_path / "maps.gif")).n_frames == 3
    with pytest.raises(dynsys.InputError, match="gif"):
        figures.animate(series, tmp_path / "maps.mp4")
