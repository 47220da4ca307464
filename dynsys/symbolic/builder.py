"""Construction of formulas, with their domains recorded and their sizes limited.

SymPy simplifies during construction: sqrt(x)**2 and exp(log(x)) become x, and 9**9**9 is evaluated exactly. Every
operation therefore goes through a `FormulaBuilder`, which first records the domain and checks the sizes.
"""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import sympy
from sympy import Expr

from dynsys.support.errors import InputError, make_name_error
from dynsys.symbolic.formula import (
    ELEMENTARY_FUNCTIONS,
    MAX_EXPONENT,
    ConstantPower,
    DomainCondition,
    Formula,
    apply_elementary,
    match_exponential_sum,
)
from dynsys.symbolic.piecewise import If, Not
from dynsys.symbolic.removable_singularities import regularize_product

MAX_BITS = 4096  # of a numerator or denominator
MAX_NODE_COUNT = 100_000  # operations and operands, with the definitions expanded
MAX_DEPTH = 100
MAX_BUILD_OPERATIONS = 200_000  # per formula, with the calls of user functions expanded

_MAX_BINARY_EXPONENT = 1020  # keeps a rational number within the range of normal floats
_PARTIAL_FUNCTIONS = frozenset({sympy.log, sympy.tan, sympy.cot, sympy.asin, sympy.acos})
_NUMBER_RANGE_MESSAGE = "A number is too large, too small or has too many digits."
_SIZE_LIMIT_MESSAGE = (
    f"With its definitions expanded, the expression has more than {MAX_NODE_COUNT:,} nodes or {MAX_DEPTH} levels."
)


