"""The result of `simulate_agents`.

Modules that load Numba or pandas are imported on first use, so that importing this one is fast.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dynsys.results.base import (
    Result,
    ResultTable,
    build_tables,
    describe_completeness,
    export_fields,
    format_count,
    to_json_data,
)
from dynsys.social_feedback.group_game import describe_expression

if TYPE_CHECKING:
    import pandas

    from continuation.jit.arrays import Floats, Integers
    from dynsys.agents.game_parameters import GameParameters
    from dynsys.agents.mean_field import MeanFieldPrediction
    from dynsys.agents.network import Network
    from dynsys.model import Model
    from dynsys.results.equilibrium import Equilibrium


class Course(NamedTuple):
    """The time series of the group means in a run, at up to 501 evenly spaced rounds.

    Attributes
    ----------
    round : ndarray of int, shape (n_times,)
        The recorded rounds, from 0 to the last.
    value : ndarray, shape (n_times, n_groups)
        Each group's mean value Q.
    expression_rate : ndarray, shape (n_times, n_groups)
        Each group's mean probability of speaking.

    Examples
    --------
    >>> import dynsys
    >>> series = dynsys.simulate_agents("social-feedback", rounds=3).course
    >>> series.round.tolist(), series.expression_rate[0].tolist()
    ([0, 1, 2, 3], [0.5, 0.5])
    """

    round: Integers
    value: Floats
    expression_rate: Floats


class GroupState(NamedTuple):
    """The size, structural strength and final state of one group.

    Attributes
    ----------
    name : str
        The group's name.
    size : int
        The number of agents.
    strength : float
        The structural strength M[g, g] / (1 - M[g, g]), where M is the mixing matrix.
    value : float
        The final mean value Q.
    expression_rate : float
        The final mean probability of speaking.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([3, 5], [[1, 1], [1, 1]])
    >>> group = dynsys.simulate_agents(network, rounds=1).groups[0]
    >>> group.size, round(group.strength, 4)  # 2 neighbors within the group and 5 outside
    (3, 0.4)
    """

    name: str
    size: int
    strength: float
    value: float
    expression_rate: float


class Polarization(NamedTuple):
    """One measure of segregation, evaluated on three sets of contacts. A field is None where it is undefined.

    Attributes
    ----------
    ties : float or None
        The measure for the weighted edges of the network.
    meetings : float or None
        The measure for the interactions expected if every agent always spoke and answered.
    interactions : float or None
        The measure for the answers given in the second half of the run.

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([5, 5], [[1, 0], [0, 1]])  # no edge joins the groups
    >>> tuple(dynsys.simulate_agents(network, rounds=100).share_within_groups)
    (1.0, 1.0, 1.0)
    """

    ties: float | None
    meetings: float | None
    interactions: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Agents(Result):
    """One run of the agent simulation, as returned by `simulate_agents`.

    The mean-field `prediction` is computed on first access.

    Attributes
    ----------
    network : Network
        The network on which the agents ran.
    setting : GameParameters
        The game's parameters by group.
    traits : mapping of str to ndarray
        Each agent's "beta" and "cost".
    seed : int
        The random seed.
    everyone_learns : bool
        Whether silent agents also learned.
    course : Course
        The time series of the group means.
    values : ndarray, shape (n_agents,)
        Each agent's final value Q, in the order of `network.ids`.
    expression_rates : ndarray, shape (n_agents,)
        Each agent's final probability of speaking.
    answers : ndarray of int, shape (n_groups, n_groups)
        The number of answers from group h to speakers of group g in the second half of the run, at index [g, h].

    Examples
    --------
    >>> import dynsys
    >>> network = dynsys.block_model([3, 5], [[1, 1], [1, 1]])
    >>> run = dynsys.simulate_agents(network, rounds=10)
    >>> run.rounds, run.values.shape
    (10, (8,))
    >>> round(run.model.parameters["M11"], 4)  # 2 of 7 neighbors
    0.2857
    """

    network: Network
    setting: GameParameters
    traits: Mapping[str, Floats]
    seed: int
    everyone_learns: bool
    course: Course
    values: Floats
    expression_rates: Floats
    answers: Integers

    @property
    def rounds(self) -> int:
        """The number of interactions per agent."""
        return int(self.course.round[-1])

    @property
    def groups(self) -> tuple[GroupState, ...]:
        """The size, structural strength and final means of each group."""
        network, (_, values, rates) = self.network, self.course
        columns = (network.sizes, network.strengths, values[-1], rates[-1])
        return tuple(map(GroupState, network.group_names, *(column.tolist() for column in columns)))

    @property
    def outcome(self) -> str:
        """The description of the groups whose final mean expression rate exceeds 1/2."""
        return describe_expression(self.network.group_names, (self.course.expression_rate[-1] > 0.5).tolist())

    @property
    def assortativity(self) -> Polarization:
        """Newman's assortativity coefficient by group: 0 for random mixing and 1 for full segregation."""
        from dynsys.agents.network import compute_assortativity

        return Polarization(*map(compute_assortativity, self._get_pair_counts()))

    @property
    def share_within_groups(self) -> Polarization:
        """The fraction of contacts within groups. Unlike `assortativity`, it is not corrected for group activity."""
        matrices = self._get_pair_counts()
        return Polarization(*(float(counts.trace() / counts.sum()) if counts.any() else None for counts in matrices))

    def _get_pair_counts(self) -> list[Any]:
        """Return the contacts by pair of groups, as one matrix for each field of `Polarization`."""
        meetings = self.network.mixing * self.network.counts[:, None]
        return [self.network.tie_weights, meetings, self.answers]

    @cached_property
    def prediction(self) -> MeanFieldPrediction | None:
        """The mean-field analysis of the network, or None if there is none, in which case `notes` gives the reason."""
        from dynsys.agents import mean_field

        if mean_field.get_unsupported_reason(self.network):
            return None
        return mean_field.compute_prediction(self.network, self._average_game_parameters())

    @property
    def model(self) -> Model:
        """The mean field with the measured mixing matrix. Accessing it raises InputError if `prediction` is None."""
        from dynsys.agents import mean_field

        return mean_field.build_measured_model(self.network, self._average_game_parameters())

    def _average_game_parameters(self) -> GameParameters:
        """Return the game's parameters with beta and the cost replaced by the group means of the agents' values."""
        beta, cost = (self.network.group_means(self.traits[name]) for name in ("beta", "cost"))
        return self.setting._replace(beta=beta, cost=cost)

    @property
    def nearest_equilibrium(self) -> Equilibrium | None:
        """The stable equilibrium of the mean field nearest to the final group means, or None if there is none."""
        stable = [point for point in self.prediction.equilibria if point.stable] if self.prediction else []
        final_values = self.course.value[-1]
        return min(stable, key=lambda point: math.dist(point.state.values(), final_values), default=None)

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the network, on agents without neighbors, and on the limits of the mean field."""
        from dynsys.agents import mean_field

        network, notes = self.network, list(self.network.notes)
        if isolated_count := int((~network.learners).sum()):
            notes.append(f"{format_count(isolated_count, 'agent')} without a neighbor learned nothing.")
        if reason := mean_field.get_unsupported_reason(network):
            return (*notes, reason)
        if len(network.group_names) > (max_groups := mean_field.MAX_GROUPS_FOR_FOLDS):
            notes.append(f"Folds are computed for at most {max_groups} groups.")
        for name, values in self.traits.items():
            if not np.allclose(values, network.group_means(values)[network.groups]):
                notes.append(f"The mean field uses each group's mean {name}.")
        return tuple(notes)

    def summary(self) -> str:
        """Describe the network, the outcome and the regime of the mean field.

        Returns
        -------
        str
            A few sentences, including `notes`.
        """
        parts = [f"{self.network}. After {format_count(self.rounds, 'round')}: {self.outcome}."]
        if self.prediction:
            parts.append(f"Regime of the mean field: {self.prediction.regime}.")
            if not (equilibria := self.prediction.equilibria).complete:
                parts.append(describe_completeness(False, equilibria.reason, ()))
        return " ".join([*parts, *self.notes])

    def tables(self) -> list[ResultTable]:
        """Build the tables of the groups, the mixing matrix, the stable equilibria, the folds and the polarization.

        Returns
        -------
        list of ResultTable
            The tables that have rows, with every cell formatted as text.
        """
        names = self.network.group_names
        tables = {"Groups at the end": [group._asdict() for group in self.groups]}
        if self.prediction:
            tables["Mixing matrix"] = [
                {"": name} | {f"to {target}": x for target, x in zip(names, row, strict=True)}
                for name, row in zip(names, self.network.mixing.tolist(), strict=True)
            ]
            nearest = self.nearest_equilibrium
            tables["Stable equilibria of the mean field"] = [
                {f"value of {name}": x for name, x in zip(names, point.state.values(), strict=True)}
                | {"outcome": describe_expression(names, [*point.indicators.values()]), "nearest": point is nearest}
                for point in self.prediction.equilibria
                if point.stable
            ]
            tables["Nearest fold, as one group's strength changes"] = [
                {
                    "group": fold.group,
                    "strength": group.strength,
                    "fold at": "none" if fold.strength is None else fold.strength,
                    "factor": fold.factor,
                    "proven": fold.complete,
                }
                for fold, group in zip(self.prediction.folds, self.groups, strict=False)
            ]
        measures = {"assortativity": self.assortativity, "within groups": self.share_within_groups}
        header = ("", "edges", "meetings", "interactions")
        tables["Polarization"] = [
            dict(zip(header, (name, *measure), strict=True)) for name, measure in measures.items()
        ]
        return build_tables({title: list(map(_format_floats, records)) for title, records in tables.items()})

    def to_dict(self) -> dict[str, Any]:
        """Convert the run to JSON-compatible data.

        Returns
        -------
        dict
            The options, group statistics, mean-field analysis, time series and final agent states. A structural
            strength that is not finite is None.
        """
        network, prediction, nearest = self.network, self.prediction, self.nearest_equilibrium
        return {
            **export_fields(self, "rounds", "seed", "everyone_learns"),
            "directed": network.directed,
            "ties": network.tie_count,
            **export_fields(self, "notes", "outcome"),
            "groups": [
                group._asdict() | ({} if math.isfinite(group.strength) else {"strength": None}) for group in self.groups
            ],
            "mixing": network.mixing.tolist(),
            "assortativity": self.assortativity._asdict(),
            "share_within_groups": self.share_within_groups._asdict(),
            "answers": self.answers.tolist(),
            "mean_field": prediction
            and prediction.equilibria.to_dict()
            | {
                "regime": prediction.regime,
                "nearest_equilibrium": nearest and dict(nearest.state),
                "folds": [fold._asdict() for fold in prediction.folds],
            },
            "course": to_json_data(self.course._asdict()),
            "agents": to_json_data(self._get_agent_columns()),
        }

    def _get_agent_columns(self) -> dict[str, Any]:
        """Return the id, group and final state of each agent, by column name."""
        return {
            "id": self.network.ids,
            "group": np.array(self.network.group_names, object)[self.network.groups],
            "value": self.values,
            "expression_rate": self.expression_rates,
        }

    def to_frame(self) -> pandas.DataFrame:
        """Convert the agents' final states to a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per agent, with the columns `id`, `group`, `value` and `expression_rate`.
        """
        import pandas

        return pandas.DataFrame(self._get_agent_columns())

    def course_frame(self) -> pandas.DataFrame:
        """Convert the time series of the group means to a data frame.

        Returns
        -------
        pandas.DataFrame
            One row per recorded round and group, with the columns `round`, `group`, `value` and `expression_rate`.
        """
        import pandas

        names, (rounds, values, rates) = self.network.group_names, self.course
        return pandas.DataFrame(
            {
                "round": rounds.repeat(len(names)),
                "group": list(names) * len(rounds),
                "value": values.ravel(),
                "expression_rate": rates.ravel(),
            }
        )


def _format_floats(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return `record` with its floats formatted to four decimals, since further digits are sampling noise."""
    return {key: f"{x:.4f}" if isinstance(x, float) else x for key, x in record.items()}
