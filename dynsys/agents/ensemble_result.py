"""The result of `simulate_ensemble`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from dynsys.results.base import Result, ResultTable, build_record, build_table, export_fields, format_count
from dynsys.results.confidence import CONFIDENCE_LEVEL, compute_binomial_interval
from dynsys.social_feedback.group_game import describe_expression
from dynsys.support.errors import InputError

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.model import Model
    from dynsys.results.diagram import Diagram


class Frequency(NamedTuple):
    """The frequency of one outcome at one parameter value, with its confidence interval.

    Attributes
    ----------
    value : float or None
        The value of the varied parameter, or None if none varies.
    outcome : str
        The description of the groups whose final mean expression rate exceeds 1/2.
    runs : int
        The number of runs with this outcome.
    share : float
        The fraction of runs with this outcome.
    low, high : float
        The 95% Clopper-Pearson interval of `share`.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([5, 5], [[1, 1], [1, 1]])
    >>> (frequency,) = dynsys.simulate_ensemble(network, runs=4, rounds=200, cost=2).frequencies
    >>> frequency.share, round(frequency.low, 4)  # 0.025 ** (1 / 4)
    (1.0, 0.3976)
    """

    value: float | None
    outcome: str
    runs: int
    share: float
    low: float
    high: float


@dataclass(frozen=True, repr=False, eq=False)
class Ensemble(Result):
    """The final states of repeated agent simulations, as returned by `simulate_ensemble`.

    The outcome of a run names the groups whose final mean expression rate exceeds 1/2.

    Attributes
    ----------
    group_names : tuple of str
        The groups, in the order of the last axis of `values`.
    diagram : Diagram or None
        The bifurcation diagram of the mean field, or None if no parameter varies.
    parameter_values : ndarray, shape (n_points,)
        The values of the varied parameter. If none varies, this is empty, and `values` has one point.
    rounds : int
        The number of interactions per agent in each run.
    seed : int
        The seed of the ensemble.
    values : ndarray, shape (n_points, n_runs, n_groups)
        Each group's final mean value Q.
    expression_rates : ndarray, shape (n_points, n_runs, n_groups)
        Each group's final mean probability of speaking.
    notes : tuple of str
        What was dropped or merged when the network was read.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([5, 5], [[1, 1], [1, 1]])
    >>> ensemble = dynsys.simulate_ensemble(network, runs=3, rounds=10)
    >>> ensemble.runs, ensemble.values.shape
    (3, (1, 3, 2))
    """

    group_names: tuple[str, ...]
    diagram: Diagram | None
    parameter_values: Floats
    rounds: int
    seed: int
    values: Floats
    expression_rates: Floats
    notes: tuple[str, ...]

    @property
    def model(self) -> Model:
        """The mean-field model of `diagram`. Accessing it raises InputError if no parameter varies."""
        if self.diagram is None:
            raise InputError("The ensemble has no model, because no parameter was varied.")
        return self.diagram.model

    @property
    def runs(self) -> int:
        """The number of runs at each parameter value."""
        return int(self.values.shape[1])

    @cached_property
    def outcomes(self) -> tuple[tuple[str, ...], ...]:
        """The outcome of each run, indexed by parameter value and then by run."""
        is_loud = (self.expression_rates > 0.5).tolist()
        return tuple(tuple(describe_expression(self.group_names, run) for run in runs) for runs in is_loud)

    @cached_property
    def frequencies(self) -> tuple[Frequency, ...]:
        """The frequency, at each parameter value, of every outcome that occurred at any value."""
        names, total = sorted({name for runs in self.outcomes for name in runs}), self.runs
        return tuple(
            Frequency(value, name, counts[name], counts[name] / total, *compute_binomial_interval(counts[name], total))
            for value, counts in zip(self.parameter_values.tolist() or [None], map(Counter, self.outcomes), strict=True)
            for name in names
        )

    def _get_parameter_column(self, value: float | None) -> dict[str, float | None]:
        """Return `value` keyed by the name of the varied parameter, or an empty dict if none varies."""
        return {self.diagram.parameter: value} if self.diagram else {}

    def summary(self) -> str:
        """Describe the size of the ensemble and the bifurcation diagram, if there is one.

        Returns
        -------
        str
            A few sentences, including `notes`.
        """
        text = f"{format_count(self.runs, 'run')} of {format_count(self.rounds, 'round')}"
        if self.diagram:
            text += f" at each of {len(self.values)} values of {self.diagram.parameter}"
        return " ".join([f"{text}.", *self.notes, *([self.diagram.summary()] if self.diagram else [])])

    def tables(self) -> list[ResultTable]:
        """Build the table of the outcomes that occurred, followed by the tables of `diagram`.

        Returns
        -------
        list of ResultTable
            The tables, with every cell formatted as text.
        """
        records = [
            build_record(
                self._get_parameter_column(frequency.value),
                outcome=frequency.outcome,
                runs=frequency.runs,
                fraction=f"{frequency.share:.3f}",
                low=f"{frequency.low:.3f}",
                high=f"{frequency.high:.3f}",
            )
            for frequency in self.frequencies
            if frequency.runs
        ]
        title = f"Outcomes, with {CONFIDENCE_LEVEL:.0%} confidence intervals"
        return [build_table(title, records), *(self.diagram.tables() if self.diagram else ())]

    def to_dict(self) -> dict[str, Any]:
        """Convert the ensemble to JSON-compatible data.

        Returns
        -------
        dict
            The options, the frequencies, the final means of every run, and the diagram.
        """
        return {
            "groups": list(self.group_names),
            "parameter": self.diagram and self.diagram.parameter,
            **export_fields(self, "parameter_values", "runs", "rounds", "seed", "notes"),
            "confidence": CONFIDENCE_LEVEL,
            "frequencies": [frequency._asdict() for frequency in self.frequencies],
            **export_fields(self, "values", "expression_rates", "diagram"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert `frequencies` to a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per parameter value and outcome. The columns are the varied parameter, if any, and `outcome`,
            `runs`, `share`, `low` and `high`.
        """
        import pandas

        records = [frequency._asdict() for frequency in self.frequencies]
        rows = [build_record(self._get_parameter_column(record.pop("value")), **record) for record in records]
        return pandas.DataFrame(rows)
