"""The influence paper's figures, from simulated posts, since its tweets are not public."""

import logging
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import dynsys
from dynsys.influence.synthetic import simulate_posts
from figures.influence import drawing
from figures.rendering import render_pdf_and_png, write_files_atomically
from figures.style import use_print_style

logger = logging.getLogger(__name__)

SUBDIRECTORY = "influence"
_SNAPSHOT_WINDOWS = range(20, 25)
_UMAP_OFFSET = 8  # imitates the offset of UMAP coordinates, since UMAP is an optional dependency


def write_influence_paper(out: Path) -> list[Path]:
    """Write the influence paper's figures and their data, computed from simulated posts.

    Parameters
    ----------
    out : pathlib.Path
        The output directory. The files are written to its subdirectory ``influence``.

    Returns
    -------
    list of pathlib.Path
        The paths of the PDF, PNG, CSV and text files.

    Raises
    ------
    InputError
        If a file cannot be written. No file is replaced until all have been written.

    Examples
    --------
    >>> from pathlib import Path
    >>> from figures.influence.paper import write_influence_paper
    >>> Path("out/influence/weights.csv") in write_influence_paper(Path("out"))
    True
    """
    return write_files_atomically(render_files(Path(out)))


def render_files(output_directory: Path) -> dict[Path, bytes]:
    """Simulate posts, fit them by both methods, and return the contents of the files by path in `output_directory`."""
    logger.info("Drawing the influence paper's figures from simulated posts")
    posts, vectors, follows = simulate_posts()
    opinions = dynsys.measure_opinions(posts, vectors=vectors, keywords="topic")
    sound_fit, table = dynsys.fit_influence(opinions, follows), opinions.to_frame()
    table["opinion"] += _UMAP_OFFSET
    paper_fit = dynsys.fit_influence(table, follows, method="paper")
    user = sound_fit.panel.users[int(np.nanargmin(sound_fit.tests.p_values))]
    figures: dict[str, Figure] = {}

    def add_figure(name: str, title: str, size: tuple[float, float]) -> Figure:
        figures[name] = Figure(figsize=size, layout="constrained")
        figures[name].suptitle(f"{title} (simulated data)")
        return figures[name]

    files = {
        "simulated-opinions.csv": table.to_csv(index=False).encode(),
        "simulated-follows.csv": follows.to_csv(index=False).encode(),
        "weights.csv": sound_fit.to_frame().to_csv(index=False).encode(),
        "report.txt": f"Simulated data, not the paper's.\n\n{paper_fit}\n\n{sound_fit}\n".encode(),
    }
    with use_print_style(9):
        figure1 = add_figure("figure1", f"User {user} and its influencers", (7.2, 3))
        left, right = figure1.subplots(1, 2, width_ratios=(2, 3))
        drawing.draw_influencers(left, sound_fit, user)
        drawing.draw_courses(right, sound_fit, user)
        drawing.draw_activity(add_figure("figure2", "Activity", (5, 2.8)).add_subplot(), opinions)
        figure3 = add_figure("figure3", f"User {user} in red, its influencers in blue", (7.2, 2.1))
        row = figure3.subplots(1, len(_SNAPSHOT_WINDOWS), sharex=True, sharey=True)
        for ax, window in zip(row, _SNAPSHOT_WINDOWS, strict=True):
            drawing.draw_snapshot(ax, sound_fit, user, window)
        row[0].set_ylabel("component 2")
        drawing.draw_table_one(add_figure("table1", "Table I", (4.5, 2.2)).add_subplot(), paper_fit)
        drawing.draw_weights(add_figure("weights", "Weights", (5.4, 4.6)).add_subplot(), sound_fit)
        for name, figure in figures.items():
            files |= render_pdf_and_png(figure, name)
    return {output_directory / SUBDIRECTORY / name: data for name, data in files.items()}
