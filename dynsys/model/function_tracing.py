"""Conversion of a Python function f(t, y, ...) to the sections of a model, by calling it once with symbols."""

import functools
import inspect
import numbers
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dynsys.model.equation_system import TIME
from dynsys.model.symbolic_values import DefinitionTape, SymbolicArray, SymbolicScalar, to_expression_text
from dynsys.model.validation import validate_names
from dynsys.support.errors import InputError, make_name_error
from dynsys.support.validation import is_real_number
from dynsys.symbolic.expression_text import ExpressionText

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def trace_function(
    function: Callable[..., Any],
    states: Sequence[str] | int | None,
    parameters: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """Call `function` with symbolic values, and return `options` completed to keyword arguments for `Model`.

    `states` and `parameters` are as for `Model.from_function`.
    """
    if not callable(function):
        raise InputError(f"Expected a function f(t, y, ...), not {function!r:.60}.")
    function_name = getattr(getattr(function, "func", function), "__name__", "<lambda>")
    initial = options.get("initial")
    names = _resolve_state_names(states, initial)
    if initial is not None and not isinstance(initial, Mapping):
        if np.shape(initial) != (len(names),):
            raise InputError(
                f"`initial` must have the shape ({len(names)},), one value per state, not {np.shape(initial)}."
            )
        initial = dict(zip(names, initial, strict=True))

    extra_arguments = _get_extra_arguments(function)
    supplied = {argument.name: argument.default for argument in extra_arguments if is_real_number(argument.default)}
    supplied |= validate_names(parameters, "parameters")
    # Any other value, such as a matrix, is passed to the function unchanged.
    values = {name: value for name, value in supplied.items() if is_real_number(value) or isinstance(value, str)}
    if TIME in names or TIME in values:
        raise InputError(f"'{TIME}' is reserved for time. Give the state or parameter another name.")
    definitions = dict(options.get("definitions") or {})
    tape = DefinitionTape([*names, *supplied, *map(str, definitions)])
    symbols = supplied | {name: SymbolicScalar(tape, ExpressionText(name)) for name in values}
    state = np.array([SymbolicScalar(tape, ExpressionText(name)) for name in names], object).view(SymbolicArray)
    # If some parameters are expressions, others may be used only by those expressions.
    allow_unused = any(isinstance(value, str) for value in values.values())
    positional, keywords = _bind_arguments(extra_arguments, symbols, allow_unused)

    try:
        result = function(SymbolicScalar(tape, ExpressionText(TIME)), state, *positional, **keywords)
    except Exception as error:
        raise _make_tracing_error(error, function_name) from error
    derivatives = np.array(result, object).ravel()
    if result is None or len(derivatives) != len(names):
        returned = "nothing" if result is None else len(derivatives)
        raise InputError(f"{function_name} must return {len(names)} derivatives, but returned {returned}.")
    return {
        "name": "model" if function_name == "<lambda>" else function_name,
        **options,
        "equations": {name: to_expression_text(rhs).text for name, rhs in zip(names, derivatives, strict=True)},
        "definitions": definitions | {name: text for text, name in tape.names_by_text.items()},
        "parameters": values,
        "initial": initial,
    }


class _ParameterProxy:
    """A single argument that holds all parameters, and supports p["a"], p.a, p[0] and `a, b = p`."""

    def __init__(self, symbols: dict[str, Any]) -> None:
        vars(self).update(symbols)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return list(self)[key]
        if key not in vars(self):
            raise make_name_error("parameter", key, vars(self))
        return vars(self)[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(vars(self).values())

    def __len__(self) -> int:
        return len(vars(self))


def _resolve_state_names(states: Sequence[str] | int | None, initial: Any) -> list[str]:
    """Return the state names from `states`, or else from `initial`. A count n gives y0, ..., y(n-1)."""
    if states is None:
        if initial is None:
            raise InputError("Pass `states` (their names or their number) or `initial`.")
        states = list(initial) if isinstance(initial, Mapping) else int(np.size(initial))
    if isinstance(states, numbers.Integral | int):
        return [f"y{i}" for i in range(states)]
    names = states.replace(",", " ").split() if isinstance(states, str) else list(states)
    if len(set(names)) < len(names):
        raise InputError(f"`states` contains a duplicate name: {names}.")
    return list(validate_names(dict.fromkeys(names), "states"))


def _get_extra_arguments(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the arguments of `function` after t and y, except those that `functools.partial` has bound."""
    arguments = list(inspect.signature(function).parameters.values())
    leading = [argument.name for argument in arguments[:2] if argument.kind in _POSITIONAL]
    if len(leading) < 2 or leading[1] in ("t", "time"):
        raise InputError("The function must take time and then the state, f(t, y, ...), as for solve_ivp.")
    bound_keywords = function.keywords if isinstance(function, functools.partial) else {}
    return [argument for argument in arguments[2:] if argument.name not in bound_keywords]


def _bind_arguments(
    arguments: Sequence[inspect.Parameter], symbols: dict[str, Any], allow_unused: bool
) -> tuple[list[Any], dict[str, Any]]:
    """Return the (positional, keyword) values for `arguments`, taken from `symbols` by name or from the defaults.

    The symbols that match no argument go to `*args`, to `**kwargs`, or as a `_ParameterProxy` to an argument without a
    value. If nothing takes them, raise `InputError` unless `allow_unused` is true.
    """
    argument_names = [argument.name for argument in arguments]
    unused = {name: symbol for name, symbol in symbols.items() if name not in argument_names}
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for argument in arguments:
        if argument.kind is argument.VAR_POSITIONAL:
            positional += unused.values()
            unused = {}
        elif argument.kind is argument.VAR_KEYWORD:
            keywords |= unused
            unused = {}
        else:
            value = symbols.get(argument.name, argument.default)
            if value is argument.empty:
                if not unused or any(name in symbols for name in argument_names if name != argument.name):
                    raise InputError(f"Give a value for the argument '{argument.name}' in `parameters`.")
                value, unused = _ParameterProxy(unused), {}
            if argument.kind in _POSITIONAL:
                positional.append(value)
            else:
                keywords[argument.name] = value
    if unused and not allow_unused:
        raise make_name_error("parameter", next(iter(unused)), argument_names)
    return positional, keywords


def _make_tracing_error(error: Exception, function_name: str) -> InputError:
    """Return an `InputError` for `error` that names the line of the user's code at which it was raised."""
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("dynsys", "numpy", "scipy")
    ]
    location = "{}, line {}".format(*frames[-1]) if frames else "its call"
    cause = error.__cause__ if isinstance(error.__cause__, InputError) else error
    message = str(cause) if isinstance(cause, InputError) else f"{type(cause).__name__}: {cause}"
    return InputError(f"Cannot trace {function_name} ({location}): {message}")
