"""Models without bounds, and models too large for a completeness proof."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

from dynsys import Model, bifurcation_diagram, find_equilibria, trace_branch


def build_reaction_diffusion_model(size, reaction, bounds=None, **parameters):
    """Discretize u'' + `reaction` on (0, 1) by central differences at `size` interior nodes, with u(0) = u(1) = 0."""
    u = ["0", *(f"u{i}" for i in range(1, size + 1)), "0"]
    equations = {
        u[i]: f"{(size + 1) ** 2}*({u[i - 1]} - 2*{u[i]} + {u[i + 1]}) + {reaction.format(u[i])}"
        for i in range(1, size + 1)
    }
    return Model(equations, parameters, dict.fromkeys(equations, bounds) if bounds else None)


def test_automatic_bounds_contain_distant_equilibria_and_are_reported():
    result = find_equilibria(Model({"x": "(x - 30000)*(x + 0.01)*(1 - x)"}))
    assert [point.state["x"] for point in result] == pytest.approx([-0.01, 1, 30000])
    low, high = result.to_dict()["bounds"]["x"]
    assert result.complete and low < -0.01 and high > 30000
    assert f"x in [{low:g}, {high:g}]" in result.summary()


def test_supplied_bounds_are_preserved_while_others_expand():
    result = find_equilibria(Model({"x": "1 - x^2", "y": "500*x - y"}, bounds={"x": (0, 2)}))
    assert [tuple(point.state.values()) for point in result] == [pytest.approx((1, 500))]
    assert result.model.bounds["x"] == (0, 2) and result.unbounded == ("y",)


def test_automatic_bounds_stop_expanding_for_periodic_equations():
    result = find_equilibria(Model({"x": "y", "y": "-sin(x) - y/3"}))
    low, high = result.model.bounds["x"]
    assert result.complete and len(result) == math.floor(high / math.pi) - math.ceil(low / math.pi) + 1
    assert len(result) < 100


def test_automatic_bounds_contain_distant_isola_between_parameter_samples():
    model = Model({"x": "x*(1e-4 - (x/100 - 7)^2 - (p - 0.2)^2)"}, {"p": 0})
    diagram = bifurcation_diagram(model, {"p": (0, 1)})
    assert diagram.complete
    assert [point.parameters["p"] for point in diagram.special_points] == pytest.approx([0.19, 0.21])


def test_periodic_copies_of_fold_do_not_expand_bounds():
    diagram = bifurcation_diagram(Model({"a": "p - sin(a)"}, {"p": 0}), {"p": (0, 2)})
    assert 0 < len(diagram.special_points) < 20


def test_stable_equilibria_of_large_unbounded_system_are_found():
    result = find_equilibria(build_reaction_diffusion_model(110, "p*{0} - {0}^3", p=50))
    assert sum(point.stable for point in result) == 2


def test_surface_of_equilibria_is_reported_as_continuum():
    model = Model({"S": "-p*S*I", "I": "p*S*I - I/4"}, {"p": 0.5}, dict.fromkeys("SI", (0, 1)))
    assert "continuum" in bifurcation_diagram(model, {"p": (0, 1)}).reason


def compute_bratu_fold():
    """Return the fold of the continuous Bratu problem: p = 8 t^2 / cosh(t)^2, where t tanh(t) = 1."""
    t = brentq(lambda t: t * math.tanh(t) - 1, 1, 2, xtol=1e-15)
    return 8 * (t / math.cosh(t)) ** 2


def test_bratu_fold_has_second_order_convergence_across_linear_backends():
    folds = []
    for size in (59, 119):
        model = build_reaction_diffusion_model(size, "p*exp({})", (-1, 3), p=0)
        diagram = trace_branch(model, {"p": (0, 4)}, dict.fromkeys(model.states, 0), max_step=0.1)
        (fold,) = diagram.special_points
        folds.append(fold.parameters["p"])
        assert diagram.branches[0].unstable_dimension[[0, -1]].tolist() == [0, 1]
    assert (4 * folds[1] - folds[0]) / 3 == pytest.approx(compute_bratu_fold(), abs=1e-7)


def test_deflation_finds_both_bratu_solutions():
    result = find_equilibria(build_reaction_diffusion_model(201, "p*exp({})", (-1, 6), p=2))
    brackets = [(0, 1.2), (1.2, 9)]
    t_values = [brentq(lambda t: 8 * (t / math.cosh(t)) ** 2 - 2, *bracket) for bracket in brackets]
    midpoint_values = [point.state["u101"] for point in result]
    assert midpoint_values == pytest.approx([2 * math.log(math.cosh(t)) for t in t_values], abs=1e-3)
    assert [point.stable for point in result] == [True, False]
    assert not result.complete and "Deflated Newton" in result.reason


def test_sparse_diagram_switches_branches_at_laplacian_eigenvalues():
    size = 110
    diagram = bifurcation_diagram(build_reaction_diffusion_model(size, "p*{0} - {0}^3", (-9, 9), p=0), {"p": (0, 50)})
    expected = [(2 * (size + 1) * math.sin(k * math.pi / (2 * size + 2))) ** 2 for k in (1, 2)]
    assert [point.type for point in diagram.special_points] == ["branch", "branch"]
    assert [point.parameters["p"] for point in diagram.special_points] == pytest.approx(expected, abs=5e-7)
    assert len(diagram.branches) == 3 and [regime.stable for regime in diagram.regimes] == [1, 2]


@pytest.mark.parametrize("driven_state_count", [5, 120])
def test_hopf_point_is_located_in_high_dimensional_system(driven_state_count):
    growth_rate = "(p - 0.3 - x^2 - y^2)"
    equations = {"x": f"{growth_rate}*x - 2*y", "y": f"2*x + {growth_rate}*y"}
    equations |= {f"z{k}": f"x^2 - {k + 3}*z{k}" for k in range(driven_state_count)}
    model = Model(equations, {"p": 0}, dict.fromkeys(equations, (-1, 1)))
    (hopf,) = trace_branch(model, {"p": (0, 1)}, dict.fromkeys(equations, 0)).special_points
    assert (hopf.parameters["p"], hopf.frequency, hopf.lyapunov) == pytest.approx((0.3, 2, -1))


def test_many_switching_manifolds_are_crossed_sequentially():
    thresholds = np.linspace(-0.8, 0.8, 10).round(3)
    equations = {f"x{k}": f"max(0, p - ({t}) + x{k}/2) - x{k}" for k, t in enumerate(thresholds)}
    diagram = bifurcation_diagram(Model(equations, {"p": 0}, dict.fromkeys(equations, (-1, 5))), {"p": (-1, 1)})
    assert [point.type for point in diagram.special_points] == ["border"] * 10
    assert [point.parameters["p"] for point in diagram.special_points] == pytest.approx(thresholds)
    assert not diagram.complete and [branch.ends for branch in diagram.branches] == [("range", "range")]
