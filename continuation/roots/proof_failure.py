"""The reasons why a result is not proven complete."""

from enum import Enum, auto

from continuation.expression.program import Program
from continuation.interval import boxes
from continuation.interval.enclosure import enclose_outputs
from continuation.jit.arrays import Floats
from continuation.roots.root_search import RootSearch

_MAX_REPORTED_BOXES = 20


class ProofFailure(Enum):
    """The reason why a completeness proof failed."""

    NOT_SMOOTH = auto()  # the equations are undefined or singular in an undecided box
    CONTINUUM = auto()  # the roots are not isolated
    BUDGET_EXHAUSTED = auto()
    DEGENERATE = auto()  # boxes stayed undecided at the minimum width
    TOO_MANY_STATES = auto()
    TOO_MANY_PIECES = auto()  # smooth pieces of a piecewise smooth system
    BRANCH_POINT_CURVE = auto()  # the equations are singular along a curve of branch points
    HOPF_CURVE = auto()  # with more than two states, Bautin and double Hopf points are not verified
    BOUNDARY_FOCUS = auto()  # orbits spiral across a switching manifold that contains a branch
    CENTERS = auto()  # a branch keeps eigenvalues on the imaginary axis
    TRACE_MISMATCH = auto()  # the traced branches disagree with the proven points


def diagnose_failure(program: Program, undecided: Floats, search: RootSearch) -> ProofFailure:
    """Return why `search` left the boxes `undecided`, checking first that `program` is smooth on them."""
    if not enclose_outputs(program, undecided)[1].all():
        return ProofFailure.NOT_SMOOTH
    if search.is_exhausted and not search.has_undecided_overflow:
        return ProofFailure.BUDGET_EXHAUSTED
    return ProofFailure.DEGENERATE


def merge_undecided_boxes(undecided: Floats, scale: Floats) -> Floats:
    """Return at most _MAX_REPORTED_BOXES boxes that cover all `undecided` boxes."""
    return boxes.cluster_boxes(undecided, 0.01 * scale, _MAX_REPORTED_BOXES)
