"""Benchmark dynsys against baseline programs; run with `make bench`."""
