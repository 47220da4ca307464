"""The fast mode: a sentence model quantized to 8-bit integers and run by ONNX Runtime."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dynsys.influence.vector_cache import Vectors
from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.optional_dependencies import import_optional

logger = logging.getLogger(__name__)

QUANTIZATION_VERSION = "int8-2"  # part of the cache keys; change it whenever the conversion changes
_FEATURE_NAME = "The fast mode"
_OMIT_FAST = ("omit ", ArgumentName("fast"), ".")
_MIN_COSINE_SIMILARITY = 0.97  # mean over _SAMPLE_TEXTS, below which a conversion is rejected
_SAMPLE_TEXTS = ["A short one.", "And a longer sentence, so that the first one is padded."]


def load_quantized_encoder(model: Any, path: Path) -> Callable[[list[str]], Vectors]:
    """Return a function that encodes one batch with the quantized `model`, which is cached at `path`."""
    if not path.exists():
        logger.info("Converting the model for the fast mode, once")
        exact = model.encode(_SAMPLE_TEXTS, show_progress_bar=False)
        with tempfile.TemporaryDirectory() as directory, write_atomically(path) as target:
            _export_onnx(model, Path(directory, "float.onnx"))
            _quantize_model(Path(directory, "float.onnx"), target)
            _check_accuracy(_load_onnx_encoder(model, target)(_SAMPLE_TEXTS), exact)
    return _load_onnx_encoder(model, path)


def _check_accuracy(quantized: Vectors, exact: Vectors) -> None:
    """Raise InputError if the mean cosine similarity of the `quantized` and `exact` vectors is too low."""
    norm_products = np.linalg.norm(quantized, axis=1) * np.linalg.norm(exact, axis=1)
    if not (cosine := np.mean(np.vecdot(quantized, exact) / norm_products)) >= _MIN_COSINE_SIMILARITY:
        raise InputError(f"8-bit quantization distorts this model (cosine similarity {cosine:.2f}): ", *_OMIT_FAST)


def _load_onnx_encoder(model: Any, path: Path) -> Callable[[list[str]], Vectors]:
    """Return a function that tokenizes a batch with `model` and encodes it with the ONNX file at `path`."""
    torch, runtime = import_optional("torch", _FEATURE_NAME), import_optional("onnxruntime", _FEATURE_NAME)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # which follows OMP_NUM_THREADS
    session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [entry.name for entry in session.get_inputs()]

    def encode_batch(texts: list[str]) -> Vectors:
        features = model.preprocess(texts, prompt=model.prompts.get(model.default_prompt_name))
        vectors: Vectors = session.run(None, {name: features[name].numpy() for name in names})[0]
        return vectors

    return encode_batch


def _export_onnx(model: Any, path: Path) -> None:
    """Export `model` to `path` as floating-point ONNX. Its feed-forward layers are patched in place."""
    torch = import_optional("torch", _FEATURE_NAME)
    features = {key: x for key, x in model.preprocess(_SAMPLE_TEXTS).items() if torch.is_tensor(x)}
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear) and layer.in_features != layer.out_features:
            layer.forward = _make_scaled_forward(layer)
    wrapper = torch.nn.ModuleList([model]).eval()
    wrapper.forward = lambda *x: model(dict(zip(features, x, strict=True)))["sentence_embedding"]
    with warnings.catch_warnings(action="ignore"):  # tracer warnings about third-party code
        try:
            torch.onnx.export(
                wrapper,
                tuple(features.values()),
                path,
                input_names=list(features),
                dynamic_axes={name: {0: "texts", 1: "tokens"} for name in features},
                opset_version=17,
                dynamo=False,
            )
        except RuntimeError as error:
            raise InputError("This model cannot be exported to ONNX: ", *_OMIT_FAST, f" {error}") from error


def _make_scaled_forward(layer: Any) -> Callable[[Any], Any]:
    """Return a forward function for `layer` that computes xW + b as s (x/s)W + b, with s each token's largest `|x|`.

    A few tokens enter the feed-forward layers with very large activations. The quantizer uses one scale per batch, so
    all other tokens would otherwise be rounded to zero.
    """

    def forward(x: Any) -> Any:
        scale = x.abs().amax(-1, keepdim=True).clamp(min=1e-6)
        product = (x / scale) @ layer.weight.T * scale
        return product if layer.bias is None else product + layer.bias

    return forward


def _quantize_model(source: Path, target: Path) -> None:
    """Quantize the matrix products of the ONNX file `source` to 8 bits, and write the result to `target`."""
    quantization = import_optional("onnxruntime.quantization", _FEATURE_NAME)
    # quantize_dynamic logs to the root logger. Without a handler there, logging would install one, which would then
    # duplicate this package's messages.
    null_handler = logging.NullHandler()
    logging.root.addHandler(null_handler)
    try:
        quantization.quantize_dynamic(
            source,
            target,
            op_types_to_quantize=["MatMul"],
            weight_type=quantization.QuantType.QInt8,
            per_channel=True,
            reduce_range=True,  # 7-bit weights, or sums saturate on processors without VNNI
        )
    finally:
        logging.root.removeHandler(null_handler)
