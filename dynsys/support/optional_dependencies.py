"""Import of optional dependencies."""

import importlib
from typing import Any

from dynsys.support.errors import InputError


def import_optional(module: str, purpose: str, extra: str = "text") -> Any:
    """Import `module`, or raise an `InputError` saying that `purpose` needs it and that `extra` installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs '{error.name}', which is not installed. "
            f"In the dynsys source directory, run: pip install '.[{extra}]'"
        ) from error
