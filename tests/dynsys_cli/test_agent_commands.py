"""The `agents` and `ensemble` commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

EDGES_CSV = "source,target\n@ann,=1+1\n@ann,cy\n=1+1,di\ncy,di\ncy,@ann\ndi,cy\n"
NETWORK_ARGUMENTS = "edges.csv --groups nodes.csv"


@pytest.fixture(autouse=True)
def network_files(tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES_CSV)
    (tmp_path / "nodes.csv").write_text("id,camp,q\n@ann,x,1\n=1+1,x,2\ncy,y,3\ndi,y,4\n")


def test_agents_prints_json_and_writes_csv_files(cli):
    command_line = f"agents {NETWORK_ARGUMENTS} --directed --learning-rate 0 --first-value q --cost x=0.1 --rounds 7"
    result = json.loads(cli(f"{command_line} --json --csv a.csv --course c.csv").stdout)
    actual = [(group["name"], group["size"], group["strength"], group["value"]) for group in result["groups"]]
    assert actual == [("x", 2, pytest.approx(1 / 3), 1.5), ("y", 2, 3, 3.5)]
    assert result["mean_field"]["parameters"]["c1"] == 0.1
    assert pandas.read_csv("a.csv")["id"].tolist() == ["@ann", "'=1+1", "cy", "di"]
    assert pandas.read_csv("c.csv")["value"].tolist() == [1.5, 3.5] * 8


def test_game_model_is_accepted_instead_of_edge_list(cli):
    assert "After 1000 rounds: group 2 alone" in cli("agents social-feedback --set gamma=.5").stdout
    cli("ensemble social-feedback --vary gamma=0.25:0.5 --points 2 --runs 3 --csv e.csv")
    rows = pandas.read_csv("e.csv")
    assert rows[["gamma", "runs"]].values.tolist() == [[0.25, 3], [0.5, 3]]
    assert rows["low"].tolist() == pytest.approx([0.025 ** (1 / 3)] * 2)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("agents edges.csv", "Give the groups"),
        ("agents none.csv --groups nodes.csv", "Cannot read none.csv"),
        (f"agents {NETWORK_ARGUMENTS} --csv nodes.csv", "it is an input"),
        (f"agents {NETWORK_ARGUMENTS} --course edges.csv", "it is an input"),
        (f"agents {NETWORK_ARGUMENTS} --csv a.csv --course a.csv", "both --csv and --course"),
        (f"agents {NETWORK_ARGUMENTS} --set gamma=3", "would do nothing"),
        (f"agents {NETWORK_ARGUMENTS} --beta zeal", "'zeal'"),
        ("agents fold.toml", "cannot drive agents"),
        (f"ensemble {NETWORK_ARGUMENTS} --runs 0", "at least 1"),
    ],
)
def test_invalid_input_is_reported_and_preserves_edge_file(cli, command_line, message):
    result = cli(command_line)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
    assert Path("edges.csv").read_text() == EDGES_CSV


@pytest.mark.slow
def test_second_process_loads_kernels_from_cache(cli):
    cli(f"agents {NETWORK_ARGUMENTS}")
    command = [sys.executable, "-m", "dynsys_cli", "agents", *NETWORK_ARGUMENTS.split()]
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    assert "data loaded" in result.stdout and "data saved" not in result.stdout
