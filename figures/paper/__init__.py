"""Reproduction of the social feedback paper: its figures, their data, and a page that checks its claims."""

from figures.paper.writing import write_paper

__all__ = ["write_paper"]
