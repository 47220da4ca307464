"""The result file: a zip archive of a JSON description, the bytes of all arrays, and their checksum."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dynsys.storage import kinds
from dynsys.storage.decoding import ResultDecoder
from dynsys.storage.encoding import ResultEncoder
from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import ArgumentName, InputError

FORMAT, VERSION = "dynsys result", 1
DESCRIPTION_FILE, ARRAYS_FILE, CHECKSUM_FILE = "result.json", "arrays.bin", "sha256.txt"

# Files are written uncompressed but may have been recompressed. These limits allow that and reject a zip bomb.
_MAX_EXPANSION_RATIO, _MIN_SIZE_LIMIT = 20, 100_000_000
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def save_result(result: object, path: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Path:
    """Write `result` and the JSON data `settings` to `path` atomically, and return the path."""
    encoder = ResultEncoder()
    description = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"dynsys {version('dynsys')}",
        "settings": dict(settings or {}),
        "result": encoder.encode_value(result),
        "records": encoder.records,
    }
    try:
        text = json.dumps(description, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise InputError(ArgumentName("settings"), f" must be JSON data: {error}.") from None
    digest = hashlib.sha256()
    with write_atomically(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, chunks in ((DESCRIPTION_FILE, [text]), (ARRAYS_FILE, encoder.chunks)):
            # A bare ZipInfo has a fixed date, so that the same result gives the same bytes.
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    digest.update(chunk)
        archive.writestr(zipfile.ZipInfo(CHECKSUM_FILE), digest.hexdigest())
    return Path(path)


def load_result(path: str | os.PathLike[str]) -> Any:
    """Read a result from a file that its `save` method wrote.

    The file contains only data; nothing in it is executed.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    Result
        A result of the class that was saved, with the same numbers.

    Raises
    ------
    InputError
        If the file cannot be read, is not a saved result, is damaged, or needs a later release of dynsys.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "x - x^3"}, bounds={"x": (-2, 2)})
    >>> path = dynsys.find_equilibria(model).save("equilibria.dynsys")
    >>> [round(point.state["x"], 6) for point in dynsys.load_result(path)]
    [-1.0, 0.0, 1.0]
    """
    with _open_archive(path) as (description, arrays):
        result = ResultDecoder(description["records"], arrays).decode_value(description["result"])
        if kinds.get_kind(result) not in kinds.RESULT_KINDS:
            raise ValueError("it contains no result")
        return result


def saved_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the settings that were saved with a result, such as a command and its options.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    dict
        The `settings` that were passed to `save`, or an empty dictionary if there were none.

    Raises
    ------
    InputError
        If the file cannot be read, is not a saved result, is damaged, or has a later version of the format.

    Examples
    --------
    >>> import dynsys
    >>> trajectory = dynsys.simulate(dynsys.Model({"x": "-x"}), {"x": 1}, duration=1)
    >>> path = trajectory.save("decay.dynsys", settings={"note": "first run"})
    >>> dynsys.saved_settings(path)
    {'note': 'first run'}
    """
    with _open_archive(path) as (description, _):
        return dict(description["settings"])


@contextmanager
def _open_archive(path: str | os.PathLike[str]) -> Iterator[tuple[Any, bytes]]:
    """Yield the description and the array bytes of the file at `path`.

    Any error that a bad file causes, here or in the `with` block, is raised as an InputError that names `path`.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a saved result, not {path!r}.")
    try:
        with Path(path).open("rb") as file:
            if file.read(2) != b"PK":
                save = ArgumentName("save", "result.save(path)")
                raise InputError("It is not a saved result. Write one with ", save, ".")
            with zipfile.ZipFile(file) as archive:
                content = _read_archive(archive, os.fstat(file.fileno()).st_size)
        yield content
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: ", *error.args) from None
    except kinds.UnknownContentError as error:
        raise InputError(
            f"Cannot read {path}: it contains {error}, which is unknown to this release. Upgrade dynsys."
        ) from None
    except _CORRUPTION_ERRORS as error:
        raise InputError(f"Cannot read {path}: it is damaged ({str(error)[:200]}).") from None


def _read_archive(archive: zipfile.ZipFile, file_size: int) -> tuple[Any, bytes]:
    """Return the parsed description and the array bytes, after checking the size, format, version and checksum."""
    if DESCRIPTION_FILE not in archive.namelist():
        raise InputError(f"It is not a saved result: the archive has no {DESCRIPTION_FILE}.")
    expanded_size = sum(member.file_size for member in archive.infolist())
    if expanded_size > max(_MAX_EXPANSION_RATIO * file_size, _MIN_SIZE_LIMIT):
        raise InputError(f"It expands to {expanded_size:,} bytes. Recreate the archive without compression.")

    def read_member(name: str) -> bytes:
        with archive.open(name) as stream:  # decompress no more than the declared size
            return stream.read(archive.getinfo(name).file_size)

    text = read_member(DESCRIPTION_FILE)
    description = json.loads(text)
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise InputError(f"It is not a saved result: {DESCRIPTION_FILE} has another format.")
    if description["version"] > VERSION:
        raise InputError(
            f"It has version {description['version']} of the format, and this release reads up to "
            f"version {VERSION}. Upgrade dynsys."
        )
    arrays, digest = read_member(ARRAYS_FILE), hashlib.sha256(text)
    digest.update(arrays)
    if read_member(CHECKSUM_FILE).strip() != digest.hexdigest().encode():
        raise ValueError("its content has changed since it was saved")
    return description, arrays
