"""Resolution of the names in an .ode file, and generation of the model definitions that they require."""

import functools
import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from dynsys.formats.xpp import tables
from dynsys.formats.xpp.declarations import NAME_PATTERN, Declaration, Declarations
from dynsys.formats.xpp.formulas import translate_formula
from dynsys.formats.xpp.preprocessor import locate_errors
from dynsys.model.scope import Scope, parse_definitions
from dynsys.support.errors import InputError, make_name_error
from dynsys.symbolic import expression_text
from dynsys.symbolic.evaluation import evaluate_formula
from dynsys.symbolic.expression_text import ExpressionText
from dynsys.symbolic.formula import Formula, make_variables
from dynsys.symbolic.parser import split_tokens

MAX_EXPANDED_TOKENS = 20_000_000  # tokens parsed, after arrays and sums are expanded

_INTEGER = re.compile(r"-?[0-9]{1,9}")
_CALLABLE_KINDS = ("function", "table", "special")
_UNARY_FUNCTIONS = "sin cos tan asin acos atan sinh cosh tanh exp ln log log10 sqrt abs sign heav flr ceil erf erfc"
_ARITIES = dict.fromkeys(_UNARY_FUNCTIONS.split(), 1) | {"atan2": 2, "max": 2, "min": 2, "mod": 2, "shift": 2, "if": 3}
_UNSUPPORTED_FUNCTIONS = ("besselj", "bessely", "besseli", "lgamma", "hom_bcs")
# XPPAUT's mod: C's fmod(a, b), plus b if the result is negative.
_REMAINDER = "if(b > 0, mod(a, b), if(a < 0 and mod(a, b), mod(a, b) + b, mod(a, -b)))"


