"""Defining conditions for folds and Hopf points, built from a Jacobian as expression nodes."""

import functools
import itertools
from collections.abc import Callable, Sequence

from continuation.expression.graph import Node

NodeMatrix = Sequence[Sequence[Node]]

MAX_VERIFIED_STATES = 6  # the conditions' size grows like 4 ** states


def _make_minor_builder(matrix: NodeMatrix) -> Callable[[tuple[int, ...]], Node]:
    """Return a function from a tuple of indices to that principal minor of `matrix`.

    It uses the Laplace expansion with cached minors, which never divides and so is smooth everywhere.
    """
    graph = matrix[0][0].graph

    @functools.cache
    def build_minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Node:
        if not rows:
            return graph.get_constant(1)
        return graph.sum_terms(
            (-1) ** k * matrix[rows[0]][column] * build_minor(rows[1:], columns[:k] + columns[k + 1 :])
            for k, column in enumerate(columns)
            if matrix[rows[0]][column].value != 0
        )

    return lambda indices: build_minor(indices, indices)


def build_determinant(matrix: NodeMatrix) -> Node:
    """Return the determinant of `matrix`."""
    return _make_minor_builder(matrix)(tuple(range(len(matrix))))


def build_hopf_conditions(matrix: NodeMatrix) -> tuple[Node, Node]:
    """Return two nodes: one that is 0 where two eigenvalues sum to 0, and one that is > 0 if they are imaginary.

    With the Hurwitz determinants D of the characteristic polynomial z^n + a_1 z^(n-1) + ... + a_n, the first is
    D(n-1) by Orlando's formula. The second has the sign of the pair's squared frequency, a_n D(n-3) / D(n-2).
    """
    size, graph = len(matrix), matrix[0][0].graph
    build_minor = _make_minor_builder(matrix)
    a = {
        k: (-1) ** k * graph.sum_terms(map(build_minor, itertools.combinations(range(size), k)))
        for k in range(size + 1)
    }
    zero = graph.get_constant(0)
    hurwitz_minor = _make_minor_builder([[a.get(2 * j - i + 1, zero) for j in range(size)] for i in range(size)])
    third_last, second_last, last = (hurwitz_minor(tuple(range(size - k))) for k in (3, 2, 1))
    return last, a[2] if size == 3 else a[size] * third_last * second_last
