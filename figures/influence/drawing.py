"""Plots of opinions and influence on given axes. User names are never parsed as mathtext."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dynsys.influence.opinions_result import Opinions
from dynsys.influence.panel import Array, OpinionPanel
from dynsys.influence.result import Influence, format_table_one
from dynsys.support.errors import InputError, make_name_error
from figures import style

_MAX_NAMED_USERS = 50
_MAX_MATRIX_USERS = 200
_MAX_TIME_SERIES = 100
_MAX_ARROWS = 20


def _format_user_name(name: str) -> str:
    """Return `name` truncated to 20 characters, with its dollar signs escaped."""
    return name[:20].replace("$", r"\$")


def _get_followees(result: Influence, user: str) -> tuple[int, Array, Array]:
    """Return the index of `user`, its followees' indices and their weights, by decreasing absolute weight."""
    if user not in result.panel.users:
        raise make_name_error("user", user, result.panel.users)
    index = result.panel.users.index(user)
    edges = np.flatnonzero(result.network.follower == index)
    edges = edges[np.argsort(-np.abs(result.fit.edges[edges, 0]))]
    return index, result.network.followee[edges], result.fit.edges[edges, 0]


def _format_time_axis(ax: Axes, panel: OpinionPanel) -> None:
    """Label the x axis with a few of the windows of `panel`."""
    last = len(panel.windows) - 1
    ticks = [int(t) for t in MaxNLocator(4, integer=True).tick_values(0, last) if 0 <= t <= last]
    ax.set_xticks(ticks, [panel.windows[tick] for tick in ticks])
    ax.set_xlabel("window")
    ax.margins(x=0)


def _draw_time_series(ax: Axes, panel: OpinionPanel, background_users: Any, highlighted_users: Sequence[int]) -> None:
    """Plot the opinions of `background_users` in gray and of `highlighted_users` in color; both are indices."""
    ax.plot(panel.values[background_users].T, color=style.tint_color(style.LIGHT_GRAY, 0.7), linewidth=0.5)
    for rank, user in enumerate(highlighted_users):
        name = _format_user_name(panel.users[user])
        ax.plot(panel.values[user], color=style.get_line_color(rank), linewidth=1.3, label=f" {name}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small")
    ax.set_ylabel("opinion")
    _format_time_axis(ax, panel)


def draw_opinions(ax: Axes, opinions: Opinions, states: object = None) -> None:
    """Plot the opinions of the 100 most active users over time, with the three most active in color.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    opinions : Opinions
        The result of `dynsys.measure_opinions`.
    states : object, optional
        Ignored. It gives the function the signature that `figures.plot` calls.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_opinions
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> ax = Figure().add_subplot()
    >>> draw_opinions(ax, opinions)
    >>> len(ax.get_legend().get_texts())
    3
    """
    by_activity = np.argsort(-opinions.posts.sum(axis=1), kind="stable")
    _draw_time_series(ax, opinions.panel, by_activity[:_MAX_TIME_SERIES], by_activity[:3].tolist())


def draw_courses(ax: Axes, result: Influence, user: str) -> None:
    """Plot the opinions of a user and its followees over time, as in Figure 1B of the influence paper.

    The user and the two followees with the largest absolute weights are in color.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    result : Influence
        The result of `dynsys.fit_influence`.
    user : str
        The name of the user.

    Raises
    ------
    InputError
        If `user` is not a user of `result`.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_courses
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> result = dynsys.fit_influence(opinions, follows)
    >>> ax = Figure().add_subplot()
    >>> draw_courses(ax, result, result.panel.users[0])
    >>> len(ax.get_legend().get_texts())
    3
    """
    index, followees, _ = _get_followees(result, user)
    _draw_time_series(ax, result.panel, followees, [index, *followees[:2]])


def draw_influencers(ax: Axes, result: Influence, user: str) -> None:
    """Draw a user's 20 strongest influencers as arrows, as in Figure 1A of the influence paper.

    An arrow's width grows with the absolute weight. It is blue for a positive weight and orange otherwise.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    result : Influence
        The result of `dynsys.fit_influence`.
    user : str
        The name of the user.

    Raises
    ------
    InputError
        If `user` is not a user of `result`.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_influencers
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> result = dynsys.fit_influence(opinions, follows)
    >>> ax = Figure().add_subplot()
    >>> draw_influencers(ax, result, result.panel.users[0])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['attracts', 'repels']
    """
    _, followees, weights = _get_followees(result, user)
    followees, weights = followees[:_MAX_ARROWS], weights[:_MAX_ARROWS]
    positions = np.exp(2j * np.pi * np.arange(len(weights)) / max(len(weights), 1))
    for position, followee, weight in zip(positions, followees, weights, strict=True):
        x, y = position.real, position.imag
        color = style.BLUE if weight > 0 else style.ORANGE
        arrow = {"arrowstyle": "-|>", "color": color, "lw": 0.2 + 5 * min(abs(weight), 1)}
        ax.annotate("", (0.3 * x, 0.3 * y), (0.93 * x, 0.93 * y), arrowprops=arrow)
        name = _format_user_name(result.panel.users[followee])
        ax.text(1.25 * x, 1.2 * y, name, ha="center", va="center", fontsize="small")
    ax.plot(positions.real, positions.imag, "o", color=style.BLUE)
    ax.plot(0, 0, "o", color=style.RED, markersize=22)
    ax.text(0, 0, _format_user_name(user), ha="center", va="center", fontsize="small")
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.35, 1.35), aspect="equal")
    for label, color in (("attracts", style.BLUE), ("repels", style.ORANGE)):
        ax.plot([], [], color=color, label=label)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize="small")
    ax.set_axis_off()


