"""A force-directed layout of a small two-group network."""

import numpy as np

from continuation.jit.arrays import Floats, Integers
from dynsys.social_feedback.networks import TwoGroupNetwork

_ITERATION_COUNT = 120


def compute_layout(network: TwoGroupNetwork, seed: int = 0) -> Floats:
    """Return a row (x, y) in the unit disk for each agent of `network`, such that adjacent agents lie close together.

    Agents repel as 1/distance, edges are springs, and a weak attraction to the center keeps isolated agents near. The
    forces do not depend on the groups, so any clustering is due to the edges alone.
    """
    agent_count = len(network.groups)
    springs = np.full((agent_count, agent_count), 0.5 / agent_count, np.float32)  # precise enough for drawing
    springs[tuple(network.links.T)] = springs[tuple(network.links.T[::-1])] = 1
    springs *= agent_count**2 / springs.sum()  # the forces then balance at distances near 1
    stiffness, attraction = springs.sum(axis=1, keepdims=True), np.empty_like(springs)
    positions = np.random.default_rng(seed).normal(size=(agent_count, 2)).astype(np.float32)
    ones = np.ones((agent_count, 1), np.float32)
    for _ in range(_ITERATION_COUNT):
        # One matrix product gives all regularized squared distances: |a|^2 + |b|^2 - 2ab + 0.001.
        squared_norms = (positions**2).sum(axis=1, keepdims=True) + 5e-4
        rows = np.hstack([positions, ones, squared_norms])
        np.matmul(rows, np.hstack([-2 * positions, squared_norms, ones]).T, out=attraction)
        sums = np.subtract(springs, np.reciprocal(attraction, out=attraction), out=attraction) @ rows
        step = (sums[:, :2] - sums[:, 2:3] * positions) / stiffness
        positions += step / np.maximum(1, np.hypot(*step.T) / 0.3)[:, None]  # limits the step length to 0.3
    return _to_unit_disk(positions.astype(np.float64), network.groups)


def _to_unit_disk(positions: Floats, groups: Integers) -> Floats:
    """Center `positions`, rotate the minority (group 0) to the left, and compress outliers into the unit disk."""
    points = positions @ [1, 1j]
    points -= points.mean()
    angles = np.angle(points) - np.angle(-points[groups == 0].mean())
    radii = np.abs(points) / np.quantile(np.abs(points), 0.9)
    radii /= (1 + radii**6) ** (1 / 6)
    radii /= radii.max()
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
