"""Boxes, arrows and agents for schematic drawings, placed in inches."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from figures import style

Point = tuple[float, float]


class Schematic:
    """A figure of `width` by `height` inches whose data coordinates are inches from the lower left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height))
        self.ax = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        self.ax.set_axis_off()

    def add_text(self, center: Point, text: str, **properties: Any) -> None:
        """Write `text` at `center`. `properties` override the default text properties."""
        self.ax.text(*center, text, ha="center", va="center", color=style.BLACK).set(**properties)

    def add_box(self, center: Point, size: Point, fill: str = "white", edge_color: str = style.GRAY) -> None:
        """Draw a rounded rectangle of `size` (width, height) at `center`."""
        corner = (center[0] - size[0] / 2, center[1] - size[1] / 2)
        box_style = "round,pad=0,rounding_size=0.06"
        self.ax.add_patch(FancyBboxPatch(corner, *size, box_style, fc=fill, ec=edge_color, linewidth=0.6))

    def add_circle(self, center: Point, radius: float, fill: str, edge_color: str) -> None:
        """Draw a circle of `radius` at `center`."""
        self.ax.add_patch(Circle(center, radius, fc=fill, ec=edge_color, linewidth=0.9, zorder=2))

    def add_arrow(self, start: Point, end: Point, curvature: float = 0.0, **properties: Any) -> None:
        """Draw an arrow from `start` to `end`, bent by `curvature`. `properties` override the default style."""
        arrow = FancyArrowPatch(start, end, arrowstyle="-|>", connectionstyle=f"arc3,rad={curvature}")
        arrow.set(color=style.BLACK, linewidth=0.8, mutation_scale=8)
        arrow.set(**properties)
        self.ax.add_patch(arrow)

    def add_agent(self, center: Point, color: str, is_loud: bool, size: float = 0.1) -> None:
        """Draw a person icon: filled and with rays if `is_loud`, and otherwise in outline."""
        x, y = center
        fill = color if is_loud else "white"
        corner, box_style = (x - 0.8 * size, y - 1.2 * size), f"round,pad=0,rounding_size={0.45 * size}"
        body = FancyBboxPatch(corner, 1.6 * size, 1.1 * size, box_style, fc=fill, ec=color, lw=0.9)
        self.ax.add_patch(body)
        self.add_circle((x, y + 0.55 * size), 0.5 * size, fill, color)
        for dx, dy in ((-0.7, 0.7), (0, 1), (0.7, 0.7)) if is_loud else ():
            radii = (0.8 * size, 1.2 * size)
            rays = [x + dx * r for r in radii], [y + 0.55 * size + dy * r for r in radii]
            self.ax.plot(*rays, color=color, linewidth=0.8)
