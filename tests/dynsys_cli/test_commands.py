"""The core commands, their shared options and their input validation."""

import json
import math
from importlib.metadata import version
from pathlib import Path

import pandas
import pytest
import typer.main

import dynsys
from dynsys_cli.commands import app

MODEL_COMMANDS = {
    "basins",
    "convert",
    "derive",
    "diagram",
    "equilibria",
    "explore",
    "portrait",
    "regimes",
    "simulate",
    "tipping",
}
ANALYSES = [
    "equilibria fold.toml",
    "diagram fold.toml --vary a=-1:4",
    "portrait fold.toml --start x=0",
    "simulate fold.toml --start x=0",
]


def test_version_option_prints_package_version(cli):
    assert cli("--version").stdout == f"dynsys {version('dynsys')}\n"


def test_models_lists_every_built_in_model(cli):
    listing = cli("models").stdout
    assert "social-feedback" in listing
    assert all(name in listing for name in dynsys.built_in_models())


def test_derive_prints_every_step_as_text_and_latex(cli):
    text, latex = cli("derive social-feedback").stdout, cli("derive social-feedback --latex").stdout
    for step in dynsys.load("social-feedback").derivation:
        assert step.title in text
        assert all(text_line in text for text_line in step.text())
        assert all(formula in latex for formula in step.latex())
    assert all(latex_line.startswith(("%", r"\[")) for latex_line in latex.splitlines() if latex_line)


@pytest.mark.parametrize(("overrides", "root"), [("", math.sqrt(2)), ("--set a=4", 2), ("--set a=3 --set b=4*a", 0.5)])
def test_equilibria_applies_parameter_overrides(cli, overrides, root):
    result = json.loads(cli(f"equilibria fold.toml --json {overrides}").stdout)
    assert result["complete"]
    assert [equilibrium["state"]["x"] for equilibrium in result["equilibria"]] == pytest.approx([-root, root])


@pytest.mark.parametrize(("start_option", "is_complete"), [("", True), ("--start x=1.4", False)])
def test_diagram_locates_fold(cli, start_option, is_complete):
    diagram = json.loads(cli(f"diagram fold.toml --vary a=-1:4 --json {start_option}").stdout)
    (fold,) = diagram["special_points"]
    assert (fold["type"], fold["parameters"]["a"]) == ("fold", pytest.approx(0, abs=1e-12))
    assert diagram["complete"] is is_complete


def test_xppaut_file_is_frozen_converted_and_analyzed(cli):
    Path("slow.ode").write_text("x'=z-x^2\nz'=-0.01*z\ninit z=9\ndone\n")
    Path("fast.toml").write_text(cli("convert slow.ode --freeze z --bounds x=-5:5").stdout)
    for arguments, root in [("fast.toml", 3), ("slow.ode --freeze Z=4 --bounds X=-5:5", 2)]:
        equilibria = json.loads(cli(f"equilibria {arguments} --json").stdout)["equilibria"]
        assert [equilibrium["state"]["x"] for equilibrium in equilibria] == pytest.approx([-root, root])


@pytest.mark.parametrize(
    "template",
    [
        "equilibria {} --set Mu=2*Gain --bounds Vm=-Gain:1E1",
        "equilibria {} --freeze Slow=Gain",
        "diagram {} --vary Mu=1:2 --start Vm=1,Slow=1",
        "portrait {} --axes Slow,Vm --start Vm=1,Slow=0 --duration 1",
        "simulate {} --start Vm=1 --duration 1",
        "basins {} --axes Slow,Vm --resolution 4",
        "basins {} --freeze Slow --vary Mu=1:2 --points 2 --samples 4",
        "tipping {} --freeze Slow --vary Mu=1:2 --start Vm=1",
        "regimes {} --vary Mu=1:2 --vary Gain=1:2 --each Rate=1,2",
    ],
)
def test_xppaut_names_are_case_insensitive_in_every_option(cli, template):
    Path("cell.ode").write_text("Vm'=Mu-Gain*Vm\nSlow'=Rate*(Vm-Slow)\npar Mu=1,Gain=1,Rate=1\n")
    bounds = "--bounds Slow=-5:5" * ("freeze" not in template) + " --bounds Vm=-5:5" * ("bounds" not in template)
    mixed_case_command = template.format(f"cell.ode --json {bounds}")
    expected = json.loads(cli(mixed_case_command).stdout)
    assert json.loads(cli(mixed_case_command.lower()).stdout) == expected


