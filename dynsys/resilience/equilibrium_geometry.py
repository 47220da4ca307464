"""The equilibria of a model as points in the space of its free states."""

import numpy as np

from continuation.expression.evaluation import linearize_outputs
from continuation.integration import runge_kutta
from continuation.jit.arrays import Floats
from dynsys.numeric.state_space import ReducedStateSpace
from dynsys.results.equilibria import Equilibria
from dynsys.results.equilibrium import Equilibrium

_ZERO_TOLERANCE = 1e-13  # the rounding error of an equilibrium, scaled by the bounds


class EquilibriumGeometry:
    """The `coordinates` of `equilibria`, one row each, with the model's state space and ODE system.

    A scaled quantity has each state divided by the width of its bounds.
    """

    def __init__(self, equilibria: Equilibria) -> None:
        self.equilibria, self.model = equilibria, equilibria.model
        self.space, problem = ReducedStateSpace(self.model), self.model.problem()
        self.ode_system = runge_kutta.build_ode_system(problem.program, problem.box)
        rows = [self.get_coordinates(equilibrium) for equilibrium in equilibria]
        self.coordinates = np.reshape(rows, (-1, len(self.space.names)))

    def get_coordinates(self, equilibrium: Equilibrium) -> Floats:
        """Return the free states of `equilibrium`. A sign-invariant state within rounding of 0 is set to 0."""
        point = self.space.to_point(equilibrium.state)
        is_zero = self.ode_system.is_sign_invariant & (np.abs(point) < _ZERO_TOLERANCE * self.ode_system.width)
        return np.where(is_zero, 0.0, point)

    def compute_separation(self, point: Floats) -> float:
        """Return the scaled maximum-norm distance from `point` to the nearest other equilibrium, at most 1."""
        distances = np.abs((self.coordinates - point) / self.ode_system.width).max(axis=1)
        return float(distances[distances > 0].min(initial=1))

    def compute_jacobian(self, point: Floats) -> Floats:
        """Return the scaled Jacobian at `point`."""
        width = self.ode_system.width
        return np.asarray(linearize_outputs(self.ode_system.program, point[None])[1][0] * width / width[:, None])

    def make_trial_points(self, point: Floats, offsets: Floats) -> Floats:
        """Return `point` plus each row of the scaled `offsets`. Sign-invariant states are reflected at 0."""
        trial_points = point + offsets * self.ode_system.width
        return np.where(self.ode_system.is_sign_invariant, np.copysign(trial_points, point), trial_points)
