"""Opening of data files that may be compressed."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from dynsys.support.errors import InputError, LocatedError


@contextmanager
def open_data_file(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` as a binary stream, decompressed according to its suffix.

    Read errors and InputErrors inside the block are raised as InputErrors that name the file.
    """
    openers: dict[str, Callable[..., Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _open_zip_member,
    }
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):  # the callers read the file more than once
            raise InputError("it is a pipe or a device. Save the data to a file first.")
        with openers.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with that encoding.") from None
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None
    except InputError as error:
        raise InputError(f"{path}{',' if isinstance(error, LocatedError) else ':'} ", *error.args) from None


def _open_zip_member(path: Path, mode: str) -> IO[bytes]:
    """Open the only file in the ZIP archive `path`. `mode` is ignored; it matches the other openers' signature."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"the archive must contain one file, but contains {len(names)}.")
        return archive.open(names[0])
