"""Plotting and saving of results: styles, labels, layout and input validation."""

import dataclasses
import itertools
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
import dynsys.results
import figures
from dynsys import InputError, Model
from dynsys.storage import kinds
from figures.placement import get_text_bbox, separate_positions
from figures.text import UNPROVEN_LABEL

FOLD = Model({"x": "r - x^2"}, {"r": 1}, {"x": (-3, 3)})
NO_EQUILIBRIA = Model({"x": "1 + r^2 + x^2"}, {"r": 1}, {"x": (-3, 3)})
BRUSSELATOR = Model({"x": "1 - (r + 1)*x + x^2*y", "y": "r*x - x^2*y"}, {"r": 1}, {"x": (0, 4), "y": (0, 5)})
LORENZ = Model(
    {"x": "10*(y - x)", "y": "x*(r - z) - y", "z": "x*y - 8*z/3"},
    {"r": 2},
    dict.fromkeys("xyz", (-30, 30)),
)
ANALYSES = {
    "Equilibria": dynsys.find_equilibria,
    "Diagram": lambda model: dynsys.bifurcation_diagram(model, {"r": (-1, 4)}),
    "Basins": lambda model: dynsys.basins(model, resolution=8, samples=20),
    "BasinShares": lambda model: dynsys.basin_shares(model, {"r": (0.5, 1.5)}, points=2, samples=9),
    "Tipping": lambda model: dynsys.tipping(model, {"r": (0.5, 1.5)}),
    "Portrait": dynsys.phase_portrait,
    "Trajectory": lambda model: dynsys.simulate(model, dict.fromkeys(model.states, 0.5), 0.1),
}
AGENT_RESULT_TYPES = {"Agents", "Ensemble"}  # tested in test_agent_plots.py


def list_result_types():
    tested_elsewhere = {"Influence", "Opinions"}  # tested in test_influence_figures.py
    tested_elsewhere |= {"RegimeMap", "RegimeSeries"}  # tested in test_map_plots.py
    tested_elsewhere |= {"Cycle"}  # tested in test_cycle_plots.py
    return sorted({kinds.import_class(name).__name__ for name in kinds.RESULT_KINDS} - tested_elsewhere)


def render_plot(result, size=(7.2, 4.6), **options):
    figure = Figure(figsize=size, layout="constrained")
    ax = figures.plot(result, figure.add_subplot(), **options)
    FigureCanvasAgg(figure).draw()
    return ax


def get_texts(ax):
    return [text.get_text() for axes in (ax, *ax.child_axes) for text in axes.texts]


@pytest.mark.parametrize("result_type", sorted(set(list_result_types()) - AGENT_RESULT_TYPES))
@pytest.mark.parametrize("model", [FOLD, BRUSSELATOR, LORENZ], ids=["1d", "2d", "3d"])
def test_every_result_type_plots_in_any_dimension(result_type, model):
    result = ANALYSES[result_type](model)
    assert type(result).__name__ == result_type
    ax = render_plot(result)
    assert ax.lines and ax.get_xlabel()


@pytest.mark.parametrize("result_type", ["Equilibria", "Diagram"])
def test_empty_result_shows_notice(result_type):
    assert "no equilibria found" in get_texts(render_plot(ANALYSES[result_type](NO_EQUILIBRIA)))


@pytest.mark.parametrize("result_type", ["Equilibria", "Diagram"])
def test_only_incomplete_results_have_unproven_label(result_type):
    result = ANALYSES[result_type](FOLD)
    assert UNPROVEN_LABEL not in get_texts(render_plot(result))
    assert UNPROVEN_LABEL in get_texts(render_plot(dataclasses.replace(result, complete=False, reason="Why.")))


def test_stable_branches_are_solid_and_unstable_branches_dashed():
    ax = render_plot(ANALYSES["Diagram"](FOLD))
    curves = {line.get_linestyle(): line.get_xydata().T for line in ax.lines}
    for line_style, sign in (("-", 1), ("--", -1)):  # x = +sqrt(r) is stable, x = -sqrt(r) is unstable
        r, x = curves[line_style]
        np.testing.assert_allclose(sign * x * abs(x), r, atol=1e-8)
    assert "fold\n0" in get_texts(ax)


def test_hopf_and_branch_points_are_labeled():
    assert "Hopf\n2" in get_texts(render_plot(ANALYSES["Diagram"](BRUSSELATOR)))
    assert "branch point\n1" in get_texts(render_plot(ANALYSES["Diagram"](LORENZ)))


def test_only_stable_equilibria_have_filled_markers():
    markers = [line for line in render_plot(dynsys.find_equilibria(FOLD)).lines if line.get_marker() == "o"]
    is_hollow = {round(marker.get_xdata()[0]): marker.get_markerfacecolor() == "white" for marker in markers}
    assert is_hollow == {-1: True, 1: False}


@pytest.mark.parametrize("size", [(7.2, 4.6), (5, 4), (12, 4)])
def test_labels_do_not_overlap_at_any_figure_size(size):
    diagram = dynsys.bifurcation_diagram(dynsys.load("social-feedback"), {"gamma": (0.25, 6)})
    ax = render_plot(diagram, size)
    renderer = ax.figure.canvas.get_renderer()
    boxes = [get_text_bbox(text, renderer) for text in (ax.title, *ax.texts, *ax.child_axes[0].texts)]
    assert len(boxes) == 1 + 3 + 4  # the title, 3 fold labels and 4 regime labels
    assert not any(box.overlaps(other_box) for box, other_box in itertools.combinations(boxes, 2))


