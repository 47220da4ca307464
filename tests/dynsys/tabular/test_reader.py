"""Tests of `read_table`: dialect detection, compression, validation and error locations."""

import bz2
import csv
import gzip
import lzma
import zipfile

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dynsys import InputError
from dynsys.tabular.dialect import ColumnSpec
from dynsys.tabular.reader import read_table

COLUMNS = [
    ColumnSpec("source", ["from"], "label"),
    ColumnSpec("target", ["to"], "label"),
    ColumnSpec("weight", kind="number", is_required=False),
]
CLEAN_CSV = "source,target,weight\nann,1,0.5\nNA,2,3\n"
EXPECTED_COLUMNS = {"source": ["ann", "NA"], "target": [1, 2], "weight": [0.5, 3.0]}
LONG_CSV = "source,target,weight\n" + "1,2,3\n" * 200  # longer than the sample used for dialect detection


@pytest.fixture
def table_reader(tmp_path):
    """Return a function that writes `text` to a file and returns the columns that `read_table` reads, as lists."""

    def write_and_read_table(text, columns=COLUMNS, **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return read_table(tmp_path / "t.csv", columns, **options).frame.to_dict("list")

    return write_and_read_table


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_CSV,
        *(CLEAN_CSV.replace(",", separator) for separator in (";", "\t", "|", "  ", " , ")),
        *(CLEAN_CSV.replace("\n", line_ending) for line_ending in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN_CSV,
        'From source to target, "2024\n\n' + CLEAN_CSV,
        'Weight,note,TO,From\n0.5,"a,\nb",1,ann\n3,,2,NA',
    ],
)
def test_dialect_variants_give_same_table(table_reader, text):
    assert table_reader(text) == EXPECTED_COLUMNS


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz", "zip"])
def test_compressed_files_are_read_and_truncated_ones_rejected(tmp_path, extension):
    path = tmp_path / f"t.csv.{extension}"
    if extension == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("t.csv", CLEAN_CSV)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[extension].compress(CLEAN_CSV.encode()))
    assert read_table(path, COLUMNS).frame.to_dict("list") == EXPECTED_COLUMNS
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(InputError, match="Cannot read"):
        read_table(path, COLUMNS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\n" + CLEAN_CSV + "\nbob,3,heavy\n", r"t\.csv, line 7: weight 'heavy' is not"),
        (CLEAN_CSV + '"two\nlines",3,1\nbob\n', "line 6: 'target' is empty"),
        (LONG_CSV + "1,2,3,4\n", "line 202: expected 3 cells, not 4"),
        (LONG_CSV + ",,\n1,2,inf\n", "line 203: weight 'inf'"),
        (LONG_CSV + '"1,2,3\n4,5,6\n', "line 202: a quotation mark"),
        ("source,target\n1,2,3\n4,5,6\n", "line 2: expected 2 cells"),
        ("source;target;weight\n1;2;1,234\n", "line 2: .* thousands or decimals"),
        ("a,b\n1,2\n", "no header names the columns 'source' .or from. and 'target'"),
        ("source,target,Target\n1,2,3\n", "two columns are named 'target'"),
        ("\n", "is empty"),
    ],
)
def test_errors_report_file_line_and_cause(table_reader, text, message):
    with pytest.raises(InputError, match=message):
        table_reader(text)


def test_late_text_label_converts_numeric_labels_to_strings(table_reader):
    assert table_reader(LONG_CSV + "x,2,3\n")["source"] == ["1"] * 200 + ["x"]


@pytest.mark.parametrize("text", ["1 2\n3\t4\n", "# remark\n% another\n1  2\n# more\n3 4", "Title\n1,2\n3,4\n"])
def test_headerless_columns_are_assigned_by_position(table_reader, text):
    assert table_reader(text, is_header_optional=True) == {"source": [1, 3], "target": [2, 4]}


@pytest.mark.parametrize("text", ["a,b,year\n1,2,1999\n3,4,2000\n", "a,b\nann,bob\n"])
def test_unknown_header_is_not_parsed_as_data(table_reader, text):
    with pytest.raises(InputError, match="no header"):
        table_reader(text, is_header_optional=True)


def test_data_frames_are_validated_like_files():
    frame = pandas.DataFrame({"From": ["ann", "NA"], "to": [1.0, 2.0], "WEIGHT": [0.5, 3]}, [7, 9])
    assert read_table(frame, COLUMNS).frame.to_dict("list") == EXPECTED_COLUMNS
    with pytest.raises(InputError, match="Edges, row 9: 'source' is empty"):
        read_table(frame.assign(From=["ann", None]), COLUMNS, title="Edges")


