"""Fitting of an influence network to opinions and follows."""

import logging
from itertools import compress
from typing import Any

import numpy as np

from dynsys.influence import sources
from dynsys.influence.interactions import compute_rank_correlation
from dynsys.influence.opinions import measure_opinions
from dynsys.influence.opinions_result import Opinions
from dynsys.influence.panel import OpinionPanel, get_fill_indices
from dynsys.influence.paper import fit_paper_method
from dynsys.influence.result import Influence
from dynsys.influence.significance import Significance, run_permutation_tests
from dynsys.influence.times import TimeFormat, assign_windows, infer_windows, read_times
from dynsys.influence.validation import compute_prediction_errors
from dynsys.influence.weights import estimate_weights
from dynsys.support.errors import ArgumentName, InputError, make_name_error
from dynsys.support.validation import validate_integer
from dynsys.tabular.conversion import TableRows

logger = logging.getLogger(__name__)

METHODS = ("sound", "paper")
_MIN_WINDOWS = 3
_MAX_FORECAST_STEPS = 10_000
_COLUMNS = (
    sources.USER_COLUMN,
    sources.TIME_COLUMN._replace(kind="label"),
    sources.OPINION_COLUMN._replace(is_required=False),
    sources.FILLED_COLUMN,
    sources.TEXT_COLUMN._replace(is_required=False),
)


def fit_influence(
    opinions: sources.TableSource | Opinions,
    follows: sources.TableSource,
    *,
    method: str = "sound",
    functions: bool = False,
    interactions: sources.TableSource | None = None,
    forecast: int = 0,
    seed: int = 0,
    **measuring: Any,
) -> Influence:
    """Estimate each user's weights on the accounts that they follow, and test whether the data show influence.

    The model is x_i(t + 1) = a_i + w_ii x_i(t) + sum over j of w_ij (x_j(t) - x_i(t)) + noise.

    Parameters
    ----------
    opinions : str, path-like, DataFrame or Opinions
        A table with the columns user, time and opinion, a table of posts, or the result of `measure_opinions`.
    follows : str, path-like or DataFrame
        A table with the columns follower and followee.
    method : {"sound", "paper"}, default "sound"
        "sound" uses bounded ridge regression and a permutation test. "paper" uses Jin and Guo's least squares without
        intercept and its F test, which reports influence even in pure noise.
    functions : bool, default False
        Whether to also compare nonlinear influence functions, out of sample.
    interactions : str, path-like or DataFrame, optional
        A table with the columns follower, followee and count, to correlate with the weights.
    forecast : int, default 0
        The number of windows, at most 10,000, that the result's tables and `to_dict` forecast.
    seed : int, default 0
        The seed of the permutation test, the shuffled control and UMAP.
    **measuring
        Options of `measure_opinions`, for a table of posts. `window`, `timezone` and `time_format` also apply to a
        table of opinions.

    Returns
    -------
    Influence
        The weights, tests, prediction errors and long-run behavior.

    Raises
    ------
    InputError
        If a table or option is invalid, there are fewer than 3 windows, or no follow joins two users with opinions.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> result.to_frame()["weight"].round(1).tolist()
    [0.3, 0.3, 0.3]
    """
    if method not in METHODS:
        raise make_name_error("method", method, METHODS)
    seed = validate_integer(seed, "seed", 0)
    forecast = validate_integer(forecast, "forecast", 0, _MAX_FORECAST_STEPS)
    # Read the small tables first, so that their errors are reported before the slow embedding step.
    follow_rows = sources.read_source(follows, sources.EDGE_COLUMNS, "The table of follows")
    interaction_rows = None if interactions is None else sources.read_interactions(interactions)
    measured = None
    if isinstance(opinions, Opinions):
        _reject_options(measuring)
        measured, panel = opinions, opinions.panel
    elif "opinion" in (rows := sources.read_source(opinions, _COLUMNS, "The table of opinions")).frame:
        panel = _build_panel(rows, **measuring)
    elif "text" not in rows.frame and measuring.get("vectors") is None:
        raise InputError("The table needs a column 'opinion', or posts in a column 'text'.")
    else:
        del rows  # measure_opinions reads and validates the posts again
        if method == "paper" and not measuring.get("low"):
            measuring.setdefault("reduce", "umap")
        measured = measure_opinions(opinions, seed=seed, **measuring)
        panel = measured.panel
    if len(panel.windows) < _MIN_WINDOWS:
        raise InputError(f"A fit needs at least {_MIN_WINDOWS} windows, not {len(panel.windows)}.")
    network, notes = sources.read_follow_graph(follow_rows, panel.users)

    errors = comparison = rank_correlation = None
    # Prediction errors and opinion differences do not depend on the origin, and a large offset would cost precision.
    centered = panel._replace(values=panel.values - np.median(panel.values[:, 0]))
    if method == "paper":
        estimates, p_values = fit_paper_method(panel.values, network)
        reasons = ["no residual is left to test" if is_untested else None for is_untested in np.isnan(p_values)]
        tests = Significance(p_values, np.full(network.size, np.nan), reasons)
    else:
        logger.info("Fitting the weights of %d users", network.size)
        estimates = estimate_weights(panel, network)
        logger.info("Testing for influence, and predicting held-out windows")
        tests, errors = run_permutation_tests(panel, network, seed), compute_prediction_errors(centered, network)
    if interaction_rows is not None:
        counts = sources.sum_edge_counts(interaction_rows, panel.users, network)
        rank_correlation = compute_rank_correlation(estimates.edges[:, 0], counts, network)
    if functions:
        from dynsys.influence.functions import compare_functions  # imports SymPy, which is slow

        comparison = compare_functions(centered, network)
    return Influence(
        method,
        panel,
        network,
        estimates,
        tests,
        errors,
        comparison,
        rank_correlation,
        measured,
        tuple(notes),
        forecast,
        seed,
    )


