"""The opcodes of a program, on operands a and b. They are plain integers, which kernels treat as constants."""

ADD = 0  # the floating-point interpreters rely on the values of the first three
SUBTRACT = 1
MULTIPLY = 2
NEGATE = 3
RECIPROCAL = 4
SQUARE = 5
LOGISTIC = 6  # 1 / (1 + exp(-a))
LOGISTIC_DERIVATIVE = 7  # its derivative, finite even where exp overflows; b is the logistic of a
EXP = 8
LOG = 9
SQRT = 10
INTEGER_POWER = 11  # a ** b for a constant integer b > 2
POWER = 12  # a ** b for a >= 0
SIN = 13
COS = 14
ATAN = 15
SINH = 16
COSH = 17
TANH = 18
DOMAIN_GUARD = 19  # a, but only where b is defined
ERF = 20
BERNOULLI = 21  # a / (exp(a) - 1), and 1 at a = 0
BERNOULLI_DERIVATIVE = 22  # of the constant order b
POSITIVE_POWER = 23  # a ** b for a >= 0, else 0

# The operations that are only piecewise smooth. In the first two, a may be undefined where unused.
IF_NONNEGATIVE = 24  # a where b >= 0, else 0
IF_NEGATIVE = 25  # a where b < 0, else 0
FLOOR = 26

# Leaves of a graph, which need no instruction.
CONSTANT = 27
INPUT = 28
