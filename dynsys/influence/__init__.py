"""Opinions measured from posts, and the influence network that explains their changes."""
