"""Both linear backends on one model, against the closed-form results for the Brusselator.

x' = 1 - (b + 1) x + x^2 y and y' = b x - x^2 y have the equilibrium (1, b), with trace b - 2 and
determinant 1. Decoupled, decaying states make the system large enough for ARPACK.
"""

import subprocess
import sys

import numpy as np
import pytest

from continuation.problem import problem as problem_module
from continuation.problem.linear_backend import DenseBackend
from continuation.problem.sparse_backend import SparseBackend
from dynsys import Model, bifurcation_diagram

DECAY_RATES = range(3, 13)
RANGES = {"b": (1.0, 3.0)}


def build_model():
    equations = {"x": "1 - (b + 1)*x + x^2*y", "y": "b*x - x^2*y"}
    equations |= {f"z{rate}": f"-{rate}*z{rate}" for rate in DECAY_RATES}
    bounds = dict.fromkeys(equations, (-1, 1)) | {"x": (0.1, 4), "y": (0.1, 4)}
    return Model(equations, {"b": 2.5}, bounds)


def get_equilibrium(b):
    return np.array([1.0, b, *np.zeros(len(DECAY_RATES)), b])


def get_jacobian(b):
    jacobian = np.diag([0.0, 0.0, *(-rate for rate in DECAY_RATES)])
    jacobian[:2, :2] = [[b - 1, 1], [-b, -1]]
    return jacobian


def compute_expected_lyapunov_coefficient():
    """Evaluate Kuznetsov's formula at b = 2 with the derivatives of 2 u^2 + 2 u v + u^2 v."""
    jacobian, signs = get_jacobian(2.0)[:2, :2], np.array([1, -1])

    def apply_bilinear(r, s):
        return signs * (4 * r[0] * s[0] + 2 * (r[0] * s[1] + r[1] * s[0]))

    q, adjoint = np.array([1, 1j - 1]) / np.sqrt(3), np.array([1 + 1j, 1])
    cubic = signs * 2 * (2 * q[0] * q[1] * q[0].conj() + q[0] ** 2 * q[1].conj())
    mean = np.linalg.solve(jacobian, apply_bilinear(q, q.conj()))
    harmonic = np.linalg.solve(2j * np.eye(2) - jacobian, apply_bilinear(q, q))
    total = cubic - 2 * apply_bilinear(q, mean) + apply_bilinear(q.conj(), harmonic)
    return (adjoint @ total / (adjoint @ q)).real / 2


@pytest.fixture(params=[DenseBackend, SparseBackend])
def backend(request, monkeypatch):
    if request.param is SparseBackend:
        monkeypatch.setattr(problem_module, "MAX_DENSE_STATES", 0)
    selected = build_model().problem(RANGES).backend
    assert type(selected) is request.param
    return selected


def test_jacobian_matches_closed_form(backend):
    expected = get_jacobian(2.5)
    jacobian = backend.create_jacobian_function(len(expected))(get_equilibrium(2.5))
    np.testing.assert_allclose(jacobian @ np.eye(len(expected)), expected, atol=1e-14)


def test_rightmost_eigenpairs_match_closed_form(backend):
    point, expected = get_equilibrium(2.5), np.sort_complex(np.roots([1, -0.5, 1]))
    (spectrum,) = backend.compute_spectra(point[None, :, None])
    rightmost = sorted(np.sort_complex(spectrum)[-2:], key=np.imag)
    np.testing.assert_allclose(rightmost, expected, atol=1e-8)
    values, vectors = backend.compute_eigenpairs(point)
    np.testing.assert_allclose(get_jacobian(2.5) @ vectors, vectors * values, atol=1e-7)


def test_diagram_has_the_supercritical_hopf_point(backend):
    diagram = bifurcation_diagram(build_model(), RANGES)
    (branch,), (hopf,) = diagram.branches, diagram.special_points
    assert branch.ends == ("range", "range")
    np.testing.assert_allclose(branch.state["y"], branch.parameters["b"], rtol=1e-9)
    assert (hopf.type, hopf.parameters["b"], hopf.frequency) == pytest.approx(("hopf", 2, 1))
    assert hopf.lyapunov == pytest.approx(compute_expected_lyapunov_coefficient())


def test_dense_backend_does_not_import_scipy_sparse():
    code = (
        "import sys, dynsys; dynsys.Model({'x': '-x'}, {}, {'x': (-1, 1)}).problem().program; "
        "sys.exit('scipy.sparse' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
