"""Atomic file writes: a failure leaves no partial file and raises one `InputError`."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dynsys.support.errors import InputError


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, and rename it to `path` if the block succeeds.

    Missing parent directories are created, and an existing file keeps its permissions.
    """
    with _translate_os_errors(path):
        target = Path(os.path.realpath(path))  # write through a symbolic link instead of replacing it
        if target.is_dir():
            raise IsADirectoryError("it is a directory")
        if target.exists() and not target.is_file():
            raise OSError("it is not a regular file")
        if target.exists() and not os.access(target, os.W_OK):  # renaming would ignore this
            raise PermissionError("the file is read-only")
        _find_existing_directory(target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
        temporary.touch(exist_ok=False)  # respects the umask, whereas `mkstemp` sets mode 0600
        try:
            yield temporary
            with suppress(FileNotFoundError):
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def check_writable(directory: str | os.PathLike[str]) -> None:
    """Raise `InputError` unless files can be created in `directory`, which need not exist and is not created."""
    with _translate_os_errors(directory):
        tempfile.TemporaryFile(dir=_find_existing_directory(Path(directory))).close()


def _find_existing_directory(directory: Path) -> Path:
    """Return `directory` or its nearest existing ancestor; raise NotADirectoryError if that is a file."""
    nearest = next(path for path in (directory, *directory.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise NotADirectoryError(f"'{nearest}' is not a directory")
    return nearest


@contextmanager
def _translate_os_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Convert an `OSError` in the block to an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to '{path}': {error.strerror or error}.") from error
