"""Backward compatibility with files saved in version 1 of the format."""

import gzip
import json
import re
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import dynsys
import figures
from dynsys.storage import kinds

# These files must always load: never regenerate them. The .json.gz file next to each one holds its `to_dict()` at
# the time of saving. Later releases may add keys and reword sentences.
VERSION1_DIRECTORY = Path(__file__).with_name("version1")
VERSION1_KINDS = [
    "Agents",
    "BasinShares",
    "Basins",
    "Cycle",
    "Diagram",
    "Ensemble",
    "Equilibria",
    "Influence",
    "Opinions",
    "Portrait",
    "RegimeMap",
    "RegimeSeries",
    "Tipping",
    "Trajectory",
]
FORMAT_DOCUMENTATION_PATH = Path(__file__).parents[3] / "docs/saved-results.md"


def assert_contains(actual, expected):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    elif isinstance(expected, float):  # values derived on loading may round differently
        assert actual == pytest.approx(expected, rel=1e-9, abs=1e-12)
    elif not (isinstance(expected, str) and expected.endswith(".")):
        assert actual == expected


def test_version1_files_match_the_listed_kinds():
    assert {path.stem for path in VERSION1_DIRECTORY.glob("*.dynsys")} == set(VERSION1_KINDS)


@pytest.mark.parametrize("kind", VERSION1_KINDS)
def test_version1_file_loads_its_original_data_and_plots(kind):
    path = VERSION1_DIRECTORY / f"{kind}.dynsys"
    result = dynsys.load_result(path)
    assert type(result).__name__ == kind
    expected = json.loads(gzip.decompress(path.with_suffix(".json.gz").read_bytes()))
    assert_contains(json.loads(json.dumps(result.to_dict())), expected)
    figure = Figure()
    figures.plot(result, figure.add_subplot())
    assert any(ax.has_data() for parent_ax in figure.axes for ax in (parent_ax, *parent_ax.child_axes))


def test_documented_fields_keep_their_stored_names():
    fields_by_kind = dict(
        re.findall(r"^\| `(\w+)` \| ([\w, ]+) \|$", FORMAT_DOCUMENTATION_PATH.read_text("utf-8"), re.M)
    )
    assert len(fields_by_kind) > 40
    for kind in fields_by_kind.keys() - {"model", "equilibrium"}:  # their fields are serialized explicitly
        assert set(fields_by_kind[kind].split(", ")) <= {*kinds.get_field_names(kind), "members"}
