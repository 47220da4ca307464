"""Generate the Fortran source of a model for AUTO-07p."""

import sympy

from dynsys.model import Model

# The clock runs from AUTO's call of stpnt until exit, so process startup is not timed.
TEMPLATE = """\
module stopwatch
  use iso_c_binding
  integer(8) :: started
  interface
    integer(c_int) function atexit(handler) bind(c)
      import
      type(c_funptr), value :: handler
    end function
  end interface
contains
  subroutine report() bind(c)
    integer(8) :: now, rate
    call system_clock(now, rate)
    write(0, *) dble(now - started) / rate
  end subroutine
end module

subroutine stpnt(ndim, u, par, t)
  use stopwatch
  integer :: ndim, status
  double precision :: u(ndim), par(*), t
  u = 0
  status = atexit(c_funloc(report))
  call system_clock(started)
end subroutine

subroutine func(ndim, u, icp, par, ijac, f, dfdu, dfdp)
  implicit double precision (w)
  integer :: ndim, icp(*), ijac
  double precision :: u(ndim), par(*), f(ndim), dfdu(ndim, ndim), dfdp(ndim, *)
{body}
end subroutine
"""
UNUSED_ROUTINES = ("bcnd", "icnd", "fopt", "pvls")


# On a restart AUTO does not call stpnt, so the clock starts at the first call of pvls.
_START_CLOCK = """subroutine pvls
  use stopwatch
  double precision :: unused(1)
  if (started == 0) call stpnt(1, unused, unused, unused(1))
"""


def generate_restartable_source(model: Model, *parameters: str) -> str:
    """Return the model's source with a clock that also starts when AUTO restarts from saved data."""
    return generate_auto_source(model, *parameters).replace("subroutine pvls\n", _START_CLOCK)


def generate_auto_source(model: Model, *parameters: str) -> str:
    """Return the equations with exact derivatives by the states and `parameters`; other parameters are constants."""
    state_count = len(model.states)
    states = [sympy.Symbol(f"u({i})") for i in range(1, state_count + 1)]
    parameter_symbols = {name: sympy.Symbol(f"par({k})") for k, name in enumerate(parameters, 1)}
    substitutions = {name: sympy.Float(value) for name, value in model.parameters.items()}
    substitutions |= dict(zip(model.states, states, strict=True)) | parameter_symbols
    right_hand_sides = [model.equations[name] for name in model.states]
    right_hand_sides = [
        f.xreplace({symbol: substitutions[symbol.name] for symbol in f.free_symbols}) for f in right_hand_sides
    ]

    targets = {f"f({i})": f for i, f in enumerate(right_hand_sides, 1)}
    for i, f in enumerate(right_hand_sides, 1):
        targets |= {f"dfdu({i}, {j})": f.diff(x) for j, x in enumerate(states, 1)}
        targets |= {f"dfdp({i}, {k})": f.diff(p) for k, p in enumerate(parameter_symbols.values(), 1)}
    subexpressions, reduced = sympy.cse(list(targets.values()), sympy.numbered_symbols("w"))
    outputs = list(zip(targets, reduced, strict=True))

    # AUTO often requests only the right-hand side (ijac = 0), and then no derivatives are evaluated.
    rhs_symbols = set().union(*(f.free_symbols for f in reduced[:state_count]))
    for name, value in reversed(subexpressions):
        if name in rhs_symbols:
            rhs_symbols |= value.free_symbols
    body = [
        *(_format_assignment(*assignment) for assignment in subexpressions if assignment[0] in rhs_symbols),
        *(_format_assignment(*assignment) for assignment in outputs[:state_count]),
        "if (ijac == 0) return",
        *(_format_assignment(*assignment) for assignment in subexpressions if assignment[0] not in rhs_symbols),
        *(_format_assignment(*assignment) for assignment in outputs[state_count:]),
    ]
    stub_routines = "".join(f"subroutine {name}\nend subroutine\n" for name in UNUSED_ROUTINES)
    # At a special point AUTO requests only the derivatives by the states (ijac = 1), and has no storage for dfdp.
    return TEMPLATE.format(body="\n".join(body).replace("\ndfdp(", "\nif (ijac > 1) dfdp(")) + stub_routines


def _format_assignment(target: object, value: sympy.Expr) -> str:
    """Format the assignment of `value` to `target` in free-form Fortran."""
    return str(sympy.fcode(value, str(target), source_format="free", standard=2003))
