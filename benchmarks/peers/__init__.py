"""Drivers of the programs that the benchmarks compare dynsys with."""
