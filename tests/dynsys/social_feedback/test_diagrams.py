"""The social feedback model against 40-digit values and against a reduction to one equation."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit

import dynsys

MODEL = dynsys.load("social-feedback")
GAMMA_RANGE = {"gamma": (0.25, 6)}

# (Q1, Q2, unstable dimension) by gamma, and (type, gamma, Q1, Q2); from mpmath at 40 digits.
EQUILIBRIA = {
    0.5: [(-0.6616668143735591, 0.6616668143735591, 0)],
    2: [
        (-0.2535984068508068, 0.6234102362755937, 0),
        (-0.018103599806161542, 0.5000631558483226, 1),
        (0.306999633369045, 0.306999633369045, 0),
        (0.5000631558483226, -0.018103599806161542, 1),
        (0.6234102362755937, -0.2535984068508068, 0),
    ],
    4: [
        (0.6159033670637828, 0.2635350932504006, 0),
        (0.6985090186267996, -0.003729389727548061, 1),
        (0.775709933453045, -0.25706548265980034, 0),
    ],
}
FIGURE_2 = [
    ("fold", 0.8199524892008225, 0.31050542392805475, -0.17985598602829223),
    ("fold", 1.7854328980977208, 0.14722928755993692, 0.38179395885429923),
    ("fold", 2.203852736284748, -0.14777981100451604, 0.5821824728635668),
]
FIGURE_3 = [
    ("branch", 1.6959567881081903, 0.22034339675488576, 0.22034339675488576),
    ("fold", 2.2087310161003284, -0.1472346126186663, 0.6097782146530029),
    ("fold", 2.2087310161003284, 0.6097782146530029, -0.1472346126186663),
]
WITH_COST = [
    ("fold", 0.6357333438656472, 0.12868395210374023, -0.28270387531998786),
    ("fold", 3.3179305244611923, -0.1734576780478137, 0.48677009445285085),
]

strengths = st.floats(0.25, 6)
betas = st.floats(0, 1).map(lambda exponent: 200**exponent)
costs = st.floats(-0.2, 0.4)


def evaluate_reduced_equation(q1, gamma, delta, beta, c, logistic=expit):
    """Return the residual logistic(beta Q2) - p2 and Q2, with p2 from the first equation and Q2 from the second."""
    p1 = logistic(beta * q1)
    p2 = gamma * p1 - (gamma + 1) * (q1 + c)
    q2 = (delta * p2 - p1) / (delta + 1) - c
    return logistic(beta * q2) - p2, q2


def find_reduced_equilibria(gamma, delta, beta, c):
    grid = np.linspace(-1 - c, 1 - c, 200_003)
    positive = evaluate_reduced_equation(grid, gamma, delta, beta, c)[0] > 0
    roots = [
        brentq(lambda q1: evaluate_reduced_equation(q1, gamma, delta, beta, c)[0], *grid[k : k + 2], xtol=1e-15)
        for k in np.flatnonzero(positive[1:] != positive[:-1])
    ]
    return np.array([(q1, evaluate_reduced_equation(q1, gamma, delta, beta, c)[1]) for q1 in roots])


def find_reduced_fold(q1, gamma, delta, beta, c):
    """Return (gamma, Q1, Q2) at the nearby double root of the reduced equation; `delta=None` means delta = gamma."""

    def evaluate_equation(q1, gamma):
        return evaluate_reduced_equation(q1, gamma, delta or gamma, beta, c, mpmath.sigmoid)

    def evaluate_fold_system(q1, gamma):
        return evaluate_equation(q1, gamma)[0], mpmath.diff(lambda q: evaluate_equation(q, gamma)[0], q1)

    with mpmath.workdps(40):
        q1, gamma = mpmath.findroot(evaluate_fold_system, (q1, gamma))
        return float(gamma), float(q1), float(evaluate_equation(q1, gamma)[1])


def compute_pitchforks(beta, c):
    """Return the (gamma, Q1, Q2) with Q1 = Q2 at which f = 0 and the eigenvalue beta p (1 - p) - 1 of J is 0."""
    points = []
    for sign in (-1, 1) if beta > 4 else ():
        p = (1 + sign * np.sqrt(1 - 4 / beta)) / 2
        q = np.log(p / (1 - p)) / beta
        gamma = (p + q + c) / (p - q - c)
        if 0.25 < gamma < 6:
            points.append((gamma, q, q))
    return sorted(points)


def get_special_points(diagram, point_type):
    points = [point for point in diagram.special_points if point.type == point_type]
    return [(point.parameters["gamma"], *point.state.values()) for point in points]


def count_crossings(diagram, gamma):
    above_masks = [branch.parameters["gamma"] > gamma for branch in diagram.branches]
    return sum(int((mask[1:] != mask[:-1]).sum()) for mask in above_masks)


def check_against_reduction(delta, beta, c):
    model = MODEL.with_parameters(delta=delta or "gamma", beta=beta, c=c)
    diagram = dynsys.bifurcation_diagram(model, GAMMA_RANGE)
    assert diagram.complete, diagram.reason
    for gamma, q1, q2 in get_special_points(diagram, "fold"):
        assert (gamma, q1, q2) == pytest.approx(find_reduced_fold(q1, gamma, delta, beta, c), abs=1e-9)
    expected = [] if delta else compute_pitchforks(beta, c)
    np.testing.assert_allclose(get_special_points(diagram, "branch"), expected, rtol=0, atol=1e-9)
    assert not get_special_points(diagram, "hopf")
    breakpoints = np.unique([0.25, 6, *(point.parameters["gamma"] for point in diagram.special_points)])
    midpoints = ((breakpoints[1:] + breakpoints[:-1]) / 2)[np.diff(breakpoints) > 1e-3]
    for gamma in [*midpoints, *np.linspace(0.2713, 5.9, 7)]:
        assert count_crossings(diagram, gamma) == len(find_reduced_equilibria(gamma, delta or gamma, beta, c))


@pytest.mark.parametrize("gamma", EQUILIBRIA)
def test_figure_1_equilibria_match_reference_values(gamma):
    result = dynsys.find_equilibria(MODEL.with_parameters(gamma=gamma))
    assert result.complete and not result.unresolved
    rows = [(*point.state.values(), point.unstable_dimension) for point in result]
    np.testing.assert_allclose(rows, EQUILIBRIA[gamma], rtol=0, atol=1e-13)
    assert [point.kind for point in result] == ["saddle" if row[2] else "node" for row in rows]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [({}, FIGURE_2), ({"delta": "gamma"}, FIGURE_3), ({"c": 0.1}, WITH_COST)],
)
def test_special_points_match_reference_values(parameters, expected):
    diagram = dynsys.bifurcation_diagram(MODEL.with_parameters(**parameters), GAMMA_RANGE)
    assert diagram.complete
    assert [point.type for point in diagram.special_points] == [row[0] for row in expected]
    rows = [(point.parameters["gamma"], *point.state.values()) for point in diagram.special_points]
    np.testing.assert_allclose(rows, [row[1:] for row in expected], rtol=0, atol=1e-13)
    assert all(branch.ends == ("range", "range") for branch in diagram.branches)


def test_only_unresolved_box_encloses_the_pitchfork():
    (box,) = dynsys.bifurcation_diagram(MODEL.with_parameters(delta="gamma"), GAMMA_RANGE).unresolved
    center = dict(zip(["gamma", "Q1", "Q2"], FIGURE_3[0][1:], strict=True))
    for name, extent in {"gamma": 5.75, "Q1": 2, "Q2": 2}.items():
        low, high = box[name]
        assert low < center[name] < high <= low + 1e-4 * extent


def test_figure_2_regimes_are_delimited_by_the_folds():
    regimes = dynsys.bifurcation_diagram(MODEL, GAMMA_RANGE).regimes
    assert [regime.low for regime in regimes[1:]] == pytest.approx([row[1] for row in FIGURE_2])
    assert [regime.stable for regime in regimes] == [1, 2, 3, 2]
    assert [regime.label for regime in regimes[:2]] == ["group 2 alone", "competition"]


def test_regime_ends_at_indicator_zero_without_bifurcation():
    beta, delta = 2, 2
    diagram = dynsys.bifurcation_diagram(MODEL.with_parameters(beta=beta), GAMMA_RANGE)
    # At Q1 = 0, p1 = 1/2: the second equation fixes Q2, and the first gives gamma = 2 p2.
    q2 = brentq(lambda q: (delta * expit(beta * q) - 0.5) / (delta + 1) - q, -1, 1, xtol=1e-15)
    assert not diagram.special_points
    assert [regime.label for regime in diagram.regimes] == ["group 2 alone", "coexistence"]
    assert diagram.regimes[0].high == pytest.approx(2 * expit(beta * q2), abs=1e-12)


def test_coincident_indicator_zeros_give_one_regime_boundary():
    diagram = dynsys.bifurcation_diagram(MODEL.with_parameters(beta=3, delta="gamma"), GAMMA_RANGE)
    assert [regime.label for regime in diagram.regimes] == ["silence", "coexistence"]
    assert diagram.regimes[0].high == pytest.approx(1) and len(diagram.segments) == 2


def test_majority_branch_passes_through_both_of_its_folds():
    diagram = dynsys.trace_branch(MODEL, GAMMA_RANGE, start={"Q1": -0.25, "Q2": 0.6})
    assert not diagram.complete and len(diagram.branches) == 1
    expected = [row[1:] for row in FIGURE_2[1:]]
    np.testing.assert_allclose(get_special_points(diagram, "fold"), expected, rtol=0, atol=1e-13)


@settings(max_examples=60)
@given(strengths, strengths, betas, costs)
def test_equilibria_match_reduced_equation_at_random_parameters(gamma, delta, beta, c):
    result = dynsys.find_equilibria(MODEL.with_parameters(gamma=gamma, delta=delta, beta=beta, c=c))
    assert result.complete
    expected = find_reduced_equilibria(gamma, delta, beta, c)
    np.testing.assert_allclose([list(point.state.values()) for point in result], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_diagrams_match_reduced_equation_at_random_parameters(seed):
    rng = np.random.default_rng(seed)
    delta = rng.uniform(0.25, 6) if seed % 2 else None
    check_against_reduction(delta, 200 ** rng.uniform(0.2, 1), rng.uniform(-0.2, 0.4))


@pytest.mark.parametrize("delta", [2, None])
def test_diagrams_match_reduced_equation_at_large_beta(delta):
    check_against_reduction(delta, 200, 0)


def test_degenerate_pitchfork_is_located_and_reported():
    beta = 4.962018  # where the pitchfork changes from supercritical to subcritical
    diagram = dynsys.bifurcation_diagram(MODEL.with_parameters(delta="gamma", beta=beta), GAMMA_RANGE)
    np.testing.assert_allclose(get_special_points(diagram, "branch"), compute_pitchforks(beta, 0), atol=1e-9)
    assert not diagram.complete and "degenerate" in diagram.reason
    # This beta is just on the supercritical side, so there is no fold. From mpmath at 40 digits, gamma decreases along
    # the asymmetric branch as 4e-7 d^2 + 16 d^4, with d = (Q1 - Q2)/2.
    assert [point.type for point in diagram.special_points] == ["branch"]
    # The symmetric branch and both halves of the asymmetric branch extend to the lower end of the range.
    endpoints = [
        [values[index] for values in branch.state.values()]
        for branch in diagram.branches
        for index in (0, -1)
        if branch.parameters["gamma"][index] == pytest.approx(0.25)
    ]
    assert len(endpoints) == 3
    np.testing.assert_allclose(sorted(endpoints), find_reduced_equilibria(0.25, 0.25, beta, 0), rtol=0, atol=1e-9)
    assert [count_crossings(diagram, gamma) for gamma in (1.2, 4)] == [
        len(find_reduced_equilibria(gamma, gamma, beta, 0)) for gamma in (1.2, 4)
    ]
