"""The explorer's figure and its event handlers."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backend_bases import MouseButton, RendererBase
from matplotlib.figure import Figure
from matplotlib.widgets import Button

from dynsys.support.errors import InputError
from figures import style
from figures.explorer import drawing
from figures.explorer.blit_cache import BlitCache
from figures.explorer.export import export_scene
from figures.explorer.interactive_axes import InteractiveAxes
from figures.explorer.ranges import round_to_resolution
from figures.explorer.scene import Scene
from figures.explorer.sliders import ParameterSliders
from figures.placement import PreDrawHook

logger = logging.getLogger(__name__)

WINDOW_SIZE = (12.5, 7.6)  # inches
_AXES_BOTTOM, _AXES_HEIGHT, _AXES_WIDTH = 0.385, 0.48, 0.41  # of a panel, in figure coordinates
_HINT = "Click on the left to set the parameter, and in the portrait to start a trajectory."


class Explorer:
    """The panels, sliders and buttons of the interactive figure that `figures.explore` opens.

    Events only modify the scene. Its results are computed just before the figure is drawn, so that all events
    between two draws cost one computation.

    Parameters
    ----------
    scene : figures.explorer.Scene
        The model and the analyses to show.
    figure : matplotlib.figure.Figure
        An empty figure to draw in.
    out : str or os.PathLike, default "out"
        The directory in which `save` creates its subdirectories.

    Attributes
    ----------
    scene : figures.explorer.Scene
        The current `model`, its `overview` (the diagram or regime map) and its `portrait`.
    figure : matplotlib.figure.Figure
        The figure.
    overview_axes : matplotlib.axes.Axes or None
        The panel of the diagram or regime map, or None if no parameter varies.
    portrait_axes : matplotlib.axes.Axes
        The panel of the phase portrait.
    status_text : matplotlib.text.Text
        The status line, which shows hints and errors.
    sliders : dict of str to matplotlib.widgets.Slider
        The sliders of the current page, by parameter name.
    buttons : dict of str to matplotlib.widgets.Button
        The buttons, by label.

    Examples
    --------
    There are three equilibria between the folds at a = -0.3849 and a = 0.3849, and one outside.

    >>> import dynsys
    >>> from matplotlib.figure import Figure
    >>> from figures.explorer import Explorer, Scene
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> explorer = Explorer(Scene(model, {"a": (-1, 1)}), Figure())
    >>> len(explorer.scene.portrait.equilibria)
    3
    >>> explorer.set(a=0.5)
    >>> len(explorer.scene.portrait.equilibria)
    1
    """

    def __init__(self, scene: Scene, figure: Figure, out: str | os.PathLike[str] = "out") -> None:
        self.scene, self.figure, self._output_directory = scene, figure, out
        figure.set_layout_engine("none")
        self.overview_axes = self._add_axes(0.065) if scene.varied_ranges else None
        self.portrait_axes = self._add_axes(0.565 if scene.varied_ranges else 0.3)
        self._hint = _HINT if scene.varied_ranges else "Click in the portrait to start a trajectory."
        self.status_text = figure.text(0.42, 0.032, self._hint, va="center", fontsize="small", wrap=True)
        self.status_text.set(parse_math=False, usetex=False, color=style.BLACK)
        self.sliders = ParameterSliders(figure, scene, lambda name, value: self.set(**{name: value}))
        self.buttons: dict[str, Button] = {}
        self._add_button("Save", self._handle_save)
        self._add_button("Clear", scene.clear_initial_states)
        self._add_button("Reset", self._reset_scene)
        if self.sliders.page_count > 1:
            self._add_button("More", self._show_next_page)
        self._drawn_results: dict[InteractiveAxes, object] = {}
        self._marker: Artist | None = None
        self._blit_cache = BlitCache(figure)
        # The figure holds this artist, and so keeps the widgets alive.
        figure.add_artist(PreDrawHook(self._refresh_figure))
        figure.canvas.mpl_connect("button_press_event", self._handle_click)

    def __repr__(self) -> str:
        return f"Explorer of {self.scene.model.name}"

    def set(self, /, **values: float) -> None:
        """Set parameters, as moving their sliders does, and request a redraw.

        An invalid name or value changes nothing, and its error is shown in the status line instead of being raised.

        Parameters
        ----------
        **values : float
            The new values, by parameter name. A dependent parameter that is set becomes independent.
        """
        self._run_action(partial(self._set_parameters, values))

    def save(self) -> Path:
        """Write the figure, the model and the command that reproduces the figure to a new directory.

        Returns
        -------
        pathlib.Path
            The directory, which is named explore-N and lies in `out`.

        Raises
        ------
        InputError
            If the directory or its files cannot be written.
        """
        return export_scene(self.scene, self._output_directory)

    def _add_axes(self, left: float) -> InteractiveAxes:
        """Add and return a panel whose left edge is at `left`, in figure coordinates."""
        panel = InteractiveAxes(self.figure, (left, _AXES_BOTTOM, _AXES_WIDTH, _AXES_HEIGHT), facecolor="none")
        self.figure.add_axes(panel)
        return panel

    def _add_button(self, name: str, action: Callable[[], str | None]) -> None:
        """Add a button labeled `name` that runs `action`."""
        ax = self.figure.add_axes((0.03 + 0.093 * len(self.buttons), 0.012, 0.085, 0.042))
        self.buttons[name] = Button(ax, name, color="0.92", hovercolor="0.92")
        self.buttons[name].on_clicked(lambda event: self._run_action(action))

    def _run_action(self, action: Callable[[], str | None]) -> None:
        """Run `action`, show its message or `InputError` in the status line, and request a redraw."""
        try:
            self.status_text.set(text=action() or self._hint, color=style.BLACK)
        except InputError as error:
            self.status_text.set(text=str(error), color=style.RED)
        self.sliders.sync_with_model()
        self._blit_cache.request_redraw()

    def _set_parameters(self, values: dict[str, float]) -> str | None:
        """Set the parameters in `values`; return a status message if a dependent one became independent."""
        detached = [name for name in values if name in self.scene.model.ties]
        self.scene.set_parameters(values)
        return f"No longer dependent: {', '.join(detached)}. Reset restores the dependency." if detached else None

    def _reset_scene(self) -> None:
        """Restore the initial parameters and axis limits."""
        self.scene.reset_parameters()
        for panel in self._drawn_results:
            panel.reset_view()

    def _handle_save(self) -> str:
        """Export the scene, and return the status message."""
        message = f"Saved the figure and its command in {self.save()}"
        logger.info("%s", message)
        return message

    def _show_next_page(self) -> str:
        """Show the next page of sliders, and return the status message."""
        self.sliders.show_page((self.sliders.page_index + 1) % self.sliders.page_count)
        return f"Parameters: page {self.sliders.page_index + 1} of {self.sliders.page_count}."

    def _handle_click(self, event: Any) -> None:
        """Set the varied parameters on a left click in the overview, or add a trajectory on one in the portrait."""
        ax, scene = event.inaxes, self.scene
        if ax is None or event.button != MouseButton.LEFT or self.figure.canvas.widgetlock.locked():
            return  # the toolbar holds the lock while it zooms or pans
        x, y = (
            round_to_resolution(value, *sorted(limits))
            for value, limits in ((event.xdata, ax.get_xlim()), (event.ydata, ax.get_ylim()))
        )
        if ax is self.overview_axes:
            self.set(**dict(zip(scene.varied_ranges, (x, y), strict=False)))
        elif ax is self.portrait_axes:
            self._run_action(partial(scene.add_initial_state, dict(zip(scene.axes or (), (x, y), strict=False))))

    def _refresh_figure(self, renderer: RendererBase) -> None:
        """Compute outdated results, update the panels and draw their cached decorations, before each draw."""
        if self.overview_axes:
            if self._marker:
                self._marker.remove()
            self._update_axes(self.overview_axes, self.scene.overview, drawing.draw_overview)
            self._marker = drawing.mark_parameters(self.overview_axes, self.scene)
        self._update_axes(self.portrait_axes, self.scene.portrait, drawing.draw_portrait)
        if self.scene.warning and self.status_text.get_text() == self._hint:
            self.status_text.set(text=self.scene.warning, color=style.RED)
        decorations = [artist for panel in self._drawn_results for artist in panel.decorations]
        self._blit_cache.draw_background(renderer, decorations, [panel.cache_key for panel in self._drawn_results])

    def _update_axes(self, panel: InteractiveAxes, result: object, draw: Callable[..., None]) -> None:
        """Redraw `panel` with `draw`, unless it already shows `result`."""
        if self._drawn_results.get(panel) is not result:
            panel.redraw_data(partial(draw, scene=self.scene))
            self._drawn_results[panel] = result
