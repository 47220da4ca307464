"""The search for all equilibria of a model."""

from continuation.equilibria import search
from dynsys.equilibria.automatic_bounds import choose_missing_bounds
from dynsys.equilibria.proof_messages import PROOF_MESSAGES
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_full_states, to_mapping, to_named_boxes
from dynsys.results.equilibria import Continuum, Equilibria
from dynsys.results.equilibrium import Equilibrium


def find_equilibria(model: Model) -> Equilibria:
    """Find all equilibria within a model's bounds, with their stability.

    No initial guess is needed. Interval arithmetic proves that none is missing, or the result says why it could not.
    Bounds are chosen automatically for states that have none.

    Parameters
    ----------
    model : Model
        The model, at its current parameter values.

    Returns
    -------
    Equilibria
        The equilibria, sorted by state. Its `complete` says whether they are proven to be all, and its `model`
        includes any bounds that were chosen.

    Raises
    ------
    InputError
        If the equations depend on time.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)})
    >>> equilibria = dynsys.find_equilibria(model)
    >>> [(round(point.state["x"], 6), point.stable) for point in equilibria]
    [(-1.0, True), (0.0, False), (1.0, True)]
    >>> equilibria.complete
    True
    """
    model, unbounded = choose_missing_bounds(model, {})
    problem = model.problem()
    enclosures, spectra, continua, unresolved, failure = search.find_equilibria(problem)
    boxes = enclosures.tolist()
    order = sorted(range(len(boxes)), key=boxes.__getitem__)
    equilibria = tuple([Equilibrium(model, boxes[k], spectra[k]) for k in order])
    if not len(unresolved):
        return Equilibria(model, equilibria, (), failure is None, PROOF_MESSAGES[failure], (), unbounded)
    points = to_full_states(model, problem, continua).tolist()
    samples = tuple(Continuum(to_mapping(model.states, point)) for point in points)
    unresolved_boxes = to_named_boxes(model, (), unresolved)
    return Equilibria(model, equilibria, samples, failure is None, PROOF_MESSAGES[failure], unresolved_boxes, unbounded)
