"""Measure the calibration of the default influence analysis on synthetic panels of the paper's shape.

Run `python -m benchmarks.calibration [SEEDS]`. The exit status is 1 if a target is missed.
"""

import sys
from collections import Counter
from typing import Any

import numpy as np

import dynsys
from dynsys.influence import synthetic
from dynsys.influence.panel import Array
from dynsys.influence.result import Influence
from dynsys.results.base import build_table
from dynsys.support.optional_dependencies import import_optional
from dynsys_cli.tables import print_tables

FIRST_SEED = 100  # the tests use smaller seeds
PLANTED_WEIGHTS = {"two of 0.4": [0.4] * 2, "one of 0.5": [0.5], "five of 0.18": [0.18] * 5}
PLANTED_WEIGHTS |= {"all of 0.04": [0.04] * 18}
TARGET_CASE = "two of 0.4"

Record = dict[str, Any]


def fit_panel(values: Array, followees: Array, seed: int, method: str = "sound") -> Influence:
    """Fit the influence model to the opinions `values` on the network `followees`."""
    return dynsys.fit_influence(*synthetic.as_tables(values, followees), seed=seed, method=method)


def compute_rejection_rate(results: list[Influence]) -> float:
    """Return the fraction of the finite p-values that are at most 0.05."""
    p_values = np.concatenate([result.tests.p_values for result in results])
    return float(np.mean(p_values[np.isfinite(p_values)] <= 0.05))


def compute_coverage(estimates: Array, true_value: float) -> float:
    """Return the fraction of the intervals in `estimates` that contain `true_value`, or NaN if there are none."""
    if not len(estimates):
        return np.nan
    return float(np.mean((estimates[:, 1] <= true_value) & (true_value <= estimates[:, 2])))


def format_verdict_counts(results: list[Influence]) -> str:
    """Format the counts of the verdicts as evidence / mixed / none."""
    counts = Counter(result.verdict.split()[0] for result in results)
    return " / ".join(str(counts[word]) for word in ("Evidence", "Mixed", "No"))


def evaluate_null_model(null_model: str, seeds: range) -> Record:
    """Return the false positive rate and the coverage on panels without influence."""
    panels = [(*synthetic.simulate_null_model(null_model, seed), seed) for seed in seeds]
    results = [fit_panel(*panel) for panel in panels]
    rejection_rate = compute_rejection_rate(results)
    zero_coverage = compute_coverage(np.vstack([result.fit.edges for result in results]), 0)
    return {
        "data": null_model,
        "p <= 0.05": rejection_rate,
        "paper's method": compute_rejection_rate([fit_panel(*panel, "paper") for panel in panels]),
        "untested": float(np.isnan([result.tests.p_values for result in results]).mean()),
        "coverage of 0": zero_coverage,
        "verdicts": format_verdict_counts(results),
        "met": rejection_rate <= 0.07 and zero_coverage >= 0.9,
    }


def evaluate_planted_model(name: str, seeds: range) -> Record:
    """Return the power, the coverage and the interval width on panels with the weights `PLANTED_WEIGHTS[name]`."""
    sm, nonzero_weights = import_optional("statsmodels.api", "This benchmark", "dev"), PLANTED_WEIGHTS[name]
    weights = np.pad(nonzero_weights, (0, 18 - len(nonzero_weights)))
    results, weights_by_seed, ols_widths = [], [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        followees = synthetic.random_followees(200, 18, rng)
        values = synthetic.simulate_opinions(followees, weights, 0.9, rng)
        results.append(fit_panel(values, followees, seed))
        weights_by_seed.append(weights[np.argsort(followees, axis=1)].ravel())
        for user, user_followees in enumerate(followees):
            regressors = sm.add_constant(values[[user, *user_followees], :-1].T)
            ols_widths.append(np.diff(sm.OLS(values[user, 1:], regressors).fit().conf_int()[2:]))
    edges, true_weights = np.vstack([result.fit.edges for result in results]), np.concatenate(weights_by_seed)
    power = compute_rejection_rate(results)
    relative_width = np.median(edges[:, 2] - edges[:, 1]) / np.median(ols_widths)
    zero_coverage = compute_coverage(edges[true_weights == 0], 0)
    nonzero_coverage = compute_coverage(edges[true_weights > 0], nonzero_weights[0])
    is_target_met = bool(power >= 0.8 and min(zero_coverage, nonzero_coverage) >= 0.9 and relative_width <= 1.5)
    return {
        "weights": name,
        "p <= 0.05": power,
        "coverage of 0": zero_coverage,
        "coverage of nonzero": nonzero_coverage,
        "coverage of self-weight": compute_coverage(np.vstack([result.fit.own for result in results]), 0.9),
        "width": float(relative_width),
        "verdicts": format_verdict_counts(results),
        "met": is_target_met if name == TARGET_CASE else None,
    }


def format_records(records: list[Record]) -> list[Record]:
    """Format the floats in `records` with three decimals."""
    return [
        {column: f"{value:.3f}" if isinstance(value, float) else value for column, value in record.items()}
        for record in records
    ]


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + int((sys.argv[1:] or ["20"])[0]))
    null_records = [evaluate_null_model(null_model, seeds) for null_model in synthetic.NULL_MODELS]
    planted_records = [evaluate_planted_model(name, seeds) for name in PLANTED_WEIGHTS]
    print_tables(
        [
            build_table("Without influence", format_records(null_records)),
            build_table("With influence", format_records(planted_records)),
        ],
        f"{len(seeds)} seeds. Verdicts: evidence / mixed / none. Width: relative to least squares.",
    )
    sys.exit(any(record["met"] is False for record in null_records + planted_records))
