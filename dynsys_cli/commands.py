"""The Typer application. `dynsys` imports each analysis on first use, which keeps `--help` fast."""

from collections.abc import Callable
from typing import Annotated

import typer
from typer import Option

from dynsys_cli.agents import run_agents, run_ensemble
from dynsys_cli.analyses import run_diagram, run_equilibria, run_portrait, run_simulate
from dynsys_cli.explorer import run_explore
from dynsys_cli.influence import run_influence, run_opinions
from dynsys_cli.models import run_convert, run_derive, run_models
from dynsys_cli.paper import run_paper
from dynsys_cli.regimes import run_regimes
from dynsys_cli.registration import to_command
from dynsys_cli.resilience import run_basins, run_tipping
from dynsys_cli.saved import run_plot

_COMMANDS: list[Callable[..., None]] = [
    *(run_models, run_derive, run_convert),
    *(run_equilibria, run_diagram, run_portrait, run_simulate),
    *(run_basins, run_tipping, run_regimes, run_explore, run_plot),
    *(run_agents, run_ensemble, run_opinions, run_influence, run_paper),
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for function in _COMMANDS:
    app.command(function.__name__.removeprefix("run_"))(to_command(function))


def _print_version(is_requested: bool) -> None:
    """Print the version and exit if `is_requested`."""
    if is_requested:
        from importlib.metadata import version

        print(f"dynsys {version('dynsys')}")
        raise typer.Exit


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Every equilibrium, branch and regime of an ODE model, with proof that none is missing."""
