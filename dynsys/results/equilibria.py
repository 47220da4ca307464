"""The result of `find_equilibria`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dynsys.numeric.state_arrays import NamedBox
from dynsys.results import base
from dynsys.results.base import Result, ResultTable
from dynsys.results.equilibrium import KIND_LABELS, Equilibrium

if TYPE_CHECKING:
    import pandas

    from dynsys.model import Model


class Continuum(NamedTuple):
    """A connected set of equilibria that are not isolated. It lies within the result's unresolved boxes.

    Attributes
    ----------
    state : mapping of str to float
        One equilibrium of the set.

    Examples
    --------
    Every point of the diagonal is an equilibrium of this model.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "y - x", "y": "(x - y)*(1 + x^2)"}, bounds={"x": (0, 1), "y": (0, 1)})
    >>> state = dynsys.find_equilibria(model).continua[0].state
    >>> abs(state["x"] - state["y"]) < 1e-6
    True
    """

    state: Mapping[str, float]

    def to_dict(self) -> dict[str, Any]:
        """Export the continuum as JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {"state": dict(self.state)}


@dataclass(frozen=True, repr=False, eq=False)
class Equilibria(Result):
    """The equilibria within a model's bounds. Iterate over it or index it to get each `Equilibrium`.

    Attributes
    ----------
    model : Model
        The model, including any bounds that were chosen automatically.
    equilibria : tuple of Equilibrium
        The isolated equilibria, sorted by state.
    continua : tuple of Continuum
        The sets of equilibria that are not isolated.
    complete : bool
        Whether it is proven that nothing is missing within the bounds, outside the `unresolved` boxes.
    reason : str or None
        Why the result is not proven complete, and what to try. It is None if `complete` is true.
    unresolved : tuple of mapping of str to (float, float)
        The boxes that the proof could not decide. In a complete result, they are small boxes around degenerate points.
    unbounded : tuple of str
        The states whose bounds in `model` were chosen automatically.

    Examples
    --------
    >>> import dynsys
    >>> equilibria = dynsys.find_equilibria(dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)}))
    >>> len(equilibria), round(equilibria[-1].state["x"], 6), equilibria.complete
    (3, 1.0, True)
    """

    model: Model
    equilibria: tuple[Equilibrium, ...]
    continua: tuple[Continuum, ...]
    complete: bool
    reason: str | None
    unresolved: tuple[NamedBox, ...]
    unbounded: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Equilibrium]:
        return iter(self.equilibria)

    def __len__(self) -> int:
        return len(self.equilibria)

    def __getitem__(self, index: int) -> Equilibrium:
        return self.equilibria[index]

    def summary(self) -> str:
        """Describe the numbers of equilibria and of stable ones, and whether they are proven complete.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        count_text = base.format_count(len(self), "equilibrium", "equilibria")
        stable_count = sum(point.stable for point in self)
        status = base.describe_completeness(self.complete, self.reason, self.unresolved)
        status += base.describe_automatic_bounds(self.model.bounds, self.unbounded)
        return f"{self.model.name}: {count_text}, {stable_count} stable. {status}"

    def _build_records(self, kind_labels: Mapping[str, str]) -> list[dict[str, Any]]:
        """Return a row for each equilibrium, with its kind replaced if `kind_labels` has an entry for it."""
        return [
            base.build_record(
                base.build_record(point.state, **point.indicators),
                stable=point.stable,
                kind=kind_labels.get(kind := point.kind, kind),
                unstable_dimension=point.unstable_dimension,
            )
            for point in self
        ]

    def tables(self) -> list[ResultTable]:
        """Tabulate the equilibria and one point of each continuum, omitting empty tables.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        points = [continuum.state for continuum in self.continua]
        return base.build_tables({"Equilibria": self._build_records(KIND_LABELS), "A point of each continuum": points})

    def to_dict(self) -> dict[str, Any]:
        """Export the equilibria as strict JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {
            "model": self.model.name,
            **base.export_fields(self.model, "parameters", "bounds"),
            **base.export_fields(self, "complete", "reason", "unresolved", "equilibria", "continua"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Export the isolated equilibria as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per equilibrium, with its states, indicators, stability and kind.
        """
        import pandas

        return pandas.DataFrame(self._build_records({}) or {name: [] for name in self.model.states})
