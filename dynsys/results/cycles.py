"""Periodic orbits, and the families of them in a diagram."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from continuation.arclength.termination_reason import TerminationReason
from dynsys.results import base
from dynsys.results.base import Result, ResultTable
from dynsys.results.termination_messages import INFINITE_PERIOD_LABELS

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Booleans, Complexes, Floats, Integers
    from dynsys.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Cycle(Result):
    """One periodic orbit, sampled over one period.

    Attributes
    ----------
    model : Model
        The model. In a diagram, `parameters` overrides its value of the varied parameter.
    parameters : mapping of str to float
        The value of the varied parameter, if there is one.
    period : float
        The period.
    time : ndarray
        The sample times, from 0 to `period`.
    state : mapping of str to ndarray
        The values of each state at `time`. The last sample repeats the first.
    minimum, maximum : mapping of str to float
        The extrema of each state.
    multipliers : ndarray of complex
        The Floquet multipliers by decreasing modulus, without the trivial multiplier 1.
    stable : bool
        Whether all `multipliers` lie inside the unit circle.
    trusted : bool
        Whether the multipliers are accurate, which means an estimated error below 0.1%.

    Examples
    --------
    The Hopf normal form has stable cycles of radius sqrt(p) and period 2 pi.

    >>> import dynsys
    >>> equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    >>> model = dynsys.Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True)
    >>> (cycle,) = diagram.cycles_at(0.25)
    >>> round(cycle.period, 4), round(cycle.maximum["x"], 3), cycle.stable
    (6.2832, 0.5, True)
    """

    model: Model
    parameters: Mapping[str, float]
    period: float
    time: Floats
    state: Mapping[str, Floats]
    minimum: Mapping[str, float]
    maximum: Mapping[str, float]
    multipliers: Complexes
    stable: bool
    trusted: bool
    # The logarithm of the largest multiplier's modulus, which may itself underflow. NaN if it is unknown.
    _log_multiplier: float = field(default=math.nan, kw_only=True)

    def summary(self) -> str:
        """Describe the cycle's stability and period.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        location = "".join(f" at {name} = {value:.8g}" for name, value in self.parameters.items())
        description = "a stable cycle" if self.stable else "a cycle that is not stable,"
        warning = "" if self.trusted else " Its Floquet multipliers are inaccurate."
        return f"{self.model.name}{location}: {description} of period {self.period:.8g}.{warning}"

    def tables(self) -> list[ResultTable]:
        """Tabulate the extrema of the states and the Floquet multipliers.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        extrema = [{"state": name, "minimum": self.minimum[name], "maximum": self.maximum[name]} for name in self.state]
        multipliers = [
            {"real": value.real, "imaginary": value.imag, "modulus": abs(value)} for value in self.multipliers.tolist()
        ]
        return base.build_tables({"Extrema": extrema, "Floquet multipliers": multipliers})

    def to_dict(self) -> dict[str, Any]:
        """Export the cycle as JSON data, with each multiplier as [real, imaginary].

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(
            self, "parameters", "period", "stable", "trusted", "multipliers", "minimum", "maximum", "time", "state"
        )

    def to_frame(self) -> pandas.DataFrame:
        """Export the orbit as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per sample, with the time and each state.
        """
        return base.build_time_frame(self.state, self.time)


class Stretch(NamedTuple):
    """A segment of a family: consecutive cycles with the same stability and accuracy.

    Attributes
    ----------
    rows : slice
        The segment's indices in the family's arrays. Adjacent segments share an endpoint.
    stable : bool
        Whether the cycles are stable.
    trusted : bool
        Whether their multipliers are accurate.

    Examples
    --------
    The Hopf normal form has stable cycles of radius sqrt(p) and period 2 pi.

    >>> import dynsys
    >>> equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    >>> model = dynsys.Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True)
    >>> segment = diagram.cycles[0].stretches()[-1]
    >>> segment.stable, float(diagram.cycles[0].parameters["p"][segment.rows][-1])
    (True, 1.0)
    """

    rows: slice
    stable: bool
    trusted: bool


