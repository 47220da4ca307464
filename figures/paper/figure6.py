"""Figure 6, not in the paper: polarization of the observed interactions against that of the network's edges."""

import pandas

import dynsys
from dynsys.model import Model
from dynsys.social_feedback import BY_GROUPS
from figures import style
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Study

_STRENGTHS = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0)
_GROUP_SIZE = 150  # of each group
_ROUND_COUNT = 400
_RUN_COUNT = 6  # at each strength
_MEASURE_LABELS = {"assortativity": "assortativity", "share_within_groups": "within-group fraction"}
_BOTH_LOUD_LABEL, _SILENT_LABEL = "both groups loud", "one or both silent"
_COLORS = {_BOTH_LOUD_LABEL: style.GREEN, _SILENT_LABEL: style.VIOLET}


def draw_figure6(study: Study) -> CaptionedFigure:
    """Plot each polarization measure of the interactions against that of the edges, with one point per run."""
    runs = _run_simulations(study.model)
    figure = common.create_figure(3.5)
    for ax, (measure, title) in zip(figure.subplots(1, 2), _MEASURE_LABELS.items(), strict=True):
        for outcome, subset in runs.groupby("kind"):
            of_edges, of_interactions = subset[f"{measure}_ties"], subset[f"{measure}_interactions"]
            ax.plot(of_edges, of_interactions, "o", color=_COLORS[str(outcome)], markersize=3.5, markeredgewidth=0)
        ax.axline((0.5, 0.5), slope=1, color=style.GRAY, linewidth=0.7, zorder=1)
        ax.set(xlabel=f"{title} of the edges", ylabel=f"{title} of the interactions")
    handles = [
        style.make_handle(color=color, ls="none", marker="o", ms=4, label=label) for label, color in _COLORS.items()
    ]
    handles.append(style.make_handle(color=style.GRAY, linewidth=0.7, label="no difference"))
    common.add_bottom_legend(figure, handles, column_count=3)
    findings = [_summarize_runs(str(outcome), subset) for outcome, subset in runs.groupby("kind")]
    caption = (
        "Not in the paper: a test of its conjecture that observed interaction looks more polarized "
        f"than the underlying network. Each dot is a run of two groups of {_GROUP_SIZE} agents on a new "
        f"network, with gamma = delta from {_STRENGTHS[0]:g} to {_STRENGTHS[-1]:g}. An interaction "
        f"is an answer given in the second half of {_ROUND_COUNT} rounds. {' '.join(findings)}"
    )
    return CaptionedFigure(figure, caption, {"": runs})


def _run_simulations(model: Model) -> pandas.DataFrame:
    """Simulate two equal groups at the beta and c of `model`; return one row of polarization measures per run."""
    beta, cost = model.parameters["beta"], model.parameters["c"]
    symmetric_game = dynsys.load(BY_GROUPS).with_parameters(N1=_GROUP_SIZE, N2=_GROUP_SIZE, beta=beta, c=cost)
    games = {gamma: symmetric_game.with_parameters(gamma=gamma, delta=gamma) for gamma in _STRENGTHS}
    records = []
    for seed, strength in enumerate(_STRENGTHS * _RUN_COUNT):
        run = dynsys.simulate_agents(games[strength], rounds=_ROUND_COUNT, seed=seed)
        outcome = _BOTH_LOUD_LABEL if run.outcome == "coexistence" else _SILENT_LABEL
        measures = {
            f"{measure}_{source}": float("nan") if value is None else value
            for measure in _MEASURE_LABELS
            for source, value in getattr(run, measure)._asdict().items()
        }
        records.append({"gamma": strength, "seed": seed, "kind": outcome, **measures})
    return pandas.DataFrame(records)


def _summarize_runs(outcome: str, runs: pandas.DataFrame) -> str:
    """Return a sentence on how often the interactions are more polarized than the edges in `runs`."""
    parts = []
    for measure, title in _MEASURE_LABELS.items():
        excess = (runs[f"{measure}_interactions"] - runs[f"{measure}_ties"]).dropna()
        if len(excess):
            parts.append(
                f"a higher {title} in {(excess > 0).sum()} of {len(excess)} runs (mean difference {excess.mean():+.2f})"
            )
    return f"With {outcome}, the interactions have {' and '.join(parts) or 'ceased'}."
