"""Floquet multipliers of a periodic orbit."""
