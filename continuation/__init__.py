"""The numerical engine, compiled with Numba. Its inputs and outputs are arrays."""
