"""The result of `tipping`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dynsys.numeric.state_arrays import NamedBox
from dynsys.results import base
from dynsys.results.base import Result, ResultTable, build_record, export_fields
from dynsys.results.basins import build_labeled_record, summarize_cycles
from dynsys.results.destination import DIVERGENT_KINDS, Destination

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats
    from dynsys.model import Model
    from dynsys.results.diagram import Diagram
    from dynsys.results.equilibria import Equilibria
    from dynsys.results.equilibrium import Equilibrium
    from dynsys.results.trajectory import Trajectory

DIRECTION_LABELS = {1: "up", -1: "down"}


class Push(NamedTuple):
    """A critical perturbation: the smallest change of state found to leave an attractor's basin.

    Attributes
    ----------
    change : mapping of str to float
        The change of each state.
    size : float
        The Euclidean norm of the change, with each free state scaled by the width of its bounds.
    leads_to : Destination
        The limit set that the perturbed trajectory reaches.
    origin : mapping of str to float or None
        The point of a cycle at which the perturbation is applied, or None for an equilibrium.

    Examples
    --------
    The basin of x = -1 ends at x = 0, a quarter of the width of the bounds away.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)})
    >>> perturbation = dynsys.tipping(model).states[0].push
    >>> round(perturbation.change["x"], 4), round(perturbation.size, 4), perturbation.leads_to.label
    (1.0, 0.25, 'state 2')
    """

    change: Mapping[str, float]
    size: float
    leads_to: Destination
    origin: Mapping[str, float] | None = None

    @property
    def distance(self) -> float:
        """The Euclidean norm of `change`, in the units of the states."""
        return math.hypot(*self.change.values())

    def to_dict(self) -> dict[str, Any]:
        """Convert the perturbation to JSON data.

        Returns
        -------
        dict
            The keys "change", "size", "distance" and "leads_to", and "origin" for a cycle.
        """
        entries = export_fields(self, "change", "size", "distance", "leads_to")
        return entries | export_fields(self, "origin") if self.origin else entries


class Loss(NamedTuple):
    """A tipping point: a parameter value at which an attractor vanishes or loses stability.

    Attributes
    ----------
    parameter : str
        The name of the parameter.
    value : float
        Its value at the tipping point.
    direction : int
        1 if the parameter increases to reach `value`, and -1 if it decreases.
    type : str
        The type of the special point, such as "fold", "hopf" or "cycle_fold", or else the reason
        why the branch ends, such as "infinite_period" (a homoclinic, heteroclinic or SNIC bifurcation).
    state : mapping of str to float
        The equilibrium, or one point of the cycle, at the tipping point.
    falls_to : tuple of Destination
        The limit set after tipping. There are two if opposite small perturbations reach
        different ones, and none if `value` is at the end of the range.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> (point,) = dynsys.tipping(model).states[0].losses
    >>> point.type, round(point.value, 4), round(point.falls_to[0].state["x"], 4)
    ('fold', 0.3849, 1.1547)
    """

    parameter: str
    value: float
    direction: int
    type: str
    state: Mapping[str, float]
    falls_to: tuple[Destination, ...]

    def relative_change(self, model: Model) -> float:
        """Return the signed change of the parameter from its value in `model` to the tipping point.

        Parameters
        ----------
        model : Model
            The model that holds the reference value of the parameter.

        Returns
        -------
        float
            The change divided by the magnitude of the reference value, or the unscaled change
            if that value is 0.
        """
        reference = model.parameters[self.parameter]
        return (self.value - reference) / (abs(reference) or 1)

    def to_dict(self) -> dict[str, Any]:
        """Convert the tipping point to JSON data.

        Returns
        -------
        dict
            An entry for each field.
        """
        return export_fields(self, *self._fields)


class Resilience(NamedTuple):
    """The resilience measures of one stable equilibrium or stable cycle.

    Attributes
    ----------
    label : str
        The name of the attractor.
    equilibrium : Equilibrium or None
        The equilibrium, or None for a cycle.
    return_time : float
        The time in which the slowest mode of a small perturbation decays to 1/e, or NaN if unknown.
    push : Push or None
        The critical perturbation, or None if none within the bounds was found to leave the basin.
    losses : tuple of Loss
        The nearest tipping point in each parameter that has one, by increasing magnitude of
        `Loss.relative_change`.
    orbit : Trajectory or None
        One simulated period of the cycle, or None for an equilibrium.

    Examples
    --------
    The eigenvalue at x = -1 is -2.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)})
    >>> resilience = dynsys.tipping(model).states[0]
    >>> round(resilience.attractor.state["x"], 6), round(resilience.return_time, 6)
    (-1.0, 0.5)
    """

    label: str
    equilibrium: Equilibrium | None
    return_time: float
    push: Push | None
    losses: tuple[Loss, ...]
    orbit: Trajectory | None = None

    @property
    def attractor(self) -> Destination:
        """The equilibrium or cycle as a `Destination`."""
        return Destination("cycle" if self.orbit else "equilibrium", self.label, self.equilibrium, self.orbit)

    def _get_time_fields(self, return_time_key: str = "return_time") -> dict[str, float | None]:
        """Return the period of a cycle, and under `return_time_key` the return time or None if unknown."""
        period = {"period": self.attractor.period} if self.orbit else {}
        return period | {return_time_key: None if math.isnan(self.return_time) else self.return_time}


class Swing(NamedTuple):
    """The extrema and the period of the stable cycle at each parameter value of a sweep segment.

    Attributes
    ----------
    minimum, maximum : mapping of str to ndarray
        The extrema of each state over one period.
    period : ndarray
        The period.

    Examples
    --------
    The cycle of the Hopf normal form has the radius sqrt(a) and the period 2 pi.

    >>> import dynsys
    >>> equations = {"x": "(a - x^2 - y^2)*x - y", "y": "(a - x^2 - y^2)*y + x"}
    >>> model = dynsys.Model(equations, {"a": 1}, {"x": (-3, 3), "y": (-3, 3)})
    >>> envelope = dynsys.tipping(model, {"a": (1, 4)}).sweeps[0].legs[0].swing
    >>> round(float(envelope.maximum["x"][-1]), 3), round(float(envelope.period[-1]), 3)
    (2.0, 6.283)
    """

    minimum: Mapping[str, Floats]
    maximum: Mapping[str, Floats]
    period: Floats

    def columns(self) -> dict[str, Floats]:
        """Return the fields as named columns.

        Returns
        -------
        dict of str to ndarray
            "period", then "x_min" for each state x, then "x_max" for each state x.
        """
        return {"period": self.period} | base.build_extrema_columns(self.minimum, self.maximum)


class Leg(NamedTuple):
    """A sweep segment: the part of a sweep along one stable branch or one family of stable cycles.

    Attributes
    ----------
    parameter : ndarray
        The parameter values, in the order of the sweep.
    state : mapping of str to ndarray
        The equilibrium, or one point of the cycle, at each value.
    swing : Swing or None
        The extrema and periods of the cycles, or None for equilibria.

    Examples
    --------
    The first segment of the upward sweep ends at a fold.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> segment = dynsys.tipping(model, {"a": (-1, 1)}).sweeps[0].legs[0]
    >>> segment.parameter[[0, -1]].round(4).tolist()
    [-1.0, 0.3849]
    """

    parameter: Floats
    state: Mapping[str, Floats]
    swing: Swing | None = None

    def to_dict(self) -> dict[str, Any]:
        """Convert the sweep segment to JSON data.

        Returns
        -------
        dict
            The keys "values" and "state", and for cycles also "minimum", "maximum" and "period".
        """
        entries = {"values": self.parameter.tolist()} | export_fields(self, "state")
        return entries | export_fields(self.swing, *Swing._fields) if self.swing else entries


class Sweep(NamedTuple):
    """A quasi-static sweep of one parameter across its range, in one direction.

    Attributes
    ----------
    direction : int
        1 if the parameter increases, and -1 if it decreases.
    legs : tuple of Leg
        The sweep segments. Between them, the state jumps or is simulated.
    losses : tuple of Loss
        The tipping points, in the order in which they are passed.
    last_value : float
        The parameter value at which the sweep stops. It is the end of the range, unless the
        trajectory diverges or reaches a point where the right-hand side is undefined.
    last_state : Destination
        The limit set that the last simulated trajectory reached. If the sweep then continued
        along a branch, this is the attractor at the beginning of that segment.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> up, down = dynsys.tipping(model, {"a": (-1, 1)}).sweeps
    >>> round(up.losses[0].value, 4), round(down.losses[0].value, 4)
    (0.3849, -0.3849)
    """

    direction: int
    legs: tuple[Leg, ...]
    losses: tuple[Loss, ...]
    last_value: float
    last_state: Destination

    def to_dict(self) -> dict[str, Any]:
        """Convert the sweep to JSON data.

        Returns
        -------
        dict
            An entry for each field, with "last_kind", the kind of `last_state`, in place of that field.
        """
        return export_fields(self, "direction", "legs", "losses", "last_value") | {"last_kind": self.last_state.kind}


@dataclass(frozen=True, repr=False, eq=False)
class Tipping(Result):
    """The resilience of each attractor, and the hysteresis sweeps, as returned by `tipping`.

    Attributes
    ----------
    equilibria : Equilibria
        The equilibria of the model.
    states : tuple of Resilience
        The resilience of each stable equilibrium.
    ranges : mapping of str to (float, float)
        The range of each parameter that was searched for tipping points.
    boundaries : tuple of ndarray
        The stable manifolds of the saddles, each as rows of the free states. Empty unless
        exactly two states are free.
    diagram : Diagram or None
        The bifurcation diagram of the swept parameter, or None unless exactly one range was given.
    sweeps : tuple of Sweep
        The upward and then the downward sweep. Empty if `diagram` is None.
    notes : tuple of str
        Sentences on what could not be computed or may have been missed.
    cycles : tuple of Resilience
        The resilience of each stable cycle that simulation found.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> result = dynsys.tipping(model)
    >>> [(state.label, round(state.losses[0].value, 4)) for state in result.states]
    [('state 1', 0.3849), ('state 2', -0.3849)]
    """

    equilibria: Equilibria
    states: tuple[Resilience, ...]
    ranges: NamedBox
    boundaries: tuple[Floats, ...]
    diagram: Diagram | None
    sweeps: tuple[Sweep, ...]
    notes: tuple[str, ...]
    cycles: tuple[Resilience, ...] = ()

    @property
    def model(self) -> Model:
        """The model that was analyzed."""
        return self.equilibria.model

    @property
    def attractors(self) -> tuple[Resilience, ...]:
        """The entries of `states`, followed by those of `cycles`."""
        return self.states + self.cycles

    def summary(self) -> str:
        """Summarize the attractors, the notes, and any sweep that stops early.

        Returns
        -------
        str
            A few sentences.
        """
        early_stops = [
            f"The sweep {DIRECTION_LABELS[sweep.direction]} stops at {sweep.last_value:.6g} "
            f"(outcome of the trajectory: {sweep.last_state.description})."
            for sweep in self.sweeps
            if sweep.last_state.kind in DIVERGENT_KINDS
        ]
        return " ".join([self.equilibria.summary() + summarize_cycles(len(self.cycles)), *self.notes, *early_stops])

    def tables(self) -> list[ResultTable]:
        """Tabulate the resilience measures.

        Returns
        -------
        list of ResultTable
            The attractors, the critical perturbations, the nearest tipping points, the ranges
            searched and the tipping points of the sweeps. Empty tables are omitted.
        """
        attractors = [
            build_labeled_record(entry.label, entry.attractor.state, entry._get_time_fields("return time"))
            for entry in self.attractors
        ]
        perturbations = [_build_perturbation_record(entry.label, entry.push) for entry in self.attractors]
        nearest = [
            {"": entry.label, "parameter": point.parameter, "current value": self.model.parameters[point.parameter]}
            | _build_tipping_record(point)
            for entry in self.attractors
            for point in entry.losses
        ]
        ranges = [{"parameter": name, "from": low, "to": high} for name, (low, high) in self.ranges.items()]
        swept = [
            {"sweep": DIRECTION_LABELS[point.direction]} | _build_tipping_record(point)
            for sweep in self.sweeps
            for point in sweep.losses
        ]
        records_by_title = {
            "Attractors": attractors,
            "Critical perturbations (size: the norm, scaled by the bounds)": perturbations,
            "Nearest tipping point in each parameter": nearest,
            "Ranges searched" + ("" if nearest else ", with no tipping point found"): ranges,
            f"Tipping points when {self.diagram and self.diagram.parameter} is swept up and down": swept,
        }
        return base.build_tables(records_by_title)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON data.

        Returns
        -------
        dict
            The entries of `Equilibria.to_dict`, and "states", "cycles", "ranges", "sweeps",
            "diagram" and "notes".
        """
        return self.equilibria.to_dict() | {
            "states": [self._export_resilience(entry) for entry in self.states],
            "cycles": [self._export_resilience(entry) for entry in self.cycles],
            **export_fields(self, "ranges", "sweeps", "diagram", "notes"),
        }

    def _export_resilience(self, entry: Resilience) -> dict[str, Any]:
        """Return `entry` as JSON data, with the parameter change that reaches each tipping point."""
        return {
            "label": entry.label,
            "state": dict(entry.attractor.state),
            **entry._get_time_fields(),
            **export_fields(entry, "push"),
            "losses": [
                point.to_dict() | {"change": point.value - self.model.parameters[point.parameter]}
                for point in entry.losses
            ],
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the resilience measures to a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each of `attractors`: its state, label and return time, its critical
            perturbation (the columns that begin with "push") and its nearest tipping point
            ("parameter", "value", "type" and "falls_to").
        """
        import pandas

        records = []
        for entry in self.attractors:
            perturbation, nearest = entry.push, entry.losses[0] if entry.losses else None
            change = {f"push_{name}": perturbation and perturbation.change[name] for name in self.model.states}
            record = build_record(
                build_record(entry.attractor.state, **change),
                label=entry.label,
                **entry._get_time_fields(),
                push_size=perturbation and perturbation.size,
                push_leads_to=perturbation and perturbation.leads_to.label,
                parameter=nearest and nearest.parameter,
                value=nearest and nearest.value,
                type=nearest and nearest.type,
                falls_to=nearest and _describe_limit_sets(nearest.falls_to, "label"),
            )
            records.append(record)
        return pandas.DataFrame(records or {name: [] for name in self.model.states})

    def sweep_frame(self) -> pandas.DataFrame:
        """Convert the sweeps to a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each point: the parameter, the states, the direction ("sweep") and the
            index of the sweep segment ("leg"). Points on cycles also have the columns of
            `Swing.columns`. There are no rows if there is no sweep segment.

        Examples
        --------
        >>> import dynsys
        >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
        >>> list(dynsys.tipping(model, {"a": (-1, 1)}).sweep_frame().columns)
        ['a', 'x', 'sweep', 'leg']
        """
        name = self.diagram.parameter if self.diagram else "value"
        parts = [
            build_record(
                {name: values, **state},
                sweep=DIRECTION_LABELS[sweep.direction],
                leg=index,
                **(envelope.columns() if envelope else {}),
            )
            for sweep in self.sweeps
            for index, (values, state, envelope) in enumerate(sweep.legs)
        ]
        return base.concatenate_frames(parts, [name, *self.model.states])


def _build_perturbation_record(label: str, perturbation: Push | None) -> dict[str, Any]:
    """Return the table row for the critical `perturbation` of the attractor named `label`."""
    if perturbation is None:
        return {"": label, "limit set reached": "no critical perturbation found within the bounds"}
    change = {name: f"{value + 0.0:+.4g}" for name, value in perturbation.change.items()}
    columns = {"size": f"{perturbation.size:.4g}", "limit set reached": perturbation.leads_to.description}
    return build_labeled_record(label, change, columns)


def _build_tipping_record(point: Loss) -> dict[str, Any]:
    """Return the table columns for the tipping point `point`."""
    attractor = _describe_limit_sets(point.falls_to, "description")
    return {"tipping point": point.value, "type": point.type, "attractor after tipping": attractor}


def _describe_limit_sets(limit_sets: Sequence[Destination], name_attribute: str) -> str:
    """Join the states and names of `limit_sets` with "or". `name_attribute` is "label" or "description".

    A numbered name such as "state 2" is omitted, because it is valid at only one parameter value.
    """
    parts = []
    for limit_set in limit_sets:
        name = getattr(limit_set, name_attribute)
        state = ", ".join(f"{key} = {x + 0.0:.4g}" for key, x in list(limit_set.state.items())[:4])
        state += ", ..." if len(limit_set.state) > 4 else ""
        has_indicators = limit_set.equilibrium and limit_set.equilibrium.indicators
        parts.append(f"{name} ({state})" if has_indicators else state or name)
    return " or ".join(parts)
