"""Regime maps: two-parameter bifurcation diagrams, with the regions between their curves."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from continuation.arclength.termination_reason import TerminationReason
from continuation.codim2 import piecewise_curves, tracing
from continuation.codim2.levels import BOUNDS, THRESHOLD
from continuation.codim2.smooth_curves import MAX_CODIM2_STEP_SIZE
from continuation.equilibria import search, special_points
from continuation.equilibria.special_points import BORDER_COLLISION, BRANCH_POINT, FOLD, HOPF
from continuation.jit.arrays import Floats
from continuation.linalg.stability import is_stable
from continuation.problem import smooth_pieces
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.problem import MAX_DENSE_STATES, ROUNDING_TOLERANCE, Problem
from continuation.roots.proof_failure import ProofFailure
from dynsys.diagrams import polygonization
from dynsys.equilibria.automatic_bounds import choose_missing_bounds
from dynsys.equilibria.branches import ParameterRanges, to_named_point, validate_max_step
from dynsys.equilibria.proof_messages import PROOF_MESSAGES
from dynsys.model import Model
from dynsys.numeric.state_arrays import (
    find_positive_indicators,
    to_full_states,
    to_mapping,
    to_named_boxes,
    to_named_columns,
)
from dynsys.results.branch import SpecialPoint
from dynsys.results.regime_map import Curve, RegimeMap, Region
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.read_only import make_read_only

_BIFURCATION_TYPES = (FOLD, BRANCH_POINT, HOPF)
_CURVE_PRIORITY = (*_BIFURCATION_TYPES, BORDER_COLLISION, BOUNDS, THRESHOLD)  # of coincident curves, the first is kept
_SINGLE_CURVE_MESSAGE = "Only the curve through the starting point was continued. A regime map finds all curves."


class _FaceLabel(NamedTuple):
    """The properties of the equilibria that are constant within a region."""

    equilibrium_count: int
    stable_states: tuple[tuple[bool, ...], ...]  # the indicator signs of each stable equilibrium


def regime_map(model: Model, ranges: ParameterRanges) -> RegimeMap:
    """Compute the regime map (the two-parameter bifurcation diagram) of a model's equilibria.

    No initial guess is needed. Interval arithmetic proves that no curve or special point is missing, or the result
    says why it could not. Bounds are chosen automatically for states that have none.

    Parameters
    ----------
    model : Model
        The model. Its other parameters keep their current values.
    ranges : mapping of str to (float, float)
        The two parameters to vary and their ranges, as in ``{"gamma": (0.25, 5), "delta": (0.25, 5)}``. The first is
        the horizontal axis.

    Returns
    -------
    RegimeMap
        The curves, codimension-two points and regions. Its `complete` says whether the proof succeeded.

    Raises
    ------
    InputError
        If `ranges` is not two valid ranges of parameters, or the model depends on time, has more than 100 states,
        or has too many smooth pieces.

    Examples
    --------
    The cusp normal form is bistable where 27 a^2 < 4 b^3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 1}, {"x": (-2, 2)})
    >>> result = dynsys.regime_map(model, {"a": (-1, 1), "b": (-1, 1)})
    >>> [point.type for point in result.special_points]
    ['cusp']
    >>> result.region_at(a=0, b=0.5).label
    'bistable'
    """
    model, problem, unbounded = _build_problem(model, ranges)
    curve_set = piecewise_curves.find_curves(problem)
    if curve_set is None:
        raise InputError("The switching manifolds divide the bounds into too many smooth pieces for a regime map.")
    curves = [_simplify_curve(problem, curve) for curve in curve_set.curves]
    curves.sort(key=lambda curve: _CURVE_PRIORITY.index(curve.type))
    lines = [_to_unit_square(problem, curve.positions) for curve in curves]
    faces = polygonization.polygonize_curves(lines)
    labels, failures = zip(*(_classify_face(problem, face) for face in faces), strict=True)
    failure = curve_set.proof_failure or next(filter(None, failures), None)
    bifurcation_count = sum(curve.type in _BIFURCATION_TYPES for curve in curves)
    visible_curves = [
        piece
        for curve, is_repeated in zip(curves, polygonization.find_overlaps(lines, bifurcation_count), strict=True)
        if not is_repeated.all()
        for piece in _select_visible_parts(curve)
    ]
    names = [str(name) for name in ranges]
    regions = [_build_region(model, problem, face, label) for face, label in polygonization.merge_faces(faces, labels)]
    return RegimeMap(
        model,
        to_mapping(names, problem.bounds[-2:]),
        tuple(_to_named_curve(model, problem, names, curve) for curve in visible_curves),
        tuple(to_named_point(model, problem, names, point) for point in curve_set.special_points),
        tuple(sorted(regions, key=lambda region: (region.stable, region.label, region.count, -region.share))),
        failure is None,
        PROOF_MESSAGES[failure],
        to_named_boxes(model, names, curve_set.unresolved_boxes),
        unbounded,
    )


def trace_curve(
    model: Model, ranges: ParameterRanges, point: SpecialPoint, max_step: float = MAX_CODIM2_STEP_SIZE
) -> RegimeMap:
    """Continue one fold, Hopf point or branch point in two parameters.

    The curve stops at any nonsmooth point or discontinuity, and there is no proof.

    Parameters
    ----------
    model : Model
        The model, with the parameter values at which `point` was computed.
    ranges : mapping of str to (float, float)
        The two parameters to vary and their ranges.
    point : SpecialPoint
        A fold, Hopf point or branch point from a one-parameter diagram of `model`.
    max_step : float, default 0.0015
        The maximum step in arclength, with each state scaled by its bounds and each parameter by its range.

    Returns
    -------
    RegimeMap
        The curve and its codimension-two points. It has no regions, and its `complete` is False.

    Raises
    ------
    InputError
        If `ranges` or `max_step` is invalid, the model has more than 100 states, or `point` has another type, lies
        outside the ranges or bounds or on a switching manifold, or is not a bifurcation of `model`.

    Examples
    --------
    The folds of the cusp normal form lie on 27 a^2 = 4 b^3.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + b*x - x^3"}, {"a": 0, "b": 0.5}, {"x": (-2, 2)})
    >>> fold = dynsys.bifurcation_diagram(model, {"a": (-1, 1)}).special_points[0]
    >>> (curve,) = dynsys.trace_curve(model, {"a": (-1, 1), "b": (-1, 1)}, fold).curves
    >>> round(float(curve.parameters["a"].max()), 4)  # at b = 1
    0.3849
    """
    if not isinstance(point, SpecialPoint) or point.type not in _BIFURCATION_TYPES:
        raise InputError(ArgumentName("point"), " must be a fold, a Hopf point or a branch point of a diagram.")
    model, problem, unbounded = _build_problem(model, ranges)
    names, step_size = [str(name) for name in ranges], validate_max_step(max_step)
    values = {**model.parameters, **point.parameters, **point.state}
    seed = np.array([[values.get(name, math.nan) for name in (*model.system.states, *names)]])
    if not problem.contains_point(seed[0], ROUNDING_TOLERANCE):
        raise InputError("The point lies outside the ranges or the bounds.")
    pieces = smooth_pieces.find_pieces_at(problem, seed[0])
    if len(pieces) != 1:
        raise InputError("The point lies on a switching manifold, or where the right-hand side is undefined.")
    (smooth_problem,) = pieces
    if point.type == BRANCH_POINT:
        traced = tracing.trace_branch_point_curve(smooth_problem, seed[0], step_size)
    elif point.type == FOLD:
        traced = tracing.trace_fold_curves(smooth_problem, seed, step_size)
    else:
        traced = tracing.trace_hopf_curves(smooth_problem, seed, seed[:0], step_size)
    curves = [piece for curve in traced.curves for piece in piecewise_curves.clip_to_constraints(smooth_problem, curve)]
    points = special_points.select_feasible_points(
        smooth_problem, traced.special_points, piecewise_curves.SPECIAL_POINT_MARGIN
    )
    if not curves:
        raise InputError(f"The point is not a {point.type} point of this model at these parameter values.")
    return RegimeMap(
        model,
        to_mapping(names, problem.bounds[-2:]),
        tuple(_to_named_curve(model, problem, names, curve) for curve in curves),
        tuple(to_named_point(model, problem, names, located) for located in points),
        (),
        False,
        _SINGLE_CURVE_MESSAGE,
        (),
        unbounded,
    )


def _build_problem(model: Model, ranges: ParameterRanges) -> tuple[Model, Problem, tuple[str, ...]]:
    """Validate the input, and return the bounded model, its problem, and the states whose bounds were chosen."""
    if not isinstance(ranges, Mapping) or len(ranges) != 2:
        raise InputError("A regime map varies exactly two parameters, as in {'a': (0, 1), 'b': (0, 2)}.")
    model, unbounded = choose_missing_bounds(model, ranges)
    problem = model.problem(ranges)
    if not problem.backend.supports.defining_systems:
        raise InputError(
            f"A regime map takes at most {MAX_DENSE_STATES} states, not {len(model.states)}. "
            "Compute diagrams at a few values of the second parameter."
        )
    return model, problem, unbounded


def _to_unit_square(problem: Problem, positions: Floats) -> Floats:
    """Return the two parameter columns of `positions`, with each range scaled to [0, 1]."""
    return np.asarray((positions[:, -2:] - problem.box[-2:, 0]) / problem.scale[-2:])


def _simplify_curve(problem: Problem, curve: tracing.TracedCurve) -> tracing.TracedCurve:
    """Return `curve` with fewer points, keeping those next to a change of stability or of Hopf criticality."""
    selected = polygonization.select_vertices(_to_unit_square(problem, curve.positions))
    changes = (curve.is_stable[1:] != curve.is_stable[:-1]) | (
        curve.first_lyapunov[1:] * curve.first_lyapunov[:-1] <= 0
    ) & (curve.type == HOPF)
    selected[1:] |= changes
    selected[:-1] |= changes
    selected[::16] = selected[-1] = True  # the states may bend where the parameters do not
    return curve.select_rows(selected, curve.termination_reasons)


def _select_visible_parts(curve: tracing.TracedCurve) -> list[tracing.TracedCurve]:
    """Return the parts of `curve` to report: the stable parts of a threshold curve, or all of any other curve."""
    if curve.type != THRESHOLD:
        return [curve]
    return [piece for piece, _, _ in piecewise_curves.split_by_mask(curve, curve.is_stable, TerminationReason.UNSTABLE)]


def _classify_face(problem: Problem, face: shapely.Polygon) -> tuple[_FaceLabel | None, ProofFailure | None]:
    """Return the label of `face` from the equilibria at interior points, and the proof failure, if any.

    A sliver has neither. Sample points with different labels indicate a missing curve.
    """
    if polygonization.is_sliver(face):
        return None, None
    points = problem.box[-2:, 0] + polygonization.sample_interior(face) * problem.scale[-2:]
    labels, failure = [], None
    for values in points[: None if len(problem.field.states) <= MAX_VERIFIED_STATES else 1]:
        fixed_problem = problem.fix_parameters(values)
        equilibria = search.find_equilibria(fixed_problem)
        stable = [is_stable(spectrum) for spectrum in equilibria.spectra]
        signs = find_positive_indicators(fixed_problem, equilibria.enclosures[stable]).tolist()
        labels.append(_FaceLabel(len(stable), tuple(sorted(map(tuple, signs), reverse=True))))
        if failure := equilibria.proof_failure:
            break
    return labels[0], failure or (ProofFailure.TRACE_MISMATCH if len(set(labels)) > 1 else None)


def _build_region(model: Model, problem: Problem, face: shapely.Polygon, label: _FaceLabel) -> Region:
    """Convert `face` from the unit square to a `Region` in parameter coordinates."""
    low, high = np.transpose(problem.bounds[-2:])
    polygon = shapely.transform(shapely.geometry.polygon.orient(face), lambda t: low * (1 - t) + high * t)
    indicators = tuple(to_mapping(list(model.system.indicators), signs) for signs in label.stable_states)
    name = model.regime_label(indicators)
    center = low + polygonization.find_center(face) * (high - low)
    return Region(
        name, label.equilibrium_count, len(indicators), indicators, polygon, face.area, tuple(center.tolist())
    )


def _to_named_curve(model: Model, problem: Problem, names: Sequence[str], curve: tracing.TracedCurve) -> Curve:
    """Convert the engine's `curve` to a read-only `Curve`. `names` are the two varied parameters."""
    make_read_only(*curve[1:5])
    return Curve(
        curve.type,
        to_named_columns(names, curve.positions[:, -2:]),
        to_named_columns(model.states, to_full_states(model, problem, curve.positions)),
        curve.is_stable,
        (str(curve.termination_reasons[0]), str(curve.termination_reasons[1])),
        *((curve.frequencies, curve.first_lyapunov) if curve.type == HOPF else ()),
    )
