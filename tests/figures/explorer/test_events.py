"""The explorer on the Agg backend, driven by synthetic mouse events."""

import gc
import math
import shlex

import numpy as np
import pytest
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from typer.testing import CliRunner

from dynsys import InputError, Model
from dynsys_cli.commands import app
from figures.explorer import Explorer, Scene
from figures.explorer.window import WINDOW_SIZE

pytestmark = pytest.mark.usefixtures("low_resolution_figures")

# Equilibria at x = y = +-sqrt(a - b), so there is a fold at a = b.
PLANAR_MODEL = Model({"x": "a - b - x^2", "y": "x - y"}, {"a": 2, "b": 1}, {"x": (-3, 3), "y": (-3, 3)})
SCALAR_MODEL = Model({"x": "a - b - x^2"}, {"a": 2, "b": 1}, {"x": (-3, 3)})
VARY_A = {"a": (0, 5)}


def create_explorer(model, vary=None, output_directory="out", **options):
    canvas = FigureCanvasAgg(Figure(figsize=WINDOW_SIZE))
    explorer = Explorer(Scene(model, vary, **options), canvas.figure, output_directory)
    canvas.draw()
    return explorer


def click_axes(ax, x, y, button=1):
    canvas, pixel_position = ax.figure.canvas, ax.transData.transform((x, y))
    for event_name in ("button_press_event", "button_release_event"):
        canvas.callbacks.process(event_name, MouseEvent(event_name, canvas, *pixel_position, button))


def move_slider(explorer, name, value):
    click_axes(explorer.sliders[name].ax, value, 0.5)
    return explorer.scene.model.parameters[name]


def press_button(explorer, name):
    click_axes(explorer.buttons[name].ax, 0.5, 0.5)


def get_line_data(ax, label):
    return [line.get_xydata() for line in ax.lines if line.get_label() == label]


def get_axes_text(ax):
    return " ".join(text.get_text() for text in ax.texts).replace("\n", " ")


@pytest.mark.parametrize("model", [SCALAR_MODEL, PLANAR_MODEL], ids=["1d", "2d"])
def test_slider_updates_fold_and_equilibria(model):
    explorer = create_explorer(model, VARY_A)
    b = move_slider(explorer, "b", 0.5)
    assert b == pytest.approx(0.5, abs=0.02)  # The tolerance is one pixel.
    ((fold,), (stable,)) = (
        get_line_data(explorer.overview_axes, "fold"),
        get_line_data(explorer.portrait_axes, "stable"),
    )
    assert fold[0, 0] == pytest.approx(b)
    assert stable[0, 0] == pytest.approx(math.sqrt(2 - b))


def test_diagram_click_sets_parameter_without_recomputing_diagram():
    explorer = create_explorer(PLANAR_MODEL, VARY_A)
    diagram = explorer.scene.overview
    click_axes(explorer.overview_axes, 4.5, 0)
    a = explorer.sliders["a"].val
    assert a == pytest.approx(4.5, abs=0.02)
    assert get_line_data(explorer.portrait_axes, "stable")[0][0] == pytest.approx([math.sqrt(a - 1)] * 2)
    assert list(explorer.overview_axes.lines[-1].get_xdata()) == [a, a]
    assert explorer.scene.overview is diagram


def test_regime_map_click_sets_both_parameters():
    explorer = create_explorer(SCALAR_MODEL, VARY_A | {"b": (0, 2)})
    click_axes(explorer.overview_axes, 0.5, 1.5)
    assert dict(explorer.scene.model.parameters) == pytest.approx({"a": 0.5, "b": 1.5}, abs=0.02)
    assert not get_line_data(explorer.portrait_axes, "stable")


def test_portrait_click_adds_trajectory_that_updates_with_parameters():
    explorer = create_explorer(PLANAR_MODEL, VARY_A)
    click_axes(explorer.portrait_axes, 0, -2)
    explorer.set(a=5)
    (trajectory,) = get_line_data(explorer.portrait_axes, "trajectory, initial condition")
    assert trajectory[0] == pytest.approx([0, -2], abs=0.03) and trajectory[-1] == pytest.approx([2, 2])
    press_button(explorer, "Clear")
    assert not get_line_data(explorer.portrait_axes, "trajectory, initial condition")


