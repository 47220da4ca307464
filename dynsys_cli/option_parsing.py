"""Parsing of option texts into values."""

import math
import re

import dynsys
from dynsys.support.errors import InputError

OptionTexts = list[str] | None  # one text for each use of a repeatable option

RANGE_METAVAR = "NAME=LOW:HIGH"
STATE_METAVAR = "NAME=VALUE,..."
VALUES_METAVAR = "NAME=VALUE,VALUE,..."
_MAX_VALUES = 10_000
_NAME_PATTERN = r"(?<![\w.])[^\W\d]\w*"  # but not the exponent of 1e5


class OptionParser:
    """A parser of option texts, in which names are case-insensitive if those of `model` are, as in XPPAUT files."""

    def __init__(self, model: "dynsys.Model | None" = None) -> None:
        names = ("t", *model.states, *model.parameters) if model and model.ignores_case else ()
        self._canonical_names = {name.lower(): name for name in names}

    def parse_names(self, text: str | None) -> list[str] | None:
        """Split the comma-separated names in `text`; return None if the option is absent."""
        return None if text is None else [name.strip() for name in self._normalize_case(text).split(",")]

    def parse_settings(self, texts: OptionTexts) -> dict[str, float | str]:
        """Parse the NAME=VALUE texts of `--set` into numbers or expression strings, by name."""
        settings: dict[str, float | str] = {}
        for name, value in self._parse_assignments("--set", "NAME=VALUE", texts).items():
            try:
                settings[name] = float(value)
            except ValueError:
                settings[name] = value  # an expression, which the model parses
        return settings

    def parse_bounds(self, texts: OptionTexts) -> dict[str, list[str]]:
        """Parse the STATE=LOW:HIGH texts of `--bounds` into pairs of expression strings, by state."""
        parts = [part for text in texts or () for part in re.split(r",(?=\s*\w+\s*=)", text)]
        return self._parse_pairs("--bounds", parts)

    def parse_frozen_states(self, texts: OptionTexts) -> tuple[list[str], dict[str, str]]:
        """Parse `--freeze` into (states to fix at their initial values, expression strings for the other states)."""
        parts = [part for text in texts or () for part in self.parse_names(text) or ()]
        values = self._parse_assignments("--freeze", "STATE[=VALUE]", [part for part in parts if "=" in part])
        return [part for part in parts if "=" not in part], values

    def parse_state(
        self, texts: OptionTexts, option: str = "--start", metavar: str = STATE_METAVAR
    ) -> dict[str, float]:
        """Parse the NAME=VALUE,... assignments of all `texts` into a single state."""
        parts = [part for text in texts or () for part in text.split(",")]
        values = self._parse_assignments(option, metavar, parts)
        return {name: _parse_number(f"{option} {name}", value) for name, value in values.items()}

    def parse_states(self, texts: OptionTexts, option: str = "--start") -> list[dict[str, float]]:
        """Parse each of `texts` into a separate state."""
        return [self.parse_state([text], option) for text in texts or ()]

    def parse_ranges(self, texts: OptionTexts, option: str = "--vary") -> dict[str, tuple[float, float]]:
        """Parse NAME=LOW:HIGH texts into (low, high) numbers, by name."""
        return {
            name: (_parse_number(f"{option} {name}", low), _parse_number(f"{option} {name}", high))
            for name, (low, high) in self._parse_pairs(option, texts).items()
        }

    def parse_series(self, text: str) -> dict[str, list[float]]:
        """Parse the NAME=VALUE,... or NAME=LOW:HIGH:COUNT text of `--each` into {name: values}."""
        ((name, value_text),) = self._parse_assignments("--each", VALUES_METAVAR, [text]).items()
        if value_text.count(":") != 2:
            return {name: [_parse_number(f"--each {name}", value) for value in value_text.split(",")]}
        low, high, count = (_parse_number(f"--each {name}", value) for value in value_text.split(":"))
        if not count.is_integer() or not 2 <= count <= _MAX_VALUES:
            raise InputError(f"--each {name} needs an integer COUNT from 2 to {_MAX_VALUES:,}, not {count:g}.")
        return {name: [low + (high - low) * k / (count - 1) for k in range(int(count))]}

    def parse_agent_parameter(self, text: str | None, option: str) -> float | dict[str, float] | str | None:
        """Parse `text` into a number, a number per group or a column name; return None if the option is absent."""
        if text is not None and "=" in text:
            return self.parse_state([text], option, "GROUP=NUMBER,...")
        if text is None or any(character.isalpha() for character in text.lower().replace("e", "")):
            return text
        return _parse_number(option, text)

    def _parse_pairs(self, option: str, texts: OptionTexts) -> dict[str, list[str]]:
        """Split NAME=LOW:HIGH texts into [low, high] strings, by name."""
        values = self._parse_assignments(option, RANGE_METAVAR, texts)
        for name, value in values.items():
            if value.count(":") != 1:
                raise InputError(f"{option} takes {RANGE_METAVAR}, not '{name}={value}'.")
        return {name: value.split(":") for name, value in values.items()}

    def _parse_assignments(self, option: str, metavar: str, texts: OptionTexts) -> dict[str, str]:
        """Split NAME=VALUE texts into value strings by name. `option` and `metavar` appear in error messages."""
        values: dict[str, str] = {}
        for text in texts or ():
            name, _, value = map(str.strip, self._normalize_case(text).partition("="))
            if not (name and value):
                raise InputError(f"{option} takes {metavar}, not '{text}'.")
            if name in values:
                raise InputError(f"{option} gives '{name}' twice.")
            values[name] = value
        return values

    def _normalize_case(self, text: str) -> str:
        """Replace each name in `text` with the model's spelling, if the model ignores case."""
        return re.sub(_NAME_PATTERN, lambda name: self._canonical_names.get(name[0].lower(), name[0]), text)


def parse_fraction(text: str | None, option: str) -> float | None:
    """Parse `text`, a decimal or a ratio such as 6/7; return None if the option is absent."""
    if text is None:
        return None
    numerator, _, denominator = text.partition("/")
    try:
        return float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{option} takes a fraction such as 0.5 or 6/7, not '{text}'.") from None


def _parse_number(description: str, text: str) -> float:
    """Parse `text` as a finite number, or raise an `InputError` that begins with `description`."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{description} needs a finite number, not '{text}'.")
    return number
