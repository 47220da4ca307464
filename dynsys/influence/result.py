"""The result of `fit_influence`."""

from __future__ import annotations

import os
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas
from scipy.special import bdtrc

from dynsys.influence import dynamics, paper
from dynsys.influence.interactions import RankCorrelation
from dynsys.influence.opinions_result import Opinions
from dynsys.influence.panel import Array, FollowGraph, OpinionPanel
from dynsys.influence.significance import SIGNIFICANCE_LEVEL, Significance
from dynsys.influence.validation import BASELINE_MODEL, MODEL_NAMES, SHRINKAGE_MODEL, is_significantly_lower
from dynsys.influence.weights import WeightEstimates
from dynsys.results.base import (
    Result,
    ResultTable,
    build_table,
    export_fields,
    format_count,
    sanitize_line,
    to_nullable_lists,
)
from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import InputError
from dynsys.support.read_only import make_read_only
from dynsys.support.validation import validate_integer

if TYPE_CHECKING:  # these import SymPy, which is slow
    from dynsys.influence.functions import FunctionComparison
    from dynsys.model import Model

_MAX_USERS_SHOWN = 10
_GLOBAL_TEST_LEVEL = 0.001  # strict, since users' p-values are not quite independent


def _to_nullable_list(values: Any) -> Any:
    """Convert `values` to nested lists, with None for each entry that is not finite."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """A fitted influence network with its tests and forecasts, as returned by `fit_influence`.

    Attributes
    ----------
    method : {"sound", "paper"}
        The fitting method.
    panel : OpinionPanel
        The opinions that were fitted.
    network : FollowGraph
        The follows among the panel's users.
    fit : WeightEstimates
        The weights, their intervals and the intercepts.
    tests : Significance
        Each user's test for influence.
    squared_errors : ndarray of shape (n_users, 5), or None
        Each user's mean squared error on the held-out windows, for the models in the order of `errors`. It is NaN for a
        user without followees or with too few steps, and None for the paper's method.
    functions : FunctionComparison or None
        The comparison of influence functions, if requested.
    interactions : RankCorrelation or None
        The correlation of weights and interaction counts, if counts were given.
    opinions : Opinions or None
        The measurement, if the opinions were measured from posts.
    notes : tuple of str
        The counts of the follows that were dropped.
    horizon : int
        The number of windows that `tables` and `to_dict` forecast.
    seed : int
        The random seed.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> result.matrix.toarray().round(1).tolist()  # the diagonal is 0.5 - 0.3
    [[0.2, 0.3, 0.0], [0.0, 0.2, 0.3], [0.3, 0.0, 0.2]]
    >>> result.forecast(2).shape
    (3, 3)
    """

    method: str
    panel: OpinionPanel
    network: FollowGraph
    fit: WeightEstimates
    tests: Significance
    squared_errors: Array | None
    functions: FunctionComparison | None
    interactions: RankCorrelation | None
    opinions: Opinions | None
    notes: tuple[str, ...]
    horizon: int
    seed: int

    def __post_init__(self) -> None:
        make_read_only(*self.fit, *self.tests[:2], *self.network[1:], *self.panel[2:])

    @property
    def verdict(self) -> str:
        """The conclusion on whether the data show influence, in one sentence.

        For the default method, it begins with "Evidence of influence", "Mixed evidence", "No evidence" or "No user can
        be tested". For the paper's method, it compares the fit with that of shuffled data.
        """
        if self.table_one:
            data, shuffled = (_format_number(statistics["adjusted_r2_mean"]) for statistics in self.table_one.values())
            if not data:
                return "The paper's recipe leaves no residual to score on these data."
            return (
                f"The paper's recipe scores a mean adjusted R² of {data}, and {shuffled} on "
                "shuffled data without any influence: it is no test of influence, which the "
                "default method is."
            )
        tested_count, small_count = self._count_p_values()
        if not tested_count:
            return f"No user can be tested for influence: {'; '.join(self.untested)}."
        significant_count = int((self.tests.q_values <= SIGNIFICANCE_LEVEL).sum())
        is_improved = self._is_forecast_improved()
        # The panel as a whole may show influence even if no single user is significant.
        has_excess = bdtrc(small_count - 1, tested_count, SIGNIFICANCE_LEVEL) < _GLOBAL_TEST_LEVEL
        if has_excess and is_improved and not significant_count:
            return (
                f"Evidence of influence in the panel as a whole: far more of its {tested_count} p-values are small "
                "than chance would give, and the network improves forecasts of held-out windows, though no single "
                f"user stands out (false discovery rate {SIGNIFICANCE_LEVEL:.0%})."
            )
        prefix = "Evidence" if significant_count else "Mixed evidence" if is_improved or has_excess else "No evidence"
        sentence = (
            f"{prefix} of influence: for {significant_count or 'none'} of "
            f"{format_count(tested_count, 'tested user')}, those they follow predict their next opinion better than "
            f"others do (false discovery rate {SIGNIFICANCE_LEVEL:.0%})"
        )
        if has_excess and not (significant_count or is_improved):
            sentence += ", though far more p-values are small than chance would give"
        elif is_improved is not None:
            sentence += (
                f", {'and' if is_improved == bool(significant_count) else 'though'} the network "
                f"{'improves' if is_improved else 'does not clearly improve'} forecasts of held-out windows"
            )
        return sentence + "."

    def _count_p_values(self) -> tuple[int, int]:
        """Return the number of users with a p-value, and the number with one of at most SIGNIFICANCE_LEVEL."""
        p_values = self.tests.p_values
        return int(np.isfinite(p_values).sum()), int((p_values <= SIGNIFICANCE_LEVEL).sum())

    def _is_forecast_improved(self) -> bool | None:
        """Return whether the shrunk network predicts significantly better than the baseline, or None if untested."""
        if not self.errors or self.squared_errors is None:
            return None
        errors = dict(zip(MODEL_NAMES, self.squared_errors[np.isfinite(self.squared_errors[:, 0])].T, strict=True))
        return is_significantly_lower(errors[SHRINKAGE_MODEL], errors[BASELINE_MODEL])

    @cached_property
    def table_one(self) -> dict[str, dict[str, float | None]] | None:
        """The paper's Table I under the keys "data" and "shuffled", or None unless `method` is "paper"."""
        if self.method != "paper":
            return None
        return {
            "data": paper.compute_table_one(self.fit, self.tests.p_values, self.network),
            "shuffled": paper.compute_shuffled_table(self.panel.values, self.network, self.seed),
        }

    @property
    def errors(self) -> dict[str, float] | None:
        """The root mean square error of each model on the held-out windows, or None if none was computed."""
        if self.squared_errors is None or np.isnan(self.squared_errors).all():
            return None
        means = np.nanmean(self.squared_errors, axis=0)
        return dict(zip(MODEL_NAMES, np.sqrt(means).tolist(), strict=True))

    @property
    def untested(self) -> Counter[str]:
        """The number of users without a p-value, by reason."""
        return Counter(filter(None, self.tests.reasons))

    @property
    def matrix(self) -> Any:
        """The matrix B of the fitted map x' = Bx + a, as a SciPy sparse array."""
        return dynamics.build_transition_matrix(self.fit, self.network)

    @cached_property
    def long_run(self) -> dynamics.LongRunBehavior:
        """The stability, equilibrium and long-run influence of the fitted map."""
        return dynamics.analyze_long_run(self.matrix, self.fit.intercept)

    def ranking(self) -> pandas.Series[float]:
        """Rank the users by long-run influence.

        Returns
        -------
        pandas.Series
            `long_run.influence` by user name, in descending order of magnitude and without NaN.
        """
        influence = pandas.Series(self.long_run.influence, self.panel.users, name="influence")
        return influence.dropna().sort_values(key=abs, ascending=False, kind="stable")

    def forecast(self, steps: int) -> pandas.DataFrame:
        """Iterate the fitted map from the last window.

        Parameters
        ----------
        steps : int
            The number of windows to forecast.

        Returns
        -------
        pandas.DataFrame
            The expected opinions, with one column per user and `steps` + 1 rows. Row 0 is the last window.

        Raises
        ------
        InputError
            If `steps` is not a non-negative integer.
        """
        matrix, opinions = self.matrix, [self.panel.values[:, -1]]
        for _ in range(validate_integer(steps, "steps", 0)):
            opinions.append(matrix @ opinions[-1] + self.fit.intercept)
        return pandas.DataFrame(np.array(opinions), columns=list(self.panel.users))

    def to_networkx(self) -> Any:
        """Convert the network to a graph whose edges run from the influencer to the follower.

        Returns
        -------
        networkx.DiGraph
            Nodes have `self_weight` and `intercept`. Edges have `weight` and, if known, the interval `low`, `high`.
        """
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for user, self_weight, intercept in zip(self.panel.users, self.fit.own, self.fit.intercept, strict=True):
            graph.add_node(user, self_weight=float(self_weight[0]), intercept=float(intercept))
        users, (_, follower, followee) = self.panel.users, self.network
        for i, j, numbers in zip(follower, followee, _to_nullable_list(self.fit.edges), strict=True):
            fields = zip(("weight", "low", "high"), numbers, strict=True)
            graph.add_edge(users[j], users[i], **{key: x for key, x in fields if x is not None})
        return graph

    def write_graphml(self, path: str | os.PathLike[str]) -> None:
        """Write the graph of `to_networkx` as GraphML.

        Parameters
        ----------
        path : str or path-like
            The output file, which is replaced atomically.

        Raises
        ------
        InputError
            If a user name contains a control character, or the file cannot be written.
        """
        import networkx

        for user in self.panel.users:
            if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", user):
                raise InputError(f"GraphML cannot represent the control character in the name {user!r}.")
        with write_atomically(path) as temporary_path:
            networkx.write_graphml(self.to_networkx(), temporary_path)

    def to_model(self) -> Model:
        """Convert the fitted map to the differential equation dx/dt = (B - I)x + a, which has the same equilibrium.

        Returns
        -------
        Model
            A model with the states x1, x2, ..., labeled with the user names.

        Raises
        ------
        InputError
            If all opinions are equal, so that the states have no range.
        """
        from dynsys.model import Model

        states = [f"x{index + 1}" for index in range(self.network.size)]
        equations = {}
        for state, intercept, row in zip(states, self.fit.intercept.tolist(), self.matrix, strict=True):
            terms = zip(row.data.tolist(), row.indices, strict=True)
            coupling = "".join(f" + ({beta!r})*{states[j]}" for beta, j in terms)
            equations[state] = f"{intercept!r} - {state}{coupling}"
        values = np.append(self.panel.values, self.long_run.equilibrium)
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if low == high:
            raise InputError("All opinions are equal, so there is no system to export.")
        bounds = dict.fromkeys(states, (2 * low - high, 2 * high - low))
        labels = dict(zip(states, self.panel.users, strict=True))
        return Model(equations, bounds=bounds, labels=labels, name="influence")

    def summary(self) -> str:
        """Describe the evidence for influence and the stability of the fitted map.

        Returns
        -------
        str
            `verdict`, followed by one remark per line.
        """
        lines = [self.verdict, *map(sanitize_line, self.notes)]
        tested_count, small_count = self._count_p_values()
        if tested_count and not self.table_one:
            lines.append(
                f"Before false discovery control, {small_count} of {tested_count} p-values are at most "
                f"{SIGNIFICANCE_LEVEL}; chance would give about {SIGNIFICANCE_LEVEL * tested_count:.1f}."
            )
        lines += [f"No p-value for {format_count(count, 'user')}: {reason}." for reason, count in self.untested.items()]
        if (stable := self.long_run.stable) is None:
            lines.append("The stability of the fitted map could not be computed.")
        else:
            radius = _format_number(self.long_run.spectral_radius)
            lines.append(f"The fitted map is {'' if stable else 'not '}stable (spectral radius {radius}).")
        if self.interactions:
            correlation, p_value = map(_format_number, self.interactions)
            lines.append(
                f"Weights and interaction counts have rank correlation {correlation} (p = {p_value})."
                if correlation
                else "No user's interaction counts and weights both vary, so their correlation is undefined."
            )
        return "\n".join(lines)

    def tables(self) -> list[ResultTable]:
        """Build the tables of the prediction errors, the most significant users and the most influential users.

        Returns
        -------
        list of ResultTable
            These tables, and those of `opinions`, `table_one` and `functions` where present.
        """
        tables = self.opinions.tables() if self.opinions else []
        if self.table_one:
            tables.append(format_table_one(self))
        if self.errors:
            rows = [[name.replace("_", " "), _format_number(error)] for name, error in self.errors.items()]
            tables.append(ResultTable("Error on held-out windows", ["model", "root mean square"], rows))
        if self.functions:
            tables.append(build_table("Influence functions of d = x_j - x_i", _build_function_records(self.functions)))
        order = np.argsort(self.tests.p_values, kind="stable")[:_MAX_USERS_SHOWN]
        title = f"{len(order)} of {self.network.size} users, by p-value (CSV and JSON list all)"
        tables.append(build_table(title, [self._format_user_record(user) for user in order]))
        forecast, long_run = self.forecast(self.horizon).iloc[-1], self.long_run
        influence_records = [
            {
                "user": sanitize_line(self.panel.users[i]),
                "influence": _format_number(long_run.influence[i]),
                "equilibrium": _format_number(long_run.equilibrium[i]),
            }
            | ({f"in {self.horizon} windows": _format_number(forecast.iloc[i])} if self.horizon else {})
            for i in np.argsort(-np.abs(long_run.influence), kind="stable")[:_MAX_USERS_SHOWN]
        ]
        return [*tables, build_table("Long-run influence, if the fitted weights are true", influence_records)]

    def _format_user_record(self, user: int) -> dict[str, str]:
        """Format the tests, self-weight and strongest followee of `user` as table cells, omitting the empty ones."""
        record = {
            "user": sanitize_line(self.panel.users[user]),
            "p": _format_number(self.tests.p_values[user]),
            "q": _format_number(self.tests.q_values[user]),
            "self-weight": f"{self.fit.own[user, 0]:.2f}",
        }
        if len(edges := np.flatnonzero(self.network.follower == user)):
            strongest_edge = edges[np.abs(self.fit.edges[edges, 0]).argmax()]
            weight, low, high = self.fit.edges[strongest_edge]
            record["strongest"] = sanitize_line(self.panel.users[self.network.followee[strongest_edge]])
            record["weight"] = f"{weight:.2f}"
            record["95% interval"] = "" if np.isnan(low) else f"{low:.2f} to {high:.2f}"
        return {key: cell for key, cell in record.items() if cell}

    def _get_user_columns(self) -> dict[str, Any]:
        """Return the per-user statistics by column name."""
        return {
            "self_weight": self.fit.own[:, 0],
            "intercept": self.fit.intercept,
            "observations": self.fit.observations,
            "adjusted_r2": self.fit.adjusted_r2,
            "p_value": self.tests.p_values,
            "q_value": self.tests.q_values,
        }

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON-compatible data.

        Returns
        -------
        dict
            The verdict, each user's weights and tests, the errors, the long-run behavior and the forecast. A weight,
            test statistic or forecast that is not finite is None.
        """
        names, long_run = self.panel.users, self.long_run
        numbers = self._get_user_columns() | {"self_interval": self.fit.own[:, 1:]}
        numbers |= {"equilibrium": long_run.equilibrium, "long_run_influence": long_run.influence}
        columns = {"user": names, "reason": self.tests.reasons}
        columns |= to_nullable_lists(numbers)
        users: list[dict[str, Any]] = [
            dict(zip(columns, row, strict=True)) | {"weights": {}, "intervals": {}, "errors": None}
            for row in zip(*columns.values(), strict=True)
        ]
        endpoints = (indices.tolist() for indices in self.network[1:])
        for i, j, (weight, *interval) in zip(*endpoints, _to_nullable_list(self.fit.edges), strict=True):
            users[i]["weights"][names[j]], users[i]["intervals"][names[j]] = weight, interval
        if self.squared_errors is not None:
            for user, row in zip(users, _to_nullable_list(np.sqrt(self.squared_errors)), strict=True):
                user["errors"] = dict(zip(MODEL_NAMES, row, strict=True))
        forecast = _to_nullable_list(self.forecast(self.horizon).to_numpy()[1:].T)
        return {
            **export_fields(self, "method", "verdict", "notes"),
            "windows": list(self.panel.windows),
            "users": users,
            **export_fields(self, "errors", "table_one"),
            "spectral_radius": _to_nullable_list(long_run.spectral_radius),
            "stable": long_run.stable,
            "forecast": dict(zip(names, forecast, strict=True)) if self.horizon else None,
            "functions": self.functions and _build_function_records(self.functions),
            "interactions": self.interactions and self.interactions._asdict(),
            "opinions": self.opinions and self.opinions.to_dict(),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the weights to a data frame with one row per follow.

        Returns
        -------
        pandas.DataFrame
            The columns `user`, `influencer`, `weight` and its 95% interval `low`, `high`, followed by the follower's
            `self_weight`, `intercept`, `observations`, `adjusted_r2`, `p_value` and `q_value`.
        """
        names, (_, follower, followee) = np.array(self.panel.users), self.network
        columns = {"user": names[follower], "influencer": names[followee]}
        columns |= dict(zip(("weight", "low", "high"), self.fit.edges.T, strict=True))
        return pandas.DataFrame(columns | {key: column[follower] for key, column in self._get_user_columns().items()})


def _format_number(value: float | None) -> str:
    """Format `value` with four significant digits, or as "" if it is None or NaN."""
    return "" if value is None or np.isnan(value) else f"{value:.4g}"


def _build_function_records(comparison: FunctionComparison) -> list[dict[str, Any]]:
    """Return one record per candidate of `comparison`, for tables and JSON."""
    return [
        {"name": name, "g": str(expression), "error": error, "winner": name == comparison.winner.name}
        for name, expression, error in comparison.candidates
    ]


def format_table_one(result: Influence) -> ResultTable:
    """Format the paper's Table I for `result`, which must have been fitted by the paper's method."""
    assert result.table_one
    data, shuffled = result.table_one.values()
    rows = []
    for key in data:
        label = key.replace("adjusted_r2_", "adjusted R², ").replace("f_p_value_", "p-value of F, ")
        rows.append([label, _format_number(data[key]), _format_number(shuffled[key])])
    return ResultTable("Table I", ["statistic", "data", "shuffled"], rows)
