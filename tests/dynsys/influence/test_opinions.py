"""Tests of opinion measurement from posts, with a stub encoder that parses a text's last word as a number."""

import gzip
import sqlite3
import sys

import numpy as np
import pandas
import pytest

from dynsys import InputError, fit_influence, measure_opinions
from dynsys.influence.embedding import CHUNK_SIZE, Embedder
from dynsys.influence.encoder import batch_by_length
from dynsys.influence.times import TimeFormat, read_times
from dynsys.tabular.dialect import ColumnSpec
from dynsys.tabular.reader import read_table

LONG_USER_ID = "1234567890123456789"
POSTS = pandas.DataFrame(
    [
        ("NA", "2024-01-01", "Virus 1"),
        ("NA", "2024-01-10", "#virus 3"),
        ("NA", "2024-01-21", "viruses 6"),
        ("NA", "2024-01-22", "antivirus 99"),
        (LONG_USER_ID, "2024-01-11", "virus -2"),
        (LONG_USER_ID, "2024-01-30", "virus -6"),
        ("rare", "2024-01-30", "virus 50"),
    ],
    columns=["user", "time", "text"],
)


class StubEncoder:
    """An encoder that records its inputs and raises KeyboardInterrupt once it has encoded `max_texts` texts."""

    identity = "numbers"

    def __init__(self, max_texts=np.inf):
        self.encoded_texts, self.max_texts = [], max_texts

    def __call__(self, texts):
        if len(self.encoded_texts) >= self.max_texts:
            raise KeyboardInterrupt
        self.encoded_texts += texts
        return [[float(text.split()[-1]), 1] for text in texts]


def measure_stub_opinions(posts, **options):
    defaults = {"keywords": "virus", "min_posts": 1, "active": 0.6}
    return measure_opinions(posts, model=lambda texts: StubEncoder()(texts), **defaults | options)


@pytest.mark.parametrize("file_name", ["a.csv", "a.csv.gz", "a.jsonl", "a.jsonl.gz", "a.parquet"])
def test_pipeline_gives_same_result_for_every_file_format(tmp_path, file_name):
    path = tmp_path / file_name
    if "jsonl" in file_name:
        content = POSTS.to_json(orient="records", lines=True).replace(f'"{LONG_USER_ID}"', LONG_USER_ID).encode()
        path.write_bytes(gzip.compress(content) if file_name.endswith("gz") else content)
    else:
        (POSTS.to_csv if "csv" in file_name else POSTS.to_parquet)(path)
    result = measure_stub_opinions(path)
    assert result.panel.users == ("NA", LONG_USER_ID)
    assert result.panel.windows == ("2024-01-01", "2024-01-11", "2024-01-21")
    np.testing.assert_allclose(result.panel.values, [[2, 2, 6], [-2, -2, -6]])
    assert result.posts.tolist() == [[2, 0, 1], [0, 1, 1]]
    assert [stage[1:] for stage in result.stages] == [(7, 3), (7, 3), (6, 3), (5, 2)]
    assert [result.examples[i].text for i in (0, 5)] == ["virus -6", "viruses 6"]


def test_anchor_axis_and_precomputed_vectors_give_expected_opinions():
    result = measure_stub_opinions(POSTS, low="no 2", high=["yes 5", "yes 7"])
    np.testing.assert_allclose(result.panel.values[0], [-1, -1, 1])
    vectors = np.array([[1], [3], [6], [99], [-2], [-6], [50]])
    np.testing.assert_allclose(measure_stub_opinions(POSTS, vectors=vectors).panel.values[0], [2, 2, 6])


def compute_window_labels(times, **options):
    posts = pandas.DataFrame({"user": "a", "time": times, "text": "virus 1"})
    return measure_stub_opinions(posts, **{"window": "day", "active": 0} | options).panel.windows


