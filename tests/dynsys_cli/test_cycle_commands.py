"""The limit cycle options of the `diagram` command."""

import json
import math
from pathlib import Path

import pandas
import pytest

BRUSSELATOR_COMMAND = "diagram brusselator --vary b=1:4"


def test_cycles_are_written_as_json_csv_and_plot(cli):
    result = cli(f"{BRUSSELATOR_COMMAND} --cycles --json --csv c.csv --plot c.png --show period")
    (family,) = json.loads(result.stdout)["cycles"]
    assert family["ends"] == ["joined", "range"]
    assert family["period"][0] == pytest.approx(2 * math.pi)
    assert pandas.read_csv("c.csv")["period"].dropna().tolist() == pytest.approx(family["period"])
    assert Path("c.png").stat().st_size


def test_cycles_are_continued_only_on_request(cli):
    assert json.loads(cli(f"{BRUSSELATOR_COMMAND} --json").stdout)["cycles"] == []


def test_orbit_option_prints_cycle_family_table(cli):
    assert "Families of cycles" in cli(f"{BRUSSELATOR_COMMAND} --set b=3 --orbit x=1,y=1").stdout


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        (f"{BRUSSELATOR_COMMAND} --set b=1.5 --orbit x=1,y=1", "does not converge"),
        (f"{BRUSSELATOR_COMMAND} --orbit x", "--orbit"),
        ("diagram fold.toml --vary a=0:4 --orbit x=1", "does not converge"),
    ],
)
def test_invalid_orbit_is_reported(cli, command_line, message):
    result = cli(command_line)
    assert result.exit_code == 2 and message in result.stderr
