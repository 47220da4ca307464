"""The result of `regime_map` and `trace_curve`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dynsys.numeric.state_arrays import NamedBox
from dynsys.results import base
from dynsys.results.base import Result, ResultTable
from dynsys.results.branch import SpecialPoint
from dynsys.support.errors import InputError

if TYPE_CHECKING:
    import pandas
    from shapely import Polygon

    from continuation.jit.arrays import Booleans, Floats
    from dynsys.model import Model


class Curve(NamedTuple):
    """A curve in a regime map, with one array entry per point.

    Attributes
    ----------
    type : str
        "fold", "hopf" or "branch" for a curve of that bifurcation, "border" for a border collision, "bounds" where an
        equilibrium leaves the bounds, or "threshold" where an indicator changes sign on a stable equilibrium.
    parameters : mapping of str to ndarray
        The values of the two varied parameters.
    state : mapping of str to ndarray
        The values of each state.
    stable : ndarray of bool
        Whether all eigenvalues other than the critical ones have a negative real part.
    ends : tuple of (str, str)
        Why continuation stopped at the first and the last point: as for a `Branch`, or "bogdanov_takens" or "unstable".
    frequency : ndarray or None
        The angular frequency, on a Hopf curve.
    lyapunov : ndarray or None
        The first Lyapunov coefficient, on a Hopf curve. It is negative where the bifurcation is supercritical, and 0
        where it is undefined.

    Examples
    --------
    The cusp normal form is bistable where 27 a^2 < 4 b^3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 1}, {"x": (-2, 2)})
    >>> result = dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)})
    >>> curve = result.curves[0]
    >>> a, b = curve.parameters.values()
    >>> curve.type, bool(abs(27 * a**2 - 4 * b**3).max() < 1e-6)
    ('fold', True)
    """

    type: str
    parameters: Mapping[str, Floats]
    state: Mapping[str, Floats]
    stable: Booleans
    ends: tuple[str, str]
    frequency: Floats | None = None
    lyapunov: Floats | None = None

    def _get_point_columns(self) -> dict[str, Any]:
        """Return `stable`, and on a Hopf curve also `frequency` and `lyapunov`, by name."""
        columns = {"stable": self.stable, "frequency": self.frequency, "lyapunov": self.lyapunov}
        return {name: column for name, column in columns.items() if column is not None}

    def to_dict(self) -> dict[str, Any]:
        """Export the curve as JSON data, without the fields that are None.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(self, "type", "parameters", "state", *self._get_point_columns(), "ends")


