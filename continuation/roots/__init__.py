"""Newton's method and verified root finding."""
