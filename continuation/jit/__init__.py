"""Numba decorators, compiler extensions, and array and SIMD primitives."""
