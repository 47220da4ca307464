"""The result of `phase_portrait`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dynsys.results import base
from dynsys.results.base import Result, ResultTable

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.model import Model
    from dynsys.results.cycles import Cycle
    from dynsys.results.equilibria import Equilibria
    from dynsys.results.trajectory import Trajectory


@dataclass(frozen=True, repr=False, eq=False)
class Portrait(Result):
    """A phase portrait: a phase line, a phase plane, or a projection onto two states.

    Attributes
    ----------
    model : Model
        The model, including any bounds that were chosen automatically.
    axes : tuple of str
        The one or two states on the axes.
    equilibria : Equilibria
        The equilibria within the bounds.
    grid : tuple of ndarray
        Evenly spaced values along each axis, from its lower to its upper bound.
    flow : mapping of str to ndarray
        The vector field: the rate of each axis on `grid`, of shape (nx,) or (ny, nx), with NaN where it is undefined.
        It is empty in a projection.
    nullclines : mapping of str to tuple of ndarray
        For each axis, the curves of rows (x, y) on which its rate is zero. It is empty in a projection, and on a phase
        line, where the nullclines are the equilibria.
    trajectories : tuple of Trajectory
        One trajectory per initial condition.
    stable_manifolds : tuple of ndarray
        The stable manifolds of the saddles, as curves of rows (x, y), if there are two free states.
    cycles : tuple of Cycle
        The cycles, if they were requested.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "y - x^2", "y": "1 - y"}, bounds={"x": (-2, 2), "y": (-2, 2)})
    >>> portrait = dynsys.phase_portrait(model)
    >>> portrait.flow["x"].shape
    (101, 101)
    >>> x, y = portrait.nullclines["x"][0].T
    >>> bool(abs(y - x**2).max() < 1e-6)
    True
    """

    model: Model
    axes: tuple[str, ...]
    equilibria: Equilibria
    grid: tuple[Floats, ...]
    flow: Mapping[str, Floats]
    nullclines: Mapping[str, tuple[Floats, ...]]
    trajectories: tuple[Trajectory, ...]
    stable_manifolds: tuple[Floats, ...]
    cycles: tuple[Cycle, ...] = ()

    def summary(self) -> str:
        """Describe the equilibria, and whether they are proven complete.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        return self.equilibria.summary()

    def tables(self) -> list[ResultTable]:
        """Tabulate the equilibria, the cycles and the endpoints of the trajectories, omitting empty tables.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        cycles = [
            base.build_record(
                {name: float(values[0]) for name, values in cycle.state.items()},
                period=cycle.period,
                stable=cycle.stable,
            )
            for cycle in self.cycles
        ]
        endpoints = [
            base.build_record(trajectory.at(index), trajectory=number, time=float(trajectory.time[index]))
            for number, trajectory in enumerate(self.trajectories)
            for index in (0, -1)
        ]
        early_stops = [
            {"trajectory": number, "reason": trajectory.reason}
            for number, trajectory in enumerate(self.trajectories)
            if trajectory.reason
        ]
        return self.equilibria.tables() + base.build_tables(
            {
                "Cycles, each with one of its points": cycles,
                "Initial and final states": endpoints,
                "Ended early": early_stops,
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """Export the portrait and its equilibria as strict JSON data, with None where `flow` is undefined.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return self.equilibria.to_dict() | {
            "axes": list(self.axes),
            "grid": base.to_json_data(dict(zip(self.axes, self.grid, strict=True))),
            "flow": base.to_nullable_lists(self.flow),
            **base.export_fields(self, "nullclines", "stable_manifolds", "cycles", "trajectories"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Export the equilibria, all curves, and the rate along a phase line as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per point. The column ``element`` says what it belongs to, and ``piece`` numbers the curves.
        """
        parts = []

        def add_part(element: str, piece: int, state: Mapping[str, Any], **fields: Any) -> None:
            parts.append(base.build_record(state, element=element, piece=piece, **fields))

        for number, point in enumerate(self.equilibria):
            state = {name: [value] for name, value in point.state.items()}
            add_part("equilibrium", number, state, stable=point.stable, kind=point.kind)
        nullclines = {f"{name} nullcline": curves for name, curves in self.nullclines.items()}
        for element, curves in (nullclines | {"stable manifold": self.stable_manifolds}).items():
            for number, curve in enumerate(curves):
                add_part(element, number, dict(zip(self.axes, curve.T, strict=True)))
        for number, cycle in enumerate(self.cycles):
            add_part("cycle", number, cycle.state, time=cycle.time, stable=cycle.stable)
        for number, trajectory in enumerate(self.trajectories):
            add_part("trajectory", number, trajectory.state, time=trajectory.time)
        if self.flow and len(self.axes) == 1:
            (axis,) = self.axes
            add_part("flow", 0, {axis: self.grid[0]}, rate=self.flow[axis])
        return base.concatenate_frames(parts, self.model.states)
