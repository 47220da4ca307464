"""Typesetting of mathematics as HTML that loads no script and no font."""

import html
import itertools
import operator
import re

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath

_UNITS_PER_EM = 200  # fine enough for integer coordinates
_MARGIN = 4
_SVG_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_GREEK_PATTERN = re.compile(r"\b(alpha|beta|gamma|delta)\b")
_SYMBOL_PATTERN = re.compile(r"(?<![A-Za-z_])([NMQcghkpqr])(?:_([gh]+)|(\d{1,2}))?\b")


def render_formula(latex: str, plain_text: str) -> str:
    """Return `latex` as inline SVG outlines in the text's color, or `plain_text` if mathtext cannot parse it."""
    font = FontProperties(family="STIXGeneral", math_fontfamily="stix")
    display = latex.replace(r"\frac", r"\dfrac")
    try:
        outline = TextPath((0, 0), f"${display}$", size=_UNITS_PER_EM, prop=font, usetex=False)
    except ValueError:  # Matplotlib knows only part of LaTeX, and a setting may be any expression
        return f"<p><code>{html.escape(plain_text)}</code></p>"
    mask = np.asarray(outline.codes) != Path.CLOSEPOLY  # a filled path closes itself
    points = np.rint(np.asarray(outline.vertices)[mask]).astype(int)
    rows = zip(np.asarray(outline.codes)[mask].tolist(), points.tolist(), strict=True)
    # An SVG command applies to all the points up to the next, as each of Matplotlib's codes does.
    commands = [
        _SVG_COMMANDS[code] + " ".join(f"{x} {y}" for _, (x, y) in run)
        for code, run in itertools.groupby(rows, key=operator.itemgetter(0))
    ]
    (left, bottom), (right, top) = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    width, height = right - left, top - bottom
    return (
        f'<svg role="img" aria-label="{html.escape(plain_text)}" '
        f'viewBox="{left} {-top} {width} {height}" '
        f'style="width:{width / _UNITS_PER_EM}em;vertical-align:{bottom / _UNITS_PER_EM}em">'
        f'<path transform="scale(1,-1)" d="{"".join(commands)}"/></svg>'
    )


def render_text(text: str) -> str:
    """Return `text` as HTML, with Greek letters, subscripts, Unicode minus signs and nonbreaking equations."""
    escaped = re.sub(r"(?<![\w)])-(?=\d)", "\N{MINUS SIGN}", html.escape(text))
    marked = _SYMBOL_PATTERN.sub(r"<i>\1</i><sub>\2\3</sub>", escaped).replace("<sub></sub>", "")
    return re.sub(" ([=≈]) ", r"&nbsp;\1&nbsp;", _GREEK_PATTERN.sub(r"&\1;", marked))
