"""All equilibria in a box, and their classification."""
