"""Errors, argument validation, progress, parallel execution and atomic file writes."""
