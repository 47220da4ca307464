"""The `basins` and `tipping` commands."""

import json
from pathlib import Path

import pandas
import pytest


def test_basins_reports_exact_fractions_and_cell_outcomes(cli):
    result = json.loads(cli("basins fold.toml --set a=1 --json --csv b.csv --plot b.png").stdout)
    fractions = {basin["kind"]: basin["share"] for basin in result["basins"]}
    assert fractions == pytest.approx({"equilibrium": 2 / 3, "escapes": 1 / 3}, abs=1e-3)
    cells = pandas.read_csv("b.csv")
    assert ((cells["x"] > -1) == (cells["kind"] == "equilibrium")).all() and Path("b.png").exists()


def test_basins_with_vary_reports_fractions_per_parameter_value(cli):
    stdout = cli("basins fold.toml --vary a=1:4 --points 2 --csv s.csv --plot s.png").stdout
    fractions = pandas.read_csv("s.csv").query("basin == 'state 1'")["share"]
    assert fractions.tolist() == pytest.approx([4 / 6, 5 / 6], abs=0.03) and "state 1" in stdout


def test_tipping_reports_critical_perturbation_tipping_point_and_sweep(cli):
    (state,) = json.loads(cli("tipping fold.toml --json --plot p.png").stdout)["states"]
    assert state["push"]["distance"] == pytest.approx(2 * 2**0.5, 1e-5)
    assert state["losses"][0]["change"] == pytest.approx(-2)
    stdout = cli("tipping fold.toml --vary a=-1:4 --sweep s.csv --plot h.png").stdout
    sweep = pandas.read_csv("s.csv")
    assert "diverges" in stdout and sweep["a"].tolist() == pytest.approx(sweep["x"] ** 2, abs=1e-8)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("basins fold.toml --points 3", "needs --vary"),
        ("basins fold.toml --vary a=1:2 --resolution 9", "takes no"),
        ("basins fold.toml --at x", "--at takes"),
        ("basins fold.toml --vary a=1:2 --vary b=1:2", "exactly one"),
        ("tipping fold.toml --sweep s.csv", "needs --vary"),
        ("tipping fold.toml --vary a=1:2 --sweep fold.toml", "is an input"),
    ],
)
def test_invalid_input_is_reported(cli, command_line, message):
    result = cli(command_line)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
