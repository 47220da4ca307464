"""The text that users see for each termination reason."""

from continuation.arclength.termination_reason import TerminationReason

# The label of an infinite-period end, by its value in `CycleFamily.ends_at`. The engine identifies one saddle on the
# orbit and does not count the others, so it cannot distinguish a homoclinic orbit from a heteroclinic cycle.
INFINITE_PERIOD_LABELS = {
    "saddle": "homoclinic or heteroclinic",
    "fold": "SNIC",
    "cycle": "infinite period at a saddle cycle",
}

# Why the search for a tipping point stopped. The other reasons need no note.
TIPPING_NOTES: dict[str, str] = {
    TerminationReason.BOUNDS: "At {parameter} = {value:.6g} a stable {noun} leaves the bounds.",
    TerminationReason.FAILED: "A stable {noun} could not be continued over the whole range of {parameter}.",
}

# Why an initial cycle is rejected, by the constraint that it violates. Each follows "The cycle at p = 1".
_OUT_OF_BOUNDS = "leaves the bounds. Widen them."
CYCLE_ERRORS: dict[str, str] = {
    TerminationReason.RANGE: _OUT_OF_BOUNDS,
    TerminationReason.BOUNDS: _OUT_OF_BOUNDS,
    TerminationReason.BORDER: "crosses a switching manifold. Only smooth cycles are continued: replace the switch with "
    "a steep tanh.",
}
