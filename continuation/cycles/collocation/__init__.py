"""Discretization of a periodic orbit by orthogonal collocation, and its linear solver."""
