"""Readers of model files, chosen by suffix, and the built-in models."""
