"""Formatting of a model's derivation for a terminal or a LaTeX document."""

from dynsys.model import Model


def to_text(model: Model) -> str:
    """Return the numbered derivation steps and the parameters of `model` as plain text."""
    steps = [
        _join_lines(f"{number}. {step.title}", step.note, *(f"  {line}" for line in step.text()))
        for number, step in enumerate(model.derivation, 1)
    ]
    return "\n\n".join([*steps, f"Parameters: {_format_parameters(model)}"])


def to_latex(model: Model) -> str:
    """Return the derivation of `model` as display formulas, with its prose in comments, which need no escaping."""
    steps = [
        _join_lines(
            _to_latex_comment(step.title),
            _to_latex_comment(step.note),
            *(rf"\[ {formula} \]" for formula in step.latex()),
        )
        for step in model.derivation
    ]
    return "\n\n".join([*steps, _to_latex_comment(f"Parameters: {_format_parameters(model)}")])


def _format_parameters(model: Model) -> str:
    """Return "name = value" for every parameter of `model`, with the expression for a dependent one."""
    values = {**model.parameters, **model.ties}
    return ", ".join(f"{name} = {value}" for name, value in values.items()) or "none"


def _to_latex_comment(text: str) -> str:
    """Prefix each line of `text` with a percent sign."""
    return "\n".join(f"% {line}" for line in text.splitlines())


def _join_lines(*parts: str) -> str:
    """Join the nonempty `parts` with newlines."""
    return "\n".join(filter(None, parts))
