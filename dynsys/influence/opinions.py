"""Measurement of one opinion per user and time window from posts."""

import os
import re
from collections.abc import Sequence
from itertools import compress
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas
from scipy import sparse

from dynsys.influence import reduction, sources
from dynsys.influence.embedding import Embedder, EncodeFunction
from dynsys.influence.encoder import DEFAULT_MODEL
from dynsys.influence.opinions_result import Example, Opinions, Stage
from dynsys.influence.panel import Array, OpinionPanel, get_fill_indices
from dynsys.influence.times import TimeFormat, assign_windows, read_times
from dynsys.support.errors import ArgumentName, InputError, make_name_error
from dynsys.support.validation import validate_integer

REDUCTIONS = ("pca", "umap", "axis")
_EXAMPLE_COUNT = 5  # posts at each end of the axis
_EXTREME_CELL_COUNT = 25  # window means at each end of the axis, from whose posts the examples are chosen
_VECTOR_CHUNK_SIZE = 4096  # precomputed vectors in memory at a time


def measure_opinions(
    posts: sources.TableSource,
    *,
    keywords: str | Sequence[str] = (),
    window: str = "10 days",
    min_posts: int = 2,
    active: float = 6 / 7,
    model: str | os.PathLike[str] | EncodeFunction = DEFAULT_MODEL,
    fast: bool = False,
    cache: str | os.PathLike[str] | None = None,
    vectors: Any = None,
    reduce: str | None = None,
    low: str | Sequence[str] = (),
    high: str | Sequence[str] = (),
    timezone: str | None = None,
    time_format: str | None = None,
    seed: int = 0,
) -> Opinions:
    """Measure one opinion per user and time window from a table of posts.

    The posts are filtered, embedded, averaged by user and window, and reduced to one dimension. A window without posts
    takes the user's last observed value, or the first if there is no earlier one.

    Parameters
    ----------
    posts : str, path-like or DataFrame
        A table (CSV, JSON Lines or Parquet) with the columns user, time and text.
    keywords : str or sequence of str, default ()
        Keep only the posts in which a word begins with one of these, in any letter case. By default, keep all.
    window : str, default "10 days"
        The window length, as a number of hours, days, weeks, months, quarters or years.
    min_posts : int, default 2
        The number of posts that makes a user active in a window.
    active : float, default 6/7
        Keep only the users who are active in at least this fraction of the windows.
    model : str, path-like or callable, default "sentence-transformers/all-mpnet-base-v2"
        A Hugging Face model name, a model directory, or a function from a list of texts to their vectors.
    fast : bool, default False
        Whether to run the model quantized to 8 bits, on the CPU.
    cache : str or path-like, optional
        The directory of the vector cache. The default is `dynsys` in `$XDG_CACHE_HOME` or `~/.cache`.
    vectors : array_like, str or path-like, optional
        Precomputed vectors, as an array or a .npy file with one row per post, to use in place of `model`.
    reduce : {"pca", "umap", "axis"}, optional
        The reduction to one dimension. The default is "axis" if `low` and `high` are given, and otherwise "pca".
    low, high : str or sequence of str, default ()
        Statements whose mean vectors define the opinions -1 and 1.
    timezone : str, optional
        The IANA time zone of the window boundaries and of times without an offset. The default is UTC.
    time_format : str, optional
        The `strptime` format of the times. By default, it is detected if it is unambiguous.
    seed : int, default 0
        The seed of UMAP.

    Returns
    -------
    Opinions
        The opinions, the count of posts and users after each filter, and example posts from both ends of the axis.

    Raises
    ------
    InputError
        If the table or an option is invalid, no post passes the filters, or the model or a required optional dependency
        cannot be loaded.

    Examples
    --------
    This model embeds a text as the number that it contains, so nothing is downloaded.

    >>> import dynsys
    >>> import pandas
    >>> posts = pandas.DataFrame({"user": ["ann", "ann", "bob"], "time": "2024-01-01", "text": ["6", "9", "0"]})
    >>> opinions = dynsys.measure_opinions(
    ...     posts, model=lambda texts: [[float(text)] for text in texts], low="0", high="10", min_posts=1
    ... )
    >>> opinions.to_frame()["opinion"].round(3).tolist()  # the means 7.5 and 0, mapped from [0, 10] to [-1, 1]
    [0.5, -1.0]
    """
    keywords, low, high = ([value] if isinstance(value, str) else list(value) for value in (keywords, low, high))
    reduce = reduce or ("axis" if low or high else "pca")
    _check_options(reduce, low, high, min_posts, active, seed)
    text_column = sources.TEXT_COLUMN._replace(is_required=vectors is None or bool(keywords))
    rows = sources.read_source(posts, (sources.USER_COLUMN, sources.TIME_COLUMN, text_column), "The table of posts")
    texts = rows.frame.get("text", pandas.Series("", rows.frame.index))
    post_users, names = sources.factorize_names(rows, "user")
    times = read_times(rows, TimeFormat(timezone, time_format))
    stages = []

    def record_stage(step: str, is_selected: Array) -> Array:
        stages.append(Stage(step, int(is_selected.sum()), len(np.unique(post_users[is_selected]))))
        if not is_selected.any():
            raise InputError(f"No post is left after the step '{step}'.")
        return is_selected

    is_selected = record_stage("read", np.ones(len(post_users), bool))
    if vectors is None:
        is_selected = record_stage("has text", (texts != "").to_numpy())
    if keywords:
        is_selected = record_stage("has a keyword", is_selected & _match_keywords(texts, keywords))
    post_windows, windows = assign_windows(times, window, is_selected)
    is_active = _find_active_users(
        post_users[is_selected], post_windows[is_selected], len(names), windows, min_posts, active
    )
    is_selected = record_stage("by an active user", is_selected & is_active[post_users])
    selected_rows = np.flatnonzero(is_selected)
    users = tuple(compress(names, is_active))
    # A cell is a pair of an active user and a window, as a flat index.
    flat_indices = (np.cumsum(is_active) - 1)[post_users[selected_rows]] * len(windows) + post_windows[selected_rows]
    cells, post_cells, cell_sizes = np.unique(flat_indices, return_inverse=True, return_counts=True)

    embedder = Embedder(model, fast, cache)
    precomputed = None if vectors is None else _load_vectors(vectors, len(post_users))
    if reduce == "umap":
        reduction.check_umap_size(len(cells))  # before the slow embedding step
    semantic_axis = reduction.compute_semantic_axis(embedder(low), embedder(high)) if reduce == "axis" else None
    centered = _sum_cell_vectors(post_cells, texts.iloc[selected_rows], selected_rows, embedder, precomputed)
    centered /= cell_sizes[:, None]  # in place, since this is by far the largest array
    umap_values = reduction.reduce_with_umap(centered, seed) if reduce == "umap" else None
    mean = centered.mean(axis=0)
    centered -= mean
    axes = reduction.compute_principal_axes(centered)
    if umap_values is not None:
        coordinate, axis = umap_values, centered.T @ (umap_values - umap_values.mean())  # axis only ranks examples
    elif semantic_axis is not None:
        origin, axis = semantic_axis
        if len(axis) != len(mean):
            raise InputError("The vectors and the model that embeds the statements differ in dimension.")
        coordinate = centered @ axis + (mean - origin) @ axis
    else:
        coordinate, axis = centered @ axes[:, 0], axes[:, 0]

    examples = []
    for end, sign in (("low", -1), ("high", 1)) if "text" in rows.frame else ():
        extreme_rows = selected_rows[np.isin(post_cells, np.argsort(-sign * coordinate)[:_EXTREME_CELL_COUNT])]
        extreme_rows = extreme_rows[~texts.iloc[extreme_rows].duplicated().to_numpy()]
        extremes = embedder(texts.iloc[extreme_rows].tolist()) if precomputed is None else precomputed[extreme_rows]
        for row in extreme_rows[np.argsort(-sign * (extremes @ axis))[:_EXAMPLE_COUNT]]:
            examples.append(Example(end, names[post_users[row]], windows[post_windows[row]], texts.iloc[row]))

    counts = np.zeros((len(users), len(windows)), int)
    counts.flat[cells] = cell_sizes
    # Each user and window takes the values of its own cell, or of the cell that fills the gap.
    cell_indices = np.searchsorted(cells, np.arange(counts.size)).reshape(counts.shape)
    cell_indices = np.take_along_axis(cell_indices, get_fill_indices(counts > 0), axis=1)
    is_in_range = (post_windows >= 0) & (post_windows < len(windows))
    return Opinions(
        OpinionPanel(users, windows, coordinate[cell_indices], counts > 0),
        counts,
        np.bincount(post_windows[is_active[post_users] & is_in_range], minlength=len(windows)),
        (centered @ axes)[cell_indices],
        reduce,
        tuple(stages),
        tuple(examples),
    )


