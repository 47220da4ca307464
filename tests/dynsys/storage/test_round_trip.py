"""Saving and loading of results, and the encoding of their values."""

import dataclasses
import json
import pickle

import numpy as np
import pandas
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import dynsys
import figures
from dynsys import InputError, Model
from dynsys.influence.functions import d
from dynsys.results.base import Result
from dynsys.storage import kinds
from dynsys.storage.decoding import ResultDecoder
from dynsys.storage.encoding import ResultEncoder


def save_and_load(result, tmp_path):
    return dynsys.load_result(result.save(tmp_path / "result.dynsys"))


def encode_and_decode(value):
    encoder = ResultEncoder()
    stored = json.loads(json.dumps(encoder.encode_value(value), allow_nan=False))
    return ResultDecoder(encoder.records, b"".join(encoder.chunks)).decode_value(stored)


def render_pixels(result):
    canvas = FigureCanvasAgg(Figure(dpi=50))
    figures.plot(result, canvas.figure.add_subplot())
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def test_exported_result_classes_match_result_kinds():
    """The round-trip test is parametrized by `RESULT_KINDS`, so it would omit an unregistered result class."""
    exports = [getattr(dynsys, name) for name in dynsys.__all__]
    exported_classes = {export for export in exports if isinstance(export, type) and issubclass(export, Result)}
    assert exported_classes - {Result} == {kinds.import_class(kind) for kind in kinds.RESULT_KINDS}


def test_every_result_class_is_unchanged_by_a_round_trip(result_class_name, sample_factory, tmp_path):
    result = sample_factory(result_class_name)
    loaded = save_and_load(result, tmp_path)
    assert type(loaded).__name__ == result_class_name and repr(loaded) == repr(result)
    assert json.dumps(loaded.to_dict()) == json.dumps(result.to_dict())  # JSON text distinguishes -0.0 from 0
    pandas.testing.assert_frame_equal(loaded.to_frame(), result.to_frame(), check_exact=True)
    assert np.array_equal(render_pixels(loaded), render_pixels(result))
    assert save_and_load(loaded, tmp_path).to_dict() == result.to_dict()


@given(
    numpy_strategies.arrays(
        st.sampled_from(["?", "<i4", ">i8", "u1", "f4", ">f8", "c16"]),
        numpy_strategies.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_round_trip_bit_for_bit(array):
    for original in (array, array.T):
        _, loaded = encode_and_decode((np.ones(3, bool), original))
        assert loaded.shape == original.shape and not loaded.flags.writeable
        assert loaded.astype(original.dtype).tobytes() == original.tobytes()


@given(st.lists(st.floats() | st.complex_numbers() | st.integers() | st.text() | st.none()))
def test_scalars_keep_their_type_and_precision(values):
    assert repr(encode_and_decode(values)) == repr(values)


def test_influence_function_expressions_round_trip():
    s = sympy.Float(0.123456, 4)
    expressions = [s * sympy.sign(d), d * abs(d) / s, d**3 / s**2, d * sympy.exp(-((d / s) ** 2))]
    expressions += [s * sympy.tanh(d / s), sympy.Piecewise((d, abs(d) < s), (0, True)), sympy.S.Zero]
    for expression in (*expressions, d - s * expressions[0] + s * expressions[3] - s * expressions[2]):
        assert str(encode_and_decode(expression)) == str(expression) and encode_and_decode(expression) == expression


@pytest.mark.parametrize("model_name", dynsys.built_in_models())
def test_model_keeps_its_values_and_dependent_parameters(model_name):
    model = dynsys.load(model_name)
    loaded = encode_and_decode(model)
    for attribute in ("name", "parameters", "ties", "bounds", "initial", "valid", "states"):
        assert getattr(loaded, attribute) == getattr(model, attribute)
    assert loaded.equations == model.equations


def test_models_that_share_equations_keep_their_own_values():
    base_model = Model({"x": "a - x"}, {"a": 1, "b": "2*a"}, {"x": (0, "b")})
    models = base_model, base_model.with_parameters(b=7), base_model.with_bounds(x=(-5, 5)).with_parameters(a=-1)
    actual = [(dict(model.parameters), model.bounds["x"], list(model.ties)) for model in encode_and_decode(models)]
    assert actual == [
        ({"a": 1, "b": 2}, (0, 2), ["b"]),
        ({"a": 1, "b": 7}, (0, 7), []),
        ({"a": -1, "b": -2}, (-5, 5), ["b"]),
    ]


def test_loaded_family_has_cycles_but_cannot_compute_more(sample_factory, tmp_path):
    (family,) = save_and_load(sample_factory("Diagram"), tmp_path).cycles
    np.testing.assert_allclose(np.hypot(*family[-1].state.values()), 0.002**0.5, rtol=1e-5)
    with pytest.raises(InputError, match="compute the diagram again"):
        family.at(0.001)


def test_loaded_network_reproduces_the_simulation(sample_factory, tmp_path):
    original = sample_factory("Agents")
    repeated = dynsys.simulate_agents(
        save_and_load(original, tmp_path).network, rounds=original.rounds, seed=original.seed
    )
    assert np.array_equal(repeated.values, original.values)


def test_loaded_result_can_be_pickled(result_class_name, sample_factory, tmp_path):
    loaded = save_and_load(sample_factory(result_class_name), tmp_path)
    assert pickle.loads(pickle.dumps(loaded)).to_dict() == loaded.to_dict()


def test_failed_save_preserves_the_existing_file(sample_factory, tmp_path):
    path = sample_factory("Equilibria").save(tmp_path / "saved", {"run": 1})
    with pytest.raises(InputError, match="contains a set"):
        dataclasses.replace(sample_factory("Equilibria"), reason={1}).save(path)
    assert dynsys.saved_settings(path) == {"run": 1} and list(tmp_path.iterdir()) == [path]
