"""The `opinions` and `influence` commands."""

import json
from pathlib import Path

import networkx
import numpy as np
import pytest

import dynsys
from dynsys.influence.synthetic import simulate_posts


@pytest.fixture
def input_files(cli):
    posts, vectors, follows = simulate_posts()
    posts[::8].to_csv("posts.csv", index=False)
    np.save("vectors.npy", vectors[::8])
    follows.to_csv("follows.csv", index=False)


def test_influence_from_opinions_csv_matches_influence_from_posts(cli, input_files):
    posts_arguments = "posts.csv --vectors vectors.npy --active 1/5"
    assert "by an active user" in cli(f"opinions {posts_arguments} --csv opinions.csv").stdout
    from_posts, from_opinions = (
        json.loads(cli(f"influence {arguments} --follows follows.csv --json --graph g.xml").stdout)
        for arguments in (posts_arguments, "opinions.csv")
    )
    assert from_posts["windows"] == from_opinions["windows"]
    for expected_user, actual_user in zip(from_posts["users"], from_opinions["users"], strict=True):
        assert expected_user["weights"] == pytest.approx(actual_user["weights"])
    assert networkx.read_graphml("g.xml").number_of_edges() == 87 * 18
    assert "shuffled" in cli("influence opinions.csv --follows follows.csv --method paper").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--csv follows.csv", "an input"),
        ("--window eon", "eon"),
        ("--method x", "Unknown method"),
        ("--active 1/0", "takes a fraction"),
        ("--model ./none --active 0", "neither a directory"),
        ("--min-posts 0", "--min-posts must be an integer"),
        ("--min-posts 999", "Choose a longer --window, or a lower --active or --min-posts."),
        ("--low x", "both --low and --high, and no other --reduce."),
    ],
)
def test_invalid_input_is_reported_and_preserves_follows_file(cli, input_files, options, message):
    original_text = Path("follows.csv").read_text()
    result = cli(f"influence posts.csv --follows follows.csv {options}")
    assert result.exit_code == 2 and message in result.stderr
    assert Path("follows.csv").read_text() == original_text


def test_errors_name_flags_and_preserve_user_text(cli):
    Path("posts.csv").write_text("user,time,text\nann,`window` time_format,hello\n")
    expected = "the time '`window` time_format' is not a date with a full year. Give {}."
    assert expected.format("--time-format") in cli("opinions posts.csv").stderr
    with pytest.raises(dynsys.InputError) as exception_info:
        dynsys.measure_opinions("posts.csv")
    assert expected.format("`time_format`") in str(exception_info.value)
