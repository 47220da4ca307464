"""Embedding of texts in bounded chunks, through the vector cache."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dynsys.influence.encoder import SentenceEncoder
from dynsys.influence.vector_cache import Vectors, get_cache_directory, open_vector_cache
from dynsys.support.errors import InputError
from dynsys.support.progress import ProgressLogger

EncodeFunction = Callable[[Sequence[str]], Any]  # one row of numbers per text

CHUNK_SIZE = 256  # texts per write to the cache, and so the most that an interruption can lose


class Embedder:
    """A callable that embeds texts with `model`: a Hugging Face name, a directory, or a function.

    The vectors of a function are cached only if it has an `identity` attribute.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | EncodeFunction,
        fast: bool = False,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        self._cache_directory = get_cache_directory() if cache is None else Path(cache)
        self._encoder = model if callable(model) else SentenceEncoder(model, fast, self._cache_directory)

    def embed_chunks(self, texts: Sequence[str]) -> Iterator[tuple[int, Vectors]]:
        """Yield the start index and the vectors of each chunk of the distinct `texts`, and log the progress."""
        progress = ProgressLogger(f"Embedding {len(texts):,} distinct texts", len(texts))
        for start in range(0, len(texts), CHUNK_SIZE):
            chunk = texts[start : start + CHUNK_SIZE]
            yield start, self(chunk)
            progress.add_completed(len(chunk))

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Return one vector per text, encoding only the `texts` that are not cached."""
        identity = getattr(self._encoder, "identity", None)
        if identity is None:
            return self._encode_texts(texts)
        with open_vector_cache(self._cache_directory, identity) as cache:
            vectors_by_text = {text: vector for text in texts if (vector := cache.get_vector(text)) is not None}
            missing = [text for text in dict.fromkeys(texts) if text not in vectors_by_text]
            if missing:
                vectors = self._encode_texts(missing)
                cache.store_vectors(missing, vectors)
                vectors_by_text.update(zip(missing, vectors, strict=True))
        return np.stack([vectors_by_text[text] for text in texts])

    def _encode_texts(self, texts: Sequence[str]) -> Vectors:
        """Encode `texts` without the cache, and validate the encoder's output."""
        vectors = np.asarray(self._encoder(texts), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise InputError("The model must return one row of finite numbers for each text.")
        return vectors
