"""Operations on polylines, which are arrays with one vertex per row."""

import numpy as np

from continuation.jit.arrays import Booleans, Floats


def compute_polyline_distance(offsets: Floats, norm_order: float = 2) -> float:
    """Return the distance from a point to the polyline with vertices `point + offsets[k]`.

    The point is projected orthogonally onto each segment; `norm_order` measures the residual.
    """
    chords = np.diff(offsets, axis=0)
    fractions = -(offsets[:-1] * chords).sum(axis=1) / (chords**2).sum(axis=1).clip(1e-300)  # a chord may be 0
    residuals = offsets[:-1] + fractions.clip(0, 1)[:, None] * chords
    return float(np.linalg.norm(residuals, norm_order, axis=1).min())


def split_polyline(vertices: Floats, mask: Booleans) -> list[Floats]:
    """Return each run of two or more consecutive `vertices` for which `mask` is true."""
    runs = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return [vertices[start:stop] for start, stop in runs if stop - start > 1]
