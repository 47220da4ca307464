"""Translation of text to SymPy expressions, and of those to the engine's expression graph."""
