"""Vector fields, nullclines and trajectories of `phase_portrait`."""

import json

import numpy as np
import pytest

from dynsys import InputError, Model, phase_portrait


def build_planar_model(x_rate, y_rate, x_bounds=(0, 3), y_bounds=(0, 2)):
    return Model({"x": x_rate, "y": y_rate}, {}, {"x": x_bounds, "y": y_bounds})


def get_nullcline_points(portrait, state):
    return np.concatenate(portrait.nullclines[state]).T


def test_vector_field_grid_matches_the_axis_order():
    model = build_planar_model("1 - x", "x*y - 2*y")
    for axes in (("x", "y"), ("y", "x")):
        portrait = phase_portrait(model, axes)
        coordinates = dict(zip(axes, np.meshgrid(*portrait.grid), strict=True))
        assert (coordinates["x"].max(), coordinates["y"].max()) == (3, 2)
        np.testing.assert_allclose(portrait.flow["x"], 1 - coordinates["x"], atol=1e-14)
        np.testing.assert_allclose(portrait.flow["y"], (coordinates["x"] - 2) * coordinates["y"], atol=1e-14)
        np.testing.assert_allclose(get_nullcline_points(portrait, "x")[axes.index("x")], 1)


def test_closed_nullcline_is_exact_and_complete():
    portrait = phase_portrait(build_planar_model("x^2 + y^2 - 1", "y", (-2, 2), (-2, 2)))
    (circle,) = portrait.nullclines["x"]
    np.testing.assert_allclose(np.hypot(*circle.T), 1, atol=1e-12)
    assert np.hypot(*np.diff(circle, axis=0).T).sum() == pytest.approx(2 * np.pi, rel=1e-4)


@pytest.mark.parametrize("factor", ["x", "-x", "x^2", "sqrt(x)"])
def test_nullcline_on_the_bounds_appears_once(factor):
    boundary_piece, interior_piece = phase_portrait(build_planar_model(f"{factor}*(1 - y)", "x - y - 1")).nullclines[
        "x"
    ]
    assert (boundary_piece[:, 0] == 0).all()
    assert (boundary_piece[:, 1].min(), boundary_piece[:, 1].max()) == (0, 2)
    np.testing.assert_allclose(interior_piece[:, 1], 1)


def test_pole_is_not_a_nullcline_and_exports_as_null():
    portrait = phase_portrait(build_planar_model("(y - 1)/(x - 1.5)", "x - 1"))
    x, y = get_nullcline_points(portrait, "x")
    np.testing.assert_allclose(y, 1)
    assert x.min() < 0.01 < 2.99 < x.max()
    assert None in json.loads(json.dumps(portrait.to_dict(), allow_nan=False))["flow"]["x"][0]


def test_phase_line_has_rates_equilibria_and_trajectories():
    portrait = phase_portrait(Model({"x": "x - x^3"}, {}, {"x": (-2, 2)}), starts=[{"x": 0.1}])
    (x,) = portrait.grid
    np.testing.assert_allclose(portrait.flow["x"], x - x**3, atol=1e-14)
    assert [point.stable for point in portrait.equilibria] == [True, False, True]
    assert portrait.trajectories[0].at(-1)["x"] == pytest.approx(1)
    assert set(portrait.to_frame()["element"]) == {"equilibrium", "trajectory", "flow"}


def test_default_trajectories_of_a_slow_projected_model_converge():
    equations = {"x": "(1 - x)/1000", "y": "x - y", "z": "2*y - z"}
    portrait = phase_portrait(Model(equations, {}, dict.fromkeys(equations, (0, 3))), ("z", "x"))
    assert not portrait.flow
    assert not portrait.nullclines
    assert len({trajectory.at(0)["x"] for trajectory in portrait.trajectories}) > 1
    for trajectory in portrait.trajectories:
        assert trajectory.at(-1) == pytest.approx({"x": 1, "y": 1, "z": 2})


def test_empty_portrait_exports_and_prints():
    portrait = phase_portrait(build_planar_model("1", "1"))
    assert portrait.nullclines == {"x": (), "y": ()}
    assert portrait.to_frame().empty
    assert "0 equilibria" in repr(portrait)


@pytest.mark.parametrize(("axes", "message"), [(("x", "z"), "Unknown state 'z'"), (("x", "x"), "two"), (("x",), "two")])
def test_invalid_axes_raise_input_error(axes, message):
    with pytest.raises(InputError, match=message):
        phase_portrait(build_planar_model("-x", "-y"), axes)
