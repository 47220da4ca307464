"""A small result of every kind, with as many of its optional parts as possible."""

import functools

import numpy as np
import pandas
import pytest

import dynsys
import dynsys.results
from dynsys import Model
from dynsys.influence.synthetic import as_tables, random_followees
from dynsys.storage import kinds

CUSP_MODEL = Model(
    {"x": "a + b*x - x^3", "y": "c*(x - y)"},
    {"a": 0.1, "b": 1, "c": "2*b^2 + 1/3"},
    {"x": (-2, 2), "y": (-2, "b + 3")},
    indicators={"high": "x"},
    auxiliary={"root": "sqrt(x)"},
    labels={"a": r"$\alpha$"},
    name="cusp \N{GREEK SMALL LETTER ALPHA}",
)
HOPF_MODEL = Model(
    {"x": "a*x - y - x*(x^2 + y^2)", "y": "x + a*y - y*(x^2 + y^2)"},
    {"a": 0.001},
    dict.fromkeys("xy", (-2, 2)),
)
LINEAR_MODEL = Model({"x": "a + b - c*x"}, {"a": 0, "b": 0, "c": 1}, {"x": (-3, 3)})
A_RANGE, AB_RANGES = {"a": (-1, 1)}, {"a": (-1, 1), "b": (-1, 1.5)}


def compute_hopf_diagram():
    return dynsys.bifurcation_diagram(HOPF_MODEL, {"a": (-0.5, 0.002)}, cycles=True)


def measure_sample_opinions():
    rng = np.random.default_rng(0)
    days = pandas.date_range("2024-01-01", periods=20, freq="10D")
    rows = [(f"u{user}", str(day), "a post") for user in range(6) for day in days for _ in "ab"]
    posts = pandas.DataFrame(rows, columns=["user", "time", "text"])
    return dynsys.measure_opinions(posts, vectors=rng.normal(size=(len(rows), 3)))


def fit_sample_influence():
    rng = np.random.default_rng(0)
    opinions, follows = as_tables(rng.normal(size=(6, 24)), random_followees(6, 2, rng))
    interactions = follows.assign(count=np.arange(len(follows)))
    return dynsys.fit_influence(opinions, follows, functions=True, interactions=interactions, forecast=2)


def simulate_sample_agents():
    edges = pandas.DataFrame({"source": list("abcdab"), "target": list("bcdacd")})
    nodes = pandas.DataFrame({"id": list("abcd"), "group": list("xxyy")})
    return dynsys.simulate_agents(edges, nodes, rounds=20)


SAMPLE_BUILDERS = {
    "Agents": simulate_sample_agents,
    "BasinShares": lambda: dynsys.basin_shares(CUSP_MODEL, A_RANGE, points=3, samples=9),
    "Basins": lambda: dynsys.basins(CUSP_MODEL, resolution=8),
    "Cycle": lambda: compute_hopf_diagram().cycles[0][-1],
    "Diagram": compute_hopf_diagram,
    "Ensemble": lambda: dynsys.simulate_ensemble(
        dynsys.load("social-feedback-groups"),
        vary={"q11": (0.1, 0.3)},
        points=2,
        runs=2,
        rounds=5,
        workers=1,
    ),
    "Equilibria": lambda: dynsys.find_equilibria(CUSP_MODEL),
    "Influence": fit_sample_influence,
    "Opinions": measure_sample_opinions,
    "Portrait": lambda: dynsys.phase_portrait(CUSP_MODEL, starts=[{"x": 1, "y": 0}], duration=1),
    "RegimeMap": lambda: dynsys.regime_map(CUSP_MODEL, AB_RANGES),
    "RegimeSeries": lambda: dynsys.regime_maps(LINEAR_MODEL, AB_RANGES, {"c": [1, 2]}, workers=1),
    "Tipping": lambda: dynsys.tipping(CUSP_MODEL, A_RANGE),
    "Trajectory": lambda: dynsys.simulate(CUSP_MODEL, {"x": -0.05, "y": 0}, 3),
}


def list_result_class_names():
    return sorted(kinds.import_class(kind).__name__ for kind in kinds.RESULT_KINDS)


@pytest.fixture(params=list_result_class_names())
def result_class_name(request):
    return request.param


@pytest.fixture(scope="session")
def sample_factory():
    """Return a cached function that maps the name of a result class to a sample of it."""
    return functools.cache(lambda class_name: SAMPLE_BUILDERS[class_name]())
