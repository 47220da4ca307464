"""Immutability, copying and pickling of `FrozenDict`."""

import copy
import pickle

import pytest

from dynsys.support.read_only import FrozenDict

MUTATORS = ["__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update"]


@pytest.mark.parametrize("method", MUTATORS)
def test_frozen_dict_rejects_mutation(method):
    values = FrozenDict(x=1.0)
    with pytest.raises(TypeError, match="read-only"):
        getattr(values, method)("x")
    assert values == {"x": 1.0}


@pytest.mark.parametrize("copy_function", [copy.deepcopy, lambda values: pickle.loads(pickle.dumps(values))])
def test_copy_of_frozen_dict_is_equal_and_frozen(copy_function):
    result = copy_function(FrozenDict(y=2.0, x=1.0))
    assert type(result) is FrozenDict
    assert list(result.items()) == [("y", 2.0), ("x", 1.0)]
