"""Reading and writing data tables."""
