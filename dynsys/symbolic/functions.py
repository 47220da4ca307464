"""The built-in functions of the expression language, and the conversion of SymPy expressions to them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
from sympy import Expr

from dynsys.support.errors import InputError
from dynsys.symbolic import piecewise
from dynsys.symbolic.builder import FormulaBuilder
from dynsys.symbolic.formula import UNDEFINED, ConstantPower, Formula, to_rational

_MAX_ARITY = 1000


class FunctionSpec(NamedTuple):
    """A function of the expression language: the builder of a call, and the allowed numbers of arguments."""

    build_expression: Callable[[FormulaBuilder, Sequence[Formula]], Expr]
    min_arity: int = 1
    max_arity: int = 1

    def build_call(self, name: str, builder: FormulaBuilder, arguments: Sequence[Formula]) -> Expr:
        """Check the number of `arguments` and return the expression of the call. `name` is used in the error."""
        if not self.min_arity <= len(arguments) <= self.max_arity:
            count = f"{self.min_arity}" + (f" to {self.max_arity}" if self.max_arity > self.min_arity else "")
            raise InputError(
                f"'{name}' takes {count} argument{'s' * (self.max_arity > 1)}, not {len(arguments)}."
                + " The decimal separator is a point." * (len(arguments) > self.max_arity)
            )
        return self.build_expression(builder, arguments)


def _define_eager(build_expression: Callable[..., Expr], min_arity: int = 1, max_arity: int = 1) -> FunctionSpec:
    """Define a function that is undefined wherever an argument is, as `build_expression(builder, *expressions)`."""
    return FunctionSpec(
        lambda builder, arguments: build_expression(builder, *map(builder.use_formula, arguments)), min_arity, max_arity
    )


def _define_direct(function: Any) -> FunctionSpec:
    """Define a function of one argument that applies the SymPy or piecewise `function`."""
    return _define_eager(lambda builder, x: builder.apply_function(function, x))


def _define_reciprocal(function: Any) -> FunctionSpec:
    """Define the function 1 / `function`(x)."""
    return _define_eager(lambda builder, x: builder.build_quotient(sympy.S.One, builder.apply_function(function, x)))


def _define_extremum(function: Any) -> FunctionSpec:
    """Define a minimum or maximum of two or more arguments from the binary `function`."""

    def reduce_pairwise(builder: FormulaBuilder, *values: Expr) -> Expr:
        """Combine `values` in a balanced tree, whose depth is logarithmic."""
        half = len(values) // 2
        if not half:
            return values[0]
        return builder.apply_function(
            function, reduce_pairwise(builder, *values[:half]), reduce_pairwise(builder, *values[half:])
        )

    return _define_eager(reduce_pairwise, 2, _MAX_ARITY)


def _build_sqrt(builder: FormulaBuilder, x: Expr) -> Expr:
    """Return the square root of `x`."""
    return builder.build_power(x, sympy.S.Half)


def _build_log(builder: FormulaBuilder, x: Expr, base: Expr | None = None) -> Expr:
    """Return the logarithm of `x` to `base`, or the natural logarithm if `base` is None."""
    logarithm = builder.apply_function(sympy.log, x)
    return logarithm if base is None else builder.build_quotient(logarithm, _build_log(builder, base))


def _build_heaviside(builder: FormulaBuilder, x: Expr, value_at_zero: Expr = sympy.S.One) -> Expr:
    """Return the unit step of `x`, which equals `value_at_zero` at x = 0."""
    step = builder.apply_function(piecewise.Heaviside, x)
    if value_at_zero == 1:
        return step
    return step + (value_at_zero - 1) * builder.apply_function(piecewise.Equal, x, sympy.S.Zero)


def _build_mod(builder: FormulaBuilder, x: Expr, period: Expr) -> Expr:
    """Return `x` modulo `period`, with the sign of `period`."""
    builder.build_quotient(x, period)  # only to record that `period` must be nonzero
    return builder.apply_function(piecewise.Mod, x, period)


def _build_atan2(builder: FormulaBuilder, y: Expr, x: Expr) -> Expr:
    """Return atan2(`y`, `x`), with atan2(0, 0) = 0 for constant arguments."""
    if y == 0 and x.is_number:
        return sympy.pi if x.is_negative else sympy.S.Zero
    return builder.apply_function(piecewise.Atan2, y, x)


def _build_piecewise(builder: FormulaBuilder, arguments: Sequence[Formula]) -> Expr:
    """Return the first value whose condition holds, for `arguments` = value, condition, value, condition, ...

    An unpaired last argument is the default. Without it, the result is undefined where no condition holds.
    """
    otherwise = arguments[-1] if len(arguments) % 2 else UNDEFINED
    for value, condition in reversed(list(zip(arguments[::2], arguments[1::2], strict=False))):
        otherwise = builder.build_subformula(functools.partial(builder.build_conditional, condition, value, otherwise))
    return builder.use_formula(otherwise)


def build_conjunction(builder: FormulaBuilder, first: Expr, second: Formula) -> Expr:
    """Return `first` and `second`, where `second` must be defined only if `first` is true."""
    return builder.apply_function(piecewise.And, first, builder.use_formula(second, first))


def build_disjunction(builder: FormulaBuilder, first: Expr, second: Formula) -> Expr:
    """Return `first` or `second`, where `second` must be defined only if `first` is false."""
    return builder.apply_function(piecewise.Or, first, builder.use_formula(second, piecewise.Not(first)))


_SYMPY_FUNCTION_NAMES = "exp sin cos tan cot asin acos atan sinh cosh tanh erf"
# In the lambdas, `b` is the `FormulaBuilder`.
BUILT_IN_FUNCTIONS: dict[str, FunctionSpec] = {
    **{name: _define_direct(getattr(sympy, name)) for name in _SYMPY_FUNCTION_NAMES.split()},
    "log": _define_eager(_build_log, 1, 2),
    "log10": _define_eager(lambda b, x: _build_log(b, x) / sympy.log(10)),
    "log2": _define_eager(lambda b, x: _build_log(b, x) / sympy.log(2)),
    "log1p": _define_eager(lambda b, x: _build_log(b, 1 + x)),
    "expm1": _define_eager(lambda b, x: b.apply_function(sympy.exp, x) - 1),
    "sqrt": _define_eager(_build_sqrt),
    "pow": _define_eager(FormulaBuilder.build_power, 2, 2),
    "hypot": _define_eager(lambda b, x, y: _build_sqrt(b, b.build_square(x) + b.build_square(y)), 2, 2),
    "logistic": _define_eager(lambda b, x: 1 / (1 + b.apply_function(sympy.exp, -x))),
    "erfc": _define_eager(lambda b, x: 1 - b.apply_function(sympy.erf, x)),
    "sec": _define_reciprocal(sympy.cos),
    "csc": _define_reciprocal(sympy.sin),
    "sech": _define_reciprocal(sympy.cosh),
    "csch": _define_reciprocal(sympy.sinh),
    "coth": _define_reciprocal(sympy.tanh),
    "asinh": _define_eager(lambda b, x: _build_log(b, x + _build_sqrt(b, b.build_square(x) + 1))),
    "acosh": _define_eager(lambda b, x: _build_log(b, x + _build_sqrt(b, x - 1) * _build_sqrt(b, x + 1))),
    "atanh": _define_eager(lambda b, x: (_build_log(b, 1 + x) - _build_log(b, 1 - x)) / 2),
    "atan2": _define_eager(_build_atan2, 2, 2),
    "abs": _define_direct(piecewise.Abs),
    "sign": _define_direct(piecewise.Sign),
    "floor": _define_direct(piecewise.Floor),
    "ceil": _define_direct(piecewise.Ceil),
    "mod": _define_eager(_build_mod, 2, 2),
    "min": _define_extremum(piecewise.Min),
    "max": _define_extremum(piecewise.Max),
    "heaviside": _define_eager(_build_heaviside, 1, 2),
    "if": FunctionSpec(lambda b, arguments: b.build_conditional(*arguments), 3, 3),
    "piecewise": FunctionSpec(_build_piecewise, 2, _MAX_ARITY),
}
_ALIASES = {"ln": "log", "ceiling": "ceil", "flr": "floor", "heav": "heaviside", "where": "if"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
BUILT_IN_FUNCTIONS |= {alias: BUILT_IN_FUNCTIONS[name] for alias, name in _ALIASES.items()}

COMPARISONS = {
    "<": piecewise.Below,
    "<=": piecewise.AtMost,
    ">": piecewise.Above,
    ">=": piecewise.AtLeast,
    "==": piecewise.Equal,
    "!=": None,  # built as the negation of "=="
}


def build_comparison(builder: FormulaBuilder, operator: str, left: Expr, right: Expr) -> Expr:
    """Return the condition that compares `left` with `right` by `operator`, a key of COMPARISONS."""
    if operator == "!=":
        return builder.apply_function(piecewise.Not, builder.apply_function(piecewise.Equal, left, right))
    return builder.apply_function(COMPARISONS[operator], left, right)


def from_sympy(builder: FormulaBuilder, expression: Expr) -> Expr:
    """Rebuild a user's SymPy `expression` through `builder`, matching its symbols to the scope by name."""

    @functools.cache
    def to_formula(node: Any) -> Formula:
        return builder.build_subformula(lambda: rebuild_node(node))

    def rebuild_node(node: Any) -> Expr:
        """Return the equivalent of `node` in the supported functions, or raise `InputError`."""
        if node.is_Symbol:
            return builder.resolve_name(node.name)
        if node.is_Float:
            return to_rational(float(node))
        if node.is_Rational or node in (sympy.pi, sympy.E):
            return node
        if node in (sympy.true, sympy.false):
            return sympy.Integer(bool(node))
        if node.is_Atom:
            raise InputError(f"'{node}' is not a finite real number.")
        function, name = node.func, node.func.__name__
        arguments = map(to_formula, node.args)  # lazy, so that an unsupported function is reported before its arguments
        if function is sympy.Piecewise:
            return _build_piecewise(builder, [to_formula(entry) for pair in node.args for entry in pair])
        if function is sympy.Heaviside and node.args[1] == sympy.S.Half:  # SymPy's default H(0), which becomes 1
            return _build_heaviside(builder, builder.use_formula(next(arguments)))
        if function in (sympy.ITE, piecewise.If):
            return builder.build_conditional(*arguments)
        if function in (sympy.And, sympy.Or):
            combine = functools.partial(build_conjunction if function is sympy.And else build_disjunction, builder)
            first, *others = arguments
            return functools.reduce(combine, others, builder.use_formula(first))
        if (function.__module__ or "").startswith("sympy.") and name.lower() in BUILT_IN_FUNCTIONS:
            return BUILT_IN_FUNCTIONS[name.lower()].build_call(name, builder, list(arguments))
        operands = map(builder.use_formula, arguments)
        if isinstance(node, piecewise.PiecewiseFunction):
            return builder.apply_function(function, *operands)
        if node.is_Relational:
            return build_comparison(builder, node.rel_op, *operands)
        if function is sympy.Not:
            return builder.apply_function(piecewise.Not, *operands)
        if function is ConstantPower:
            return builder.build_power(*operands)
        if function in (sympy.Add, sympy.Mul):
            return function(*operands)
        raise InputError(f"The function '{name}' is not supported.")

    return rebuild_node(expression)
