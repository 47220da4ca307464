"""The result of `basin_shares`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dynsys.results.base import Result, ResultTable, build_record, build_tables, export_fields
from dynsys.results.basins import build_labeled_record
from dynsys.results.confidence import CONFIDENCE_LEVEL, compute_binomial_interval
from dynsys.support.errors import make_name_error

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats, Integers
    from dynsys.model import Model
    from dynsys.results.branch import Segment
    from dynsys.results.diagram import Diagram

OSCILLATING_LABEL, UNCLASSIFIED_LABEL = "oscillating", "no stable equilibrium or cycle"


@dataclass(frozen=True, repr=False, eq=False)
class BasinShares(Result):
    """The basin fractions along a bifurcation diagram, as returned by `basin_shares`.

    Attributes
    ----------
    diagram : Diagram
        The bifurcation diagram, including cycles.
    segments : tuple of Segment
        The stable segments of `diagram`.
    labels : tuple of str
        The label of each of `segments`.
    values : ndarray
        The parameter values at which initial conditions were sampled, in increasing order.
    counts : ndarray of int, shape (len(values), len(segments) + 2)
        The number of initial conditions that reach each segment at each value. The last two
        columns count the trajectories that oscillate, and all others.

    Examples
    --------
    The unstable equilibrium x = 0 divides the bounds in the ratio 1 : 3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a*x - x^3"}, {"a": 1}, {"x": (-2, 6)}, indicators={"high": "x"})
    >>> result = dynsys.basin_shares(model, {"a": (1, 2)}, points=3)
    >>> result.values.tolist(), result.samples
    ([1.0, 1.5, 2.0], 2000)
    >>> bool(abs(result.share_with("high") - 0.75).max() < 0.05)
    True
    """

    diagram: Diagram
    segments: tuple[Segment, ...]
    labels: tuple[str, ...]
    values: Floats
    counts: Integers

    @property
    def model(self) -> Model:
        """The model that was analyzed."""
        return self.diagram.model

    @property
    def samples(self) -> int:
        """The number of initial conditions at each parameter value."""
        return int(self.counts[0].sum())

    @property
    def shares(self) -> dict[str, Floats]:
        """The basin fractions at each of `values`, by label, with one entry for each column of `counts`."""
        columns = self.counts.T / self.samples
        return dict(zip((*self.labels, OSCILLATING_LABEL, UNCLASSIFIED_LABEL), columns, strict=True))

    def share_with(self, indicator: str) -> Floats:
        """Return the total basin fraction of the stable equilibria at which `indicator` is positive.

        Parameters
        ----------
        indicator : str
            The name of an indicator of the model.

        Returns
        -------
        ndarray
            The fraction at each of `values`.

        Raises
        ------
        InputError
            If the model has no such indicator.

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"x": "a - x"}, {"a": 0}, {"x": (-2, 2)}, indicators={"high": "x"})
        >>> result = dynsys.basin_shares(model, {"a": (-1, 1)}, points=2, samples=100)
        >>> result.share_with("high")[[0, -1]].tolist()
        [0.0, 1.0]
        """
        if indicator not in self.model.indicators:
            raise make_name_error("indicator", indicator, self.model.indicators)
        columns = [k for k, segment in enumerate(self.segments) if segment.indicators[indicator]]
        fractions: Floats = self.counts[:, columns].sum(axis=1) / self.samples
        return fractions

    def summary(self) -> str:
        """Summarize the diagram and the sample size.

        Returns
        -------
        str
            A few sentences.
        """
        return (
            f"{self.diagram.summary()} {self.samples:,} random initial conditions were integrated "
            f"at each of {len(self.values)} parameter values."
        )

    def tables(self) -> list[ResultTable]:
        """Tabulate the stable segments and their basin fractions.

        Returns
        -------
        list of ResultTable
            The segments, if there are any, each with its state at the middle point and its
            parameter range. Then the fractions, without the columns that are zero throughout.
        """
        states = []
        for label, segment in zip(self.labels, self.segments, strict=True):
            values, middle = segment.parameter.tolist(), len(segment.parameter) // 2
            state = {name: float(column[middle]) for name, column in segment.state.items()}
            columns = {"at": values[middle], "from": min(values), "to": max(values)}
            states.append(build_labeled_record(label, state, columns))
        nonzero = {label: fractions for label, fractions in self.shares.items() if fractions.any()}
        records = [
            build_record(
                {self.diagram.parameter: f"{value:.6g}"},
                **{label: f"{fractions[k]:.3f}" for label, fractions in nonzero.items()},
            )
            for k, value in enumerate(self.values)
        ]
        low, high = compute_binomial_interval(self.samples // 2, self.samples)  # the widest interval
        title = f"Basin fractions, to within {(high - low) / 2:.3f} at {CONFIDENCE_LEVEL:.0%} confidence"
        return build_tables({"Stable states": states, title: records})

    def _build_records(self) -> list[dict[str, Any]]:
        """Return the count, the fraction and its confidence interval for each entry of `counts`."""
        total = self.samples
        return [
            {"value": value, "basin": label, "starts": count, "share": count / total}
            | dict(zip(("low", "high"), compute_binomial_interval(count, total), strict=True))
            for value, row in zip(self.values.tolist(), self.counts.tolist(), strict=True)
            for label, count in zip((*self.labels, OSCILLATING_LABEL, UNCLASSIFIED_LABEL), row, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON data.

        Returns
        -------
        dict
            The sampled values, the stable segments ("states"), the basin fractions with their
            confidence intervals ("shares") and the diagram.
        """
        name = self.diagram.parameter
        return {
            "parameter": name,
            **export_fields(self, "values", "samples"),
            "confidence": CONFIDENCE_LEVEL,
            "states": [
                {"label": label, "parameters": {name: segment.parameter.tolist()}}
                | export_fields(segment, "state", "indicators")
                for label, segment in zip(self.labels, self.segments, strict=True)
            ],
            "shares": self._build_records(),
            "diagram": self.diagram.to_dict(),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the basin fractions to a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each parameter value and basin: the value, the label ("basin"), the count
            ("starts"), the fraction ("share") and its 95% confidence interval ("low", "high").
        """
        import pandas

        name = self.diagram.parameter
        return pandas.DataFrame([build_record({name: row.pop("value")}, **row) for row in self._build_records()])
