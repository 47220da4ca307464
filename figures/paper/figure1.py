"""Figure 1: three networks above their phase portraits."""

from typing import Any

import numpy as np
import pandas
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MultipleLocator

from dynsys.results.base import format_count
from dynsys.results.equilibrium import Equilibrium
from dynsys.results.portrait import Portrait
from dynsys.social_feedback.claims import classify_expression
from dynsys.social_feedback.layout import compute_layout
from dynsys.social_feedback.networks import GROUP_SIZES, TwoGroupNetwork
from figures import style, text
from figures.equilibria import classify_stability, get_marker_style, mark_states
from figures.paper import common
from figures.paper.common import CaptionedFigure
from figures.paper.study import Scenario, Study
from figures.placement import Floats
from figures.portrait import draw_phase_plane

_PANEL_LETTERS = "abc"


def draw_figure1(study: Study) -> CaptionedFigure:
    """Draw the sampled network and the phase portrait of each scenario of `study`."""
    figure = common.create_figure(5.4)
    top, bottom = figure.subplots(2, 3, sharey="row", gridspec_kw={"wspace": 0.05, "hspace": 0.04})
    by_label: dict[str, Artist] = {}
    parts: dict[str, list[pandas.DataFrame]] = {}
    for letter, scenario, network_ax, portrait_ax in zip(_PANEL_LETTERS, study.scenarios, top, bottom, strict=True):
        positions = compute_layout(scenario.network)
        _draw_network(network_ax, scenario.network, positions)
        network_ax.set_title(_format_title(letter, scenario))
        by_label |= _draw_portrait(portrait_ax, scenario.portrait)
        for name, table in _build_tables(scenario, positions).items():
            table.insert(0, "panel", letter)
            parts.setdefault(name, []).append(table)
    # The panels share this axis, but their bounds differ if the cost depends on gamma.
    y_limits = [limit for scenario in study.scenarios for limit in scenario.portrait.model.bounds["Q2"]]
    bottom[0].set_ylim(min(y_limits), max(y_limits))
    bottom[0].set_ylabel("$Q_2$ (majority)")
    handles = [*_make_group_handles(), *(by_label[label] for label in sorted(by_label, key=len, reverse=True))]
    common.add_bottom_legend(figure, handles, column_count=-(-len(handles) // 2))
    tables = {name: pandas.concat(frames, ignore_index=True) for name, frames in parts.items()}
    return CaptionedFigure(figure, _build_caption(study), tables)


def _format_title(letter: str, scenario: Scenario) -> str:
    """Return the title of panel `letter`, with the gamma and delta of `scenario`."""
    gamma, delta = (scenario.portrait.model.parameters[name] for name in ("gamma", "delta"))
    return rf"$\mathbf{{({letter})}}$  $\gamma$ = {gamma:.4g},  $\delta$ = {delta:.4g}"


def _draw_network(ax: Axes, network: TwoGroupNetwork, positions: Floats) -> None:
    """Draw `network` with its agents at `positions`, which has shape (n, 2)."""
    # Edges are colored by their number of majority endpoints. Those between the groups are drawn first.
    majority_endpoints = network.groups[network.links].sum(axis=1)
    for count, color in ((1, style.GRAY), (2, style.BLUE), (0, style.RED)):
        lines = list(positions[network.links[majority_endpoints == count]])
        ax.add_collection(LineCollection(lines, colors=style.tint_color(color, 0.4), linewidths=0.15))
    for group, state in enumerate(common.GROUP_COLORS):
        ax.plot(*positions[network.groups == group].T, zorder=3, **_get_agent_style(state))
    ax.set(xlim=(-1.04, 1.04), ylim=(-1.04, 1.04), aspect="equal")
    ax.set(xticks=[], yticks=[], frame_on=False)
    (q11, q), (_, q22) = network.probabilities
    probabilities = f"$q_{{11}}$ = {q11:.3g},  $q_{{22}}$ = {q22:.3g},  $q$ = {q:.3g}"
    ax.set_xlabel(probabilities, fontsize="small", labelpad=1)


def _get_agent_style(state: str, scale: float = 1.0) -> dict[str, Any]:
    """Return the marker properties for agents of the group whose value is `state`."""
    return {
        "linestyle": "none",
        "marker": common.GROUP_MARKERS[state],
        "markersize": scale * (3.4 if state == "Q1" else 2.8),
        "color": common.GROUP_COLORS[state],
        "markeredgecolor": "white",
        "markeredgewidth": 0.25,
    }


def _draw_portrait(ax: Axes, portrait: Portrait) -> dict[str, Artist]:
    """Draw the flow, nullclines and equilibria of `portrait`; return the equilibria's legend handles by label."""
    draw_phase_plane(ax, portrait, density=0.7)
    by_label = {}
    for point in portrait.equilibria:
        properties = _get_equilibrium_style(point)
        by_label[properties["label"]] = mark_states(ax, [point.state], portrait.axes, **properties)
    ax.set(xlim=portrait.model.bounds["Q1"], aspect="equal", xlabel="$Q_1$ (minority)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MultipleLocator(0.5))
    text.mark_if_unproven(ax, portrait.equilibria.complete)
    return by_label


def _get_equilibrium_style(point: Equilibrium) -> dict[str, Any]:
    """Return the marker properties and label of `point`; a stable one is colored by its expression pattern."""
    stability = classify_stability(point)
    properties = get_marker_style(stability) | {"label": stability, "markersize": 4.5, "markeredgewidth": 0.7}
    if point.stable:
        pattern = classify_expression(point.indicators)
        properties |= {
            "label": f"stable, {pattern.value}",
            "markerfacecolor": common.PATTERN_COLORS[pattern],
            "markersize": 7,
        }
    return properties


def _make_group_handles() -> list[Artist]:
    """Return the legend handles for both groups' agents and nullclines."""
    agents = [
        style.make_handle(label=f"{name} agent", **_get_agent_style(state, scale=1.6))
        for state, name in (("Q1", "minority"), ("Q2", "majority"))
    ]
    nullclines = [
        style.make_handle(color=color, label=rf"$\dot{{Q}}_{state[1]} = 0$")
        for state, color in common.GROUP_COLORS.items()
    ]
    return [*agents, *nullclines]


def _build_tables(scenario: Scenario, positions: Floats) -> dict[str, pandas.DataFrame]:
    """Return the portrait, vector field, agent positions and edges of `scenario`, by file name suffix."""
    portrait, network = scenario.portrait, scenario.network
    x, y = np.meshgrid(*portrait.grid)
    derivatives = {f"d{state}/dt": derivative.ravel() for state, derivative in portrait.flow.items()}
    agents = {"agent": np.arange(len(positions)), "group": network.groups + 1}
    return {
        "": portrait.to_frame(),
        "-flow": pandas.DataFrame({"Q1": x.ravel(), "Q2": y.ravel(), **derivatives}),
        "-agents": pandas.DataFrame(agents | {"x": positions[:, 0], "y": positions[:, 1]}),
        "-links": pandas.DataFrame(network.links, columns=["source", "target"]),
    }


def _build_caption(study: Study) -> str:
    """Return the caption, which lists the stable equilibria of each scenario."""
    results = [scenario.portrait.equilibria for scenario in study.scenarios]
    sentences = []
    for letter, equilibria in zip(_PANEL_LETTERS, results, strict=True):
        stable = "; ".join(classify_expression(point.indicators).value for point in equilibria if point.stable)
        sentences.append(
            f"({letter}) At {common.format_parameters(equilibria.model, 'gamma', 'delta')}: "
            f"{format_count(len(equilibria), 'equilibrium', 'equilibria')}. Stable: {stable or 'none'}."
        )
    minority, majority = GROUP_SIZES
    return (
        "Three degrees of cohesion in the minority. "
        f"Above: sampled networks of {minority} minority agents "
        f"(red) and {majority} majority agents (blue), with link probabilities q11 and q22 within "
        "the groups and q between them, laid out so that linked agents lie close. Below: the flow "
        f"and nullclines of the groups' values at "
        f"{common.format_parameters(study.model, 'beta', 'c')}. "
        f"{' '.join(sentences)} {common.describe_proof(*results)}"
    )
