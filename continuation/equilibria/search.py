"""The search for all equilibria in a box."""

from typing import NamedTuple

import numpy as np

from continuation.equilibria import boundary_equilibria, deflation, domain_boundary, singular_points, special_points
from continuation.interval import boxes
from continuation.jit.arrays import Floats
from continuation.problem import smooth_pieces
from continuation.problem.problem import ConstraintType, Problem
from continuation.roots.proof_failure import ProofFailure, diagnose_failure, merge_undecided_boxes
from continuation.roots.root_search import RootSearch

_MAX_FULL_BUDGET_STATES = 12  # with more, a proof either finishes quickly or not at all
_REDUCED_BUDGET_FACTOR = 0.05
_GENERIC_FRACTIONS = np.array([boxes.GENERIC_FRACTION, 0.6971])  # of the parameter ranges


class EquilibriumSet(NamedTuple):
    """The equilibria in a box with their eigenvalues, and the status of the proof that there are no others."""

    enclosures: Floats  # a tight box around each isolated equilibrium
    spectra: list[list[complex]]
    continuum_points: Floats  # one point of each continuum of equilibria
    unresolved_boxes: Floats  # where the search proved nothing
    proof_failure: ProofFailure | None  # None if the set is complete outside the singular points' exclusion boxes


def find_equilibria(problem: Problem) -> EquilibriumSet:
    """Return the equilibria of `problem`, with a proof of completeness where one is possible."""
    if not problem.backend.supports.interval_proofs:
        return _find_unverified(problem, ProofFailure.TOO_MANY_STATES)
    if problem.field.is_smooth:
        return _find_smooth_equilibria(problem)
    pieces = smooth_pieces.find_smooth_pieces(problem)
    if pieces is None:
        return _find_unverified(problem, ProofFailure.TOO_MANY_PIECES)
    parts = [_find_piece_equilibria(problem, piece) for piece in pieces]
    no_boxes = np.empty((0, *problem.box.shape))
    return EquilibriumSet(
        np.concatenate([no_boxes, *(part.enclosures for part in parts)]),
        [spectrum for part in parts for spectrum in part.spectra],
        np.concatenate([no_boxes[..., 0], *(part.continuum_points for part in parts)]),
        np.concatenate([no_boxes, *(part.unresolved_boxes for part in parts)]),
        next((part.proof_failure for part in parts if part.proof_failure), None),
    )


def _find_unverified(problem: Problem, failure: ProofFailure) -> EquilibriumSet:
    """Return the equilibria that deflated Newton finds, with the whole box unresolved because of `failure`."""
    enclosures = problem.inflate_to_boxes(deflation.find_unverified_roots(problem))
    if problem.field.derived_states:
        derived = problem.enclose_derived_states(enclosures)
        enclosures = enclosures[boxes.intersects_box(derived, problem.derived_box)]
    spectra = problem.backend.compute_spectra(enclosures)
    return EquilibriumSet(enclosures, spectra, enclosures[:0, :, 0], problem.box[None], failure)


def _find_smooth_equilibria(problem: Problem) -> EquilibriumSet:
    """Return the equilibria of a smooth `problem` by verified root finding, including singular and boundary ones."""
    budget_factor = 1.0 if len(problem.scale) <= _MAX_FULL_BUDGET_STATES else _REDUCED_BUDGET_FACTOR
    search, region = RootSearch(problem.program, problem.scale, budget_factor), problem.inflated_box
    singular, continua, undecided = singular_points.search_with_exclusions(problem, search, region)
    if not len(singular) and not len(undecided):
        spectra = problem.backend.compute_spectra(search.roots)
        return EquilibriumSet(search.roots, spectra, continua, undecided, None)

    failure = ProofFailure.CONTINUUM if len(continua) else None
    if len(undecided) and not failure:
        failure = diagnose_failure(problem.program, undecided, search)
    if search.is_exhausted:
        search.verify_points(deflation.find_unverified_roots(problem))
    undecided = merge_undecided_boxes(undecided, problem.scale)
    boundary_points = (
        _locate_boundary_points(problem, undecided) if failure is ProofFailure.NOT_SMOOTH else singular[:0]
    )
    spectra = problem.backend.compute_spectra(search.roots)
    spectra += [_compute_zeroed_spectrum(problem, point) for point in singular]
    spectra += [_compute_boundary_spectrum(problem, point) for point in boundary_points]
    enclosures = np.concatenate([search.roots, problem.inflate_to_boxes(np.concatenate([singular, boundary_points]))])
    unresolved = np.concatenate([singular_points.build_exclusion_boxes(singular, problem.scale), undecided])
    return EquilibriumSet(enclosures, spectra, continua, unresolved, failure)


