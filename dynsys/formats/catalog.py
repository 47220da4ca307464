"""Loading of a model by its built-in name or its path."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from dynsys import social_feedback
from dynsys.formats.toml_reader import read_model
from dynsys.model import Model
from dynsys.support.errors import InputError, make_name_error

_BUILT_IN_MODELS: dict[str, tuple[Callable[[], Model], str]] = {
    social_feedback.BY_STRENGTH: (
        social_feedback.by_strength,
        "Two opinion groups learn whether to speak out, given their structural strengths",
    ),
    social_feedback.BY_GROUPS: (
        social_feedback.by_groups,
        "The same model, given by group sizes and link probabilities",
    ),
}
_CLASSICS_DIRECTORY = Path(__file__).with_name("classics")  # the first line of each file describes it


def _list_classic_models() -> dict[str, Path]:
    """Return the path of each bundled model file, by model name in alphabetical order."""
    return {path.stem: path for path in sorted(_CLASSICS_DIRECTORY.glob("*.toml"), key=lambda p: p.stem)}


def built_in_models() -> Mapping[str, str]:
    """List the models that `load` accepts by name.

    Returns
    -------
    mapping of str to str
        A one-line description of each model, by name.

    Examples
    --------
    >>> import dynsys
    >>> "lorenz" in dynsys.built_in_models()
    True
    """
    return {name: description for name, (_, description) in _BUILT_IN_MODELS.items()} | {
        name: path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
        for name, path in _list_classic_models().items()
    }


def load(name_or_path: str | os.PathLike[str]) -> Model:
    """Load a built-in model, or read a model from a TOML or XPPAUT file.

    Parameters
    ----------
    name_or_path : str or path-like
        A name from `built_in_models`, or a path. A string that is a built-in name is never treated
        as a path. A file with the suffix ".ode" is read as XPPAUT, and any other as TOML.

    Returns
    -------
    Model
        The model. One from a file is named after the file, and is an `OpinionGame` if the file
        has groups and no equations.

    Raises
    ------
    InputError
        If the name is unknown, or if the file cannot be read or does not define a valid model.

    Examples
    --------
    >>> import dynsys
    >>> dynsys.load("lorenz").states
    ('x', 'y', 'z')
    >>> from pathlib import Path
    >>> _ = Path("decay.toml").write_text("equations = { x = '-x' }")
    >>> dynsys.load("decay.toml").name
    'decay'
    """
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(f"`name_or_path` must be the name of a model or a path, but is {name_or_path!r}.")
    if isinstance(name_or_path, str):
        if name_or_path in _BUILT_IN_MODELS:
            return _BUILT_IN_MODELS[name_or_path][0]()
        if path := _list_classic_models().get(name_or_path):
            return read_model(path)
        is_bare_name = set(name_or_path).isdisjoint("./\\")
        if is_bare_name and not os.path.isfile(name_or_path):  # noqa: PTH113 (never raises)
            error = make_name_error("model", name_or_path, built_in_models())
            raise InputError(f"{error} No file has that name either.")
    return read_model(Path(name_or_path))
