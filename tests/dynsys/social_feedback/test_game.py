"""The symbolic derivation against the paper's published equations, and the properties that they imply."""

import pytest
import sympy
from sympy import Rational, exp, simplify, sqrt

from dynsys import social_feedback
from dynsys.formats.catalog import load
from dynsys.social_feedback.game import SymbolicGame
from dynsys.support.errors import InputError

Q1, Q2, p1, p2, gamma, delta, beta, c = sympy.symbols("Q1 Q2 p1 p2 gamma delta beta c")
N1, N2, q11, q12, q21, q22 = sympy.symbols("N1 N2 q11 q12 q21 q22")
p = sympy.Symbol("p")

EQUATION_3 = {p1: 1 / (1 + exp(-beta * Q1)), p2: 1 / (1 + exp(-beta * Q2))}
EQUATION_4 = {gamma: (N1 - 1) / N2 * q11 / q12, delta: (N2 - 1) / N1 * q22 / q21}
EQUATION_5 = p1 * gamma / (gamma + 1) - p2 / (gamma + 1) - c
EQUATION_6 = p2 * delta / (delta + 1) - p1 / (delta + 1) - c
EQUATION_7 = sympy.Matrix([EQUATION_5 - Q1, EQUATION_6 - Q2]).subs(EQUATION_3)

MODEL = load("social-feedback")
RIGHT_HAND_SIDE = sympy.Matrix(list(MODEL.equations.values()))
# exp(-beta Q) = (1 - p)/p turns the model into rational functions of the probabilities.
IN_PROBABILITIES = {exp(-beta * Q1): (1 - p1) / p1, exp(-beta * Q2): (1 - p2) / p2}


def create_positive_symbols(*names):
    return [sympy.Dummy(name, positive=True) for name in names]


@pytest.mark.parametrize("name", ["social-feedback", "social-feedback-groups"])
def test_model_and_jacobian_match_equation_7(name):
    model = load(name)
    assert sympy.Matrix(list(model.equations.values())) == EQUATION_7
    assert model.jacobian == EQUATION_7.jacobian([Q1, Q2])


def test_derivation_steps_match_published_equations():
    derived = {left.name: right for step in MODEL.derivation for left, right in step.equations}
    rewards = [derived[f"r_{response}"] for response in ("silence", "agreement", "disagreement")]
    assert rewards == [-c, -c + 1, -c - 1]
    assert {p1: derived["p1"], p2: derived["p2"]} == EQUATION_3
    assert {gamma: derived["gamma"], delta: derived["delta"]} == EQUATION_4
    assert (derived["E(r1)"], derived["E(r2)"]) == (EQUATION_5, EQUATION_6)
    lines = [line for step in MODEL.derivation for line in step.text()]
    assert "E(r1) = gamma*p1/(gamma + 1) - p2/(gamma + 1) - c" in lines
    assert "dQ2/dt = E(r2) - Q2" in lines


@pytest.mark.parametrize("group_count", [2, 3])
def test_expected_reward_is_mean_over_neighbors_and_responses(group_count):
    game = SymbolicGame([f"s{g}" for g in range(group_count)])
    for g in game.groups:
        neighbor_counts = [(game.sizes[h] - (1 if h == g else 0)) * game.links[g][h] for h in game.groups]
        total = sum(
            neighbor_counts[h] * (speaking_probability * (-c + (1 if h == g else -1)) + (1 - speaking_probability) * -c)
            for h, speaking_probability in enumerate(game.speaking_probabilities)
        )
        derived = game.compute_mean_reward(g).subs(game.strengths[g], game.compute_strength(g))
        assert sympy.cancel(sympy.together(derived - total / sum(neighbor_counts))) == 0


def test_vector_field_points_inward_on_and_outside_bounds():
    assert MODEL.with_parameters(c=0.25).bounds == dict.fromkeys(("Q1", "Q2"), (-1.25, 0.75))
    u, v, g, d = create_positive_symbols("u", "v", "g", "d")
    offset = sympy.Dummy(nonnegative=True)
    right_hand_side = RIGHT_HAND_SIDE.subs({exp(-beta * Q1): u, exp(-beta * Q2): v, gamma: g, delta: d})
    for component, state in zip(right_hand_side, (Q1, Q2), strict=True):
        assert sympy.factor(component.subs(state, 1 - c + offset)).is_negative
        assert sympy.factor(component.subs(state, -1 - c - offset)).is_positive


def test_swapping_the_groups_is_a_symmetry():
    swapped = RIGHT_HAND_SIDE.xreplace({Q1: Q2, Q2: Q1, gamma: delta, delta: gamma})
    assert list(swapped) == list(RIGHT_HAND_SIDE)[::-1]


def test_mutual_inhibition_implies_real_eigenvalues():
    positive_parameters = dict(zip((beta, gamma, delta), create_positive_symbols("b", "g", "d"), strict=True))
    jacobian = MODEL.jacobian.xreplace(positive_parameters | {q: sympy.Dummy(real=True) for q in (Q1, Q2)})
    assert jacobian[0, 1].is_negative and jacobian[1, 0].is_negative
    # So the discriminant, trace^2 - 4 det = (J11 - J22)^2 + 4 J12 J21, is positive.
    diagonal_difference = sympy.Dummy(real=True)
    assert (diagonal_difference**2 + 4 * jacobian[0, 1] * jacobian[1, 0]).is_positive


