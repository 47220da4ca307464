"""Expression graphs, in which equal subexpressions share one node."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

from continuation.expression import opcodes as op


class Node:
    """An input, a constant, or an operation on earlier nodes.

    Arithmetic operators fold constants, simplify, and add the resulting node to the same graph.
    """

    __slots__ = ("graph", "index", "opcode", "operands", "value")

    def __init__(self, graph: Graph, opcode: int, operands: NodeTuple, value: Fraction | int | None) -> None:
        self.graph = graph
        self.opcode = opcode
        self.operands = operands
        self.value = value  # the exact value of a constant, otherwise None
        self.index = graph.allocate_index()  # in order of creation, so operands come first

    def apply_opcode(self, opcode: int, *others: Node) -> Node:
        """Return the node for `opcode` with the operands `(self, *others)`, without simplification."""
        return self.graph.get_node(opcode, (self, *others))

    def apply_logistic_derivative(self) -> Node:
        """Return the node for the derivative of the logistic function at this node."""
        return self.apply_opcode(op.LOGISTIC_DERIVATIVE, self.apply_opcode(op.LOGISTIC))

    def is_superlinear_power(self) -> bool:
        """Return whether this is a POWER a^b with a constant b > 1, whose derivative is 0 at the boundary a = 0."""
        return self.opcode == op.POWER and (self.operands[1].value or 0) > 1

    def apply_mask(self, opcode: int, switch: Node) -> Node:
        """Return a node equal to this one where `switch` satisfies `opcode` (IF_NONNEGATIVE or IF_NEGATIVE), else 0."""
        if switch.value is not None:
            return self if (switch.value >= 0) == (opcode == op.IF_NONNEGATIVE) else self.graph.get_constant(0)
        return self if self.value == 0 else self.apply_opcode(opcode, switch)

    def __neg__(self) -> Node:
        if self.value is not None:
            return self.graph.get_constant(-self.value)
        return self.operands[0] if self.opcode == op.NEGATE else self.apply_opcode(op.NEGATE)

    def __add__(self, term: Node | int) -> Node:
        other = self._to_node(term)
        if self.value is not None and other.value is not None:
            return self.graph.get_constant(self.value + other.value)
        if self.value == 0 or other.value == 0:
            return other if self.value == 0 else self
        if self.opcode == op.NEGATE and other.opcode == op.NEGATE:
            return -(-self + -other)
        if self.opcode == op.NEGATE or other.opcode == op.NEGATE:
            plus, minus = (other, -self) if self.opcode == op.NEGATE else (self, -other)
            return self.graph.get_constant(0) if plus is minus else plus.apply_opcode(op.SUBTRACT, minus)
        return self._apply_commutative(op.ADD, other)

    def __sub__(self, term: Node | int) -> Node:
        return self + -self._to_node(term)

    def __rsub__(self, term: int) -> Node:
        return -self + term

    def __mul__(self, factor: Node | int) -> Node:
        other = self._to_node(factor)
        if self.value is not None and other.value is not None:
            return self.graph.get_constant(self.value * other.value)
        for first, second in ((self, other), (other, self)):
            if first.value == 0:
                return first
            if first.value == 1:
                return second
            if first.opcode == op.NEGATE or first.value == -1:
                return -(-first * second)
        return self.apply_opcode(op.SQUARE) if self is other else self._apply_commutative(op.MULTIPLY, other)

    def __truediv__(self, divisor: Node | int) -> Node:
        return self * self._to_node(divisor) ** -1

    def __pow__(self, power: Node | int) -> Node:
        exponent = self._to_node(power)
        value = exponent.value
        if value is None or value.denominator > 2 or (value.denominator == 2 and value > 1):
            return self.apply_opcode(op.POWER, exponent)
        if value.denominator == 2:
            return self.apply_opcode(op.SQRT) ** value.numerator
        if value == -1:
            return self.graph.get_constant(Fraction(1, self.value)) if self.value else self.apply_opcode(op.RECIPROCAL)
        if value < 0:
            return (self**-1) ** -exponent
        if value <= 2:
            return self.graph.get_constant(1) if value == 0 else self if value == 1 else self * self
        return self.apply_opcode(op.INTEGER_POWER, exponent)

    __radd__ = __add__
    __rmul__ = __mul__

    def _to_node(self, other: Node | int) -> Node:
        """Return `other` as a node, converting an integer to a constant."""
        return other if isinstance(other, Node) else self.graph.get_constant(other)

    def _apply_commutative(self, opcode: int, other: Node) -> Node:
        """Apply `opcode` with the operands in index order, so that both orders give the same node."""
        first, second = (self, other) if self.index < other.index else (other, self)
        return first.apply_opcode(opcode, second)


NodeTuple = tuple[Node, ...]


class Graph:
    """A factory of nodes that creates each distinct constant and operation only once."""

    def __init__(self) -> None:
        self._nodes: dict[object, Node] = {}
        self._node_count = 0

    def allocate_index(self) -> int:
        """Return the index for a new node."""
        self._node_count += 1
        return self._node_count

    def add_inputs(self, count: int) -> list[Node]:
        """Create and return `count` new input nodes."""
        return [Node(self, op.INPUT, (), None) for _ in range(count)]

    def get_constant(self, value: Fraction | int) -> Node:
        """Return the node for the exact constant `value`, creating it if necessary."""
        key = int(value.numerator), int(value.denominator)
        if key not in self._nodes:  # integers are stored as int, which is much faster than Fraction
            self._nodes[key] = Node(self, op.CONSTANT, (), key[0] if key[1] == 1 else value)
        return self._nodes[key]

    def get_node(self, opcode: int, operands: NodeTuple) -> Node:
        """Return the node for `opcode` applied to `operands`, creating it if necessary."""
        node = self._nodes.get((opcode, operands))
        if node is None:
            node = self._nodes[opcode, operands] = Node(self, opcode, operands, None)
        return node

    def select_by_sign(self, switch: Node, if_nonnegative: Node, if_negative: Node) -> Node:
        """Return a node for `if_nonnegative` where `switch` >= 0, else `if_negative`. The other may be undefined."""
        return if_nonnegative.apply_mask(op.IF_NONNEGATIVE, switch) + if_negative.apply_mask(op.IF_NEGATIVE, switch)

    def sum_terms(self, terms: Iterable[Node]) -> Node:
        """Return the node for the sum of `terms`, which is the constant 0 if there are none."""
        return sum(terms, self.get_constant(0))


def collect_ancestors(outputs: Iterable[Node]) -> list[Node]:
    """Return `outputs` and all nodes that they depend on, in topological order (operands first)."""
    seen = set(outputs)
    pending = list(seen)
    while pending:
        for operand in pending.pop().operands:
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=operator.attrgetter("index"))


_ARITHMETIC_OPERATORS: dict[int, Callable[..., Node]] = {
    op.ADD: operator.add,
    op.SUBTRACT: operator.sub,
    op.MULTIPLY: operator.mul,
    op.SQUARE: lambda a: a * a,
    op.NEGATE: operator.neg,
}


def rewrite_nodes(outputs: Sequence[Node], replace: Callable[[Node, NodeTuple], Node | None]) -> NodeTuple:
    """Return `outputs` rebuilt with the substitutions that `replace` makes.

    `replace(node, rewritten_operands)` is called for each operation, and returns its replacement or None to keep it.
    """
    rewritten: dict[Node, Node] = {}
    for node in collect_ancestors(outputs):
        operands = tuple(rewritten[operand] for operand in node.operands)
        if operands and (replacement := replace(node, operands)) is not None:
            rewritten[node] = replacement
        elif operands == node.operands:
            rewritten[node] = node
        elif node.opcode in _ARITHMETIC_OPERATORS:
            rewritten[node] = _ARITHMETIC_OPERATORS[node.opcode](*operands)
        else:
            rewritten[node] = node.graph.get_node(node.opcode, operands)
    return tuple(rewritten[output] for output in outputs)
