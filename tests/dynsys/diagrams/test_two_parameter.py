"""Two-parameter bifurcation diagrams (regime maps), against closed forms, reference points and verified equilibria."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from scipy.special import logit

import dynsys
from dynsys import InputError, Model, find_equilibria, regime_map
from dynsys.diagrams import polygonization

SQUARE_RANGES = {"p": (-1, 1), "q": (-1, 1)}
SOCIAL_FEEDBACK_RANGES = {"gamma": (0.25, 5), "delta": (0.25, 5)}


def build_model(equations, bound=3, **options):
    """Return a model with the parameters p and q. `bound` is every state's (low, high), or a half-width around 0."""
    bounds = dict.fromkeys(equations, bound if isinstance(bound, tuple) else (-bound, bound))
    return Model(equations, {"p": 0, "q": 0}, bounds, **options)


def assert_regions_are_consistent(result, sample_count=150):
    """Assert that the regions partition the parameter window and agree with `find_equilibria` at sample points."""
    polygons = [shapely.geometry.shape(region["geometry"]) for region in result.to_dict()["regions"]]
    window_area = math.prod(high - low for low, high in result.ranges.values())
    assert all(polygon.is_valid for polygon in polygons)
    assert sum(polygon.area for polygon in polygons) == pytest.approx(window_area, rel=1e-8)
    assert shapely.union_all(polygons).area == pytest.approx(window_area, rel=1e-8)
    rng = np.random.default_rng(0)
    points = [[rng.uniform(*interval) for interval in result.ranges.values()] for _ in range(sample_count)]
    for point in points + [region.point for region in result.regions]:
        values = dict(zip(result.ranges, point, strict=True))
        equilibria, region = (
            find_equilibria(result.model.with_parameters(**values)),
            result.region_at(**values),
        )
        expected_label = result.model.regime_label(
            [equilibrium.indicators for equilibrium in equilibria if equilibrium.stable]
        )
        assert (region.count, region.label) == (len(equilibria), expected_label), values


def get_point_parameters(result, point_type):
    """Return the sorted parameter values of the special points of type `point_type`."""
    return sorted(tuple(point.parameters.values()) for point in result.special_points if point.type == point_type)


def test_social_feedback_has_seven_regimes_and_one_cusp():
    result = regime_map(dynsys.load("social-feedback"), SOCIAL_FEEDBACK_RANGES)
    assert result.complete and len(result.regimes) == 7
    (cusp,) = result.special_points
    assert cusp.type == "cusp"
    assert list(cusp.parameters.values()) == pytest.approx([1.6959567881081903] * 2, abs=1e-11)
    assert_regions_are_consistent(result, 1000)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("beta", "c"), [(3, 0), (4.5, 0.1), (8, 0.2), (20, 0.3), (150, 0.05)])
def test_social_feedback_map_is_complete_at_other_parameters(beta, c):
    result = regime_map(dynsys.load("social-feedback").with_parameters(beta=beta, c=c), SOCIAL_FEEDBACK_RANGES)
    assert result.complete
    assert_regions_are_consistent(result)


# Model name -> (ranges, parameter values by point type). Located with AUTO-07p and refined with mpmath.
REFERENCE_MAPS = {
    "ab": (
        {"D": (0, 0.5), "b": (0, 5)},
        {
            "cusp": [(0.1353352832366127, 2.5)],
            "bogdanov_takens": [
                (8.784707259738051e-05, 0.09336019233574692),
                (0.10954326763536522, 2.0731849037128756),
            ],
            "bautin": [(0.010037165258699887, 0.844773741362756)],
        },
    ),
    "morris-lecar": (
        {"Iext": (0, 300), "phi": (0.005, 1)},
        {
            "bautin": [
                (124.47063583531856, 0.3063450317845732),
                (165.6855887174139, 0.253856314967511),
            ]
        },
    ),
    "hodgkin-huxley": (
        {"Iext": (-20, 300), "gK": (1, 60)},
        {
            "bautin": [
                (49.33935581092541, 8.722223788814809),
                (60.49948651735195, 53.325837583893545),
            ],
            "bogdanov_takens": [(-4.0718309918022, 2.628868421700411)],
        },
    ),
    "lorenz84-extended": (
        {"F": (0.5, 4), "T": (-0.1, 0.15)},
        {
            "cusp": [(1.2782833098814264, 0)],
            "bogdanov_takens": [(1.4467167011153617, sign * 0.020940169683322598) for sign in (-1, 1)],
            "zero_hopf": [(1.2834192961382715, sign * 0.00012654083412049847) for sign in (-1, 1)],
            "double_hopf": [(2.5332211069598167, sign * 0.026273942983084213) for sign in (-1, 1)],
            "bautin": [(2.376360088248219, sign * 0.05019743200847222) for sign in (-1, 1)],
        },
    ),
    "pp2": ({"q": (0, 1), "e": (1, 5)}, {}),
    "tor": ({"nu": (-0.9, -0.4), "g": (-1, 0)}, {}),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in ("ab", "hodgkin-huxley"))) for name in REFERENCE_MAPS],
)
def test_codimension_two_points_match_references(name):
    ranges, expected = REFERENCE_MAPS[name]
    result = regime_map(dynsys.load(name), ranges)
    for point_type, points in expected.items():
        actual = np.array(get_point_parameters(result, point_type))
        assert len(actual) == len(points)
        assert all(np.abs(actual - point).max(axis=1).min() < 1e-8 for point in points)
    assert_regions_are_consistent(result, 60)


