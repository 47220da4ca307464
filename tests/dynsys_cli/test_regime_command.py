"""The `regimes` command."""

import json

import pandas
import pytest
from PIL import Image

CUSP_COMMAND = "regimes cusp --vary mu=-2:2 --vary lam=-1:3"


def test_cusp_bistable_region_has_exact_area(cli, tmp_path):
    result = cli(f"{CUSP_COMMAND} --json --csv map.csv --plot map.png --portraits")
    regime_map = json.loads(result.stdout)
    # The region between the folds mu = +-2 (lam / 3)^1.5, for lam <= 3, has area 4.8 of a total of 16.
    assert [region["share"] for region in regime_map["regions"]] == pytest.approx([0.7, 0.3], abs=1e-5)
    assert regime_map["complete"] and (tmp_path / "map.png").stat().st_size
    assert set(pandas.read_csv("map.csv")["type"]) == {"fold", "cusp"}


def test_each_option_animates_third_parameter(cli):
    result = cli("regimes ab --vary D=0.05:0.2 --vary b=1:3 --each B=5:7:3 --plot maps.gif --json")
    assert json.loads(result.stdout)["values"] == [5, 6, 7]
    assert Image.open("maps.gif").n_frames == 3


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("regimes cusp --vary mu=0:1", "exactly two"),
        (f"{CUSP_COMMAND} --portraits", "needs --plot"),
        (f"{CUSP_COMMAND} --each mu=1,2", "already varies"),
        (f"{CUSP_COMMAND} --each k=1:2:0.5", "integer COUNT"),
        (f"{CUSP_COMMAND} --plot map.gif", "needs --each"),
        (f"{CUSP_COMMAND} --workers 2", "--each"),
    ],
)
def test_invalid_input_is_reported(cli, command_line, message):
    result = cli(command_line)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
