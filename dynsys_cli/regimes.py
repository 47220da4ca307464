"""The `regimes` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dynsys
from dynsys.support.errors import InputError
from dynsys_cli.option_parsing import RANGE_METAVAR, VALUES_METAVAR
from dynsys_cli.options import Cluster, OutputFile, Workers, make_option
from dynsys_cli.output import OutputOptions, is_animation
from dynsys_cli.source import ModelSource


@dataclass(eq=False, repr=False)
class MapOutputOptions(OutputOptions):
    """The output options of `regimes`, which add GIF animations and phase portraits."""

    plot: Annotated[OutputFile, make_option("FILE", "Plot as PDF, PNG or SVG; with --each, also GIF.")] = None
    portraits: Annotated[bool, Option("--portraits", help="Add a phase portrait of each region to the plot.")] = False

    def __post_init__(self) -> None:
        """Check the suffix of `plot`, which may also be .gif."""
        if not is_animation(self.plot):
            super().__post_init__()

    def save_plot(self, result: Any, path: Path, **options: Any) -> None:
        """Save `result` to `path` as an animation, a map with portraits or a plain plot."""
        import figures
        from figures.style import use_print_style

        if is_animation(path):
            figures.animate(result, path)
        elif self.portraits:
            with use_print_style():
                figures.save(figures.map_with_portraits(result), path)
        else:
            super().save_plot(result, path, **options)


def run_regimes(
    *,
    vary: Annotated[list[str], make_option(RANGE_METAVAR, "A parameter and its range. Give two.")],
    each: Annotated[
        str | None, make_option(VALUES_METAVAR, "One map for each value, or for NAME=LOW:HIGH:COUNT.")
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    source: ModelSource,
    output: MapOutputOptions,
) -> None:
    """Compute the regime map (two-parameter bifurcation diagram)."""
    if output.portraits and (each is not None or output.plot is None):
        raise InputError("--portraits needs --plot, and a single map: leave out --each.")
    if each is None and (workers is not None or cluster is not None):
        raise InputError("--workers and --cluster need --each, whose maps they compute in parallel.")
    if each is None and is_animation(output.plot):
        raise InputError("A GIF needs --each. Draw a single map as PDF, PNG or SVG.")
    model, parser = source.load_model()
    ranges = parser.parse_ranges(vary)
    if each is None:
        output.write_result(dynsys.regime_map(model, ranges))
    else:
        values = parser.parse_series(each)
        output.write_result(dynsys.regime_maps(model, ranges, values, workers=workers, cluster=cluster))
