"""Continuation of periodic orbits by orthogonal collocation. Its kernels are compiled on first use."""
