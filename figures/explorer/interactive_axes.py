"""Axes that can be redrawn many times per second."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

_ARROWS_PER_AXIS = 20
_LEGEND_ROWS, _LEGEND_CHARACTERS = 4, 80  # height and width of the space below the axes
_STYLE_PROPERTIES = ("color", "facecolor", "linestyle", "linewidth", "marker", "markerfacecolor")


class InteractiveAxes(Axes):
    """Axes that keep their ticks and legend between draws, and replace streamlines with arrows."""

    _default_view: tuple[tuple[float, float], tuple[float, float]] | None = None
    _cached_legend: tuple[object, Legend] | None = None  # (labels and styles, legend)

    @property
    def decorations(self) -> list[Artist]:
        """The x axis, y axis and legend, which `BlitCache` draws."""
        return list(filter(None, [self.xaxis, self.yaxis, self.get_legend()]))

    @property
    def cache_key(self) -> object:
        """The values that determine the appearance of `decorations`, as far as the explorer changes them."""
        axis_settings = [(axis.get_scale(), axis.get_label_text()) for axis in (self.xaxis, self.yaxis)]
        return self.viewLim.bounds, axis_settings, self.get_legend()

    def redraw_data(self, draw: Callable[[Axes], None]) -> None:
        """Replace the data by calling `draw`. Unlike `clear`, this keeps the ticks and a zoomed view."""
        view = self.get_xlim(), self.get_ylim()
        is_zoomed = self._default_view not in (None, view)
        for artist in [*self.lines, *self.patches, *self.collections, *self.texts, *self.artists, *self.child_axes]:
            artist.remove()
        self.legend_ = None
        self.set_prop_cycle(None)
        self.relim()
        self.set_autoscale_on(True)
        draw(self)
        self._default_view = self.get_xlim(), self.get_ylim()
        xlim, ylim = view if is_zoomed else self._default_view
        self.set(xlim=xlim, ylim=ylim)

    def reset_view(self) -> None:
        """Restore the axis limits that the latest `redraw_data` computed."""
        if self._default_view:
            self.set(xlim=self._default_view[0], ylim=self._default_view[1])

    def streamplot(self, x: Any, y: Any, u: Any, v: Any, **properties: Any) -> Any:  # type: ignore[override]
        """Draw arrows of equal length in place of streamlines, which would dominate the drawing time."""
        step = max(len(x) // _ARROWS_PER_AXIS, 1)
        subsample = slice(step // 2, None, step)
        u, v = u[subsample, subsample], v[subsample, subsample]
        length = 1.6 * _ARROWS_PER_AXIS * np.ma.hypot(u / np.ptp(x), v / np.ptp(y))
        return self.quiver(
            x[subsample],
            y[subsample],
            u / length,
            v / length,
            angles="xy",
            scale_units="xy",
            scale=1,
            pivot="middle",
            width=0.002,
            headwidth=5,
            color=properties["color"],
            zorder=properties["zorder"],
        )

    def legend(self, handles: Any, labels: Any, **properties: Any) -> Any:  # type: ignore[override]
        """Set and return the legend, reusing the previous one if its labels and styles match; ignore `properties`."""
        cache_key = [labels, [_get_style(handle) for handle in handles]]
        if not self._cached_legend or self._cached_legend[0] != cache_key:
            self._cached_legend = cache_key, self._create_legend(handles, labels)
        self.legend_ = self._cached_legend[1]
        return self.legend_

    def _create_legend(self, handles: Any, labels: Any) -> Legend:
        """Create a legend in columns below the axes, where it hides no data and needs no search for a position."""
        labels = [label.replace("\n", " ") for label in labels]
        column_count = max(_LEGEND_CHARACTERS // (max(map(len, labels)) + 6), 2)
        fill_ratio = len(labels) / (_LEGEND_ROWS * column_count)
        return super().legend(
            handles,
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.11),
            ncols=column_count + (fill_ratio > 1),
            frameon=False,
            fontsize="small" if fill_ratio <= 1 else "x-small" if fill_ratio <= 2 else "xx-small",
            columnspacing=1.2,
            labelspacing=0.3,
        )


def _get_style(handle: Artist) -> list[str]:
    """Return the `_STYLE_PROPERTIES` of `handle` as strings, with "" for those that it lacks."""
    return [str(getattr(handle, f"get_{name}", str)()) for name in _STYLE_PROPERTIES]
