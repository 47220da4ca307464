"""Lowering of formulas to the engine's expression graph, with few operations and no avoidable overflow."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import sympy
from sympy import Expr

from continuation.expression import opcodes as op
from continuation.expression.graph import Graph, Node, collect_ancestors
from continuation.expression.program import restrict_domain
from dynsys.support.errors import InputError
from dynsys.symbolic.formula import MAX_EXPONENT, ConstantPower, DomainCondition, Formula, TemplateInstance
from dynsys.symbolic.logistic import ExponentialDivisor, choose_splits, match_divisor
from dynsys.symbolic.piecewise import Condition, Floor, If, PiecewiseFunction, Select, expand_conditional
from dynsys.symbolic.removable_singularities import Bernoulli, regularize_product

_OPCODES = {
    sympy.exp: op.EXP,
    sympy.log: op.LOG,
    sympy.sin: op.SIN,
    sympy.cos: op.COS,
    sympy.atan: op.ATAN,
    sympy.sinh: op.SINH,
    sympy.cosh: op.COSH,
    sympy.tanh: op.TANH,
    sympy.erf: op.ERF,
    Bernoulli: op.BERNOULLI,
    Floor: op.FLOOR,
}


def _build_pi(graph: Graph) -> Node:
    """Return the node 4 atan(1), which interval arithmetic encloses rigorously."""
    return 4 * graph.get_constant(1).apply_opcode(op.ATAN)


def _build_arcsine(x: Node) -> Node:
    """Return asin(`x`) in the half-angle form, which is also defined at x = -1 and x = 1."""
    return 2 * (x / (1 + (1 - x * x).apply_opcode(op.SQRT))).apply_opcode(op.ATAN)


# Functions without an opcode, in terms of those that have one.
_IDENTITIES: dict[Any, Callable[[Node], Node]] = {
    sympy.tan: lambda x: x.apply_opcode(op.SIN) / x.apply_opcode(op.COS),
    sympy.cot: lambda x: x.apply_opcode(op.COS) / x.apply_opcode(op.SIN),
    sympy.asin: _build_arcsine,
    sympy.acos: lambda x: _build_pi(x.graph) / 2 - _build_arcsine(x),
}


def find_exponent_names(formulas: Iterable[Formula]) -> frozenset[str]:
    """Return the names in exponents of nonconstant bases in `formulas`.

    Their values determine the domain: x^2 allows x < 0, but x^2.5 does not.
    """
    return frozenset(
        symbol.name
        for formula in formulas
        for function, arguments, _ in formula.domain_conditions
        if function is sympy.Pow and not arguments[0].is_number
        for symbol in arguments[1].free_symbols
    )


class FormulaLowerer:
    """A translator of formulas to nodes of `graph`.

    `inputs` holds the named input nodes in groups, from the constant ones to those that change most often. The level of
    a node is the highest index of a group that it depends on. Sums and products are accumulated in order of level, so
    that their constant part is computed once. `dependents` defines further names by formulas, in dependency order.
    """

    def __init__(self, graph: Graph, inputs: Sequence[Mapping[str, Node]], dependents: Mapping[str, Formula]) -> None:
        self._graph = graph
        self._inputs = {name: node for group in inputs for name, node in group.items()}
        self._nodes: dict[Expr, Node] = {}
        self._templates: dict[int, tuple[Node, list[Node]]] = {}  # (root, nodes to copy), by id of the template
        self._levels = {node: i for i, group in enumerate(inputs) for node in group.values()}
        for name, formula in dependents.items():
            self._inputs[name] = self.lower_formula(formula)

    def lower_formula(self, formula: Formula) -> Node:
        """Return the node for `formula`, which is undefined wherever a domain condition is violated."""
        if isinstance(formula, TemplateInstance):
            return self._instantiate_template(formula)
        guards = [guard for guard in map(self._lower_guard, formula.domain_conditions) if guard is not None]
        node = self._lower_expression(formula.expression)
        if guards and formula.expression.has(If, Condition):
            # `restrict_domain` skips a guard that is a subexpression, but here that may be in an unselected branch.
            return functools.reduce(lambda guarded, guard: guarded.apply_opcode(op.DOMAIN_GUARD, guard), guards, node)
        return restrict_domain(node, guards)

    def _instantiate_template(self, formula: TemplateInstance) -> Node:
        """Return the node for `formula` by copying the template's nodes that depend on its states or weights."""
        inputs = self._inputs
        copies = {inputs[old]: inputs[new] for old, new in formula.name_map.items()}
        for name, weight in formula.weights.items():
            if name not in inputs:
                (inputs[name],) = self._graph.add_inputs(1)
            copies[inputs[name]] = self._graph.get_constant(weight)
        if id(formula.template) not in self._templates:
            root, dependent_nodes, nodes_to_copy = self.lower_formula(formula.template), set(copies), []
            for node in collect_ancestors([root]):
                if not dependent_nodes.isdisjoint(node.operands):
                    dependent_nodes.add(node)
                    nodes_to_copy.append(node)
            self._templates[id(formula.template)] = root, nodes_to_copy
        root, nodes_to_copy = self._templates[id(formula.template)]
        for node in nodes_to_copy:
            operands = [copies.get(operand, operand) for operand in node.operands]
            if node.opcode in (op.ADD, op.MULTIPLY) and operands[0].index > operands[1].index:
                operands.reverse()  # the graph's canonical order, so that equal terms share a node
            copies[node] = self._graph.get_node(node.opcode, tuple(operands))
        return copies.get(root, root)

    def _lower_guard(self, condition: DomainCondition) -> Node | None:
        """Return a node that is undefined where `condition` is violated, or None if it always holds."""
        if condition.function is sympy.Pow:
            exponent = self._lower_expression(condition.arguments[1]).value
            if exponent is not None and exponent >= 0 and exponent.denominator == 1:
                return None
        node = self._lower_call(condition.function, condition.arguments)
        for predicate in reversed(condition.predicates):
            node = expand_conditional(predicate, node, self._graph.get_constant(0), self._lower_select)
        return node if node.value is None else None

    def _lower_select(self, switch: Expr, if_nonnegative: Node, if_negative: Node) -> Node:
        """Return the node that equals `if_nonnegative` where `switch` >= 0, and `if_negative` elsewhere."""
        return self._graph.select_by_sign(self._lower_expression(switch), if_nonnegative, if_negative)

    def _lower_expression(self, expression: Expr) -> Node:
        """Return the memoized node for `expression`, without domain guards."""
        if expression.is_Symbol:
            return self._inputs[expression.name]
        if expression not in self._nodes:
            self._nodes[expression] = self._build_node(expression)
        return self._nodes[expression]

    def _build_node(self, expression: Expr) -> Node:
        """Build the node for an `expression` that is not a symbol."""
        if expression.is_Rational:
            return self._graph.get_constant(Fraction(expression.p, expression.q))
        if expression is sympy.pi:
            return _build_pi(self._graph)
        if expression is sympy.E:
            return self._graph.get_constant(1).apply_opcode(op.EXP)
        if expression.is_Add:
            return self._reduce_by_level(operator.add, map(self._lower_expression, expression.args))
        if expression.func is Select:
            switch, *branches = expression.args
            return self._lower_select(switch, *map(self._lower_expression, branches))
        if isinstance(expression, PiecewiseFunction) and expression.func is not Floor:
            return self._lower_expression(expression.to_primitives(*expression.args))
        if expression.is_Mul and (regularized := regularize_product(expression)):
            return self._lower_expression(regularized.expression)
        if expression.is_Mul or expression.is_Pow:
            return self._reduce_by_level(operator.mul, self._lower_factors(sympy.Mul.make_args(expression)))
        return self._lower_call(expression.func, expression.args)

    def _lower_call(self, function: Any, arguments: Sequence[Expr]) -> Node:
        """Return the node for `function(*arguments)`, where `function` is a power or a function of one argument."""
        if function not in (sympy.Pow, ConstantPower, *_OPCODES, *_IDENTITIES):
            raise InputError(f"The function '{function.__name__}' is not supported.")
        operand, *others = map(self._lower_expression, arguments)
        if function in _OPCODES:
            return operand.apply_opcode(_OPCODES[function])
        if function in _IDENTITIES:
            return _IDENTITIES[function](operand)
        exponent = others[0]
        if arguments[0].is_number and not arguments[1].is_number and arguments[0].is_positive:
            return (exponent * operand.apply_opcode(op.LOG)).apply_opcode(op.EXP)
        if exponent.value is not None and not -MAX_EXPONENT <= exponent.value <= MAX_EXPONENT:
            raise InputError(f"The exponent {arguments[1]} is larger than {MAX_EXPONENT}.")
        return operand**exponent

    def _reduce_by_level(self, combine: Callable[[Node, Node], Node], nodes: Iterable[Node]) -> Node:
        """Reduce `nodes` with `combine` in order of increasing level, with constants first."""
        ordered = sorted(nodes, key=lambda node: (self._compute_level(node), node.value is None))
        return functools.reduce(combine, ordered)

    def _compute_level(self, node: Node) -> int:
        """Return the highest index of an input group that `node` depends on."""
        pending = [node]  # an explicit stack, because a long sum exceeds the recursion limit
        while node not in self._levels:
            operands = pending[-1].operands
            if unvisited := [operand for operand in operands if operand not in self._levels]:
                pending += unvisited
            else:
                self._levels[pending.pop()] = max((self._levels[operand] for operand in operands), default=0)
        return self._levels[node]

    def _lower_factors(self, factors: Sequence[Expr]) -> list[Node]:
        """Return nodes whose product equals that of `factors`, with quotients of exponentials as logistic functions."""
        if not any(factor.is_Pow or factor.func is sympy.exp for factor in factors):
            return [self._lower_expression(factor) for factor in factors]
        exponent = sympy.Add(*(factor.args[0] for factor in factors if factor.func is sympy.exp))
        divisors = {factor: divisor for factor in factors if (divisor := match_divisor(factor))}
        splits, remaining = choose_splits(divisors, exponent)
        nodes = []
        for factor in factors:
            if factor in splits:
                nodes += self._lower_logistic(divisors[factor], splits[factor])
            elif factor.is_Pow:
                nodes.append(self._lower_call(sympy.Pow, factor.args))
            elif factor.func is not sympy.exp or remaining == exponent:
                nodes.append(self._lower_expression(factor))
        if remaining not in (0, exponent):
            nodes.append(self._lower_expression(remaining).apply_opcode(op.EXP))
        return nodes

    def _lower_logistic(self, divisor: ExponentialDivisor, k: int) -> list[Node]:
        """Return nodes whose product is exp(`divisor.compute_shift(k)`) divided by `divisor`."""
        c, a, d, b, n = divisor
        if 2 * k < n:
            return self._lower_logistic(ExponentialDivisor(d, b, c, a, n), n - k)
        z = self._lower_expression(a - b + sympy.log(c / d))
        pair_count = n - k  # logistic(z) logistic(-z) is the derivative of logistic(z)
        weight = self._lower_expression(c) ** -k * self._lower_expression(d) ** -pair_count
        return [weight, z.apply_opcode(op.LOGISTIC) ** (k - pair_count), z.apply_logistic_derivative() ** pair_count]