def test_many_regimes_are_listed_in_legend():
    model = Model({"x": "r - x + 2*sin(x)"}, {"r": 0}, {"x": (-40, 40)})
    ax = render_plot(dynsys.bifurcation_diagram(model, {"r": (-28, 28)}))
    legend_labels = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"fold", "A: monostable", "B: bistable"} <= legend_labels


def test_separate_positions_shifts_overlaps_equally_within_bounds():
    widths = np.full(3, 2.0)
    np.testing.assert_allclose(separate_positions(np.array([5, 5, 9.0]), widths, 0, 20), [4, 6, 9])
    np.testing.assert_allclose(separate_positions(np.array([0, 0, 20.0]), widths, 0, 20), [1, 3, 19])


def test_states_option_selects_plotted_states():
    diagram = ANALYSES["Diagram"](LORENZ)
    ax = render_plot(diagram, states="z")
    assert ax.get_ylabel() == "z"
    assert ax.dataLim.y1 == pytest.approx(3)  # z = r - 1
    with pytest.raises(InputError, match="Unknown state 'w'"):
        render_plot(diagram, states=["w"])


@pytest.mark.parametrize("label", [r"$\nonsense{$", "$x^$", "50% of a_b & $", "_x", r"$\beta$"])
def test_labels_are_rendered_as_literal_text(label):
    model = Model(
        {"x": "r - x", "y": "-y"},
        {"r": 0},
        dict.fromkeys("xy", (-5, 5)),
        labels={"x": label, "r": label},
        name=label,
    )
    ax = render_plot(ANALYSES["Diagram"](model))
    assert ax.get_xlabel().replace(r"\$", "$") == label
    assert ax.get_legend().get_texts()[0].get_text() == ax.get_xlabel()


def test_plotting_non_result_raises_input_error():
    with pytest.raises(InputError, match="Cannot plot a Model"):
        figures.plot(FOLD)


@pytest.mark.parametrize(("name", "magic_bytes"), [("a.pdf", b"%PDF"), ("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml")])
def test_save_infers_format_and_preserves_rcparams(tmp_path, name, magic_bytes):
    original_rcparams = matplotlib.rcParams.copy()
    assert figures.save(dynsys.find_equilibria(FOLD), tmp_path / name).read_bytes().startswith(magic_bytes)
    assert dict.__eq__(matplotlib.rcParams, original_rcparams)  # RcParams.__eq__ would resolve the backend.


def test_unknown_file_format_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"a\.doc.*\.pdf"):
        figures.save(Figure(), tmp_path / "a.doc")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_pyplot_is_imported_only_for_interactive_figures(tmp_path):
    script = """
import sys, dynsys, figures, matplotlib
result = dynsys.find_equilibria(dynsys.load("social-feedback"))
figures.save(result, sys.argv[1])
assert "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
ax = figures.plot(result)
assert ax is matplotlib.pyplot.gca()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"], check=True)


def test_roundoff_on_constant_branch_is_not_magnified():
    model = Model({"x": "1e-30*sin(9*r) - x"}, {"r": 0}, {"x": (-1, 1)})
    low, high = render_plot(dynsys.bifurcation_diagram(model, {"r": (0, 1)})).get_ylim()
    assert low < -0.1 and high > 0.1


@pytest.mark.parametrize(
    ("equations", "conserved_quantity", "states", "is_projection"),
    [
        ({"x": "z - x", "y": "x - y", "z": "y - z"}, "x + y + z", None, False),
        ({"x": "z - x", "y": "x - y", "z": "y - z"}, "x + y + z", ["x", "z"], False),
        ({"x": "z - x", "y": "x - y", "z": "y - z"}, "x + y + z", ["x"], True),
        ({"x": "y - x", "y": "x - y", "z": "x - z"}, "x + y", None, False),
        ({"x": "y - x", "y": "x - y", "z": "x - z"}, "x + y", ["x", "y"], True),
    ],
)
def test_title_says_projection_only_if_independent_state_is_hidden(
    equations, conserved_quantity, states, is_projection
):
    model = Model(equations, {}, dict.fromkeys(equations, (0, 1)), conserved={conserved_quantity: 1})
    ax = figures.plot(dynsys.find_equilibria(model), Figure().add_subplot(), states=states)
    assert ("projection" in ax.get_title()) == is_projection


def test_long_legend_is_truncated_to_preserve_axes_height():
    ax = Figure(figsize=(7.2, 4.6), layout="constrained").add_subplot()
    figures.text.add_legend(ax, [ax.plot([], [], label=f"state {k}")[0] for k in range(100)])
    FigureCanvasAgg(ax.figure).draw()
    assert ax.get_legend().get_texts()[-1].get_text() == "and 73 more"
    assert ax.get_position().height > 0.8


def test_non_hyperbolic_equilibrium_has_standard_label_and_diamond_marker():
    center = Model({"x": "y", "y": "-x"}, {}, dict.fromkeys("xy", (-1, 1)))
    (marker,) = render_plot(dynsys.find_equilibria(center)).lines
    assert (marker.get_label(), marker.get_marker()) == ("non-hyperbolic", "D")
