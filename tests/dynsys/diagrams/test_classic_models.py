"""Special points of classic models, against references located with AUTO-07p and refined with mpmath."""

import numpy as np
import pytest

from dynsys import Model, bifurcation_diagram, load

# Model name -> (varied parameter, its range, special points). A special point is (type, parameter value, state,
# Hopf data), where the Hopf data are (frequency, first Lyapunov coefficient), or None for other types.
REFERENCE_DIAGRAMS = {
    "social-feedback-cost": (
        "gamma",
        (0.25, 5.0),
        [
            ("fold", 3.3179305244611923, (-0.1734576780478137, 0.48677009445285085), None),
            ("fold", 0.6357333438656472, (0.12868395210374023, -0.28270387531998786), None),
        ],
    ),
    "cusp": (
        "mu",
        (-2.0, 2.0),
        [
            ("fold", 0.3849001794597505, (-0.5773502691896257,), None),
            ("fold", -0.3849001794597505, (0.5773502691896257,), None),
        ],
    ),
    "ab": (
        "D",
        (0.0, 0.2),
        [
            ("fold", 0.10573897827165066, (0.3110177634953864, 1.4514162296451365), None),
            ("fold", 0.08893184618577281, (0.6889822365046137, 3.2152504370215302), None),
            (
                "hopf",
                0.13090004482004333,
                (0.8950806338678053, 4.177042958049758),
                (4.007774662864486, -0.3889545355274055),
            ),
        ],
    ),
    "abc": (
        "D",
        (0.0, 0.4),
        [
            (
                "hopf",
                0.20418453570061365,
                (0.5877533994978033, 0.5560426737924387, 1.943416863382487),
                (0.797303176040137, -0.031037085095019262),
            ),
            (
                "hopf",
                0.22983903764846678,
                (0.7991558593914849, 0.6894270575469528, 2.8514028587796614),
                (1.163437431256638, -0.42691850252584873),
            ),
            (
                "hopf",
                0.2599578542445167,
                (0.9261186021706322, 0.616833288368051, 3.875776991288513),
                (0.6732888465792193, 0.8609578190289583),
            ),
            (
                "hopf",
                0.3462085216073892,
                (0.9881771857984376, 0.22751816253326312, 5.486544969611332),
                (2.159391230953083, -0.3024815340043405),
            ),
        ],
    ),
    "pp2": (
        "q",
        (0.0, 1.0),
        [
            ("branch", 0.6, (0.0, 0.0), None),
            ("fold", 0.8329293222341568, (0.41116156075107246, 0.0), None),
            ("branch", 0.8219043453739908, (0.3333333333333333, 0.0), None),
            (
                "hopf",
                0.6715938474788318,
                (0.3333333333333333, 0.36576153597719047),
                (0.6047822219420727, -0.70980060656589),
            ),
        ],
    ),
    "lorenz": (
        "rho",
        (0.0, 30.0),
        [
            ("branch", 1.0, (0.0, 0.0, 0.0), None),
            (
                "hopf",
                24.736842105263158,
                (7.956019457871825, 7.956019457871825, 23.736842105263158),
                (9.624530063715756, 0.00026551897258367144),
            ),
            (
                "hopf",
                24.736842105263158,
                (-7.956019457871825, -7.956019457871825, 23.736842105263158),
                (9.624530063715756, 0.00026551897258367144),
            ),
        ],
    ),
    "tor": (
        "nu",
        (-0.9, -0.4),
        [
            (
                "hopf",
                -0.5893364779917944,
                (0.0, 0.0, 0.0),
                (0.7734486061348651, -0.5900366206738767),
            ),
            ("branch", -0.5, (0.0, 0.0, 0.0), None),
        ],
    ),
    "brusselator": ("b", (1.0, 4.0), [("hopf", 2.0, (1.0, 2.0), (1.0, -0.5))]),
    "fitzhugh-nagumo": (
        "Iext",
        (0.0, 2.0),
        [
            (
                "hopf",
                0.3312813374547458,
                (-0.9674709297958259, -0.3343386622447824),
                (0.275506805723561, 0.971971081988999),
            ),
            (
                "hopf",
                1.4187186625452541,
                (0.9674709297958259, 2.0843386622447824),
                (0.275506805723561, 0.971971081988999),
            ),
        ],
    ),
    "morris-lecar": (
        "Iext",
        (0.0, 300.0),
        [
            (
                "hopf",
                93.85761837372546,
                (-25.270104879582682, 0.1396731900132085),
                (0.07977978411459637, 0.006543186721673551),
            ),
            (
                "hopf",
                212.01881610037438,
                (7.800663866971202, 0.5954906712149935),
                (0.14860217074445403, 0.003668292046478309),
            ),
        ],
    ),
    "hodgkin-huxley": (
        "Iext",
        (0.0, 200.0),
        [
            (
                "hopf",
                9.775437995393126,
                (-59.654143602995404, 0.09725734991087853, 0.4062275201841899, 0.40178412805242714),
                (0.5862338131302925, 0.014793648131008077),
            ),
            (
                "hopf",
                154.522433665808,
                (-43.05809201298383, 0.41967743833729676, 0.07035539083920643, 0.6432494507418279),
                (1.0629218067603365, -0.004728502695073989),
            ),
        ],
    ),
    "lorenz84-extended": (
        "F",
        (1.0, 3.0),
        [
            (
                "hopf",
                2.859875412748288,
                (
                    1.1185081010412279,
                    -0.023418637965648303,
                    0.22103076540578973,
                    -0.625317585829512,
                ),
                (1.1715226466894024, 0.25935954620182433),
            ),
            (
                "hopf",
                2.4672221231127467,
                (
                    1.1289637934978054,
                    -0.024969931400621082,
                    0.2185896344457708,
                    -0.5384503042381835,
                ),
                (0.723205920022479, -0.18649543694084889),
            ),
            (
                "hopf",
                1.6196578209425831,
                (
                    1.2188295236301607,
                    -0.03567643637373593,
                    0.19870944847329133,
                    -0.24542174956653834,
                ),
                (0.29528681671298673, 2.928456616933067),
            ),
            (
                "fold",
                1.5466483725981275,
                (
                    1.3117855253168738,
                    -0.04287499818491645,
                    0.18038939415099517,
                    -0.15702758496684752,
                ),
                None,
            ),
            (
                "hopf",
                2.9645900993011525,
                (0.9922701142376646, 0.001962577914225649, 0.25193223690807237, 0.6597459617941173),
                (0.7869055576148147, -0.09764794143877048),
            ),
        ],
    ),
}


