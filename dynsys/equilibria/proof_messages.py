"""The message for each reason why a result is not proven complete, with its remedy."""

from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.problem import MAX_DENSE_STATES
from continuation.problem.smooth_pieces import MAX_PIECES
from continuation.roots.proof_failure import ProofFailure

PROOF_MESSAGES: dict[ProofFailure | None, str | None] = {
    None: None,
    ProofFailure.NOT_SMOOTH: (
        "The equations are undefined or not smooth somewhere in the unresolved boxes, where there "
        "may be equilibria. Try bounds or a range that exclude those boxes."
    ),
    ProofFailure.CONTINUUM: (
        "The equilibria are not isolated: they form a continuum. If the model conserves a quantity "
        "that is not a sum of states, use it to eliminate one; otherwise change a parameter slightly."
    ),
    ProofFailure.BUDGET_EXHAUSTED: (
        "The interval search exhausted its budget, so the unresolved boxes were searched by deflated "
        "Newton iteration, which is unverified. Try narrower bounds, or change a parameter slightly."
    ),
    ProofFailure.DEGENERATE: (
        "The unresolved boxes hold a point too degenerate to decide in double precision, such as "
        "two bifurcations that coincide. Try changing a parameter slightly."
    ),
    ProofFailure.TOO_MANY_STATES: (
        f"A proof would take too long: diagrams are verified for up to {MAX_VERIFIED_STATES} states, and "
        f"equilibria for up to {MAX_DENSE_STATES}. Deflated Newton iteration was used instead, "
        "so some equilibria may be missing. Try initial values near the equilibria that you expect."
    ),
    ProofFailure.TOO_MANY_PIECES: (
        f"The switching manifolds divide the bounds into more than {MAX_PIECES} smooth pieces, too many to "
        "verify. Deflated Newton iteration was used instead, so some equilibria may be missing. "
        "Try narrower bounds."
    ),
    ProofFailure.BRANCH_POINT_CURVE: (
        "Along a curve of branch points the equations are singular, so nothing is proven in the "
        "unresolved boxes around it. A diagram across the curve can be proven."
    ),
    ProofFailure.HOPF_CURVE: (
        "All curves and regions are proven. With more than two states, though, Bautin and double "
        "Hopf points are only found along the Hopf curves, so a close pair of them may be missing."
    ),
    ProofFailure.BOUNDARY_FOCUS: (
        "A branch lies on a switching manifold, and orbits spiral across it. All branches are proven, but "
        "stability changes on that branch are only found by sampling. Try a smooth switching function."
    ),
    ProofFailure.CENTERS: (
        "A branch keeps eigenvalues on the imaginary axis, as the centers of a conservative system "
        "do, so special points on it cannot be ruled out. A little damping removes this."
    ),
    ProofFailure.TRACE_MISMATCH: (
        "The traced branches do not match the proven points one to one, so some may be truncated "
        "or wrongly joined. Try narrower bounds or a narrower range around the point of highest curvature."
    ),
}
