"""The result of `measure_opinions`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas

from dynsys.influence.panel import Array, OpinionPanel
from dynsys.results.base import Result, ResultTable, build_tables, format_count, sanitize_line
from dynsys.support.read_only import make_read_only


class Stage(NamedTuple):
    """The number of posts and users that remain after one filter of `measure_opinions`.

    Attributes
    ----------
    step : str
        The filter: "read", "has text", "has a keyword" or "by an active user".
    posts : int
        The number of remaining posts.
    users : int
        The number of users with a remaining post.

    Examples
    --------
    >>> import dynsys
    >>> import pandas
    >>> posts = pandas.DataFrame({"user": ["ann", "bob"], "time": "2024-01-01", "text": ["no", "yes"]})
    >>> opinions = dynsys.measure_opinions(posts, vectors=[[0], [2]], min_posts=1)
    >>> opinions.stages[0]
    Stage(step='read', posts=2, users=2)
    """

    step: str
    posts: int
    users: int


class Example(NamedTuple):
    """A post from one end of the opinion axis, which shows what the axis measures.

    Attributes
    ----------
    end : {"low", "high"}
        The end of the axis.
    user : str
        The post's author.
    time : str
        The start of the post's window.
    text : str
        The post's text.

    Examples
    --------
    >>> import dynsys
    >>> import pandas
    >>> posts = pandas.DataFrame({"user": ["ann", "bob"], "time": "2024-01-01", "text": ["no", "yes"]})
    >>> opinions = dynsys.measure_opinions(posts, vectors=[[0], [2]], min_posts=1)
    >>> opinions.examples[0]
    Example(end='low', user='ann', time='2024-01-01', text='no')
    """

    end: str
    user: str
    time: str
    text: str


@dataclass(frozen=True, repr=False, eq=False)
class Opinions(Result):
    """One opinion per user and time window, as returned by `measure_opinions`.

    Attributes
    ----------
    panel : OpinionPanel
        The users, windows and opinions.
    posts : ndarray of int, shape (n_users, n_windows)
        The number of posts that passed the filters.
    all_posts : ndarray of int, shape (n_windows,)
        The number of posts by the active users, with or without a keyword.
    plane : ndarray, shape (n_users, n_windows, 2)
        The first two principal components of the mean vectors.
    reduction : {"pca", "umap", "axis"}
        The method of reduction to one dimension.
    stages : tuple of Stage
        The counts after each filter.
    examples : tuple of Example
        Up to five posts from each end of the axis.

    Examples
    --------
    >>> import dynsys
    >>> import pandas
    >>> posts = pandas.DataFrame({"user": ["ann", "bob"], "time": "2024-01-01", "text": ["no", "yes"]})
    >>> opinions = dynsys.measure_opinions(posts, vectors=[[0], [2]], min_posts=1)
    >>> opinions.panel.users, opinions.panel.values.tolist()  # the vectors less their mean
    (('ann', 'bob'), [[-1.0], [1.0]])
    """

    panel: OpinionPanel
    posts: Array
    all_posts: Array
    plane: Array
    reduction: str
    stages: tuple[Stage, ...]
    examples: tuple[Example, ...]

    def __post_init__(self) -> None:
        make_read_only(self.panel.values, self.panel.observed, self.posts, self.all_posts, self.plane)

    def summary(self) -> str:
        """Describe the size of the panel, the reduction and the fraction of filled values.

        Returns
        -------
        str
            Two sentences.
        """
        users, windows, _, observed = self.panel
        return (
            f"Opinions of {format_count(len(users), 'user')} in {format_count(len(windows), 'window')} "
            f"from {windows[0]}, reduced by {self.reduction}; {1 - observed.mean():.0%} are filled in. "
            "The posts at the ends of the axis show what it measures."
        )

    def _build_stage_records(self) -> list[dict[str, Any]]:
        """Return the fields of each stage, with the numbers of posts and users that it dropped."""
        return [
            stage._asdict()
            | {"posts_dropped": previous.posts - stage.posts, "users_dropped": previous.users - stage.users}
            for previous, stage in zip((self.stages[0], *self.stages), self.stages, strict=False)
        ]

    def tables(self) -> list[ResultTable]:
        """Build the table of the filters and, if there are examples, the table of the example posts.

        Returns
        -------
        list of ResultTable
            The tables, with every cell formatted as text.
        """
        examples = [dict(zip(Example._fields, map(sanitize_line, example), strict=True)) for example in self.examples]
        return build_tables({"Steps": self._build_stage_records(), "Posts at the ends of the axis": examples})

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON-compatible data.

        Returns
        -------
        dict
            The keys `reduction`, `steps`, `examples` and `opinions`, the last with the rows of `to_frame`.
        """
        return {
            "reduction": self.reduction,
            "steps": self._build_stage_records(),
            "examples": [example._asdict() for example in self.examples],
            "opinions": self.to_frame().to_dict("records"),
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the opinions to a data frame that `fit_influence` accepts.

        Returns
        -------
        pandas.DataFrame
            One row per user and window, with the columns `user`, `time`, `opinion`, `posts` and `filled`.
        """
        users, windows, values, observed = self.panel
        return pandas.DataFrame(
            {
                "user": np.repeat(users, len(windows)),
                "time": np.tile(windows, len(users)),
                "opinion": values.ravel(),
                "posts": self.posts.ravel(),
                "filled": ~observed.ravel(),
            }
        )
