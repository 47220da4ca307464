"""Periodic orbits of a model."""
