"""Parameter sliders, shown one page at a time."""

import math
from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure
from matplotlib.widgets import Slider

from figures import style, text
from figures.explorer.ranges import round_to_resolution
from figures.explorer.scene import Scene

_COLUMN_COUNT, _PAGE_SIZE = 3, 12  # in sliders
_TOP, _ROW_HEIGHT = 0.225, 0.038  # fractions of the figure's height
_MAX_NAME_LENGTH = 14


class ParameterSliders(dict[str, Slider]):
    """The sliders of the current page, by parameter name. Moving one calls `on_change(name, value)`."""

    def __init__(self, figure: Figure, scene: Scene, on_change: Callable[[str, float], None]) -> None:
        self._figure, self._scene, self._on_change = figure, scene, on_change
        self.page_count = math.ceil(len(scene.slider_ranges) / _PAGE_SIZE)
        self.show_page(0)

    def show_page(self, page_index: int) -> None:
        """Replace the sliders with those of page `page_index`."""
        for slider in self.values():
            slider.disconnect_events()
            slider.ax.remove()
        self.clear()
        self.page_index = page_index
        for index, name in enumerate(list(self._scene.slider_ranges)[page_index * _PAGE_SIZE :][:_PAGE_SIZE]):
            row, column = divmod(index, _COLUMN_COUNT)
            rectangle = (0.08 + 0.32 * column, _TOP - (row + 1) * _ROW_HEIGHT, 0.17, 0.028)
            label = name if len(name) <= _MAX_NAME_LENGTH else f"{name[:8]}...{name[-4:]}"
            slider = self[name] = Slider(
                self._figure.add_axes(rectangle),
                label,
                *self._scene.slider_ranges[name],
                valinit=self._scene.initial_model.parameters[name],
                valfmt="%g",
                initcolor=style.BLACK,
            )
            for artist in (slider.label, slider.valtext):
                artist.set(parse_math=False, usetex=False)
            slider.ax.set_navigate(False)
            slider.ax.set_axis_off()
            slider.drawon = False
            slider.on_changed(partial(self._handle_change, name))
        self.sync_with_model()

    def _handle_change(self, name: str, value: float) -> None:
        """Pass the rounded `value` of slider `name` to the callback."""
        self._on_change(name, round_to_resolution(value, *self._scene.slider_ranges[name]))

    def sync_with_model(self) -> None:
        """Show the model's parameter values without triggering callbacks. Dependent parameters are gray."""
        model = self._scene.model
        dependent = model.ties
        for name, slider in self.items():
            value = model.parameters[name]
            slider.eventson = False
            slider.set_val(min(max(value, slider.valmin), slider.valmax))
            slider.eventson = True
            slider.valtext.set_text(text.format_number(value, 6) + (" (dep.)" if name in dependent else ""))
            slider.poly.set_facecolor(style.GRAY if name in dependent else style.BLUE)