def test_unreadable_files_raise_input_error(tmp_path):
    (tmp_path / "latin.csv").write_bytes("source,target\né,b\n".encode("latin-1"))
    for file_name, message in [("latin.csv", "not UTF-8"), ("none.csv", "No such"), ("", "directory")]:
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / file_name, COLUMNS)


cell_texts = st.text('ab ,;"\n=#é', max_size=6).map(str.strip)


@settings(max_examples=40)
@given(st.lists(st.tuples(cell_texts, cell_texts), max_size=5), st.sampled_from(",;\t|"))
def test_csv_writer_output_round_trips(tmp_path_factory, rows, separator):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("user", "text"), *rows])
    frame = read_table(path, [ColumnSpec(name, is_nullable=True) for name in ("user", "text")]).frame
    assert list(frame.itertuples(index=False, name=None)) == [row for row in rows if any(row)]


@pytest.mark.parametrize(
    ("text", "expected_sources", "expected_targets"),
    [
        ("ann 2\n1 2\n3 4\n5 6\n", ["ann", "1", "3", "5"], [2, 2, 4, 6]),
        ("-1 2\n1 2\n3 4\n", [-1, 1, 3], [2, 2, 4]),
        ("1.0 2.0e+01\n3.0 4.0e+00\n", [1, 3], [20, 4]),
        ("#1 2\n3 4 # five\n6 7\n", [3, 6], [4, 7]),
        ("# of tags\n#a c#\nb d # and more\n# so on\n", ["#a", "b"], ["c#", "d"]),
        ("a b\n" * 150 + "c# d\n# no more\n", ["a"] * 150 + ["c#"], ["b"] * 150 + ["d"]),
        ("# from to\n1 2\n# two words\n# more\n3 4\n", [1, 3], [2, 4]),
        ("Ann Lee\tBob\nCy\tDi Ray\n", ["Ann Lee", "Cy"], ["Bob", "Di Ray"]),
        ('"from" "to"\n"1" 5 6\n"2" 7 8\n', [5, 7], [6, 8]),
        ("Zoe\u0308 a\nZo\u00eb b\n", ["Zo\u00eb"] * 2, ["a", "b"]),
    ],
    ids=range(10),
)
def test_rows_are_preserved_when_header_is_optional(table_reader, text, expected_sources, expected_targets):
    assert table_reader(text, is_header_optional=True) == {"source": expected_sources, "target": expected_targets}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n1 2\n3 4\n", "line 1: 'target' is empty"),
        ("1 2 3\n1 2\n3 4\n", "line 1: expected 2 cells"),
        ("from to\n1 2 3\n3 4 5\n", "line 2: expected 2 cells"),
        ("from;to;weight\n1;2;1,5\n3;4;1.200\n", "line 3: the point .* may mark thousands"),
    ],
)
def test_ambiguous_row_error_reports_line_number(table_reader, text, message):
    with pytest.raises(InputError, match=message):
        table_reader(text, is_header_optional=True)


@pytest.mark.parametrize(
    ("header_template", "row_template"),
    [
        ("text,user", '"{text}",{user}'),
        ("text;user;more", "{text};{user}"),  # short rows, which use the row-by-row parser
        ("text user more", '"{text}" {user} 1'),
        ('"text","user"', '"1","{text}","{user}"'),  # with R's row names
        ("{wide},text,user", "{wide},{text},{user}"),
    ],
)
def test_long_cells_and_headers_are_not_truncated(tmp_path, header_template, row_template):
    text, extra_columns = "word " * 40_000 + "end", ",".join(f"dimension_{k}" for k in range(2000))
    rows = [row_template.format(text=text, user=user, wide=extra_columns) for user in ("ann", "bo")]
    path = tmp_path / "posts.csv"
    path.write_text("\n".join([header_template.format(wide=extra_columns), *rows]))
    table = read_table(path, [ColumnSpec("user"), ColumnSpec("text")])
    assert table.frame.to_numpy().tolist() == [["ann", text], ["bo", text]]
    assert table.format_location(1) == f"{path}, line 3"


def test_field_size_limit_is_restored_after_reading(table_reader):
    previous_limit = csv.field_size_limit(2)
    try:
        assert table_reader(CLEAN_CSV) == EXPECTED_COLUMNS
        with pytest.raises(InputError, match="no header"):
            table_reader("a,b\n1,2\n")
        assert csv.field_size_limit() == 2
    finally:
        csv.field_size_limit(previous_limit)
