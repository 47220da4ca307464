"""Immutability of the equation system, and its transformations."""

import dataclasses
from collections.abc import Mapping

import pytest
import sympy

from dynsys import Model
from dynsys.model.conservation import reduce_quantities
from dynsys.model.equation_system import EquationSystem
from dynsys.model.sections import read_sections

SECTIONS = {
    "equations": {"x": "a*y - x", "y": "x - a*y"},
    "parameters": {"a": 2},
    "bounds": {"x": (0, 3)},
    "initial": {"x": 1},
    "conserved": {"x + y": 3},
    "indicators": {"high": "y - 1"},
    "auxiliary": {"signal": "x*t"},
}
ATTRIBUTES = [
    *(field.name for field in dataclasses.fields(EquationSystem)),
    *("states", "implied_initial", "jacobian_entries", "unexpanded_equations", "is_forced"),
]
TRANSFORMATIONS = {
    "with_bounds": lambda system: system.with_bounds(system.parse_bounds({"y": (1, "a")})),
    "with_time_as_state": EquationSystem.with_time_as_state,
    "eliminate_states": lambda system: system.eliminate_states(reduce_quantities(system.conserved_quantities)),
    "reduced": lambda system: system.reduced,
    "simulation_system": lambda system: system.simulation_system,
}
a, x, y, t = sympy.symbols("a x y t")


@pytest.fixture
def system():
    return EquationSystem.from_sources(read_sections(SECTIONS))


def copy_mappings(value):
    if isinstance(value, Mapping):
        return {key: copy_mappings(entry) for key, entry in value.items()}
    return value


def take_snapshot(system):
    return copy_mappings({name: getattr(system, name) for name in ATTRIBUTES})


@pytest.mark.parametrize("transform", [lambda system: system, *TRANSFORMATIONS.values()])
def test_attributes_and_mappings_are_read_only(system, transform):
    system = transform(system)
    for name in ATTRIBUTES:
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(system, name, None)
    for value in [*(getattr(system, name) for name in ATTRIBUTES), *system.sources.values()]:
        if isinstance(value, Mapping):
            with pytest.raises(TypeError):
                value["x"] = None


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_transformation_leaves_original_unchanged(system, name):
    expected = take_snapshot(system)
    assert take_snapshot(TRANSFORMATIONS[name](system)) != expected
    assert take_snapshot(system) == expected


def test_with_bounds_copies_its_argument(system):
    bounds = system.parse_bounds({"y": (1, "a")})
    bounded = system.with_bounds(bounds)
    bounds.clear()
    assert list(bounded.bounds) == ["y"]
    assert [bound.expression for bound in bounded.bounds["y"]] == [1, a]


def test_variants_do_not_inherit_cached_jacobian(system):
    assert system.jacobian_entries == {(0, 0): -1, (0, 1): a, (1, 0): 1, (1, 1): -a}
    assert system.reduced.jacobian_entries == {(0, 0): -a - 1}  # dx/dt = a*(3 - x) - x
    forced = EquationSystem.from_sources(read_sections({"equations": {"x": "t*x"}}))
    assert forced.jacobian_entries == {(0, 0): t}
    assert forced.simulation_system.states == ("x", "t")
    assert forced.simulation_system.jacobian_entries == {(0, 0): t, (0, 1): x}


def test_freezing_leaves_original_unchanged():
    model = Model(**SECTIONS)
    expected = model.tables(), take_snapshot(model.system)
    frozen = model.freeze("x")
    assert (frozen.states, frozen.parameters) == (("y",), {"a": 2, "x": 1})
    assert (model.tables(), take_snapshot(model.system)) == expected