@pytest.mark.parametrize(
    ("time", "options", "expected_label"),
    [
        ("2024-03-01T23:30-05:00", {}, "2024-03-02"),
        ("2024-03-01T23:30Z", {"timezone": "Asia/Tokyo"}, "2024-03-02"),
        ("2024-03-01 23:30", {"timezone": "Asia/Tokyo"}, "2024-03-01"),
        (pandas.Timestamp("2024-03-01 01:00", tz="Asia/Tokyo"), {}, "2024-02-29"),
        ("Wed Oct 10 23:19:24 -0200 2018", {}, "2018-10-11"),
        ("20240301T233000Z", {"timezone": "Asia/Tokyo"}, "2024-03-02"),
        ("2024-03-01t23:30:00z", {"timezone": "Asia/Tokyo"}, "2024-03-02"),
        ("March 1, 2024 11:30 pm +0200", {"timezone": "Asia/Tokyo"}, "2024-03-02"),
        ("Fri Mar 1 23:30:00 2024 +0200", {"timezone": "Asia/Tokyo"}, "2024-03-02"),
        (
            "1.3.24 23h+0000",
            {"timezone": "Asia/Tokyo", "time_format": "%d.%m.%y %Hh%z"},
            "2024-03-02",
        ),
        ("Fri Mar 01 2024 23:30:00 GMT+0200 (Eastern European Time)", {}, "2024-03-01"),
        ("2024-03-01 23:30 UTC-02:00", {}, "2024-03-02"),
        (1700000000, {}, "2023-11-14"),
        (1700000000000, {}, "2023-11-14"),
        ("13/02/2024", {}, "2024-02-13"),
        ("2/13/2024", {}, "2024-02-13"),
        ("01/02/2024", {"time_format": "%d/%m/%Y"}, "2024-02-01"),
        ("2024-03-01", {"window": "week"}, "2024-02-26"),
        ("2024-06-30", {"window": "quarter"}, "2024-04"),
        (1954, {"window": "yearly"}, "1954"),
    ],
)
def test_timestamp_is_assigned_to_expected_window(time, options, expected_label):
    assert compute_window_labels([time], **options) == (expected_label,)


@pytest.mark.parametrize(
    "time_formats",
    [
        ["%a %b %d %H:%M:%S +0000 %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%d %H:%M:%S UTC"],
        ["%a, %d %b %Y %H:%M:%S +0000", "%B %d, %Y %H:%M:%S GMT"],
        ["%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%d-%m-%Y %I:%M %p", "%d %b %Y %H:%M"],
        ["%m/%d/%Y %I:%M:%S %p", "%m/%d/%Y %H:%M", "%Y-%m-%d %H:%M"],
        ["%d.%m.%Y %H:%M", "%Y-%m-%d %I:%M %p", "%a %Y/%m/%d %H:%M", "%H:%M %d/%m/%Y"],
        ["%d/%m/%Y %H:%M +0000", "%Y-%m-%d %H:%M UTC", "%H:%M %Y-%m-%d UTC"],
        ["%a %d/%m/%Y %H:%M", "%I:%M %p %Y.%m.%d", "%d %m %Y %H:%M", "%a, %d-%m-%Y %H:%M"],
    ],
)
def test_column_with_mixed_time_formats_is_parsed(time_formats):
    times = pandas.date_range("2024-01-01", periods=300, freq="1517min")
    texts = [time.strftime(time_formats[k % len(time_formats)]) for k, time in enumerate(times)]
    rows = read_table(pandas.DataFrame({"time": texts}), [ColumnSpec("time")])
    assert np.array_equal(read_times(rows, TimeFormat()), times)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "day or the month first"),
        (["Thu 01/02/2024"], "day or the month first"),
        (["10:30 1. 2. 2024"], "day or the month first"),
        (["202403012330"], "a date or a Unix time"),
        (["2024-01-01", "today"], "not a date"),
        (["1/2/24"], "full year"),
        (["2024-01-01 10:00Z", "2024-01-01 10:00"], "no offset"),
        (["2024-02-30"], "2024-02-30"),
    ],
)
def test_ambiguous_or_invalid_times_raise_input_error(times, message):
    with pytest.raises(InputError, match=message):
        compute_window_labels(times)


