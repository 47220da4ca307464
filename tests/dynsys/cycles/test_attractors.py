"""Limit cycles in basins of attraction and phase portraits."""

import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import dynsys
import figures

# The circles of squared radius 1 and 3 attract, and that of 2 between them repels.
NESTED_CYCLES = dynsys.Model(
    {"x": "g*x - (1 + s)*y", "y": "g*y + (1 + s)*x"},
    {"p": 1},
    dict.fromkeys("xy", (-2, 2)),
    definitions={"s": "x^2 + y^2", "g": "(p - s)*(2 - s)*(3 - s)/4"},
)


def test_each_stable_cycle_has_its_own_basin():
    result = dynsys.basins(NESTED_CYCLES, resolution=100)
    fractions = {round(2 * math.pi / basin.destination.period, 3): basin.share for basin in result.basins}
    assert fractions == pytest.approx({2: math.pi / 8, 4: 1 - math.pi / 8}, abs=0.005)
    assert result.unsettled == 0
    assert {basin["kind"] for basin in json.loads(json.dumps(result.to_dict()))["basins"]} == {"cycle"}
    ax = figures.plot(result, Figure().add_subplot())
    radii = [np.hypot(*line.get_data()) for line in ax.lines if len(line.get_xdata()) > 100]
    assert sorted(radius.mean() ** 2 for radius in radii) == pytest.approx([1, 3], abs=1e-3)


def test_basin_fractions_over_a_range_include_cycles():
    result = dynsys.basin_shares(NESTED_CYCLES, {"p": (-1, -0.5)}, points=2, samples=1000)
    assert result.shares["oscillating"] == pytest.approx(1 - math.pi / 8, abs=0.05)


def test_portrait_contains_stable_and_unstable_cycles():
    assert dynsys.phase_portrait(NESTED_CYCLES).cycles == ()
    portrait = dynsys.phase_portrait(NESTED_CYCLES, cycles=True)
    cycles = sorted(portrait.cycles, key=lambda cycle: -cycle.period)
    assert [2 * math.pi / cycle.period for cycle in cycles] == pytest.approx([2, 3, 4])
    assert [cycle.stable for cycle in cycles] == [True, False, True]
    # The Floquet exponent is 2 s g'(s), which is 1 at s = 2.
    assert cycles[1].multipliers == pytest.approx([math.exp(2 * math.pi / 3)], rel=1e-4)
    x, y = cycles[1].state.values()
    assert (x[:-1] * np.diff(y) - y[:-1] * np.diff(x) > 0).all()
    assert len(portrait.to_dict()["cycles"]) == portrait.to_frame()["piece"].max() + 1 == 3
    legend_texts = figures.plot(portrait, Figure().add_subplot()).get_legend().get_texts()
    assert {"stable cycle", "unstable cycle"} <= {text.get_text() for text in legend_texts}