class FormulaBuilder:
    """The builder of one formula. It collects the names used and the domain conditions of all operations.

    `scope` maps each name to its formula. The methods raise `InputError` if a size limit is exceeded or a constant has
    no real value.
    """

    def __init__(self, scope: Mapping[str, Formula]) -> None:
        self.scope = scope
        self._domain_conditions: dict[DomainCondition, None] = {}  # an ordered set
        self._names: set[str] = set()
        self._size_cache: dict[Expr, tuple[int, int]] = {}
        self._removable_divisors: set[Expr] = set()  # their zeros are removable singularities
        self._operation_count = 0
        self.call_cache: dict[Hashable, Formula] = {}  # results of user functions, by function and arguments

    def resolve_name(self, name: str) -> Expr:
        """Return the expression for `name` in the scope; "pi" is the constant unless the scope defines it."""
        if name not in self.scope:
            if name == "pi":
                return sympy.pi
            if name in ("e", "E"):
                raise InputError(f"Unknown name '{name}'. Write exp(x) for the exponential.")
            raise make_name_error("name", name, self.scope)
        return self.use_formula(self.scope[name])

    def build_subformula(self, build_expression: Callable[[], Expr]) -> Formula:
        """Call `build_expression` and return a separate formula, whose domain applies only after `use_formula`."""
        outer_state = self._domain_conditions, self._names
        self._domain_conditions, self._names = {}, set()
        subformula = Formula(build_expression(), tuple(self._domain_conditions), frozenset(self._names))
        self._domain_conditions, self._names = outer_state
        return subformula

    def use_formula(self, formula: Formula, predicate: Expr = sympy.S.One) -> Expr:
        """Return the expression of `formula`, record its names, and require its domain where `predicate` is nonzero."""
        self.count_operations(1 + len(formula.domain_conditions))
        self._names |= formula.names
        if predicate != 0:
            outer_predicates = () if predicate.is_number else (predicate,)
            for function, arguments, predicates in formula.domain_conditions:
                self._domain_conditions[DomainCondition(function, arguments, outer_predicates + predicates)] = None
        return formula.expression

    def count_operations(self, count: int) -> None:
        """Add `count` to the operations performed, and raise `InputError` above MAX_BUILD_OPERATIONS."""
        self._operation_count += count
        if self._operation_count > MAX_BUILD_OPERATIONS:
            raise InputError(_SIZE_LIMIT_MESSAGE)

    def build_conditional(self, condition: Formula, then: Formula, otherwise: Formula) -> Expr:
        """Return if(`condition`, `then`, `otherwise`). Each branch must be defined only where it is selected."""
        predicate = self.use_formula(condition)
        branches = self.use_formula(then, predicate), self.use_formula(otherwise, Not(predicate))
        return self.apply_function(If, predicate, *branches)

    def build_quotient(self, numerator: Expr, divisor: Expr) -> Expr:
        """Return `numerator` / `divisor`, and require `divisor` to be nonzero."""
        return numerator * self.build_power(divisor, sympy.S.NegativeOne)

    def build_square(self, base: Expr) -> Expr:
        """Return `base` squared."""
        return self.build_power(base, sympy.Integer(2))

    def build_power(self, base: Expr, exponent: Expr) -> Expr:
        """Return `base` to the power `exponent`, and record the domain of that power."""
        self._measure_size(base)
        _check_exponent(exponent)
        if any(log.args[0] == base for log in exponent.atoms(sympy.log)):
            # SymPy would cancel the logarithm in b^(u/log(b)) itself, without the size checks.
            return self.apply_function(sympy.exp, exponent * self.apply_function(sympy.log, base))
        constant = sympy.Mul(*(factor for factor in sympy.Mul.make_args(base) if factor.is_number))
        if exponent.is_Rational and constant is not sympy.S.One:
            bit_count = max(map(_count_bits, constant.atoms(sympy.Rational)), default=0)
            if (bit_count - 1) * abs(exponent.p) > MAX_BITS * exponent.q:
                raise InputError(_NUMBER_RANGE_MESSAGE)
        if not exponent.is_Integer:
            self._require_defined(sympy.Pow, base, exponent)
            is_expensive_root = exponent.is_Rational and (exponent.q > 4 or not constant.is_Rational)
            if is_expensive_root and constant not in (0, 1, -1):
                magnitude = constant if constant.is_positive else -constant
                return self._validate_result(ConstantPower(magnitude, exponent) * sympy.Pow(base / magnitude, exponent))
        elif exponent.p < 0:
            self._require_nonzero(base)
        return self._validate_result(sympy.Pow(base, exponent))

    def apply_function(self, function: Any, *arguments: Expr) -> Expr:
        """Return `function(*arguments)` for an elementary or piecewise function, and record its domain."""
        for argument in arguments:
            self._measure_size(argument)
        if function not in ELEMENTARY_FUNCTIONS:
            return self._validate_result(function(*arguments))
        if function in _PARTIAL_FUNCTIONS:
            self._require_defined(function, *arguments)
        if function is sympy.exp:
            return self._validate_result(self._build_exponential(*arguments))
        return self._validate_result(apply_elementary(function, *arguments))

    def to_formula(self, expression: Expr) -> Formula:
        """Return `expression` with the recorded names and domain conditions, except for removable singularities."""
        self._measure_size(expression)
        conditions = tuple(
            condition
            for condition in self._domain_conditions
            if not (condition.arguments[1:] == (-1,) and condition.arguments[0] in self._removable_divisors)
        )
        return Formula(expression, conditions, frozenset(self._names))

    def _build_exponential(self, argument: Expr) -> Expr:
        """Return exp(`argument`), with each exp(c log(u)) built as u^c, which SymPy would do without size checks."""
        powers, other_terms = [], []
        for term in sympy.Add.make_args(argument):
            logs = [factor for factor in sympy.Mul.make_args(term) if factor.func is sympy.log]
            if len(logs) == 1 and (term / logs[0]).is_Rational:
                powers.append(self.build_power(logs[0].args[0], term / logs[0]))
            else:
                other_terms.append(term)
        return sympy.Mul(*powers, sympy.exp(sympy.Add(*other_terms)))

    def _require_defined(self, function: Any, *arguments: Expr) -> None:
        """Record that `function(*arguments)` must be defined, unless all `arguments` are numbers."""
        if not all(argument.is_number for argument in arguments):
            self._domain_conditions[DomainCondition(function, arguments)] = None

    def _require_nonzero(self, divisor: Expr) -> None:
        """Record that each factor of `divisor` that can vanish must be nonzero."""
        # SymPy also inverts each factor separately, so the conditions reuse the quotient's nodes.
        for factor in sympy.Mul.make_args(divisor):
            if factor.is_Pow and factor.exp.is_Integer:
                if factor.exp.p > 0:
                    self._require_nonzero(factor.base)
            elif match_exponential_sum(factor) is None:
                self._require_defined(sympy.Pow, factor, sympy.S.NegativeOne)

    def _validate_result(self, result: Expr) -> Expr:
        """Return `result` after checking its size and, if it is a number, that it is real and finite."""
        if result.is_number and not result.is_Rational:
            value = result.evalf()
            if not (value.is_Float or value.is_Rational):
                raise InputError("The expression has no real value, as with 1/0, log(0) or sqrt(-1).")
            if math.isinf(float(value)):
                raise InputError(_NUMBER_RANGE_MESSAGE)
        self._measure_size(result)
        return result

    def _measure_size(self, expression: Expr) -> tuple[int, int]:
        """Return (node count, depth) of `expression`, enforce the limits, and record its removable divisors."""
        if expression not in self._size_cache:
            if expression.is_Rational:
                binary_exponent = expression.p.bit_length() - expression.q.bit_length()
                if _count_bits(expression) > MAX_BITS or abs(binary_exponent) > _MAX_BINARY_EXPONENT:
                    raise InputError(_NUMBER_RANGE_MESSAGE)
            elif expression.is_Pow:
                _check_exponent(expression.exp)
            elif expression in (sympy.zoo, sympy.nan, sympy.I):
                raise InputError("The expression has no real value.")
            sizes = [self._measure_size(argument) for argument in expression.args]
            node_count = 1 + sum(count for count, _ in sizes)
            depth = 1 + max((depth for _, depth in sizes), default=0)
            if node_count > MAX_NODE_COUNT or depth > MAX_DEPTH:
                raise InputError(_SIZE_LIMIT_MESSAGE)
            if expression.is_Mul and (regularized := regularize_product(expression)):
                self._removable_divisors |= regularized.divisors
            self._size_cache[expression] = node_count, depth
        return self._size_cache[expression]


def _check_exponent(exponent: Expr) -> None:
    """Raise `InputError` if `exponent` is a rational number whose magnitude exceeds MAX_EXPONENT."""
    if exponent.is_Rational and abs(exponent.p) > MAX_EXPONENT * exponent.q:
        raise InputError(f"An exponent is larger than {MAX_EXPONENT}.")


def _count_bits(rational: Expr) -> int:
    """Return the bit length of the numerator or the denominator of `rational`, whichever is longer."""
    return int(max(rational.p.bit_length(), rational.q.bit_length()))
