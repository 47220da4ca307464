"""Agent-based simulation of the social feedback game on networks, and comparison with its mean field."""
