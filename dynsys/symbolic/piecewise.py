"""Nonsmooth and discontinuous functions, each defined once in terms of the primitives `Select` and `Floor`.

They are opaque to SymPy, whose own versions assume complex arguments and may take exponential time to simplify.
A condition is a number: 1 where it holds, else 0. SymPy orders arguments by class name, so renaming a class here
changes the order of terms, and with it the rounding of results.
"""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import sympy
from sympy import Expr
from sympy.functions.elementary.piecewise import ExprCondPair

Value = TypeVar("Value")

_ZERO, _ONE = sympy.S.Zero, sympy.S.One


class Select(sympy.Function):  # type: ignore[misc]
    """The function Select(switch, a, b): a where switch >= 0, else b. Only the selected branch must be defined."""

    @classmethod
    def eval(cls, switch: Expr, if_nonnegative: Expr, if_negative: Expr) -> Expr | None:
        """Return the selected branch if `switch` is a number, else None to stay unevaluated (a SymPy hook)."""
        if switch.is_number:
            return if_nonnegative if switch.evalf(30) >= 0 else if_negative
        return None


class PiecewiseFunction(sympy.Function):  # type: ignore[misc]
    """The base class of piecewise functions in the form that the user wrote, such as abs(x)."""

    text_format: ClassVar[str]  # with a {} for each argument
    latex_format: ClassVar[str]  # with a %s for each argument
    sympy_class: ClassVar[Any]  # the equivalent in SymPy, for `to_standard_sympy`
    to_primitives: ClassVar[Callable[..., Expr]]  # maps the arguments to an expression in `Select` and `Floor`

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        """Return the value if all `arguments` are numbers, else None to stay unevaluated (a SymPy hook)."""
        return cls.to_primitives(*arguments) if all(argument.is_number for argument in arguments) else None

    def _sympystr(self, printer: Any) -> str:
        """Return the call as text (a SymPy hook)."""
        return self.text_format.format(*map(printer.doprint, self.args))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        """Return the call as LaTeX, raised to `exp` if that is given (a SymPy hook)."""
        latex = self.latex_format % tuple(map(printer.doprint, self.args))
        return rf"{{{latex}}}^{{{exp}}}" if exp else latex


def _define_function(name: str, text: str, to_primitives: Any, sympy_class: Any, latex: str = "") -> Any:
    """Create the `PiecewiseFunction` subclass `name` with the formats `text` and `latex` (by default, like `text`)."""
    placeholders = ", ".join(["%s"] * text.count("{}"))
    members = {
        "__module__": __name__,
        "text_format": text,
        "latex_format": latex or rf"\operatorname{{{text.partition('(')[0]}}}\left({placeholders}\right)",
        "to_primitives": staticmethod(to_primitives),
        "sympy_class": sympy_class,
    }
    return type(name, (PiecewiseFunction,), members)


def _evaluate_floor(number: Expr) -> Expr:
    """Return the floor of the constant `number`. For other arguments `Floor` is a primitive of the engine."""
    return sympy.floor(number if number.is_Rational else number.evalf(330))  # floats have up to 309 integer digits


def _expand_atan2(y: Expr, x: Expr) -> Expr:
    """Return atan2(`y`, `x`) in terms of atan and one `Select`."""
    # Half angles from the nearer half of the y axis, so that the only switch, y = 0, contains the branch cut.
    radius = sympy.sqrt(x**2 + y**2, evaluate=False)
    upper = sympy.pi / 2 - 2 * sympy.atan(x / (radius + y), evaluate=False)
    return Select(y, upper, 2 * sympy.atan(x / (radius - y), evaluate=False) - sympy.pi / 2)


Floor = _define_function("Floor", "floor({})", _evaluate_floor, sympy.floor, r"\lfloor %s \rfloor")
Ceil = _define_function("Ceil", "ceil({})", lambda u: -Floor(-u), sympy.ceiling, r"\lceil %s \rceil")
Mod = _define_function("Mod", "mod({}, {})", lambda a, b: a - b * Floor(a / b), sympy.Mod)
Abs = _define_function("Abs", "abs({})", lambda u: Select(u, u, -u), sympy.Abs, r"\left|%s\right|")
Sign = _define_function("Sign", "sign({})", lambda u: Select(u, Select(-u, 0, 1), -1), sympy.sign)
Max = _define_function("Max", "max({}, {})", lambda a, b: Select(a - b, a, b), sympy.Max)
Min = _define_function("Min", "min({}, {})", lambda a, b: Select(a - b, b, a), sympy.Min)
Atan2 = _define_function("Atan2", "atan2({}, {})", _expand_atan2, sympy.atan2)
Heaviside = _define_function(
    "Heaviside", "heaviside({})", lambda u: Select(u, 1, 0), sympy.Heaviside, r"H\left(%s\right)"
)


class Condition(PiecewiseFunction):
    """The base class of comparisons and logical operators, whose value is 1 (true) or 0 (false)."""

    @classmethod
    def to_primitives(cls, *arguments: Expr) -> Expr:
        """Return the condition on `arguments` in terms of `Select`."""
        return expand_conditional(cls(*arguments, evaluate=False), _ONE, _ZERO, Select)


def _define_condition(name: str, text: str, latex: str, sympy_class: Any) -> Any:
    """Create the `Condition` subclass `name`, which prints in brackets with the formats `text` and `latex`."""
    formats = {"text_format": f"({text})", "latex_format": rf"\left[{latex}\right]"}
    return type(name, (Condition,), {"__module__": __name__, "sympy_class": sympy_class, **formats})


