"""Reading of model files. `READERS` selects the format by suffix."""

import io
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dynsys.model import Model
from dynsys.model.sections import SECTIONS
from dynsys.social_feedback.opinion_game import build_game
from dynsys.support.errors import InputError, make_name_error

MAX_FILE_SIZE = 50_000_000  # bytes


def _read_toml(content: bytes, path: Path) -> Model:
    """Return the model, or the game if it has [groups] and no [equations], in a TOML file."""
    sections = _parse_toml(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read())
    is_game = "groups" in sections and "equations" not in sections
    return (build_game if is_game else _build_model)(sections, path.stem)


def _read_xpp(content: bytes, path: Path) -> Model:
    """Return the model in an XPPAUT file."""
    from dynsys.formats.xpp.translation import translate_model  # deferred to shorten start-up

    # Old files have comments in other encodings. In a formula, such a byte is rejected.
    return translate_model(content.decode("utf-8-sig", "replace"), path)


# By lowercase suffix. A file with any other suffix is read as TOML.
READERS: dict[str, Callable[[bytes, Path], Model]] = {".toml": _read_toml, ".ode": _read_xpp}


def read_model(path: Path) -> Model:
    """Read the model in the file `path`, and name it after the file. Every InputError names `path`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
        if len(content) > MAX_FILE_SIZE:
            raise InputError(f"The file is larger than {MAX_FILE_SIZE:,} bytes.")
        return READERS.get(path.suffix.lower(), _read_toml)(content, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except InputError as error:
        raise InputError(f"{path}: ", *error.args) from None


def _parse_toml(text: str) -> dict[str, Any]:
    """Parse `text` as TOML. Raise InputError, with hints on quoting, if it is invalid."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("The lists or tables are nested too deeply.") from None
    except ValueError as error:  # also for an integer with thousands of digits
        hint = " The file has no-break spaces: replace them with ordinary ones." if "\N{NO-BREAK SPACE}" in text else ""
        raise InputError(
            f"This is not valid TOML: {error}. Put expressions and non-ASCII names in quotes, "
            f"and labels with backslashes in single quotes.{hint}"
        ) from None


def _build_model(sections: dict[str, Any], name: str) -> Model:
    """Return the model `name` from the parsed `sections`, after checking their titles, types and labels."""
    for title, section in sections.items():
        if not isinstance(section, SECTIONS[title].toml_type if title in SECTIONS else dict):
            raise InputError(f"'{title}' must be inside a section, such as [equations].")
        if title not in SECTIONS:
            raise make_name_error("section", title, SECTIONS)
    if "equations" not in sections:
        raise InputError("The section [equations] is missing.")
    for key, label in sections.get("labels", {}).items():
        # Between double quotes, TOML reads the \b of \beta as a backspace.
        if isinstance(label, str) and not set(label).isdisjoint("\b\t\f\r"):
            raise InputError(f"The label of {key} has a backslash, so put it in single quotes.")
    return Model(**sections, name=name)
