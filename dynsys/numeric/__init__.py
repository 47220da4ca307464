"""Conversion between a model's named states and arrays, and evaluation on those arrays."""
