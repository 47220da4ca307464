"""Serialization of a model's sections as TOML."""

import numbers
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sympy
import tomli_w

from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import InputError
from dynsys.symbolic.parser import is_name
from dynsys.symbolic.printing import to_source


def format_toml(sections: Mapping[str, Any]) -> str:
    """Return the text of the model file for `sections`, as given by `Model.tables`."""
    return tomli_w.dumps(_to_toml_value(sections))


def write_toml(sections: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write `sections` to the model file `path` atomically."""
    if Path(path).suffix.lower() == ".ode":
        raise InputError(f"Cannot write to '{path}': a model is saved as TOML, not in the XPPAUT format.")
    text = format_toml(sections)
    with write_atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _to_toml_value(value: Any) -> Any:
    """Convert `value` recursively to strings, 64-bit integers, floats, lists and dictionaries."""
    if isinstance(value, str):
        return value
    if isinstance(value, sympy.Basic):
        for symbol in value.free_symbols:
            if not is_name(symbol.name):
                raise InputError(f"Cannot save the model: '{symbol}' is not a valid name in a model file.")
        return to_source(value)
    if isinstance(value, numbers.Rational):
        numerator = int(value.numerator)
        return numerator if value.denominator == 1 and abs(numerator) < 2**63 else str(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, Mapping):
        return {_to_toml_value(key): _to_toml_value(entry) for key, entry in value.items()}
    return [_to_toml_value(element) for element in value]
