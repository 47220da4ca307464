"""The explorer's state: the current model and its lazily computed analyses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

import dynsys
from dynsys.model import Model
from dynsys.numeric.state_arrays import NamedBox
from dynsys.results.diagram import Diagram
from dynsys.results.portrait import Portrait
from dynsys.results.regime_map import RegimeMap
from dynsys.support.errors import ArgumentName, InputError
from figures.explorer.initial_states import complete_state
from figures.explorer.ranges import choose_varied_parameter, get_default_range, validate_ranges

ResultT = TypeVar("ResultT")


class Scene:
    """A model at the current slider values, with its overview and phase portrait.

    The arguments are those of `explore`. An analysis that fails after a change yields its `InputError` in place of a
    result.
    """

    def __init__(
        self,
        model: Model,
        vary: NamedBox | None = None,
        *,
        cycles: bool = False,
        ranges: NamedBox | None = None,
        axes: Sequence[str] | None = None,
        starts: Iterable[Mapping[str, float]] = (),
        duration: float | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(f"`model` must be a Model, such as dynsys.load returns, not {model!r}.")
        supplied, self.varied_ranges = validate_ranges(model, ranges), validate_ranges(model, vary)
        if len(self.varied_ranges) > 2:
            raise InputError(
                ArgumentName("vary"),
                f" takes one parameter for a diagram or two for a regime map, not {len(self.varied_ranges)}.",
            )
        if cycles and len(self.varied_ranges) == 2:
            raise InputError(ArgumentName("cycles"), " needs one parameter in ", ArgumentName("vary"), ", not two.")
        self.initial_model = self.model = model
        self.has_cycles = cycles
        self.axes, self.duration, self.initial_states = axes, duration, [dict(state) for state in starts]
        self.overrides: dict[str, float] = {}
        self.warning = ""  # about the latest portrait
        self._portrait: Portrait | InputError | None = self._compute_portrait(self.initial_states)
        self.axes = self._portrait.axes
        self.varied_ranges = self.varied_ranges or dict(choose_varied_parameter(model, supplied))
        self.slider_ranges: dict[str, tuple[float, float]] = {}
        for name in dict.fromkeys([*self.varied_ranges, *supplied, *model.parameters]):
            low, high = supplied.get(name) or self.varied_ranges.get(name) or get_default_range(model, name)
            self.slider_ranges[name] = min(low, model.parameters[name]), max(high, model.parameters[name])
        self._overview: Diagram | RegimeMap | InputError | None = (
            self._compute_overview() if self.varied_ranges else None
        )

    def set_parameters(self, values: Mapping[str, float]) -> None:
        """Set the parameters in `values`, making dependent ones independent. Invalid values raise `InputError`."""
        self._set_model(self.model.with_parameters(**values))
        self.overrides |= values

    def reset_parameters(self) -> None:
        """Restore the parameters of the initial model."""
        self._set_model(self.initial_model)
        self.overrides = {}

    def _set_model(self, model: Model) -> None:
        """Replace the model and invalidate the portrait, and also the overview if a fixed parameter changed."""
        previous, varied = self.model, list(self.varied_ranges)
        if model.fixed_parameters(varied) != previous.fixed_parameters(varied):
            self._overview = None
        self.model, self._portrait = model, None

    def add_initial_state(self, state: Mapping[str, float]) -> None:
        """Add a trajectory from `state`, or raise `InputError` if the right-hand side is undefined there."""
        self._portrait, self.warning = self._compute_portrait([*self.initial_states, state]), ""
        self.initial_states.append(dict(state))

    def clear_initial_states(self) -> None:
        """Remove all added trajectories."""
        self.initial_states, self._portrait = [], None

    @property
    def overview(self) -> Diagram | RegimeMap | InputError | None:
        """The diagram or regime map, or the error that prevented it; None if no parameter varies."""
        if self._overview is None and self.varied_ranges:
            self._overview = _catch_input_error(self._compute_overview)
        return self._overview

    @property
    def portrait(self) -> Portrait | InputError:
        """The phase portrait, or the error that prevented it. If only trajectories fail, `warning` says so."""
        if self._portrait is None:
            self._portrait, self.warning = _catch_input_error(lambda: self._compute_portrait(self.initial_states)), ""
            if isinstance(self._portrait, InputError) and self.initial_states:
                self.warning = f"The trajectories are left out. {self._portrait}"
                self._portrait = _catch_input_error(lambda: self._compute_portrait([]))
        return self._portrait

    def _compute_overview(self) -> Diagram | RegimeMap:
        """Compute the regime map over two varied parameters, or the bifurcation diagram over one."""
        if len(self.varied_ranges) == 2:
            return dynsys.regime_map(self.model, self.varied_ranges)
        return dynsys.bifurcation_diagram(self.model, self.varied_ranges, self.has_cycles)

    def _compute_portrait(self, initial_states: Iterable[Mapping[str, float]]) -> Portrait:
        """Compute the phase portrait with a trajectory from each of `initial_states`."""
        states = [complete_state(self.model, state) for state in initial_states]
        if not states and len(self.model.system.states) > 2 and any(self.model.initial.values()):
            with suppress(InputError):  # one trajectory is faster than a projection's default of six
                return dynsys.phase_portrait(self.model, self.axes, [{}], self.duration)
        return dynsys.phase_portrait(self.model, self.axes, states, self.duration)


def _catch_input_error(analysis: Callable[[], ResultT]) -> ResultT | InputError:
    """Return the result of `analysis`, or the `InputError` that it raises."""
    try:
        return analysis()
    except InputError as error:
        return error
