"""Serialization of objects to strict JSON and a byte buffer of arrays. The inverse is in `decoding`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from dynsys.storage import expressions, kinds, records
from dynsys.support.errors import InputError

ALIGNMENT = 16  # bytes
_INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBER_TYPES = {
    name: np.dtype(name).newbyteorder("<") for name in ("bool", *_INTEGER_TYPES, "float32", "float64", "complex128")
}


class ResultEncoder:
    """An encoder that accumulates the `records` and the array `chunks` of one file."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []  # each record follows those that it refers to
        self.chunks: list[Any] = []  # the bytes of the arrays, with padding
        self._byte_count = 0
        self._record_indices: dict[int, tuple[int, object]] = {}  # the reference prevents reuse of the id

    def encode_value(self, value: Any) -> Any:
        """Return the JSON form of `value`, appending its records and arrays to `records` and `chunks`."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": repr(value)}
        if isinstance(value, complex):
            return {"complex": self.encode_value((value.real, value.imag))}
        if isinstance(value, np.ndarray):
            return self._encode_array(value)
        if isinstance(value, Mapping):
            return {"map": [self.encode_value(entry) for entry in value.items()]}
        if type(value) is tuple:
            return [self.encode_value(item) for item in value]
        if isinstance(value, list):
            return {"list": self.encode_value(tuple(value))}
        if kind := kinds.get_kind(value):
            return {"record": self._intern_record(kind, value)}
        if isinstance(value, sympy.Basic):
            return {"expression": expressions.to_tree(value)}
        if getattr(value, "format", None) == "csr":
            return {"sparse": self.encode_value((value.shape, value.data, value.indices, value.indptr))}
        if getattr(value, "geom_type", None) == "Polygon":
            rings = (value.exterior, *value.interiors)
            return {"polygon": [self._encode_array(np.array(ring.coords)) for ring in rings]}
        raise InputError(f"Cannot save a result that contains a {type(value).__name__}.")

    def _intern_record(self, kind: str, value: object) -> int:
        """Return the record index of `value`, encoding it on first use, so that a shared object stays shared."""
        if id(value) not in self._record_indices:
            fields = {key: self.encode_value(field) for key, field in records.extract_fields(kind, value).items()}
            self._record_indices[id(value)] = len(self.records), value
            self.records.append({"kind": kind, "fields": fields})
        return self._record_indices[id(value)][0]

    def _encode_array(self, array: Any) -> dict[str, Any]:
        """Append a numeric `array` to `chunks` and return a reference to it. Any other array is encoded inline."""
        dtype_name = array.dtype.name
        if dtype_name not in NUMBER_TYPES:  # the names of agents
            return {"names": [list(array.shape), self.encode_value(tuple(array.ravel().tolist()))]}
        flat = np.ascontiguousarray(array, NUMBER_TYPES[dtype_name]).reshape(-1).view(np.uint8)
        offset, padding = self._byte_count, -len(flat) % ALIGNMENT
        self.chunks += [flat.data, bytes(padding)]
        self._byte_count += len(flat) + padding
        return {"array": [dtype_name, list(array.shape), offset]}
