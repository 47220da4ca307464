"""Link probabilities, sampling and layout of two-group random networks."""

import numpy as np
import pytest

from dynsys.social_feedback.layout import compute_layout
from dynsys.social_feedback.networks import compute_link_probabilities, sample_network
from dynsys.support.errors import InputError


@pytest.mark.parametrize(("gamma", "q11"), [(0.5, 0.05), (2, 0.2), (4, 0.4)])
def test_link_probabilities_match_published_values(gamma, q11):
    np.testing.assert_allclose(compute_link_probabilities(gamma, 2), [[q11, 0.05], [0.05, 0.05]])


@pytest.mark.parametrize("strengths", [(0.5, 2), (4, 1), (25, 6), (0, 0)])
def test_sampled_network_has_requested_strengths(strengths):
    network = sample_network(*strengths)
    assert np.bincount(network.groups).tolist() == [100, 200]
    assert network.probabilities.max() <= 1
    minority_edges, cross_edges, majority_edges = np.bincount(network.groups[network.links].sum(axis=1), minlength=3)
    # An edge within a group has two endpoints in it. The relative error of the counts is about 1/sqrt(250).
    np.testing.assert_allclose(
        [2 * minority_edges / cross_edges, 2 * majority_edges / cross_edges], strengths, rtol=0.2
    )


def test_sampling_is_seeded_and_monotonic_in_gamma():
    def sample_edges(gamma, seed):
        return set(map(tuple, sample_network(gamma, 2, seed).links.tolist()))

    assert sample_edges(2, 1) == sample_edges(2, 1) != sample_edges(2, 2)
    assert sample_edges(2, 1) < sample_edges(4, 1)


def test_layout_dispersion_decreases_with_group_cohesion():
    relative_deviations = []
    for gamma in (0.5, 2, 4):
        network = sample_network(gamma, 2)
        positions = compute_layout(network)
        assert np.hypot(*positions.T).max() == pytest.approx(1)
        relative_deviations.append(positions[network.groups == 0].std() / positions.std())
    # With equal link probabilities, the groups are equivalent.
    assert relative_deviations[0] == pytest.approx(1, abs=0.15)
    assert relative_deviations[0] > 1.2 * relative_deviations[1] > 1.2**2 * relative_deviations[2]


def test_negative_strength_is_rejected():
    with pytest.raises(InputError, match="delta is -1"):
        compute_link_probabilities(2, -1)
