"""The figures, data files and HTML page that `write_paper` generates."""

import itertools
import re

import numpy as np
import pandas
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from scipy.special import expit

import dynsys
from dynsys import InputError
from figures.paper import write_paper, writing
from figures.paper.common import FONT_SIZE
from figures.paper.study import run_study
from figures.paper.typeset import render_formula, render_text
from figures.placement import get_text_bbox
from figures.style import use_print_style

pytestmark = pytest.mark.usefixtures("low_resolution_figures")

BETA, COST, DELTA, GAMMA = 9.0, 0.02, 2.5, 3.0


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("paper")
    return output_directory, write_paper(output_directory, {"beta": BETA, "c": COST, "delta": "5/2", "gamma": GAMMA})


def evaluate_right_hand_side(table, gamma, delta):
    """Evaluate equations 5 to 7, as published, at each row of `table`."""
    p1, p2 = expit(BETA * table.Q1), expit(BETA * table.Q2)
    return (
        (gamma * p1 - p2) / (gamma + 1) - COST - table.Q1,
        (delta * p2 - p1) / (delta + 1) - COST - table.Q2,
    )


def test_returned_paths_match_written_files(paper):
    output_directory, paths = paper
    assert set(paths) == {path for path in output_directory.rglob("*") if path.is_file()}
    for number, extension in itertools.product("1234567", ("pdf", "png", "csv")):
        assert output_directory / "social-feedback" / f"figure{number}.{extension}" in paths


def test_minority_loud_fraction_rises_from_zero_to_one(paper):
    fractions = pandas.read_csv(paper[0] / "social-feedback" / "figure7.csv")["minority_loud"]
    # The minority is loud from no initial condition at low cohesion, and from all of them at high cohesion.
    assert (fractions.iloc[0], fractions.iloc[-1]) == (0, 1) and fractions.between(0.1, 0.9).any()


def test_agent_figures_use_parameter_overrides(paper):
    time_series, runs = (pandas.read_csv(paper[0] / "social-feedback" / f"figure{number}.csv") for number in "56")
    assert set(time_series.gamma) == {0.5, GAMMA, 4}
    # Equation 4 for equal groups: a fraction gamma / (gamma + 1) of the edges lies within groups.
    expected = runs.gamma / (runs.gamma + 1)
    np.testing.assert_allclose(runs.share_within_groups_ties, expected, atol=0.05)


def test_pdfs_are_vector_graphics_with_truetype_fonts(paper):
    for pdf in (path.read_bytes() for path in paper[1] if path.match("figure*.pdf")):
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf and b"/Subtype /Image" not in pdf


def test_csv_data_satisfy_published_equations_with_overrides(paper):
    figure1, figure2, figure3, figure4 = (
        pandas.read_csv(paper[0] / "social-feedback" / f"figure{number}.csv") for number in "1234"
    )
    equilibria = figure1[figure1.element == "equilibrium"]
    assert set(equilibria.panel) == set("abc")
    gammas = equilibria.panel.map({"a": 0.5, "b": GAMMA, "c": 4})
    np.testing.assert_allclose(evaluate_right_hand_side(equilibria, gammas, DELTA), 0, atol=1e-8)
    np.testing.assert_allclose(evaluate_right_hand_side(figure2, figure2.gamma, DELTA), 0, atol=1e-8)
    np.testing.assert_allclose(evaluate_right_hand_side(figure3, figure3.gamma, figure3.gamma), 0, atol=1e-8)
    np.testing.assert_allclose(figure4.p, expit(BETA * figure4.Q))


def test_html_page_is_complete_and_self_contained(paper):
    output_directory, paths = paper
    page = (output_directory / "index.html").read_text(encoding="utf-8")
    assert [source[:15] for source in re.findall('src="(.*?)"', page)] == ["data:image/png;"] * len(writing.FIGURES)
    links = set(re.findall('href="([^#].*?)"', page))
    assert {output_directory / link for link in links} == set(paths[:-1])
    assert not re.search(r"<script|<link|url\(|https?:", page)
    steps = dynsys.load("social-feedback").derivation
    assert page.count("<svg") == sum(len(step.latex()) for step in steps)
    assert ">holds<" in page and ">does not hold<" in page


@pytest.mark.parametrize("overrides", [pytest.param({}, marks=pytest.mark.slow), {"c": 0.1}, {"beta": 200}])
def test_text_neither_overlaps_nor_leaves_figure(overrides):
    study = run_study(overrides)
    with use_print_style(FONT_SIZE):
        for draw_figure in (writing.draw_figure2, writing.draw_figure3) if overrides else writing.FIGURES:
            figure = draw_figure(study).figure
            canvas = FigureCanvasAgg(figure)
            canvas.draw()
            renderer = canvas.get_renderer()
            # Tick labels are excluded: they also exist outside the axis limits, where they are not drawn.
            tick_labels = {
                label
                for ax in figure.axes
                for axes in (ax, *ax.child_axes)
                for label in axes.get_xticklabels() + axes.get_yticklabels()
            }
            texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text().strip()]
            boxes = [(text.get_text(), get_text_bbox(text, renderer)) for text in texts if text not in tick_labels]
            for (label, box), (other_label, other_box) in itertools.combinations(boxes, 2):
                assert not box.overlaps(other_box), (label, other_label)
            for label, box in boxes:
                assert all(figure.bbox.contains(*corner) for corner in box.corners()), label


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"betta": 1}, "betta"), ({"beta": float("nan")}, "beta"), ({"gamma": -0.5}, "gamma")],
)
def test_invalid_overrides_write_no_files(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        write_paper(tmp_path / "paper", overrides)
    assert not list(tmp_path.iterdir())


def test_output_directory_is_validated_before_overrides(tmp_path):
    (tmp_path / "social-feedback").write_text("")
    with pytest.raises(InputError, match="is not a directory"):
        write_paper(tmp_path, {"unknown": 1})


def test_unwritable_file_leaves_existing_files_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "FIGURES", (writing.draw_figure3,))
    existing_file = tmp_path / "social-feedback" / "figure1.pdf"
    existing_file.parent.mkdir()
    existing_file.write_text("old")
    (tmp_path / "index.html").mkdir()
    with pytest.raises(InputError, match=r"index\.html"):
        write_paper(tmp_path, {})
    assert list(existing_file.parent.iterdir()) == [existing_file]
    assert existing_file.read_text() == "old"


def test_render_text_escapes_html_and_typesets_symbols():
    assert render_text("<b> gamma = -2, 4q") == "&lt;b&gt; &gamma;&nbsp;=&nbsp;\N{MINUS SIGN}2, 4<i>q</i>"
    assert render_text("q11 in a saddle-node") == "<i>q</i><sub>11</sub> in a saddle-node"


def test_unsupported_latex_falls_back_to_plain_text():
    assert "x &lt; 1" in render_formula(r"\begin{cases} x \end{cases}", "x < 1")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delta", "expected"),
    [(2, {"2": [2, 2], "3": [0.25, 5]}), ("gamma", {"3": [0.25, 5]})],
    ids=["independent", "dependent"],
)
def test_regime_map_shows_figure2_slice_only_for_independent_delta(delta, expected):
    (ax,) = writing.draw_plane_figure(run_study({"delta": delta})).figure.axes
    slices = {line.get_label()[-1]: list(line.get_ydata()) for line in ax.lines if "slice" in line.get_label()}
    assert slices == expected
