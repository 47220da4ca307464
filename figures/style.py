"""Colors, line styles and the Matplotlib settings for saved figures."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

# Okabe and Ito's palette, which stays distinct under the common kinds of color blindness.
BLUE, RED, GREEN, VIOLET = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY_BLUE, YELLOW = "#E69F00", "#56B4E9", "#F0E442"
BLACK, GRAY, LIGHT_GRAY = "#222222", "#777777", "#B8B8B8"

LINE_COLORS = (RED, BLUE, GREEN, VIOLET, ORANGE, SKY_BLUE, BLACK)
BAND_COLORS = (SKY_BLUE, YELLOW, VIOLET, GREEN, ORANGE, BLUE, RED)
EXTRA_COLORS = ("#882255", "#999933", "#44AA99", "#332288", "#8C510A")  # for more regimes than BAND_COLORS
SPECIAL_POINT_STYLE: dict[str, Any] = {
    "linestyle": "none",
    "markersize": 4.5,
    "markerfacecolor": "white",
    "markeredgecolor": BLACK,
    "zorder": 5,
}
DASHED = (0, (3.5, 2.0))
FIGURE_SIZE = (7.2, 4.6)  # inches


def get_line_color(index: int) -> str:
    """Return the line color at `index`; the palette repeats."""
    return LINE_COLORS[index % len(LINE_COLORS)]


def make_handle(**properties: Any) -> Artist:
    """Return a legend handle: a line with `properties` and no data."""
    return Line2D([], [], **properties)


def tint_color(color: str, strength: float) -> str:
    """Mix `color` with white, from `strength` 0 (white) to 1. The result is opaque, as some publishers require."""
    red, green, blue = (1 - strength * (1 - channel) for channel in to_rgb(color))
    return to_hex((red, green, blue))


def use_print_style(font_size: float = 11) -> AbstractContextManager[None]:
    """Return a context that ignores the user's Matplotlib settings and uses only Matplotlib's bundled fonts."""
    settings = {
        "font.family": ["STIXGeneral", "DejaVu Sans"],
        "font.size": font_size,
        "mathtext.fontset": "stix",
        "axes.linewidth": 0.6,
        "axes.titlesize": "medium",
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
    }
    return matplotlib.style.context(settings, after_reset=True)
