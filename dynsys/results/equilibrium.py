"""One equilibrium, and its classification by eigenvalues."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from continuation.linalg.stability import REAL_AXIS_TOLERANCE, count_unstable, is_hyperbolic, is_stable
from dynsys.model import Model
from dynsys.numeric.state_arrays import find_positive_indicators, to_full_states, to_mapping

# The printed term for each value of `Equilibrium.kind` that differs from it.
KIND_LABELS = {"marginal": "non-hyperbolic"}


class Equilibrium:
    """A read-only equilibrium of a model, with its stability. `find_equilibria` creates these.

    Parameters
    ----------
    model : Model
        The model.
    enclosure : list of list of float
        An interval [low, high] that contains the equilibrium's value, for each free state.
    spectrum : list of complex
        The eigenvalues of the Jacobian, in any order.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "1 - x", "y": "2*y"}, bounds={"x": (-2, 2), "y": (-2, 2)})
    >>> (point,) = dynsys.find_equilibria(model)
    >>> point.kind, point.unstable_dimension, round(point.state["x"], 6)
    ('saddle', 1, 1.0)
    >>> [round(value.real, 6) for value in point.eigenvalues]
    [2.0, -1.0]
    """

    __slots__ = ("_enclosure", "_model", "_spectrum")

    def __init__(self, model: Model, enclosure: list[list[float]], spectrum: list[complex]) -> None:
        self._model, self._enclosure, self._spectrum = model, enclosure, spectrum

    @staticmethod
    def _from_stored_fields(**fields: Any) -> "Equilibrium":
        """Build an equilibrium from the `fields` of a saved record."""
        return StoredEquilibrium(**fields)

    @property
    def state(self) -> Mapping[str, float]:
        """The value of each state: the midpoint of its enclosure, or exactly 0 if the enclosure contains 0."""
        model = self._model
        center = [0.0 if low <= 0 <= high else 0.5 * (low + high) for low, high in self._enclosure]
        if len(center) < len(model.states):
            (center,) = to_full_states(model, model.problem(), np.array([center])).tolist()
        return to_mapping(model.states, center)

    @property
    def eigenvalues(self) -> tuple[complex, ...]:
        """The eigenvalues of the Jacobian, by decreasing real part.

        Each conservation law removes one. For a large model, only a few are computed.
        """
        return tuple(sorted(self._spectrum, key=lambda value: (-value.real, -value.imag)))

    @property
    def unstable_dimension(self) -> int:
        """The number of eigenvalues with a positive real part."""
        return count_unstable(self._spectrum)

    @property
    def stable(self) -> bool:
        """Whether every eigenvalue has a negative real part."""
        return is_stable(self._spectrum)

    @property
    def kind(self) -> str:
        """The type: "node", "focus", "saddle", or "marginal" for a non-hyperbolic equilibrium."""
        if not is_hyperbolic(self._spectrum):
            return "marginal"
        if 0 < self.unstable_dimension < len(self._spectrum):
            return "saddle"
        has_complex_pair = any(abs(value.imag) > REAL_AXIS_TOLERANCE * abs(value) for value in self._spectrum)
        return "focus" if has_complex_pair else "node"

    @property
    def indicators(self) -> Mapping[str, bool]:
        """Whether each of the model's indicators is positive."""
        (signs,) = find_positive_indicators(self._model.problem(), np.array([self._enclosure]))
        return to_mapping(list(self._model.system.indicators), signs.tolist())

    def to_dict(self) -> dict[str, Any]:
        """Export the equilibrium as JSON data, with each eigenvalue as [real, imaginary].

        Returns
        -------
        dict
            The data by name, with arrays and tuples as lists.
        """
        return {
            "state": dict(self.state),
            "stable": self.stable,
            "unstable_dimension": self.unstable_dimension,
            "kind": self.kind,
            "eigenvalues": [[value.real, value.imag] for value in self.eigenvalues],
            "indicators": dict(self.indicators),
        }

    def __repr__(self) -> str:
        return f"Equilibrium(state={dict(self.state)}, stable={self.stable}, kind='{self.kind}')"


class StoredEquilibrium(Equilibrium):
    """An equilibrium from a file, independent of how the engine orders its unknowns."""

    __slots__ = ("_indicators", "_state")

    def __init__(
        self,
        state: Mapping[str, float],
        eigenvalues: Sequence[complex],
        indicators: Mapping[str, bool],
    ) -> None:
        self._state, self._spectrum, self._indicators = state, list(eigenvalues), indicators

    @property
    def state(self) -> Mapping[str, float]:
        """The stored value of each state."""
        return self._state

    @property
    def indicators(self) -> Mapping[str, bool]:
        """The stored sign of each indicator: True if it is positive."""
        return self._indicators
