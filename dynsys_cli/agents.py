"""The `agents` and `ensemble` commands."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

import dynsys
from dynsys.support.errors import InputError
from dynsys_cli.option_parsing import RANGE_METAVAR, OptionParser, OptionTexts
from dynsys_cli.options import Cluster, OptionRole, OutputFile, Seed, Settings, Workers, make_option
from dynsys_cli.output import OutputOptions, write_table

_EDGES_HELP = (
    "An edge table or list, or a GraphML or GML file. Or a game, such as social-feedback or a "
    "TOML file, whose block model is then sampled."
)
_PARAMETER_HELP = "A number, GROUP=NUMBER,... or a column of the nodes."
_GameOverride = Annotated[str | None, make_option("VALUE", f"{_PARAMETER_HELP} Default: the game's.")]


@dataclass(eq=False, repr=False)
class AgentOptions:
    """The options for the network, the game and the agents. The field names are the library's keywords."""

    edges: Annotated[str, Argument(metavar="EDGES", help=_EDGES_HELP), OptionRole.INPUT]
    groups: Annotated[
        str | None,
        make_option("NODES", "A table of ids and groups, or a graph file's node attribute."),
        OptionRole.INPUT,
    ] = None
    group_column: Annotated[str | None, make_option("NAME", "The column of groups, if it has an unusual name.")] = None
    directed: Annotated[bool, Option("--directed", help="Only an edge's target answers its source.")] = False
    game: Annotated[
        str | None, make_option("FILE", "The game to play on the edges. Default: the paper's."), OptionRole.INPUT
    ] = None
    rounds: Annotated[int, make_option("N", "Interactions per agent.")] = 1000
    seed: Seed = 0
    learning_rate: Annotated[str | None, make_option("VALUE", f"{_PARAMETER_HELP} Default: 0.05.")] = None
    beta: _GameOverride = None
    cost: _GameOverride = None
    first_value: Annotated[str | None, make_option("VALUE", f"{_PARAMETER_HELP} Default: 0.")] = None
    everyone_learns: Annotated[
        bool, Option("--everyone-learns", help="Silent agents also learn the reward for speaking.")
    ] = False
    settings: Settings = None

    def to_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments for `simulate_agents` and `simulate_ensemble`."""
        keywords = {name: value for name, value in vars(self).items() if name not in ("edges", "settings")}
        for parameter in ("learning_rate", "beta", "cost", "first_value"):
            keywords[parameter] = OptionParser().parse_agent_parameter(
                keywords[parameter], f"--{parameter.replace('_', '-')}"
            )
        return keywords | self._resolve_inputs()

    def _resolve_inputs(self) -> dict[str, Any]:
        """Return the `network` and `game` arguments, with `--set` applied to whichever holds the game."""
        from dynsys.agents.input_resolution import is_game_source, is_learning_parameter

        settings = OptionParser().parse_settings(self.settings)
        if is_game_source(self.edges):
            return {"network": dynsys.load(self.edges).with_parameters(**settings)}
        model = dynsys.load(self.game or "social-feedback")
        game = model.with_parameters(**settings)
        for name in settings:
            if not is_learning_parameter(model, name):
                raise InputError(f"--set {name} would do nothing: the edges determine which agents interact.")
        return {"network": self.edges, "game": game}


@dataclass(eq=False, repr=False)
class AgentOutputOptions(OutputOptions):
    """The output options, with the help text of `--csv` for `agents`."""

    csv: Annotated[OutputFile, make_option("FILE", "Write each agent's final state as CSV.")] = None


def run_agents(
    agent_options: AgentOptions,
    output: AgentOutputOptions,
    course: Annotated[OutputFile, make_option("FILE", "Write each group's time series as CSV.")] = None,
) -> None:
    """Simulate learning agents on a network, with its mean field."""
    result = dynsys.simulate_agents(**agent_options.to_arguments())
    if course:
        write_table(result.course_frame(), course)
    output.write_result(result)


def run_ensemble(
    *,
    vary: Annotated[OptionTexts, make_option(RANGE_METAVAR, "A parameter and its range.")] = None,
    points: Annotated[int, make_option("N", "Number of parameter values.")] = 12,
    runs: Annotated[int, make_option("N", "Runs at each value.")] = 40,
    random_start: Annotated[
        bool, Option("--random-start", help="Sample each group's initial value in each run.")
    ] = False,
    workers: Workers = None,
    cluster: Cluster = None,
    agent_options: AgentOptions,
    output: OutputOptions,
) -> None:
    """Count the agents' outcomes over seeds and parameter values."""
    result = dynsys.simulate_ensemble(
        **agent_options.to_arguments(),
        vary=OptionParser().parse_ranges(vary),
        points=points,
        runs=runs,
        random_start=random_start,
        workers=workers,
        cluster=cluster,
    )
    output.write_result(result)
