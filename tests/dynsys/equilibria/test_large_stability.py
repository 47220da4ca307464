"""Detection of the unstable eigenvalues of large models, anywhere in the right half-plane."""

import math

import numpy as np
import pytest

from dynsys import Model, find_equilibria, trace_branch


def find_equilibrium_at_origin(equations):
    """Return the only equilibrium in a small box around the origin."""
    result = find_equilibria(Model(equations, {}, dict.fromkeys(equations, (-0.01, 0.01))))
    (point,) = result
    return point


def test_unstable_eigenvalue_is_found_despite_long_delay_line():
    """The characteristic equation (z - 1) (1 + z / 3)^149 = 0.1 has a root at 1 and a dense ring of stable roots."""
    delay_equations = {f"x{k}": f"3*(x{k - 1} - x{k})" for k in range(1, 150)}
    point = find_equilibrium_at_origin({"x0": "x0 + 0.1*x149"} | delay_equations)
    assert (point.unstable_dimension, point.eigenvalues[0]) == (1, pytest.approx(1))


def test_fast_unstable_pair_is_found_among_slow_stable_modes():
    slow_equations = {f"x{k}": f"0.01*x{(k + 1) % 200} - {0.02 + k / 200}*x{k}" for k in range(200)}
    point = find_equilibrium_at_origin(slow_equations | {"u": "0.1*u - 50*v + x0", "v": "50*u + 0.1*v"})
    assert point.unstable_dimension == 2
    assert point.eigenvalues[:2] == pytest.approx([0.1 + 50j, 0.1 - 50j])


def test_hopf_points_of_excitable_cable_match_closed_form():
    """Mode j has the trace a - 0.5 - 4 D sin(pi j / 2n)^2. The eigenvalues of slow real modes are closer to 0."""
    cell_count, coupling, equations = 60, 36, {}
    for k in range(cell_count):
        diffusion = f"{coupling}*(v{max(k - 1, 0)} - 2*v{k} + v{min(k + 1, cell_count - 1)})"
        equations[f"v{k}"] = f"a*v{k} - v{k}^3 - w{k} + {diffusion}"
        equations[f"w{k}"] = f"30*v{k} - 0.5*w{k}"
    model = Model(equations, {"a": 0}, dict.fromkeys(equations, (-2, 2)))
    points = trace_branch(model, {"a": (0, 1)}, dict.fromkeys(equations, 0), 0.1).special_points
    expected = [0.5 + 4 * coupling * math.sin(math.pi * j / (2 * cell_count)) ** 2 for j in range(3)]
    assert [point.type for point in points] == ["hopf"] * 3
    np.testing.assert_allclose([point.parameters["a"] for point in points], expected, atol=1e-8)