def test_portrait_shows_cycle_at_current_parameter():
    equations = {"x": "a*x - y - x*(x^2 + y^2)", "y": "x + a*y - y*(x^2 + y^2)"}
    model = Model(equations, {"a": -1}, dict.fromkeys("xy", (-3, 3)))
    explorer = create_explorer(model, {"a": (-1, 4)}, cycles=True)
    explorer.set(a=2.25)
    np.testing.assert_allclose(np.hypot(*explorer.portrait_axes.lines[-1].get_data()), 1.5, 1e-5)
    legend_labels = [text.get_text() for text in explorer.portrait_axes.get_legend().get_texts()]
    assert legend_labels == ["unstable", "nullcline of x", "nullcline of y", "stable cycle"]


def test_quiver_arrows_align_with_vector_field():
    (arrows,) = [
        collection
        for collection in create_explorer(PLANAR_MODEL, VARY_A).portrait_axes.collections
        if isinstance(collection, Quiver)
    ]
    vector_field = (1 - arrows.X**2) + 1j * (arrows.X - arrows.Y)
    np.testing.assert_allclose(np.angle((arrows.U + 1j * arrows.V) / vector_field), 0, atol=1e-9)


def test_right_click_and_locked_canvas_add_no_trajectory():
    explorer = create_explorer(PLANAR_MODEL, VARY_A)
    click_axes(explorer.portrait_axes, 0, 0, button=3)
    explorer.figure.canvas.widgetlock(object())
    click_axes(explorer.portrait_axes, 0, 0)
    assert explorer.scene.initial_states == []


def test_zoom_persists_until_reset_restores_initial_pixels():
    explorer = create_explorer(PLANAR_MODEL, VARY_A)
    initial_pixels = bytes(explorer.figure.canvas.buffer_rgba())
    explorer.portrait_axes.set_xlim(0, 1)
    explorer.set(b=0.2)
    assert explorer.portrait_axes.get_xlim() == (0, 1)
    press_button(explorer, "Reset")
    assert bytes(explorer.figure.canvas.buffer_rgba()) == initial_pixels


def test_widgets_survive_garbage_collection_while_figure_exists():
    figure = create_explorer(SCALAR_MODEL, VARY_A).figure
    gc.collect()
    click_axes(figure.axes[0], 0.5, 0)
    assert not get_line_data(figure.axes[1], "stable")


def test_dependent_parameter_updates_until_set_explicitly():
    explorer = create_explorer(SCALAR_MODEL.with_parameters(b="a/2"), VARY_A)
    explorer.set(a=3)
    assert explorer.sliders["b"].val == 1.5 and "(dep.)" in explorer.sliders["b"].valtext.get_text()
    b = move_slider(explorer, "b", 1)
    assert get_line_data(explorer.overview_axes, "fold")[0][0, 0] == pytest.approx(b)
    press_button(explorer, "Reset")
    assert get_line_data(explorer.overview_axes, "fold")[0][0, 0] == pytest.approx(0, abs=1e-9)


def test_invalid_parameter_value_reverts_slider():
    model = Model({"x": "a - x"}, {"a": 1, "b": 2}, {"x": (0, "b - 1")})
    explorer = create_explorer(model, VARY_A)
    assert move_slider(explorer, "b", 0.5) == explorer.sliders["b"].val == 2
    assert "Bounds of x" in explorer.status_text.get_text()


def test_failed_analysis_shows_error_and_recovers():
    parameters = {"a": 1, "b": 1, "c": "a*b"}
    model = Model({"x": "c - x"}, parameters, {"x": (-1, 9)}, valid={"c": (0, 6)})
    explorer = create_explorer(model, VARY_A)
    explorer.set(b=2)  # c = a*b reaches 10 at a = 5, outside its valid range.
    assert "must be at most 6" in get_axes_text(explorer.overview_axes)
    assert get_line_data(explorer.portrait_axes, "stable")[0][0, 0] == pytest.approx(2)
    explorer.set(b=0.5)
    assert "must be" not in get_axes_text(explorer.overview_axes)
    assert explorer.overview_axes.lines[0].get_ydata().max() == pytest.approx(2.5)


