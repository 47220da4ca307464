"""Equilibria of a model, and their branches over one parameter."""
