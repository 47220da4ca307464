"""Placement of labels so that they overlap neither curves nor each other.

Text extents are known only when a figure is drawn, so labels are placed then. They thus stay correct when the figure is
resized, zoomed or laid out again.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from figures import style

Floats = NDArray[np.float64]  # the import contracts forbid importing this alias from `continuation`

MAX_POINT_LABELS = 12  # more points are identified in the legend
_LABEL_DISTANCES = (5.0, 10.0, 17.0, 26.0, 38.0, 54.0)  # from a point to its label, in points
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MIN_LEADER_LENGTH = 10.0
# Penalties of a candidate position, in points of distance.
_CURVE_OVERLAP_COST, _TEXT_OVERLAP_COST, _OUTSIDE_AXES_COST, _CROSSING_COST = 80.0, 400.0, 1000.0, 12.0


class PreDrawHook(Artist):
    """An invisible artist that calls `callback` before the other artists of its parent are drawn."""

    zorder = -1

    def __init__(self, callback: Callable[[RendererBase], None]) -> None:
        super().__init__()
        self._callback = callback
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        """Call the callback with `renderer`."""
        self._callback(renderer)


def get_text_bbox(label: Text, renderer: RendererBase) -> Bbox:
    """Return the bounding box of the text of `label` in pixels, without an annotation's leader line."""
    if isinstance(label, Annotation):
        label.update_positions(renderer)
    return Text.get_window_extent(label, renderer)


def separate_positions(targets: Floats, widths: Floats, low: float, high: float) -> Floats:
    """Return the centers nearest to the sorted `targets` at which items of `widths` fit in [`low`, `high`]."""
    # After subtracting the widths of their predecessors, the positions must be nondecreasing:
    # an isotonic regression, solved by its max-min formula.
    packed = np.cumsum(widths) - widths / 2
    slack, count = targets - packed, len(targets)
    fitted = [
        max(min(slack[first : last + 1].mean() for last in range(i, count)) for first in range(i + 1))
        for i in range(count)
    ]
    centers: Floats = packed + np.clip(fitted, low, high - widths.sum())
    return centers


def add_point_labels(ax: Axes, points: Iterable[tuple[str, tuple[float, float]]]) -> None:
    """Annotate each (text, data coordinates) pair in `points`, at a position that is chosen on every draw."""
    labels = [
        ax.annotate(
            text,
            xy,
            xytext=(0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize="small",
            linespacing=1.2,
            arrowprops={"arrowstyle": "-", "color": style.BLACK, "lw": 0.5, "shrinkA": 0},
            zorder=4,
            in_layout=False,
            usetex=False,
        )
        for text, xy in points
    ]
    ax.add_artist(PreDrawHook(partial(_position_labels, ax, labels)))


def _position_labels(ax: Axes, labels: Sequence[Annotation], renderer: RendererBase) -> None:
    """Move each of `labels` to the nearest position around its anchor that is free of curves and other text."""
    pixels_per_point = ax.figure.dpi / 72
    curve_points = _sample_curves(ax, spacing=1.5 * pixels_per_point)
    occupied = [get_text_bbox(text, renderer) for text in ax.texts if text not in labels]
    for label in labels:
        anchor = ax.transData.transform(label.xy)
        half_size = np.array(get_text_bbox(label, renderer).size) / 2 + 1.5 * pixels_per_point
        nearby_points = curve_points[
            (np.abs(curve_points - anchor) < 2 * half_size + _LABEL_DISTANCES[-1] * pixels_per_point).all(axis=1)
        ]
        distances = np.repeat(_LABEL_DISTANCES, len(_DIRECTIONS))  # one candidate per distance and direction
        directions = np.tile(_DIRECTIONS, (len(_LABEL_DISTANCES), 1))
        center_offsets = half_size * directions / np.abs(directions).max(axis=1, keepdims=True)
        centers = anchor + pixels_per_point * distances[:, None] * directions + center_offsets
        costs = distances + _compute_box_costs(
            centers - half_size, centers + half_size, ax.bbox, nearby_points, occupied
        )
        crossings = _count_crossings(distances, directions, (nearby_points - anchor) / pixels_per_point)
        best = (costs + _CROSSING_COST * crossings * (distances >= _MIN_LEADER_LENGTH)).argmin()
        label.xyann = tuple((centers[best] - anchor) / pixels_per_point)
        if label.arrow_patch is not None:
            label.arrow_patch.set_visible(distances[best] >= _MIN_LEADER_LENGTH)
        occupied.append(Bbox([centers[best] - half_size, centers[best] + half_size]))


def _compute_box_costs(
    low: Floats, high: Floats, axes_bbox: Bbox, curve_points: Floats, occupied: Sequence[Bbox]
) -> Floats:
    """Return each box's penalty for covering `curve_points`, overlapping `occupied` or leaving `axes_bbox`.

    `low` and `high` are the corners of the boxes in pixels, with shape (n, 2).
    """
    (left, bottom), (right, top), (x, y) = low.T[..., None], high.T[..., None], curve_points.T
    covered = ((left < x) & (x < right) & (bottom < y) & (y < top)).sum(axis=1)
    overlaps = sum(((low <= box.max) & (box.min <= high)).all(axis=1) for box in occupied)
    inside = ((axes_bbox.min <= low) & (high <= axes_bbox.max)).all(axis=1)
    return np.asarray(
        _CURVE_OVERLAP_COST * (covered > 0) + covered + _TEXT_OVERLAP_COST * overlaps + _OUTSIDE_AXES_COST * ~inside
    )


def _count_crossings(lengths: Floats, directions: Floats, curve_points: Floats) -> Floats:
    """Estimate how many curves each leader line from the origin crosses. All lengths are in points."""
    parallel, perpendicular = directions @ curve_points.T, directions[:, ::-1] * [-1, 1] @ curve_points.T
    is_crossing = (parallel > 4) & (parallel < lengths[:, None]) & (np.abs(perpendicular) < 1.5)
    return np.asarray(is_crossing.sum(axis=1) / 2)


def _sample_curves(ax: Axes, spacing: float) -> Floats:
    """Return the markers of `ax` and points `spacing` apart on its lines, in pixels, with shape (n, 2)."""
    samples = [np.empty((0, 2))]
    for line in ax.lines:
        pixels = line.get_transform().transform(line.get_xydata())
        pixels = pixels[np.isfinite(pixels).all(axis=1)]
        if line.get_linestyle() != "None" and len(pixels) > 1:
            arclength = np.append(0, np.cumsum(np.hypot(*np.diff(pixels, axis=0).T)))
            uniform = np.linspace(0, arclength[-1], min(int(arclength[-1] / spacing) + 2, 5000))
            pixels = np.column_stack([np.interp(uniform, arclength, column) for column in pixels.T])
        samples.append(pixels)
    return np.concatenate(samples)
