"""Forward-mode automatic differentiation, which adds the derivatives as nodes to the same graph."""

from collections.abc import Callable, Mapping, Sequence

from continuation.expression import opcodes as op
from continuation.expression.bernoulli import MAX_DERIVATIVE_ORDER
from continuation.expression.graph import Graph, Node, collect_ancestors


def _build_half_sqrt_pi(graph: Graph) -> Node:
    """Return the node for sqrt(pi) / 2, as sqrt(atan(1)) so that its interval enclosure is rigorous."""
    return graph.get_constant(1).apply_opcode(op.ATAN).apply_opcode(op.SQRT)


def _differentiate_bernoulli(x: Node, order: Node) -> Node:
    """Return the node for the Bernoulli function's derivative of the constant `order` at `x`."""
    if order.value is None or order.value > MAX_DERIVATIVE_ORDER:
        raise NotImplementedError(f"x / (e^x - 1) has derivatives up to order {MAX_DERIVATIVE_ORDER}.")
    return x.apply_opcode(op.BERNOULLI_DERIVATIVE, order)


# The derivative of z = operation(a, b) with respect to a, and to b.
_FIRST_OPERAND_RULES: dict[int, Callable[[Node, Node, Node], Node | int]] = {
    op.ADD: lambda z, a, b: 1,
    op.SUBTRACT: lambda z, a, b: 1,
    op.MULTIPLY: lambda z, a, b: b,
    op.NEGATE: lambda z, a, b: -1,
    op.RECIPROCAL: lambda z, a, b: -(z * z),
    op.SQUARE: lambda z, a, b: 2 * a,
    op.LOGISTIC: lambda z, a, b: a.apply_logistic_derivative(),
    op.LOGISTIC_DERIVATIVE: lambda z, a, b: z * (1 - 2 * b),
    op.EXP: lambda z, a, b: z,
    op.LOG: lambda z, a, b: a**-1,
    op.SQRT: lambda z, a, b: z**-1 / 2,
    op.INTEGER_POWER: lambda z, a, b: b * a ** (b - 1),
    op.POWER: lambda z, a, b: b * a ** (b - 1),
    op.POSITIVE_POWER: lambda z, a, b: b * a.apply_opcode(op.POSITIVE_POWER, b - 1),
    op.SIN: lambda z, a, b: a.apply_opcode(op.COS),
    op.COS: lambda z, a, b: -a.apply_opcode(op.SIN),
    op.ATAN: lambda z, a, b: (1 + a * a) ** -1,
    op.SINH: lambda z, a, b: a.apply_opcode(op.COSH),
    op.COSH: lambda z, a, b: a.apply_opcode(op.SINH),
    op.TANH: lambda z, a, b: 4 * (2 * a).apply_logistic_derivative(),
    op.DOMAIN_GUARD: lambda z, a, b: 1,
    op.ERF: lambda z, a, b: (-(a * a)).apply_opcode(op.EXP) / _build_half_sqrt_pi(a.graph),
    op.BERNOULLI: lambda z, a, b: _differentiate_bernoulli(a, a.graph.get_constant(1)),
    op.BERNOULLI_DERIVATIVE: lambda z, a, b: _differentiate_bernoulli(a, b + 1),
    op.FLOOR: lambda z, a, b: 0,
}
_SECOND_OPERAND_RULES: dict[int, Callable[[Node, Node, Node], Node | int]] = {
    op.ADD: lambda z, a, b: 1,
    op.SUBTRACT: lambda z, a, b: -1,
    op.MULTIPLY: lambda z, a, b: a,
    op.POWER: lambda z, a, b: z * a.apply_opcode(op.LOG),
    op.DOMAIN_GUARD: lambda z, a, b: 0,
    op.LOGISTIC_DERIVATIVE: lambda z, a, b: 0,  # b only caches logistic(a); the rule for a is the total derivative
}

SparseGradient = dict[int, Node]  # by column; a missing column is zero


def _apply_chain_rule(outputs: Sequence[Node], seeds: Mapping[Node, SparseGradient]) -> list[SparseGradient]:
    """Return the gradient of each of the `outputs`, given the gradients `seeds` of the inputs."""
    gradients = dict(seeds)
    for node in collect_ancestors(outputs):
        gradient = gradients.setdefault(node, {})
        if node.opcode in (op.IF_NONNEGATIVE, op.IF_NEGATIVE):  # not a product, since 0 * NaN is NaN
            value, switch = node.operands
            gradient |= {j: inner.apply_mask(node.opcode, switch) for j, inner in gradients[value].items()}
            continue
        for operand, rules in zip(node.operands, (_FIRST_OPERAND_RULES, _SECOND_OPERAND_RULES), strict=False):
            if gradients[operand]:
                partial = rules[node.opcode](node, node.operands[0], node.operands[-1])
                for column, inner in gradients[operand].items():
                    term = inner if partial == 1 else inner * partial
                    gradient[column] = term + gradient[column] if column in gradient else term
    return [gradients[output] for output in outputs]


def build_gradients(outputs: Sequence[Node], inputs: Sequence[Node]) -> list[SparseGradient]:
    """Return the sparse gradient of each of the `outputs` with respect to `inputs`."""
    one = inputs[0].graph.get_constant(1)
    return _apply_chain_rule(outputs, {node: {column: one} for column, node in enumerate(inputs)})


def build_jacobian(outputs: Sequence[Node], inputs: Sequence[Node]) -> list[list[Node]]:
    """Return the dense Jacobian of `outputs` with respect to `inputs`, as a list of rows."""
    zero, rows = inputs[0].graph.get_constant(0), build_gradients(outputs, inputs)
    return [[row.get(column, zero) for column in range(len(inputs))] for row in rows]


def differentiate_along(outputs: Sequence[Node], inputs: Sequence[Node], direction: Sequence[Node]) -> list[Node]:
    """Return the directional derivatives of `outputs`: their Jacobian by `inputs`, times `direction`."""
    seeds = {node: {0: component} for node, component in zip(inputs, direction, strict=True)}
    return [row.get(0, inputs[0].graph.get_constant(0)) for row in _apply_chain_rule(outputs, seeds)]
