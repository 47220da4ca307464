"""One- and two-parameter bifurcation diagrams."""
