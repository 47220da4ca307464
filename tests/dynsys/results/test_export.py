"""Conversion of results to JSON data and printed tables."""

import json

import numpy as np

from dynsys import Model, find_equilibria
from dynsys.results import base
from dynsys.results.equilibria import Continuum
from dynsys.support.read_only import FrozenDict


def test_json_data_has_only_dictionaries_lists_and_scalars():
    value = FrozenDict(points=(Continuum({"x": 1.0}), None), multipliers=np.array([[1 + 2j, 3j]])[:, :1])
    data = base.to_json_data(value)
    assert data == {"points": [{"state": {"x": 1.0}}, None], "multipliers": [[[1.0, 2.0]]]}
    assert type(data) is dict


def test_non_finite_values_become_null():
    data = base.to_nullable_lists({"x": np.array([[0.5, np.nan], [np.inf, -np.inf]])})
    assert json.dumps(data) == '{"x": [[0.5, null], [null, null]]}'


def test_marginal_kind_prints_as_non_hyperbolic_and_exports_unchanged():
    result = find_equilibria(Model({"x": "y", "y": "-x"}, bounds={"x": (-1, 1), "y": (-1, 1)}))
    assert "non-hyperbolic" in repr(result) and "marginal" not in repr(result)
    assert result.to_dict()["equilibria"][0]["kind"] == "marginal"
    assert result.to_frame()["kind"].tolist() == ["marginal"]
