"""The `Model` class: validation, parsing and transformation of models, and their conversion to engine problems."""

from dynsys.model.model import Model

__all__ = ["Model"]
