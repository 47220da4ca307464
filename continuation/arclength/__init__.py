"""Pseudo-arclength continuation of any curve G(u) = 0."""
