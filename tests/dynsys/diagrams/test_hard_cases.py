"""Models that are numerically difficult for continuation, against their exact special points and equilibrium counts."""

import json
import re
from typing import NamedTuple

import numpy as np
import pytest

from dynsys import Model, bifurcation_diagram, find_equilibria


class Case(NamedTuple):
    """A model and its expected diagram. The varied parameter is the first key of `parameters`."""

    equations: dict
    parameters: dict
    bounds: dict
    parameter_range: tuple
    special_points: list  # (type, parameter value, states...)
    equilibrium_counts: list  # (parameter value, equilibrium count, stable count)
    must_be_complete: bool = True  # if False, both complete and incomplete results pass
    conserved: dict | None = None


CASES = {
    "folds_1e-4_apart": Case(
        {"x": "p - 0.3137 + 25*(3*w**2*(x - 0.37) - (x - 0.37)**3)"},
        {"p": 0, "w": 0.01},
        {"x": (-1, 1)},
        (-1, 1),
        [("fold", 0.31365, 0.38), ("fold", 0.31375, 0.36)],
        [(0.3136, 1, 1), (0.31371, 3, 2), (0.3138, 1, 1)],
    ),
    "hopf_next_to_fold": Case(
        {"x": "y", "y": "p + x**2 + (x + d)*y"},
        {"p": -0.5, "d": 0.01},
        {"x": (-2, 2), "y": (-1, 1)},
        (-1, 0.5),
        [("hopf", -0.0001, -0.01, 0.0), ("fold", 0.0, 0.0, 0.0)],
        [(-0.5, 2, 1), (-5e-05, 2, 0), (0.1, 0, 0)],
    ),
    "small_isola": Case(
        {"x": "(x + 0.5 - p/5)*(r**2 - (x - 0.6)**2 - (p - 0.3137)**2)"},
        {"p": 0, "r": 0.01},
        {"x": (-1, 1)},
        (-1, 1),
        [("fold", 0.3037, 0.6), ("fold", 0.3237, 0.6)],
        [(0, 1, 1), (0.315, 3, 2), (0.33, 1, 1)],
    ),
    "folds_outside_range": Case(
        {"x": "p + x - x**3"},
        {"p": 0},
        {"x": (-2, 2)},
        (-0.2, 0.3),
        [],
        [(-0.2, 3, 2), (0.1, 3, 2), (0.3, 3, 2)],
    ),
    "imperfect_pitchfork": Case(
        {"x": "-x + u*tanh(x) + b"},
        {"u": 0.5, "b": 1e-06},
        {"x": (-3, 3)},
        (0, 2),
        [("fold", 1.0001310405038146, -0.011447042427779603)],
        [(0.5, 1, 1), (1.0001, 1, 1), (1.001, 3, 2), (2, 3, 2)],
    ),
    "exact_pitchforks_two_agents": Case(
        {"x": "-x + u*tanh(y)", "y": "-y + u*tanh(x)"},
        {"u": 1.5},
        {"x": (-3, 3), "y": (-3, 3)},
        (-2, 2),
        [("branch", -1.0, 0.0, 0.0), ("branch", 1.0, 0.0, 0.0)],
        [(-1.5, 3, 2), (0.5, 1, 1), (1.5, 3, 2)],
    ),
    "neutral_saddle": Case(
        {"x": "y", "y": "x - x**3 + (p - 0.2 - x**2/2)*y"},
        {"p": 0},
        {"x": (-2, 2), "y": (-1, 1)},
        (-0.5, 1),
        [("hopf", 0.7, -1.0, 0.0), ("hopf", 0.7, 1.0, 0.0)],
        [(0, 3, 2), (0.5, 3, 2), (0.9, 3, 0)],
    ),
    "scales_1e-9_and_1e6": Case(
        {"c": "s + 1.8e-12*n**2/(1e12 + n**2) - 1e-3*c", "n": "1e17*c - 100*n"},
        {"s": 2e-14},
        {"c": (0, 3e-09), "n": (0, 3000000.0)},
        (1e-14, 4e-13),
        [
            ("fold", 9.440496168952595e-14, 8.872395201567649e-10, 887239.5201567649),
            ("fold", 1.535634743951694e-13, 3.5000308110720436e-10, 350003.0811072043),
        ],
        [(2e-14, 1, 1), (1.2e-13, 3, 2), (3e-13, 1, 1)],
    ),
    "steep_sigmoid": Case(
        {"x": "-x + 1/(1 + exp(-k*(x - theta)))"},
        {"theta": -0.25, "k": 2000},
        {"x": (-0.5, 1.5)},
        (-0.5, 1.5),
        [
            ("fold", 0.004300201104666765, 0.0005002502503129382),
            ("fold", 0.9956997988953332, 0.999499749749687),
        ],
        [(-0.25, 1, 1), (0.45, 3, 2), (1.25, 1, 1)],
    ),
    "fold_on_removable_singularity": Case(
        {"x": "p - x/(exp(x) - 1) - x/2"},
        {"p": 1.5},
        {"x": (-5, 5)},
        (0.5, 2),
        [("fold", 1.0, 0.0)],
        [(0.9, 0, 0), (1.0001, 2, 1), (1.5, 2, 1)],
        must_be_complete=False,
    ),
    "sqrt_domain_boundary_in_state_and_parameter": Case(
        {"x": "sqrt(p) - sqrt(x) + x"},
        {"p": 0.03},
        {"x": (0, 2)},
        (0, 0.2),
        [("fold", 0.0625, 0.25)],
        [(0.0001, 2, 1), (0.03, 2, 1), (0.1, 0, 0)],
        must_be_complete=False,
    ),
    "abs_corner": Case(
        {"x": "p - x*Abs(x - 1.3) - x/10"},
        {"p": 0.05},
        {"x": (-1, 3)},
        (-0.2, 1),
        [("fold", 0.49, 0.7), ("border", 0.13, 1.3)],
        [(0.05, 1, 1), (0.3, 3, 2), (0.8, 1, 1)],
        must_be_complete=False,
    ),
    "heaviside_bounded_confidence": Case(
        {"x": "-x + 3*(s - x)*Heaviside(eps - Abs(s - x))"},
        {"s": 0.1, "eps": 0.2},
        {"x": (-1, 1)},
        (0, 1),
        [("border", 0.2, 0.0), ("border", 0.8, 0.6)],
        [(0.1, 1, 1), (0.45, 2, 2), (0.9, 1, 1)],
        must_be_complete=False,
    ),
    "sirs_conserved_population": Case(
        {"S": "xi*R - beta*S*I", "I": "beta*S*I - gamma*I", "R": "gamma*I - xi*R"},
        {"beta": 0.1, "gamma": 0.3, "xi": 0.05},
        {"S": (0, 1), "I": (0, 1), "R": (0, 1)},
        (0.05, 1),
        [("branch", 0.3, 1.0, 0.0, 0.0)],
        [(0.1, 1, 1), (0.8, 2, 1)],
        conserved={"S + I + R": 1},
    ),
    "double_hopf_by_symmetry": Case(
        {
            "x1": "(p - 0.3137)*x1 - y1 - x1*(x1**2 + y1**2 + 2*x2**2 + 2*y2**2)",
            "y1": "x1 + (p - 0.3137)*y1 - y1*(x1**2 + y1**2 + 2*x2**2 + 2*y2**2)",
            "x2": "(p - 0.3137)*x2 - y2 - x2*(x2**2 + y2**2 + 2*x1**2 + 2*y1**2)",
            "y2": "x2 + (p - 0.3137)*y2 - y2*(x2**2 + y2**2 + 2*x1**2 + 2*y1**2)",
        },
        {"p": 0},
        {"x1": (-1, 1), "y1": (-1, 1), "x2": (-1, 1), "y2": (-1, 1)},
        (-1, 1),
        [("hopf", 0.3137, 0.0, 0.0, 0.0, 0.0)],
        [(0, 1, 1), (0.6, 1, 0)],
        must_be_complete=False,
    ),
    "neutral_voter_line": Case(
        {"x": "s*x*(1 - x) - (1 - s)*(1 - x)*x"},
        {"s": 0.2},
        {"x": (0, 1)},
        (0, 1),
        [("branch", 0.5, 0.0), ("branch", 0.5, 1.0)],
        [(0.2, 2, 1), (0.7, 2, 1)],
        must_be_complete=False,
    ),
    "names_lambda_beta_gamma_S_N_Q": Case(
        {"S": "lambda - Q - S*N", "N": "S - N", "beta": "Q*N - beta", "gamma": "beta - 2*gamma"},
        {"lambda": 0.8, "Q": 0.25},
        {"S": (-2, 2), "N": (-2, 2), "beta": (-2, 2), "gamma": (-2, 2)},
        (0, 1),
        [("fold", 0.25, 0.0, 0.0, 0.0, 0.0)],
        [(0.1, 0, 0), (0.8, 2, 1)],
    ),
    "closed_branch_through_exclusion_box": Case(
        {"x": "x*(4*x**2 + 1e10*p**2 - 1)"},
        {"p": 0.5},
        {"x": (-1, 1)},
        (-1, 1),
        [("branch", -1e-05, 0.0), ("branch", 1e-05, 0.0)],
        [(0, 3, 1), (0.5, 1, 0)],
        must_be_complete=False,
    ),
    "branch_in_switching_manifold": Case(
        {"x": "p*x - abs(x)/2 - x^2"},
        {"p": 0},
        {"x": (-2, 2)},
        (-1, 1),
        [("branch", -0.5, 0), ("branch", 0.5, 0)],
        [(-0.8, 2, 1), (0, 1, 0), (0.8, 2, 1)],
    ),
    "switch_without_bifurcation": Case(
        {"x": "p - x*abs(x) - x"}, {"p": 0}, {"x": (-2, 2)}, (-1, 1), [], [(0, 1, 1), (0.5, 1, 1)]
    ),
    "saturating_ramp": Case(
        {"x": "min(max(3*x + p, 0), 1) - x"},
        {"p": 0},
        {"x": (-1, 2)},
        (-3, 1),
        [("border", -2, 1), ("border", 0, 0)],
        [(-2.5, 1, 1), (-1, 3, 2), (0.5, 1, 1)],
    ),
    "closed_branch_with_corners": Case(
        {"x": "0.5 - abs(x - 0.1) - abs(p)"},
        {"p": 0},
        {"x": (-1, 1)},
        (-1, 1),
        [("border", -0.5, 0.1), ("border", 0, -0.4), ("border", 0, 0.6), ("border", 0.5, 0.1)],
        [(0.2, 2, 1), (0, 2, 1), (0.7, 0, 0)],
    ),
    "floor_function": Case(
        {"x": "p + floor(x)/2 - x"},
        {"p": 0},
        {"x": (-0.5, 1.75)},
        (0.1, 1.2),
        [("border", 0.5, 0), ("border", 0.5, 1), ("border", 1, 1)],
        [(0.3, 2, 2), (0.7, 2, 2), (1.1, 1, 1)],
    ),
    "piece_undefined_outside_its_region": Case(
        {"x": "p - piecewise((log(x), x >= 1), (2*x - 2, True))"},
        {"p": 0},
        {"x": (-1, 4)},
        (-1, 1),
        [("border", 0, 1)],
        [(-0.5, 1, 1), (0.5, 1, 1)],
    ),
    "branch_in_domain_boundary": Case(
        {"x": "p*x^2.5/(1 + x^2.5) - x"},
        {"p": 1},
        {"x": (0, 5)},
        (1, 3),
        [("fold", 2.5 / 1.5**0.6, 1.5**0.4)],
        [(1.5, 1, 1), (2.5, 3, 2)],
    ),
    "branch_in_sqrt_domain_boundary": Case(
        {"x": "sqrt(x) - p*x"}, {"p": 1}, {"x": (0, 5)}, (0.5, 2), [], [(1, 2, 1)], must_be_complete=False
    ),
    "one_sided_folds_of_quadratic_drag": Case(
        {"x": "p - x*abs(x)"}, {"p": 0}, {"x": (-2, 2)}, (-1, 1), [], [(0.5, 1, 1)]
    ),
    "foci_on_both_sides_of_switching_manifold": Case(
        {"x": "p*x - y - abs(x)/5", "y": "x"},
        {"p": 0},
        dict.fromkeys("xy", (-1, 1)),
        (-1, 0.9),
        [("border", 0, 0, 0)],
        [(-0.1, 1, 1), (0.1, 1, 0)],
        must_be_complete=False,
    ),
    "varied_exponent_at_domain_boundary": Case(
        {"x": "0.5*x^p/(1 + x^p) - x"},
        {"p": 2},
        {"x": (0, 3)},
        (2, 6),
        [],
        [(2.5, 1, 1)],
        must_be_complete=False,
    ),
    "line_attractor_between_switching_manifolds": Case(
        {"x": "max(0, 1 - p*y) - x", "y": "max(0, 1 - p*x) - y"},
        {"p": 2},
        dict.fromkeys("xy", (-1, 2)),
        (0.3, 2.2),
        [("branch", 1, 0.5, 0.5), ("border", 1, 0, 1), ("border", 1, 1, 0)],
        [(0.5, 1, 1), (2, 3, 2)],
        must_be_complete=False,
    ),
    "sqrt_of_ramp": Case(
        {"x": "sqrt(max(x + p, 0)) - x"},
        {"p": 0},
        {"x": (-1, 3)},
        (-1, 1),
        [("fold", -0.25, 0.5), ("border", 0, 0)],
        [(-0.5, 1, 1), (-0.1, 3, 2), (0.5, 1, 1)],
        must_be_complete=False,
    ),
    "branch_to_infinity": Case(
        {"x": "1 - p*x"},
        {"p": 1},
        {"x": (-50, 50)},
        (-1, 1),
        [],
        [(-0.5, 1, 0), (0.01, 0, 0), (0.5, 1, 1)],
    ),
    "centers": Case(
        {"x": "x*(p - y)", "y": "y*(x - 0.7)"},
        {"p": 1},
        {"x": (0, 3), "y": (0, 3)},
        (0.5, 2),
        [],
        [(1, 2, 0)],
        must_be_complete=False,
    ),
    "oblique_continuum": Case(
        {"x": "(p - 0.3)*x*(1 - x)*(1 + y^2)", "y": "sin(x) - y"},
        {"p": 0},
        {"x": (0, 1), "y": (-1, 1)},
        (0, 1),
        [("branch", 0.3, 0, 0), ("branch", 0.3, 1, 0.8414709848078965)],
        [(0.1, 2, 1), (0.6, 2, 1)],
        must_be_complete=False,
    ),
    "three_equal_agents": Case(
        {
            "x": "p*(tanh(y) + tanh(z)) - x",
            "y": "p*(tanh(x) + tanh(z)) - y",
            "z": "p*(tanh(x) + tanh(y)) - z",
        },
        {"p": 0},
        dict.fromkeys("xyz", (-3, 3)),
        (-1.2, 0.7),
        [("branch", -1, 0, 0, 0), ("branch", 0.5, 0, 0, 0)],
        [(0, 1, 1), (0.6, 3, 2)],
        must_be_complete=False,
    ),
    "two_conserved_quantities": Case(
        {"A": "C - p*A*B", "B": "C - p*A*B", "C": "p*A*B - C"},
        {"p": 1},
        dict.fromkeys("ABC", (0, 3)),
        (0.1, 5),
        [],
        [(1, 1, 1)],
        conserved={"A + C": 1, "B + C": 2},
    ),
    "derived_state_leaves_its_bounds": Case(
        {"x": "p*y - x^2*y", "y": "x^2*y - p*y"},
        {"p": 1},
        {"x": (0.1, 3), "y": (0, 3)},
        (0.25, 4),
        [("branch", 1, 1, 0)],
        [(0.5, 2, 1), (2, 1, 1)],
        conserved={"x + y": 1},
    ),
}

