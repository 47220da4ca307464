"""Plots of opinions and of influence networks."""
