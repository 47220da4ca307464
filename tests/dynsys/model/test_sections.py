"""The table of sections, and the reader, writer and copies that derive from it."""

import inspect
import pickle
import tomllib
from fractions import Fraction

import numpy as np
import pytest
import sympy

from dynsys import InputError, Model, load
from dynsys.formats import toml_reader
from dynsys.model.sections import SECTIONS, Section, read_sections, to_sections
from dynsys.model.toml_writer import format_toml
from dynsys.storage import records

ALL_SECTIONS = {
    "equations": {"x": "flux(y) - x", "y": "x - flux(y)", "z": "-b*z"},
    "definitions": {"flux(u)": "a*u"},
    "parameters": {"a": 2.0, "b": "a/2"},
    "indicators": {"high": "x - 1"},
    "auxiliary": {"gap": "x - y"},
    "bounds": {"x": (0, 3), "z": (-1, "a")},
    "initial": {"x": 1, "z": 0.5},
    "conserved": {"x + y": 3},
    "valid": {"a": (0, float("inf"))},
    "regime_names": {"on state": [["high"]]},
    "labels": {"a": r"$\beta$"},
}


def copy_through_file(model, directory):
    model.save(directory / "model.toml")
    return load(directory / "model.toml")


def test_sections_match_model_signature():
    arguments = inspect.signature(Model).parameters.keys() - {"name", "origin", "ignores_case"}
    assert arguments == SECTIONS.keys() == ALL_SECTIONS.keys()


def test_every_copy_preserves_every_section(tmp_path):
    model = Model(**ALL_SECTIONS)
    copies = [
        model,
        copy_through_file(model, tmp_path),
        pickle.loads(pickle.dumps(model)),
        records.RecordBuilder().build_object("model", records.extract_fields("model", model)),
    ]
    assert [copy.tables() for copy in copies] == [ALL_SECTIONS] * 4


def test_returned_tables_share_no_state_with_model():
    model = Model(**ALL_SECTIONS)
    tables = model.tables()
    tables["regime_names"]["on state"][0].clear()
    for table in tables.values():
        table.clear()
    assert model.tables() == ALL_SECTIONS


def test_registered_section_is_read_and_written(monkeypatch):
    section = Section(lambda table, *_: tuple(table or ()), list, toml_type=list)
    monkeypatch.setitem(SECTIONS, "events", section)
    sections = {"equations": {"x": "-x"}, "events": [{"when": "x - 1", "reset": {"x": 0}}]}
    assert tomllib.loads(format_toml(to_sections(read_sections(sections)))) == sections


def test_writer_converts_numbers_without_loss():
    values = [np.int64(3), np.float32(0.5), 1e-300, Fraction(1, 3), 2**63, sympy.Rational(2, 3)]
    text = format_toml({"initial": {sympy.Symbol("θ"): values}})
    expected = [3, 0.5, 1e-300, "1/3", "9223372036854775808", "2/3"]
    assert tomllib.loads(text) == {"initial": {"θ": expected}}


def test_writer_rejects_unreadable_output(tmp_path):
    with pytest.raises(InputError, match="not a valid name in a model file"):
        Model({sympy.Symbol("x y"): 1}).save(tmp_path / "model.toml")
    with pytest.raises(InputError, match="saved as TOML"):
        Model({"x": 1}).save(tmp_path / "model.ode")
    assert not list(tmp_path.iterdir())


def test_regime_names_are_validated_before_copying():
    with pytest.raises(InputError, match="needs a list of stable states"):
        Model({"x": "-x"}, regime_names={"on": (state for state in [[]])})


def test_reader_is_selected_by_suffix(monkeypatch, tmp_path):
    monkeypatch.setitem(toml_reader.READERS, ".rate", lambda data, _: Model({"x": data.decode()}))
    files = {"a.RATE": "-x", "b.ode": "x'=-x\n", "c.txt": '[equations]\nx = "-x"'}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        assert load(tmp_path / name).equations == {"x": -sympy.Symbol("x")}
