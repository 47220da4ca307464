"""Benchmark a large sparse branch of the Bratu problem, with its stability, against bice."""

import math

import numpy as np
from scipy import sparse

import dynsys
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from continuation.jit.arrays import Floats
from dynsys.results.diagram import Diagram

FOLD_VALUE = 3.513830719  # of the continuous problem
MAX_U = 4.0  # the branch is continued until u reaches this value


def trace_with_dynsys(size: int) -> Diagram:
    """Build the model of `size` unknowns from text, so that loading is timed too, and continue its branch."""
    u = ["0", *(f"u{i}" for i in range(1, size + 1)), "0"]
    equations = {
        u[i]: f"{(size + 1) ** 2}*({u[i - 1]} - 2*{u[i]} + {u[i + 1]}) + p*exp({u[i]})" for i in range(1, size + 1)
    }
    model = dynsys.Model(equations, {"p": 0}, dict.fromkeys(equations, (-1, MAX_U)))
    return dynsys.trace_branch(model, {"p": (0, 4)}, dict.fromkeys(equations, 0.0))


def trace_with_bice(size: int, step: float) -> list[float]:
    """Return the parameter at each point of bice's branch, computed with the exact Jacobian and three eigenvalues."""
    import bice

    laplacian = (size + 1) ** 2 * sparse.diags_array(
        [1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(size, size), format="csr"
    )

    class BratuEquation(bice.Equation):  # type: ignore[misc]
        """Implement bice's equation interface for the discretized Bratu problem."""

        p = 0.0

        def rhs(self, u: Floats) -> Floats:
            """Return the right-hand side at `u`."""
            return np.asarray(laplacian @ u + self.p * np.exp(u))

        def jacobian(self, u: Floats) -> object:
            """Return the sparse Jacobian at `u`."""
            return sparse.csr_matrix(laplacian + sparse.diags_array(self.p * np.exp(u)))

    problem, equation = bice.Problem(), BratuEquation(shape=(size,))
    problem.add_equation(equation)
    problem.continuation_parameter, problem.settings.neigs = (equation, "p"), 3
    problem.continuation_stepper.ds = problem.continuation_stepper.ds_max = step
    problem.continuation_stepper.adapt_stepsize = False
    problem.continuation_stepper.fd_epsilon = 1e-3  # exact, as the equation is linear in p; the default is noisy
    parameter_values = []
    while problem.u.max() < MAX_U:
        problem.continuation_step()
        parameter_values.append(equation.p)
    return parameter_values


def run_benchmarks() -> list[BenchmarkRow]:
    """Time 1,000 unknowns against bice, and 10,000 unknowns against 1,000."""
    diagrams = [trace_with_dynsys(1000), trace_with_dynsys(10_000)]
    for diagram in diagrams:
        (fold,) = diagram.special_points
        check_result(math.isclose(fold.parameters["p"], FOLD_VALUE, rel_tol=1e-6), "the Bratu fold")
    (branch,) = diagrams[0].branches
    points = np.array([*branch.state.values(), branch.parameters["p"]])
    step = np.linalg.norm(np.diff(points), axis=0).sum() / len(branch.stable)
    parameter_values = trace_with_bice(1000, step)
    check_result(math.isclose(max(parameter_values), FOLD_VALUE, rel_tol=1e-3), "bice's branch to turn at the fold")
    timers = (
        build_timer(lambda: trace_with_bice(1000, step)),
        build_timer(lambda: trace_with_dynsys(1000)),
        build_timer(lambda: trace_with_dynsys(10_000)),
    )
    bice_seconds, small_seconds, large_seconds = measure_best_times(*timers, pass_count=3, repeat_count=1)
    return [
        BenchmarkRow(
            f"Bratu, 1,000 unknowns, {len(branch.stable)} points",
            small_seconds,
            f"bice, {len(parameter_values)} points",
            bice_seconds,
            1 / 2,
        ),
        BenchmarkRow("Bratu, 10,000 unknowns", large_seconds, "1,000 unknowns", small_seconds, 15),
    ]
