"""Sentence-BERT encoding, with the model loaded on first use."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dynsys.influence.quantization import QUANTIZATION_VERSION, load_quantized_encoder
from dynsys.influence.vector_cache import Vectors
from dynsys.support.errors import InputError
from dynsys.support.optional_dependencies import import_optional

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "sentence-transformers/all-mpnet-base-v2"
# Tokens per batch. The fast mode's activations should fit in the CPU cache.
_FAST_BATCH_TOKENS, _CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 192, 1024, 16384


class SentenceEncoder:
    """A callable that encodes texts with a Hugging Face or local model. `identity` is its key in the vector cache."""

    def __init__(self, model: str | os.PathLike[str], fast: bool, cache_directory: Path) -> None:
        self._model_name, self._is_quantized, self._cache_directory = os.fspath(model), fast, cache_directory
        self.identity = _compute_model_identity(self._model_name) + (f" {QUANTIZATION_VERSION}" if fast else "")

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Return one vector per text, in the order of `texts`."""
        tokens = self._model.tokenizer(list(texts), truncation=True)["input_ids"]
        on_cpu = self._model.device.type == "cpu"
        max_tokens = _FAST_BATCH_TOKENS if self._is_quantized else _CPU_BATCH_TOKENS if on_cpu else _GPU_BATCH_TOKENS
        batches = list(batch_by_length(list(map(len, tokens)), max_tokens))
        vectors = np.concatenate([self._batch_encoder([texts[i] for i in batch]) for batch in batches])
        return vectors[np.argsort(np.concatenate(batches))]

    @cached_property
    def _model(self) -> Any:
        """The loaded SentenceTransformer."""
        logger.info("Loading %s", self._model_name)
        library = import_optional("sentence_transformers", "Embedding text")
        try:
            return library.SentenceTransformer(self._model_name, device="cpu" if self._is_quantized else None)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"Cannot load the model '{self._model_name}': {cause}") from error

    @cached_property
    def _batch_encoder(self) -> Callable[[list[str]], Vectors]:
        """The function that encodes one batch, with the quantized model in the fast mode."""
        if self._is_quantized:
            digest = hashlib.sha256(self.identity.encode()).hexdigest()[:16]
            return load_quantized_encoder(self._model, self._cache_directory / f"{digest}.onnx")
        return lambda texts: self._model.encode(texts, batch_size=len(texts), show_progress_bar=False)


def batch_by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Yield batches of indices with similar `lengths`, each of at most `max_tokens` after padding, or of one text."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    yield batch


def _compute_model_identity(model: str) -> str:
    """Return the full Hugging Face name of `model`, or for a directory a digest that changes with its files."""
    directory = Path(model).resolve()
    if not directory.is_dir():
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", model):
            raise InputError(f"The model '{model}' is neither a directory nor a Hugging Face model name.")
        return model if "/" in model else f"sentence-transformers/{model}"
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    file_stats = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(file_stats).encode()).hexdigest()
