"""Validation of numeric arguments."""

from numbers import Integral, Real
from typing import TypeGuard

from dynsys.support.errors import ArgumentName, InputError


def is_real_number(value: object) -> TypeGuard[Real]:
    """Return whether `value` is a real number other than a bool."""
    return isinstance(value, Real) and not isinstance(value, bool)


def validate_integer(value: object, name: str, minimum: int, maximum: int | None = None) -> int:
    """Return `value`, the argument `name`, as an int; raise `InputError` unless it is in [`minimum`, `maximum`]."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(ArgumentName(name), f" must be an integer of at least {minimum}, not {value!r}.")
    if maximum is not None and int(value) > maximum:
        raise InputError(ArgumentName(name), f" must be at most {maximum:,}, not {value}.")
    return int(value)
