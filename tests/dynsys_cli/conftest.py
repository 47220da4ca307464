"""Fixtures for the command-line tests."""

import shlex

import pytest
from typer.testing import CliRunner

from dynsys_cli.commands import app

FOLD_TOML = """
[equations]
x = "a - b*x^2"

[parameters]
a = 2
b = 1

[bounds]
x = [-3, 3]
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, low_resolution_figures):
    """Return a function that runs a command line in a directory with only fold.toml (equilibria: x^2 = a/b)."""
    (tmp_path / "fold.toml").write_text(FOLD_TOML)
    monkeypatch.chdir(tmp_path)
    return lambda command_line: CliRunner().invoke(app, shlex.split(command_line), catch_exceptions=False)
