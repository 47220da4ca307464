"""The XPPAUT reader; expected values are the output of XPPAUT 6.11, except where it rejects the input."""

import math
import pickle

import numpy as np
import pytest

from dynsys import InputError, load, simulate
from dynsys.numeric.right_hand_side import RightHandSide


@pytest.fixture
def ode_loader(tmp_path):
    """Return a function that loads `text` as an .ode file, with ";" as the line separator."""

    def load_ode(text):
        (tmp_path / "cell.ode").write_text(text.replace(";", "\n"), "utf-8")
        return load(tmp_path / "cell.ode")

    return load_ode


def evaluate_initial_rates(model):
    return RightHandSide(model).evaluate_rates(np.array(list(model.initial.values()))).tolist()


@pytest.mark.parametrize(
    ("formula", "expected"),
    {
        "2^3^2": 64,
        "2**3**2": 64,
        "-a^2": -4,
        "2/4/2": 0.25,
        "2-(3-4)": 3,
        "2^(-1)": 0.5,
        "1+2<4": 2,
        "3*2<4": 3,
        "2<3*4": 4,
        "2^3<2": 0,
        "-1<0": 0,
        "5-3>2": 4,
        "3>2>1": 0,
        "3==3+1": 2,
        "2*3&4": 1,
        "2&3*4": 4,
        "1+0|0": 1,
        "0|0+5": 5,
        "1-1&1": 0,
        "-3&1": 1,
        "not(0)*3": 3,
        "not(1)^0": 0,
        "not(a)<1": 1,
        "5-not(0)": 4,
        "1<2&3<4": 1,
        "heav(0)": 1,
        "sign(0)": 0,
        "flr(-1.5)": -2,
        "log(10)": math.log(10),
        "PI": math.pi,
        "mod(-1,3)": 2,
        "mod(1,-3)": 1,
        "mod(-1,-3)": -4,
        "mod(-4,-3)": -4,
        "mod(-1,b)": 6,
        "if(0)then(2)else(3)*10": 30,
        "2*IF(-1)THEN(2)ELSE(3)^2": 8,
        "A*B": 14,
        "sum(1,3)of(i')^2": 36,
        "sum(3,1)of(i')": 0,
        "sum(1.7,3.7)of(i')": 6,
        "sum(1,a)of(i')": 3,
        "shift(a,1.7)": 7,
        "atan2(1,-1)": 0.75 * math.pi,
        "2*-3": -6,
        "a^-1": 0.5,
        "0>-1": 1,
        "3!=2": 1,
        "ceil(1.5)": 2,  # XPPAUT rejects this formula
    }.items(),
)
def test_formulas_evaluate_as_in_xppaut(ode_loader, formula, expected):
    assert evaluate_initial_rates(ode_loader(f"par a=2,b=7;x'={formula}")) == pytest.approx([expected])