def draw_activity(ax: Axes, opinions: Opinions) -> None:
    """Plot the active users' posts per window, in total and on the topic, as in Figure 2 of the influence paper.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    opinions : Opinions
        The result of `dynsys.measure_opinions`.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_activity
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> ax = Figure().add_subplot()
    >>> draw_activity(ax, opinions)
    >>> len(ax.lines)
    2
    """
    ax.plot(opinions.all_posts, color=style.BLUE, label="all posts")
    ax.plot(opinions.posts.sum(axis=0), color=style.RED, label="on the topic")
    ax.set(ylabel="posts per window", ylim=(0, 1.1 * opinions.all_posts.max()))
    ax.legend(frameon=False, ncols=2, loc="lower right")
    _format_time_axis(ax, opinions.panel)


def draw_snapshot(ax: Axes, result: Influence, user: str, window: int) -> None:
    """Plot a user (red) and its followees (blue) in one window, as in Figure 3 of the influence paper.

    The coordinates are the first two principal components of the embeddings.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    result : Influence
        The result of `dynsys.fit_influence`.
    user : str
        The name of the user.
    window : int
        The index of the window in ``result.panel.windows``.

    Raises
    ------
    InputError
        If `result` was fitted to a table of opinions, which has no embeddings, or if `user` is unknown.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_snapshot
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> result = dynsys.fit_influence(opinions, follows)
    >>> ax = Figure().add_subplot()
    >>> draw_snapshot(ax, result, result.panel.users[0], 20)
    >>> ax.get_title() == result.panel.windows[20]
    True
    """
    if (opinions := result.opinions) is None:
        raise InputError("A snapshot needs `result` to be a fit to posts or to the result of `measure_opinions`.")
    index, followees, _ = _get_followees(result, user)
    ax.plot(*opinions.plane[followees, window].T, "o", color=style.BLUE, markersize=3)
    ax.plot(*opinions.plane[index, window], "o", color=style.RED)
    ax.set(title=opinions.panel.windows[window], xlabel="component 1")


def draw_table_one(ax: Axes, result: Influence) -> None:
    """Draw the summary of the fit as a table, as in Table I of the influence paper.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    result : Influence
        The result of `dynsys.fit_influence` with ``method="paper"``.

    Raises
    ------
    InputError
        If `result` was fitted by another method.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_table_one
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> result = dynsys.fit_influence(opinions, follows, method="paper")
    >>> ax = Figure().add_subplot()
    >>> draw_table_one(ax, result)
    >>> len(ax.tables)
    1
    """
    if not result.table_one:
        raise InputError("Table I needs a fit with method='paper'.")
    _, header, rows = format_table_one(result)
    cells = [list(row) for row in (header, *rows)]
    table = ax.table(cells, loc="center", edges="open", colWidths=[0.4, 0.25, 0.25])
    for column in range(len(header)):
        table[0, column].visible_edges = "B"
    table.scale(1, 1.5)
    ax.set_axis_off()


def draw_weights(ax: Axes, result: Influence, states: object = None) -> None:
    """Draw the weight matrix of the 200 most followed users, with a color bar.

    Rows are followers and columns are followees. The self-weights lie on the diagonal.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        The axes to draw on.
    result : Influence
        The result of `dynsys.fit_influence`.
    states : object, optional
        Ignored. It gives the function the signature that `figures.plot` calls.

    Examples
    --------
    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from dynsys.influence.synthetic import simulate_posts
    >>> from figures.influence.drawing import draw_weights
    >>> posts, vectors, follows = simulate_posts()
    >>> opinions = dynsys.measure_opinions(posts, vectors=vectors)
    >>> result = dynsys.fit_influence(opinions, follows)
    >>> ax = Figure().add_subplot()
    >>> draw_weights(ax, result)
    >>> ax.images[0].get_array().shape
    (87, 87)
    """
    user_count, follower, followee = result.network
    by_popularity = np.argsort(-np.bincount(followee, minlength=user_count), kind="stable")
    selected = np.sort(by_popularity[:_MAX_MATRIX_USERS])
    matrix_index = np.full(user_count, len(selected))  # omitted users map to an extra row and column, cropped below
    matrix_index[selected] = np.arange(len(selected))
    weights = np.full((len(selected) + 1,) * 2, np.nan)
    weights[matrix_index[follower], matrix_index[followee]] = result.fit.edges[:, 0]
    weights[matrix_index, matrix_index] = result.fit.own[:, 0]
    image = ax.imshow(weights[:-1, :-1], cmap="RdBu", vmin=-1, vmax=1, interpolation="nearest")
    ax.set_facecolor("#DDDDDD")
    ax.figure.colorbar(image, ax=ax, label="weight (gray: not followed)")
    ticks = np.arange(0, len(selected), 1 if len(selected) <= _MAX_NAMED_USERS else len(selected) // 15)
    names = [_format_user_name(result.panel.users[selected[i]]) for i in ticks]
    ax.set_xticks(ticks, names, rotation=90, fontsize=6)
    ax.set_yticks(ticks, names, fontsize=6)
    ax.set(xlabel="influencer", ylabel="follower")
    if user_count > len(selected):
        ax.set_title(f"The {len(selected)} most followed of {user_count} users")
