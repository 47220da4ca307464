import runpy
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES_DIRECTORY = Path(__file__).parents[1] / "examples"
# For each script: a substring of its output, and the number of figures that it shows.
EXPECTED = {
    "agents": ("predicts: group 2 alone. The agents reach: group 2 alone", 1),
    "basins": ("50% of the initial conditions converge to the left well", 1),  # by symmetry
    "harvesting": (f"harvest is {0.8 * 100 / 4:.6f}", 1),
    "hodgkin_huxley": ("from 6.2603 to 9.7754", 3),
    "influence": ("identify the true influencers: True", 1),
    "oscillation": (f"b = {1 + 1**2:.6f}", 2),
    "regime_map": (f"k = {3 * 3**0.5:.6f} and r = {3 * 3**0.5 / 8:.6f}", 1),
    "social_feedback": ("3 special points. Complete", 1),
    # The distance from the stable equilibrium at 4 - sqrt(11) to the unstable one at 2.
    "tipping": (f"perturbation is {11**0.5 - 2:+.3f}", 1),
}
SCRIPTS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.slow] * (path.stem == "basins"))
    for path in sorted(EXAMPLES_DIRECTORY.glob("*.py"))
]


@pytest.fixture
def shown_figures(monkeypatch):
    """Replace `pyplot.show` by a function that renders the open figures and records them."""
    rendered_figures = []

    def render_figures():
        for number in pyplot.get_fignums():
            rendered_figures.append(pyplot.figure(number))
            rendered_figures[-1].canvas.draw()

    pyplot.switch_backend("agg")
    pyplot.close("all")
    monkeypatch.setattr(pyplot, "show", render_figures)
    yield rendered_figures
    pyplot.close("all")


@pytest.mark.parametrize("script", SCRIPTS)
def test_example_prints_result_shows_figures_and_writes_no_files(script, shown_figures, tmp_path, monkeypatch, capsys):
    expected_output, expected_figure_count = EXPECTED[script.stem]
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert expected_output in capsys.readouterr().out
    assert len(shown_figures) == expected_figure_count
    assert list(tmp_path.iterdir()) == []
