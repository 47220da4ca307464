"""Models whose cycles are circles, so that periods, multipliers and bifurcations have closed forms."""

import math

import numpy as np
import pytest

import dynsys
from dynsys import InputError, Model

PI = math.pi


def build_radial_model(growth_rate, angular_velocity="1", extra_equations=None, bound=2.0, **options):
    """Return the model r' = `growth_rate` * r, angle' = `angular_velocity`, with s = r^2."""
    equations = {"x": f"({growth_rate})*x - ({angular_velocity})*y", "y": f"({growth_rate})*y + ({angular_velocity})*x"}
    equations |= extra_equations or {}
    bounds = dict.fromkeys(equations, (-bound, 1.01 * bound)) if bound else None
    return Model(equations, {"p": 0.5}, bounds, definitions={"s": "x^2 + y^2"}, **options)


def compute_diagram(model, low=-1.0, high=1.0, **options):
    return dynsys.bifurcation_diagram(model, {"p": (low, high)}, cycles=True, **options)


def list_cycle_bifurcations(result):
    return [(point.type, point.parameters["p"], point.period) for point in result.special_points if point.period]


def approximate_bifurcation(point_type, parameter_value, period):
    return point_type, pytest.approx(parameter_value, abs=1e-7), pytest.approx(period, rel=1e-6)


def test_hopf_family_has_exact_periods_extrema_and_multipliers():
    result = compute_diagram(build_radial_model("p - s", "1 + s"))
    (family,) = result.cycles
    p = family.parameters["p"]
    assert (family.ends, family.ends_at, p[-1]) == (("joined", "range"), ("hopf", None), 1.0)
    assert family.period == pytest.approx(2 * PI / (1 + p), rel=1e-8)
    assert family.maximum["x"] ** 2 == pytest.approx(p, abs=1e-5)
    assert family.minimum["y"] == pytest.approx(-family.maximum["x"], abs=1e-5)
    assert family.multipliers[:, 0] == pytest.approx(np.exp(-2 * p * family.period), rel=1e-5)
    assert family.stable[1:].all()
    assert [(regime.label, regime.stable, regime.cycles) for regime in result.regimes] == [
        ("monostable", 1, 0),
        ("oscillating", 1, 1),
    ]


def test_fold_of_cycles_bounds_a_bistable_regime():
    result = compute_diagram(build_radial_model("p + s - s^2"))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_fold", -0.25, 2 * PI)]
    assert [regime.stable for regime in result.regimes] == [1, 2, 1]
    assert [regime.high for regime in result.regimes] == pytest.approx([-0.25, 0, 1], abs=1e-7)
    inner_cycle, outer_cycle = sorted(result.cycles_at(-0.16), key=lambda cycle: cycle.maximum["x"])
    assert (inner_cycle.stable, outer_cycle.stable) == (False, True)
    assert np.hypot(inner_cycle.state["x"], inner_cycle.state["y"]) ** 2 == pytest.approx(0.2, abs=1e-5)
    assert np.hypot(outer_cycle.state["x"], outer_cycle.state["y"]) ** 2 == pytest.approx(0.8, abs=1e-5)


def test_family_between_two_hopf_points_is_traced_once():
    (family,) = compute_diagram(build_radial_model("0.25 - p^2 - s")).cycles
    assert family.ends_at == ("hopf", "hopf")
    assert family.parameters["p"][[0, -1]] == pytest.approx([-0.5, 0.5])
    assert (np.diff(family.parameters["p"]) > 0).all()


def test_family_terminates_at_the_bounds():
    (family,) = compute_diagram(build_radial_model("p - s", bound=0.5)).cycles
    assert family.ends[1] == "bounds"
    assert family.parameters["p"][-1] == pytest.approx(0.25, abs=1e-5)


def test_automatic_bounds_do_not_terminate_a_family():
    (family,) = compute_diagram(build_radial_model("p - s/10000", bound=None)).cycles
    assert (family.ends[1], family.maximum["x"][-1]) == ("range", pytest.approx(100, rel=1e-5))


@pytest.mark.parametrize("rate_scale", [1e-4, 1e4])
def test_cycle_fold_is_independent_of_the_time_scale(rate_scale):
    result = compute_diagram(build_radial_model(f"{rate_scale}*(p + s - s^2)", str(rate_scale)))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_fold", -0.25, 2 * PI / rate_scale)]


def test_cycle_fold_is_located_within_very_wide_bounds():
    result = compute_diagram(build_radial_model("p + s - s^2", bound=1000))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_fold", -0.25, 2 * PI)]


