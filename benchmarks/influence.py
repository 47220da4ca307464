"""Benchmark influence networks and embedding; run with `make bench-influence`, which installs the text extra."""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dynsys
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from dynsys.influence.embedding import Embedder
from dynsys.influence.encoder import DEFAULT_MODEL, SentenceEncoder
from dynsys.influence.synthetic import as_tables, simulate_planted_influence
from dynsys.results.base import build_table
from dynsys.support.optional_dependencies import import_optional
from dynsys_cli.tables import print_tables


def fit_with_statsmodels(opinions: Any, follows: Any) -> list[tuple[float, float]]:
    """Fit each user by least squares and return the adjusted R^2 and the p-value of the F test."""
    ols = import_optional("statsmodels.api", "This benchmark", "dev").OLS
    x = opinions.pivot(index="time", columns="user", values="opinion").to_numpy()
    fits = (
        ols(x[1:, user], x[:-1, [user, *followees]]).fit() for user, followees in follows.groupby("follower").followee
    )
    return [(fit.rsquared_adj, fit.f_pvalue) for fit in fits]


def benchmark_fitting() -> list[BenchmarkRow]:
    """Time the paper's fit against statsmodels, and the scaling of the default analysis with the user count."""
    tables = {
        user_count: as_tables(*simulate_planted_influence(user_count, 0)[:2])
        for user_count in (200, 1000, 2000, 10_000)
    }
    rows = []
    for user_count in (200, 2000):
        fit = partial(dynsys.fit_influence, *tables[user_count], method="paper")
        fit_baseline = partial(fit_with_statsmodels, *tables[user_count])
        is_close = np.allclose(fit().fit.adjusted_r2, np.array(fit_baseline())[:, 0], rtol=0, atol=1e-9)
        check_result(is_close, "the adjusted R^2 of statsmodels")
        seconds, baseline_seconds = measure_best_times(
            build_timer(fit), build_timer(fit_baseline), pass_count=3, repeat_count=2
        )
        rows.append(BenchmarkRow(f"paper's fit, {user_count} users", seconds, "statsmodels", baseline_seconds, 1 / 10))

    def run_default_analysis(user_count: int) -> None:
        """Analyze the panel of `user_count` users and check that the planted influence is detected."""
        verdict = dynsys.fit_influence(*tables[user_count]).verdict
        check_result(verdict.startswith("Evidence"), "that the planted influence is found")

    timers = (build_timer(partial(run_default_analysis, user_count)) for user_count in (1000, 10_000))
    small_seconds, large_seconds = measure_best_times(*timers, pass_count=2, repeat_count=1)
    return [*rows, BenchmarkRow("default analysis, 10,000 users", large_seconds, "1,000 users", small_seconds, 12)]


def benchmark_embedding() -> list[BenchmarkRow]:
    """Time the embedding of sentences from the documentation, which vary in length as posts do."""
    pages = sorted(Path(__file__).parents[1].glob("docs/*.md"))
    prose = " ".join(line for page in pages for line in page.read_text().splitlines() if line[:1].isalpha())
    texts = list(dict.fromkeys(text for text in prose.split(". ") if 40 < len(text) < 280))[:96]
    baseline_encoder = import_optional("sentence_transformers", "This benchmark").SentenceTransformer(DEFAULT_MODEL)
    with tempfile.TemporaryDirectory() as directory:
        fast_encoder = SentenceEncoder(DEFAULT_MODEL, True, Path(directory))
        cosine = np.vecdot(Embedder(fast_encoder, cache=directory)(texts), baseline_encoder.encode(texts)).mean()
        check_result(cosine >= 0.99, f"a mean cosine of 0.99, not {cosine}")
        seconds, baseline_seconds, cached_seconds = measure_best_times(
            build_timer(lambda: fast_encoder(texts)),
            build_timer(lambda: baseline_encoder.encode(texts)),
            build_timer(lambda: Embedder(DEFAULT_MODEL, True, directory)(texts)),
            pass_count=2,
            repeat_count=1,
        )
    return [
        BenchmarkRow(f"fast mode, cosine {cosine:.4f}", seconds, "sentence-transformers", baseline_seconds, 1 / 2),
        BenchmarkRow("cached rerun", cached_seconds, "fast mode", seconds, 1 / 20),
    ]


if __name__ == "__main__":
    groups = {"fitting": benchmark_fitting, "embedding": benchmark_embedding}
    measured_rows = [row for name in sys.argv[1:] or groups for row in groups[name]()]
    print_tables([build_table("Targets", [row.to_record() for row in measured_rows])])
    sys.exit(not all(row.is_target_met for row in measured_rows))