def has_generic_continuum(problem: Problem) -> bool:
    """Return whether `problem` has a continuum of equilibria at generic values of its varied parameters."""
    ranges = problem.box[len(problem.field.states) :]
    values = ranges[:, 0] + _GENERIC_FRACTIONS[: len(ranges)] * boxes.get_widths(ranges)
    return bool(len(_find_smooth_equilibria(problem.fix_parameters(values)).continuum_points))


def _locate_boundary_points(problem: Problem, clusters: Floats) -> Floats:
    """Return the equilibria on a domain boundary near the centers of `clusters`.

    The verified search leaves a tiny undecided cluster at each equilibrium where a derivative is infinite.
    """
    points = [domain_boundary.locate_boundary_point(problem, center) for center in boxes.get_centers(clusters)]
    inside = [p for p in points if p is not None and boxes.contains_points(problem.inflated_box, p)]
    return np.reshape(inside, (-1, len(problem.scale)))


def _compute_zeroed_spectrum(problem: Problem, point: Floats) -> list[complex]:
    """Return the eigenvalues at the singular `point`, with the vanishing ones set to exactly 0.

    The point is only approximate, so they are small but nonzero as computed.
    """
    eigenvalues, zero_count = special_points.compute_singular_spectrum(problem, point)
    return [0j] * zero_count + sorted(eigenvalues, key=abs)[zero_count:]


def _compute_boundary_spectrum(problem: Problem, point: Floats) -> list[complex]:
    """Return the eigenvalues just inside the domain at `point`, where a derivative is infinite, or zeros on failure."""
    offsets = np.random.default_rng(0).choice([-1e-12, 1e-12], (32, len(point)))
    nearby = problem.backend.compute_spectra((point + offsets * problem.scale)[..., None])
    return next((spectrum for spectrum in nearby if np.isfinite(spectrum).all()), [0j] * len(point))


def _find_piece_equilibria(problem: Problem, piece: Problem) -> EquilibriumSet:
    """Return the equilibria of the piecewise smooth `problem` that belong to its smooth `piece`.

    A root within rounding error of a switching manifold counts as on it, and belongs to the piece that is closed there.
    """
    result = _find_smooth_equilibria(piece)
    centers = boxes.get_centers(result.enclosures)
    inflated = boxes.inflate_boxes(result.enclosures, boxes.get_widths(piece.inflate_to_boxes(centers)) / 2)
    ranges = piece.enclose_constraints(inflated)
    is_strict = np.array([kind is ConstraintType.OPEN_SWITCH for kind in piece.constraints.types], np.bool_)
    (rows,) = np.asarray(np.where(is_strict, ranges[..., 0] > 0, ranges[..., 1] >= 0).all(axis=1)).nonzero()
    spectra = [result.spectra[row] for row in rows]
    for k, is_on_switch in enumerate(boundary_equilibria.is_on_switch(piece, inflated[rows])):
        if is_on_switch and 0j not in spectra[k]:
            spectra[k] = boundary_equilibria.compute_effective_spectrum(problem, centers[rows[k]])
    unresolved = result.unresolved_boxes[piece.is_possibly_feasible(result.unresolved_boxes)]
    return result._replace(enclosures=result.enclosures[rows], spectra=spectra, unresolved_boxes=unresolved)
