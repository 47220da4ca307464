"""Define the benchmark models and the SciPy baseline for equilibria."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import fsolve

from continuation.jit.arrays import Floats
from dynsys.equilibria.search import find_equilibria
from dynsys.model import Model

GAMMA_RANGE = (0.25, 6.0)

# Per model: the parameter, its range, the approximate first state of the branch, and whether the branch starts at the
# upper end of the range.
CLASSIC_MODELS: dict[str, tuple[str, tuple[float, float], tuple[float, ...], bool]] = {
    "social-feedback-cost": ("gamma", (0.25, 5), (-0.9, 0.6), False),
    "cusp": ("mu", (-2, 2), (-1.5,), False),
    "ab": ("D", (0, 0.2), (0, 0), False),
    "abc": ("D", (0, 0.4), (0, 0, 0), False),
    "pp2": ("q", (0, 1), (0, 0), False),
    "lorenz": ("rho", (0, 30), (0, 0, 0), False),
    "tor": ("nu", (-0.9, -0.4), (0, 0, 0), False),
    "brusselator": ("b", (1, 4), (1, 1), False),
    "fitzhugh-nagumo": ("Iext", (0, 2), (-1.2, -0.6), False),
    "morris-lecar": ("Iext", (0, 300), (-61, 0), False),
    "hodgkin-huxley": ("Iext", (0, 200), (-65, 0, 0.6, 0.3), False),
    "lorenz84-extended": ("F", (1, 3), (1.1, 0, 0.2, -0.65), True),
}


def find_nearest_equilibrium(model: Model, approximate_state: Sequence[float]) -> Mapping[str, float]:
    """Return the state of the equilibrium that is nearest to `approximate_state`."""
    states = (point.state for point in find_equilibria(model))
    return min(states, key=lambda state: math.dist(list(state.values()), approximate_state))


def build_multigroup_model(group_count: int) -> Model:
    """Build a social feedback model of `group_count` groups with distinct cohesions, the first being gamma."""
    probabilities = [f"1/(1 + exp(-beta*Q{i}))" for i in range(group_count)]
    equations = {}
    for i in range(group_count):
        cohesion = f"{2 + i / 10}" if i else "gamma"
        other_probabilities = " + ".join(probabilities[:i] + probabilities[i + 1 :])
        reward = f"({cohesion}*{probabilities[i]} - ({other_probabilities})/{group_count - 1})/({cohesion} + 1)"
        equations[f"Q{i}"] = f"{reward} - Q{i}"
    return Model(equations, {"gamma": 2, "beta": 8}, dict.fromkeys(equations, (-1, 1)))


def find_equilibria_with_scipy(parameters: Mapping[str, float]) -> list[tuple[float, float]]:
    """Solve the hard-coded social feedback model with `fsolve` from a 5 x 5 grid of initial guesses."""
    gamma, delta, beta, c = (parameters[name] for name in ("gamma", "delta", "beta", "c"))

    def compute_probabilities(q: Floats) -> list[float]:
        """Return each group's probability of speaking at the state `q`."""
        return [0.5 + 0.5 * math.tanh(0.5 * beta * value) for value in q.tolist()]

    def evaluate_rhs(q: Floats) -> list[float]:
        """Return the right-hand side at the state `q`."""
        p1, p2 = compute_probabilities(q)
        return [
            (gamma * p1 - p2) / (gamma + 1) - c - q[0],
            (delta * p2 - p1) / (delta + 1) - c - q[1],
        ]

    def evaluate_jacobian(q: Floats) -> list[list[float]]:
        """Return the exact Jacobian at the state `q`."""
        s1, s2 = (beta * p * (1 - p) for p in compute_probabilities(q))
        return [
            [gamma * s1 / (gamma + 1) - 1, -s2 / (gamma + 1)],
            [-s1 / (delta + 1), delta * s2 / (delta + 1) - 1],
        ]

    roots: list[tuple[float, float]] = []
    for initial_guess in itertools.product(np.linspace(-1 - c, 1 - c, 5), repeat=2):
        root, _, status, _ = fsolve(evaluate_rhs, initial_guess, fprime=evaluate_jacobian, full_output=True)
        if status == 1 and all(math.dist(root, known_root) > 1e-6 for known_root in roots):
            roots.append((float(root[0]), float(root[1])))
    return sorted(roots)
