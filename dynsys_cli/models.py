"""The `models`, `derive` and `convert` commands."""

from typing import Annotated

import typer
from typer import Option

import dynsys
from dynsys_cli.source import ModelSource


def run_models() -> None:
    """List the built-in models."""
    from dynsys.results.base import build_table
    from dynsys_cli.tables import print_tables

    records = [{"name": name, "description": description} for name, description in dynsys.built_in_models().items()]
    print_tables([build_table("Built-in models", records)])


def run_derive(
    source: ModelSource, latex: Annotated[bool, Option("--latex", help="Print LaTeX in place of text.")] = False
) -> None:
    """Show the steps to a model's equations and Jacobian."""
    from dynsys_cli.derivation import to_latex, to_text

    model, _ = source.load_model()
    print((to_latex if latex else to_text)(model), flush=True)


def run_convert(source: ModelSource) -> None:
    """Print a model as a TOML file, to keep or to edit."""
    from dynsys.model.toml_writer import format_toml

    model, _ = source.load_model()
    # As bytes, because TOML is UTF-8 whatever the terminal's encoding.
    typer.echo(format_toml(model.tables()).encode(), nl=False)
