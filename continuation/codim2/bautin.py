"""A division-free condition that vanishes with the first Lyapunov coefficient, for systems of two states.

At a Hopf point J^2 = -k, with k = det J = w^2. So q = J v + iw v is an eigenvector for v = (1, 0), and the inverses in
Kuznetsov's formula are multiples of J and of 2iw + J. A pair (r, s) below represents r + iw s.
"""

import itertools

from continuation.expression.derivatives import build_jacobian
from continuation.expression.graph import Node
from continuation.problem.bifurcation_conditions import build_determinant
from continuation.problem.vector_field import VectorField

ComplexNode = tuple[Node, Node]
ComplexVector = list[ComplexNode]


def build_bautin_condition(field: VectorField) -> Node:
    """Build an expression that is zero at a Hopf point of `field` if its first Lyapunov coefficient is zero."""
    graph, jacobian = field.graph, field.state_jacobian
    zero, one, k = graph.get_constant(0), graph.get_constant(1), build_determinant(jacobian)

    def multiply(a: ComplexNode, b: ComplexNode) -> ComplexNode:
        return a[0] * b[0] - k * a[1] * b[1], a[0] * b[1] + a[1] * b[0]

    def apply_form(*vectors: ComplexVector) -> ComplexVector:
        """Apply the derivative of f whose order is the number of `vectors` to them."""
        result = []
        for equation in field.equations:
            real = imaginary = zero
            for columns in itertools.product(range(2), repeat=len(vectors)):
                derivative, term = equation, (one, zero)
                for column, vector in zip(columns, vectors, strict=True):
                    derivative = build_jacobian([derivative], field.states)[0][column]
                    term = multiply(term, vector[column])
                real, imaginary = real + derivative * term[0], imaginary + derivative * term[1]
            result.append((real, imaginary))
        return result

    q = [(jacobian[0][0], one), (jacobian[1][0], zero)]
    conjugate, b_qq = [(r, -s) for r, s in q], apply_form(q, q)
    h11 = apply_form(apply_form(q, conjugate))
    h20 = [(r - 2 * k * b, s + 2 * a) for (r, s), (a, b) in zip(apply_form(b_qq), b_qq, strict=True)]
    terms = zip(apply_form(q, q, conjugate), apply_form(q, h11), apply_form(conjugate, h20), strict=True)
    cubic = [(3 * k * c[0] + 6 * g[0] - h[0], 3 * k * c[1] + 6 * g[1] - h[1]) for c, g, h in terms]
    # Re <p, r> is proportional to the second entry of Im (J + iw) r.
    return apply_form(cubic)[1][1] + cubic[1][0]
