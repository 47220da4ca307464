"""One self-contained web page with the claims, the figures and the derivation."""

import base64
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import NamedTuple

from dynsys.model.derivation import DerivationStep
from dynsys.social_feedback.claims import Claim
from figures.influence.paper import SUBDIRECTORY as INFLUENCE_SUBDIRECTORY
from figures.paper.common import format_parameters
from figures.paper.study import Study
from figures.paper.typeset import render_formula, render_text

SUBDIRECTORY = "social-feedback"  # for the figures, relative to the page
_CLAIM_STATUSES = {True: ("yes", "holds"), False: ("no", "does not hold"), None: ("open", "not proven")}
_INFLUENCE_FILES = {
    "Figure 1: a user's influencers, and their opinions over time": ("figure1.png", "figure1.pdf"),
    "Figure 2: posts per window": ("figure2.png", "figure2.pdf"),
    "Figure 3: five windows, in two principal components": ("figure3.png", "figure3.pdf"),
    "Table I: the fit by the paper's method": ("table1.png", "table1.pdf"),
    "Not in the paper: the weight matrix": ("weights.png", "weights.pdf", "weights.csv"),
    "The reports of both methods": ("report.txt",),
    "The simulated data": ("simulated-opinions.csv", "simulated-follows.csv"),
}


class PageFigure(NamedTuple):
    """A figure for the page: its caption, its PNG bytes and the names of the files to link."""

    caption: str
    png: bytes
    files: Sequence[str]


def render_page(study: Study, figures: Sequence[PageFigure]) -> str:
    """Return the HTML page with the claims and derivation of `study`, and with `figures` embedded."""
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    statuses = [claim.is_confirmed for claim in study.claims]
    unproven = f", and {statuses.count(None)} could not be proven" if None in statuses else ""
    return Template(template).substitute(
        settings=render_text(format_parameters(study.model, "delta", "beta", "c")),
        score=f"{statuses.count(True)} of {len(statuses)} claims hold{unproven}",
        claims="\n".join(map(_render_claim, study.claims)),
        figures="\n".join(_render_figure(number, figure) for number, figure in enumerate(figures, 1)),
        derivation="\n".join(map(_render_step, study.model.derivation)),
        influence="\n".join(
            f"<tr><td>{title}</td><td>{_render_links(INFLUENCE_SUBDIRECTORY, files)}</td></tr>"
            for title, files in _INFLUENCE_FILES.items()
        ),
    )


def _render_links(directory: str, files: Sequence[str]) -> str:
    """Return HTML links to `files` in `directory`."""
    return " · ".join(f'<a href="{directory}/{name}">{name}</a>' for name in files)


def _render_claim(claim: Claim) -> str:
    """Return the HTML table row of `claim`."""
    css_class, status = _CLAIM_STATUSES[claim.is_confirmed]
    return (
        f"<tr><td>{render_text(claim.statement)}<small>Criterion: {render_text(claim.criterion)}</small></td>"
        f"<td>{render_text(claim.published)}</td><td>{render_text(claim.computed)}</td>"
        f'<td><span class="status {css_class}">{status}</span></td></tr>'
    )


def _render_figure(number: int, figure: PageFigure) -> str:
    """Return the HTML element of `figure`, with its caption and links."""
    image = base64.b64encode(figure.png).decode()
    return (
        f'<figure><img alt="Figure {number}" src="data:image/png;base64,{image}">'
        f"<figcaption><b>Figure {number}.</b> {render_text(figure.caption)}"
        f"<small>{_render_links(SUBDIRECTORY, figure.files)}</small></figcaption></figure>"
    )


def _render_step(step: DerivationStep) -> str:
    """Return the HTML list item of the derivation step `step`."""
    formulas = "".join(map(render_formula, step.latex(), step.text()))
    return (
        f'<li><h3>{render_text(step.title)}</h3><p>{render_text(step.note)}</p><div class="math">{formulas}</div></li>'
    )