def _check_options(reduce: str, low: list[str], high: list[str], min_posts: int, active: float, seed: int) -> None:
    """Raise InputError if an option of `measure_opinions` is invalid or conflicts with another."""
    if reduce not in REDUCTIONS:
        raise make_name_error("reduction", reduce, REDUCTIONS)
    if not bool(low) == bool(high) == (reduce == "axis"):
        arguments = (ArgumentName("low"), " and ", ArgumentName("high"), ", and no other ", ArgumentName("reduce"))
        raise InputError("An axis needs statements for both ", *arguments, ".")
    validate_integer(min_posts, "min_posts", 1)
    validate_integer(seed, "seed", 0)
    if not (isinstance(active, Real) and 0 <= float(active) <= 1):
        raise InputError(ArgumentName("active"), f" must be a fraction from 0 to 1, not {active!r}.")


def _match_keywords(texts: Any, keywords: list[str]) -> Array:
    """Return the mask of the `texts` in which a word begins with one of `keywords`, in any letter case.

    Scripts without letter case do not separate words, so their keywords match anywhere.
    """
    words = [normalize("NFC", word.strip()) for word in keywords]
    if not all(words):
        raise InputError("A keyword is empty.")
    word_prefixes = [text for text in words if text[0].isascii() or text[0].lower() != text[0].upper()]
    alternatives = [re.escape(text) for text in words if text not in word_prefixes]
    if word_prefixes:
        alternatives.append(rf"(?<!\w)(?:{'|'.join(map(re.escape, word_prefixes))})")
    pattern = re.compile("|".join(alternatives), re.IGNORECASE)
    codes, distinct = texts.factorize()  # reposts are common
    has_match = np.array([bool(pattern.search(normalize("NFC", text))) for text in distinct.tolist()])
    return np.asarray(has_match[codes])


