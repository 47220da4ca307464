"""Basins of attraction, critical perturbations, tipping points and hysteresis."""
