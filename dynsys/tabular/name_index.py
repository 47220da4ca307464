"""Lookup of millions of names among known ones, without creating a Python string per cell."""

from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

_MAX_NAME_BYTES = 248  # a longer name requires the row-by-row reader
_PADDING_BYTES = 8  # beyond the longest known name, so that longer unknown names fit


class NameIndex:
    """A mapping from names to integer codes: known names by position, then unknown ones in order of appearance."""

    def __init__(self, known_names: "pandas.Index[Any]") -> None:
        self._known_names = known_names.tolist()
        encoded = [name.encode(errors="replace")[:_MAX_NAME_BYTES] for name in self._known_names]
        word_count = -(-min(max(map(len, encoded), default=0) + _PADDING_BYTES, _MAX_NAME_BYTES) // 8)
        self.dtype = np.dtype(f"S{8 * word_count}")  # the dtype that `encode_names` expects
        self._hash_multipliers = np.random.default_rng(0).integers(2**63, size=word_count, dtype=np.uint64) | 1
        self._words = self._to_words(np.array(encoded, self.dtype))
        hashes, self._codes = np.unique(self._hash_words(self._words), return_index=True)
        self._hash_index = pandas.Index(hashes)
        self._unknown_codes: dict[bytes, int] = {}

    def encode_names(self, cells: NDArray[np.bytes_]) -> NDArray[np.int32]:
        """Return the code of each of `cells`, registering unknown names. Raise ValueError if one may be truncated."""
        words = self._to_words(cells)
        if words.view(np.uint8)[:, -1].any():
            raise ValueError(f"A name has {self.dtype.itemsize} bytes or more, and may have been truncated.")
        codes = self._codes[self._hash_index.get_indexer(pandas.Index(self._hash_words(words)))]
        is_unknown = (self._words.take(codes, axis=0) != words).any(axis=1)
        registry, offset = self._unknown_codes, len(self._known_names)
        codes[is_unknown] = [registry.setdefault(name, offset + len(registry)) for name in cells[is_unknown].tolist()]
        return codes.astype(np.int32)

    @property
    def has_unknown_names(self) -> bool:
        """Whether `encode_names` has encountered a name that is not among the known ones."""
        return bool(self._unknown_codes)

    def get_names(self) -> NDArray[np.object_]:
        """Return all names, indexed by code."""
        return np.array([*self._known_names, *(name.decode() for name in self._unknown_codes)], object)

    def _to_words(self, cells: NDArray[np.bytes_]) -> NDArray[np.uint64]:
        """Return fixed-width `cells` as rows of 64-bit words."""
        return np.ascontiguousarray(cells).view(np.uint64).reshape(-1, len(self._hash_multipliers))

    def _hash_words(self, words: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """Return a 64-bit hash of each row of `words`."""
        return np.asarray((words ^ (words >> np.uint64(29))) @ self._hash_multipliers)
