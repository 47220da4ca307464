"""Geometry of axis-aligned boxes.

A box is an array of shape (dimension, 2), with one row (low, high) per axis. Several boxes have a leading axis.
"""

import numpy as np

from continuation.jit.arrays import Booleans, Floats, Integers

GENERIC_FRACTION = 0.4537  # of a range: off center, since degeneracies tend to lie at round values
_OUTWARD_SIGNS = np.array([-1.0, 1.0])


def get_widths(boxes: Floats) -> Floats:
    """Return the width of each of the `boxes` along each axis."""
    return boxes[..., 1] - boxes[..., 0]


def get_centers(boxes: Floats) -> Floats:
    """Return the center of each of the `boxes`."""
    return 0.5 * (boxes[..., 0] + boxes[..., 1])


def from_centers(points: Floats, radius: Floats) -> Floats:
    """Return boxes centered on `points`, with the half-width `radius` along each axis."""
    return inflate_boxes(points[..., None], radius)


def inflate_boxes(boxes: Floats, margin: Floats) -> Floats:
    """Return `boxes` extended in both directions by `margin`, which has one entry per axis."""
    inflated: Floats = boxes + margin[..., None] * _OUTWARD_SIGNS
    return inflated


def clip_boxes(boxes: Floats, region: Floats) -> Floats:
    """Return `boxes` with their bounds clipped to the box `region`."""
    return np.clip(boxes, region[:, :1], region[:, 1:])


def contains_points(boxes: Floats, points: Floats) -> Booleans:
    """Return whether the closed `boxes` contain `points`, broadcasting over the leading axes."""
    return np.asarray(((boxes[..., 0] <= points) & (points <= boxes[..., 1])).all(axis=-1))


def intersects_box(boxes: Floats, other: Floats) -> Booleans:
    """Return whether each of the closed `boxes` intersects `other`."""
    overlaps = (boxes[..., 0] <= other[..., 1]) & (other[..., 0] <= boxes[..., 1])
    return np.asarray(overlaps.all(axis=-1))


def slice_box(box: Floats, axis: int, values: Floats) -> Floats:
    """Return one copy of `box` per entry of `values`, with `axis` fixed at that value."""
    slices = np.repeat(box[None], len(values), axis=0)
    slices[:, axis] = values[:, None]
    return slices


def bisect_boxes(boxes: Floats, axes: Integers) -> Floats:
    """Return the lower halves and then the upper halves of `boxes`, splitting box i along `axes[i]`."""
    lower, upper, rows = boxes.copy(), boxes.copy(), np.arange(len(boxes))
    lower[rows, axes, 1] = upper[rows, axes, 0] = get_centers(boxes)[rows, axes]
    return np.concatenate([lower, upper])


def subtract_boxes(boxes: Floats, exclusion_boxes: Floats) -> Floats:
    """Return boxes that cover `boxes` minus the interiors of `exclusion_boxes`."""
    for excluded in exclusion_boxes:
        overlaps = ((boxes[..., 0] < excluded[:, 1]) & (excluded[:, 0] < boxes[..., 1])).all(axis=1)
        pieces, remainder = [boxes[~overlaps]], boxes[overlaps]
        for axis, (low, high) in enumerate(excluded):
            below, above = remainder[remainder[:, axis, 0] < low], remainder[remainder[:, axis, 1] > high]
            below[:, axis, 1], above[:, axis, 0] = low, high
            pieces += [below, above]
            remainder[:, axis] = remainder[:, axis].clip(low, high)
        boxes = np.concatenate(pieces)
    return boxes


def cluster_boxes(boxes: Floats, gap: Floats, max_count: int) -> Floats:
    """Group `boxes` that lie within `gap` of each other, and return the bounding box of each group.

    There are at most `max_count` groups: the last one takes all remaining boxes.
    """
    hulls: list[Floats] = []
    while len(boxes):
        members, boxes = (boxes, boxes[:0]) if len(hulls) == max_count - 1 else (boxes[:1], boxes[1:])
        hull = members[0]
        while len(members):
            lows = np.minimum(hull[:, 0], members[..., 0].min(axis=0))
            highs = np.maximum(hull[:, 1], members[..., 1].max(axis=0))
            hull = np.column_stack([lows, highs])
            # The margin grows with the hull, so that a chain of n boxes takes log n iterations.
            is_near = intersects_box(boxes, inflate_boxes(hull, gap + 0.25 * get_widths(hull)))
            members, boxes = boxes[is_near], boxes[~is_near]
        hulls.append(hull)
    return np.array(hulls).reshape(-1, *boxes.shape[1:])
