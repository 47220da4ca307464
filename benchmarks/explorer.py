"""Benchmark a slider update in the explorer against Matplotlib redrawing the same figure."""

import itertools

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from dynsys.numeric.state_arrays import NamedBox
from figures.explorer import Explorer, Scene
from figures.explorer.window import WINDOW_SIZE


def run_benchmarks() -> list[BenchmarkRow]:
    """Time a slider update with a bifurcation diagram and with a regime map."""
    diagram_ranges, map_ranges = {"gamma": (0.25, 6.0)}, {"gamma": (0.25, 5.0), "delta": (0.25, 5.0)}
    return [_benchmark_slider("diagram", diagram_ranges, "delta"), _benchmark_slider("regime map", map_ranges, "beta")]


def _benchmark_slider(overview_name: str, ranges: NamedBox, slider_parameter: str) -> BenchmarkRow:
    """Time an update of `slider_parameter`, which is not in `ranges`, so that both panels are recomputed."""
    canvas = FigureCanvasAgg(Figure(figsize=WINDOW_SIZE))
    scene = Scene(dynsys.load("social-feedback"), ranges)
    slider = Explorer(scene, canvas.figure).sliders[slider_parameter]
    values = itertools.count(scene.model.parameters[slider_parameter], 0.01)

    def move_slider() -> None:
        """Set the slider to its next value."""
        slider.set_val(next(values))  # on Agg, this draws synchronously

    move_slider()
    initial_pixels = bytes(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    seconds, redraw_seconds = measure_best_times(
        build_timer(move_slider), build_timer(canvas.draw), pass_count=8, repeat_count=2
    )
    for result in (scene.overview, scene.portrait):
        displayed_value = getattr(result, "model", scene.initial_model).parameters[slider_parameter]
        check_result(
            displayed_value == slider.val != scene.initial_model.parameters[slider_parameter],
            "results at the slider's value",
        )
    check_result(initial_pixels != bytes(canvas.buffer_rgba()), "a changed image")  # type: ignore[no-untyped-call]
    return BenchmarkRow(
        f"slider update: {overview_name} and phase portrait",
        seconds,
        "redrawing the unchanged figure",
        redraw_seconds,
        2,
    )
