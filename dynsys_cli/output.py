"""Output of a result to the terminal and to the requested files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dynsys_cli.options import OptionRole, OutputFile, make_option

if TYPE_CHECKING:
    import pandas

    from dynsys.results.base import Result


@dataclass(eq=False, repr=False)
class OutputOptions:
    """The output options that all analyses share."""

    provenance: dict[str, Any]  # the command, with every option that affects its result
    as_json: Annotated[
        bool, Option("--json", help="Print everything as JSON in place of tables."), OptionRole.UNRECORDED
    ] = False
    save: Annotated[OutputFile, make_option("FILE", "Save the result, for `dynsys plot`.")] = None
    csv: Annotated[OutputFile, make_option("FILE", "Write the numbers as CSV.")] = None
    plot: Annotated[OutputFile, make_option("FILE", "Draw the result, as PDF, PNG or SVG.")] = None

    def __post_init__(self) -> None:
        """Raise `InputError` before the analysis if `plot` does not have the suffix of an image format."""
        if self.plot:
            from figures.rendering import get_image_format

            get_image_format(self.plot)

    def save_plot(self, result: Any, path: Path, **options: Any) -> None:
        """Save the plot of `result` to `path`. `options` are those of `figures.plot`."""
        import figures

        figures.save(result, path, **options)

    def write_result(self, result: "Result", **plot_options: Any) -> None:
        """Write the requested files and then print `result`, so that nothing is printed if a file fails."""
        if self.save:
            result.save(self.save, self.provenance)
        if self.plot:
            self.save_plot(result, self.plot, **plot_options)
        if self.csv:
            write_table(result.to_frame(), self.csv)
        if self.as_json:
            print(json.dumps(result.to_dict(), allow_nan=False), flush=True)
        else:
            from dynsys_cli.tables import print_tables

            print_tables(result.tables(), result.summary())


def write_table(frame: "pandas.DataFrame", path: Path) -> None:
    """Write `frame` to `path` as CSV, importing the writer only when it is needed."""
    from dynsys.tabular.csv_output import write_csv

    write_csv(frame, path)


def is_animation(path: Path | None) -> bool:
    """Return whether `path` names a GIF file."""
    return path is not None and path.suffix.lower() == ".gif"
