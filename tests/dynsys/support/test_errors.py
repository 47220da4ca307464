"""Error messages of the library name Python arguments, which the command line replaces with flags."""

import ast
import pickle
import re
from pathlib import Path

from dynsys.support.errors import ArgumentName, InputError

ROOT = Path(__file__).parents[3]
FLAG_PATTERN = re.compile(r"(?<![\w-])--[a-z]")
QUOTED_COMMAND_PATTERN = re.compile(r"`dynsys [^`]*`")


def find_flag_literals(node):
    """Yield the string literals below `node` that name a flag outside a command line."""
    if isinstance(node, ast.FunctionDef) and "shlex.join(" in ast.unparse(node):
        return  # the function builds a command line
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
    if is_string and FLAG_PATTERN.search(QUOTED_COMMAND_PATTERN.sub("", node.value)):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from find_flag_literals(child)


def test_library_strings_contain_no_command_line_flags():
    locations = [
        f"{path.relative_to(ROOT)}:{literal.lineno}"
        for package in ("dynsys", "figures")
        for path in (ROOT / package).rglob("*.py")
        for literal in find_flag_literals(ast.parse(path.read_text(encoding="utf-8")))
    ]
    assert locations == []


def test_wrapping_and_pickling_preserve_argument_names():
    cause = InputError("Use ", ArgumentName("freeze", "model.freeze('t')", "t"), ".")
    error = pickle.loads(pickle.dumps(InputError("`freeze`.toml: ", *cause.args)))
    assert str(error) == "`freeze`.toml: Use `model.freeze('t')`."
    assert error.format_message({"freeze": "--freeze"}) == "`freeze`.toml: Use --freeze t."