def test_initial_state_outside_domain_is_rejected_or_skipped():
    explorer = create_explorer(Model({"x": "1 - sqrt(x - a)"}, {"a": 1}, {"x": (0, 9)}), VARY_A)
    click_axes(explorer.portrait_axes, 0.5, 0)
    assert "undefined" in explorer.status_text.get_text() and not explorer.scene.initial_states
    click_axes(explorer.portrait_axes, 3, 0)
    explorer.set(a=4)
    assert "left out" in explorer.status_text.get_text()
    assert get_line_data(explorer.portrait_axes, "stable")[0][0, 0] == pytest.approx(5)


def test_large_unbounded_model_has_paginated_sliders():
    equations = {f"x{k}": f"p{k} + p{k + 7} - x{k}" for k in range(7)}
    explorer = create_explorer(Model(equations, {f"p{k}": 1 for k in range(14)}), axes=["x6", "x0"])
    assert "p13" not in explorer.sliders
    press_button(explorer, "More")
    p13 = move_slider(explorer, "p13", 2.5)
    assert p13 == pytest.approx(2.5, abs=0.02) and list(explorer.scene.overrides) == ["p13"]
    assert get_line_data(explorer.portrait_axes, "stable")[0][0] == pytest.approx([1 + p13, 2])


def test_model_without_parameters_shows_only_portrait():
    explorer = create_explorer(Model({"x": "1 - x"}, {}, {"x": (0, 2)}))
    assert explorer.overview_axes is None and get_line_data(explorer.portrait_axes, "stable")


@pytest.mark.parametrize("axes", [("S", "I"), ("S", "R"), ("R", "I")])
def test_clicked_initial_state_preserves_conserved_quantity(axes):
    model = Model(
        {"S": "R - b*S*I", "I": "b*S*I - I", "R": "I - R"},
        {"b": 2},
        dict.fromkeys("SIR", (0, 1)),
        initial={"S": 0.9, "I": 0.1, "R": 0},
    )
    explorer = create_explorer(model, {"b": (0.5, 3)}, axes=axes)
    click_axes(explorer.portrait_axes, 0.2, 0.3)
    initial_state = explorer.scene.portrait.trajectories[0].at(0)
    assert [initial_state[name] for name in axes] == pytest.approx([0.2, 0.3], abs=0.01)
    assert sum(initial_state.values()) == pytest.approx(1)


def test_default_varied_parameter_affects_equilibria():
    model = Model({"x": "k*(a - 1 - x^2)"}, {"k": 1, "a": 2}, {"x": (-3, 3)}, valid={"a": (0, 4)})
    assert Scene(model).varied_ranges == {"a": (0.2, 4)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": {"z": (0, 1)}}, "Unknown parameter 'z'"),
        ({"ranges": {"a": (1, 1)}}, "range of a"),
        ({"axes": ["x", "z"]}, "Unknown state 'z'"),
        ({"starts": [{"z": 1}]}, "Unknown state 'z'"),
    ],
)
def test_invalid_scene_arguments_are_named_in_error(options, message):
    with pytest.raises(InputError, match=message):
        Scene(PLANAR_MODEL, **options)


def test_saved_command_reproduces_figure_and_save_overwrites_nothing(tmp_path, monkeypatch):
    (tmp_path / "explore-1").write_text("mine")
    explorer = create_explorer(PLANAR_MODEL.with_parameters(b="a/3"), VARY_A, output_directory=tmp_path)
    click_axes(explorer.overview_axes, 4, 0)
    click_axes(explorer.portrait_axes, 0, -2)
    press_button(explorer, "Save")
    assert "explore-2" in explorer.status_text.get_text()
    assert (tmp_path / "explore-1").read_text() == "mine"
    monkeypatch.chdir(saved_directory := tmp_path / "explore-2")
    program, *arguments = shlex.split((saved_directory / "command.sh").read_text())
    assert program == "dynsys" and CliRunner().invoke(app, arguments).exit_code == 0
    assert (saved_directory / "again.png").read_bytes() == (saved_directory / "figure.png").read_bytes()


def test_unwritable_output_directory_is_reported_in_status(tmp_path):
    (tmp_path / "file").touch()
    explorer = create_explorer(SCALAR_MODEL, VARY_A, output_directory=tmp_path / "file")
    press_button(explorer, "Save")
    assert "not a directory" in explorer.status_text.get_text()
