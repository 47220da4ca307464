"""The `explore` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dynsys_cli.option_parsing import RANGE_METAVAR, OptionTexts
from dynsys_cli.options import Axes, Cycles, Duration, InitialStates, OutputFile, make_option
from dynsys_cli.source import ModelSource


def run_explore(
    *,
    vary: Annotated[
        OptionTexts, make_option(RANGE_METAVAR, "One for a diagram, two for a regime map. Default: one.")
    ] = None,
    cycles: Cycles = False,
    slider_ranges: Annotated[
        OptionTexts, Option("--range", metavar=RANGE_METAVAR, help="A slider's range. Repeatable.")
    ] = None,
    axes: Axes = None,
    start: InitialStates = None,
    duration: Duration = None,
    source: ModelSource,
    out: Annotated[Path, make_option("DIR", "Where the Save button writes.")] = Path("out"),
    plot: Annotated[OutputFile, make_option("FILE", "Save the figure in place of opening a window.")] = None,
) -> None:
    """Explore the diagram and phase portrait with sliders."""
    model, parser = source.load_model()
    options: dict[str, Any] = {
        "vary": parser.parse_ranges(vary),
        "cycles": cycles,
        "ranges": parser.parse_ranges(slider_ranges, "--range"),
        "axes": parser.parse_names(axes or None),
        "starts": parser.parse_states(start),
        "duration": duration,
    }

    from figures import explorer, rendering
    from figures.explorer.export import write_figures

    if plot:
        rendering.get_image_format(plot)
        write_figures(explorer.Scene(model, **options), [plot])
    else:
        explorer.explore(model, out=out, **options)