@pytest.mark.parametrize(
    "model",
    [
        build_radial_model("p", "1 + s", {"z": "s - z"}),
        Model(
            {"x": "x*(1 - y) + p*(x - 1)", "y": "y*(x - 1)"},
            {"p": 0},
            dict.fromkeys("xy", (0.1, 4)),
        ),
    ],
)
def test_centers_have_no_cycle_bifurcations(model):
    result = compute_diagram(model)
    assert list_cycle_bifurcations(result) == []
    assert result.cycles[0].ends[1] == "bounds"
    assert not any(regime.cycles for regime in result.regimes)


def test_torus_bifurcation_has_exact_location_and_multipliers():
    extra_equations = {"u": "(s - 0.5)*u - 7.3*v", "v": "(s - 0.5)*v + 7.3*u"}
    result = compute_diagram(build_radial_model("p - s", extra_equations=extra_equations))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("torus", 0.5, 2 * PI)]
    (cycle,) = result.cycles_at(0.75)
    exponents = 2 * PI * np.array([0.25 + 7.3j, 0.25 - 7.3j, -1.5])
    assert np.sort_complex(cycle.multipliers) == pytest.approx(np.sort_complex(np.exp(exponents)), rel=1e-4)


def test_neutral_saddle_cycle_is_not_a_torus_bifurcation():
    result = compute_diagram(build_radial_model("p - s", extra_equations={"z": "z"}))
    assert list_cycle_bifurcations(result) == []


def test_pitchfork_of_cycles_gives_two_reconnecting_families():
    result = compute_diagram(build_radial_model("p - s", extra_equations={"z": "(0.04 - (s - 0.5)^2)*z - z^3"}))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_branch", p, 2 * PI) for p in (0.3, 0.7)]
    _, *secondary_families = result.cycles
    assert [family.ends_at for family in secondary_families] == [("cycle_branch", "cycle_branch")] * 2
    z_maxima = sorted(cycle.maximum["z"] for cycle in result.cycles_at(0.5))
    assert z_maxima == pytest.approx([-0.2, 0, 0.2], abs=1e-6)
    assert [regime.cycles for regime in result.regimes] == [0, 1, 2, 1]


def test_transcritical_bifurcation_of_cycles_gives_both_families():
    result = compute_diagram(
        build_radial_model("p - s", extra_equations={"z": "(s - 0.5)*z - z^2"}), low=0.1, orbits=[{"x": 1}]
    )
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_branch", 0.5, 2 * PI)]
    for value in (0.2, 0.9):
        z_maxima = sorted(cycle.maximum["z"] for cycle in result.cycles_at(value))
        assert z_maxima == pytest.approx(sorted([0, value - 0.5]), abs=1e-6)


def build_twisted_equations(rate_offset):
    """Return equations in which u grows at the rate `rate_offset` + r, in a frame that rotates by pi per period."""
    return {
        "u": f"({rate_offset} - u^2 - v^2)*u - v/2 + x*u + y*v",
        "v": f"({rate_offset} - u^2 - v^2)*v + u/2 + y*u - x*v",
    }


def test_period_doubling_gives_a_family_of_twice_the_period():
    result = compute_diagram(build_radial_model("p - s", extra_equations=build_twisted_equations("-0.5")))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("period_doubling", 0.25, 2 * PI)]
    _, doubled_family = result.cycles
    assert (doubled_family.doublings, doubled_family.ends) == (1, ("joined", "range"))
    assert doubled_family.period == pytest.approx(4 * PI, rel=1e-7)
    squared_amplitude = np.sqrt(doubled_family.parameters["p"]) - 0.5
    assert doubled_family.maximum["u"] ** 2 == pytest.approx(squared_amplitude, abs=1e-5)
    assert (
        len(
            compute_diagram(
                build_radial_model("p - s", extra_equations=build_twisted_equations("-0.5")), doublings=0
            ).cycles
        )
        == 1
    )


def test_doubled_family_terminates_at_the_second_period_doubling():
    # The period doublings are at r - r^2 = 0.21, that is at r = 0.3 and r = 0.7.
    result = compute_diagram(build_radial_model("p - s", extra_equations=build_twisted_equations("-0.21 - s")))
    assert list_cycle_bifurcations(result) == [
        approximate_bifurcation("period_doubling", p, 2 * PI) for p in (0.09, 0.49)
    ]
    _, doubled_family = result.cycles
    assert doubled_family.ends_at == ("period_doubling", "period_doubling")
    assert doubled_family.parameters["p"][[0, -1]] == pytest.approx([0.09, 0.49], abs=1e-7)