def test_fitzhugh_nagumo_points_match_closed_forms():
    result = regime_map(dynsys.load("fitzhugh-nagumo"), {"Iext": (-2, 3), "b": (0.05, 4)})
    assert result.complete
    expected = {
        "bautin": [(1 - math.sqrt(0.92)) / 0.08] * 2,
        "bogdanov_takens": [0.08**-0.5] * 2,
        "cusp": [1],
    }
    assert {
        point_type: pytest.approx([b for _, b in get_point_parameters(result, point_type)]) for point_type in expected
    } == expected
    assert len(result.special_points) == 5


@pytest.mark.parametrize("radius", [0.3, 0.003])
@pytest.mark.parametrize(
    ("curve_type", "equations"),
    [
        ("fold", {"x": "DISK - x^2"}),
        ("hopf", {"x": "DISK*x - y - x^3", "y": "x"}),
        ("branch", {"x": "x*(DISK - x)"}),
    ],
)
def test_closed_curve_between_parameter_slices_is_found(curve_type, equations, radius):
    disk = f"({radius}^2 - (p - 0.31)^2 - (q + 0.23)^2)"
    result = regime_map(
        build_model({name: expression.replace("DISK", disk) for name, expression in equations.items()}), SQUARE_RANGES
    )
    (curve,) = [curve for curve in result.curves if curve.type == curve_type]
    assert curve.ends == ("closed", "closed") and result.complete == (curve_type != "branch")
    distances = np.hypot(curve.parameters["p"] - 0.31, curve.parameters["q"] + 0.23)
    assert distances == pytest.approx(radius, abs=1e-9)
    if curve_type != "branch":  # at a transcritical curve, the two equilibria only exchange stability
        assert result.region_at(p=0.31, q=-0.23).share == pytest.approx(math.pi * radius**2 / 4, rel=2e-3)


def test_curve_closes_once_despite_reversed_null_vector():
    # The matrix has the eigenvalues 0.5 -+ r at radius r in (p, q), and its eigenvectors rotate by half the polar
    # angle, so the null vector changes sign after one loop.
    equations = {"x": "(0.5 + p)*x + q*y", "y": "q*x + (0.5 - p)*y"}
    result = regime_map(
        build_model({name: f"-({expression}) - {name}*(x^2 + y^2)" for name, expression in equations.items()}),
        SQUARE_RANGES,
    )
    (curve,) = [curve for curve in result.curves if curve.type == "branch"]
    angles = np.unwrap(np.arctan2(curve.parameters["q"], curve.parameters["p"]))
    assert abs(angles[-1] - angles[0]) == pytest.approx(2 * math.pi)
    assert result.region_at(p=0, q=0).share == pytest.approx(math.pi / 16, rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        build_model({"x": "p + q - x"}, 0.5, indicators={"high": "x - q^2/4"}),
        build_model({"x": "x*(p + q^2 - 0.2 - x)"}, (0, 1), indicators={"alive": "x"}),
        build_model({"x": "p - x + 2*q*min(1, max(-1, 2*x))/2"}),
        build_model({"x": "p - x + q*heaviside(x)"}),
        build_model(
            {"S": "R - (p + 1.5)*S*I", "I": "(p + 1.5)*S*I - (q + 1.2)*I", "R": "(q + 1.2)*I - R"},
            (0, 1),
            conserved={"S + I + R": 1},
        ),
        Model({"x": "p + q*x - x^3"}, {"p": 0, "q": 0}),
    ],
    ids=[
        "bounds and threshold",
        "equilibria in a box face",
        "nonsmooth",
        "discontinuous",
        "conserved quantity",
        "automatic bounds",
    ],
)
def test_regions_match_equilibria_for_each_boundary_type(model):
    assert_regions_are_consistent(regime_map(model, SQUARE_RANGES))