@dataclass(frozen=True, repr=False, eq=False)
class CycleFamily:
    """A one-parameter family of cycles, with one array entry per cycle.

    ``len(family)`` is the number of cycles, and ``family[k]`` is cycle k as a `Cycle`.

    Attributes
    ----------
    parameters : mapping of str to ndarray
        The values of the varied parameter.
    period : ndarray
        The periods.
    state : mapping of str to ndarray
        One point of each orbit.
    minimum, maximum : mapping of str to ndarray
        The extrema of each state.
    multipliers : ndarray of complex
        A row of Floquet multipliers per cycle, by decreasing modulus and without the trivial multiplier 1.
    unstable_dimension : ndarray of int
        The number of multipliers outside the unit circle.
    stable : ndarray of bool
        Whether the cycle is stable. It is False at a special point.
    trusted : ndarray of bool
        Whether the multipliers are accurate, which means an estimated error below 0.1%.
    special : mapping of int to str
        The type of each special point, by the index of its cycle.
    ends : tuple of (str, str)
        Why continuation stopped at the first and the last cycle: "joined", "infinite_period", "range", "bounds",
        "closed", "border", "domain" or "failed".
    ends_at : tuple of (str or None, str or None)
        At a "joined" end, the type of the special point. At an "infinite_period" end, "saddle" for a homoclinic or
        heteroclinic orbit, "fold" for a saddle-node on an invariant circle (SNIC), or "cycle" for an orbit that winds
        around a saddle cycle. It is None otherwise, or if the limit was not identified.
    doublings : int
        The number of period doublings between this family and a Hopf point or a simulated orbit.

    Examples
    --------
    The Hopf normal form has stable cycles of radius sqrt(p) and period 2 pi.

    >>> import dynsys
    >>> equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    >>> model = dynsys.Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True)
    >>> (family,) = diagram.cycles
    >>> family.ends, family.ends_at
    (('joined', 'range'), ('hopf', None))
    >>> round(family[-1].maximum["x"], 3)
    1.0
    """

    parameters: Mapping[str, Floats]
    period: Floats
    state: Mapping[str, Floats]
    minimum: Mapping[str, Floats]
    maximum: Mapping[str, Floats]
    multipliers: Complexes
    unstable_dimension: Integers
    stable: Booleans
    trusted: Booleans
    special: Mapping[int, str]
    ends: tuple[str, str]
    ends_at: tuple[str | None, str | None]
    doublings: int
    _cycle: Callable[[int], Cycle] = field(kw_only=True)
    _cycles_at: Callable[[float], list[Cycle]] = field(kw_only=True)

    def __len__(self) -> int:
        return len(self.period)

    def __getitem__(self, index: int) -> Cycle:
        return self._cycle(range(len(self))[index])

    def at(self, value: float) -> tuple[Cycle, ...]:
        """Compute the family's cycles at a parameter value.

        Parameters
        ----------
        value : float
            The value of the varied parameter.

        Returns
        -------
        tuple of Cycle
            One cycle for each time that the family passes `value`.

        Raises
        ------
        InputError
            If the family was loaded from a file.
        """
        return tuple(self._cycles_at(value))

    def stretches(self) -> list[Stretch]:
        """Split the family at its special points and wherever its stability or accuracy changes.

        A cycle whose stability is undecided takes that of its neighbors.

        Returns
        -------
        list of Stretch
            The segments, in the order of the family.
        """
        is_decided = (self.stable | (self.unstable_dimension > 0)).tolist()
        stable, trusted = self.stable.tolist(), self.trusted.tolist()
        segments: list[Stretch] = []
        for first, last in pairwise(sorted({0, *self.special, len(self) - 1})):
            rows = [k for k in range(first, last + 1) if is_decided[k] and k not in self.special]
            current, segment_count = bool(rows) and stable[rows[0]], len(segments)
            for k in range(first + 1, last + 1):
                previous = current
                current = stable[k] if is_decided[k] and k not in self.special else current
                segment = Stretch(slice(k - 1, k + 1), previous and current, trusted[k - 1] and trusted[k])
                if len(segments) > segment_count and segments[-1][1:] == segment[1:]:
                    segment = segment._replace(rows=slice(segments.pop().rows.start, k + 1))
                segments.append(segment)
        return segments

    def described_end(self, end: int) -> str:
        """Describe how the family terminates at one end, as in the printed table.

        Parameters
        ----------
        end : int
            0 for the first cycle, or 1 for the last.

        Returns
        -------
        str
            A short label, such as "hopf", "homoclinic or heteroclinic", "SNIC" or "range".
        """
        reason, limit_type = self.ends[end], self.ends_at[end] or ""
        if reason == TerminationReason.JOINED:
            return limit_type.replace("_", " ")
        return INFINITE_PERIOD_LABELS.get(limit_type) or reason.replace("_", " ")

    def record(self) -> dict[str, Any]:
        """Summarize the family as one row of the printed table.

        Returns
        -------
        dict
            By column heading: the number of cycles, the parameter value and termination at each end, and the range
            of the periods.
        """
        ((name, values),) = self.parameters.items()
        return {
            "cycles": len(self),
            name + " from": float(values[0]),
            "starting at": self.described_end(0),
            "to": float(values[-1]),
            "ending at": self.described_end(1),
            "periods": f"{self.period.min():.6g} to {self.period.max():.6g}",
        }

    def __repr__(self) -> str:
        return "Family of " + ", ".join(f"{key}: {value}" for key, value in self.record().items())

    def to_dict(self) -> dict[str, Any]:
        """Export the family as JSON data, with each multiplier as [real, imaginary].

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return base.export_fields(
            self,
            *("parameters", "period", "state", "minimum", "maximum", "multipliers", "unstable_dimension"),
            *("stable", "trusted", "ends", "ends_at", "doublings"),
        )

    def to_frame(self, number: int = 0) -> pandas.DataFrame:
        """Export the family as a data frame.

        Parameters
        ----------
        number : int, default 0
            The value of the ``family`` column.

        Returns
        -------
        pandas.DataFrame
            One row per cycle, with the parameter, one point of the orbit, its stability, period and extrema.
        """
        import pandas

        record = base.build_record(
            {**self.parameters, **self.state},
            stable=self.stable,
            unstable_dimension=self.unstable_dimension,
            special_point=[self.special.get(row, "") for row in range(len(self))],
            family=number,
            period=self.period,
            largest_multiplier=abs(self.multipliers[:, 0]),
            trusted=self.trusted,
            **base.build_extrema_columns(self.minimum, self.maximum),
        )
        return pandas.DataFrame(record)