def test_doubled_orbit_leads_to_its_parent_family():
    model = build_radial_model("p - s", extra_equations=build_twisted_equations("-0.5"))
    result = compute_diagram(model, low=0.1, orbits=[{"x": 1, "u": 0.5}])
    assert sorted(round(family.period[1] / PI) for family in result.cycles) == [2, 4]
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("period_doubling", 0.25, 2 * PI)]


@pytest.mark.parametrize("has_initial_orbits", [True, False])
def test_isola_is_found_and_closes(has_initial_orbits):
    model = build_radial_model("0.25 - p^2 - (s - 1)^2").with_parameters(p=0.1)
    result = compute_diagram(
        model, orbits=[{"x": 1.2}, dynsys.simulate(model, {"y": 1.5})] if has_initial_orbits else []
    )
    (family,) = result.cycles
    assert family.ends == ("closed", "closed")
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_fold", p, 2 * PI) for p in (-0.5, 0.5)]
    assert [regime.stable for regime in result.regimes] == [1, 2, 1]


def test_period_diverges_at_a_snic_bifurcation():
    result = compute_diagram(build_radial_model("1 - s", "p - x"), low=0.5, high=2)
    (family,) = result.cycles
    end_index = family.ends.index("infinite_period")
    assert family.ends_at[end_index] == "fold"
    assert family.parameters["p"] == pytest.approx(np.hypot(1, 2 * PI / family.period), abs=1e-8)
    assert [(regime.label, regime.high) for regime in result.regimes] == [
        ("monostable", pytest.approx(1)),
        ("oscillating", 2),
    ]


def test_period_diverges_at_a_homoclinic_bifurcation():
    """The level set H = p of the energy is attracting, and at p = 0 it is the homoclinic orbit of the saddle."""
    equations = {"x": "y", "y": "x - x^2 - y*(y^2/2 - x^2/2 + x^3/3 - p)"}
    model = Model(equations, {"p": 0}, {"x": (-0.5, 2), "y": (-1, 1)})
    (family,) = compute_diagram(model, -0.3, 0.2).cycles
    assert (family.ends[1], family.ends_at[1]) == ("infinite_period", "saddle")
    assert family.parameters["p"][-1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("rate", [-1e6, -300.0, 40.0])
def test_multipliers_are_accurate_with_a_very_fast_direction(rate):
    """The state z is driven by x with eigenvalue `rate`, which leaves the radial multiplier unchanged."""
    result = compute_diagram(build_radial_model("p + s - s^2", extra_equations={"z": f"{rate}*(z - x)"}))
    assert list_cycle_bifurcations(result) == [approximate_bifurcation("cycle_fold", -0.25, 2 * PI)]
    (cycle,) = result.cycles_at(0.75)  # where s = 1.5
    expected_exponents = sorted([2 * PI * max(rate, -100), -12 * PI], reverse=True)
    assert cycle.trusted
    actual_exponents = np.log(np.abs(cycle.multipliers) + math.exp(-200 * PI))
    assert actual_exponents == pytest.approx(expected_exponents, rel=1e-3)


def test_eliminated_states_are_reconstructed_and_respect_their_bounds():
    f, g = "(p - x^2 - y^2)*x - y", "(p - x^2 - y^2)*y + x"
    model = Model(
        {"x": f, "y": g, "z": f"-({f}) - ({g})"},
        {"p": 0},
        {"x": (-0.9, 0.9), "y": (-0.9, 0.9), "z": (-0.9, 0.9)},
        conserved={"x + y + z": 0},
    )
    (family,) = compute_diagram(model).cycles
    assert family.ends[1] == "bounds"
    assert family.parameters["p"][-1] == pytest.approx(0.81 / 2, abs=1e-3)
    assert sum(family[-1].state.values()) == pytest.approx(0, abs=1e-12)


def test_family_terminates_at_a_switching_manifold():
    model = build_radial_model("p - s - max(x - 0.5, 0)")
    result = compute_diagram(model)
    (family,) = result.cycles
    assert family.ends[1] == "border"
    assert family.parameters["p"][-1] == pytest.approx(0.25, abs=1e-4)
    assert "not continued across a switching manifold" in result.summary()
    with pytest.raises(InputError, match="crosses a switching manifold"):
        compute_diagram(model, orbits=[{"x": 1}])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"doublings": -1}, "`doublings` must be .* not -1"),
        ({"orbits": [{"w": 1}]}, "state 'w'"),
        ({"orbits": [{"x": 0}]}, "does not converge"),
        ({"orbits": [{"x": 1}], "high": 0.2}, "outside the range"),
        ({"orbits": [dynsys.simulate(build_radial_model("1 - s"), {"x": 1}, 1.0)]}, "diagram's model"),
    ],
)
def test_invalid_cycle_options_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        compute_diagram(build_radial_model("p - s"), **options)
