"""One-parameter bifurcation diagrams, of equilibria and optionally of cycles."""

from collections.abc import Iterable, Mapping

from continuation.branches.branch_tracer import MAX_STEP_SIZE
from dynsys.equilibria.branches import ParameterRanges, find_branches, trace_single_branch
from dynsys.model import Model
from dynsys.results.diagram import Diagram
from dynsys.results.trajectory import OrbitSeed

DEFAULT_DOUBLINGS = 3


def bifurcation_diagram(
    model: Model,
    ranges: ParameterRanges,
    cycles: bool = False,
    *,
    doublings: int = DEFAULT_DOUBLINGS,
    orbits: Iterable[OrbitSeed] = (),
) -> Diagram:
    """Compute all branches of equilibria and their bifurcations as one parameter varies.

    No initial guess is needed. Interval arithmetic proves that no branch or special point of equilibria within the
    bounds is missing, or the result says why it could not. Bounds are chosen automatically for states that have none.

    Parameters
    ----------
    model : Model
        The model. Its other parameters keep their current values.
    ranges : mapping of str to (float, float)
        The one parameter to vary and its range, as in ``{"gamma": (0.25, 6)}``.
    cycles : bool, default False
        Whether to continue periodic orbits too: those from every Hopf point, and stable ones that sampled
        trajectories reach. No proof covers them.
    doublings : int, default 3
        The number of successive period doublings to continue.
    orbits : iterable of Trajectory or of mapping of str to float, default ()
        Trajectories or initial conditions that converge to further cycles to continue. Any entry implies `cycles`.

    Returns
    -------
    Diagram
        The branches, special points and regimes. Its `complete` says whether the proof succeeded.

    Raises
    ------
    InputError
        If `ranges` is not one valid range of a parameter, or the equations depend on time. With cycles, also if
        `doublings` is not a nonnegative integer, an entry of `orbits` leads to no cycle, or there are more than 100
        states.

    Examples
    --------
    The folds of a + x - x^3 lie where 27 a^2 = 4.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"a": (-1, 1)})
    >>> [(point.type, round(point.parameters["a"], 4)) for point in diagram.special_points]
    [('fold', -0.3849), ('fold', 0.3849)]
    >>> diagram.complete
    True
    """
    return _add_requested_cycles(find_branches(model, ranges), cycles, doublings, orbits)


def trace_branch(
    model: Model,
    ranges: ParameterRanges,
    start: Mapping[str, float],
    max_step: float = MAX_STEP_SIZE,
    *,
    cycles: bool = False,
    doublings: int = DEFAULT_DOUBLINGS,
    orbits: Iterable[OrbitSeed] = (),
) -> Diagram:
    """Continue the one branch of equilibria that passes near a given state.

    The branch is continued in both directions from the model's current parameter values, without a proof.

    Parameters
    ----------
    model : Model
        The model. The current value of the varied parameter must lie within its range.
    ranges : mapping of str to (float, float)
        The one parameter to vary and its range, as in ``{"gamma": (0.25, 6)}``.
    start : mapping of str to float
        An approximate equilibrium, with a value for every free state.
    max_step : float, default 0.02
        The maximum step in arclength, with each state scaled by its bounds and the parameter by its range.
    cycles : bool, default False
        Whether to continue periodic orbits too, as `bifurcation_diagram` does, from the Hopf points of this branch.
    doublings : int, default 3
        The number of successive period doublings to continue.
    orbits : iterable of Trajectory or of mapping of str to float, default ()
        Trajectories or initial conditions that converge to further cycles to continue. Any entry implies `cycles`.

    Returns
    -------
    Diagram
        The branch and its special points. It has no regimes, and its `complete` is False.

    Raises
    ------
    InputError
        If an argument is invalid, the parameter's value is outside its range, no equilibrium is found near `start`,
        or no unique branch passes through it, and in the cases listed for `bifurcation_diagram`.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> diagram = dynsys.trace_branch(model, {"a": (-1, 1)}, {"x": 1})
    >>> sorted(round(point.parameters["a"], 4) for point in diagram.special_points)
    [-0.3849, 0.3849]
    """
    diagram = trace_single_branch(model, ranges, start, max_step)
    return _add_requested_cycles(diagram, cycles, doublings, orbits)


def _add_requested_cycles(diagram: Diagram, cycles: bool, doublings: int, orbits: Iterable[OrbitSeed]) -> Diagram:
    """Return `diagram`, with families of cycles added if `cycles` is true or `orbits` is not empty."""
    if not cycles and not orbits:
        return diagram
    from dynsys.cycles.families import add_cycles  # deferred: loads the collocation kernels

    return add_cycles(diagram, doublings, orbits)
