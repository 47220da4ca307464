"""The result of `basins`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynsys.results import base
from dynsys.results.base import Result, ResultTable, build_record, export_fields
from dynsys.results.confidence import CONFIDENCE_LEVEL, compute_binomial_interval

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.model import Model
    from dynsys.results.destination import Destination
    from dynsys.results.equilibria import Equilibria

INFEASIBLE_CELL = -1  # a cell in which a state that a conservation law determines is out of bounds


class Basin(NamedTuple):
    """The initial conditions that reach one limit set.

    Attributes
    ----------
    destination : Destination
        The limit set.
    starts : int
        The number of initial conditions that reach it.
    share : float
        The basin fraction: `starts` divided by the number of all initial conditions.
    low, high : float or None
        The 95% Clopper-Pearson interval of `share`, or None if the initial conditions lie on a grid.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 6)})
    >>> basin = dynsys.basins(model, resolution=100).basins[0]
    >>> basin.destination.label, basin.starts, basin.share
    ('state 1', 25, 0.25)
    """

    destination: Destination
    starts: int
    share: float
    low: float | None
    high: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Basins(Result):
    """The basins of attraction within the bounds, as returned by `basins`.

    Attributes
    ----------
    equilibria : Equilibria
        The equilibria of the model.
    destinations : tuple of Destination
        The attractors, followed by one entry for each outcome that is not an identified attractor.
    counts : tuple of int
        The number of initial conditions that reach each of `destinations`.
    sampled : bool
        True if `counts` refers to random initial conditions throughout the bounds, and False if
        it refers to the grid.
    axes : tuple of str
        The one or two states along the grid.
    at : mapping of str to float
        The values of the other free states in the plane of the grid.
    grid : tuple of ndarray
        The coordinates of the initial conditions along each of `axes`.
    cells : ndarray of int32, shape (nx,) or (ny, nx)
        For each grid point, an index into `destinations`, or -1 if a state that a conservation
        law determines is outside its bounds there.
    boundaries : tuple of ndarray
        The stable manifolds of the saddles, each as rows (x, y) in the order of `axes`. Empty
        unless exactly two states are free.
    max_steps : int
        The limit on integration steps that applied to each initial condition.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 6)})
    >>> result = dynsys.basins(model, resolution=8)
    >>> result.cells.tolist()
    [0, 0, 1, 1, 1, 1, 1, 1]
    >>> result.shares
    {'state 1': 0.25, 'state 2': 0.75}
    """

    equilibria: Equilibria
    destinations: tuple[Destination, ...]
    counts: tuple[int, ...]
    sampled: bool
    axes: tuple[str, ...]
    at: Mapping[str, float]
    grid: tuple[Floats, ...]
    cells: NDArray[np.int32]
    boundaries: tuple[Floats, ...]
    max_steps: int

    @property
    def model(self) -> Model:
        """The model that was analyzed."""
        return self.equilibria.model

    @property
    def basins(self) -> tuple[Basin, ...]:
        """The basin of each stable equilibrium, and of each other limit set that was reached."""
        total = sum(self.counts)
        return tuple(
            Basin(limit_set, n, n / total, *(compute_binomial_interval(n, total) if self.sampled else (None, None)))
            for limit_set, n in zip(self.destinations, self.counts, strict=True)
            if n or (limit_set.equilibrium and limit_set.equilibrium.stable)
        )

    @property
    def shares(self) -> dict[str, float]:
        """The basin fractions, by the label of the limit set."""
        return {basin.destination.label: basin.share for basin in self.basins}

    @property
    def unsettled(self) -> float:
        """The fraction of initial conditions that reach none of the identified attractors."""
        return sum((basin.share for basin in self.basins if not basin.destination.state), 0.0)

    def summary(self) -> str:
        """Summarize the attractors and the initial conditions that reach none of them.

        Returns
        -------
        str
            A few sentences.
        """
        source = "random initial conditions" if self.sampled else "initial conditions on a grid"
        text = self.equilibria.summary()
        text += summarize_cycles(sum(limit_set.kind == "cycle" for limit_set in self.destinations))
        text += f" Of {sum(self.counts):,} {source}, {self.unsettled:.2%} reach no identified attractor."
        if any(basin.destination.kind == "undecided" for basin in self.basins):
            text += (
                f" Some trajectories have not converged after {self.max_steps:,} steps: "
                "they may be chaotic, or need a higher step limit (max steps)."
            )
        return text

    def tables(self) -> list[ResultTable]:
        """Tabulate the basins.

        Returns
        -------
        list of ResultTable
            One table, with a row for each of `basins`.
        """
        records = []
        for limit_set, count, fraction, low, high in self.basins:
            columns: dict[str, Any] = {"initial conditions": count, "basin fraction": f"{fraction:.4f}"}
            if self.sampled:
                columns |= {"low": f"{low:.4f}", "high": f"{high:.4f}"}
            if limit_set.orbit:
                columns["period"] = limit_set.period
            records.append(build_labeled_record(limit_set.description, limit_set.state, columns))
        title = f"Basins, with {CONFIDENCE_LEVEL:.0%} confidence intervals" if self.sampled else "Basins"
        return [base.build_table(title, records)]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON data.

        Returns
        -------
        dict
            The entries of `Equilibria.to_dict`, and the basins, the grid and the boundaries.
            The entries of "cells" are indices into "labels".
        """
        return self.equilibria.to_dict() | {
            "sampled": self.sampled,
            "confidence": CONFIDENCE_LEVEL if self.sampled else None,
            "basins": [
                basin.destination.to_dict() | export_fields(basin, "starts", "share", "low", "high")
                for basin in self.basins
            ],
            **export_fields(self, "unsettled", "max_steps", "axes", "at"),
            "grid": base.to_json_data(dict(zip(self.axes, self.grid, strict=True))),
            "labels": [limit_set.label for limit_set in self.destinations],
            **export_fields(self, "cells", "boundaries"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the grid to a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each feasible grid point: its free states, and the label ("basin") and
            "kind" of its limit set.
        """
        import pandas

        is_feasible = self.cells != INFEASIBLE_CELL
        coordinates = zip(self.axes, np.meshgrid(*self.grid), strict=True)
        state = {name: values[is_feasible] for name, values in coordinates} | dict(self.at)
        labels, kinds = np.array([(limit_set.label, limit_set.kind) for limit_set in self.destinations], object).T
        indices = self.cells[is_feasible]
        return pandas.DataFrame(build_record(state, basin=labels[indices], kind=kinds[indices]))


def summarize_cycles(count: int) -> str:
    """Return a sentence on `count` stable cycles, with a leading space, or "" if `count` is 0."""
    return f" Simulation also found {base.format_count(count, 'stable cycle')}." if count else ""


def build_labeled_record(label: str, state: Mapping[str, Any], columns: Mapping[str, Any]) -> dict[str, Any]:
    """Return a table row of `label` under an empty heading, then `state`, then `columns`."""
    return {"": label} | build_record(state, **columns)
