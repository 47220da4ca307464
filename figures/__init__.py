"""Plots of results: `plot` draws any result, and `save` writes it to a file."""

from figures.explorer import explore
from figures.map_panels import animate
from figures.map_portraits import map_with_portraits
from figures.plotting import plot
from figures.saving import save

__all__ = ["animate", "explore", "map_with_portraits", "plot", "save"]
