"""Branches of equilibria over one parameter, and their bifurcations."""
