"""An SQLite cache of embedding vectors, keyed by model and text."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dynsys.support.errors import ArgumentName, InputError

Vectors = NDArray[np.float32]

FORMAT_VERSION = 1
_STORAGE_DTYPE = "<f4"
_LOCK_TIMEOUT_SECONDS = 60  # for another process that is writing
_HINT = (" Delete it, or choose another directory with ", ArgumentName("cache"), ".")


def get_cache_directory() -> Path:
    """Return the default cache directory: `dynsys` in `$XDG_CACHE_HOME` or `~/.cache`."""
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base, "dynsys")


class VectorCache:
    """The cached vectors of one model. The database stores digests of the texts, never the texts."""

    def __init__(self, database: sqlite3.Connection, model_identity: str) -> None:
        self._database, self._model_identity = database, model_identity

    def _compute_key(self, text: str) -> bytes:
        """Return the digest of the model identity and `text`."""
        key_bytes = f"{self._model_identity}\0{text}".encode(errors="surrogatepass")
        return hashlib.blake2b(key_bytes, digest_size=16).digest()

    def get_vector(self, text: str) -> Vectors | None:
        """Return the cached vector of `text`, or None."""
        query = "SELECT vector FROM vectors WHERE key = ?"
        row = self._database.execute(query, (self._compute_key(text),)).fetchone()
        return None if row is None else np.frombuffer(row[0], _STORAGE_DTYPE)

    def store_vectors(self, texts: Sequence[str], vectors: Vectors) -> None:
        """Store one row of `vectors` for each of `texts`, in one transaction."""
        rows = zip(map(self._compute_key, texts), map(bytes, vectors.astype(_STORAGE_DTYPE)), strict=True)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


@contextmanager
def open_vector_cache(directory: Path, model_identity: str) -> Iterator[VectorCache]:
    """Open or create the cache in `directory`. Database errors inside the block are raised as InputError."""
    path = directory / "vectors.sqlite"
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the cache directory '{directory}': {error.strerror}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as database:
            _initialize_schema(database, path)
            yield VectorCache(database, model_identity)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the cache '{path}': {error}.", *_HINT) from error


def _initialize_schema(database: sqlite3.Connection, path: Path) -> None:
    """Create the table in a new `database`, or raise InputError if an existing one has another format version."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version == 0:  # a new file
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    elif version != FORMAT_VERSION:
        raise InputError(
            f"The cache '{path}' has format {version}, and this dynsys reads format {FORMAT_VERSION}.",
            *_HINT,
        )
