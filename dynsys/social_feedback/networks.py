"""Random networks of two groups with given structural strengths."""

import math
from typing import NamedTuple

import numpy as np

from continuation.jit.arrays import Floats, Integers
from dynsys.support.errors import InputError

GROUP_SIZES = (100, 200)
CROSS_PROBABILITY = 0.05  # of an edge between the groups


class TwoGroupNetwork(NamedTuple):
    """An undirected network of a minority and a majority."""

    groups: Integers  # of each agent: 0 for the minority, 1 for the majority
    links: Integers  # a row of two agent indices for each edge, the lower first
    probabilities: Floats  # of an edge, by the groups of its endpoints


def compute_link_probabilities(gamma: float, delta: float) -> Floats:
    """Return the matrix q of edge probabilities with `gamma` = N1 q11 / (N2 q12) and `delta` = N2 q22 / (N1 q21).

    This is equation 4 for large groups, as in the paper's scenarios. The strengths determine only ratios, so if a
    probability would exceed 1, all are scaled down by the same factor.
    """
    for name, strength in (("gamma", gamma), ("delta", delta)):
        if not 0 <= strength < math.inf:
            raise InputError(f"A structural strength must be finite and nonnegative, but {name} is {strength:g}.")
    minority, majority = GROUP_SIZES
    ratios = np.array([[gamma * majority / minority, 1], [1, delta * minority / majority]])
    probabilities: Floats = ratios / max(1 / CROSS_PROBABILITY, ratios.max())
    return probabilities


def sample_network(gamma: float, delta: float, seed: int = 0) -> TwoGroupNetwork:
    """Sample a network with independent edges and the structural strengths `gamma` and `delta`.

    For a fixed `seed`, a larger strength only adds edges, unless the probabilities have to be scaled down.
    """
    probabilities = compute_link_probabilities(gamma, delta)
    groups = np.repeat([0, 1], GROUP_SIZES)
    random_values = np.random.default_rng(seed).random((len(groups), len(groups)))
    adjacency = np.triu(random_values < probabilities[np.ix_(groups, groups)], k=1)
    return TwoGroupNetwork(groups, np.argwhere(adjacency), probabilities)
