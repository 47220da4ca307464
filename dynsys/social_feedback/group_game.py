"""The symbolic game for named groups, with arbitrary opinions and rewards."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sympy
from sympy import Expr, Symbol

from dynsys.model.derivation import DerivationStep
from dynsys.social_feedback.derivation import build_game_steps
from dynsys.social_feedback.game import COST, INVERSE_TEMPERATURE, REWARDS, SymbolicGame, build_speaking_probability
from dynsys.symbolic.parser import Source

RESPONSES = tuple(REWARDS)
PAPER_REWARDS = {response: float(reward + COST) for response, reward in REWARDS.items()}
MAX_NAMED_GROUPS = 8  # each of the 2^n subsets of loud groups gets a regime name


def describe_expression(names: Sequence[str], is_loud: Sequence[bool]) -> str:
    """Return the name of a state, such as "coexistence", from `is_loud` for each of the groups `names`."""
    loud_names = list(itertools.compress(names, is_loud))
    if len(loud_names) == 1:
        return f"{loud_names[0]} alone"
    return "coexistence" if all(is_loud) else " and ".join(loud_names) or "silence"


class GroupGame(SymbolicGame):
    """A game of named groups on a stochastic block model.

    Each group has its own cost and beta. The groups whose indices are in `custom_reward_groups` also have their own
    reward parameters. An instance is callable, and serves as the `origin` of its model.
    """

    def __init__(self, names: Sequence[str], opinions: Sequence[str], custom_reward_groups: Collection[int]) -> None:
        super().__init__([f"s{g + 1}" for g in range(len(names))])
        self.names, self.opinions = tuple(names), tuple(opinions)
        self.links = [[self.make_pair_symbol("q", g, h) for h in self.groups] for g in self.groups]
        self.rewards = [
            {
                response: Symbol(response + (f"{g + 1}" if g in custom_reward_groups else "")) - Symbol(f"c{g + 1}")
                for response in RESPONSES
            }
            for g in self.groups
        ]

    def make_pair_symbol(self, letter: str, g: int, h: int) -> Symbol:
        """Return the symbol `letter` for the groups `g` and `h`: q12, or q1_2 with more than nine groups."""
        return Symbol(f"{letter}{g + 1}{'_' if len(self.groups) > 9 else ''}{h + 1}")

    def compute_mixing(self, g: int, h: int) -> Expr:
        """Return the probability that a random neighbor of an agent in group `g` is in group `h`."""
        return self.count_neighbors(g, h) / sympy.Add(*(self.count_neighbors(g, k) for k in self.groups))

    def get_valid_ranges(self) -> dict[str, tuple[float, float]]:
        """Return the valid range of each group size and edge probability."""
        sizes = {size.name: (1.0, math.inf) for size in self.sizes}
        return sizes | {link.name: (0.0, 1.0) for row in self.links for link in row}

    def compute_value_bounds(self, g: int) -> tuple[Expr, Expr]:
        """Return (low, high) for the value of group `g`: smooth in its rewards, and enclosing them in any order."""
        silence = self.rewards[g]["silence"]
        sum_of_squares = sympy.Add(*((reward - silence) ** 2 for reward in self.rewards[g].values()))
        radius = sympy.sqrt(sum_of_squares + sympy.Rational(1, 100))  # the offset keeps the root smooth at 0
        return silence - radius, silence + radius

    def build_model_arguments(self, parameters: Mapping[str, Source]) -> dict[str, Any]:
        """Return the keyword arguments of `Model`. A group's cost and beta equal c and beta unless in `parameters`."""
        dependent = {f"{key}{g + 1}": key for key in ("beta", "c") for g in self.groups}
        betas = [f"beta{g + 1}" for g in self.groups]
        return {
            "equations": self.build_equations(),
            "parameters": {**parameters, **dependent, **parameters},  # `parameters` come first and take precedence
            "bounds": {self.values[g]: self.compute_value_bounds(g) for g in self.groups},
            "definitions": {
                probability: build_speaking_probability(value).subs(INVERSE_TEMPERATURE, Symbol(beta))
                for probability, value, beta in zip(self.speaking_probabilities, self.values, betas, strict=True)
            },
            "indicators": self.indicators,
            "labels": {"beta": r"$\beta$"} | {self.values[g].name: f"$Q$ of {self.names[g]}" for g in self.groups},
            "valid": self.get_valid_ranges() | dict.fromkeys(["beta", *betas], (0.0, math.inf)),
            "regime_names": self._build_regime_names(),
            "origin": self,
        }

    def _build_regime_names(self) -> dict[str, list[list[str]]]:
        """Return the regime names: "competition", and one for each subset of loud groups, up to MAX_NAMED_GROUPS."""
        if len(self.groups) > MAX_NAMED_GROUPS:
            return {}
        regime_names = {"competition": [[name] for name in self.indicators]} if len(self.groups) > 1 else {}
        for is_loud in sorted(itertools.product((True, False), repeat=len(self.groups)), key=sum):
            positive_indicators = list(itertools.compress(self.indicators, is_loud))
            regime_names[describe_expression(self.names, is_loud)] = [positive_indicators]
        return regime_names

    def __call__(self) -> tuple[DerivationStep, ...]:
        """Return the steps of the derivation."""
        _, learning, choice, *_ = build_game_steps()
        pairs = itertools.product(self.groups, repeat=2)
        legend = "; ".join(f"{g + 1} is {self.names[g]}, with the opinion {self.opinions[g]}" for g in self.groups)
        return (
            DerivationStep(
                "Rewards (equation 1)",
                f"A speaker pays its group's cost and is rewarded by the response. Group {legend}.",
                tuple(
                    (Symbol(f"r{g + 1}_{response}"), reward)
                    for g in self.groups
                    for response, reward in self.rewards[g].items()
                ),
            ),
            learning,
            choice,
            DerivationStep(
                "Mixing probabilities",
                "P_gh is the probability that a random neighbor of an agent in g is in group h.",
                tuple((self.make_pair_symbol("P", g, h), self.compute_mixing(g, h)) for g, h in pairs),
            ),
            DerivationStep(
                "Expected rewards (equations 5 and 6)",
                "A neighbor in group h answers with probability p_h, and agrees if it holds the "
                "speaker's opinion. In continuous time, Q moves toward the expected reward R.",
                tuple((Symbol(f"R{g + 1}"), self.compute_mean_reward(g)) for g in self.groups),
            ),
        )


class MixingMatrixGame(GroupGame):
    """A game on a given network, whose mixing matrix replaces the group sizes and edge probabilities.

    M_gg is the fraction of the edges of group g that stay within it, and w_gh the fraction of the rest that lead to h.
    """

    def compute_mixing(self, g: int, h: int) -> Expr:
        """Return the entry (`g`, `h`) of the mixing matrix: M_gg on the diagonal, else (1 - M_gg) w_gh."""
        cohesion = self.make_pair_symbol("M", g, g)
        return cohesion if g == h else (1 - cohesion) * self.make_pair_symbol("w", g, h)

    def get_valid_ranges(self) -> dict[str, tuple[float, float]]:
        """Return the valid range (0, 1) for each parameter of the mixing matrix."""
        pairs = itertools.product(self.groups, repeat=2)
        return {self.make_pair_symbol("M" if g == h else "w", g, h).name: (0.0, 1.0) for g, h in pairs}
