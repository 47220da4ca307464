"""Rendering of figures to reproducible PDF, PNG and SVG bytes."""

import io
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from dynsys.support.atomic_write import write_atomically
from dynsys.support.errors import InputError

# The date is omitted from the metadata, so that the same figure gives the same bytes.
_FORMAT_METADATA: dict[str, dict[str, Any] | None] = {"pdf": {"CreationDate": None}, "png": None, "svg": {"Date": None}}
_TRUETYPE_FONT_TYPE = 42  # journals reject Matplotlib's default, Type 3 fonts
_DOTS_PER_INCH = 300


def get_image_format(path: str | os.PathLike[str]) -> str:
    """Return "pdf", "png" or "svg" from the suffix of `path`; raise `InputError` for any other suffix."""
    image_format = Path(path).suffix.lower().removeprefix(".")
    if image_format not in _FORMAT_METADATA:
        suffixes = ", ".join(f".{name}" for name in _FORMAT_METADATA)
        raise InputError(f"Cannot save a figure as '{path}': the name must end in one of {suffixes}.")
    return image_format


def render_figure(figure: Figure, target: Any, image_format: str) -> None:
    """Write `figure` in `image_format` to `target`, a path or a binary stream."""
    with matplotlib.rc_context({"pdf.fonttype": _TRUETYPE_FONT_TYPE, "svg.hashsalt": "dynsys"}):
        figure.savefig(target, format=image_format, dpi=_DOTS_PER_INCH, metadata=_FORMAT_METADATA[image_format])


def render_pdf_and_png(figure: Figure, stem: str) -> dict[str, bytes]:
    """Return the PDF and PNG bytes of `figure` by file name, and disable its layout engine."""
    files = {}
    for image_format in ("pdf", "png"):
        render_figure(figure, stream := io.BytesIO(), image_format)
        files[f"{stem}.{image_format}"] = stream.getvalue()
        figure.set_layout_engine(None)
    return files


def write_files_atomically(contents: Mapping[Path, bytes]) -> list[Path]:
    """Write `contents` and return its paths. No file is replaced until all have been written."""
    with ExitStack() as stack:
        for path, data in contents.items():
            stack.enter_context(write_atomically(path)).write_bytes(data)
    return list(contents)
