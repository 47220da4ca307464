"""The entry point that computes, draws and writes both papers' figures."""

import logging
from collections.abc import Mapping
from pathlib import Path

from dynsys.support.atomic_write import check_writable
from figures.influence import paper as influence
from figures.paper.common import FONT_SIZE, CaptionedFigure
from figures.paper.figure1 import draw_figure1
from figures.paper.figure2 import draw_figure2
from figures.paper.figure3 import draw_figure3
from figures.paper.figure4 import draw_figure4
from figures.paper.figure5 import draw_figure5
from figures.paper.figure6 import draw_figure6
from figures.paper.figure_basins import draw_basins_figure
from figures.paper.figure_maps import draw_costs_figure, draw_plane_figure
from figures.paper.page import SUBDIRECTORY, PageFigure, render_page
from figures.paper.study import run_study
from figures.rendering import render_pdf_and_png, write_files_atomically
from figures.style import use_print_style

logger = logging.getLogger(__name__)

FIGURES = (
    draw_figure1,
    draw_figure2,
    draw_figure3,
    draw_figure4,
    draw_figure5,
    draw_figure6,
    draw_basins_figure,
    draw_plane_figure,
    draw_costs_figure,
)


def write_paper(out: Path, settings: Mapping[str, float | str]) -> list[Path]:
    """Write both papers' figures and data, and a web page that checks the social feedback paper's claims.

    Parameters
    ----------
    out : pathlib.Path
        The output directory. It receives ``index.html`` and the subdirectories ``social-feedback`` and ``influence``.
    settings : mapping of str to float or str
        Values or expressions that replace parameters of the social feedback model. An empty mapping keeps the defaults.

    Returns
    -------
    list of pathlib.Path
        The paths of the files, with ``index.html`` last.

    Raises
    ------
    InputError
        If `settings` has an unknown name or an invalid value, or if a file cannot be written. No file is replaced
        until all have been written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from figures.paper import write_paper
    >>> paths = write_paper(Path("out/paper"), {"c": 0.1})  # doctest: +SKIP
    """
    out = Path(out)
    for directory in (out, out / SUBDIRECTORY, out / influence.SUBDIRECTORY):
        check_writable(directory)
    study = run_study(settings)
    contents: dict[Path, bytes] = {}
    page_figures = []
    with use_print_style(FONT_SIZE):
        for number, draw in enumerate(FIGURES, 1):
            logger.info("Drawing Figure %d", number)
            figure = draw(study)
            files = _render_files(f"figure{number}", figure)
            contents |= {out / SUBDIRECTORY / name: data for name, data in files.items()}
            page_figures.append(PageFigure(figure.caption, files[f"figure{number}.png"], list(files)))
        contents |= influence.render_files(out)
        logger.info("Writing the page")
        contents[out / "index.html"] = render_page(study, page_figures).encode()
    return write_files_atomically(contents)


def _render_files(stem: str, figure: CaptionedFigure) -> dict[str, bytes]:
    """Return the PDF, PNG and CSV contents of `figure` by file name, each beginning with `stem`."""
    tables = {
        f"{stem}{suffix}.csv": table.to_csv(index=False, lineterminator="\n").encode()
        for suffix, table in figure.tables.items()
    }
    return render_pdf_and_png(figure.figure, stem) | tables
