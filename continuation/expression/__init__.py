"""Expression graphs, automatic differentiation, bytecode and its floating-point interpreters."""
