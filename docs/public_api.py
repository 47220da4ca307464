"""The public names, by section of the API reference. The docstring tests check the same list."""

import inspect

import dynsys
import figures
from dynsys.agents.ensemble_result import Frequency
from dynsys.agents.mean_field import MeanFieldPrediction
from dynsys.agents.result import GroupState, Polarization
from dynsys.influence.dynamics import LongRunBehavior
from dynsys.model.derivation import DerivationStep
from dynsys.results.base import Result, ResultTable
from dynsys.results.basins import Basin
from dynsys.results.cycles import Stretch
from dynsys.storage import kinds
from figures.explorer.window import Explorer
from figures.influence import drawing

EXPORTED = {f"dynsys.{name}": getattr(dynsys, name) for name in dynsys.__all__}
# Classes that results expose as public attributes: the stored ones, and those that are computed on request.
COMPONENTS = {kinds.import_class(name) for name in kinds._CLASS_PATHS} - set(EXPORTED.values())
COMPONENTS |= {
    Basin,
    Frequency,
    GroupState,
    LongRunBehavior,
    Polarization,
    MeanFieldPrediction,
    DerivationStep,
    Stretch,
}
CLASSES = {name: value for name, value in EXPORTED.items() if inspect.isclass(value)}
RESULTS = [name for name, value in CLASSES.items() if issubclass(value, Result)]


def get_qualified_names(classes):
    """Return the dotted paths of `classes`, sorted by class name."""
    ordered = sorted(classes, key=lambda cls: (cls.__name__, cls.__module__))
    return [f"{cls.__module__}.{cls.__name__}" for cls in ordered]


REFERENCE_SECTIONS = {
    "Functions": [name for name, value in EXPORTED.items() if inspect.isfunction(value)],
    "Models, networks and errors": [name for name in CLASSES if name not in RESULTS],
    "Results": RESULTS + get_qualified_names([Result]),
    "Components of results": get_qualified_names([*COMPONENTS, ResultTable]),
    "Figures": [f"figures.{name}" for name in figures.__all__] + get_qualified_names([Explorer]),
    "Social feedback": [
        *(f"dynsys.social_feedback.{name}" for name in dynsys.social_feedback.__all__),
        "figures.paper.write_paper",
    ],
    "Influence": [
        "dynsys.influence.functions.d",
        "dynsys.influence.synthetic.as_tables",
        "dynsys.influence.synthetic.random_followees",
        "dynsys.influence.synthetic.simulate_opinions",
        *(f"{drawing.__name__}.{name}" for name in dir(drawing) if name.startswith("draw_")),
        "figures.influence.paper.write_influence_paper",
    ],
}
