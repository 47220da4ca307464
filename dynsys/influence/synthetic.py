"""Simulated opinion panels with known influence."""

from collections.abc import Callable

import numpy as np
import pandas

from dynsys.influence.panel import Array

_BURN_IN_STEPS = 50


def random_followees(users: int, degree: int, random: np.random.Generator) -> Array:
    """Choose each user's followees uniformly from the other users, without replacement.

    Parameters
    ----------
    users : int
        The number of users.
    degree : int
        The number of followees per user.
    random : numpy.random.Generator
        The generator to draw from.

    Returns
    -------
    ndarray of int, shape (users, degree)
        The indices of each user's followees.

    Raises
    ------
    ValueError
        If `degree` exceeds `users` - 1.

    Examples
    --------
    >>> import dynsys.influence.synthetic as synthetic
    >>> import numpy as np
    >>> np.sort(synthetic.random_followees(3, 2, np.random.default_rng(0))).tolist()
    [[1, 2], [0, 2], [0, 1]]
    """
    offsets = np.array([random.choice(users - 1, degree, replace=False) for _ in range(users)])
    return (np.arange(users)[:, None] + 1 + offsets) % users


def simulate_opinions(
    followees: Array,
    weights: Array,
    self_weight: float | Array,
    random: np.random.Generator,
    windows: int = 70,
    g: Callable[[Array], Array] = lambda difference: difference,
) -> Array:
    """Simulate x_i(t + 1) = w_ii x_i(t) + sum over j of w_ij g(x_j(t) - x_i(t)) + standard normal noise.

    This is the paper's equation 1. The first 50 steps are discarded as burn-in.

    Parameters
    ----------
    followees : ndarray of int, shape (n_users, degree)
        The indices of each user's followees.
    weights : ndarray
        The weights w_ij, broadcast to the shape of `followees`.
    self_weight : float or ndarray of shape (n_users,)
        The self-weights w_ii.
    random : numpy.random.Generator
        The generator of the noise.
    windows : int, default 70
        The number of time windows to return.
    g : callable, optional
        The influence function, applied to an array of opinion differences. The default is the identity.

    Returns
    -------
    ndarray, shape (n_users, windows)
        The opinions.

    Examples
    --------
    >>> import dynsys.influence.synthetic as synthetic
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> values = synthetic.simulate_opinions(np.array([[1], [0]]), np.zeros(1), 0.5, rng, windows=20_000)
    >>> round(float(values.var()), 1)  # 1 / (1 - 0.5**2)
    1.3
    """
    series = random.normal(size=(_BURN_IN_STEPS + windows, len(followees)))
    for current, next_values in zip(series[:-1], series[1:], strict=True):  # noqa: RUF007
        next_values += self_weight * current + (weights * g(current[followees] - current[:, None])).sum(axis=1)
    return series[_BURN_IN_STEPS:].T


def simulate_planted_influence(user_count: int, seed: int) -> tuple[Array, Array, Array]:
    """Return the opinions, followees and weights of users who each follow 18 others, with weight 0.4 on two."""
    rng = np.random.default_rng(seed)
    followees, weights = random_followees(user_count, 18, rng), np.repeat([0.4, 0.0], [2, 16])
    return simulate_opinions(followees, weights, 0.9, rng), followees, weights


NULL_MODELS = ("noise", "walks", "trend", "persistence", "filled", "gaps", "cohorts", "smooth hubs")


def simulate_null_model(kind: str, seed: int) -> tuple[Array, Array]:
    """Return the opinions and followees of 200 users without influence, under the model `kind` of NULL_MODELS.

    Each user has 18 followees. The opinions are offset by 8, and NaN marks a gap.
    """
    rng = np.random.default_rng([seed, NULL_MODELS.index(kind)])
    followees, values = random_followees(200, 18, rng), rng.normal(size=(200, 70))
    if kind == "walks":
        values = values.cumsum(axis=1)
    elif kind == "trend":
        values += rng.normal(size=70).cumsum()
    elif kind == "cohorts":  # two halves that are observed at disjoint times and follow only within the half
        followees = np.vstack([start + random_followees(100, 18, rng) for start in (0, 100)])
        values[:100, 35:] = values[100:, :35] = np.nan
    elif kind == "smooth hubs":  # all follow among 40 accounts that are measured with less noise
        followees = np.vstack([random_followees(40, 18, rng) for _ in range(5)])
        values[:40] /= 5
        values += 0.3 * rng.normal(size=(200, 70)).cumsum(axis=1)
    elif kind != "noise":
        values = simulate_opinions(followees, np.zeros(18), rng.uniform(0, 1, 200), rng)
    if kind in ("filled", "gaps"):
        values[:, 1:][rng.random((200, 69)) < 0.3] = np.nan
    if kind == "filled":  # forward-filled in the input, so the gaps are not marked
        values = pandas.DataFrame(values).ffill(axis=1).to_numpy()
    return values + 8, followees


def as_tables(values: Array, followees: Array) -> tuple[pandas.DataFrame, pandas.DataFrame]:
    """Convert simulated arrays to the two tables that `fit_influence` reads.

    Parameters
    ----------
    values : ndarray, shape (n_users, n_windows)
        The opinions. NaN entries are omitted.
    followees : ndarray of int, shape (n_users, degree)
        The indices of each user's followees.

    Returns
    -------
    opinions : pandas.DataFrame
        The columns `user`, `time` and `opinion`.
    follows : pandas.DataFrame
        The columns `follower` and `followee`.

    Examples
    --------
    >>> import dynsys.influence.synthetic as synthetic
    >>> import numpy as np
    >>> opinions, follows = synthetic.as_tables(np.array([[1, np.nan], [3, 4]]), np.array([[1], [0]]))
    >>> opinions["opinion"].tolist(), follows.to_numpy().tolist()
    ([1.0, 3.0, 4.0], [[0, 1], [1, 0]])
    """
    users, times = np.nonzero(~np.isnan(values))
    follower = np.indices(followees.shape)[0].ravel()
    return (
        pandas.DataFrame({"user": users, "time": times, "opinion": values[users, times]}),
        pandas.DataFrame({"follower": follower, "followee": followees.ravel()}),
    )


def simulate_posts(seed: int = 0) -> tuple[pandas.DataFrame, Array, pandas.DataFrame]:
    """Return simulated posts, their vectors and the follows, at the paper's size of 87 users and 700 days.

    Half of the posts contain the keyword "topic".
    """
    values, followees, _ = simulate_planted_influence(87, seed)
    rng = np.random.default_rng([seed, 1])
    topic_rate = 8 + 3 * np.cos(np.arange(values.shape[1]) / 5)
    counts = rng.poisson(np.broadcast_to(2 * topic_rate, values.shape))
    users, times = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), values.shape[1])
    days = 10 * times + rng.integers(10, size=len(users))
    texts = np.array(["simulated, on the topic", "simulated, other"], object)
    posts = {
        "user": users,
        "time": np.datetime64("2020-03-01") + days,
        "text": rng.choice(texts, len(users)),
    }
    vectors = rng.normal(size=(len(users), 4))
    vectors[:, 0] += values[users, times]
    return pandas.DataFrame(posts), vectors, as_tables(values, followees)[1]
