"""Compiled time integration, and classification of trajectories by their limit sets."""
