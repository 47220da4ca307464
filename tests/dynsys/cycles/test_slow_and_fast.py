"""Canard explosions and bursting in slow-fast systems."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import dynsys
from continuation.cycles.family import TracedFamily
from continuation.cycles.records import CycleRecords


@pytest.mark.parametrize("e", [0.01, 0.001])
def test_van_der_pol_canard_explosion_has_no_coexisting_cycles(e):
    equations = {"x": f"(y - x^3/3 + x)/{e}", "y": "a - x"}
    model = dynsys.Model(equations, {"a": 1}, {"x": (-3, 3), "y": (-2, 2)})
    diagram = dynsys.bifurcation_diagram(model, {"a": (0.5, 1.2)}, cycles=True)
    (family,) = diagram.cycles
    parameter_values, x_minima = family.parameters["a"], family.minimum["x"]
    canard_values = parameter_values[(x_minima < 0) & (x_minima > -1.9)]
    # The canard's asymptotic series, whose next term is of order e^4.
    expected = 1 - e / 8 - 3 * e**2 / 32 - 173 * e**3 / 1024
    assert len(canard_values) > 10 and canard_values == pytest.approx(expected, abs=5e-7)
    assert (np.diff(parameter_values) <= 0).all() and set(family.special.values()) == {"hopf"}
    for value in (*np.quantile(canard_values, [0.2, 0.5, 0.8]), expected, expected + 3e-6):
        assert len(diagram.cycles_at(value)) == 1


def test_oregonator_canard_explosion_matches_simulation():
    equations = {"x": "(x*(1 - x) - f*z*(x - 0.0008)/(x + 0.0008))/0.04", "z": "x - z"}
    model = dynsys.Model(equations, {"f": 1}, {"x": (0, 1.1), "z": (0, 1)})
    diagram = dynsys.bifurcation_diagram(model, {"f": (1, 3)}, cycles=True)
    (family,) = diagram.cycles
    x_maxima = family.maximum["x"]
    canard_values = family.parameters["f"][(x_maxima > 0.05) & (x_maxima < 0.5)]
    assert np.ptp(canard_values) < 1e-6 and len(diagram.cycles_at(canard_values.mean())) == 1

    def simulate_peak(f):
        def evaluate_rates(time, state):
            x, z = state
            return [(x * (1 - x) - f * z * (x - 0.0008) / (x + 0.0008)) / 0.04, x - z]

        solution = solve_ivp(evaluate_rates, (0, 40), [0.5, 0.1], "LSODA", rtol=1e-10, atol=1e-13)
        return solution.y[0, solution.t > 20].max()

    assert simulate_peak(canard_values.mean() - 1e-6) > 0.5 and simulate_peak(canard_values.mean() + 1e-6) < 0.05


def test_only_parameter_reversals_within_the_error_are_removed():
    values = np.array([0, 1, 1 - 1e-7, 1 + 1e-7, 2, 1.5, 1.5 + 1e-7, 1.2, 3, 3 - 1e-7, 4, 4 - 1e-8])
    records = CycleRecords(2, np.column_stack([0 * values, values]), list(values))
    denoised_values = TracedFamily.from_noisy_records(records, {10: "cycle_fold"}, None, 0).records.parameters
    assert denoised_values == pytest.approx(values, abs=1.1e-7)
    directions = np.sign(np.diff(denoised_values))
    assert directions.tolist() == [1, 0, 1, 1, -1, 0, -1, 1, 0, 1, -1]


def trace_hindmarsh_rose_family(hopf_index):
    """Return the family of cycles from Hopf point `hopf_index` (0, 1 or 2) of the Hindmarsh-Rose model."""
    equations = {"x": "y - x^3 + 3*x^2 - z + I", "y": "1 - 5*x^2 - y", "z": "0.006*(4*x + 6.4 - z)"}
    model = dynsys.Model(equations, {"I": 1}, {"x": (-3, 4), "y": (-50, 3), "z": (-2, 30)})
    diagram = dynsys.bifurcation_diagram(model, {"I": (0, 8)})
    return dynsys.trace_cycles(diagram, diagram.special_points[hopf_index]).cycles[0]


def test_bursting_family_terminates_at_a_saddle_cycle():
    family = trace_hindmarsh_rose_family(1)
    assert (family.ends[1], family.ends_at[1]) == ("infinite_period", "cycle")
    fold_rows = [row for row, point_type in family.special.items() if point_type == "cycle_fold"]
    cycle, current = family[fold_rows[-1]], family.parameters["I"][fold_rows[-1]]

    # Each pair of folds adds one revolution around the saddle cycle, which Newton's method finds by shooting.
    def evaluate_rates(time, state):
        x, y, z = state
        return [y - x**3 + 3 * x**2 - z + current, 1 - 5 * x**2 - y, 0.006 * (4 * x + 6.4 - z)]

    def compute_residual(unknowns):
        initial_state = [x[row], *unknowns[:2]]
        return solve_ivp(evaluate_rates, (0, unknowns[2]), initial_state, "DOP853", rtol=1e-9).y[:, -1] - initial_state

    x, y, z = cycle.state.values()
    period_increment = cycle.period - family.period[fold_rows[-3]]
    shifted_states = np.column_stack(
        [np.interp(cycle.time + period_increment, cycle.time, values, period=cycle.period) for values in (x, y, z)]
    )
    speeds = np.abs(np.gradient(x, cycle.time))
    row = (np.abs(shifted_states - np.column_stack([x, y, z])).sum(axis=1) / speeds).argmin()
    assert fsolve(compute_residual, [y[row], z[row], 1.05 * period_increment])[2] == pytest.approx(
        period_increment, rel=1e-3
    )


@pytest.mark.slow
def test_orbit_passing_a_saddle_twice_terminates_as_homoclinic():
    family = trace_hindmarsh_rose_family(0)
    assert (family.ends[1], family.ends_at[1]) == ("infinite_period", "saddle")
    current, x = family.parameters["I"][-1], family[-1].state["x"]
    roots = np.roots([1, 2, 4, 5.4 - current])  # the real root is x at the equilibrium
    times = np.linspace(0, family.period[-1], 1000)
    is_near_saddle = np.abs(np.interp(times, family[-1].time, x) - roots[np.isreal(roots)].real) < 1e-3
    assert is_near_saddle.mean() > 0.3 and np.diff(is_near_saddle, append=is_near_saddle[0]).sum() >= 4
