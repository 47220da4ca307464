"""The QR algorithm against LAPACK, and on matrices with known spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from continuation.expression.graph import Graph
from continuation.expression.program import assemble_program, bind_parameters
from continuation.problem.spectrum import compute_spectra


def compute_eigenvalues(matrix):
    graph, size = Graph(), len(matrix)
    states, entries = graph.add_inputs(size), graph.add_inputs(size * size)
    right_hand_sides = [graph.sum_terms(entries[i * size + j] * x for j, x in enumerate(states)) for i in range(size)]
    program = bind_parameters(assemble_program(states, entries, right_hand_sides), np.ravel(matrix).astype(float))
    return compute_spectra(program, np.zeros((1, size, 2)))[0]


def assert_spectra_match(actual, expected, tolerance):
    errors = np.abs(actual[:, None] - np.asarray(expected))
    assert errors[linear_sum_assignment(errors)].max() <= tolerance


@given(st.integers(1, 12), st.integers(0, 10**6), st.sampled_from([1e-170, 1, 1e160]), st.booleans())
def test_eigenvalues_of_rescaled_random_matrices_match_lapack(size, seed, time_scale, is_sparse):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(size, size))
    if is_sparse:
        matrix *= np.eye(size) + (rng.random((size, size)) < 0.3)
    state_scales = 10.0 ** rng.integers(-9, 9, size)
    actual = compute_eigenvalues(time_scale * matrix * state_scales[:, None] / state_scales) / time_scale
    assert_spectra_match(actual, np.linalg.eigvals(matrix), 1e-10)


@pytest.mark.parametrize("size", [3, 4, 7, 8])
def test_cyclic_permutation_eigenvalues_are_roots_of_unity(size):
    roots_of_unity = np.exp(2j * np.pi * np.arange(size) / size)
    assert_spectra_match(compute_eigenvalues(np.roll(np.eye(size), 1, axis=0)), roots_of_unity, 1e-13)


@pytest.mark.parametrize("size", [3, 6, 20])
def test_repeated_eigenvalues_of_all_ones_matrix_are_accurate(size):
    assert_spectra_match(compute_eigenvalues(np.ones((size, size))), [size] + [0] * (size - 1), 1e-13 * size)


def test_nilpotent_matrix_gives_zeros_and_nan_propagates():
    assert_spectra_match(compute_eigenvalues(np.eye(5, k=-1)), [0] * 5, 0)
    assert np.isnan(compute_eigenvalues(np.full((3, 3), np.nan))).all()
