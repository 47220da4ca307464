"""The exception for invalid input, and helpers that compose its messages."""

import difflib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_ENTRY_PREFIXES = {
    "equations": "Equation for",
    "definitions": "Definition of",
    "indicators": "Indicator",
    "auxiliary": "Auxiliary",
    "initial": "Initial value of",
}


class ArgumentName(NamedTuple):
    """A part of an `InputError` message that names a Python argument or method."""

    name: str
    usage: str = ""  # Python code to show in place of `name`, as in "model.freeze('t')"
    value: str = ""  # the same example as text, which follows a flag

    def to_text(self, flags: Mapping[str, str]) -> str:
        """Return the flag that `flags` maps `name` to, or else the Python form in backticks."""
        if self.name in flags:
            return f"{flags[self.name]} {self.value}".rstrip()
        return f"`{self.usage or self.name}`"


class EntryName(NamedTuple):
    """A part of an `InputError` message that identifies an entry of a model section."""

    section: str
    name: str

    def __str__(self) -> str:
        return f"{_ENTRY_PREFIXES[self.section]} {self.name}"


class InputError(ValueError):
    """The exception for an invalid model, argument or file. Its message names the cause.

    Parameters
    ----------
    *args : str or ArgumentName
        The parts of the message, which are concatenated. To add context to a caught error,
        raise ``InputError(prefix, *error.args)``.

    Examples
    --------
    >>> import dynsys
    >>> try:
    ...     dynsys.Model({"x": "-rat*x"}, {"rate": 1})
    ... except dynsys.InputError as error:
    ...     print(error)
    Equation for x, position 2 of "-rat*x": Unknown name 'rat'. Did you mean 'rate'? ...
    """

    def __str__(self) -> str:
        return self.format_message({})

    def format_message(self, flags: Mapping[str, str]) -> str:
        """Return the message with command-line flags in place of the Python arguments that it names.

        Parameters
        ----------
        flags : mapping of str to str
            The flag for each argument name. Other arguments keep their Python form.

        Returns
        -------
        str
            The concatenated parts of the message.
        """
        return "".join(part.to_text(flags) if isinstance(part, ArgumentName) else str(part) for part in self.args)


class LocatedError(InputError):
    """An `InputError` whose message begins with the line number."""


def make_name_error(kind: str, name: object, known_names: Iterable[str]) -> InputError:
    """Return the error for an unknown `name` of a `kind` such as "state", with the closest of `known_names`."""
    names = list(known_names)
    names_by_lowercase = {candidate.lower(): candidate for candidate in names}
    matches = difflib.get_close_matches(str(name).lower(), names_by_lowercase, n=1)
    hint = f" Did you mean '{names_by_lowercase[matches[0]]}'?" if matches else ""
    listing = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return InputError(f"Unknown {kind} '{name}'.{hint} Known: {listing or 'none'}.")


def format_excerpt(text: str, position: int) -> str:
    """Return 'position N of "..."' with the part of `text` around the zero-based `position`; N counts from 1."""
    start, stop = max(position - 30, 0), position + 30
    excerpt = "..." * (start > 0) + text[start:stop] + "..." * (stop < len(text))
    return f'position {position + 1} of "{" ".join(excerpt.split())}"'