def test_fold_curve_between_switching_manifolds_is_found():
    model = build_model({"x": "if(abs(q) < 0.1, p - x^2, 1 - x)"})
    result = regime_map(model, SQUARE_RANGES)
    (fold,) = [curve for curve in result.curves if curve.type == "fold" and curve.parameters["q"].max() > 0.05]
    assert fold.parameters["q"].max() == pytest.approx(0.1) and fold.ends == ("border", "border")
    assert result.region_at(p=-0.5, q=0).share == pytest.approx(0.05, abs=1e-6)
    assert_regions_are_consistent(result)


def test_threshold_tangent_to_fold_curve_closes_region():
    cusp_model = build_model({"x": "p + q*x - x^3"}, indicators={"high": "x - 0.5"})
    result = regime_map(cusp_model, {"p": (-2, 2), "q": (-1, 3)})
    assert result.complete and result.region_at(p=-0.07, q=0.36).label == "not high (2 states)"


@pytest.mark.parametrize("beta", [4.5, 5, 5.6])
def test_social_feedback_map_is_symmetric_in_its_parameters(beta):
    result = regime_map(dynsys.load("social-feedback").with_parameters(beta=beta), SOCIAL_FEEDBACK_RANGES)
    for region in result.regions:
        reflected_region = result.region_at(gamma=region.point[1], delta=region.point[0])
        assert reflected_region.share == pytest.approx(region.share, abs=1e-6)
        assert sorted(tuple(indicators.values())[::-1] for indicators in reflected_region.indicators) == sorted(
            tuple(indicators.values()) for indicators in region.indicators
        )


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(
            build_model({"x": "(p + 2)*x^(q + 2.5)/(1 + x^(q + 2.5)) - x"}, (0, 5)),
            marks=pytest.mark.slow,
        ),
        build_model({"x": "p - sqrt(x) - (q + 1)*x"}, (0, 5)),
        pytest.param(
            build_model({"x": "x*(1 - x/(q + 1.5)) - sqrt(x)*y", "y": "y*(sqrt(x) - 0.7 - p/2)"}, (0, 3)),
            marks=pytest.mark.slow,
        ),
        build_model({"x": "2*p + q - x"}, 4, indicators={"a": "log(x)", "b": "1/(x + 0.3)"}),
        build_model({"x": "2*p + q - x"}, 4, indicators={"a": "heaviside(x - 0.2) - 0.5"}),
    ],
    ids=["varied exponent", "square root", "herd predation model", "log and pole indicators", "step indicator"],
)
def test_regions_match_equilibria_at_domain_boundaries(model):
    assert_regions_are_consistent(regime_map(model, SQUARE_RANGES), 60)


def test_curve_of_centers_has_no_bautin_points():
    result = regime_map(build_model({"x": "y", "y": "p - q*y + x - x^3"}), SQUARE_RANGES)
    assert [point.type for point in result.special_points] == ["bogdanov_takens"] * 2


def test_bounds_may_depend_on_varied_parameter():
    model = Model({"x": "p - x"}, {"p": 1, "q": 1}, {"x": (0, "q")})
    assert_regions_are_consistent(regime_map(model, {"p": (0, 2), "q": (0.5, 2)}))
    diagram = dynsys.bifurcation_diagram(model, {"q": (0.5, 2)})
    assert [(regime.high, regime.stable) for regime in diagram.regimes] == [(pytest.approx(1), 0), (2, 1)]


def test_high_dimensional_map_is_unproven_but_locates_cusp():
    equations = {"x": "p + q*x - x^3"} | {f"y{k}": f"x/{k} - y{k}" for k in range(1, 8)}
    result = regime_map(build_model(equations, 1), SQUARE_RANGES)
    assert not result.complete and get_point_parameters(result, "cusp") == [pytest.approx((0, 0), abs=1e-10)]
    assert_regions_are_consistent(result, 40)


def test_trace_curve_continues_fold_from_bifurcation_diagram():
    cusp_model = build_model({"x": "p + q*x - x^3"}).with_parameters(q=0.5)
    fold = dynsys.bifurcation_diagram(cusp_model, {"p": (-1, 1)}).special_points[0]
    result = dynsys.trace_curve(cusp_model, SQUARE_RANGES, fold)
    (curve,) = result.curves
    assert 27 * curve.parameters["p"] ** 2 == pytest.approx(4 * curve.parameters["q"] ** 3, abs=1e-12)
    assert get_point_parameters(result, "cusp") == [pytest.approx((0, 0), abs=1e-12)]
    with pytest.raises(InputError, match="not a fold"):
        dynsys.trace_curve(cusp_model.with_parameters(q=0.9), SQUARE_RANGES, fold)


