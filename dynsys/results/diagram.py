"""The result of `bifurcation_diagram` and `trace_branch`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from continuation.arclength.termination_reason import TerminationReason
from dynsys.numeric.state_arrays import NamedBox
from dynsys.results import base
from dynsys.results.base import Result, ResultTable
from dynsys.results.branch import Branch, Regime, Segment, SpecialPoint
from dynsys.results.regime_intervals import divide_into_regimes, split_into_segments

if TYPE_CHECKING:
    import pandas

    from dynsys.model import Model
    from dynsys.results.cycles import Cycle, CycleFamily


@dataclass(frozen=True, repr=False, eq=False)
class Diagram(Result):
    """A one-parameter bifurcation diagram.

    Attributes
    ----------
    model : Model
        The model, including any bounds that were chosen automatically.
    parameter : str
        The name of the varied parameter.
    range : tuple of (float, float)
        The range of the parameter.
    branches : tuple of Branch
        The branches of equilibria.
    special_points : tuple of SpecialPoint
        The bifurcations of equilibria and of cycles, sorted by parameter value.
    complete : bool
        Whether it is proven that nothing is missing within the bounds, outside the `unresolved` boxes.
    reason : str or None
        Why the result is not proven complete, and what to try. It is None if `complete` is true.
    unresolved : tuple of mapping of str to (float, float)
        The boxes that the proof could not decide. In a complete result, they are small boxes around degenerate points.
    single_branch : bool
        Whether only one branch or one family was continued, in which case the regimes are unknown.
    unbounded : tuple of str
        The states whose bounds in `model` were chosen automatically.
    cycles : tuple of CycleFamily
        The families of cycles. No proof covers them.
    cycles_sought : bool
        Whether cycles were searched for.
    unfollowed : int
        The number of further families that are known to begin at special points but were not continued.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> [regime.label for regime in diagram.regimes]
    ['monostable', 'bistable', 'monostable']
    >>> diagram.complete
    True
    """

    model: Model
    parameter: str
    range: tuple[float, float]
    branches: tuple[Branch, ...]
    special_points: tuple[SpecialPoint, ...]
    complete: bool
    reason: str | None
    unresolved: tuple[NamedBox, ...]
    single_branch: bool = False
    unbounded: tuple[str, ...] = ()
    cycles: tuple[CycleFamily, ...] = ()
    cycles_sought: bool = False
    unfollowed: int = 0

    def cycles_at(self, value: float) -> tuple[Cycle, ...]:
        """Compute the cycles of all families at a parameter value.

        Parameters
        ----------
        value : float
            The value of the varied parameter.

        Returns
        -------
        tuple of Cycle
            The cycles, in the order of the families.

        Raises
        ------
        InputError
            If the diagram has families and was loaded from a file.

        Examples
        --------
        The Hopf normal form has stable cycles of radius sqrt(p) and period 2 pi.

        >>> import dynsys
        >>> equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
        >>> model = dynsys.Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
        >>> diagram = dynsys.bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True)
        >>> [round(cycle.maximum["x"], 3) for cycle in diagram.cycles_at(0.25)]
        [0.5]
        """
        return tuple(cycle for family in self.cycles for cycle in family.at(value))

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        """The branches, split wherever stability or an indicator's sign changes. Neighbors share an endpoint."""
        return split_into_segments(self.model, {self.parameter: self.range}, self.branches)

    @cached_property
    def regimes(self) -> tuple[Regime, ...]:
        """The intervals of the range with constant stable states. It is empty if `single_branch` is true."""
        if self.single_branch:
            return ()
        families = self.cycles if self.cycles_sought else None
        return divide_into_regimes(self.model, self.range, self.segments, families)

    def summary(self) -> str:
        """Describe the numbers of branches, special points and families, and whether the diagram is proven complete.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        branches = base.format_count(len(self.branches), "branch", "branches")
        points = base.format_count(len(self.special_points), "special point")
        low, high = self.range
        return (
            f"{self.model.name}, {self.parameter} from {low:g} to {high:g}: {branches}, {points}. "
            + base.describe_completeness(self.complete, self.reason, self.unresolved)
            + base.describe_automatic_bounds(self.model.bounds, self.unbounded)
            + self._summarize_cycles()
        )

    def _summarize_cycles(self) -> str:
        """Return the summary's sentences on cycles, with a leading space, or "" if none were searched for."""
        if not self.cycles_sought:
            return ""
        families = base.format_count(len(self.cycles), "family", "families")
        text = f" Cycles, which no proof covers: {families}."
        if self.unfollowed:
            text += f" Not continued: {self.unfollowed} more, over the limit or because branch switching failed."
        if border_count := sum(family.ends.count(TerminationReason.BORDER) for family in self.cycles):
            text += f" Cycles are not continued across a switching manifold ({base.format_count(border_count, 'end')})."
        return text

    def tables(self) -> list[ResultTable]:
        """Tabulate the special points, the families of cycles and the regimes, omitting empty tables.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        points = []
        for point in self.special_points:
            fields: dict[str, Any] = {"type": point.type}
            if point.type == "hopf":
                fields |= {"frequency": point.frequency, "lyapunov": point.lyapunov}
            if point.period is not None:
                fields["period"] = point.period
            if point.multiplicity > 1:
                fields["multiplicity"] = point.multiplicity
            points.append(base.build_record({**point.parameters, **point.state}, **fields))
        regimes = [
            {"from": regime.low, "to": regime.high, "stable states": regime.stable, "regime": regime.label}
            for regime in self.regimes
        ]
        families = [{"family": k} | family.record() for k, family in enumerate(self.cycles)]
        return base.build_tables({"Special points": points, "Families of cycles": families, "Regimes": regimes})

    def to_dict(self) -> dict[str, Any]:
        """Export the diagram as strict JSON data.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {
            "model": self.model.name,
            "parameters": self.model.fixed_parameters([self.parameter]),
            "range": {self.parameter: list(self.range)},
            "bounds": base.to_json_data(self.model.bounds),
            **base.export_fields(self, "complete", "reason", "unresolved"),
            **base.export_fields(self, "branches", "special_points", "regimes", "cycles"),
            "unfollowed_cycles": self.unfollowed,
        }

    def to_frame(self) -> pandas.DataFrame:
        """Export the branches and families as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per equilibrium, with its ``branch`` number, then one per cycle, with its ``family`` number.
        """
        types = {(*point.parameters.values(), *point.state.values()): point.type for point in self.special_points}
        parts: list[Any] = []
        for number, branch in enumerate(self.branches):
            columns = {**branch.parameters, **branch.state}
            record = base.build_record(
                columns,
                branch=number,
                stable=branch.stable,
                unstable_dimension=branch.unstable_dimension,
                special_point=[types.get(row, "") for row in zip(*columns.values(), strict=True)],
            )
            parts.append(record)
        parts += [family.to_frame(number) for number, family in enumerate(self.cycles)]
        return base.concatenate_frames(parts, [self.parameter, *self.model.states])
