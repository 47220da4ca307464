"""Subdivision of the unit square into polygonal faces along curves. A line is an array of rows (x, y)."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import TypeVar, cast

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.ops import polylabel

from continuation.jit.arrays import Booleans, Floats
from dynsys.numeric.polyline import split_polyline

Label = TypeVar("Label", bound=Hashable)

_UNIT_SQUARE = shapely.box(0, 0, 1, 1)
_GRID_SIZE = 2.0**-36  # vertices are rounded to this grid, which makes the overlay robust
_BRIDGE_OVERSHOOT = 8 * _GRID_SIZE  # a bridge extends this far past a line, so that it still crosses after rounding
_SIMPLIFY_TOLERANCE = 2e-7  # maximum deviation of a simplified line
_REPEATED_POINT_TOLERANCE = 1e-10  # closer vertices are merged, because the direction between them is noise
_OVERLAP_TOLERANCE = 3e-6  # chords of one curve, traced twice, are this close
_TANGENCY_TOLERANCE = 3e-5  # chords of two curves that touch are this close
_MAX_GAP = 2e-4  # the largest gap that is bridged between an endpoint and another curve
_CHUNK_SIZE = 32  # vertices per coarse distance test
_MIN_THICKNESS = 1e-6  # twice the area over the perimeter; a thinner face is a rounding artifact


def select_vertices(points: Floats) -> Booleans:
    """Return a mask of the `points` that remain when the line is simplified to `_SIMPLIFY_TOLERANCE`."""
    indexed_line = LineString(np.column_stack([points, np.arange(len(points))]))
    selected = np.zeros(len(points), np.bool_)
    simplified = shapely.simplify(indexed_line, _SIMPLIFY_TOLERANCE, preserve_topology=False)
    selected[shapely.get_coordinates(simplified, include_z=True)[:, 2].astype(int)] = True
    return selected


def find_overlaps(lines: Sequence[Floats], first_index: int = 0) -> list[Booleans]:
    """Return for each line a mask of its points that lie on an earlier line, as when symmetry duplicates a curve.

    The lines before `first_index` are not tested, so their masks are all false.
    """
    masks, earlier_lines = [], list[LineString]()
    for points in lines:
        masks.append(np.zeros(len(points), np.bool_))
        # Test whole chunks first: most are far from a given line, so their points need no individual test.
        rows = np.arange(0, len(points), _CHUNK_SIZE)[:, None] + np.arange(_CHUNK_SIZE)
        rows = np.minimum(rows, len(points) - 1)
        chunks = shapely.linestrings(points[rows])
        for line in earlier_lines if len(earlier_lines) >= first_index else ():
            nearby_rows = rows[shapely.dwithin(line, chunks, _OVERLAP_TOLERANCE)].ravel()
            masks[-1][nearby_rows] |= shapely.dwithin(line, shapely.points(points[nearby_rows]), _OVERLAP_TOLERANCE)
        earlier_lines.append(LineString(points))
        shapely.prepare(earlier_lines[-1])
    return masks


def _split_at_reversals(points: Floats) -> list[Floats]:
    """Split a line wherever it turns by 90 degrees or more, since it may overlap itself after that."""
    points = shapely.get_coordinates(shapely.remove_repeated_points(LineString(points), _REPEATED_POINT_TOLERANCE))
    chords = np.diff(points, axis=0)
    reversals = ((chords[:-1] * chords[1:]).sum(axis=1) <= 0).nonzero()[0] + 1
    return [points[a : b + 1] for a, b in pairwise([0, *reversals, len(points) - 1])]


def polygonize_curves(curves: Sequence[Floats]) -> list[Polygon]:
    """Return the faces into which `curves` divide the unit square, after removing overlaps and bridging gaps."""
    lines = [line for points in curves for line in _split_at_reversals(points)]
    pieces = [
        piece
        for points, is_repeated in zip(lines, find_overlaps(lines), strict=True)
        for piece in _remove_overlaps(points, is_repeated)
    ]
    pieces.append(LineString(_UNIT_SQUARE.exterior))
    bridges = [bridge for k in range(len(pieces) - 1) for bridge in _connect_endpoints(pieces, k)]
    bridges += _connect_tangencies(pieces)
    network = shapely.union_all([*pieces, *bridges], grid_size=_GRID_SIZE)
    faces = shapely.get_parts(shapely.polygonize(shapely.get_parts(network)))
    return [face for face in faces if _UNIT_SQUARE.contains(face.representative_point())]


def _remove_overlaps(points: Floats, is_repeated: Booleans) -> list[LineString]:
    """Return the pieces of a line that remain without the interior of each run of repeated points."""
    dropped = is_repeated & np.append(True, is_repeated[:-1]) & np.append(is_repeated[1:], True)
    return [LineString(piece.clip(0, 1)) for piece in split_polyline(points, ~dropped)]


def _connect_tangencies(pieces: Sequence[LineString]) -> list[LineString]:
    """Return short lines that bridge the gaps between the chords of tangent curves."""
    bridges = []
    pairs = shapely.STRtree(pieces).query(np.array(pieces, object), "dwithin", _TANGENCY_TOLERANCE)
    for k in np.unique(pairs[0][pairs[0] < pairs[1]]).tolist():
        band = (
            pieces[k]
            .simplify(0.2 * _TANGENCY_TOLERANCE, preserve_topology=False)
            .buffer(_TANGENCY_TOLERANCE, quad_segs=1)
        )
        for other in pairs[1][(pairs[0] == k) & (pairs[1] > k)].tolist():
            for part in shapely.get_parts(band.intersection(pieces[other])):
                if not part.is_empty and not part.intersects(pieces[k]):
                    start, end = shapely.get_coordinates(shapely.shortest_line(part, pieces[k]))
                    overshoot = _BRIDGE_OVERSHOOT * (end - start) / max(np.hypot(*(end - start)), 1e-300)
                    bridges.append(LineString([start - overshoot, end + overshoot]))
    return bridges


def _connect_endpoints(pieces: Sequence[LineString], index: int) -> list[LineString]:
    """Return short lines from each endpoint of `pieces[index]` to just past every other piece within `_MAX_GAP`."""
    bridges = []
    others = np.array([*pieces[:index], *pieces[index + 1 :]], object)
    for endpoint in shapely.get_coordinates(pieces[index])[[0, -1]]:
        for line in others[shapely.dwithin(others, Point(endpoint), _MAX_GAP)]:
            offset = shapely.get_coordinates(shapely.shortest_line(Point(endpoint), line))[1] - endpoint
            length = np.hypot(*offset)
            if length > _GRID_SIZE / 4:
                bridges.append(LineString([endpoint, endpoint + offset * (1 + _BRIDGE_OVERSHOOT / length)]))
    return bridges


def is_sliver(face: Polygon) -> bool:
    """Return whether `face` is thinner than `_MIN_THICKNESS`."""
    return bool(2 * face.area < _MIN_THICKNESS * face.length)


def find_center(face: Polygon) -> Floats:
    """Return approximately the point of `face` that is farthest from its boundary."""
    depth = face.area / face.length
    pole = polylabel(cast(Polygon, face.simplify(0.02 * depth)), 0.05 * depth)
    return np.array([pole.x, pole.y])


def _erode_face(face: Polygon, depth: float) -> shapely.geometry.base.BaseGeometry:
    """Return approximately the part of `face` that is at least `depth` from its boundary."""
    return face.simplify(0.2 * depth, preserve_topology=False).buffer(-depth, quad_segs=1)


def sample_interior(face: Polygon) -> Floats:
    """Return up to four well-separated points deep inside `face`, then one per part if narrow necks divide it."""
    depth = face.area / face.length
    core = _erode_face(face, 0.5 * depth)
    core = face if core.is_empty else core
    low, high = np.reshape(core.bounds, (2, 2))
    candidates = low + (high - low) * (np.arange(1, 13)[:, None] * [0.7548777, 0.5698403] % 1)  # R2 sequence
    candidates = candidates[shapely.contains_xy(core, *candidates.T)]
    parts = shapely.get_parts(_erode_face(face, _TANGENCY_TOLERANCE))
    part_points = shapely.point_on_surface(parts if len(parts) > 1 else parts[:0])
    core_points = np.vstack([candidates, shapely.get_coordinates(core.representative_point())])[:4]
    return np.vstack([core_points, shapely.get_coordinates(part_points)])


def merge_faces(faces: Sequence[Polygon], labels: Sequence[Label | None]) -> list[tuple[Polygon, Label]]:
    """Merge adjacent `faces` with equal `labels`, and return (polygon, label) pairs without negligible slivers.

    A face whose label is None takes that of the nearest labeled face.
    """
    known_labels = {k: label for k, label in enumerate(labels) if label is not None}
    tree = shapely.STRtree([faces[k] for k in known_labels])
    groups: dict[Label, list[Polygon]] = {}
    for face, label in zip(faces, labels, strict=True):
        group_label = label or list(known_labels.values())[int(tree.nearest(face.representative_point()))]
        groups.setdefault(group_label, []).append(face)
    return [
        (polygon, label)
        for label, group in groups.items()
        for polygon in shapely.get_parts(shapely.union_all(group))
        if not is_sliver(polygon) or polygon.area > 1e-10
    ]
