"""The MODEL argument and the options that modify the model."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

import dynsys
from dynsys_cli.option_parsing import OptionParser, OptionTexts
from dynsys_cli.options import OptionRole, Settings, make_option

_MODEL_HELP = "A name that `dynsys models` lists, or a .toml or .ode file."
_FREEZE_HELP = "Make a state, or time t, a parameter, by default at its initial value. Repeatable."


@dataclass(eq=False, repr=False)
class ModelSource:
    """A model's name or path, with the `--set`, `--bounds` and `--freeze` options."""

    model: Annotated[str, Argument(metavar="MODEL", help=_MODEL_HELP), OptionRole.INPUT]
    settings: Settings = None
    bounds: Annotated[OptionTexts, make_option("STATE=LOW:HIGH", "Set the bounds of a state. Repeatable.")] = None
    frozen: Annotated[OptionTexts, Option("--freeze", metavar="STATE[=VALUE]", help=_FREEZE_HELP)] = None

    def load_model(self) -> tuple["dynsys.Model", OptionParser]:
        """Return the model with the options applied, and a parser for the command's other options."""
        model = dynsys.load(self.model)
        parser = OptionParser(model)
        settings, bounds = parser.parse_settings(self.settings), parser.parse_bounds(self.bounds)
        if self.frozen:
            frozen_names, frozen_values = parser.parse_frozen_states(self.frozen)
            model = model.freeze(*frozen_names, **frozen_values)
        model = model.with_parameters(**settings) if settings else model
        return model.with_bounds(**bounds) if bounds else model, parser
