"""Symbolic scalars and arrays, which record the operations of a Python function as expression text."""

import functools
import math
import numbers
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import numpy as np

from dynsys.support.errors import InputError
from dynsys.symbolic import expression_text
from dynsys.symbolic.expression_text import ExpressionText
from dynsys.symbolic.functions import BUILT_IN_FUNCTIONS

# A longer or deeper expression becomes a definition, so that repeated use does not grow the text exponentially.
_MAX_OPERAND_LENGTH = 120
_MAX_SUM_LENGTH = 10_000
_MAX_DEPTH = 16


class DefinitionTape:
    """The definitions created for long subexpressions while tracing a function. No name is in `reserved_names`."""

    def __init__(self, reserved_names: Collection[str]) -> None:
        self.names_by_text: dict[str, str] = {}
        self._prefix = "part"
        while any(name.startswith(self._prefix) for name in reserved_names):
            self._prefix += "_"

    def add_definition(self, text: str) -> str:
        """Return the name of the definition of `text`, creating it if it is new."""
        return self.names_by_text.setdefault(text, f"{self._prefix}{len(self.names_by_text) + 1}")


class _NumpyDispatchMixin:
    """The NumPy dispatch hooks that make ufuncs and array functions record their operations."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Apply the scalar rule for `ufunc` elementwise. Matrix products use NumPy's loop for objects."""
        if ufunc is np.matmul:
            elementwise: Any = ufunc
        elif ufunc.__name__ in _RULES:
            identity = {} if ufunc.nin == 1 else {"identity": ufunc.identity}
            elementwise = np.frompyfunc(_RULES[ufunc.__name__], ufunc.nin, 1, **identity)
        else:
            raise InputError(f"The function '{ufunc.__name__}' is not supported.")
        options = {key: _unwrap_symbolic(value) for key, value in options.items() if key != "dtype"}
        if any(out.dtype != object for out in options.get("out", ())):
            raise InputError("A numeric array cannot hold symbolic values. Create it with np.zeros_like(y).")
        return _wrap_symbolic(getattr(elementwise, method)(*map(_unwrap_symbolic, inputs), **options))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """Apply `function`, with symbolic replacements for the functions that would need a truth value."""
        if function is np.where and len(arguments) == 3:
            return _wrap_symbolic(np.frompyfunc(_select_scalar, 3, 1)(*map(_unwrap_symbolic, arguments)))
        if function is np.select:
            conditions, values, result = (*arguments, options.get("default", 0))[:3]
            for condition, value in reversed(list(zip(conditions, values, strict=True))):
                result = np.where(condition, value, result)
            return result
        if function in (np.clip, np.max, np.min, np.amax, np.amin):  # their methods dispatch to ufuncs
            array = np.asarray(_unwrap_symbolic(arguments[0]), object).view(SymbolicArray)
            return getattr(array, function.__name__.removeprefix("a"))(*arguments[1:], **options)
        options = {key: _unwrap_symbolic(value) for key, value in options.items()}
        if function in (np.zeros_like, np.ones_like, np.empty_like, np.full_like):
            options.pop("dtype", None)
        # The base class's hook runs NumPy's implementation without dispatching again (NEP 18).
        arguments = tuple(map(_unwrap_symbolic, arguments))
        return _wrap_symbolic(np.empty(0).__array_function__(function, (np.ndarray,), arguments, options))