def assert_contains_points(diagram, expected_points):
    """Assert that each reference point matches exactly one special point of `diagram`."""
    model, (low, high) = diagram.model, diagram.range
    widths = np.ptp([model.bounds[state] for state in model.states], axis=1)
    for point_type, parameter_value, state, hopf_data in expected_points:
        (point,) = [
            candidate
            for candidate in diagram.special_points
            if abs(candidate.parameters[diagram.parameter] - parameter_value) < 1e-10 * (high - low)
            and (np.abs(np.subtract(list(candidate.state.values()), state)) < 1e-10 * widths).all()
        ]
        assert point.type == point_type
        assert hopf_data is None or (point.frequency, point.lyapunov) == pytest.approx(hopf_data, rel=1e-8)


@pytest.mark.parametrize("name", REFERENCE_DIAGRAMS)
def test_reference_points_are_found_and_diagram_is_complete(name):
    parameter, parameter_range, expected_points = REFERENCE_DIAGRAMS[name]
    diagram = bifurcation_diagram(load(name), {parameter: parameter_range})
    assert diagram.complete
    assert_contains_points(diagram, expected_points)


@pytest.mark.parametrize("name", REFERENCE_DIAGRAMS)
def test_reference_points_are_found_with_automatic_bounds(name):
    (parameter, parameter_range, expected_points), model = REFERENCE_DIAGRAMS[name], load(name)
    unbounded_model = Model(model.equations, model.parameters)
    assert_contains_points(bifurcation_diagram(unbounded_model, {parameter: parameter_range}), expected_points)


def test_predator_prey_diagram_is_complete_with_zero_lower_bounds():
    parameter, parameter_range, expected_points = REFERENCE_DIAGRAMS["pp2"]
    diagram = bifurcation_diagram(load("pp2").with_bounds(x=(0, 1.5), y=(0, 4)), {parameter: parameter_range})
    assert diagram.complete
    assert_contains_points(diagram, expected_points)
