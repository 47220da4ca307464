"""The `--save` option and the `plot` command."""

import json
from pathlib import Path

import pytest
import typer.main

import dynsys
from dynsys_cli.commands import app


def test_every_command_with_json_option_has_save_option():
    commands = typer.main.get_command(app).commands.values()
    flag_sets = [{flag for parameter in command.params for flag in parameter.opts} for command in commands]
    json_flag_sets = [flags for flags in flag_sets if "--json" in flags]
    assert len(json_flag_sets) > 10 and all("--save" in flags for flags in json_flag_sets)


@pytest.mark.parametrize(
    "command_line",
    [
        "diagram fold.toml --vary a=-1:3 --set b=2",
        "regimes fold.toml --vary a=-1:3 --vary b=1:2",
        "agents social-feedback-groups --rounds 5",
    ],
)
def test_saved_result_reproduces_json_and_plot(cli, command_line):
    expected = json.loads(cli(f"{command_line} --json --save saved --plot first.svg").stdout)
    Path("fold.toml").unlink()
    assert dynsys.load_result("saved").to_dict() == expected
    assert cli("plot saved --plot second.svg").exit_code == 0
    assert Path("second.svg").read_bytes() == Path("first.svg").read_bytes()


def test_saved_settings_include_explicit_and_default_options(cli):
    cli("simulate fold.toml --set b=2 --save saved")
    settings = dynsys.saved_settings("saved")
    assert settings["command"] == "simulate"
    assert settings["options"].items() >= {"settings": ["b=2"], "duration": 100}.items()


def test_saved_xppaut_state_names_are_case_insensitive(cli):
    Path("cell.ode").write_text("Vm'=1-Vm\nSlow'=Vm-Slow\nCa'=-Ca\n")
    dynsys.simulate(dynsys.load("cell.ode").freeze("Ca"), duration=1).save("saved")
    for name in ("Slow", "sLOW"):
        cli(f"plot saved --states {name} --plot {name}-{name[0].islower()}.svg")
    assert Path("Slow-False.svg").read_bytes() == Path("sLOW-True.svg").read_bytes()


def test_default_plot_path_does_not_overwrite_files(cli):
    cli("equilibria fold.toml --save run.dynsys")
    output_paths = [cli("plot run.dynsys --states x").stdout.strip() for _ in range(2)]
    assert output_paths == [str(Path("out", name)) for name in ("run.png", "run-2.png")]


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("equilibria fold.toml --save fold.toml", "an input"),
        ("equilibria fold.toml --save same --csv same", "both --save and --csv"),
        ("plot saved.svg --plot saved.svg", "an input"),
        ("plot saved.svg --states y", "Unknown state 'y'"),
        ("plot saved.svg --states X", "Unknown state 'X'"),
        ("plot fold.toml", "not a saved result"),
        ("plot missing", "No such file"),
    ],
)
def test_invalid_input_is_reported_and_modifies_no_files(cli, command_line, message):
    cli("equilibria fold.toml --save saved.svg")
    original_contents = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(command_line)
    assert result.exit_code == 2 and message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_contents