def test_windows_span_only_posts_matching_keywords():
    off_topic_posts = pandas.DataFrame({"user": "NA", "time": ["2009-05-05", "2030-01-01"], "text": "cat 0"})
    result = measure_stub_opinions(pandas.concat([off_topic_posts, POSTS]))
    assert result.panel.windows == ("2024-01-01", "2024-01-11", "2024-01-21")
    assert result.all_posts.tolist() == [2, 1, 3]


@pytest.mark.parametrize(("keyword", "text"), [("病毒", "新型冠状病毒肺炎 1"), ("\u00e9cole", "L'E\u0301cole 1")])
def test_keywords_match_chinese_and_decomposed_unicode_text(keyword, text):
    assert measure_stub_opinions(POSTS.assign(text=text), keywords=keyword).stages[2].posts == 7


def test_exported_posts_are_normalized_and_malformed_json_rejected(tmp_path):
    names = ["Jos\u00e9", "Jose\u0301", "j.e+x"]
    posts = pandas.DataFrame({"user": names, "time": "2024", "text": "virus" * 99 + " 1"})
    posts.set_index("user").to_parquet(tmp_path / "a.parquet")
    result = measure_stub_opinions(tmp_path / "a.parquet")
    assert result.panel.users == ("Jos\u00e9", "j.e+x") and "virusvirus" in repr(result)
    path = tmp_path / "a.jsonl"
    path.write_text(r'{"user": "a", "time": "2024", "text": "virus 1\ud83d"}')
    assert measure_stub_opinions(path).examples[0].text == "virus 1"
    for line, message in [
        ('{"user": {"id": 1}, "time": "2024", "text": "virus 1"}', "is an object"),
        ("[" * 100_000, "one JSON object"),
    ]:
        path.write_text(line)
        with pytest.raises(InputError, match=message):
            measure_stub_opinions(path)


def test_opinion_tables_are_imputed_and_validated():
    times = ["2024-01-31", "2024-02-29", "2024-04-30"]
    table = pandas.DataFrame({"user": np.repeat(["NA", LONG_USER_ID], 3), "time": times * 2})
    table["opinion"] = range(6)
    follows = pandas.DataFrame({"follower": "NA", "followee": [LONG_USER_ID, "ghost"]})
    result = fit_influence(table, follows)
    assert result.panel.values.tolist() == [[0, 1, 1, 2], [3, 4, 4, 5]]
    assert "ghost" in result.summary()
    incomplete_table = table.assign(opinion=["0", "NA", "2", "3", "NaN", "5"])
    assert fit_influence(incomplete_table, follows).panel.values.tolist() == [[0, 0, 0, 2], [3, 3, 3, 5]]
    with pytest.raises(InputError, match="several opinions"):
        fit_influence(pandas.concat([table, table]), follows)
    for rounded_id in (float(LONG_USER_ID), 2.0**53 + 2, "1,23457E+18"):
        with pytest.raises(InputError, match="rounded"):
            fit_influence(table.assign(user=rounded_id), follows)
    with pytest.raises(InputError, match="'opinion', or posts"):
        fit_influence(table.rename(columns={"opinion": "score"}), follows)


def test_interrupted_run_resumes_and_embeds_each_text_once(tmp_path):
    texts = [f"virus {n}" for n in range(CHUNK_SIZE + 9)]
    posts = pandas.DataFrame({"user": "a", "time": "2024", "text": texts * 2})
    interrupted_encoder, resumed_encoder = StubEncoder(max_texts=CHUNK_SIZE), StubEncoder()
    with pytest.raises(KeyboardInterrupt):
        measure_opinions(posts, model=interrupted_encoder, cache=tmp_path)
    measure_opinions(posts, model=resumed_encoder, cache=tmp_path)
    assert interrupted_encoder.encoded_texts + resumed_encoder.encoded_texts == texts
    sqlite3.connect(tmp_path / "vectors.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="format 99"):
        Embedder(resumed_encoder, cache=tmp_path)(texts)


def test_batches_group_texts_of_similar_length():
    assert list(batch_by_length([9, 2, 30, 3, 8], 18)) == [[1, 3], [4, 0], [2]]


def test_missing_text_extra_error_gives_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"pip install '\.\[text\]'"):
        measure_opinions(POSTS, active=0, cache=tmp_path)
