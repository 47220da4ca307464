"""Addition of families of cycles to a diagram of equilibria."""

from collections.abc import Iterable, Mapping

from continuation.equilibria.special_points import HOPF
from dynsys.cycles.log_coordinates import LogCoordinateSearch, find_underresolved_states
from dynsys.cycles.search import CycleSearch
from dynsys.results.branch import SpecialPoint
from dynsys.results.diagram import Diagram
from dynsys.results.trajectory import OrbitSeed, Trajectory
from dynsys.support.errors import InputError
from dynsys.support.validation import validate_integer


def trace_cycles(diagram: Diagram, start: SpecialPoint | OrbitSeed) -> Diagram:
    """Continue one family of cycles and add it to a diagram.

    Families that branch from it are not continued.

    Parameters
    ----------
    diagram : Diagram
        A one-parameter diagram.
    start : SpecialPoint, Trajectory or mapping of str to float
        A Hopf point of `diagram`, a trajectory that has converged to a cycle, or an initial condition from which to
        simulate at the model's current parameter values.

    Returns
    -------
    Diagram
        A copy of `diagram` with this family as its `cycles`, and with the family's special points. It has no regimes.

    Raises
    ------
    InputError
        If `start` is a special point other than a Hopf point of `diagram`, belongs to another model or to a parameter
        value outside the range, or leads to no smooth cycle within the bounds, or if there are more than 100 states.

    Examples
    --------
    The Hopf normal form has cycles of radius sqrt(p).

    >>> import dynsys
    >>> equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    >>> model = dynsys.Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    >>> diagram = dynsys.bifurcation_diagram(model, {"p": (-1, 1)})
    >>> (cycle,) = dynsys.trace_cycles(diagram, diagram.special_points[0]).cycles_at(0.25)
    >>> round(cycle.maximum["x"], 3)
    0.5
    """
    search = CycleSearch(diagram, None)
    if not isinstance(start, SpecialPoint):
        search.families.trace_from_cycle(search.find_seed_cycle(start))
    elif start.type == HOPF and start in diagram.special_points:
        search.families.trace_from_hopf_points([search.engine_points[search.named_points.index(start)]])
    else:
        raise InputError(f"Cycles start at a Hopf point of the diagram, not at this {start.type}.")
    result = search.build_diagram(is_single_family=True)
    if log_states := find_underresolved_states(result):
        log_search = LogCoordinateSearch(result, log_states, None)
        log_search.retrace_families()
        return log_search.restore_diagram(log_search.search.build_diagram())
    return result


def add_cycles(diagram: Diagram, doublings: int, orbits: Iterable[OrbitSeed] | OrbitSeed) -> Diagram:
    """Return `diagram` with the families from its Hopf points, from `orbits` and from sampled trajectories.

    Up to `doublings` successive period doublings are continued. If a positive state comes too close to 0 to be
    resolved, the search is repeated in its logarithm.
    """
    validate_integer(doublings, "doublings", 0)
    orbits = [orbits] if isinstance(orbits, Trajectory | Mapping) else list(orbits)
    search = CycleSearch(diagram, doublings)
    untransformed = search.trace_all_families([search.find_seed_cycle(orbit) for orbit in orbits])
    log_states = find_underresolved_states(untransformed)
    if not log_states:
        return untransformed
    log_search = LogCoordinateSearch(untransformed, log_states, doublings)
    log_search.search.families.trace_from_hopf_points(log_search.search.engine_points)
    if orbits:  # the families found from `orbits` may have no Hopf point
        log_search.retrace_families()
    return log_search.restore_diagram(log_search.search.trace_all_families())
