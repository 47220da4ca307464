"""Deserialization of objects from strict JSON and a byte buffer of arrays."""

import math
from typing import Any

import numpy as np

from dynsys.storage import expressions, kinds
from dynsys.storage.encoding import NUMBER_TYPES
from dynsys.storage.records import RecordBuilder
from dynsys.support.read_only import FrozenDict


class ResultDecoder:
    """A decoder for the values of one file. The constructor builds an object from each of `records`, in order."""

    def __init__(self, records: Any, arrays: bytes) -> None:
        self._arrays, self._objects, builder = arrays, list[Any](), RecordBuilder()
        for record in records:
            fields = {key: self.decode_value(value) for key, value in record["fields"].items()}
            self._objects.append(builder.build_object(record["kind"], fields))

    def decode_value(self, stored: Any) -> Any:
        """Return the Python value that the JSON value `stored` encodes."""
        if isinstance(stored, list):
            return tuple([self.decode_value(item) for item in stored])
        if not isinstance(stored, dict):
            return stored
        ((tag, content),) = stored.items()
        match tag:
            case "record":
                return self._objects[content]
            case "array":
                return self._decode_array(*content)
            case "map":
                return FrozenDict(self.decode_value(content))
            case "list":
                return list(self.decode_value(content))
            case "float":
                return float(content)
            case "complex":
                return complex(*self.decode_value(content))
            case "names":
                shape, names = self.decode_value(content)
                return np.fromiter(names, object, len(names)).reshape(shape)
            case "expression":
                return expressions.from_tree(content)
            case "sparse":
                return _decode_sparse(*self.decode_value(content))
            case "polygon":
                from shapely import Polygon

                exterior, *holes = self.decode_value(content)
                return Polygon(exterior, holes)
        raise kinds.UnknownContentError(f"a value of the kind '{tag}'")

    def _decode_array(self, dtype_name: str, shape: list[int], offset: int) -> Any:
        """Return a read-only view of the buffer at byte `offset`, so that no `shape` can cause an allocation."""
        count = math.prod(map(int, shape))
        return np.frombuffer(self._arrays, NUMBER_TYPES[dtype_name], count, offset).reshape(shape)


def _decode_sparse(shape: tuple[int, int], *arrays: Any) -> Any:
    """Build and validate a CSR matrix from `arrays`, which are its data, column indices and row pointers."""
    from scipy.sparse import csr_array

    data, indices, indptr = (array.copy() for array in arrays)
    matrix = csr_array((data, indices, indptr), shape=shape)
    matrix.check_format(full_check=True)  # compiled code does not check the indices
    return matrix
