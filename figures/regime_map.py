"""Regime maps (two-parameter bifurcation diagrams): regions, bifurcation curves and codimension-two points."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from dynsys.results.base import format_count
from dynsys.results.regime_map import Curve, RegimeMap, Region
from dynsys.support.errors import ArgumentName, InputError
from figures import style, text
from figures.placement import MAX_POINT_LABELS, add_point_labels

_MIN_NUMBERED_AREA, _MIN_VISIBLE_AREA = 0.002, 5e-5  # fractions of the plotted area
# The legend label and line style by curve type. Hopf curves are split by criticality.
_CURVE_STYLES: dict[str, tuple[str, dict[str, Any]]] = {
    "fold": ("fold", {"color": style.BLACK}),
    "supercritical": ("Hopf, supercritical", {"color": style.RED}),
    "subcritical": ("Hopf, subcritical", {"color": style.RED, "linestyle": style.DASHED}),
    "hopf": ("Hopf", {"color": style.RED, "linestyle": "-."}),
    "branch": ("branch point", {"color": style.BLUE}),
    "border": ("border collision", {"color": style.GREEN}),
    "threshold": ("indicator changes sign", {"color": style.BLACK, "linestyle": ":"}),
    "bounds": ("leaves the bounds", {"color": style.GRAY, "linestyle": "-."}),
}
_POINT_STYLES = {
    "cusp": ("cusp", "^"),
    "bogdanov_takens": ("Bogdanov\N{EN DASH}Takens", "s"),
    "bautin": ("Bautin", "o"),
    "zero_hopf": ("zero\N{EN DASH}Hopf", "D"),
    "double_hopf": ("double Hopf", "P"),
}

RegionKind = tuple[str, int]  # a regime's name, and the number of equilibria


class RegimeLegend:
    """A number for each `RegionKind` and a color for each regime, shared by `maps`.

    `colors` presets the colors of some regimes, by label.
    """

    def __init__(self, maps: Iterable[RegimeMap], colors: Mapping[str, str] | None = None) -> None:
        regions = [region for regime_map in maps for region in regime_map.regions]
        regions.sort(key=lambda region: (region.share < _MIN_VISIBLE_AREA, region.stable, region.label, region.count))
        visible_kinds = {(region.label, region.count) for region in regions if region.share >= _MIN_VISIBLE_AREA}
        self._visible_count = len(visible_kinds)
        self._kinds = list(dict.fromkeys((region.label, region.count) for region in regions))
        preset = dict(colors or {})
        palette = [*(color for color in style.BAND_COLORS if color not in preset.values()), *style.EXTRA_COLORS]
        names = dict.fromkeys(region.label for region in regions if region.stable and region.label not in preset)
        self._colors = preset | {name: palette[k % len(palette)] for k, name in enumerate(names)}

    def get_number(self, region: Region) -> int:
        """Return the one-based number that identifies the kind of `region`."""
        return 1 + self._kinds.index((region.label, region.count))

    def get_fill_color(self, kind: RegionKind) -> str:
        """Return the regime's color for `kind`, more saturated for regions with more equilibria."""
        rank = [other for other in self._kinds if other[0] == kind[0]].index(kind)
        return style.tint_color(self._colors.get(kind[0], style.LIGHT_GRAY), min(0.3 + 0.2 * rank, 0.8))

    def make_handles(self, width: int = 36) -> list[Artist]:
        """Return a legend handle for each kind of region large enough to see, with labels wrapped at `width`."""
        visible, handles = self._kinds[: self._visible_count], list[Artist]()
        for number, (label, count) in enumerate(visible, 1):
            entry = f"{number}: {label}"
            if sum(other == label for other, _ in visible) > 1:
                entry += f", {format_count(count, 'equilibrium', 'equilibria')}"
            handles.append(Patch(facecolor=self.get_fill_color((label, count)), label=textwrap.fill(entry, width)))
        return handles


def draw_regime_map(ax: Axes, result: RegimeMap, states: Sequence[str] | None) -> None:
    """Draw `result` with its title and legend. `states` must be None."""
    if states is not None:
        raise InputError("A regime map is drawn over its two parameters, so it takes no ", ArgumentName("states"), ".")
    regime_legend = RegimeLegend([result])
    handles = draw_parameter_plane(ax, result, regime_legend)
    text.add_title(ax, result.model, varied=result.ranges)
    text.add_legend(ax, [*regime_legend.make_handles(), *handles.values()])


