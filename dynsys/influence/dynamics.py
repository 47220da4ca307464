"""Long-run behavior of the fitted network, as the affine map x' = Bx + a."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from dynsys.influence.panel import Array, FollowGraph
from dynsys.influence.weights import WeightEstimates

_MAX_DENSE_SIZE = 600  # larger systems are solved iteratively, since the factors of a random network are dense
_SINGULARITY_TOLERANCE = 1e-9  # relative; I - B counts as singular within it


class LongRunBehavior(NamedTuple):
    """The stability, equilibrium and long-run influence of the fitted map x' = Bx + a.

    NaN marks a quantity that does not exist, or for which the iterative solver did not converge.

    Attributes
    ----------
    spectral_radius : float
        The largest modulus of an eigenvalue of B.
    stable : bool or None
        Whether `spectral_radius` is below 1, or None if it could not be computed.
    equilibrium : ndarray, shape (n_users,)
        The solution of x = Bx + a.
    influence : ndarray, shape (n_users,)
        For a stable map, the change in the sum of `equilibrium` per unit of each user's intercept a. Otherwise, the
        absolute dominant left eigenvector of B, normalized to sum to 1.

    Examples
    --------
    >>> import dynsys
    >>> import numpy as np
    >>> from dynsys.influence import synthetic
    >>> followees = np.array([[1], [2], [0]])
    >>> values = synthetic.simulate_opinions(followees, np.array([0.3]), 0.5, np.random.default_rng(0), windows=5000)
    >>> result = dynsys.fit_influence(*synthetic.as_tables(values, followees))
    >>> behavior = result.long_run
    >>> behavior.stable, round(behavior.spectral_radius, 1)  # the self-weight
    (True, 0.5)
    """

    spectral_radius: float
    stable: bool | None
    equilibrium: Array
    influence: Array


def build_transition_matrix(estimates: WeightEstimates, network: FollowGraph) -> Any:
    """Build the sparse matrix B, with B_ij = w_ij and B_ii = w_ii - sum over j of w_ij."""
    shape = (network.size, network.size)
    weights = sparse.csr_array((estimates.edges[:, 0], (network.follower, network.followee)), shape)
    return (weights + sparse.diags_array(estimates.own[:, 0] - weights.sum(axis=1))).tocsr()


def analyze_long_run(matrix: Any, intercept: Array) -> LongRunBehavior:
    """Compute the long-run behavior of the map x' = `matrix` x + `intercept`."""
    size = len(intercept)
    radius, eigenvector = _find_dominant_eigenpair(matrix.T)
    stable = None if np.isnan(radius) else bool(radius < 1 - _SINGULARITY_TOLERANCE)
    identity_minus_b = sparse.eye_array(size) - matrix
    # The column sums of (I - B)^-1 sum the effects of a perturbation over all later steps. If that series diverges,
    # the dominant left eigenvector gives each user's weight in the long-run opinions.
    influence = _solve_linear_system(identity_minus_b.T, np.ones(size)) if stable else eigenvector / eigenvector.sum()
    return LongRunBehavior(radius, stable, _solve_linear_system(identity_minus_b, intercept), influence)


def _find_dominant_eigenpair(matrix: Any) -> tuple[float, Array]:
    """Return the spectral radius of `matrix` and the absolute values of its dominant eigenvector, or NaN on failure."""
    size = matrix.shape[0]
    if size <= _MAX_DENSE_SIZE:
        values, vectors = np.linalg.eig(matrix.toarray())
    else:
        initial_vector = np.random.default_rng(0).random(size)
        try:
            values, vectors = linalg.eigs(matrix, k=4, ncv=40, v0=initial_vector, tol=1e-8, maxiter=500)
        except linalg.ArpackError:
            return np.nan, np.full(size, np.nan)
    dominant = np.abs(values).argmax()
    return float(abs(values[dominant])), np.abs(vectors[:, dominant])


def _solve_linear_system(matrix: Any, right_hand_side: Array) -> Array:
    """Solve `matrix` x = `right_hand_side`. Return NaN if `matrix` is singular or GMRES does not converge."""
    no_solution = np.full(len(right_hand_side), np.nan)
    if len(right_hand_side) <= _MAX_DENSE_SIZE:
        solution, _, rank, _ = np.linalg.lstsq(matrix.toarray(), right_hand_side, rcond=_SINGULARITY_TOLERANCE)
        return solution if rank == len(right_hand_side) else no_solution
    iterate, status = linalg.gmres(matrix, right_hand_side, rtol=1e-10, restart=60, maxiter=30)
    return no_solution if status else np.asarray(iterate)