ARRAY_PREFIX = "x[0..3]'=k([j]);init x0=1,x1=10,x2=100,x3=1000;"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dV/dt=-v*Gk;V(0)=2;PARAM gK=3 other", [-6]),
        ("x'=f(3);par a=5;g(b)=a+b;f(A)=g(1)*a", [18]),
        ("x'=f(3);f(t)=t+z;z=4;n c=1", [7]),
        ("x'=c;p b=2;!c=a*2;!a=b+2", [8]),
        ("x'=p+d;p = 2;d=3;d;y'=2", [5]),
        ("x'=1+\\;2;# comment \\;y'=1;\" {a=1};b x-1;set s {x=2};only x", [3]),
        ("x'=x;x(0)=1;init x=2", [2]),
        ("x[1..3]'=[j*2]+[j-5]^2", [-14, -5, 2]),
        ("x[1..2]'=x[j];par a=3;x[1..2](0)=a*[j];init x1=7", [3, 6]),
        ("%[1..2];u[j]'=v[j];v[j]'=-[j];%;init v[1..2]=.[j]", [0.1, -1, 0.2, -2]),
        ("x'=shift(x,2)+f(1);y'=0;z=7;f(k)=shift(x,k);init y=3", [10, 0]),
        ("table w % 3 0 2 t^2;x[0..3]'=w([j]*1.5-1)", [-1, 0.5, 4, 8.5]),
        (ARRAY_PREFIX + "table w % 3 -1 1 t+2;special k=conv(0,4,1,w,x0)", [32, 321, 3210, 2100]),
        (ARRAY_PREFIX + "table w % 3 -1 1 t+2;special k=conv(per,4,1,w,x0)", [1032, 321, 3210, 2103]),
        (ARRAY_PREFIX + "table w % 5 1 5 t;special k=conv(even,4,2,w,x0)", [663, 5442, 4821, 3660]),
        (
            "x[0..1]'=k([j]);x2'=0;init x0=1,x1=10,x2=100;table w % 6 1 6 t;special k=mmult(3,2,w,x0)",
            [321, 654, 0],
        ),
        (
            "x[0..2]'=k([j]);x3'=0;init x0=1,x1=10,x2=100,x3=1000;"
            "table w % 6 1 6 t;table c % 6 0 5 mod(t,4);special k=sparse(3,2,w,c,x0)",
            [21, 4300, 65, 0],
        ),
        (  # expected values from the formula in the XPPAUT manual
            ARRAY_PREFIX + "table w % 3 -1 1 1;f(a,b)=a-b;special k=fconv(0,4,1,w,x0,x0,f)",
            [9, 81, 810, -900],
        ),
        ("x'=sin(x);@ fold=x,meth=rk4", [0]),
    ],
)
def test_statements_define_the_expected_right_hand_side(ode_loader, text, expected):
    assert evaluate_initial_rates(ode_loader(text)) == pytest.approx(expected)


def test_table_file_is_loaded_and_interpolated(ode_loader, tmp_path):
    (tmp_path / "w.tab").write_text("3\n0\n2\n5\n7\n11\n")
    assert evaluate_initial_rates(ode_loader("table w w.tab;x'=w(x);init x=1.5")) == [9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x'=-delay(x,1)", "line 2.*position 2.*Delays"),
        ("wiener w", "line 2: Noise"),
        ("x'=ran(1)", "line 2.*Noise"),
        ("x(t+1)=x", "line 2: Maps"),
        ("@ total=5, METH=discrete", "line 2: Maps"),
        ("@ meth=0", "line 2: Maps"),
        ("global 1 y-1 {y=0}", "line 2: Events"),
        ("u(t)=int{exp(-t)#u}", "line 2: Integrals"),
        ("0=y-1", "line 2: Algebraic"),
        ("markov z 2", "line 2: Markov"),
        ("export {y} {z}", "line 2: Compiled"),
        ("@ fold=y", "line 2: Resets"),
        ("x'=besselj(0,x)", "line 2.*besselj"),
        ("par gamma=1;x'=1+gama", "line 3.*position 3.*Did you mean 'gamma'"),
        ("par Y=1", "line 2.*declared on line 1"),
        ("x'=1/0", "line 2.*no real value"),
        ("x'=(1", "line 2.*Expected '\\)'"),
        ("x[1..3]'=x[j", "line 2.*unmatched"),
        ("x[1..999999]'=1", "line 2.*more than"),
        ("x'=sum(1,y)of(1)", "line 2.*must be constant"),
        ("x'=" + "(" * 99 + "1" + ")" * 99, "line 2.*nested"),
        # XPPAUT accepts these inputs but silently misinterprets them.
        ("par a=1/2", "line 2.*plain number"),
        ("y(0)=2*pi", "line 2.*plain number"),
        ("init y=1 # y=2", "line 2.*even after"),
        ("x[1..3]'=[2*j]", "line 2.*as arithmetic"),
        ("a=b+1;b=y", "line 2: 'a' uses 'b' before"),
        ("!a=y", "line 2.*only on parameters"),
        ("x'=y&not(y)", "line 2.*misreads 'not'"),
    ],
)
def test_rejected_input_reports_cause_and_line_number(ode_loader, text, message):
    with pytest.raises(InputError, match=rf"cell\.ode: {message}"):
        ode_loader(f"y'=-y;{text}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("x'=1/0;x(0)=1", "line 4: Equation for x,", id="equation"),
        pytest.param("x'=1;aux w=1/0", "line 5: Auxiliary w,", id="auxiliary"),
        pytest.param("aux y=1/0", "line 4: Auxiliary y_,", id="auxiliary named as a state"),
        pytest.param("x'=b;b=1/0", "line 5: Definition of b,", id="fixed quantity"),
        pytest.param("x'=b;!b=1/0", "line 5: Definition of b,", id="derived parameter"),
        pytest.param("x'=f(x);f(u)=u+1/0", "line 5: Definition of f,", id="function"),
        pytest.param("x[1..2]'=1;x[1..2](0)=1/0", "line 5: Initial value of x1,", id="undefined initial value"),
        pytest.param("x[1..2]'=1;x[1..2](0)=1/a", "line 5: Initial value of x1:", id="infinite initial value"),
        pytest.param("x[1..2]'=1;x[1..2](0)=y", "line 5: Initial value of x1 may", id="state in initial value"),
    ],
)
def test_model_errors_report_entry_and_line_number(ode_loader, text, message):
    """The reader accepts these files and `Model` rejects them; only the error's `EntryName` identifies the line."""
    with pytest.raises(InputError, match=rf"cell\.ode: {message}"):
        ode_loader(f"# a comment;par a=0;y'=-y;{text};z'=-z")


