"""Annotations of the options that several commands share."""

from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from dynsys_cli.option_parsing import STATE_METAVAR, OptionTexts


class OptionRole(Enum):
    """A marker in an option's annotation that selects its file checks and whether it is saved."""

    INPUT = auto()  # may name a file, which no output may overwrite
    OUTPUT = auto()  # names a file to write
    UNRECORDED = auto()  # does not affect the result, and so is not saved with it


class CycleView(StrEnum):
    """The choices of `--show`."""

    PERIOD = "period"
    MULTIPLIERS = "multipliers"


def make_option(metavar: str, help_text: str) -> Any:
    """Return a Typer option whose flag is derived from the parameter's name."""
    return Option(metavar=metavar, help=help_text)


OutputFile = Annotated[Path | None, OptionRole.OUTPUT]

Settings = Annotated[
    OptionTexts,
    Option(
        "--set", metavar="NAME=VALUE", help="Set a parameter to a number or to an expression in the others. Repeatable."
    ),
]
Axes = Annotated[str | None, make_option("X,Y", "The states to show. Default: the first two.")]
InitialStates = Annotated[
    OptionTexts, make_option(STATE_METAVAR, "Add the trajectory from this initial condition. Repeatable.")
]
Duration = Annotated[float | None, make_option("TIME", "Integration time. Default: estimated from the equilibria.")]
Cycles = Annotated[bool, Option("--cycles", help="Find periodic orbits too.")]
Show = Annotated[CycleView | None, Option(help="Plot this property of the cycles in place of the states.")]
Seed = Annotated[int, make_option("N", "Seed of the random number generator.")]
Workers = Annotated[int | None, make_option("N", "Number of threads. Default: one per core."), OptionRole.UNRECORDED]
Cluster = Annotated[str | None, make_option("ADDRESS", "Run on this Dask scheduler's workers."), OptionRole.UNRECORDED]


def select_supplied(**values: Any) -> dict[str, Any]:
    """Return the `values` that are neither None nor False, so that the library's defaults apply to the rest."""
    return {name: value for name, value in values.items() if value is not None and value is not False}
