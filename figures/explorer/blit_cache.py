"""A pixel cache for ticks and legends, which take most of the drawing time and seldom change."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure


class BlitCache:
    """Blitting within an ordinary draw, so that the backend still coalesces redraw requests.

    The cached pixels are reused only after `request_redraw`. Any other draw may follow a change that the explorer
    cannot detect, and so renders them again.
    """

    def __init__(self, figure: Figure) -> None:
        self._figure, self._is_reusable = figure, False
        self._pixels: Any = None
        self._cache_key: object = None

    def request_redraw(self) -> None:
        """Schedule a draw that may reuse the cached pixels."""
        self._is_reusable = True
        self._figure.canvas.draw_idle()

    def draw_background(self, renderer: Any, artists: Sequence[Artist], cache_key: object) -> None:
        """Draw `artists`, or restore their cached pixels. This must precede the drawing of all other artists.

        `cache_key` must change whenever the appearance of `artists` does.
        """
        may_reuse, self._is_reusable = self._is_reusable, False
        canvas = self._figure.canvas
        is_on_screen = hasattr(renderer, "copy_from_bbox") and not canvas.is_saving()
        for artist in artists:
            artist.set_animated(is_on_screen)  # Matplotlib does not draw animated artists
        if not is_on_screen:
            return
        cache_key = (cache_key, self._figure.bbox.bounds, self._figure.dpi)
        if may_reuse and cache_key == self._cache_key:
            renderer.restore_region(self._pixels)
            return
        for artist in artists:
            artist.draw(renderer)
        self._pixels, self._cache_key = renderer.copy_from_bbox(self._figure.bbox), cache_key
