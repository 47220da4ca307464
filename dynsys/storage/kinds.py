"""The registry of record kinds, which maps each name in the file format to its class.

The stored names of kinds and fields never change. A new field needs a default, which is used for older files.
A file can instantiate only the classes listed here.
"""

import dataclasses
import importlib
from typing import Any

_CLASS_PATHS = {
    "agents": "agents.result.Agents",
    "agents_course": "agents.result.Course",
    "agents_network": "agents.network.Network",
    "agents_setting": "agents.game_parameters.GameParameters",
    "basin_shares": "results.basin_shares.BasinShares",
    "basins": "results.basins.Basins",
    "branch": "results.branch.Branch",
    "continuum": "results.equilibria.Continuum",
    "curve": "results.regime_map.Curve",
    "cycle": "results.cycles.Cycle",
    "cycle_family": "results.cycles.CycleFamily",
    "destination": "results.destination.Destination",
    "diagram": "results.diagram.Diagram",
    "ensemble": "agents.ensemble_result.Ensemble",
    "equilibria": "results.equilibria.Equilibria",
    "equilibrium": "results.equilibrium.Equilibrium",
    "influence": "influence.result.Influence",
    "influence_association": "influence.interactions.RankCorrelation",
    "influence_candidate": "influence.functions.CandidateFunction",
    "influence_comparison": "influence.functions.FunctionComparison",
    "influence_estimates": "influence.weights.WeightEstimates",
    "influence_network": "influence.panel.FollowGraph",
    "influence_significance": "influence.significance.Significance",
    "leg": "results.tipping.Leg",
    "loss": "results.tipping.Loss",
    "model": "model.model.Model",
    "opinions": "influence.opinions_result.Opinions",
    "opinions_example": "influence.opinions_result.Example",
    "opinions_panel": "influence.panel.OpinionPanel",
    "opinions_stage": "influence.opinions_result.Stage",
    "portrait": "results.portrait.Portrait",
    "push": "results.tipping.Push",
    "regime": "results.branch.Regime",
    "regime_map": "results.regime_map.RegimeMap",
    "regime_series": "results.regime_series.RegimeSeries",
    "region": "results.regime_map.Region",
    "resilience": "results.tipping.Resilience",
    "segment": "results.branch.Segment",
    "special_point": "results.branch.SpecialPoint",
    "sweep": "results.tipping.Sweep",
    "swing": "results.tipping.Swing",
    "tipping": "results.tipping.Tipping",
    "trajectory": "results.trajectory.Trajectory",
}

# The kinds that can be the top-level record of a file.
RESULT_KINDS = (
    *("agents", "basin_shares", "basins", "cycle", "diagram", "ensemble", "equilibria"),
    *("influence", "opinions", "portrait", "regime_map", "regime_series", "tipping", "trajectory"),
)
_KINDS_BY_PATH = {f"dynsys.{path}": kind for kind, path in _CLASS_PATHS.items()}

# Cached properties that are stored too, so that drawing needs no analysis.
CACHED_FIELDS = {"diagram": ("segments", "regimes")}


class UnknownContentError(ValueError):
    """An error for a kind of record, kind of value or field that only a later release can read."""


def get_kind(value: object) -> str | None:
    """Return the record kind of the class of `value` or of its nearest registered base class, or None."""
    paths = (f"{cls.__module__}.{cls.__name__}" for cls in type(value).__mro__)
    return next((_KINDS_BY_PATH[path] for path in paths if path in _KINDS_BY_PATH), None)


def import_class(kind: str) -> Any:
    """Import and return the class of the record `kind`, or raise `UnknownContentError`."""
    if kind not in _CLASS_PATHS:
        raise UnknownContentError(f"a record of the kind '{kind}'")
    module, _, class_name = _CLASS_PATHS[kind].rpartition(".")
    return getattr(importlib.import_module(f"dynsys.{module}"), class_name)


def get_field_names(kind: str) -> list[str]:
    """Return the stored fields of `kind`: the public fields of its class, then its cached properties."""
    cls = import_class(kind)
    names = getattr(cls, "_fields", None) or [field.name for field in dataclasses.fields(cls)]
    return [name for name in names if not name.startswith("_")] + [*CACHED_FIELDS.get(kind, ())]
