"""Export of the explorer's figure, with the model file and the command that reproduce it."""

import itertools
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from dynsys.support.atomic_write import check_writable, write_atomically
from dynsys.support.errors import InputError
from figures.explorer.drawing import build_static_figure
from figures.explorer.scene import Scene
from figures.saving import save
from figures.style import use_print_style


def write_figures(scene: Scene, paths: Sequence[Path]) -> None:
    """Save the panels of `scene` to each of `paths`."""
    with use_print_style():
        for path in paths:
            save(build_static_figure(scene), path)  # a new figure each time: drawing shifts the layout


def export_scene(scene: Scene, output_directory: str | os.PathLike[str]) -> Path:
    """Write the model, command and figure of `scene` to a new subdirectory of `output_directory`, and return it."""
    directory = _create_export_directory(Path(output_directory))
    try:
        model_file = re.sub(r"^\W|[^\w -]", "_", scene.initial_model.name[:100] or "model") + ".toml"
        scene.initial_model.save(directory / model_file)
        with write_atomically(directory / "command.sh") as temporary:
            temporary.write_text(build_command(scene, model_file) + "\n", encoding="utf-8")
        write_figures(scene, [directory / "figure.pdf", directory / "figure.png"])
    except BaseException:
        shutil.rmtree(directory)
        raise
    return directory


def build_command(scene: Scene, model_file: str) -> str:
    """Return the shell command that draws `scene` from `model_file` to again.png."""
    arguments = ["dynsys", "explore", model_file]
    for name, value in scene.overrides.items():
        arguments += ["--set", f"{name}={value!r}"]
    for name, (low, high) in scene.varied_ranges.items():
        arguments += ["--vary", f"{name}={low!r}:{high!r}"]
    arguments += ["--cycles"] * scene.has_cycles
    arguments += ["--axes", ",".join(scene.axes or ())]
    for state in () if scene.warning else scene.initial_states:
        arguments += ["--start", ",".join(f"{name}={float(x)!r}" for name, x in state.items())]
    if scene.duration is not None:
        arguments += ["--duration", repr(float(scene.duration))]
    return shlex.join([*arguments, "--plot", "again.png"])


def _create_export_directory(output_directory: Path) -> Path:
    """Create and return `output_directory`/explore-N for the smallest unused N."""
    check_writable(output_directory)
    for number in itertools.count(1):
        directory = output_directory / f"explore-{number}"
        try:
            directory.mkdir(parents=True)  # atomic: fails if another process has created it
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"Cannot write to '{directory}': {error.strerror}.") from error
        break
    return directory