def draw_parameter_plane(
    ax: Axes, result: RegimeMap, regime_legend: RegimeLegend, show_labels: bool = True
) -> dict[str, Artist]:
    """Draw the regions, curves and points of `result`; return legend handles by type of curve or unlabeled point."""
    (x_name, x_range), (y_name, y_range) = result.ranges.items()
    for region in result.regions:
        rings = (region.geometry.exterior, *region.geometry.interiors)
        outline = Path.make_compound_path(*(Path(np.array(ring.coords), closed=True) for ring in rings))
        fill = regime_legend.get_fill_color((region.label, region.count))
        ax.add_artist(PathPatch(outline, facecolor=fill, edgecolor=fill, linewidth=0.3, zorder=0))
        if region.share > _MIN_NUMBERED_AREA:
            x, y = region.point
            ax.text(
                x,
                y,
                str(regime_legend.get_number(region)),
                path_effects=[withStroke(linewidth=3, foreground=fill)],  # masks lines behind the number
                zorder=1.8,
                ha="center",
                va="center",
                fontsize="small",
                clip_on=True,
            )
    handles: dict[str, Artist] = {}
    for curve in result.curves:
        for name, rows, stable in _split_by_style(curve):
            label, line_style = _CURVE_STYLES[name]
            properties: dict[str, Any] = line_style | {"linewidth": 1.3 if stable else 0.6}
            ax.plot(curve.parameters[x_name][rows], curve.parameters[y_name][rows], **properties)
            handles[name] = style.make_handle(label=label, linewidth=1.3, **line_style)
            if not stable and curve.type in ("fold", "hopf", "branch"):
                handles["thin"] = style.make_handle(color=style.BLACK, lw=0.6, label="thin: on unstable equilibria")
    handles = {name: handles[name] for name in (*_CURVE_STYLES, "thin") if name in handles}
    ax.set(xlim=x_range, ylim=y_range)
    text.label_axes(ax, result.model.label(x_name), result.model.label(y_name))
    text.mark_if_unproven(ax, result.complete)
    return handles | _mark_special_points(ax, result, show_labels and len(result.special_points) <= MAX_POINT_LABELS)


def _split_by_style(curve: Curve) -> Iterator[tuple[str, slice, bool]]:
    """Yield (key of `_CURVE_STYLES`, rows, whether to draw thick) for each uniformly styled part of `curve`."""
    sign = np.zeros(len(curve.stable)) if curve.lyapunov is None else np.sign(curve.lyapunov)
    (changes,) = (np.diff(sign) + 4 * np.diff(curve.stable.astype(int))).nonzero()
    for first, last in pairwise([0, *(changes + 1).tolist(), len(sign)]):
        name = curve.type
        if curve.type == "hopf":
            if last - first < 3 and not sign[first]:
                continue  # a point at which the coefficient vanishes or is undefined
            name = {-1: "supercritical", 0: "hopf", 1: "subcritical"}[int(sign[first])]
        if last - first > 1:
            yield name, slice(max(first - 1, 0), last + 1), bool(curve.stable[first]) or curve.type == "threshold"


def _mark_special_points(ax: Axes, result: RegimeMap, show_labels: bool) -> dict[str, Artist]:
    """Mark the codimension-two points, and label them if `show_labels`; otherwise return legend handles by name."""
    handles: dict[str, Artist] = {}
    positions = {}
    (left, right), (bottom, top) = result.ranges.values()
    for point in result.special_points:
        (name, marker), (x, y) = _POINT_STYLES[point.type], point.parameters.values()
        (handles[name],) = ax.plot(x, y, marker=marker, label=name, **style.SPECIAL_POINT_STYLE)
        rounded = round((x - left) / (right - left), 6), round((y - bottom) / (top - bottom), 6)
        positions[name, *rounded] = x, y  # symmetric points may coincide
    if not show_labels:
        return handles
    add_point_labels(ax, ((name, xy) for (name, _, _), xy in positions.items()))
    return {}
