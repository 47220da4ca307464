"""Launching of the explorer in a window or a notebook."""

import os
import re
from typing import Any

from matplotlib.figure import Figure

from dynsys.model import Model
from dynsys.numeric.state_arrays import NamedBox
from dynsys.support.errors import InputError
from figures.explorer.scene import Scene
from figures.explorer.window import WINDOW_SIZE, Explorer

_NOTEBOOK_DPI = 76  # 950 pixels across, which fits a notebook cell on a laptop


def explore(
    model: Model, vary: NamedBox | None = None, *, out: str | os.PathLike[str] = "out", **options: Any
) -> Explorer:
    """Open a window with parameter sliders, a bifurcation diagram or regime map, and the phase portrait.

    In a script, the call returns when the window is closed. In Jupyter, it needs ipympl and ``%matplotlib widget``.

    Parameters
    ----------
    model : Model
        The model, at the sliders' initial values.
    vary : mapping of str to (float, float), optional
        The range of one parameter for a diagram, or of two for a regime map. By default, the first parameter
        whose diagram has a special point is varied.
    out : str or os.PathLike, default "out"
        The directory in which the Save button creates its subdirectories.
    **options
        `cycles` (bool, default False) adds periodic orbits to both panels. `ranges` maps parameter names to the
        (low, high) limits of their sliders. `axes`, `starts` and `duration` are those of `dynsys.phase_portrait`.

    Returns
    -------
    Explorer
        The explorer, whose `scene` holds the model and the results at the sliders' values.

    Raises
    ------
    InputError
        If Matplotlib's backend is not interactive, if an argument is invalid, if `cycles` is combined with two
        varied parameters, or if the initial analyses fail.

    Examples
    --------
    >>> import dynsys, figures
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> explorer = figures.explore(model, {"a": (-1, 1)})  # doctest: +SKIP
    """
    from matplotlib import pyplot

    figure = _create_interactive_figure()
    try:
        explorer = Explorer(Scene(model, vary, **options), figure, out)
    except BaseException:
        pyplot.close(figure)
        raise
    if figure.canvas.manager:
        figure.canvas.manager.set_window_title(f"dynsys: {model.name}")
    pyplot.show()
    return explorer


def _create_interactive_figure() -> Figure:
    """Return a new pyplot figure, or raise `InputError` if the backend is not interactive."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_webagg_core import FigureCanvasWebAggCore

    try:
        backend = pyplot.get_backend()
        dpi = _NOTEBOOK_DPI if re.search("widget|ipympl", backend) else None
        figure = pyplot.figure(figsize=WINDOW_SIZE, dpi=dpi)
    except ImportError as error:  # a backend was chosen that cannot run here
        raise InputError(f"Cannot open a window: {error}.") from None
    canvas = figure.canvas
    if canvas.required_interactive_framework or isinstance(canvas, FigureCanvasWebAggCore):
        return figure
    pyplot.close(figure)
    if "inline" in backend:
        raise InputError("In a notebook, install ipympl and run `%matplotlib widget` first.")
    raise InputError(
        f"There is no display to open a window on (Matplotlib's backend is '{backend}'). "
        "Over SSH, connect with `ssh -X`. If there is a screen, install Tk or PySide6. "
        "`dynsys explore --plot FILE` saves the figure without a window."
    )
