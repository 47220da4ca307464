"""Termination reasons in results, and their independence of the text that users see."""

import dataclasses
import json

import pytest

from continuation.arclength.termination_reason import TerminationReason
from dynsys import Model, bifurcation_diagram, tipping


def test_reasons_print_and_serialize_as_their_values():
    reasons = (TerminationReason.RANGE, TerminationReason.INFINITE_PERIOD)
    assert str(reasons) == "('range', 'infinite_period')"
    assert json.dumps(reasons) == '["range", "infinite_period"]'


def test_cycle_family_reports_reasons_as_plain_strings():
    # The Hopf normal form: cycles of radius sqrt(p) exist from p = 0 to the end of the range.
    equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    model = Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    (family,) = bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True).cycles
    assert family.ends == ("joined", "range")
    assert {type(reason) for reason in family.ends} == {str}
    assert [family.described_end(index) for index in (0, 1)] == ["hopf", "range"]


@pytest.mark.parametrize(
    ("limit_type", "label"),
    [
        ("saddle", "homoclinic or heteroclinic"),
        ("fold", "SNIC"),
        ("cycle", "infinite period at a saddle cycle"),
        (None, "infinite period"),
    ],
)
def test_infinite_period_prints_standard_term_and_exports_stored_value(limit_type, label):
    equations = {"x": "p*x - y - x*(x^2 + y^2)", "y": "x + p*y - y*(x^2 + y^2)"}
    model = Model(equations, {"p": 0}, {"x": (-2, 2), "y": (-2, 2)})
    (family,) = bifurcation_diagram(model, {"p": (-1, 1)}, cycles=True).cycles
    family = dataclasses.replace(family, ends=("joined", "infinite_period"), ends_at=("hopf", limit_type))
    assert family.record()["ending at"] == label
    assert family.to_dict()["ends_at"] == ["hopf", limit_type]


def test_tipping_reports_where_a_state_leaves_the_bounds():
    result = tipping(Model({"x": "p - x"}, {"p": 1}, {"x": (-50, 2)}))
    assert result.notes == ("At p = 2 a stable state leaves the bounds.",)


def test_attractor_after_tipping_is_independent_of_its_label():
    # The lower state vanishes at p = 2 / sqrt(27), where the upper one is x = 2 / sqrt(3).
    model = Model(
        {"x": "p + x - x^3"},
        {"p": 0},
        {"x": (-2, 2)},
        indicators={"high": "x"},
        regime_names={"runs away": [["high"]]},  # also the label of divergent trajectories
    )
    (tipping_point,) = tipping(model).states[0].losses
    (attractor,) = tipping_point.falls_to
    assert attractor.state["x"] == pytest.approx(2 / 3**0.5)
