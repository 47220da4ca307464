"""Figure 5, not in the paper: agent simulations compared with the mean field of Figure 1."""

from functools import partial

import pandas

import dynsys
from dynsys.agents.result import Agents
from dynsys.social_feedback import BY_GROUPS
from dynsys.support.parallel import run_tasks
from figures import text
from figures.agents import draw_time_series
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study

_GROUP_NAMES = ("minority", "majority")
_MINORITY_SIZES = (100, 1000)  # the paper's, and one with ten times the neighbors
_ROUND_COUNT, _LEARNING_RATE = 2000, 0.02


def draw_figure5(study: Study) -> CaptionedFigure:
    """Draw the groups' time series for each network size (rows) and scenario (columns)."""
    figure = common.create_figure(4.6)
    grid = figure.subplots(len(_MINORITY_SIZES), len(study.scenarios), sharex=True, sharey=True)
    runs, handle_lists, frames, findings = iter(_run_simulations(study)), [], [], []
    for row, minority_size in zip(grid, _MINORITY_SIZES, strict=True):
        deviations = []
        for ax, scenario in zip(row, study.scenarios, strict=True):
            values = scenario.portrait.model.parameters
            run = next(runs)
            handle_lists.append(draw_time_series(ax, run, range(len(_GROUP_NAMES))))
            ax.set_title(rf"$\gamma$ = {text.format_number(values['gamma'])}, {3 * minority_size} agents")
            ax.set(xlabel="round", ylabel="mean value of speaking, $Q$")
            ax.set_xticks([0, _ROUND_COUNT / 2, _ROUND_COUNT])
            ax.label_outer()
            frames.append(run.course_frame().assign(gamma=values["gamma"], agents=3 * minority_size))
            deviations.append(_format_deviation(run))
        findings.append(f"{', '.join(deviations)} with {3 * minority_size} agents")
    handles = max(handle_lists, key=len)
    for line, name in zip(handles, _GROUP_NAMES, strict=False):
        line.set_label(name)
    common.add_bottom_legend(figure, handles, column_count=4)
    caption = (
        "Not in the paper: agents learn on a random network of each kind in Figure 1, from Q = 0 "
        f"at alpha = {_LEARNING_RATE}. Below, they have ten times as many neighbors. The horizontal "
        "lines are the stable equilibria of each network's own mean field. At the end, the "
        f"farther group is this far from the nearest one: {'; '.join(findings)}. Only speakers "
        "learn, so a silenced group converges slowly."
    )
    return CaptionedFigure(figure, caption, {"": pandas.concat(frames)})


def _run_simulations(study: Study) -> list[Agents]:
    """Simulate every network size and scenario in parallel; return the runs in the panels' row-major order."""
    games = [
        dynsys.load(BY_GROUPS).with_parameters(N1=n, N2=2 * n, **scenario.portrait.model.parameters)
        for n in _MINORITY_SIZES
        for scenario in study.scenarios
    ]
    simulate = partial(dynsys.simulate_agents, rounds=_ROUND_COUNT, learning_rate=_LEARNING_RATE)
    return run_tasks(lambda game, stop_event: simulate(game), games, "Agents", workers=None)


def _format_deviation(run: Agents) -> str:
    """Format the maximum-norm distance from the final values of `run` to the nearest stable equilibrium."""
    nearest = run.nearest_equilibrium
    if nearest is None:
        return "none"
    return f"{abs(run.course.value[-1] - list(nearest.state.values())).max():.2f}"
