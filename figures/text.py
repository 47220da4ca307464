"""Titles, labels and legends. A model's names and labels are data, and cannot make drawing fail."""

import functools
import textwrap
from collections.abc import Collection, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.mathtext import MathTextParser

from dynsys.model import Model
from figures import style

_MAX_TITLE_PARAMETERS = 8
_MAX_LEGEND_ENTRIES = 28  # more would leave no space for the axes
UNPROVEN_LABEL = "not proven complete"


@functools.lru_cache(maxsize=1024)
def escape_invalid_math(text: str) -> str:
    """Return `text`, with its dollar signs escaped if it is not valid mathtext."""
    if "$" in text:
        try:
            for line in text.split("\n"):
                MathTextParser("path").parse(line)
        except (ValueError, RecursionError):
            return text.replace(r"\$", "$").replace("$", r"\$")
    return text


def format_number(value: float, digits: int = 4) -> str:
    """Format `value` to `digits` significant digits, with a Unicode minus sign and no negative zero."""
    return f"{value + 0.0:.{digits}g}".replace("-", "\N{MINUS SIGN}")


def label_axes(ax: Axes, x_label: str, y_label: str) -> None:
    """Set the axis labels, which may contain mathtext."""
    ax.set_xlabel(escape_invalid_math(x_label), usetex=False)
    ax.set_ylabel(escape_invalid_math(y_label), usetex=False)


def add_title(ax: Axes, model: Model, varied: Collection[str] = (), note: str = "") -> None:
    """Set the title to the name of `model`, `note`, and the values of the parameters that are not in `varied`."""
    assignments = [
        f"{name}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{model.ties.get(name, format_number(value))}"
        for name, value in model.parameters.items()
        if name not in varied
    ]
    if len(assignments) > _MAX_TITLE_PARAMETERS:
        assignments[_MAX_TITLE_PARAMETERS:] = ["..."]
    title = model.name + (f" ({note})" if note else "") + (": " if assignments else "")
    wrapped = textwrap.fill(title + ", ".join(assignments), 70)
    ax.set_title(wrapped, fontsize="medium", usetex=False, parse_math=False)


def mark_if_unproven(ax: Axes, complete: bool) -> None:
    """Add the "not proven complete" badge to `ax` unless `complete` is true."""
    if not complete:
        ax.annotate(
            UNPROVEN_LABEL,
            (1, 0),
            xytext=(-6, 6),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="right",
            color=style.RED,
            fontsize="small",
            fontweight="bold",
            bbox={"facecolor": "white", "edgecolor": style.RED, "boxstyle": "round"},
            zorder=1.5,  # under the data, so that it hides none
            usetex=False,
        )


def add_empty_message(ax: Axes, message: str) -> None:
    """Write `message`, which says why there are no data, near the center of `ax`."""
    ax.text(0.5, 0.6, message, transform=ax.transAxes, ha="center", color=style.GRAY, usetex=False)


def truncate_handles(handles: Sequence[Artist], max_count: int) -> list[Artist]:
    """Return at most `max_count` of `handles`; if some are omitted, the last entry gives their number."""
    if len(handles) <= max_count:
        return list(handles)
    remainder = style.make_handle(linestyle="none", label=f"and {len(handles) - max_count + 1} more")
    return [*handles[: max_count - 1], remainder]


def add_legend(ax: Axes, handles: Sequence[Artist]) -> None:
    """Add a legend of `handles`, if any: beside `ax` if the figure has a layout engine, and otherwise inside."""
    if not handles:
        return
    handles = truncate_handles(handles, _MAX_LEGEND_ENTRIES)
    labels = [escape_invalid_math(str(handle.get_label())) for handle in handles]
    figure = ax.get_figure(root=True)
    is_outside = figure is not None and figure.get_layout_engine() is not None
    legend = ax.legend(
        handles,
        labels,
        loc="upper left" if is_outside else "best",
        bbox_to_anchor=(1.01, 1) if is_outside else None,
        frameon=not is_outside,
        fontsize="small" if len(labels) <= 14 else "x-small" if len(labels) <= 20 else "xx-small",
    )
    for entry in legend.get_texts():
        entry.set_usetex(False)
