"""Conversion of the engine's cycles to results in a model's names and units."""

import math

import numpy as np

from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.family import CycleBifurcation, TracedFamily, find_crossing_rows, locate_cycle
from continuation.cycles.records import CycleRecords
from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_full_states, to_mapping, to_named_columns
from dynsys.results.branch import SpecialPoint
from dynsys.results.cycles import Cycle, CycleFamily
from dynsys.support.read_only import FrozenDict, make_read_only

# With more than two states, a multiplier below exp(-35) is only resolved well enough to show that it is negligible.
_MIN_LOG_MULTIPLIER = -35.0


class CycleConverter:
    """A converter from the engine's scaled records to `Cycle`, `CycleFamily` and `SpecialPoint`.

    `parameter_names` holds the varied parameter. It is empty if the engine's last unknown is a dummy parameter.
    """

    def __init__(self, model: Model, cycle_problem: CycleProblem, parameter_names: list[str]) -> None:
        self._model, self._cycle_problem, self._problem = model, cycle_problem, cycle_problem.problem
        self._parameter_names = parameter_names

    def to_cycle(self, records: CycleRecords) -> Cycle:
        """Convert the first row of `records` to a `Cycle`."""
        orbit, period = records.get_orbit(0), float(records.periods[0])
        lows, highs, _ = self._summarize_states(records)[:, 0].tolist()
        multipliers = make_read_only(records.multipliers)
        log_multiplier = float(records.log_moduli[0, 0])
        is_known = records.is_accurate[0] and (records.state_count == 2 or log_multiplier > _MIN_LOG_MULTIPLIER)
        return Cycle(
            self._model,
            to_mapping(self._parameter_names, self._unscale_parameter(records)[: len(self._parameter_names)].tolist()),
            period,
            make_read_only(period * orbit.get_sample_times()),
            to_named_columns(self._model.states, self._sample_states(orbit)),
            to_mapping(self._model.states, lows),
            to_mapping(self._model.states, highs),
            multipliers[0],
            bool(records.is_stable[0]),
            bool(records.is_accurate[0]),
            _log_multiplier=log_multiplier if is_known else math.nan,
        )

    def to_special_point(self, point: CycleBifurcation) -> SpecialPoint:
        """Convert a bifurcation of cycles to a `SpecialPoint`, whose state is that of the orbit at time 0."""
        return SpecialPoint(
            point.type,
            to_mapping(self._parameter_names, self._unscale_parameter(point.cycle).tolist()),
            to_mapping(self._model.states, self._summarize_states(point.cycle)[2, 0].tolist()),
            point.multiplicity,
            period=float(point.cycle.periods[0]),
        )

    def to_family(self, family: TracedFamily) -> CycleFamily:
        """Convert `family` to a `CycleFamily`, which builds its individual cycles on demand."""
        records, (first, last) = family.records, family.terminations
        stable, unstable = records.classify_stability()
        for row in family.special_point_types:
            stable[row] = False
        multipliers, is_accurate = records.multipliers, records.is_accurate
        make_read_only(multipliers, unstable, stable, is_accurate)

        def locate_cycles(value: float) -> list[Cycle]:
            """Return the family's cycles at the parameter `value`, omitting a Hopf point of zero amplitude."""
            scaled = value / float(self._problem.scale[-1])
            cycles = (
                locate_cycle(self._cycle_problem, records, row, scaled) for row in find_crossing_rows(records, scaled)
            )
            return [self.to_cycle(cycle) for cycle in cycles if cycle.get_amplitude(0) > 0.0]

        lows, highs, initial_states = self._summarize_states(records)
        return CycleFamily(
            to_mapping(self._parameter_names, [make_read_only(self._unscale_parameter(records))]),
            make_read_only(records.periods),
            to_named_columns(self._model.states, initial_states),
            to_named_columns(self._model.states, lows),
            to_named_columns(self._model.states, highs),
            multipliers,
            unstable,
            stable,
            is_accurate,
            FrozenDict(sorted(family.special_point_types.items())),
            (first.reason.value, last.reason.value),
            (first.limit_type, last.limit_type),
            family.doubling_count,
            _cycle=lambda row: self.to_cycle(records.select_row(row)),
            _cycles_at=locate_cycles,
        )

    def _unscale_parameter(self, records: CycleRecords) -> Floats:
        """Return the parameter value of each row in model units, exact at the endpoints of the range."""
        scale, scaled = self._problem.scale.item(-1), records.parameters
        values = scaled * scale
        for endpoint in self._problem.box[-1].tolist():
            if endpoint / scale * scale != endpoint:
                values[scaled == endpoint / scale] = endpoint
        return np.asarray(values)

    def _summarize_states(self, records: CycleRecords) -> Floats:
        """Return the minima, maxima and values at time 0 of all states, with shape (3, cycle count, state count)."""
        scale, system = self._problem.scale, self._model.system
        free_summaries = records.state_summaries.transpose(1, 0, 2).take((0, 1, 3), axis=0) * scale[:-1]
        if not system.eliminated:
            return np.asarray(free_summaries)
        orbits = [self._sample_states(records.get_orbit(row)) for row in range(len(records.rows))]
        result = np.stack([(x.min(axis=0), x.max(axis=0), x[0]) for x in orbits], axis=1)
        result[..., [self._model.states.index(name) for name in system.states]] = free_summaries
        return result

    def _sample_states(self, orbit: Orbit) -> Floats:
        """Return a row of all the model's states for each sample time of `orbit`."""
        return to_full_states(self._model, self._problem, orbit.sample_positions(self._problem.scale))
