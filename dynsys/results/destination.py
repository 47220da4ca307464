"""The limit set of a trajectory, and the labels of attractors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dynsys.model import Model
from dynsys.results.equilibrium import Equilibrium
from dynsys.results.trajectory import Trajectory

DIVERGENT_KINDS = ("escapes", "undefined")  # the trajectory cannot be integrated further

# For each kind that is not an identified attractor: the stored label, and the term to display.
_KIND_NAMES = {
    "oscillates": ("oscillates", "oscillates"),
    "rests": ("rests elsewhere", "other equilibrium"),
    "escapes": ("runs away", "diverges"),
    "undefined": ("meets undefined rates", "undefined right-hand side"),
    "undecided": ("still moving", "not converged"),
}


class Destination(NamedTuple):
    """The limit set of a trajectory: an identified attractor, or the reason why none is reached.

    Attributes
    ----------
    kind : str
        "equilibrium" or "cycle" for an identified attractor. Otherwise "oscillates" (any other
        closed orbit), "rests" (any other equilibrium), "escapes" (divergence), "undefined" (a
        pole, a discontinuity or the boundary of the domain of the right-hand side) or
        "undecided" (not converged within the step limit).
    label : str
        The name used in exported data and as a key of `Basins.shares`. An equilibrium is named
        after its indicators, or numbered.
    equilibrium : Equilibrium or None
        The equilibrium, if `kind` is "equilibrium".
    orbit : Trajectory or None
        One simulated period, if `kind` is "cycle".

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x^2 - 1"}, bounds={"x": (-2, 2)})
    >>> stable, divergent = (basin.destination for basin in dynsys.basins(model, resolution=40).basins)
    >>> stable.kind, round(stable.state["x"], 6)
    ('equilibrium', -1.0)
    >>> divergent.kind, divergent.description
    ('escapes', 'diverges')
    """

    kind: str
    label: str
    equilibrium: Equilibrium | None = None
    orbit: Trajectory | None = None

    @property
    def description(self) -> str:
        """The name to display: `label` for an attractor, else a term such as "diverges" or "not converged"."""
        return _KIND_NAMES[self.kind][1] if self.kind in _KIND_NAMES else self.label

    @property
    def period(self) -> float | None:
        """The period of `orbit`, or None if there is no orbit."""
        return float(self.orbit.time[-1] - self.orbit.time[0]) if self.orbit else None

    @property
    def state(self) -> Mapping[str, float]:
        """The state of the equilibrium or the first point of the cycle; empty for any other kind."""
        if self.orbit:
            return self.orbit.at(0)
        return self.equilibrium.state if self.equilibrium else {}

    def to_dict(self) -> dict[str, Any]:
        """Convert the limit set to JSON data.

        Returns
        -------
        dict
            The keys "kind", "label", "state", "period" and "indicators". A value that does not
            apply is None.
        """
        return {
            "kind": self.kind,
            "label": self.label,
            "state": dict(self.state) or None,
            "period": self.period,
            "indicators": dict(self.equilibrium.indicators) if self.equilibrium else None,
        }


def build_limit_sets(
    model: Model, attractors: Sequence[Equilibrium], other_kinds: Iterable[str]
) -> tuple[Destination, ...]:
    """Return a labeled limit set for each of `attractors`, followed by one for each of `other_kinds`."""
    labels = make_unique_labels(model, [attractor.indicators for attractor in attractors])
    return (
        *(Destination("equilibrium", *fields) for fields in zip(labels, attractors, strict=True)),
        *(Destination(kind, _KIND_NAMES[kind][0]) for kind in other_kinds),
    )


def make_unique_labels(model: Model, indicator_values: Sequence[Mapping[str, bool]]) -> list[str]:
    """Return a label for each stable state from its `indicator_values`.

    Equal labels get the suffixes "(1)", "(2)", ... Without indicators they are "state 1", "state 2", ...
    """
    names = [model.regime_label([indicators]) if indicators else "state" for indicators in indicator_values]
    totals, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        if name == "state":
            labels.append(f"state {seen[name]}")
        else:
            labels.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return labels
