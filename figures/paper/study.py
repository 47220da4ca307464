"""The analyses that the paper's figures and page share."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import dynsys
from dynsys.model import Model
from dynsys.results.diagram import Diagram
from dynsys.results.portrait import Portrait
from dynsys.social_feedback import claims
from dynsys.social_feedback.networks import TwoGroupNetwork, sample_network

logger = logging.getLogger(__name__)

_GAMMA_RANGE = {"gamma": (0.25, 6.0)}


class Scenario(NamedTuple):
    """A sampled network and its mean-field portrait: one column of Figure 1."""

    network: TwoGroupNetwork
    portrait: Portrait


class Study(NamedTuple):
    """The model with the results and checked claims that the figures and the page show."""

    model: Model
    scenarios: tuple[Scenario, ...]
    minority_diagram: Diagram  # over gamma alone
    symmetric_diagram: Diagram  # over gamma = delta
    claims: tuple[claims.Claim, ...]


def run_study(settings: Mapping[str, float | str]) -> Study:
    """Analyze the social feedback model with the parameter values in `settings`, and check the paper's claims."""
    model = dynsys.load("social-feedback").with_parameters(**settings)
    # The figures vary gamma, so an expression for it only sets the center panel's value.
    center_gamma = model.parameters["gamma"]
    model = model.with_parameters(gamma=center_gamma)
    models = [
        model.with_parameters(gamma=gamma)
        for gamma in (claims.RANDOM_GAMMA, center_gamma, claims.STRONGLY_COHESIVE_GAMMA)
    ]
    networks = [sample_network(variant.parameters["gamma"], variant.parameters["delta"]) for variant in models]
    logger.info("Finding all equilibria and branches")
    scenarios = tuple(map(Scenario, networks, map(dynsys.phase_portrait, models)))
    minority = dynsys.bifurcation_diagram(model, _GAMMA_RANGE)
    symmetric = dynsys.bifurcation_diagram(model.with_parameters(delta="gamma"), _GAMMA_RANGE)
    return Study(model, scenarios, minority, symmetric, tuple(claims.check_claims(minority, symmetric)))
