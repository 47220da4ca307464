"""Loading and saving of models in TOML format."""

import pytest
import sympy

from dynsys.formats.catalog import built_in_models, load
from dynsys.model import Model
from dynsys.support.errors import InputError

SIRS_TOML = r"""
[equations]
S = "xi*R - infection"
I = "infection - gamma*I"

[definitions]
infection = "beta*S*I"
R = "1 - S - I"

[parameters]
beta = 0.5
gamma = "beta/2"
xi = 0.05

[bounds]
S = [0, 1]
I = [0, "1 + xi"]

[indicators]
endemic = "I - 0.001"

[labels]
beta = 'contact rate $\beta$'

[valid]
beta = [0, inf]

[regime_names]
"disease free" = [[]]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_sections_load_with_any_newline_and_optional_bom(tmp_path, encoding, newline):
    path = tmp_path / "sirs.toml"
    path.write_text(SIRS_TOML, encoding, newline=newline)
    model = load(path)
    s, i, beta, gamma = sympy.symbols("S I beta gamma")
    assert model.name == "sirs"
    assert model.equations["I"] == beta * s * i - gamma * i
    assert model.parameters == {"beta": 0.5, "gamma": 0.25, "xi": 0.05}
    assert model.bounds == {"S": (0, 1), "I": (0, 1.05)}
    assert model.label("beta") == r"contact rate $\beta$"
    assert model.valid == {"beta": (0, float("inf"))}
    assert model.regime_label([{"endemic": False}]) == "disease free"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gamma*I", "gama*I", "Equation for I, position 13.*Did you mean 'gamma'"),
        ('"beta*S*I"', "beta*S*I", "not valid TOML.*line 7"),
        ("[parameters]", "[parameter]", "Did you mean 'parameters'"),
        ("[equations]", "", "'S' must be inside a section"),
        ("[valid]", '[conserved]\n"S + I" = 1\n[valid]', "do not conserve 'S . I'"),
        ("xi = 0.05", "xi = nan", "xi must be finite"),
        ("xi = 0.05", "xi = true", "xi must be a number"),
        (r"'contact rate $\beta$'", r'"$\beta$"', "single quotes"),
        (SIRS_TOML, "", r"\[equations\] is missing"),
    ],
)
def test_errors_name_the_file_and_the_entry(tmp_path, old, new, message):
    path = tmp_path / "sirs.toml"
    path.write_text(SIRS_TOML.replace(old, new))
    with pytest.raises(InputError, match=rf"sirs\.toml.*{message}"):
        load(str(path))


def test_unreadable_files_are_rejected(tmp_path):
    utf16_path = tmp_path / "wide.toml"
    utf16_path.write_text(SIRS_TOML, "utf-16")
    for path, message in [(utf16_path, "UTF-8"), (tmp_path, "Cannot read"), ("no.toml", "Cannot read")]:
        with pytest.raises(InputError, match=message):
            load(path)


@pytest.mark.parametrize("name", built_in_models())
def test_built_in_model_round_trips_through_toml(tmp_path, name):
    model = load(name)
    model.save(tmp_path / "saved.toml")
    loaded = load(tmp_path / "saved.toml")
    for attribute in ("states", "equations", "parameters", "ties", "bounds", "initial", "indicators"):
        assert getattr(loaded, attribute) == getattr(model, attribute)
    assert [loaded.label(state) for state in model.states] == list(map(model.label, model.states))


def test_saving_preserves_domain_settings_and_precision(tmp_path):
    x = sympy.Symbol("θ")
    model = Model(
        {x: sympy.Max(x, 0.1234567890123456789) * sympy.E + sympy.Abs(x), "y": "f(y, a)"},
        {"a": 1 / 3, "b": 1},
        definitions={"f(u, v)": "sqrt(u)^2 - v"},
        valid={"a": (0, float("inf"))},
        labels={"a": 'Bob\'s "$\\alpha$"'},
    )
    model = model.with_parameters(b="sqrt(a)^2").with_bounds(y=(0, "2*b"))
    model.save(tmp_path / "saved.toml")
    loaded = load(tmp_path / "saved.toml")
    assert (loaded.equations, loaded.bounds) == (model.equations, {"y": (0, 2 / 3)})
    assert (loaded.label("a"), loaded.valid) == (model.label("a"), model.valid)
    assert loaded.tables()["parameters"] == {"a": 1 / 3, "b": "sqrt(a)^2"}


def test_built_in_models_load_by_name_and_typos_get_suggestions():
    assert [load(name).name for name in built_in_models()] == list(built_in_models())
    with pytest.raises(InputError, match="Did you mean 'social-feedback'"):
        load("social_feedback")