# Name -> (scale factors, shift, reverse). The scale factors are assigned cyclically to the parameter and the states.
# The shift is in multiples of each variable's interval width. `reverse` reverses the order of the states.
TRANSFORMATIONS = {
    "identity": ((1,), 0, False),
    "shifted": ((1,), 2.7, False),
    "rescaled": ((3e-7, 7e4, 0.11), 0, False),
    "combined": ((1300, 0.007), -1.3, True),
}


def transform_model(case, scale_factors, shift, reverse):
    """Return the model in the coordinates new = scale * (old + shift * width), and the map from old to new values."""
    parameter, *_ = case.parameters
    intervals = {parameter: case.parameter_range, **case.bounds}
    scales = {name: scale_factors[k % len(scale_factors)] for k, name in enumerate(intervals)}
    offsets = {name: float(f"{shift * (high - low):.12g}") for name, (low, high) in intervals.items()}

    def transform_value(name, value):
        return scales[name] * (value + offsets[name])

    def substitute_variables(text):
        substitutions = {name: f"({name}/{scales[name]} - ({offsets[name]}))" for name in intervals}
        return re.sub(r"\b[A-Za-z]\w*", lambda match: substitutions.get(match[0], match[0]), text)

    states = list(case.equations)[:: -1 if reverse else 1]
    model = Model(
        {name: f"{scales[name]}*({substitute_variables(case.equations[name])})" for name in states},
        case.parameters | {parameter: transform_value(parameter, case.parameters[parameter])},
        {name: [transform_value(name, bound) for bound in case.bounds[name]] for name in states},
        conserved={substitute_variables(law): total for law, total in (case.conserved or {}).items()},
    )
    return model, transform_value


