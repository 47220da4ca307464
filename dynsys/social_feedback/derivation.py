"""The derivation of the two-group model from the game. Equations are numbered as in the paper."""

from sympy import Symbol

from dynsys.model.derivation import DerivationStep, make_time_derivative
from dynsys.social_feedback.game import (
    REWARDS,
    STRENGTH_NAMES,
    SymbolicGame,
    build_learning_ode,
    build_speaking_probability,
    update_value,
)
from dynsys.symbolic.printing import Notation


def build_game_steps() -> tuple[DerivationStep, ...]:
    """Return the steps that lead from the rewards to the differential equations of two groups."""
    game = SymbolicGame(STRENGTH_NAMES)
    pairs = [(g, h) for g in game.groups for h in game.groups]
    mean_rewards = [Notation(f"E(r{g + 1})", rf"\mathbb{{E}}(r_{{{g + 1}}})") for g in game.groups]
    value = Symbol("Q")
    return (
        DerivationStep(
            "Rewards (equation 1)",
            "An agent who speaks pays the cost c, and a random neighbor stays silent, agrees or "
            "disagrees. An agent who does not speak gets nothing.",
            tuple((Symbol(f"r_{response}"), reward) for response, reward in REWARDS.items()),
        ),
        DerivationStep(
            "Learning (equation 2)",
            "The value Q of speaking moves toward each reward r, at the learning rate alpha.",
            ((Symbol("Q_next"), update_value(value, Symbol("r"))),),
        ),
        DerivationStep(
            "Choice (equation 3)",
            "Softmax between speaking, worth Q, and silence, worth 0, gives the probability of "
            "speaking. The larger beta, the more surely the better action is taken.",
            ((Symbol("p"), build_speaking_probability(value)),),
        ),
        DerivationStep(
            "Neighbors",
            "Group g has N_g agents, each linked to an agent of group h with probability q_gh. "
            "So it expects k_gh neighbors there.",
            tuple((Symbol(f"k{g + 1}{h + 1}"), game.count_neighbors(g, h)) for g, h in pairs),
        ),
        DerivationStep(
            "Structural strength (equation 4)",
            "A group's strength is the ratio of neighbors inside it to neighbors outside.",
            tuple((game.strengths[g], game.compute_strength(g)) for g in game.groups),
        ),
        DerivationStep(
            "Mixing probabilities",
            "M_gh is the probability that a random neighbor of an agent in group g is in group h.",
            tuple((Symbol(f"M{g + 1}{h + 1}"), game.compute_mixing(g, h)) for g, h in pairs),
        ),
        DerivationStep(
            "Expected rewards (equations 5 and 6)",
            "A neighbor in group h answers with probability p_h: with agreement if it is of the "
            "speaker's group, and otherwise with disagreement.",
            tuple((mean_rewards[g], game.compute_mean_reward(g)) for g in game.groups),
        ),
        DerivationStep(
            "Continuous time (equation 7)",
            "With the expected reward in the learning rule, let a step take the time alpha, and let alpha go to zero.",
            tuple(
                (make_time_derivative(state), build_learning_ode(state, mean_reward))
                for state, mean_reward in zip(game.values, mean_rewards, strict=True)
            ),
        ),
    )
