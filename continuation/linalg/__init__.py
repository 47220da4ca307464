"""LU factorization, eigenvalue routines and the stability criterion."""