def build_case_params(name):
    """Return a `pytest.param` of case `name` for each transformation.

    Two cases take seconds per run, so all but one of their transformations are marked slow.
    """
    is_expensive = name in ("double_hopf_by_symmetry", "three_equal_agents")
    fast_transformations = ["combined"] if is_expensive else ["identity", "combined"]
    return [
        pytest.param(name, transformation, marks=[pytest.mark.slow] * (transformation not in fast_transformations))
        for transformation in TRANSFORMATIONS
    ]


@pytest.mark.parametrize(("name", "transformation"), [param for name in CASES for param in build_case_params(name)])
def test_special_points_and_equilibrium_counts_match_exact_values(name, transformation):
    case = CASES[name]
    model, transform_value = transform_model(case, *TRANSFORMATIONS[transformation])
    parameter, *_ = case.parameters
    names = [parameter, *case.equations]
    parameter_range = [transform_value(parameter, endpoint) for endpoint in case.parameter_range]
    diagram = bifurcation_diagram(model, {parameter: parameter_range})
    assert diagram.complete or not case.must_be_complete, diagram.reason
    assert not any("failed" in branch.ends for branch in diagram.branches)
    json.dumps(diagram.to_dict(), allow_nan=False)

    widths = np.ptp([parameter_range, *(model.bounds[state] for state in case.equations)], axis=1)
    assert sorted(point.type for point in diagram.special_points) == sorted(row[0] for row in case.special_points)
    for point_type, *values in case.special_points:
        expected = np.array([transform_value(*pair) for pair in zip(names, values, strict=True)])
        candidates = [
            {**point.parameters, **point.state} for point in diagram.special_points if point.type == point_type
        ]
        errors = np.abs([[point[name] for name in names] for point in candidates] - expected) / widths
        assert errors.max(axis=1).min() < 1e-8

    for value, equilibrium_count, stable_count in case.equilibrium_counts:
        transformed_value = transform_value(parameter, value)
        equilibria = find_equilibria(model.with_parameters(**{parameter: transformed_value}))
        assert equilibria.complete or not case.must_be_complete, equilibria.reason
        assert (len(equilibria), sum(point.stable for point in equilibria)) == (equilibrium_count, stable_count)
        transformed_value += 1e-10 * widths[0] * (1 if value < case.parameter_range[1] else -1)
        crossings = [np.diff(branch.parameters[parameter] > transformed_value).sum() for branch in diagram.branches]
        assert sum(crossings) == equilibrium_count
        assert [regime.stable for regime in diagram.regimes if regime.low < transformed_value < regime.high] == [
            stable_count
        ]
