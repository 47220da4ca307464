"""Regimes as colored bands behind a diagram, with their labels above the axes."""

import re
import textwrap
from collections.abc import Sequence
from functools import partial
from string import ascii_uppercase

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import Patch
from matplotlib.text import Annotation

from dynsys.results.branch import Regime
from figures import style
from figures.placement import PreDrawHook, get_text_bbox, separate_positions

_NAME_WIDTH, _MAX_NAME_LINES = 15, 3  # characters per line, and lines, of a regime's name
_MAX_TOTAL_CHARACTERS = 80
_LABEL_OFFSET, _PADDING = 9.0, 9.0  # above the axes and between labels, in points


def get_band_colors(regimes: Sequence[Regime]) -> list[str]:
    """Return a color for each of `regimes`: one per distinct label, and gray where nothing is stable."""
    names = list(dict.fromkeys(regime.label for regime in regimes if regime.stable))
    palette = style.BAND_COLORS
    return [
        palette[names.index(regime.label) % len(palette)] if regime.stable else style.LIGHT_GRAY for regime in regimes
    ]


def draw_bands(ax: Axes, regimes: Sequence[Regime], colors: Sequence[str]) -> list[Artist]:
    """Shade and label `regimes`, and return legend handles if the labels do not fit above the axes.

    Letters then replace the labels above the bands.
    """
    fills = [style.tint_color(color, 0.25 if color == style.YELLOW else 0.16) for color in colors]
    for regime, fill in zip(regimes, fills, strict=True):
        ax.axvspan(regime.low, regime.high, facecolor=fill, edgecolor="white", lw=0.6, zorder=0)
    names = [_wrap_label(regime.label) for regime in regimes]
    character_count = sum(max(map(len, lines), default=0) + 2 for lines in names)
    if character_count <= _MAX_TOTAL_CHARACTERS and all(len(lines) <= _MAX_NAME_LINES for lines in names):
        _add_band_labels(ax, regimes, ["\n".join(lines) for lines in names])
        return []
    fill_by_label = {regime.label: fill for regime, fill in zip(regimes, fills, strict=True)}
    entries = list(fill_by_label)
    if len(regimes) <= len(ascii_uppercase):  # more regimes are identified by color alone
        _add_band_labels(ax, regimes, [ascii_uppercase[entries.index(regime.label)] for regime in regimes])
        entries = [f"{letter}: {name}" for letter, name in zip(ascii_uppercase, entries, strict=False)]
    return [
        Patch(facecolor=fill, label=textwrap.fill(entry, 32))
        for entry, fill in zip(entries, fill_by_label.values(), strict=True)
    ]


def _wrap_label(name: str) -> list[str]:
    """Split the regime name `name` into lines of about `_NAME_WIDTH` characters."""
    unbreakable = re.sub(r"(?<=\(\d) ", "\N{NO-BREAK SPACE}", name)  # as in "(2 states)"
    return textwrap.wrap(unbreakable, _NAME_WIDTH, break_long_words=False)


def _add_band_labels(ax: Axes, regimes: Sequence[Regime], names: Sequence[str]) -> None:
    """Write `names` above the bands of `regimes`, with leader lines."""
    if not regimes:
        return
    # Matplotlib lifts a title over the top label of child axes, so a blank label reserves the space.
    header = ax.inset_axes((0, 1, 1, 1e-6), frame_on=False, xticks=[], yticks=[])
    header.xaxis.set_label_position("top")
    blank = "\n".join(" " * (1 + max(name.count("\n") for name in names)))
    header.set_xlabel(blank, fontsize="small", labelpad=_LABEL_OFFSET + 1, usetex=False)
    labels = [
        header.annotate(
            name,
            ((regime.low + regime.high) / 2, 1),
            xytext=(0, _LABEL_OFFSET),
            xycoords=ax.get_xaxis_transform(),
            textcoords="offset points",
            ha="center",
            va="bottom",
            fontsize="small",
            linespacing=1.1,
            arrowprops={
                "arrowstyle": "-",
                "color": style.GRAY,
                "lw": 0.6,
                "relpos": (0.5, 0),
                "patchA": None,
                "shrinkA": 1.5,
                "shrinkB": 0,
            },
            usetex=False,
            parse_math=False,
        )
        for regime, name in zip(regimes, names, strict=True)
    ]
    header.add_artist(PreDrawHook(partial(_arrange_labels, ax, labels)))


def _arrange_labels(ax: Axes, labels: Sequence[Annotation], renderer: RendererBase) -> None:
    """Shift `labels` horizontally so that none overlap, and scale their font down if `ax` is too narrow."""
    pixels_per_point = ax.figure.dpi / 72
    anchors = ax.get_xaxis_transform().transform([label.xy for label in labels])[:, 0]
    for label, anchor in zip(labels, anchors, strict=True):
        label.set_visible(ax.bbox.containsx(anchor))  # the user may have zoomed in
        label.set_fontsize("small")
    visible = [index for index in np.argsort(anchors) if labels[index].get_visible()]
    if not visible:
        return
    widths = np.array([get_text_bbox(labels[i], renderer).width + _PADDING * pixels_per_point for i in visible])
    scale = min(1.0, ax.bbox.width / widths.sum())
    centers = separate_positions(anchors[visible], scale * widths, ax.bbox.x0, ax.bbox.x1)
    for index, center in zip(visible, centers, strict=True):
        labels[index].set_fontsize(scale * float(labels[index].get_fontsize()))
        labels[index].xyann = ((center - anchors[index]) / pixels_per_point, _LABEL_OFFSET)
