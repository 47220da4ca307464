"""Equilibria, bifurcation diagrams and regimes of ODE models, with proofs of completeness."""

import lazy_loader

# SymPy, Numba and SciPy are slow to import, so each name in `__init__.pyi` is loaded on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