class SymbolTable:
    """The `NameResolver` for `declarations`, which collects the model's `definitions` as formulas are translated.

    Table files are read from `directory`.
    """

    def __init__(self, declarations: Declarations, directory: Path) -> None:
        self._declarations = declarations
        self.definitions: dict[str, str] = {}  # by signature, such as "f(x)"
        self.line_numbers: dict[str, int] = {}  # of the source of each definition, by name; 0 if it has none
        self.structural_parameters: set[str] = set()  # used in indices or limits, so they cannot change
        self._generated_names: dict[object, str] = {}
        self._used_names = set(declarations.names)
        self._operation_count = 0
        self._integer_cache: dict[str, int] = {}
        # `shift` indexes into one of these two sequences.
        variables = declarations.filter_by_kind("state") + declarations.filter_by_kind("fixed")
        constants = declarations.filter_by_kind("parameter", "number")
        self._positions = {
            declaration.name: (sequence, index)
            for sequence in (variables, constants)
            for index, declaration in enumerate(sequence)
        }
        self._tables, self._specials = {}, {}
        for declaration in declarations.filter_by_kind("table", "special"):
            with locate_errors(declaration.line_number):
                if declaration.kind == "table":
                    self._tables[declaration.name] = tables.read_lookup_table(declaration.text, directory)
                else:
                    self._specials[declaration.name] = tables.parse_special(declaration.text)

    def translate_text(self, text: str, arguments: Iterable[str] = ()) -> str:
        """Return the translation of the formula `text`, in which the names in `arguments` are local."""
        return translate_formula(text, self, {name.lower(): ExpressionText(name) for name in arguments}).text

    def add_definition(self, declaration: Declaration) -> None:
        """Translate `declaration` and add it to `definitions`, unless it is a function that is inlined."""
        if declaration.kind == "function" and declaration.name.lower() in self._inlined_functions:
            return
        arguments = [self._get_declared_spelling(name) for name in declaration.arguments]
        signature = f"{declaration.name}({', '.join(arguments)})" if arguments else declaration.name
        self.definitions[signature] = self.translate_text(declaration.text, arguments)
        self.line_numbers[declaration.name] = declaration.line_number

    def resolve_name(self, name: str) -> ExpressionText:
        """Return the variable or constant `name` in its declared spelling."""
        key = name.lower()
        if key in ("t", "pi"):
            return ExpressionText(key)
        declaration = self._declarations.get_declaration(name)
        if declaration.kind in _CALLABLE_KINDS:
            raise InputError(f"'{name}' is a {declaration.kind}: write {name}(...).")
        return ExpressionText(declaration.name)

    def resolve_call(self, name: str, arguments: list[ExpressionText]) -> ExpressionText:
        """Return the translation of `name(arguments)` for a built-in, a user function, a table or a special array."""
        key = name.lower()
        declaration = self._declarations.find_declaration(name)
        if declaration is None:
            if key in _UNSUPPORTED_FUNCTIONS:
                raise InputError(f"The function '{name}' is not supported.")
            if key not in _ARITIES:
                user_functions = [function.name for function in self._declarations.filter_by_kind("function")]
                raise make_name_error("function", name, [*user_functions, *_ARITIES])
        elif declaration.kind not in _CALLABLE_KINDS:
            raise InputError(f"'{name}' is not a function. To multiply, write '*' after it.")
        arity = (len(declaration.arguments) or 1) if declaration else _ARITIES[key]
        if len(arguments) != arity:
            raise InputError(f"'{name}' takes {arity} argument(s), not {len(arguments)}.")
        if declaration is None:
            return self._resolve_built_in(key, arguments)
        if declaration.kind == "table":
            return self._resolve_table_call(declaration, arguments[0])
        if declaration.kind == "special":
            return self._resolve_special_element(declaration, self.evaluate_integer(arguments[0]))
        if key in self._inlined_functions:
            local_names = dict(zip(map(str.lower, declaration.arguments), arguments, strict=True))
            expression = translate_formula(declaration.text, self, local_names)
            self.count_operations(len(expression.text) // 4)
            return expression
        return expression_text.format_call(declaration.name, *arguments)

    def evaluate_integer(self, expression: ExpressionText) -> int:
        """Return the index or limit `expression`, truncated toward 0, and mark its parameters as structural."""
        text = expression.text
        if _INTEGER.fullmatch(text):
            return int(text)
        if text not in self._integer_cache:
            self.count_operations(1000)
            formula, values = self._parse_constant(text)
            value = evaluate_formula(formula, values)
            if not abs(value) < 1e9:  # the range of `_INTEGER`
                raise InputError(f"The index {text[:40]} must be finite and less than 1e9 in magnitude.")
            self.structural_parameters |= formula.names
            self._integer_cache[text] = math.trunc(value)
        return self._integer_cache[text]

    def count_operations(self, count: int) -> None:
        """Add `count`, in tokens or their equivalent, to the work done. Raise InputError above MAX_EXPANDED_TOKENS."""
        self._operation_count += count
        if self._operation_count > MAX_EXPANDED_TOKENS:
            raise InputError(f"After expansion, the file has more than {MAX_EXPANDED_TOKENS:,} tokens.")

    def _parse_constant(self, text: str) -> tuple[Formula, dict[str, float]]:
        """Return `text` as a formula in parameters, and their values. Reject a dependence on time or on a state."""
        values, required, visited, pending = {}, {}, set(), [split_tokens(text)]
        while pending:
            for word in pending.pop():
                declaration = self._declarations.find_declaration(word)
                if declaration and declaration.kind == "parameter":
                    values[declaration.name] = float(declaration.text)
                elif word == "t" or (declaration and declaration.kind == "state"):
                    raise InputError(f"An index or a limit must be constant, but contains '{word}'.")
                elif word not in visited and (declaration or word in self.line_numbers):
                    if declaration and declaration.name not in self.line_numbers:
                        self.add_definition(declaration)
                    self.count_operations(len(self.definitions))
                    visited.add(word)
                    for signature, source in self.definitions.items():
                        if signature.partition("(")[0] == word:
                            required[signature], local_tokens = source, set(split_tokens(signature))
                            pending.append([token for token in split_tokens(source) if token not in local_tokens])
        scope = Scope(make_variables(values), (), parse_definitions(required))
        return scope.parse_expanded(text, "Index"), values

    def _get_declared_spelling(self, argument: str) -> str:
        """Return `argument`, spelled like the declared name that it shadows, if any. Names ignore case."""
        declaration = self._declarations.find_declaration(argument)
        return declaration.name if declaration else argument

    @functools.cached_property
    def _inlined_functions(self) -> set[str]:
        """The lowercase names whose calls are expanded in place, because an argument may be used as an index.

        These are shift, sum, the special arrays, and all functions that use them directly or indirectly.
        """
        dependencies = {
            function.name.lower(): set(re.findall(NAME_PATTERN, function.text.lower()))
            for function in self._declarations.filter_by_kind("function")
        }
        inlined = {"shift", "sum", *map(str.lower, self._specials)}
        while callers := [key for key in dependencies if key not in inlined and dependencies[key] & inlined]:
            self.count_operations(len(dependencies))
            inlined.update(callers)
        return inlined

    def _resolve_built_in(self, name: str, arguments: list[ExpressionText]) -> ExpressionText:
        """Return the translation of a call of the built-in function with the lowercase `name`."""
        if name == "shift":
            return self._resolve_shift(arguments[0].text, self.evaluate_integer(arguments[1]))
        if name == "mod" and not re.fullmatch(r"(?:[0-9.*/]|pi)+", arguments[1].text):
            name = self._define_helper("remainder", "remainder", "(a, b)", 0, lambda: _REMAINDER)
        return expression_text.format_call(name, *arguments)

    def _resolve_shift(self, name: str, offset: int) -> ExpressionText:
        """Return the variable or constant that is declared `offset` positions after `name`."""
        if name not in self._positions:
            raise InputError(f"Cannot shift from '{name[:40]}': it is not a variable or a parameter.")
        sequence, index = self._positions[name]
        if not 0 <= index + offset < len(sequence):
            raise InputError(f"Nothing is declared {offset} positions after '{name}'.")
        return ExpressionText(sequence[index + offset].name)

    def _define_helper(
        self, key: object, name: str, arguments: str, line_number: int, build_source: Callable[[], str]
    ) -> str:
        """Return the name of the generated definition for `key`, and create it with `build_source` on first use.

        Underscores are appended to `name` until it is unique. `arguments` is a suffix such as "(t)", or empty.
        """
        if key not in self._generated_names:
            while name.lower() in self._used_names:
                name += "_"
            self._used_names.add(name.lower())
            self._generated_names[key], self.line_numbers[name] = name, line_number
            self.definitions[name + arguments] = build_source()
        return self._generated_names[key]

    def _define_element(self, array: Declaration, index: int, build_source: Callable[[], str]) -> ExpressionText:
        """Return the name of a generated definition for the element `index` of the table or special `array`."""
        key, name = (array.name, index), f"{array.name}_{index}"
        return ExpressionText(self._define_helper(key, name, "", array.line_number, build_source))

    def _resolve_table_entry(self, declaration: Declaration, index: int) -> ExpressionText:
        """Return the entry `index` of the table `declaration`: a number, or the name of a generated definition."""
        table = self._tables[declaration.name]
        if index >= table.size:
            raise InputError(f"The table {declaration.name} has only {table.size} entries.")
        if table.values:
            return expression_text.format_number(table.values[index])

        def build_source() -> str:
            self.count_operations(100)
            with locate_errors(declaration.line_number):
                return translate_formula(table.formula, self, {"t": table.format_abscissa(index)}).text

        return self._define_element(declaration, index, build_source)

    def _resolve_table_call(self, declaration: Declaration, argument: ExpressionText) -> ExpressionText:
        """Return the table `declaration` at `argument`: an entry at an integer abscissa, else an interpolant call."""
        table = self._tables[declaration.name]
        if _INTEGER.fullmatch(argument.text):
            index = (int(argument.text) - table.low) / table.spacing
            if index.denominator == 1 and 0 <= index < table.size:
                return self._resolve_table_entry(declaration, int(index))

        def build_source() -> str:  # the argument t is a reserved word, so it cannot shadow an entry
            return table.format_interpolant(functools.partial(self._resolve_table_entry, declaration))

        name = self._define_helper(
            declaration.name, f"{declaration.name}_at", "(t)", declaration.line_number, build_source
        )
        return expression_text.format_call(name, argument)

    def _resolve_special_element(self, declaration: Declaration, j: int) -> ExpressionText:
        """Return the name of a generated definition for element `j` of the special array `declaration`."""
        special = self._specials[declaration.name]
        if not 0 <= j < special.size:
            raise InputError(f"{declaration.name} has the elements 0 to {special.size - 1}, not {j}.")

        def get_source_index(index: int) -> int:
            """Return the entry `index` of the index table of a sparse sum."""
            index_table = self._declarations.get_declaration(special.index_table, "table")
            return self.evaluate_integer(self._resolve_table_entry(index_table, index))

        def build_term(weight_index: int, k: int) -> ExpressionText:
            """Return the weight at `weight_index` times u[k], or times f(u[k], v[j])."""
            self.count_operations(10)
            value = self._resolve_shift(self.resolve_name(special.source).text, k)
            if special.coupling:
                target, function = special.coupling
                value = self.resolve_call(function, [value, self._resolve_shift(self.resolve_name(target).text, j)])
            weight_table = self._declarations.get_declaration(special.weight_table, "table")
            return expression_text.format_binary("*", self._resolve_table_entry(weight_table, weight_index), value)

        def build_source() -> str:
            self.count_operations(special.width)
            with locate_errors(declaration.line_number):
                return expression_text.format_sum(
                    [build_term(*pair) for pair in special.iterate_terms(j, get_source_index)]
                ).text

        return self._define_element(declaration, j, build_source)