def test_map_series_is_executor_independent_and_picklable():
    arguments = dynsys.load("social-feedback"), SOCIAL_FEEDBACK_RANGES, {"c": [0, 0.1]}
    with ThreadPoolExecutor(1) as executor:
        serial_series = dynsys.regime_maps(*arguments, executor=executor)
    unpickled_series = pickle.loads(pickle.dumps(dynsys.regime_maps(*arguments)))
    assert unpickled_series.values == (0, 0.1) and unpickled_series.to_dict() == serial_series.to_dict()
    assert set(unpickled_series.to_frame()["c"]) == {0, 0.1}


@pytest.mark.parametrize(
    ("ranges", "series_values", "message"),
    [
        ({"p": (0, 1)}, {"q": [1]}, "exactly two"),
        (SQUARE_RANGES, {"q": [1]}, "already varies"),
        (SQUARE_RANGES, {"r": []}, "from 1 to"),
        (SQUARE_RANGES, {"s": [1]}, "Unknown parameter"),
        (SQUARE_RANGES, {"r": [math.nan]}, "finite"),
    ],
)
def test_regime_maps_reports_cause_of_invalid_input(ranges, series_values, message):
    model = Model({"x": "p + q + r - x"}, dict.fromkeys("pqr", 0), {"x": (0, 1)})
    with pytest.raises(InputError, match=message):
        dynsys.regime_maps(model, ranges, series_values)


@pytest.mark.slow
def test_wilson_cowan_map_is_complete_with_symmetric_points():
    equations = {"E": "1/(1 + exp(10*I - 10*E - p)) - E", "I": "1/(1 + exp(-10*E - 2*I - q)) - I"}
    result = regime_map(build_model(equations, (0, 1)), {"p": (-10, 10), "q": (-14, 2)})
    assert result.complete
    # The trace and the determinant both vanish where E (1 - E) = (1 + w)/10 and I (1 - I) = (1 - w)/2, w^2 = 5/6.
    w = math.sqrt(5 / 6)
    expected_points = {
        "bogdanov_takens": sorted(
            (logit(e) - 10 * e + 10 * i, logit(i) - 10 * e - 2 * i)
            for e in np.roots([1, -1, (1 + w) / 10])
            for i in np.roots([1, -1, (1 - w) / 2])
        ),
        # From mpmath at 40 digits: the zeros of the quadratic coefficient along the closed-form fold curves, and of
        # the first Lyapunov coefficient along the closed-form Hopf curves.
        "cusp": [(-3.00200668942927, -5.29066809943661), (3.00200668942927, -6.70933190056339)],
        "bautin": [(-4.93419969355652, -9.75474867922406), (4.93419969355652, -2.24525132077594)],
    }
    for point_type, expected in expected_points.items():
        actual = np.array(get_point_parameters(result, point_type))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9, err_msg=point_type)
        # The symmetry (E, I) -> (1 - E, 1 - I) maps (p, q) to (-p, -12 - q).
        np.testing.assert_allclose(actual + actual[::-1], [[0, -12]] * len(actual), atol=1e-9)
    assert_regions_are_consistent(result)


@pytest.mark.slow
def test_continuum_of_equilibria_is_reported_as_reason():
    result = regime_map(build_model({"S": "-p*S*I", "I": "p*S*I - q*I"}, (0, 1)), dict.fromkeys("pq", (0.1, 1)))
    assert not result.complete and "continuum" in result.reason


@pytest.mark.parametrize("b", [0.1, 0.15, 0.2, 0.25, 0.3, 0.4])
def test_zero_hopf_point_is_not_reported_as_bogdanov_takens(b):
    # The folds of the Rössler system satisfy p^2 = 4 b q. Their other two eigenvalues are the roots of
    # z^2 + (p/2 - q) z + 1 + sqrt(b/q) - p q/2.
    equations = {"x": "-y - z", "y": "x + q*y", "z": f"{b} + z*(x - p)"}
    bounds = {"x": (-10, 10), "y": (-100, 100), "z": (-100, 100)}
    result = regime_map(Model(equations, {"p": 3, "q": 0.2}, bounds), {"p": (0, 6), "q": (0.05, 0.5)})
    assert not get_point_parameters(result, "bogdanov_takens")
    np.testing.assert_allclose(get_point_parameters(result, "zero_hopf"), [(2 * b, b)], atol=1e-9)


def test_curve_with_nearly_coincident_vertices_splits_window_once():
    jitter = 0.5 + 1e-14 * np.random.default_rng(0).normal(size=(20_000, 2))
    faces = polygonization.polygonize_curves([np.vstack([[0.5, 0], jitter, [0.5, 1]])])
    assert [face.area for face in faces] == pytest.approx([0.5, 0.5])
