"""The result of `simulate`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dynsys.results import base
from dynsys.results.base import Result, ResultTable

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.model import Model


@dataclass(frozen=True, repr=False, eq=False)
class Trajectory(Result):
    """The solution of a model from one initial condition. Every time and state is finite.

    Attributes
    ----------
    model : Model
        The model.
    time : ndarray
        The increasing sample times.
    state : mapping of str to ndarray
        The values of each state at `time`.
    reason : str or None
        Why integration stopped before the requested duration, or None if it did not.
    auxiliary : mapping of str to ndarray
        The values of each auxiliary quantity at `time`. They are not finite where the quantity is undefined.

    Examples
    --------
    The solution of dx/dt = x^2 from x = 1 is 1 / (1 - t), which diverges at t = 1.

    >>> import dynsys
    >>> trajectory = dynsys.simulate(dynsys.Model({"x": "x^2"}), {"x": 1}, duration=2)
    >>> round(float(trajectory.time[-1]), 4), trajectory.reason is None
    (1.0, False)
    """

    model: Model
    time: Floats
    state: Mapping[str, Floats]
    reason: str | None = None
    auxiliary: Mapping[str, Floats] = field(default_factory=dict)

    def at(self, index: int) -> dict[str, float]:
        """Return the state at one sample time.

        Parameters
        ----------
        index : int
            An index into `time`. The final state has index -1.

        Returns
        -------
        dict of str to float
            The value of each state.

        Raises
        ------
        IndexError
            If `index` is out of range.

        Examples
        --------
        >>> import dynsys
        >>> dynsys.simulate(dynsys.Model({"x": "-x"}), {"x": 1}, duration=1).at(0)
        {'x': 1.0}
        """
        return {name: float(values[index]) for name, values in self.state.items()}

    def _get_columns(self) -> dict[str, Floats]:
        """Return the states and then the auxiliary quantities, by name."""
        return {**self.state, **self.auxiliary}

    def summary(self) -> str:
        """Describe the time interval, and the reason if integration stopped early.

        Returns
        -------
        str
            The text that is printed above the tables.
        """
        description = f"{self.model.name}: a trajectory from time {self.time[0]:g} to {self.time[-1]:g}."
        return f"{description} Ended early. {self.reason}" if self.reason else description

    def tables(self) -> list[ResultTable]:
        """Tabulate the initial, final, minimum and maximum value of each state and auxiliary quantity.

        Returns
        -------
        list of ResultTable
            The tables that are printed below the summary.
        """
        records = [
            {
                "state": name,
                "initial": float(values[0]),
                "final": float(values[-1]),
                "minimum": float(values.min()),
                "maximum": float(values.max()),
            }
            for name, values in self._get_columns().items()
        ]
        return [base.build_table("Trajectory", records)]

    def to_dict(self) -> dict[str, Any]:
        """Export the trajectory as strict JSON data, with None where an auxiliary quantity is undefined.

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {
            "model": self.model.name,
            "parameters": dict(self.model.parameters),
            **base.export_fields(self, "reason", "time", "state"),
            "auxiliary": base.to_nullable_lists(self.auxiliary),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Export the trajectory as a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per sample, with the time, each state and each auxiliary quantity.
        """
        return base.build_time_frame(self._get_columns(), self.time)


# A trajectory that has converged to a cycle, or an initial condition from which to simulate one.
OrbitSeed = Trajectory | Mapping[str, float]
