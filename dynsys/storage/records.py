"""Conversion between objects and their stored fields, which for most kinds are the public fields."""

import json
import tomllib
from typing import Any

from dynsys.model import Model
from dynsys.model.sections import SECTIONS
from dynsys.model.toml_writer import format_toml
from dynsys.storage import kinds
from dynsys.support.errors import InputError

Fields = dict[str, Any]


def extract_fields(kind: str, value: Any) -> Fields:
    """Return the fields to store for `value`, which is a record of the given `kind`."""
    if kind == "model":
        case_fields = {"ignores_case": True} if value.ignores_case else {}
        return {"name": value.name, "toml": format_toml(value.tables()), **case_fields}
    if kind == "equilibrium":
        return {key: getattr(value, key) for key in ("state", "eigenvalues", "indicators")}
    fields = {key: getattr(value, key) for key in kinds.get_field_names(kind)}
    if kind == "cycle_family":
        fields["members"] = tuple(value[row] for row in range(len(value)))
    return fields


class RecordBuilder:
    """A factory for the objects of one file, with a cache of parsed models."""

    def __init__(self) -> None:
        self._model_cache: dict[str, Model] = {}

    def build_object(self, kind: str, fields: Fields) -> Any:
        """Build the object of the record `kind` from its decoded `fields`, which may be modified."""
        cls = kinds.import_class(kind)
        if kind == "model":
            return self._build_model(**fields)
        if kind == "equilibrium":
            return cls._from_stored_fields(**fields)
        private_fields = (
            {"_cycle": fields.pop("members").__getitem__, "_cycles_at": _reject_new_cycles}
            if kind == "cycle_family"
            else {}
        )
        if unknown := fields.keys() - kinds.get_field_names(kind):
            raise kinds.UnknownContentError(f"the field '{min(unknown)}' of a {kind}")
        cached = {key: fields.pop(key) for key in kinds.CACHED_FIELDS.get(kind, ()) if key in fields}
        value = cls(**fields, **private_fields)
        if cached:
            vars(value).update(cached)  # `cached_property` reads the instance dictionary
        return value

    def _build_model(self, name: str, toml: str, ignores_case: bool = False) -> Model:
        """Build a model from its `toml` text, reusing a cached one that differs only in values such as parameters."""
        tables = tomllib.loads(toml)
        methods = {section: spec.update_method for section, spec in SECTIONS.items() if spec.update_method}
        values = {section: tables.get(section, {}) for section in methods}
        tables |= {"name": name, "origin": None, "ignores_case": ignores_case}
        key = json.dumps(tables | {section: [*table] for section, table in values.items()})
        if key not in self._model_cache:
            self._model_cache[key] = Model(**tables)
            return self._model_cache[key]
        try:
            model = self._model_cache[key]
            for section, method in methods.items():
                model = getattr(model, method)(**values[section])
            return model
        except InputError:  # the cached model's bounds are invalid at these parameter values
            return Model(**tables)


def _reject_new_cycles(value: float) -> Any:
    """Raise InputError: a loaded `CycleFamily` cannot compute the cycles at the parameter `value`."""
    raise InputError(
        "A saved family has only the cycles that were computed, as family[k]. "
        f"For those at {value:g}, compute the diagram again from its `model`."
    )
