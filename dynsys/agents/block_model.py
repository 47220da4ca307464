"""The stochastic block model: random networks whose edge probabilities depend only on the endpoints' groups."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from continuation.jit.arrays import Integers
from dynsys.agents.network import Network, build_adjacency
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.validation import validate_integer

_MAX_NETWORK_SIZE = 500_000_000  # agents, or entries of the adjacency matrix
_CHUNK_SIZE = 1 << 20  # random numbers per draw


def block_model(
    sizes: ArrayLike,
    links: ArrayLike,
    seed: int | np.random.Generator = 0,
    names: Sequence[str] | None = None,
) -> Network:
    """Sample a network from a stochastic block model, in time linear in the number of edges.

    Parameters
    ----------
    sizes : array_like of int, shape (n_groups,)
        The number of agents in each group.
    links : array_like of float, shape (n_groups, n_groups)
        `links[g][h]` is the probability of an edge from an agent of group g to an agent of group h, independently for
        each pair. If `links` is not symmetric, the network is directed, and the target of an edge answers its source.
    seed : int or numpy.random.Generator, default 0
        The random seed, or the generator to draw from.
    names : sequence of str, optional
        The group names. The default is "group 1", "group 2", and so on.

    Returns
    -------
    Network
        An unweighted network without self-loops. Its agents are numbered from 0, group by group.

    Raises
    ------
    InputError
        If an argument is invalid, the number of agents or of expected edge endpoints exceeds 500 million, or the sample
        has no edge.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([3, 5], [[1, 1], [1, 1]])
    >>> len(network), network.tie_count  # the complete graph has 8 * 7 / 2 edges
    (8, 28)
    """
    try:
        counts, probabilities = np.asarray(sizes, float), np.asarray(links, float)
    except (TypeError, ValueError):
        raise InputError("Group sizes and link probabilities must be numbers.") from None
    if counts.ndim != 1 or not counts.size or probabilities.shape != counts.shape * 2:
        raise InputError("Give one size per group and one link probability per ordered pair of groups.")
    if not ((counts >= 1) & (counts == counts.round())).all():
        raise InputError(f"Group sizes must be integers of at least 1, not {counts.tolist()}.")
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise InputError("Link probabilities must lie between 0 and 1.")
    if max(counts.sum(), expected_entries := counts @ probabilities @ counts) > _MAX_NETWORK_SIZE:
        raise InputError(
            f"{counts.sum():.3g} agents with {expected_entries:.3g} expected edge endpoints exceed the size limit. "
            "Lower the sizes or the link probabilities."
        )
    names = [f"group {g + 1}" for g in range(len(counts))] if names is None else names
    if len(names) != len(counts) or len(set(names)) != len(names):
        raise InputError(ArgumentName("names"), f" must contain {len(counts)} distinct names, one per group.")
    if not isinstance(seed, np.random.Generator):
        seed = np.random.default_rng(validate_integer(seed, "seed", 0))

    group_sizes, directed = counts.astype(np.int64), bool((probabilities != probabilities.T).any())
    offsets = np.cumsum(group_sizes) - group_sizes
    edge_chunks = [np.empty((2, 0), np.int32)]
    for g, h in itertools.product(range(len(group_sizes)), repeat=2):
        if directed or g <= h:
            for successes in _sample_successes(group_sizes[g] * group_sizes[h], probabilities[g, h], seed):
                rows, columns = np.divmod(successes, group_sizes[h])
                pairs = np.array([rows + offsets[g], columns + offsets[h]], np.int32)
                edge_chunks.append(pairs[:, pairs[0] != pairs[1] if directed else pairs[0] < pairs[1]])
    sources, targets = np.concatenate(edge_chunks, axis=1)
    groups = np.repeat(np.arange(len(group_sizes), dtype=np.int32), group_sizes)
    adjacency = build_adjacency(len(groups), sources, targets, None, directed)
    return Network(adjacency, groups, tuple(map(str, names)), np.arange(len(groups)), directed)


def _sample_successes(trial_count: int, probability: float, rng: np.random.Generator) -> Iterator[Integers]:
    """Yield, in chunks, the indices of the successes among `trial_count` Bernoulli trials.

    The gaps between successes are geometric (Batagelj and Brandes), so the failures cost no time.
    """
    last_success = -1
    while probability > 0 and last_success < trial_count:
        count = min(_CHUNK_SIZE, int(1.05 * (trial_count - last_success) * probability) + 8)
        successes = last_success + np.cumsum(np.minimum(rng.geometric(probability, count), trial_count + 1))
        last_success = int(successes[-1])
        yield successes[successes < trial_count]
