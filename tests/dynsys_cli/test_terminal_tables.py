"""Table layout in the terminal."""

import pytest

from dynsys.results.base import build_table
from dynsys_cli.tables import print_tables


@pytest.mark.parametrize("width", [10, 40, 200])
def test_numbers_are_not_truncated_at_any_terminal_width(width, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(width))
    numbers = {f"state{i}": -1.2345678e-100 * i for i in range(1, 9)}
    numbers_table = build_table("Numbers", [numbers])
    print_tables([numbers_table])
    assert capsys.readouterr().out.splitlines()[-1].split() == numbers_table.rows[0]


def test_text_wraps_to_terminal_width(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "50")
    print_tables([build_table("Prose", [{"value": 0.125, "remark": "word " * 30}])])
    stdout = capsys.readouterr().out
    assert max(map(len, stdout.splitlines())) <= 50
    assert stdout.count("word") == 30


def test_user_text_is_not_interpreted_as_markup(capsys):
    text = "[/bold]:smile:[red]"
    print_tables([build_table(text, [{text: text}])], summary=text)
    assert capsys.readouterr().out.count(text) == 4


def test_columns_align_with_wide_characters_and_newlines(capsys):
    records = [{"name": "日本", "n": 1}, {"name": "a\nb", "n": 10}]
    print_tables([build_table("Empty", []), build_table("Names", records)])
    expected = ["Empty", "Names", "name    n", "─" * 9, "日本    1", "a      10", "b        "]
    assert capsys.readouterr().out.splitlines() == expected