def _reject_options(options: dict[str, Any]) -> None:
    """Raise InputError if `options`, which apply only to posts, is not empty."""
    if options:
        names = [part for name in options for part in (", ", ArgumentName(name))]
        raise InputError("These options apply to posts, not to opinions: ", *names[1:], ".")


def _build_panel(
    rows: TableRows,
    window: str | None = None,
    timezone: str | None = None,
    time_format: str | None = None,
    **other_options: Any,
) -> OpinionPanel:
    """Build the panel from a table of opinions: average by user and window, and fill the gaps.

    Users without any observed opinion are dropped.
    """
    _reject_options(other_options)
    time_options = TimeFormat(timezone, time_format)
    user_indices, names = sources.factorize_names(rows, "user")
    if window:
        window_indices, windows = assign_windows(read_times(rows, time_options), window)
    else:
        window_indices, windows = infer_windows(rows, time_options)
    opinion = rows.frame["opinion"].to_numpy()
    rows.raise_if_invalid(np.abs(opinion) > 1e100, "the opinion {} is too large.", "opinion")
    is_observed = ~np.isnan(opinion)
    if "filled" in rows.frame:
        flags = rows.frame["filled"].str.lower()
        is_filled = flags.isin(["true", "yes", "1"]).to_numpy()
        is_valid = is_filled | flags.isin(["false", "no", "0", ""]).to_numpy()
        rows.raise_if_invalid(~is_valid, "filled is '{}', not true or false.", "filled")
        is_observed &= ~is_filled
    if not is_observed.any():
        raise InputError("The table contains no observed opinion.")
    cells, cell_count = user_indices * len(windows) + window_indices, len(names) * len(windows)
    counts = np.bincount(cells[is_observed], minlength=cell_count)
    if not window:
        message = "user '{}' has several opinions at this time. To average them, give "
        rows.raise_if_invalid(counts[cells] > 1, message, "user", ArgumentName("window"), ".")
    means = np.bincount(cells[is_observed], opinion[is_observed], cell_count) / np.maximum(counts, 1)
    observed = counts.reshape(len(names), -1) > 0
    values = np.take_along_axis(means.reshape(observed.shape), get_fill_indices(observed), axis=1)
    has_opinion = observed.sum(axis=1) > 0
    return OpinionPanel(tuple(compress(names, has_opinion)), windows, values[has_opinion], observed[has_opinion])
