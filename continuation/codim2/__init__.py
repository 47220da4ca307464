"""Bifurcation curves over two parameters, and their codimension-two points."""
