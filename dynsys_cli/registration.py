"""Conversion of functions to Typer commands, with option groups and checks of file arguments."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

from typer import Context

from dynsys.support.errors import InputError
from dynsys_cli.messages import report_to_stderr
from dynsys_cli.options import OptionRole
from dynsys_cli.output import OutputOptions


def to_command(function: Callable[..., None]) -> Callable[..., None]:
    """Wrap `function` as a Typer command that checks its files and reports progress and input errors.

    Each parameter whose type is a dataclass is expanded into one option per annotated field. An `OutputOptions` group
    also receives the command's provenance.
    """
    parameters = signature(function).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation for name, parameter in parameters.items() if is_dataclass(parameter.annotation)
    }
    options = {
        option.name: option.replace(kind=Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for option in (_get_group_options(groups[name]) if name in groups else [parameter])
    }

    def select_by_role(role: OptionRole, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the `values` of the options that are annotated with `role`."""
        return {name: value for name, value in values.items() if role in options[name].annotation.__metadata__}

    def build_group(group: Any, arguments: Mapping[str, Any], context: Context) -> object:
        """Instantiate the dataclass `group` from its options in `arguments`."""
        members = {option.name: arguments[option.name] for option in _get_group_options(group)}
        if issubclass(group, OutputOptions):
            unrecorded = select_by_role(OptionRole.OUTPUT, arguments) | select_by_role(OptionRole.UNRECORDED, arguments)
            recorded = {name: value for name, value in context.params.items() if name not in unrecorded}
            json_options = json.loads(json.dumps(recorded, default=str))
            members["provenance"] = {"command": context.info_name, "options": json_options}
        return group(**members)

    @functools.wraps(function)
    def command(context: Context, **arguments: Any) -> None:
        with report_to_stderr(context):
            _check_files(
                select_by_role(OptionRole.INPUT, arguments).values(), select_by_role(OptionRole.OUTPUT, arguments)
            )
            function(
                **{name: arguments[name] for name in parameters if name not in groups},
                **{name: build_group(group, arguments, context) for name, group in groups.items()},
            )

    exposed = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=Context), *options.values()]
    vars(command)["__signature__"] = Signature(exposed)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in exposed}
    return command


@functools.cache
def _get_group_options(group: Any) -> list[Parameter]:
    """Return the constructor parameters of the dataclass `group` that are `Annotated` as options or arguments."""
    fields = signature(group).parameters.values()
    return [field for field in fields if hasattr(field.annotation, "__metadata__")]


def _check_files(inputs: Iterable[str | None], outputs: Mapping[str, Path | None]) -> None:
    """Raise `InputError` before the analysis if one of `outputs` is unwritable, an input, or named twice."""
    from dynsys.support.atomic_write import check_writable

    input_paths = [Path(name) for name in inputs if name and os.path.lexists(name)]
    output_paths = [(option, path) for option, path in outputs.items() if path]
    for index, (option, path) in enumerate(output_paths):
        if os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a name that is too long)
            raise InputError(f"Cannot write to '{path}': it is a directory.")
        if any(_is_same_file(path, other) for other in input_paths):
            raise InputError(f"Cannot write to '{path}': it is an input.")
        for earlier_option, other in output_paths[:index]:
            if _is_same_file(path, other):
                raise InputError(f"Cannot write to '{path}': both --{earlier_option} and --{option} name it.")
        check_writable(path.parent)


def _is_same_file(first: Path, second: Path) -> bool:
    """Return whether `first` and `second` refer to the same file, which need not exist."""
    try:
        return first.samefile(second)
    except OSError:  # one of them does not exist yet
        return os.path.realpath(first) == os.path.realpath(second)
