"""Blitting in the explorer, compared pixel by pixel with a full redraw."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
from figures.explorer import Explorer, Scene
from figures.explorer.window import WINDOW_SIZE


def test_blitted_update_matches_full_redraw(tmp_path):
    canvas = FigureCanvasAgg(Figure(figsize=WINDOW_SIZE, dpi=50))
    scene = Scene(dynsys.load("social-feedback"), {"gamma": (0.25, 6)})
    explorer = Explorer(scene, canvas.figure)
    canvas.draw()
    steps = [
        (lambda: None, {"gamma": 2.1}),  # Nothing outside the panels changes.
        (lambda: None, {"gamma": 0.5}),  # The legend loses its saddle entry.
        (lambda: None, {"c": 0.2}),  # The axis limits change.
        (lambda: explorer.portrait_axes.set_xlim(0, 1), {"gamma": 0.6}),
        (lambda: canvas.figure.set_size_inches(11, 7), {"gamma": 0.7}),
        (lambda: canvas.figure.savefig(tmp_path / "toolbar.svg"), {"gamma": 0.6}),
    ]
    for modify_figure, parameters in steps:
        modify_figure()
        explorer.set(**parameters)
        blitted_pixels = np.array(canvas.buffer_rgba())
        canvas.draw()
        assert (blitted_pixels == np.asarray(canvas.buffer_rgba())).all(), parameters
    assert (tmp_path / "toolbar.svg").read_text().count('id="legend_') == 2
