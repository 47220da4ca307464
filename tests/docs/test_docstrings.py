"""Every public name has a complete NumPy-style docstring, and every docstring example runs."""

import dataclasses
import doctest
import functools
import importlib
import inspect
import pkgutil
import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot
from numpydoc.docscrape import NumpyDocString

ROOT = Path(__file__).parents[2]
SECTIONS = runpy.run_path(str(ROOT / "docs" / "public_api.py"))["REFERENCE_SECTIONS"]
OBJECTS = {name: pkgutil.resolve_name(name) for names in SECTIONS.values() for name in names}
DEFINITIONS = {name: value for name, value in OBJECTS.items() if inspect.isfunction(value) or inspect.isclass(value)}
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("continuation", "dynsys", "figures")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def parse_docstring(value):
    assert inspect.getdoc(value), f"{value} has no docstring."
    return NumpyDocString(inspect.getdoc(value))


def list_documented_names(entries):
    return [name.strip(" *") for entry in entries for name in entry.name.split(",")]


def list_parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def check_function(function):
    docstring = parse_docstring(function)
    documented = list_documented_names(docstring["Parameters"] + docstring["Other Parameters"])
    assert documented == list_parameters(function), function
    returns_value = inspect.signature(function).return_annotation not in (None, "None")
    assert bool(docstring["Returns"] or docstring["Yields"]) == returns_value, function


def check_class(cls):
    docstring = parse_docstring(cls)
    documented = list_documented_names(docstring["Parameters"] + docstring["Attributes"])
    if dataclasses.is_dataclass(cls):
        expected = [field.name for field in dataclasses.fields(cls)]
    else:
        expected = getattr(cls, "_fields", None) or (list_parameters(cls) if "__init__" in vars(cls) else [])
    assert {name for name in expected if not name.startswith("_")} <= set(documented)
    for name, member in vars(cls).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | functools.cached_property):
            parse_docstring(member)
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            check_function(getattr(cls, name))


@pytest.mark.parametrize("name", DEFINITIONS)
def test_public_docstring_matches_signature_and_has_example(name):
    value = DEFINITIONS[name]
    (check_class if inspect.isclass(value) else check_function)(value)
    assert any(line.startswith(">>> ") for line in parse_docstring(value)["Examples"])


@pytest.mark.docs
@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples_give_their_output(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    # With empty globals, an example must import all that it uses.
    outcome = doctest.testmod(importlib.import_module(module), globs={}, optionflags=flags)
    pyplot.close("all")
    assert outcome.attempted and not outcome.failed
