"""Saving of figures to files."""

import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dynsys.results.base import Result
from dynsys.support.atomic_write import write_atomically
from figures.plotting import plot
from figures.rendering import get_image_format, render_figure
from figures.style import FIGURE_SIZE, use_print_style


def save(picture: Figure | Axes | Result, path: str | os.PathLike[str], **options: Any) -> Path:
    """Save a figure, or the plot of a result, as PDF, PNG or SVG.

    A result is drawn in a fixed style, without pyplot or a display. The file is replaced atomically.

    Parameters
    ----------
    picture : matplotlib.figure.Figure, matplotlib.axes.Axes or Result
        What to save. For axes, their whole figure is saved.
    path : str or os.PathLike
        The file to write, with the suffix .pdf, .png (300 dpi) or .svg. Missing directories are created.
    **options
        The `states` and `show` arguments of `plot`. They apply only if `picture` is a result.

    Returns
    -------
    pathlib.Path
        The path of the file.

    Raises
    ------
    InputError
        If `path` has another suffix or cannot be written, or if `plot` rejects `picture` or `options`.

    Examples
    --------
    >>> import dynsys, figures
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> figures.save(dynsys.find_equilibria(model), "equilibria.pdf").read_bytes()[:4]
    b'%PDF'
    """
    image_format = get_image_format(path)
    if isinstance(picture, Figure | Axes):
        figure = picture.get_figure(root=True)
        assert figure is not None
        with write_atomically(path) as temporary:
            render_figure(figure, temporary, image_format)
        return Path(path)
    with use_print_style():
        axes = Figure(figsize=FIGURE_SIZE, layout="constrained").add_subplot()
        return save(plot(picture, axes, **options), path)
