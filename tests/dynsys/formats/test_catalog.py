"""Built-in models against equilibria that AUTO-07p located and mpmath refined."""

import numpy as np
import pytest

from dynsys import load, simulate
from dynsys.numeric.right_hand_side import RightHandSide

REFERENCE_EQUILIBRIA = [
    (
        "social-feedback-cost",
        {"gamma": 3.3179305244611923},
        [-0.1734576780478137, 0.48677009445285085],
    ),
    ("cusp", {"mu": 0.3849001794597505}, [-0.5773502691896257]),
    ("ab", {"D": 0.10573897827165066}, [0.3110177634953864, 1.4514162296451365]),
    (
        "abc",
        {"D": 0.20418453570061365},
        [0.5877533994978033, 0.5560426737924387, 1.943416863382487],
    ),
    ("pp2", {"q": 0.6715938474788318}, [0.3333333333333333, 0.36576153597719047]),
    (
        "lorenz",
        {"rho": 24.736842105263158},
        [7.956019457871825, 7.956019457871825, 23.736842105263158],
    ),
    ("tor", {"nu": -0.5893364779917944}, [0.0, 0.0, 0.0]),
    ("brusselator", {"b": 2.0}, [1.0, 2.0]),
    ("fitzhugh-nagumo", {"Iext": 0.3312813374547458}, [-0.9674709297958259, -0.3343386622447824]),
    ("morris-lecar", {"Iext": 93.85761837372546}, [-25.270104879582682, 0.1396731900132085]),
    (
        "hodgkin-huxley",
        {"Iext": 9.775437995393126},
        [-59.654143602995404, 0.09725734991087853, 0.4062275201841899, 0.40178412805242714],
    ),
    (
        "lorenz84-extended",
        {"F": 2.859875412748288},
        [1.1185081010412279, -0.023418637965648303, 0.22103076540578973, -0.625317585829512],
    ),
]


@pytest.mark.parametrize(("name", "parameters", "state"), REFERENCE_EQUILIBRIA)
def test_model_has_reference_equilibrium_within_bounds_and_simulates(name, parameters, state):
    model = load(name)
    right_hand_side = RightHandSide(model.with_parameters(**parameters))
    np.testing.assert_allclose(right_hand_side.evaluate_rates(np.array(state)), 0, atol=1e-11)
    assert ((right_hand_side.low <= state) & (state <= right_hand_side.high)).all()
    assert simulate(model, duration=1).reason is None
