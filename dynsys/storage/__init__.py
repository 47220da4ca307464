"""Saving and loading of results, in the stable file format that docs/saved-results.md specifies."""