def _find_active_users(
    post_users: Array, post_windows: Array, user_count: int, windows: Sequence[str], min_posts: int, min_fraction: float
) -> Array:
    """Return the mask of the users with `min_posts` posts in at least `min_fraction` of the `windows`."""
    cells, post_counts = np.unique(post_users * len(windows) + post_windows, return_counts=True)
    active_window_counts = np.bincount(cells[post_counts >= min_posts] // len(windows), minlength=user_count)
    required_count = int(np.ceil(min_fraction * len(windows) - 1e-9))  # rounding error must not add a window
    if active_window_counts.max() < required_count:
        raise InputError(
            f"No user has {min_posts} or more posts in {required_count} of the {len(windows)} windows from "
            f"{windows[0]} to {windows[-1]}; the maximum is {active_window_counts.max()}. Choose a longer ",
            *(ArgumentName("window"), ", or a lower ", ArgumentName("active"), " or ", ArgumentName("min_posts"), "."),
        )
    return (active_window_counts >= required_count) & (np.bincount(post_users, minlength=user_count) > 0)


def _load_vectors(vectors: Any, post_count: int) -> Array:
    """Return `vectors` as a validated array with `post_count` rows. A .npy file is memory-mapped."""
    try:
        if isinstance(vectors, str | os.PathLike):
            vectors = np.lib.format.open_memmap(vectors, "r")
        array = np.asarray(vectors.tolist() if isinstance(vectors, pandas.Series) else vectors)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"The vectors must be an array, or a .npy file of one: {error}") from None
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2 or len(array) != post_count or array.dtype.kind not in "fiu" or not array.size:
        raise InputError(f"The vectors must be {post_count} rows of numbers, not of shape {array.shape}.")
    if not np.isfinite([array.min(), array.max()]).all():
        raise InputError("The vectors contain numbers that are not finite.")
    return array


def _sum_cell_vectors(
    post_cells: Array, texts: Any, rows: Array, embedder: Embedder, precomputed: Array | None
) -> Array:
    """Sum the posts' vectors by `post_cells`, in chunks so that not all vectors are in memory at once.

    The vectors are `precomputed[rows]`, or the embeddings of `texts` if `precomputed` is None.
    """
    if precomputed is None:
        vector_indices, distinct = pandas.factorize(texts)
        chunks: Any = embedder.embed_chunks(distinct.tolist())
    else:
        vector_indices = np.arange(len(rows))
        starts = range(0, len(rows), _VECTOR_CHUNK_SIZE)
        chunks = ((start, precomputed[rows[start : start + _VECTOR_CHUNK_SIZE]]) for start in starts)
    incidence = sparse.csc_array((np.ones(len(post_cells)), (post_cells, vector_indices)))
    sums = np.zeros(0)
    for start, vectors in chunks:
        if start == 0:
            sums = np.zeros((incidence.shape[0], vectors.shape[1]))
        chunk_incidence = incidence[:, start : start + len(vectors)]
        chunk_cells = np.unique(chunk_incidence.indices)
        sums[chunk_cells] += chunk_incidence[chunk_cells] @ vectors
    return sums
