"""The `plot` command, which draws a saved result."""

import itertools
import os
from pathlib import Path
from typing import Annotated

from typer import Argument

import dynsys
from dynsys.support.errors import InputError
from dynsys_cli.option_parsing import OptionParser
from dynsys_cli.options import OptionRole, OutputFile, Show, make_option
from dynsys_cli.output import is_animation


def run_plot(
    file: Annotated[str, Argument(metavar="FILE", help="A result that --save wrote."), OptionRole.INPUT],
    plot: Annotated[
        OutputFile, make_option("OUT", "PDF, PNG or SVG; for a series of maps also GIF. Default: a new PNG in out/.")
    ] = None,
    states: Annotated[str | None, make_option("X,Y,...", "The states to show.")] = None,
    show: Show = None,
) -> None:
    """Draw a saved result, without computing it again."""
    output_path = plot or _find_unused_path(Path("out"), Path(file).stem)
    result = dynsys.load_result(file)

    import figures

    if is_animation(output_path) and isinstance(result, dynsys.RegimeSeries):
        if states or show:
            raise InputError("A series of maps takes neither --states nor --show.")
        figures.animate(result, output_path)
    else:
        names = OptionParser(getattr(result, "model", None)).parse_names(states)
        figures.save(result, output_path, states=names, show=show and show.value)
    print(output_path, flush=True)


def _find_unused_path(directory: Path, stem: str) -> Path:
    """Return the first of `stem`.png, `stem`-2.png, ... that does not exist in `directory`."""
    candidates = (directory / f"{stem}{f'-{k}' if k > 1 else ''}.png" for k in itertools.count(1))
    return next(path for path in candidates if not os.path.lexists(path))