@dataclass(frozen=True)
class Region:
    """A connected region of a regime map, with a constant number of equilibria and a constant regime.

    Attributes
    ----------
    label : str
        The name of the regime.
    count : int
        The number of equilibria.
    stable : int
        The number of stable equilibria.
    indicators : tuple of mapping of str to bool
        For each stable equilibrium, whether each indicator is positive.
    geometry : shapely.Polygon
        The region, in the coordinates of the two parameters.
    share : float
        The region's fraction of the area of the map.
    point : tuple of float
        The two parameter values of a point far from the region's boundary.

    Examples
    --------
    The cusp normal form is bistable where 27 a^2 < 4 b^3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 1}, {"x": (-2, 2)})
    >>> result = dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)})
    >>> region = result.region_at(a=0, b=0.5)
    >>> region.count, region.stable, round(region.share, 3)
    (3, 2, 0.077)
    """

    label: str
    count: int
    stable: int
    indicators: tuple[Mapping[str, bool], ...]
    geometry: Polygon
    share: float
    point: tuple[float, ...]

    def to_dict(self) -> dict[str, Any]:
        """Export the region as JSON data, with its geometry as GeoJSON.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        rings = (self.geometry.exterior, *self.geometry.interiors)
        coordinates = [[list(vertex) for vertex in ring.coords] for ring in rings]
        return base.export_fields(self, *vars(self)) | {"geometry": {"type": "Polygon", "coordinates": coordinates}}


@dataclass(frozen=True, repr=False, eq=False)
class RegimeMap(Result):
    """A regime map: a two-parameter bifurcation diagram, with the regions between its curves.

    Attributes
    ----------
    model : Model
        The model, including any bounds that were chosen automatically.
    ranges : mapping of str to (float, float)
        The two varied parameters and their ranges. The first is the horizontal axis, and a region's first coordinate.
    curves : tuple of Curve
        The bifurcation curves and the other boundaries between regions.
    special_points : tuple of SpecialPoint
        The codimension-two points.
    regions : tuple of Region
        The regions that partition the ranges. The result of `trace_curve` has none.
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
    The cusp normal form is bistable where 27 a^2 < 4 b^3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 1}, {"x": (-2, 2)})
    >>> result = dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)})
    >>> result.regimes, result.complete
    (('monostable', 'bistable'), True)
    """

    model: Model
    ranges: Mapping[str, tuple[float, ...]]
    curves: tuple[Curve, ...]
    special_points: tuple[SpecialPoint, ...]
    regions: tuple[Region, ...]
    complete: bool
    reason: str | None
    unresolved: tuple[NamedBox, ...]
    unbounded: tuple[str, ...] = ()

    @property
    def regimes(self) -> tuple[str, ...]:
        """The distinct labels of the regions."""
        return tuple(dict.fromkeys(region.label for region in self.regions))

    def region_at(self, /, **values: float) -> Region:
        """Find the region that contains a point.

        Parameters
        ----------
        **values : float
            The value of each of the two varied parameters, as in ``region_at(gamma=1, delta=2)``.

        Returns
        -------
        Region
            The region that contains the point. On a boundary, it is one of the adjacent regions.

        Raises
        ------
        InputError
            If the names are not those of `ranges`, the point lies outside the ranges, or the map has no regions.

        Examples
        --------
        The cusp normal form is bistable where 27 a^2 < 4 b^3.

        >>> import dynsys
        >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 1}, {"x": (-2, 2)})
        >>> result = dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)})
        >>> result.region_at(a=0.5, b=0).label
        'monostable'
        """
        from shapely import Point

        is_inside = values.keys() == self.ranges.keys() and all(
            low <= values[name] <= high for name, (low, high) in self.ranges.items()
        )
        if not is_inside or not self.regions:
            raise InputError(f"No region contains {values}. The map covers {self._format_ranges()}.")
        point = Point([values[name] for name in self.ranges])
        return min(self.regions, key=lambda region: region.geometry.distance(point))

    def _format_ranges(self) -> str:
        """Return the two ranges as text, as in "a from 0 to 1 and b from 0 to 2"."""
        return " and ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in self.ranges.items())

    def summary(self) -> str:
        """Describe the numbers of regimes, curves and special points, and whether the map is proven complete.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        counts = [
            base.format_count(len(self.curves), "curve"),
            base.format_count(len(self.special_points), "special point"),
        ]
        if self.regions:
            regimes = base.format_count(len(self.regimes), "regime")
            counts.insert(0, f"{regimes} in {base.format_count(len(self.regions), 'region')}")
        return (
            f"{self.model.name}, {self._format_ranges()}: {', '.join(counts)}. "
            + base.describe_completeness(self.complete, self.reason, self.unresolved)
            + base.describe_automatic_bounds(self.model.bounds, self.unbounded)
        )

    def tables(self) -> list[ResultTable]:
        """Tabulate the regions and the special points, omitting empty tables.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        regions = [
            base.build_record(
                {name: float(f"{value:.4g}") for name, value in zip(self.ranges, region.point, strict=True)},
                equilibria=region.count,
                stable=region.stable,
                area=f"{region.share:.2%}",
                regime=region.label,
            )
            for region in self.regions
        ]
        return base.build_tables(
            {"Regions, each with an interior point": regions, "Special points": self._build_point_records()}
        )

    def _build_point_records(self) -> list[dict[str, Any]]:
        """Return a row for each special point, with its parameters, states and type."""
        return [
            base.build_record({**point.parameters, **point.state}, type=point.type) for point in self.special_points
        ]

    def to_dict(self) -> dict[str, Any]:
        """Export the map as strict JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {
            "model": self.model.name,
            "parameters": self.model.fixed_parameters(list(self.ranges)),
            "range": base.to_json_data(self.ranges),
            "bounds": base.to_json_data(self.model.bounds),
            **base.export_fields(self, "complete", "reason", "unresolved", "curves", "special_points", "regions"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Export the curves and the special points as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per point of a curve, with its ``curve`` number, then one per special point, without a number.
        """
        parts: list[Any] = [
            base.build_record(
                {**curve.parameters, **curve.state}, curve=number, type=curve.type, **curve._get_point_columns()
            )
            for number, curve in enumerate(self.curves)
        ]
        if self.special_points:
            parts.append(self._build_point_records())
        names = [*self.ranges, *self.model.states]
        frame = base.concatenate_frames(parts, names)
        has_curve_numbers = "curve" in frame and "curve" not in names
        return frame.astype({"curve": "Int64"}) if has_curve_numbers else frame