AtLeast = _define_condition("AtLeast", "{} >= {}", r"%s \ge %s", sympy.Ge)
AtMost = _define_condition("AtMost", "{} <= {}", r"%s \le %s", sympy.Le)
Above = _define_condition("Above", "{} > {}", "%s > %s", sympy.Gt)
Below = _define_condition("Below", "{} < {}", "%s < %s", sympy.Lt)
Equal = _define_condition("Equal", "{} == {}", "%s = %s", sympy.Eq)
Not = _define_condition("Not", "not {}", r"\neg %s", sympy.Not)
And = _define_condition("And", "{} and {}", r"%s \wedge %s", sympy.And)
Or = _define_condition("Or", "{} or {}", r"%s \vee %s", sympy.Or)


class If(PiecewiseFunction):
    """The function if(condition, then, otherwise), in which any nonzero condition is true."""

    text_format = "if({}, {}, {})"
    latex_format = r"\begin{cases} %s & \text{if } %s \\ %s & \text{otherwise} \end{cases}"

    @classmethod
    def eval(cls, condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
        """Return the selected branch if `condition` is a number, else None to stay unevaluated (a SymPy hook)."""
        return cls.to_primitives(condition, then, otherwise) if condition.is_number else None

    @staticmethod
    def to_primitives(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
        """Return the conditional in terms of `Select`."""
        return expand_conditional(condition, then, otherwise, Select)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        """Return a LaTeX `cases` environment, raised to `exp` if that is given (a SymPy hook)."""
        condition, then, otherwise = map(printer.doprint, self.args)
        latex = self.latex_format % (then, condition, otherwise)
        return rf"\left({latex}\right)^{{{exp}}}" if exp else latex


def expand_conditional(
    condition: Expr, then: Value, otherwise: Value, select: Callable[[Expr, Value, Value], Value]
) -> Value:
    """Return `then` where `condition` is nonzero and `otherwise` elsewhere, as nested calls of `select`.

    `select` has the meaning of `Select`. Each switch is the difference of the two sides of a comparison.
    """
    function, operands = condition.func, condition.args
    if function is Not:
        return expand_conditional(operands[0], otherwise, then, select)
    if function is And:
        second = expand_conditional(operands[1], then, otherwise, select)
        return expand_conditional(operands[0], second, otherwise, select)
    if function is Or:
        return expand_conditional(operands[0], then, expand_conditional(operands[1], then, otherwise, select), select)
    if function is Heaviside:
        return select(operands[0], then, otherwise)
    if not isinstance(condition, Condition):
        return expand_conditional(Equal(condition, _ZERO, evaluate=False), otherwise, then, select)
    difference = operands[0] - operands[1]
    if function is Equal:
        return select(difference, select(-difference, then, otherwise), otherwise)
    switch = difference if function in (AtLeast, Below) else -difference
    is_strict = function in (Above, Below)
    return select(switch, otherwise, then) if is_strict else select(switch, then, otherwise)


def replace_arguments(expression: Expr, arguments: list[Expr]) -> Expr:
    """Return the operation of `expression` on new `arguments`, without simplification, which can be slow."""
    if all(new is old for new, old in zip(arguments, expression.args, strict=True)):
        return expression
    if expression.is_Add or expression.is_Mul:  # SymPy's canonical order, on which equality depends
        arguments = sorted(arguments, key=functools.cmp_to_key(sympy.Basic.compare))
    return expression.func(*arguments, evaluate=False)


def to_standard_sympy(expression: Expr) -> Expr:
    """Return `expression` with each `PiecewiseFunction` replaced by SymPy's equivalent, for users to compute with."""

    def to_boolean(node: Expr) -> Any:
        """Convert `node` to a SymPy Boolean that is true where it is nonzero."""
        if not isinstance(node, Condition):
            return _construct_unevaluated(sympy.Ne, to_numeric(node), _ZERO)
        convert = to_boolean if node.func in (Not, And, Or) else to_numeric
        return _construct_unevaluated(node.sympy_class, *map(convert, node.args))

    @functools.cache
    def to_numeric(node: Expr) -> Expr:
        """Convert `node` to a SymPy expression in which conditions are 1 or 0."""
        if isinstance(node, Condition | If):
            condition, then, otherwise = node.args if node.func is If else (node, _ONE, _ZERO)
            first = _construct_unevaluated(ExprCondPair, to_numeric(then), to_boolean(condition))
            second = _construct_unevaluated(ExprCondPair, to_numeric(otherwise), sympy.true)
            return _construct_unevaluated(sympy.Piecewise, first, second)
        if isinstance(node, PiecewiseFunction):
            return _construct_unevaluated(node.sympy_class, *map(to_numeric, node.args))
        return replace_arguments(node, [to_numeric(argument) for argument in node.args])

    return to_numeric(expression)


def _construct_unevaluated(sympy_class: Any, *arguments: Any) -> Expr:
    """Return `sympy_class(*arguments)` without SymPy's rewriting, which is exponential in nested conditionals."""
    if sympy_class in (sympy.Max, sympy.Min):
        return sympy_class(*arguments, evaluate=False)
    if sympy_class is sympy.Heaviside:
        return sympy_class(*arguments, 1, evaluate=False)  # H(0) = 1
    if sympy_class in (sympy.And, sympy.Or):
        # Their constructors rewrite even with `evaluate=False`, so set SymPy's private `_argset` directly.
        connective = sympy.Basic.__new__(sympy_class, *sympy.ordered(set(arguments)))
        connective._argset = frozenset(arguments)
        return connective
    return sympy.Basic.__new__(sympy_class, *arguments)
