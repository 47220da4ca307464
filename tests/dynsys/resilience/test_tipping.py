"""Return times, critical perturbations, tipping points and hysteresis sweeps of equilibria."""

import json
import math

import numpy as np
import pytest

import dynsys
from dynsys import InputError, Model, tipping

FOLD_VALUE = 2 / 27**0.5
CUSP = Model({"x": "p + x - x^3"}, {"p": 0}, {"x": (-2, 2)})
SQUARE_BOUNDS = {"x": (-2, 2), "y": (-2, 2)}


def test_1d_return_time_perturbation_and_tipping_point_match_formulas():
    result = tipping(CUSP)
    for sign, state in zip((1, -1), result.states, strict=True):
        assert state.return_time == pytest.approx(0.5)
        assert (state.push.change["x"], state.push.size) == pytest.approx((sign, 0.25), 1e-5)
        assert state.push.leads_to.state["x"] == pytest.approx(sign)
        (tipping_point,) = state.losses
        assert (tipping_point.type, tipping_point.direction) == ("fold", sign)
        assert tipping_point.value == pytest.approx(sign * FOLD_VALUE, abs=1e-9)
        assert [limit_set.state["x"] for limit_set in tipping_point.falls_to] == pytest.approx([sign * 2 / 3**0.5])
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.to_frame()["push_x"].tolist() == pytest.approx([1, -1], 1e-5)


def test_critical_perturbation_targets_nearest_boundary_point_not_saddle():
    # The basin boundary is x = y^2, and its points nearest to (1, 0) have x = 1/2.
    model = Model({"x": "u - u^3 - 2*y^2", "y": "-y"}, {}, SQUARE_BOUNDS, definitions={"u": "x - y^2"})
    left, right = (state.push for state in tipping(model).states)
    assert (left.distance, right.distance) == pytest.approx((1, 0.75**0.5), 1e-5)
    assert right.change["x"] == pytest.approx(-0.5, abs=0.005)


def test_5d_perturbation_size_is_scaled_by_the_bounds():
    # u obeys u' = u - u^3, so the basin boundary is the plane u = 0.
    equations = {"x": "u - u^3 + a + 2*b - c + d/100"} | {name: f"-{name}" for name in "abcd"}
    bounds = dict.fromkeys("xabc", (-2, 2)) | {"d": (-400, 400)}
    model = Model(equations, {}, bounds, definitions={"u": "x + a + 2*b - c + d/100"})
    for state in tipping(model).states:
        assert state.push.size == pytest.approx(1 / math.hypot(4, 4, 8, 4, 8), 1e-4)


def test_global_attractor_has_no_critical_perturbation():
    (state,) = tipping(Model({"x": "x*(1 - x)"}, {}, {"x": (0, 2)})).states
    assert state.push is None and state.losses == ()


@pytest.mark.slow
def test_sweep_reaches_stiff_focus_with_small_trapping_region():
    up_sweep, _ = tipping(dynsys.load("abc").with_parameters(D=0.1), {"D": (0, 0.4)}).sweeps
    assert (up_sweep.last_value, up_sweep.last_state.kind) == (0.4, "equilibrium")


def test_pitchfork_tips_to_both_stable_branches():
    (state,) = tipping(Model({"x": "p*x - x^3"}, {"p": -1}, {"x": (-4, 4)})).states
    (tipping_point,) = state.losses
    assert tipping_point.type == "branch" and [
        np.sign(limit_set.state["x"]) for limit_set in tipping_point.falls_to
    ] == [-1, 1]


def test_hysteresis_loop_jumps_at_both_folds():
    result = tipping(CUSP.with_parameters(p=2), {"p": (-1, 1)})
    assert result.states[0].losses[0].value == pytest.approx(-FOLD_VALUE)
    for sign, sweep in zip((1, -1), result.sweeps, strict=True):
        assert [tipping_point.value for tipping_point in sweep.losses] == pytest.approx([sign * FOLD_VALUE])
        before, after = sweep.legs
        assert (before.parameter[0], after.parameter[-1]) == pytest.approx((-sign, sign))
        assert (sign * before.state["x"] < 0).all() and (sign * after.state["x"] > 0).all()
    frame = result.sweep_frame()
    assert np.abs(frame["p"] + frame["x"] - frame["x"] ** 3).max() < 1e-8


