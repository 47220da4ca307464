"""An interactive window with parameter sliders, a bifurcation diagram and a phase portrait."""

from figures.explorer.launch import explore
from figures.explorer.scene import Scene
from figures.explorer.window import Explorer

__all__ = ["Explorer", "Scene", "explore"]