class SymbolicScalar(_NumpyDispatchMixin):
    """A scalar that depends on the states, the parameters or time, held as the text of its `expression`."""

    __slots__ = ("_depth", "expression", "tape")

    def __init__(self, tape: DefinitionTape, expression: ExpressionText, depth: int = 0) -> None:
        self.tape, self.expression, self._depth = tape, expression, depth

    def get_operand(self, max_length: int) -> ExpressionText:
        """Return the expression, first replacing it by a definition if it exceeds `max_length` or _MAX_DEPTH."""
        if len(self.expression.text) > max_length or self._depth > _MAX_DEPTH:
            self.expression, self._depth = ExpressionText(self.tape.add_definition(self.expression.text)), 0
        return self.expression

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Return the rule for the ufunc `name`, which NumPy calls as a method on the elements of an object array."""
        if name not in _RULES:
            raise AttributeError(f"A symbolic scalar has no attribute '{name}'.")
        return functools.partial(_RULES[name], self)

    def __bool__(self) -> NoReturn:
        raise InputError(
            f"`{self.expression.text[:60]}` is symbolic, so it has no truth value for `if`, `and`, `or`, `min` or "
            "`max`. Use np.where(condition, a, b), &, |, np.minimum or np.maximum."
        )

    def __float__(self) -> NoReturn:
        raise InputError(
            f"`{self.expression.text[:60]}` is symbolic and cannot be converted to a float. Use "
            "NumPy's functions in place of those of `math` (np.exp, not math.exp), and "
            "np.zeros_like(y) in place of np.zeros(n) for an array to fill."
        )

    def __index__(self) -> NoReturn:
        raise InputError(
            f"`{self.expression.text[:60]}` is symbolic and cannot be used as a count or an index. "
            "Bind such an argument with functools.partial."
        )

    def __repr__(self) -> str:
        return self.expression.text

    __hash__ = object.__hash__


class SymbolicArray(_NumpyDispatchMixin, np.ndarray):  # type: ignore[type-arg,unused-ignore]
    """An object array of symbolic scalars, on which comparisons and selections stay symbolic."""


def to_expression_text(value: object, max_length: int = _MAX_SUM_LENGTH) -> ExpressionText:
    """Return the text of a symbolic or real scalar `value`; beyond `max_length`, the name of its definition."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, SymbolicScalar):
        return value.get_operand(max_length)
    if isinstance(value, numbers.Real | np.bool_):
        return ExpressionText("pi") if value == math.pi else expression_text.format_number(float(value))
    raise InputError(f"Expected a real number, not {value!r:.60}.")


def _make_rule(
    format_text: Callable[..., ExpressionText], ufunc: Any, max_length: int = _MAX_OPERAND_LENGTH
) -> Callable[..., Any]:
    """Return a scalar function that records its call with `format_text`, or calls `ufunc` if all values are numbers.

    Operands longer than `max_length` are replaced by definitions.
    """

    def apply_rule(*values: Any) -> Any:
        scalars = [value for value in values if isinstance(value, SymbolicScalar)]
        if not scalars:
            return np.asarray(ufunc(*values)).item()
        expression = format_text(*[to_expression_text(value, max_length) for value in values])
        # Sums parse without nesting, so they add no depth.
        depth = max(scalar._depth for scalar in scalars) + (max_length == _MAX_OPERAND_LENGTH)
        return SymbolicScalar(scalars[0].tape, expression, depth)

    return apply_rule


def _make_operator_rule(symbol: str, ufunc: Any) -> Callable[..., Any]:
    """Return the scalar rule for the binary operator `symbol`, whose numeric version is `ufunc`."""
    max_length = _MAX_SUM_LENGTH if symbol in "+-" else _MAX_OPERAND_LENGTH
    return _make_rule(functools.partial(expression_text.format_binary, symbol), ufunc, max_length)


def _make_function_rule(name: str, ufunc: Any) -> Callable[..., Any]:
    """Return the scalar rule for the built-in function `name`, whose numeric version is `ufunc`."""
    return _make_rule(functools.partial(expression_text.format_call, name), ufunc)


def _is_equal_to(value: object, constant: int) -> bool:
    """Return whether `value` is a number, not a symbolic scalar, and equals `constant`."""
    return not isinstance(value, SymbolicScalar) and bool(value == constant)


_SUM_RULE, _PRODUCT_RULE = _make_operator_rule("+", np.add), _make_operator_rule("*", np.multiply)


def _add_scalars(a: Any, b: Any) -> Any:
    """Return `a` + `b`, omitting a term that is 0."""
    return b if _is_equal_to(a, 0) else a if _is_equal_to(b, 0) else _SUM_RULE(a, b)


def _multiply_scalars(a: Any, b: Any) -> Any:
    """Return `a` * `b`, simplifying factors of 0 and 1, so that a sparse matrix gives a sparse model."""
    if _is_equal_to(a, 0) or _is_equal_to(b, 0):
        return 0
    return b if _is_equal_to(a, 1) else a if _is_equal_to(b, 1) else _PRODUCT_RULE(a, b)


