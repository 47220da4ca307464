"""The part of a model that is shared by its copies with other parameter values or bounds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from dynsys.model.derivation import DerivationStep
from dynsys.model.equation_system import BoundPair, EquationSystem
from dynsys.model.regime_names import RegimeNames
from dynsys.support.errors import InputError

if TYPE_CHECKING:
    from dynsys.model.problem_builder import ProblemBuilder

Origin = Callable[[], Sequence[DerivationStep]]


class ModelStructure:
    """The equation system of a model, its metadata, and the problem builders that cache its vector fields."""

    def __init__(self, system: EquationSystem, name: object, origin: Origin | None, ignores_case: bool) -> None:
        if not isinstance(name, str):
            raise InputError(f"The name of a model must be a string, not {name!r}.")
        self.system, self.name, self.origin, self.ignores_case = system, name, origin, ignores_case
        self.labels: Mapping[str, str] = system.sources["labels"]
        self.regime_names = RegimeNames(system.sources["regime_names"], system.indicators)

    @cached_property
    def simulation_builder(self) -> ProblemBuilder:
        """The problem builder for simulations."""
        return _create_builder(self.system.simulation_system)

    @cached_property
    def _shared_builder(self) -> ProblemBuilder:
        """The problem builder for analyses with the declared bounds."""
        return _create_builder(self.system.reduced)

    def get_problem_builder(self, bounds: Mapping[str, BoundPair], varying: set[str]) -> ProblemBuilder:
        """Return the shared builder, or a new one if `bounds` add or replace a bound that depends on `varying`.

        A builder receives the numeric bounds with each call, and uses the formulas only for bounds that depend on the
        varying parameters.
        """
        system = self.system.reduced
        if bounds is system.bounds or all(
            varying.isdisjoint(bound.names)
            for state, pair in bounds.items()
            if pair is not system.bounds.get(state)
            for bound in (*pair, *system.bounds.get(state, ()))
        ):
            return self._shared_builder
        return _create_builder(system.with_bounds(bounds))


def _create_builder(system: EquationSystem) -> ProblemBuilder:
    """Return a new `ProblemBuilder` for `system`."""
    from dynsys.model.problem_builder import ProblemBuilder  # deferred, because it imports Numba

    return ProblemBuilder(system)
