"""Translation of an XPPAUT .ode file into a model."""

import math
import random
import re
from collections.abc import Mapping
from pathlib import Path

from continuation.jit.garbage_collection import pause_garbage_collection
from dynsys.formats.xpp.declarations import Declarations, parse_declarations, parse_number
from dynsys.formats.xpp.preprocessor import expand_statements, locate_errors, make_unsupported_error
from dynsys.formats.xpp.symbol_table import SymbolTable
from dynsys.model import Model, validation
from dynsys.model.equation_system import TIME
from dynsys.support.errors import InputError, LocatedError
from dynsys.symbolic.evaluation import evaluate_formula
from dynsys.symbolic.parser import split_tokens

_PERIODICITY_TOLERANCE = 1e-4  # relative; allows for a tor_per that is rounded to a few digits


@pause_garbage_collection()
def translate_model(text: str, path: Path) -> Model:
    """Return the model in the file content `text`. `path` gives its name and the directory of table files."""
    declarations = parse_declarations(expand_statements(text))
    symbols = SymbolTable(declarations, path.parent)
    equations, auxiliary = {}, {}
    labels: dict[str, str] = {}
    line_numbers: dict[tuple[str, str], int] = {}
    for declaration in declarations.filter_by_kind("state", "number", "derived", "fixed", "function"):
        with locate_errors(declaration.line_number):
            if declaration.kind == "state":
                equations[declaration.name] = symbols.translate_text(declaration.text)
                line_numbers["equations", declaration.name] = declaration.line_number
            else:
                symbols.add_definition(declaration)
    for declaration in declarations.auxiliary:
        name = re.sub(r"\W+", "_", declaration.name).strip("_")
        name = name if name[:1].isalpha() else f"aux{name}"
        while name in auxiliary or name in equations:
            name += "_"
        with locate_errors(declaration.line_number):
            auxiliary[name] = symbols.translate_text(declaration.text)
        line_numbers["auxiliary", name] = declaration.line_number
        if name != declaration.name:
            labels[name] = declaration.name
    if not equations:
        raise InputError("The file has no differential equation, such as x'=-x.")
    initial = _read_initial_values(declarations, symbols, line_numbers)

    parameters = {declaration.name: float(declaration.text) for declaration in declarations.filter_by_kind("parameter")}
    line_numbers |= {("definitions", name): line_number for name, line_number in symbols.line_numbers.items()}
    try:
        model = Model(
            equations,
            parameters,
            initial=initial,
            definitions=symbols.definitions,
            auxiliary=auxiliary,
            labels=labels,
            valid={name: (parameters[name],) * 2 for name in sorted(symbols.structural_parameters)},
            name=path.stem,
            ignores_case=True,
        )
    except InputError as error:
        if line_number := line_numbers.get(error.args[0]):  # an EntryName, if the error is in one entry
            raise LocatedError(f"line {line_number}: ", *error.args) from None
        raise
    _check_definition_order(declarations, symbols.definitions)
    _check_periodicity(declarations, model)
    return model


def _read_initial_values(
    declarations: Declarations, symbols: SymbolTable, line_numbers: dict[tuple[str, str], int]
) -> dict[str, float | str]:
    """Return the initial values of the states and of time, and record the states' lines in `line_numbers`."""
    values: dict[str, float | str] = {}
    # Only x[low..high](0) may be a formula, and XPPAUT applies it after all other initial values.
    for name, line in sorted(declarations.initial, key=lambda item: item[1].is_array):
        with locate_errors(line.number):
            state = declarations.get_declaration(name, "state")
            line_numbers["initial", state.name] = line.number
            if line.is_array:
                values[state.name] = symbols.translate_text(line.text)
            else:
                values[state.name] = parse_number(f"{name}(0)", line.text)
    if initial_time := declarations.options.get("t0"):
        with locate_errors(initial_time.number):
            values[TIME] = parse_number("t0", initial_time.text)
    return values


def _check_definition_order(declarations: Declarations, definitions: Mapping[str, str]) -> None:
    """Raise LocatedError if XPPAUT would evaluate one of `definitions` with a stale value.

    XPPAUT evaluates fixed quantities in file order, and derived parameters only once.
    """
    dependencies = {}
    for signature, source in definitions.items():
        name, *local_tokens = split_tokens(signature)
        dependencies[name] = set(split_tokens(source)).difference(local_tokens)
    fixed = declarations.filter_by_kind("fixed")
    fixed_indices = {declaration.name: index for index, declaration in enumerate(fixed)}
    # For each time-dependent name, the index of the last time-dependent fixed quantity that it needs, or -1.
    last_needed = dict.fromkeys([TIME, *(state.name for state in declarations.filter_by_kind("state"))], -1)
    for name in validation.sort_by_dependency(dependencies, "Definitions"):
        indices = [last_needed[used] for used in dependencies[name] if used in last_needed]
        if not indices:
            continue
        declaration = declarations.find_declaration(name)
        if declaration and declaration.kind == "derived":
            raise LocatedError(f"line {declaration.line_number}: !{name} may depend only on parameters.")
        index = last_needed[name] = fixed_indices.get(name, max(indices))
        if max(indices) > index:
            later = fixed[max(indices)]
            raise LocatedError(
                f"line {fixed[index].line_number}: '{name}' uses '{later.name}' before it is defined on line "
                f"{later.line_number}, so XPPAUT would use a stale value. Reorder the definitions."
            )


def _check_periodicity(declarations: Declarations, model: Model) -> None:
    """Raise LocatedError unless the equations are periodic in each state that a `fold` option wraps around.

    Only then can the option be ignored. The equations are compared at one random point.
    """
    period_option, rng = declarations.options.get("tor_per"), random.Random(0)
    for line in declarations.fold_options:
        state = declarations.find_declaration(line.text)
        if state is None or state.kind != "state":
            continue
        with locate_errors(line.number):
            period = parse_number("tor_per", period_option.text) if period_option else 2 * math.pi
            point = {name: rng.random() for name in (TIME, *model.states)}
            point |= model.parameters
            shifted_point = point | {state.name: point[state.name] + period}
            for formula in model.rates.values():
                before, after = evaluate_formula(formula, point), evaluate_formula(formula, shifted_point)
                if abs(after - before) > _PERIODICITY_TOLERANCE * (1 + abs(before)):
                    raise make_unsupported_error(f"Resets (fold={line.text}, if the equations lack that period) are")
