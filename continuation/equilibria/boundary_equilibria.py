"""Stability of equilibria on a switching manifold, which depends on all adjacent smooth pieces."""

import numpy as np

from continuation.equilibria import singular_points, special_points
from continuation.expression.evaluation import evaluate_outputs
from continuation.jit.arrays import GENERIC_OFFSET, Booleans, Floats
from continuation.problem import smooth_pieces
from continuation.problem.problem import Problem

_POSITION_ERROR = 1e-11  # scaled: bounds the error of a point that was computed on another piece


def is_equilibrium(piece: Problem, point: Floats) -> bool:
    """Return whether the right-hand side of the smooth `piece` vanishes at `point`."""
    return singular_points.is_root(piece.bind_program(piece.field.rhs_program), point, piece.scale, _POSITION_ERROR)


def is_on_switch(piece: Problem, enclosures: Floats) -> Booleans:
    """Return whether each of the `enclosures`, which must be feasible for `piece`, touches a switching manifold."""
    is_switch = [kind in smooth_pieces.SWITCH_CONSTRAINT_TYPES for kind in piece.constraints.types]
    if not any(is_switch):
        return np.zeros(len(enclosures), np.bool_)
    return np.asarray((piece.enclose_constraints(enclosures)[:, is_switch, 0] <= 0).any(axis=1))


def has_jacobian_jump(problem: Problem, position: Floats) -> bool:
    """Return whether the Jacobian differs between the pieces that meet at `position`. For x |x| it does not."""
    nearby = special_points.sample_neighborhood(problem, position).clip(*problem.box.T)
    row_sums, row_scales = [], []
    for piece in smooth_pieces.find_pieces_at(problem, position):
        program, rows, column_starts = piece.field.sparse_program
        entries = np.nan_to_num(evaluate_outputs(piece.bind_program(program), nearby)[:, len(piece.field.states) :])
        entries *= problem.scale.repeat(np.diff(column_starts))
        # Compare rows by their sums with generic weights, which are unlikely to agree for different rows.
        weights = (1 / np.arange(GENERIC_OFFSET, len(problem.scale) + 1)).repeat(np.diff(column_starts))
        row_sums.append(np.bincount(rows, weights * entries[0]))
        row_scales.append(np.bincount(rows, weights * np.abs(entries).max(axis=0)))
    return bool((np.ptp(row_sums, axis=0) > 1e-7 * np.max(row_scales, axis=0)).any())


def compute_effective_spectrum(problem: Problem, point: Floats) -> list[complex]:
    """Return eigenvalues that represent all pieces that meet at `point`, by decreasing real part.

    They are those of the least stable piece. If that does not determine the stability, as at a discontinuity or where
    orbits spiral through stable and unstable pieces, the leading eigenvalue is moved to the imaginary axis.
    """
    spectra, is_discontinuous = [], False
    for piece in smooth_pieces.find_pieces_at(problem, point):
        if is_equilibrium(piece, point):
            (eigenvalues,) = piece.backend.compute_spectra(point[None, :, None])
            spectra.append(sorted(eigenvalues, key=lambda value: (-value.real, -value.imag)))
        else:
            is_discontinuous = True
    if len(spectra) == 2 and len(spectra[0]) == 2 and not is_discontinuous:
        return _combine_planar_spectra(*spectra)
    least_stable = max(spectra, key=lambda spectrum: spectrum[0].real, default=[0j])
    if is_discontinuous and least_stable[0].real < 0:
        return [0j, *least_stable[1:]]
    if least_stable[0].imag and least_stable[0].real > 0 and any(spectrum[0].real < 0 for spectrum in spectra):
        return [1j * least_stable[0].imag, -1j * least_stable[0].imag, *least_stable[2:]]
    return least_stable


def _combine_planar_spectra(first: list[complex], second: list[complex]) -> list[complex]:
    """Return the effective eigenvalues of two planar pieces with the sorted spectra `first` and `second`.

    An orbit spends the time pi / w in a piece with a focus of frequency w, so two foci are averaged with those
    weights. A piece with real eigenvalues has orbits that never leave it, so it determines the stability.
    """
    if not (first[0].imag and second[0].imag):
        return max((values for values in (first, second) if not values[0].imag), key=lambda values: values[0].real)
    times = 1 / first[0].imag, 1 / second[0].imag
    mean = (first[0] * times[0] + second[0] * times[1]) / sum(times)
    return [mean, mean.conjugate()]
