"""The result of `regime_maps`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dynsys.results import base
from dynsys.results.base import Result, ResultTable
from dynsys.results.regime_map import RegimeMap

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False, eq=False)
class RegimeSeries(Result):
    """One regime map for each value of a third parameter. Iterate over it or index it to get each `RegimeMap`.

    Attributes
    ----------
    parameter : str
        The name of the third parameter.
    maps : tuple of RegimeMap
        The maps, in the order of `values`.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + (b - c)*x - x^3"}, {"a": 0, "b": 1, "c": 0}, {"x": (-2, 2)})
    >>> series = dynsys.regime_maps(model, {"a": (-1, 1), "b": (-1, 1)}, {"c": [0.5, 1.5]})
    >>> series.values
    (0.5, 1.5)
    >>> [result.regimes for result in series]
    [('monostable', 'bistable'), ('monostable',)]
    """

    parameter: str
    maps: tuple[RegimeMap, ...]

    def __iter__(self) -> Iterator[RegimeMap]:
        return iter(self.maps)

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, index: int) -> RegimeMap:
        return self.maps[index]

    @property
    def values(self) -> tuple[float, ...]:
        """The value of the third parameter in each map."""
        return tuple(regime_map.model.parameters[self.parameter] for regime_map in self)

    @property
    def complete(self) -> bool:
        """Whether every map is proven complete."""
        return all(regime_map.complete for regime_map in self)

    @property
    def reason(self) -> str | None:
        """The `reason` of the first map that is not proven complete, or None."""
        return next((regime_map.reason for regime_map in self if regime_map.reason), None)

    def summary(self) -> str:
        """Describe the number of maps, and whether all are proven complete.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        maps = base.format_count(len(self), "regime map")
        status = base.describe_completeness(self.complete, self.reason, ())
        return f"{self[0].model.name}: {maps}, one for each value of {self.parameter}. {status}"

    def tables(self) -> list[ResultTable]:
        """Tabulate the area fraction of each regime in each map.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        rows = [
            base.build_record(
                {self.parameter: value},
                area=f"{sum(region.share for region in regime_map.regions if region.label == label):.2%}",
                regime=label,
            )
            for value, regime_map in zip(self.values, self, strict=True)
            for label in regime_map.regimes
        ]
        return [base.build_table("Regimes", rows)]

    def to_dict(self) -> dict[str, Any]:
        """Export the series as strict JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(self, "parameter", "values", "complete", "reason", "maps")

    def to_frame(self) -> pandas.DataFrame:
        """Export the curves and special points of all maps as a data frame.

        Returns
        -------
        pandas.DataFrame
            The rows of each map's frame, with the third parameter as the first column.
        """
        import pandas

        frames = [regime_map.to_frame() for regime_map in self]
        for value, frame in zip(self.values, frames, strict=True):
            frame.insert(0, self.parameter, value, allow_duplicates=True)
        return pandas.concat(frames, ignore_index=True)
