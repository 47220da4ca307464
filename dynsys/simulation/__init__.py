"""Time integration of one trajectory."""
