"""The collocation scheme on one mesh interval, scaled to [0, 1].

A polynomial is represented by its values at the nodes: the start of the interval, then the collocation points.
"""

import numpy as np
from numpy.polynomial import Polynomial, legendre

from continuation.jit.arrays import Floats

DEGREE = 4  # the error is of order 2 DEGREE at the mesh points, and DEGREE + 1 between them
NODE_COUNT = DEGREE + 1


def _compute_nodes(legendre_series: list[int]) -> Floats:
    """Return 0 and the sorted roots of `legendre_series`, mapped from [-1, 1] to [0, 1]."""
    return np.append(0.0, 0.5 + 0.5 * np.sort(legendre.legroots(legendre_series).real))


def _invert_vandermonde(nodes: Floats) -> Floats:
    """Return the matrix that maps values at `nodes` to monomial coefficients."""
    return np.asarray(np.linalg.inv(np.vander(nodes, increasing=True)), np.float64)


def _build_tableau(nodes: Floats) -> Floats:
    """Return rows that map values at `nodes` to the derivative at each node and, last, to the value at 1."""
    to_monomials = _invert_vandermonde(nodes)
    derivatives = np.vander(nodes, DEGREE, increasing=True) * np.arange(1, NODE_COUNT)
    return np.vstack([derivatives @ to_monomials[1:], to_monomials.sum(axis=0)])


# Gauss collocation is symmetric in time, so it suits unstable orbits as well as stable ones.
GAUSS_NODES = _compute_nodes([0] * DEGREE + [1])
GAUSS_TABLEAU = _build_tableau(GAUSS_NODES)
NODES_TO_MONOMIALS = _invert_vandermonde(GAUSS_NODES)  # from the values to the coefficients of 1, s, s^2, ...
QUADRATURE_WEIGHTS = (1.0 / np.arange(1, NODE_COUNT + 1)) @ NODES_TO_MONOMIALS

# Radau collocation damps a decay that is too fast for the interval; Gauss collocation does not.
RADAU_NODES = _compute_nodes([0] * (DEGREE - 1) + [-1, 1])
RADAU_TABLEAU = _build_tableau(RADAU_NODES)


# The largest error within an interval, divided by the coefficient of the first omitted power.
ERROR_CONSTANT = NODE_COUNT * float(np.abs(Polynomial.fromroots(GAUSS_NODES[1:]).integ()(GAUSS_NODES)).max())


def evaluate_lagrange_basis(fractions: Floats) -> Floats:
    """Return the weights of the node values at each of `fractions` of an interval, as [fraction, node]."""
    return np.vander(fractions, NODE_COUNT, increasing=True) @ NODES_TO_MONOMIALS
