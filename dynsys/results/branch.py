"""The parts of a one-parameter diagram: special points, branches, segments and regimes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from continuation.jit.arrays import Booleans, Floats, Integers
from dynsys.results import base


class SpecialPoint(NamedTuple):
    """A bifurcation point in a one-parameter diagram or a regime map.

    Attributes
    ----------
    type : str
        For equilibria, "fold", "hopf", "branch" or "border" (a border collision). For cycles, "cycle_fold",
        "cycle_branch", "period_doubling" or "torus". In a regime map, "cusp", "bogdanov_takens", "bautin",
        "zero_hopf" or "double_hopf".
    parameters : mapping of str to float
        The value of each varied parameter.
    state : mapping of str to float
        The equilibrium, or one point of the cycle.
    multiplicity : int
        The number of critical eigenvalues, or of complex pairs of them.
    frequency : float or None
        The angular frequency of a Hopf point.
    lyapunov : float or None
        The first Lyapunov coefficient of a Hopf point, which is negative if the bifurcation is supercritical. It is
        None unless the critical pair is simple.
    period : float or None
        The period, at a bifurcation of cycles.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> point = diagram.special_points[0]
    >>> point.type, round(point.parameters["a"], 4), round(point.state["x"], 4)
    ('fold', -0.3849, 0.5774)
    """

    type: str
    parameters: Mapping[str, float]
    state: Mapping[str, float]
    multiplicity: int
    frequency: float | None = None
    lyapunov: float | None = None
    period: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Export the point as JSON data, without the fields that do not apply to its type.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        entries = base.export_fields(self, *self._fields)
        if self.type != "hopf":
            del entries["lyapunov"]
            if self.frequency is None:
                del entries["frequency"]
        if self.period is None:
            del entries["period"]
        return entries


class Branch(NamedTuple):
    """A curve of equilibria, with one array entry per point. Its special points are among the points.

    Attributes
    ----------
    parameters : mapping of str to ndarray
        The values of the varied parameter.
    state : mapping of str to ndarray
        The values of each state.
    unstable_dimension : ndarray of int
        The number of eigenvalues with a positive real part.
    stable : ndarray of bool
        Whether the equilibrium is stable. It is False at a special point.
    special : ndarray of bool
        Whether the point is a special point.
    ends : tuple of (str, str)
        Why continuation stopped at the first and the last point: "range", "bounds", "domain", "border", "closed",
        "joined" or "failed".

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> (branch,) = diagram.branches
    >>> branch.ends, int(branch.special.sum())
    (('range', 'range'), 2)
    """

    parameters: Mapping[str, Floats]
    state: Mapping[str, Floats]
    unstable_dimension: Integers
    stable: Booleans
    special: Booleans
    ends: tuple[str, str]

    def to_dict(self) -> dict[str, Any]:
        """Export the branch as JSON data, without `special`.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(self, "parameters", "state", "unstable_dimension", "stable", "ends")


class Segment(NamedTuple):
    """A part of a branch with constant stability and, if it is stable, a constant sign of each indicator.

    Attributes
    ----------
    parameter : ndarray
        The values of the varied parameter.
    state : mapping of str to ndarray
        The values of each state.
    stable : bool
        Whether the equilibria are stable.
    unstable_dimension : int
        The number of eigenvalues with a positive real part.
    indicators : mapping of str to bool
        Whether each indicator is positive. It is empty unless the segment is stable.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> [segment.stable for segment in diagram.segments]
    [True, False, True]
    """

    parameter: Floats
    state: Mapping[str, Floats]
    stable: bool
    unstable_dimension: int
    indicators: Mapping[str, bool]


class Regime(NamedTuple):
    """A parameter interval over which the number of stable states and their indicator signs are constant.

    Attributes
    ----------
    label : str
        The name of the regime.
    low, high : float
        The endpoints of the interval.
    stable : int
        The number of stable equilibria, plus that of stable cycles if cycles were computed.
    indicators : tuple of mapping of str to bool
        For each stable equilibrium, whether each indicator is positive.
    cycles : int
        The number of stable cycles.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> regime = diagram.regimes[1]
    >>> regime.label, round(regime.low, 4), round(regime.high, 4)
    ('bistable', -0.3849, 0.3849)
    """

    label: str
    low: float
    high: float
    stable: int
    indicators: tuple[Mapping[str, bool], ...]
    cycles: int = 0

    def to_dict(self) -> dict[str, Any]:
        """Export the regime as JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(self, *self._fields)
