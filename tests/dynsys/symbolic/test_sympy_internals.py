"""Guards for the behavior of SymPy that dynsys uses and that has no public interface."""

import pickle

import pytest
import sympy

from dynsys import Model
from dynsys.storage.expressions import from_tree, to_tree
from dynsys.symbolic.printing import Notation, to_latex

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(("operator", "expected_type"), [("and", sympy.And), ("or", sympy.Or)])
def test_connective_has_sympy_argument_set(operator, expected_type):
    """`piecewise._construct_unevaluated` sets `_argset`, which `make_args` reads."""
    model = Model({"x": f"if(x > 0 {operator} y > 1, 1, 2)", "y": 0})
    condition = model.equations["x"].args[0].cond
    assert condition == expected_type(x > 0, y > 1)
    assert expected_type.make_args(condition) == {x > 0, y > 1}


@pytest.mark.parametrize(("bit_count", "expected"), [(13, 13), (53, 53), (100, 53)])
def test_stored_float_preserves_precision_up_to_double(bit_count, expected):
    """`to_tree` reads `Float._prec`."""
    tree = to_tree(sympy.Float(0.375, precision=bit_count))
    assert tree == ["float", 0.375, expected]
    assert from_tree(tree) == sympy.Float(0.375, precision=expected)


def test_notation_and_symbol_are_cached_separately():
    notation = Notation("x", r"\hat{x}")
    assert to_latex(pickle.loads(pickle.dumps(notation))) == r"\hat{x}"
    assert to_latex(sympy.Symbol("x")) == "x"