# The operator or function of the expression language, by the name of the ufunc.
_OPERATORS = {
    "subtract": "-",
    "divide": "/",
    "power": "^",
    "float_power": "^",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
    "logical_and": "and",
    "bitwise_and": "and",
    "logical_or": "or",
    "bitwise_or": "or",
}
_FUNCTIONS = {
    **{name: name for name in BUILT_IN_FUNCTIONS if isinstance(getattr(np, name, None), np.ufunc)},
    "absolute": "abs",
    "fabs": "abs",
    "remainder": "mod",
    "minimum": "min",
    "fmin": "min",
    "maximum": "max",
    "fmax": "max",
}
# The scalar implementation of each supported ufunc, by its name.
_RULES: dict[str, Callable[..., Any]] = {
    **{name: _make_operator_rule(symbol, getattr(np, name)) for name, symbol in _OPERATORS.items()},
    **{name: _make_function_rule(text, getattr(np, name)) for name, text in _FUNCTIONS.items()},
    "add": _add_scalars,
    "multiply": _multiply_scalars,
    "negative": _make_rule(expression_text.format_negation, np.negative),
    "logical_not": _make_rule(expression_text.format_not, np.logical_not),
    "invert": _make_rule(expression_text.format_not, np.logical_not),
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "square": lambda x: x**2,
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: 2**x,
    "cbrt": lambda x: np.sign(x) * abs(x) ** (1 / 3),
    "deg2rad": lambda x: x * math.pi / 180,
    "floor_divide": lambda a, b: np.floor(a / b),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    # The ufuncs of scipy.special:
    "erf": _make_function_rule("erf", math.erf),
    "erfc": _make_function_rule("erfc", math.erfc),
    "expit": _make_function_rule("logistic", lambda x: 0.5 + 0.5 * math.tanh(x / 2)),
    "exprel": lambda x: np.expm1(x) / x if not _is_equal_to(x, 0) else 1,
}
_IF_RULE = _make_function_rule("if", np.where)


def _select_scalar(condition: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` if `condition` is true and `otherwise` if not, or a symbolic if() if `condition` is symbolic."""
    if isinstance(condition, SymbolicScalar):
        return _IF_RULE(condition, then, otherwise)
    return then if condition else otherwise


def _unwrap_symbolic(value: Any) -> Any:
    """Convert the symbolic values in `value` to plain object arrays, so that NumPy does not dispatch again."""
    if isinstance(value, SymbolicScalar):
        return np.array(value, object)
    if isinstance(value, list | tuple):
        return type(value)(item if isinstance(item, SymbolicScalar) else _unwrap_symbolic(item) for item in value)
    return value.view(np.ndarray) if isinstance(value, SymbolicArray) else value


def _wrap_symbolic(value: Any) -> Any:
    """Convert the object arrays in `value` to `SymbolicArray`, or to their element if they have no dimensions."""
    if isinstance(value, list | tuple):
        return type(value)(map(_wrap_symbolic, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(SymbolicArray) if value.ndim else value.item()
    return value


def _make_operator_method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    """Return the special method that applies the ufunc `name`, with swapped operands if `is_reflected`."""

    def apply_operator(*operands: Any) -> Any:
        operands = operands[::-1] if is_reflected else operands
        if all(isinstance(operand, SymbolicScalar | float | int) for operand in operands):
            return _RULES[name](*operands)
        return getattr(np, name)(*operands)

    return apply_operator


# The ufunc for each special method of `SymbolicScalar`, by the method's name without underscores.
_REFLECTED_METHODS = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"} | {
    "pow": "power",
    "mod": "remainder",
    "floordiv": "floor_divide",
    "and": "logical_and",
    "or": "logical_or",
}
_UNREFLECTED_METHODS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"} | {
    "eq": "equal",
    "ne": "not_equal",
    "neg": "negative",
    "pos": "positive",
    "abs": "absolute",
    "invert": "invert",
    "floor": "floor",
    "ceil": "ceil",
}
for _method_name, _ufunc_name in (_REFLECTED_METHODS | _UNREFLECTED_METHODS).items():
    setattr(SymbolicScalar, f"__{_method_name}__", _make_operator_method(_ufunc_name))
for _method_name, _ufunc_name in _REFLECTED_METHODS.items():
    setattr(SymbolicScalar, f"__r{_method_name}__", _make_operator_method(_ufunc_name, is_reflected=True))
