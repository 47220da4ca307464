"""Tests of text embedding with a real sentence-transformers model, the smallest one."""

import numpy as np
import pandas
import pytest

from dynsys import InputError, fit_influence, measure_opinions
from dynsys.influence import quantization
from dynsys.influence.embedding import Embedder

pytestmark = pytest.mark.text

MODEL_NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEMPLATES_BY_USER = {
    "doctor": "The vaccine protects {} patients from the virus, the hospital reports.",
    "fan": "What a match: {} goals!",
}
POSTS = pandas.DataFrame(
    [(user, 2000 + n // 2, text.format(n)) for user, text in TEMPLATES_BY_USER.items() for n in range(40)],
    columns=["user", "time", "text"],
)


@pytest.mark.parametrize(("fast", "min_similarity"), [(False, 0.99999), (True, 0.99)])
def test_vectors_match_sentence_transformers(tmp_path, fast, min_similarity):
    from sentence_transformers import SentenceTransformer

    texts = [*POSTS.text.sample(20, random_state=0), "long " * 600]
    actual = Embedder(MODEL_NAME, fast, tmp_path)(texts)
    assert np.vecdot(actual, SentenceTransformer(MODEL_NAME).encode(texts)).mean() >= min_similarity


def test_inaccurate_quantized_model_is_rejected_and_not_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(quantization, "_make_scaled_forward", lambda layer: lambda x: -x @ layer.weight.T)
    with pytest.raises(InputError, match="distort"):
        Embedder(MODEL_NAME, True, tmp_path)(["A text."])
    assert not list(tmp_path.glob("*.onnx"))


def test_anchor_axis_and_paper_method_separate_two_topics(tmp_path):
    options = {"model": MODEL_NAME, "cache": tmp_path, "window": "year"}
    doctor_opinions, fan_opinions = measure_opinions(POSTS, low="Football", high="Medicine", **options).panel.values
    assert doctor_opinions.min() > 0 > fan_opinions.max()
    follows = pandas.DataFrame({"follower": ["fan"], "followee": ["doctor"]})
    result = fit_influence(POSTS, follows, method="paper", **options)
    lower_opinions, upper_opinions = sorted(result.panel.values, key=np.mean)
    assert result.opinions.reduction == "umap" and lower_opinions.max() < upper_opinions.min()
