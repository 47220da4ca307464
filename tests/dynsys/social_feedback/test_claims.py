"""Checks of the paper's published claims against computed bifurcation diagrams."""

import dataclasses
import math

import pytest

import dynsys
from dynsys.social_feedback.claims import check_claims, compute_expression_rate, list_bifurcations


def compute_diagrams(**parameters):
    """Return the diagrams in gamma with delta fixed and with delta = gamma."""
    model = dynsys.load("social-feedback").with_parameters(**parameters)
    return [
        dynsys.bifurcation_diagram(variant, {"gamma": (0.25, 6)})
        for variant in (model, model.with_parameters(delta="gamma"))
    ]


def find_claim(claims, published_prefix):
    (claim,) = (candidate for candidate in claims if candidate.published.startswith(published_prefix))
    return claim


# The values are from mpmath at 40 digits.
@pytest.mark.parametrize(
    ("parameters", "published_prefix", "computed", "is_confirmed"),
    [
        ({}, "one fixed point", "1 fixed point", True),
        ({}, "Q2 ≈ 0.66", "Q2 = 0.6617, p2 = 0.9950", True),
        ({}, "Q1 ≈ -0.33", "Q1 = -0.6617, p1 = 0.0050", False),
        ({}, "a small increase", "fold at q11 = 1.64q", True),
        ({}, "stable at q11 = 4q", "fold at q11 = 3.57q", True),
        ({}, "at q11 = 7q", "fold at q11 = 4.41q", False),
        ({}, "two stable states", "2 stable states", True),
        ({}, "competition", "then coexistence", True),
        ({}, "two saddle-nodes", "subcritical pitchfork at gamma = delta = 1.69596", False),
        ({}, "two saddle-nodes", "symmetric pair of folds at gamma = delta = 2.20873", False),
        ({"c": 0.1}, "at q11 = 7q", "fold at q11 = 6.64q", True),
        ({"c": 0.1}, "stable at q11 = 4q", "not stable anywhere", False),
        # At beta < 4 the fixed-point map is a contraction, so there is never a bifurcation.
        ({"beta": 3}, "two saddle-nodes", "no bifurcation", False),
        ({"beta": 3}, "at q11 = 7q", "with no bifurcation", False),
        # For large beta and c = 0, the state in which only one group speaks is stable at every strength.
        ({"beta": 200}, "one fixed point", "only the minority loud", False),
        ({"beta": 200}, "a small increase", "already stable", False),
        ({"beta": 200}, "at q11 = 7q", "still stable", False),
    ],
)
def test_claim_status_depends_on_the_parameters(parameters, published_prefix, computed, is_confirmed):
    claim = find_claim(check_claims(*compute_diagrams(**parameters)), published_prefix)
    assert computed in claim.computed
    assert claim.is_confirmed is is_confirmed


def test_published_state_is_not_an_equilibrium_at_any_cost():
    p1, p2 = (1 / (1 + math.exp(-8 * value)) for value in (-0.33, 0.66))
    claim = find_claim(check_claims(*compute_diagrams(c=0.1)), "(Q1, Q2)")
    for cost in (p1 / 3 - 2 * p2 / 3 + 0.33, 2 * p2 / 3 - p1 / 3 - 0.66):
        assert f"c = {cost:.3f}" in claim.computed
    assert claim.is_confirmed is False


def test_incomplete_diagram_leaves_its_claims_undecided():
    minority, symmetric = compute_diagrams()
    claims = check_claims(dataclasses.replace(minority, complete=False, reason="Why."), symmetric)
    assert find_claim(claims, "at q11 = 7q").is_confirmed is None
    assert find_claim(claims, "competition").is_confirmed is True


def test_pitchforks_are_supercritical_at_low_beta():
    # They lie at p = (1 ± sqrt(1 - 4/beta))/2, where Q = p (gamma - 1)/(gamma + 1).
    beta = 4.2
    expression_rates = [(1 + sign * math.sqrt(1 - 4 / beta)) / 2 for sign in (-1, 1)]
    ratios = [math.log(p / (1 - p)) / beta / p for p in expression_rates]
    assert list_bifurcations(compute_diagrams(beta=beta)[1]) == [
        (pytest.approx((1 + ratio) / (1 - ratio)), "supercritical pitchfork") for ratio in ratios
    ]


def test_expression_rate_does_not_overflow():
    model = dynsys.load("social-feedback").with_parameters(beta=1e4)
    assert compute_expression_rate(model, [-1, 0, 1]) == pytest.approx([0, 0.5, 1])