def test_sweep_tipping_depends_on_direction_and_initial_state():
    up_sweep, down_sweep = tipping(CUSP, {"p": (-0.2, 1)}).sweeps
    assert len(up_sweep.losses) == 1 and not down_sweep.losses and down_sweep.legs[0].state["x"][-1] > 0
    assert not tipping(CUSP, {"p": (-0.2, 1)}, {"x": 0.9}).sweeps[0].losses


def test_sweep_starts_at_first_attractor_and_stops_on_divergence():
    result = tipping(Model({"x": "p - x^2"}, {"p": 1}, {"x": (-3, 3)}), {"p": (-1, 2)})
    up_sweep, down_sweep = result.sweeps
    assert 0 <= up_sweep.legs[0].parameter[0] < 0.04 and down_sweep.losses[0].falls_to[0].kind == "escapes"
    assert "sweep down stops" in result.summary()


def test_indicator_sign_change_is_not_a_tipping_point():
    model = Model({"x": "p + x - x^3"}, {"p": 0}, {"x": (-2, 2)}, indicators={"far": "x - 0.8"})
    assert tipping(model).states[1].losses[0].value == pytest.approx(-FOLD_VALUE)


def test_social_feedback_states_tip_at_the_folds():
    result = tipping(dynsys.load("social-feedback"), {"gamma": (0.25, 6)})
    actual = {state.label: (state.losses[0].value, state.losses[0].falls_to[0].label) for state in result.states}
    assert actual == {  # q11 = 4.41q, 3.57q and 1.64q
        "group 2 alone": (pytest.approx(4.41 / 2, abs=0.003), "coexistence"),
        "coexistence": (pytest.approx(3.57 / 2, abs=0.003), "group 2 alone"),
        "group 1 alone": (pytest.approx(1.64 / 2, abs=0.003), "group 2 alone"),
    }


def test_tipping_points_in_default_ranges_are_sorted_by_distance():
    # The rate constant k stays positive, and the nearest tipping point is listed first.
    model = Model({"x": "p + k*x - x^3"}, {"k": 1, "p": 0.3}, {"x": (-4, 4)})
    result = tipping(model)
    assert result.ranges == {"k": (0.1, 10), "p": (-3, 3)}
    tipping_points = [(tipping_point.parameter, tipping_point.value) for tipping_point in result.states[0].losses]
    assert tipping_points == [("k", pytest.approx((0.3 / FOLD_VALUE) ** (2 / 3))), ("p", pytest.approx(FOLD_VALUE))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"q": (0, 1)},), "Unknown parameter"),
        (({"p": (1, 0)},), "range of p"),
        ((None, {"x": 1}), "for the sweep"),
        (({"p": (0, 1)}, {"y": 1}), "Unknown state"),
    ],
)
def test_tipping_rejects_invalid_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        tipping(CUSP, *arguments)


def test_30d_perturbation_size_equals_distance_to_boundary():
    # u obeys u' = u - u^3, so the basin boundary is the plane u = 0.
    decay_equations = {f"y{k}": f"-y{k}" for k in range(29)}
    sum_expression = " + ".join(decay_equations)
    equations = {"x": f"u - u^3 + {sum_expression}"} | decay_equations
    model = Model(equations, {}, dict.fromkeys(equations, (-2, 2)), definitions={"u": f"x + {sum_expression}"})
    sizes = [state.push.size for state in tipping(model).states]
    assert sizes == pytest.approx([1 / (4 * 30**0.5)] * 2, 1e-4)


def test_tables_show_descriptions_and_data_keep_labels():
    result = tipping(Model({"x": "p - x^2"}, {"p": 1}, {"x": (-3, 3)}), {"p": (-1, 2)})
    assert "diverges" in result.summary() and "runs away" not in repr(result)
    _, perturbation_table, tipping_table, _, sweep_table = result.tables()
    assert [table.rows[0][-1] for table in (perturbation_table, tipping_table, sweep_table)] == ["diverges"] * 3
    assert result.to_frame()[["push_leads_to", "falls_to"]].to_numpy().tolist() == [["runs away"] * 2]
