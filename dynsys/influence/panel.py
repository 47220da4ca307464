"""Array representations of the opinions and of the follow graph."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_MAX_BATCH_CELLS = 200_000  # entries of the stacked regressions; bounds memory and the latency of Ctrl-C


class OpinionPanel(NamedTuple):
    """Opinions by user and time window, with the gaps filled.

    Attributes
    ----------
    users : tuple of str
        The user names.
    windows : tuple of str
        The start of each window.
    values : ndarray, shape (n_users, n_windows)
        The opinions. A gap has the last observed value, or the first if there is no earlier one.
    observed : ndarray of bool, shape (n_users, n_windows)
        False where a value was filled in.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> values = np.array([[1, np.nan, 3], [np.nan, 5, 6]])
    >>> panel = dynsys.fit_influence(*synthetic.as_tables(values, np.array([[1], [0]]))).panel
    >>> panel.values.tolist()
    [[1.0, 1.0, 3.0], [5.0, 5.0, 6.0]]
    >>> panel.get_usable_steps(np.array([0, 1])).tolist()
    [[False, True], [False, True]]
    """

    users: tuple[str, ...]
    windows: tuple[str, ...]
    values: Array
    observed: Array

    def get_usable_steps(self, users: Array) -> Array:
        """Return the mask of the steps t -> t + 1 that end in an observation and do not begin before the first one.

        Parameters
        ----------
        users : ndarray of int
            The indices of the users.

        Returns
        -------
        ndarray of bool, shape (len(users), n_windows - 1)
            True for the steps that a regression may use.
        """
        observed = self.observed[users]
        return observed[:, 1:] & np.logical_or.accumulate(observed, axis=1)[:, :-1]


def get_fill_indices(observed: Array) -> Array:
    """Return, for each entry of `observed`, the last observed window up to it, or else the first observed window."""
    indices = np.where(observed, np.arange(observed.shape[1]), observed.argmax(axis=1)[:, None])
    return np.maximum.accumulate(indices, axis=1)


def average_other_users(values: Array) -> Array:
    """Return, for each user (row) of `values`, the mean of all other users in each window."""
    means: Array = (values.sum(axis=0) - values) / max(len(values) - 1, 1)
    return means


class UserBatch(NamedTuple):
    """Users with the same number of followees, whose regressions can be stacked."""

    users: Array
    edges: Array  # (users, degree): indices into the edges of the FollowGraph
    followees: Array  # (users, degree)


class FollowGraph(NamedTuple):
    """The follow edges among the users of a panel, sorted by follower and then by followee.

    Attributes
    ----------
    size : int
        The number of users.
    follower, followee : ndarray of int, shape (n_edges,)
        The endpoints of each edge, as indices into the panel's users.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> result.network.followee.tolist(), result.network.count_followees().tolist()
    ([1, 2, 0], [1, 1, 1])
    """

    size: int
    follower: Array
    followee: Array

    def count_followees(self) -> Array:
        """Count the followees of each user.

        Returns
        -------
        ndarray of int, shape (size,)
            The out-degrees.
        """
        return np.bincount(self.follower, minlength=self.size)

    def batch_by_degree(self, windows: int) -> Iterator[UserBatch]:
        """Split the users into batches with equal numbers of followees.

        Parameters
        ----------
        windows : int
            The number of rows in each user's regression, which limits the batch size.

        Returns
        -------
        iterator of UserBatch
            The `users` of each batch, with their `edges` and `followees` in arrays of shape (users, degree).
        """
        degrees = self.count_followees()
        first_edges = np.cumsum(degrees) - degrees
        for degree in np.unique(degrees):
            same_degree = np.flatnonzero(degrees == degree)
            batch_size = max(1, _MAX_BATCH_CELLS // (windows * (degree + 4)))
            for start in range(0, len(same_degree), batch_size):
                users = same_degree[start : start + batch_size]
                edges = first_edges[users, None] + np.arange(degree)
                yield UserBatch(users, edges, self.followee[edges])
