"""CSV output that is safe to open in a spreadsheet."""

import os

import pandas

from dynsys.support.atomic_write import write_atomically

# A leading +, - or @ alone is harmless, and common in names such as @user.
_FORMULA_PATTERN = r"^(?=\s*(?:=|[-+@][\s\S]*[(|!]))"


def write_csv(frame: pandas.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame` to `path` atomically, with an apostrophe before text that a spreadsheet would run as a formula."""
    escaped = frame.copy(deep=False)
    for name in frame:
        if frame[name].dtype.kind == "O":
            escaped[name] = frame[name].astype("string").str.replace(_FORMULA_PATTERN, "'", regex=True)
    with write_atomically(path) as temporary_path:
        escaped.to_csv(temporary_path, index=False)
