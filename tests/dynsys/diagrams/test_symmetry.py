"""Symmetric models of identical units, whose bifurcations coincide. Expected values are closed forms."""

import math

import numpy as np
import pytest

import dynsys
from dynsys import Model, bifurcation_diagram, regime_map


def build_ring_model(size):
    """Return a ring of `size` identical cells with nearest-neighbor coupling.

    At the synchronous state x, the eigenvalues are k cos(2 pi j / size) / cosh(x)^2 - 1.
    """
    equations = {f"x{i}": f"k*(tanh(x{(i + 1) % size}) + tanh(x{(i - 1) % size}))/2 + h - x{i}" for i in range(size)}
    return Model(equations, {"k": 1, "h": 0}, dict.fromkeys(equations, (-4, 4)))


def test_eight_cell_ring_branches_reach_double_branch_point():
    diagram = bifurcation_diagram(build_ring_model(8), {"k": (1.2, 2)})
    (point,) = diagram.special_points
    assert (point.parameters["k"], point.multiplicity) == (pytest.approx(math.sqrt(2)), 2)
    wave_branches = [branch for branch in diagram.branches if "joined" in branch.ends and len(branch.stable) > 3]
    # The dihedral group has eight reflection axes, with two half-branches each.
    assert len(wave_branches) == 16
    assert all(branch.parameters["k"].min() == pytest.approx(math.sqrt(2)) for branch in wave_branches)
    assert not any("failed" in branch.ends for branch in diagram.branches)


def test_double_zero_eigenvalue_curve_matches_closed_form():
    ranges = {"k": (-3, -1.5), "h": (0.2, 1)}
    points = bifurcation_diagram(build_ring_model(3).with_parameters(h=0.5), {"k": ranges["k"]}).special_points
    (double_point,) = [point for point in points if point.multiplicity == 2]
    (curve,) = dynsys.trace_curve(build_ring_model(3).with_parameters(h=0.5), ranges, double_point, 0.02).curves
    x = curve.state["x0"]
    assert curve.ends == ("range", "range") and curve.stable.all()
    np.testing.assert_allclose(curve.state["x1"], x, atol=1e-10)
    np.testing.assert_allclose(curve.parameters["k"], -2 * np.cosh(x) ** 2, atol=1e-10)
    np.testing.assert_allclose(curve.parameters["h"], x + np.sinh(2 * x), atol=1e-10)


@pytest.mark.slow
def test_stable_count_changes_across_double_zero_eigenvalue_curve():
    result = regime_map(build_ring_model(3), {"k": (-3, 0), "h": (-1, 1)})
    x = 0.3
    k, h = -2 * math.cosh(x) ** 2, x + math.sinh(2 * x)
    assert [result.region_at(k=k + offset, h=h).stable for offset in (-1e-3, 1e-3)] == [3, 4]
    assert not any("failed" in curve.ends for curve in result.curves)


def test_pitchfork_curve_is_stable_if_other_eigenvalue_is_negative():
    equations = {"x": "p*x - x^3 + q*x/3", "y": "q*y"}
    result = regime_map(
        Model(equations, {"p": 0, "q": 0}, dict.fromkeys("xy", (-2, 2))),
        {"p": (-1, 1), "q": (-1, -0.1)},
    )
    (curve,) = result.curves
    assert curve.type == "branch" and curve.stable.all()


@pytest.mark.slow
def test_may_leonard_model_has_no_bautin_point():
    """On a + b = 2 the Hopf point is a center, and at a = b = 1 there is a continuum of equilibria."""
    equations = {x: f"{x}*(1 - {x} - a*{y} - b*{z})" for x, y, z in ("xyz", "yzx", "zxy")}
    model = Model(equations, {"a": 0.8, "b": 0.6}, dict.fromkeys("xyz", (0, 1.2)))
    result = regime_map(model, {"a": (0, 2), "b": (0, 2)})
    assert not result.special_points
    # The interior equilibrium is (1, 1, 1)/3 on a + b = 2. Each single-species equilibrium has the eigenvalues -1,
    # 1 - a and 1 - b, and therefore two curves of branch points.
    expected_curves = [("hopf", 1 / 3, 1 / 3, 1 / 3), *(("branch", *state) for state in np.eye(3).repeat(2, axis=0))]
    actual_curves = [(curve.type, *np.median(list(curve.state.values()), axis=1).round(9)) for curve in result.curves]
    assert sorted(actual_curves) == [pytest.approx(row, abs=1e-9) for row in sorted(expected_curves)]
    for curve in result.curves:
        a, b = curve.parameters.values()
        residuals = [a + b - 2] if curve.type == "hopf" else [a - 1, b - 1]
        assert min(np.abs(residual).max() for residual in residuals) < 1e-6 and np.ptp(a) + np.ptp(b) > 1.9