def test_symmetric_state_loses_stability_in_antisymmetric_direction():
    jacobian = MODEL.jacobian.subs(IN_PROBABILITIES).subs({delta: gamma, p1: p, p2: p})
    antisymmetric = sympy.Matrix([1, -1])
    eigenvalue = beta * p * (1 - p) - 1
    assert simplify(jacobian * antisymmetric - eigenvalue * antisymmetric).is_zero_matrix
    assert simplify(eigenvalue.subs(p, (1 + sqrt(1 - 4 / beta)) / 2)) == 0


def test_pitchfork_is_a_subcritical_cusp():
    # At c = 0, the symmetric equilibrium has Q = p (gamma - 1)/(gamma + 1).
    probability = (1 + sqrt(Rational(1, 2))) / 2
    value = sympy.log(probability / (1 - probability)) / 8
    strength = (probability + value) / (probability - value)
    assert float(strength) == pytest.approx(1.69596, abs=5e-6)
    point = {Q1: value, Q2: value, gamma: strength, delta: strength, beta: 8, c: 0}
    point = {symbol: sympy.N(exact, 40) for symbol, exact in point.items()}

    def compute_derivative(*directions):
        result = RIGHT_HAND_SIDE
        for direction in directions:
            result = result.jacobian([Q1, Q2]) * direction
        return result.xreplace(point)

    null_vector = sympy.Matrix([1, -1])  # also the left null vector, since J is symmetric here
    assert compute_derivative().norm() < 1e-30 and compute_derivative(null_vector).norm() < 1e-30
    quadratic = compute_derivative(null_vector, null_vector)
    assert abs(null_vector.dot(quadratic)) < 1e-30
    # The quadratic term lies along (1, 1), where J has its other eigenvalue: the trace.
    correction = -quadratic / MODEL.jacobian.xreplace(point).trace()
    assert (
        null_vector.dot(
            compute_derivative(null_vector, null_vector, null_vector) + 3 * compute_derivative(null_vector, correction)
        )
        > 0
    )
    # gamma and delta unfold the cusp: their difference breaks the symmetry, and their sum shifts the eigenvalue.
    parameter_jacobian = RIGHT_HAND_SIDE.jacobian([gamma, delta]).xreplace(point)
    assert abs(null_vector.dot(parameter_jacobian * null_vector)) > 0.01
    shift = -parameter_jacobian * sympy.ones(2, 1) / MODEL.jacobian.xreplace(point).trace()
    assert abs(null_vector.dot(compute_derivative(null_vector, shift))) > 0.01


@pytest.mark.parametrize(("other_sign", "threshold"), [(-1, c / (1 - c)), (1, (1 + c) / (1 - c))])
def test_speaking_thresholds_match_the_infinite_beta_limit(other_sign, threshold):
    magnitude1, magnitude2 = create_positive_symbols("first", "second")
    reward = (RIGHT_HAND_SIDE[0] + Q1).subs({Q1: magnitude1, Q2: other_sign * magnitude2})
    reward_limit = sum(sympy.limit(term, beta, sympy.oo) for term in reward.args)
    assert simplify(reward_limit - (1 - c) * (gamma - threshold) / (gamma + 1)) == 0


def test_parameters_have_defaults_and_lower_limits():
    assert MODEL.parameters == {"gamma": 2, "delta": 2, "beta": 8, "c": 0}
    for name in ("gamma", "delta", "beta"):
        with pytest.raises(InputError, match=f"{name} must be at least 0"):
            MODEL.with_parameters(**{name: -1})


@pytest.mark.parametrize(
    ("indicator_values", "label"),
    [
        ([(0, 1)], "group 2 alone"),
        ([(0, 1), (1, 0)], "competition"),
        ([(0, 1), (1, 1), (1, 0)], "competition or coexistence"),
        ([(1, 1), (1, 0)], "group 1 alone or coexistence"),
        ([(0, 0)], "silence"),
    ],
)
def test_regime_labels_match_indicator_combinations(indicator_values, label):
    assert MODEL.regime_label([{"loud1": bool(a), "loud2": bool(b)} for a, b in indicator_values]) == label


def test_strengths_depend_on_group_sizes_and_links():
    assert load("social-feedback-groups").ties == {
        "q21": q12,
        "gamma": EQUATION_4[gamma],
        "delta": EQUATION_4[delta],
    }
    model = social_feedback.from_groups((11, 21), ((0.42, 0.1), (0.2, 0.33)), beta=5, c=0.1)
    assert model.fixed_parameters(["q11", "q21"]).keys() == {"N1", "N2", "q12", "q22", "beta", "c"}
    values = [model.parameters[name] for name in ("gamma", "delta", "beta", "c")]
    assert values == pytest.approx([2, 3, 5, 0.1])
    reciprocal_model = social_feedback.from_groups((11, 21), ((0.42, 0.1), (0.1, 0.33)))
    assert reciprocal_model.with_parameters(q12=0.2).parameters["delta"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("sizes", "links", "message"),
    [
        ((10, 10, 10), ((1, 1), (1, 1)), "two groups"),
        ((10, 10), (1, 1), "two groups"),
        ((0, 10), ((1, 1), (1, 1)), "N1 must be at least 1"),
        ((10, 10), ((1.5, 1), (1, 1)), "q11 must be at most 1"),
        ((10, 10), ((1, 0), (0, 1)), "gamma.*no finite value.*q12 = 0"),
    ],
)
def test_from_groups_rejects_invalid_sizes_and_links(sizes, links, message):
    with pytest.raises(InputError, match=message):
        social_feedback.from_groups(sizes, links)
