"""The opinion expression game, and its mean-field dynamics for any number of groups.

The equations are derived from three assumptions: the table of rewards, softmax choice, and learning from the reward
prediction error. Group indices g and h begin at 0 in the code, and at 1 in the names of symbols.
"""

from collections.abc import Sequence

import sympy
from sympy import Expr, Symbol

COST, INVERSE_TEMPERATURE, LEARNING_RATE = Symbol("c"), Symbol("beta"), Symbol("alpha")
STRENGTH_NAMES = ("gamma", "delta")  # the paper's names for the structural strengths of its two groups

# The reward for speaking, by the neighbor's response. Not speaking has the reward 0.
REWARDS = {"silence": -COST, "agreement": 1 - COST, "disagreement": -1 - COST}
VALUE_OF_SILENCE = sympy.S.Zero


def compute_softmax(chosen_value: Expr, values: Sequence[Expr]) -> Expr:
    """Return exp(beta `chosen_value`) / sum(exp(beta v) for v in `values`), reduced to a numerator of 1."""
    return 1 / sympy.Add(*(sympy.exp(INVERSE_TEMPERATURE * (value - chosen_value)) for value in values))


def build_speaking_probability(value: Expr) -> Expr:
    """Return the softmax probability of speaking, if speaking has the learned `value`."""
    return compute_softmax(value, [value, VALUE_OF_SILENCE])


def update_value(value: Expr, reward: Expr) -> Expr:
    """Return the `value` of speaking after one learning step with `reward`."""
    return value + LEARNING_RATE * (reward - value)


def build_learning_ode(value: Expr, mean_reward: Expr) -> Expr:
    """Return the time derivative of `value` under `mean_reward`, if a learning step takes the time alpha."""
    return (update_value(value, mean_reward) - value) / LEARNING_RATE


class SymbolicGame:
    """The symbols and formulas of a game with one group, of its own opinion, for each of `strength_names`.

    `values` holds the learned values Q of speaking, which are the states, and `links` the edge probabilities q_gh.
    """

    def __init__(self, strength_names: Sequence[str]) -> None:
        self.groups = range(len(strength_names))
        self.opinions: Sequence[object] = self.groups
        self.rewards = [REWARDS for _ in self.groups]
        self.strengths = [Symbol(name) for name in strength_names]
        self.values = [Symbol(f"Q{g + 1}") for g in self.groups]
        self.speaking_probabilities = [Symbol(f"p{g + 1}") for g in self.groups]
        self.indicators = {f"loud{g + 1}": self.values[g] for g in self.groups}  # Q > 0 is equivalent to p > 1/2
        self.sizes = [Symbol(f"N{g + 1}") for g in self.groups]
        self.links = [[Symbol(f"q{g + 1}{h + 1}") for h in self.groups] for g in self.groups]

    def count_neighbors(self, g: int, h: int) -> Expr:
        """Return the expected number of neighbors in group `h` of an agent in group `g`, excluding itself."""
        return (self.sizes[h] - int(g == h)) * self.links[g][h]

    def compute_odds(self, g: int, h: int) -> Expr:
        """Return the ratio of neighbors in group `h` to neighbors outside group `g`, for an agent in group `g`."""
        external_count = sympy.Add(*(self.count_neighbors(g, other) for other in self.groups if other != g))
        return self.count_neighbors(g, h) / external_count

    def compute_strength(self, g: int) -> Expr:
        """Return the structural strength of group `g`: the ratio of internal to external neighbors."""
        return self.compute_odds(g, g)

    def compute_mixing(self, g: int, h: int) -> Expr:
        """Return the probability that a random neighbor of an agent in group `g` is in group `h`.

        The denominator is the strength plus 1, because the odds of the other groups sum to 1.
        """
        return (self.strengths[g] if g == h else self.compute_odds(g, h)) / (self.strengths[g] + 1)

    def compute_mean_reward(self, g: int) -> Expr:
        """Return the expected reward for speaking in group `g`: that for silence, plus the gains from responses."""
        rewards = self.rewards[g]
        reward = rewards["silence"]
        for h in self.groups:
            response = "agreement" if self.opinions[g] == self.opinions[h] else "disagreement"
            gain = rewards[response] - rewards["silence"]
            reward += self.compute_mixing(g, h) * self.speaking_probabilities[h] * gain
        return reward

    def build_equations(self) -> dict[Symbol, Expr]:
        """Return the right-hand side dQ/dt for the value Q of each group."""
        return {value: build_learning_ode(value, self.compute_mean_reward(g)) for g, value in enumerate(self.values)}


def compute_value_bounds() -> tuple[Expr, Expr]:
    """Return the minimum and the maximum reward, which bound every learned value."""
    ordered = sorted(REWARDS.values(), key=lambda reward: reward - REWARDS["silence"])
    return ordered[0], ordered[-1]
