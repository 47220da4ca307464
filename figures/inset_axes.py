"""An inset for fractions at the bottom of a diagram."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from figures import text


def add_bottom_inset(ax: Axes, y_label: str) -> Axes:
    """Return new axes in the lower part of `ax`, whose data and `y_label` move up. The layout does not change."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - (high - low) * 0.6, high)
    ax.set_ylabel(y_label, y=0.69)
    inset = ax.inset_axes((0, 0, 1, 0.36), sharex=ax)
    inset.tick_params(bottom=False, labelbottom=False)
    return inset


def add_inset_legend(inset: Axes, handles: Sequence[Artist]) -> None:
    """Add a legend of `handles` below `inset`."""
    labels = [text.escape_invalid_math(str(handle.get_label())) for handle in handles]
    inset.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.6,
        ncols=min(len(handles), 4),
        frameon=False,
        fontsize="small",
    )
