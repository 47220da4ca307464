"""Run every command, Python snippet and model file in the README and docs/."""

import re
import shlex
import shutil
import tomllib
import zlib
from pathlib import Path

import networkx
import numpy as np
import pandas
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot
from typer.testing import CliRunner

import dynsys
from dynsys.influence import embedding
from dynsys_cli.commands import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Info strings of blocks that hold formulas, tables, output or Sphinx directives.
NON_CODE_BLOCKS = ("", "text", "{include} ../README.md", "{toctree}")

# A command or snippet that contains one of these keys is skipped.
SKIP_REASONS = {
    "make ": "sets up an environment, and then runs these tests or commands that they cover",
    "pip install ": "downloads packages",
    "figures.explore(": "needs a display; the explorer's own tests open its window",
}

MORRIS_LECAR = """\
par iapp=0, phi=0.333
v' = iapp - 0.5*(v + 0.5) - 2*w*(v + 0.7) - 0.5*(1 + tanh((v + 0.01)/0.15))*(v - 1)
w' = phi*cosh((v - 0.1)/0.29)*(0.5*(1 + tanh((v - 0.1)/0.145)) - w)
init v=-0.4, w=0
done
"""


def get_code_blocks(page):
    return [token for token in MarkdownIt().parse(page.read_text("utf-8")) if token.type == "fence"]


def write_network(directory):
    """Write a network of two communities, named after the groups of the game in games.md."""
    graph = networkx.planted_partition_graph(2, 30, 0.4, 0.05, seed=0)
    networkx.to_pandas_edgelist(graph).to_csv(directory / "edges.csv", index=False)
    nodes = pandas.DataFrame({"id": range(60), "camp": np.repeat(["north", "south"], 30)})
    nodes.to_csv(directory / "nodes.csv", index=False)


def write_posts(directory, frequency, file_name):
    """Write two posts per user at each of 60 times, for six users who each follow the next."""
    times = pandas.date_range("1960-01-01", periods=60, freq=frequency)
    posts = [
        (f"user{user}", time, f"Remark {user}.{number}.{repeat} on {topic}")
        for user in range(6)
        for number, time in enumerate(times)
        for repeat, topic in enumerate(["covid", "vaccines"])
    ]
    pandas.DataFrame(posts, columns=["user", "time", "text"]).to_csv(directory / file_name, index=False)
    follows = [(f"user{user}", f"user{(user + 1) % 6}") for user in range(6)]
    table = pandas.DataFrame(follows, columns=["follower", "followee"])
    table.to_csv(directory / "follows.csv", index=False)


def embed_randomly(texts):
    """Return a random vector per text. `make test-text` tests the real embedding model."""
    return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=8) for text in texts]


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a directory with the examples and synthetic versions of the user's input files."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    write_network(tmp_path)
    write_posts(tmp_path, "10D", "posts.csv")
    write_posts(tmp_path, "YS", "posts.csv.gz")
    (tmp_path / "lecar.ode").write_text(MORRIS_LECAR)
    game = next(block for block in get_code_blocks(ROOT / "docs" / "games.md") if block.info == "toml")
    (tmp_path / "my-game.toml").write_text(game.content)
    monkeypatch.setattr(embedding, "SentenceEncoder", lambda *args: embed_randomly)
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def is_runnable(text):
    return not any(re.search(rf"\b{re.escape(pattern)}", text) for pattern in SKIP_REASONS)


def run_command(command, monkeypatch):
    program, *arguments = shlex.split(command)
    if program == "cd":
        monkeypatch.chdir(*arguments)
        return
    assert program == "dynsys", f"Run '{command}' here, or list it in SKIP_REASONS."
    if arguments[0] == "explore" and "--plot" not in arguments:
        arguments += ["--plot", "window.png"]  # no display is available
    is_redirected = arguments[-2:-1] == [">"]
    result = CliRunner().invoke(app, arguments[:-2] if is_redirected else arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{command}\n{result.output}"
    assert result.stdout.strip() or "--plot" in arguments, f"'{command}' printed nothing."
    if is_redirected:
        Path(arguments[-1]).write_bytes(result.stdout_bytes)
    for option, value in zip(arguments, arguments[1:], strict=False):  # noqa: RUF007
        if option in ("--plot", "--csv", "--out"):
            assert Path(value).exists(), f"'{command}' did not write {value}."


def split_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        parts = shlex.join(shlex.split(line, comments=True)).split(" '&&' ")
        yield from filter(None, parts)


@pytest.mark.docs
@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("page", list(filter(get_code_blocks, PAGES)), ids=lambda page: page.name)
def test_code_blocks_run_in_order(page, monkeypatch):
    namespace = {"__name__": "__main__"}  # each page must import and define every name it uses
    for block in get_code_blocks(page):
        if block.info == "sh":
            for command in filter(is_runnable, split_commands(block.content)):
                run_command(command, monkeypatch)
        elif block.info == "python":
            code = compile("\n" * (block.map[0] + 1) + block.content, page, "exec")
            if is_runnable(block.content):
                exec(code, namespace)  # noqa: S102
        elif block.info == "toml":
            Path("snippet.toml").write_text(block.content, encoding="utf-8")
            assert dynsys.load("snippet.toml").equations
        else:
            assert block.info in NON_CODE_BLOCKS, f"No runner for code blocks of language {block.info!r}."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_make_targets_and_extras_exist(page):
    text = page.read_text("utf-8")
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    code = re.findall("`(.+?)`", text)
    code += [line for block in get_code_blocks(page) for line in block.content.splitlines()]
    assert {line.split()[1] for line in code if line.startswith("make ")} <= set(targets)
    assert set(re.findall(r"'\.\[(\w+)\]'", text)) <= set(extras)