def test_every_model_command_accepts_set_bounds_and_freeze():
    flags_by_command = {
        name: {flag for parameter in command.params for flag in parameter.opts}
        for name, command in typer.main.get_command(app).commands.items()
        if any(parameter.metavar == "MODEL" for parameter in command.params)
    }
    assert flags_by_command.keys() >= MODEL_COMMANDS
    for name, flags in flags_by_command.items():
        assert flags >= {"--set", "--bounds", "--freeze"}, name


def test_bounds_option_restricts_search(cli):
    result = json.loads(cli("equilibria fold.toml --set a=4 --bounds x=0:a --json").stdout)
    assert [equilibrium["state"]["x"] for equilibrium in result["equilibria"]] == pytest.approx([2])


def test_simulate_matches_exact_tanh_solution(cli):
    result = json.loads(cli("simulate fold.toml --set a=1 --start x=0 --duration 2 --json").stdout)
    assert result["state"]["x"] == pytest.approx([math.tanh(t) for t in result["time"]], abs=1e-8)
    assert result["time"][-1] == 2


def test_portrait_accepts_axes_and_multiple_initial_states(cli):
    command_line = "portrait social-feedback --axes Q2,Q1 --start Q1=0.5,Q2=0 --start Q2=1,Q1=0 --json"
    portrait = json.loads(cli(command_line).stdout)
    assert portrait["axes"] == ["Q2", "Q1"]
    assert [trajectory["state"]["Q2"][0] for trajectory in portrait["trajectories"]] == [0, 1]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_every_analysis_prints_table_and_writes_files(cli, analysis):
    result = cli(f"{analysis} --csv new/numbers.csv --plot new/picture.png")
    assert result.exit_code == 0
    assert "─" in result.stdout
    assert pandas.read_csv("new/numbers.csv")["x"].max() >= math.sqrt(2) - 1e-8
    assert Path("new/picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("equilibria social-feedbak", "social-feedback"),
        ("equilibria missing.toml", "missing.toml"),
        ("equilibria fold.toml --set alpha=1", "alpha"),
        ("equilibria fold.toml --set a", "NAME=VALUE"),
        ("equilibria fold.toml --set a=1 --set a=2", "twice"),
        ("equilibria fold.toml --set a=nan", "finite"),
        ("equilibria fold.toml --set a=1e999", "finite"),
        ("equilibria fold.toml --set a=2*k", "'k'"),
        ("equilibria fold.toml --csv .", "directory"),
        ("equilibria fold.toml --csv fold.toml/table.csv", "not a directory"),
        ("equilibria fold.toml --csv ./fold.toml", "an input"),
        ("equilibria fold.toml --csv same.png --plot same.png", "both"),
        ("equilibria fold.toml --csv table.csv --plot picture.doc", "picture.doc"),
        ("diagram fold.toml --vary k=0:1", "'k'"),
        ("diagram fold.toml --vary a=1:1", "empty"),
        ("diagram fold.toml --vary a=2:1", "empty"),
        ("diagram fold.toml --vary a=0:inf", "finite"),
        ("diagram fold.toml --vary a=1", "LOW:HIGH"),
        ("diagram fold.toml --vary a=0:1 --vary b=1:2", "one"),
        ("diagram fold.toml --vary a=0:4 --start y=1", "'y'"),
        ("portrait fold.toml --axes y", "'y'"),
        ("equilibria fold.toml --bounds x=1", "LOW:HIGH"),
        ("simulate fold.toml --start x=one", "'one'"),
        ("simulate fold.toml --start x=0 --duration nan", "duration"),
        ("simulate fold.toml --max-steps 0", "at least 1"),
        ("equilibria fold.toml --set A=1", "Unknown parameter 'A'"),
        ("paper --out fold.toml/paper", "not a directory"),
        ("paper --set betta=3", "beta"),
    ],
)
def test_invalid_input_prints_one_error_and_modifies_no_files(cli, command_line, expected):
    original_text = Path("fold.toml").read_text()
    result = cli(command_line)
    (message,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected in message
    assert [path.read_text() for path in Path().iterdir()] == [original_text]


def test_help_contains_no_function_names(cli):
    names = typer.main.get_command(app).commands.keys()
    assert names >= MODEL_COMMANDS
    for name in names:
        result = cli(f"{name} --help")
        assert result.exit_code == 0, name
        assert "Usage:" in result.stdout and "--help" in result.stdout, name
        assert "run_" not in result.stdout, name