def test_parameter_in_summation_limit_cannot_change(ode_loader):
    with pytest.raises(InputError, match="n must be at most 3"):
        ode_loader("par n=3;number m=1;x'=sum(m,n-m)of(x)").with_parameters(n=4)


def test_nonautonomous_model_with_auxiliaries_round_trips_and_freezes(ode_loader, tmp_path):
    model = ode_loader("x'=a*T;z'=-z;par a=2;aux P.E.=x-t^2;aux x=2*x;@ t0=1;init x=1,z=4")
    model.save(tmp_path / "cell.toml")
    result = simulate(pickle.loads(pickle.dumps(load(tmp_path / "cell.toml"))), duration=2)
    assert result.at(-1)["x"] == pytest.approx(9)
    np.testing.assert_allclose(result.auxiliary["P_E"], 0, atol=1e-8)
    assert model.label("P_E") == "P.E."
    assert model.freeze("t", "z").parameters == {"a": 2, "t": 1, "z": 4}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_file_loads_with_any_newline_and_optional_bom(tmp_path, newline, encoding):
    path = tmp_path / "CELL.ODE"
    path.write_text("par\tβ = 2 # rate\n\nθ' = β*\\\n 3 \ndone", encoding, newline=newline)
    assert evaluate_initial_rates(load(path)) == [6]


def test_latin_1_comment_is_accepted(tmp_path):
    (tmp_path / "old.ode").write_text("# 5 µA\nx'=1", "latin-1")
    assert evaluate_initial_rates(load(tmp_path / "old.ode")) == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x'=a;a=f(1);f(u)=u+b;b=x", "line 2: 'a' uses 'b' before it is defined on line 4"),
        ("x'=1;par a=1;init a=2", "line 3: Unknown state 'a'"),
        ("x'=-not(x)", "line 1.*misreads 'not' after '-'"),
        ("x'=x+", "line 1.*position 3.*not the end"),
        ("x'=w(0);table w % 2 0 1 z", "line 2.*Unknown name 'z'"),
    ],
)
def test_reference_errors_report_line_number(ode_loader, text, message):
    with pytest.raises(InputError, match=message):
        ode_loader(text)


def test_constant_fixed_quantities_allow_forward_references(ode_loader):
    assert evaluate_initial_rates(ode_loader("x'=a;a=x+b;b=sum(1,f(n))of(i');f(u)=u+m;m=1;par n=2")) == [6]
