"""The `equilibria`, `diagram`, `portrait` and `simulate` commands."""

from functools import partial
from typing import Annotated

from typer import Option

import dynsys
from dynsys_cli.option_parsing import RANGE_METAVAR, STATE_METAVAR, OptionTexts
from dynsys_cli.options import Axes, Cycles, Duration, InitialStates, Show, make_option
from dynsys_cli.output import OutputOptions
from dynsys_cli.source import ModelSource


def run_equilibria(source: ModelSource, output: OutputOptions) -> None:
    """Find all equilibria within the bounds, and their stability."""
    model, _ = source.load_model()
    output.write_result(dynsys.find_equilibria(model))


def run_diagram(
    *,
    vary: Annotated[list[str], make_option(RANGE_METAVAR, "The parameter and its range.")],
    start: Annotated[
        OptionTexts, make_option(STATE_METAVAR, "Continue only the branch through this state, without proof.")
    ] = None,
    cycles: Cycles = False,
    orbit: Annotated[
        OptionTexts, make_option(STATE_METAVAR, "Add the cycle reached from this initial condition. Repeatable.")
    ] = None,
    doublings: Annotated[int, Option(min=0, metavar="N", help="Successive period doublings to continue.")] = 3,
    show: Show = None,
    source: ModelSource,
    output: OutputOptions,
) -> None:
    """Find all branches and regimes over one parameter."""
    model, parser = source.load_model()
    ranges, state, orbits = parser.parse_ranges(vary), parser.parse_state(start), parser.parse_states(orbit, "--orbit")
    analysis = partial(dynsys.trace_branch, start=state) if state else dynsys.bifurcation_diagram
    result = analysis(model, ranges, cycles=cycles or bool(show), doublings=doublings, orbits=orbits)
    output.write_result(result, show=show)


def run_portrait(
    *,
    axes: Axes = None,
    start: InitialStates = None,
    duration: Duration = None,
    cycles: Cycles = False,
    source: ModelSource,
    output: OutputOptions,
) -> None:
    """Compute the phase portrait: equilibria, flow and nullclines."""
    model, parser = source.load_model()
    names, initial_states = parser.parse_names(axes), parser.parse_states(start)
    output.write_result(dynsys.phase_portrait(model, names, initial_states, duration, cycles))


def run_simulate(
    *,
    start: Annotated[
        OptionTexts, make_option(STATE_METAVAR, "The initial condition. Default: the model's initial values.")
    ] = None,
    duration: Annotated[float, make_option("TIME", "The integration time.")] = 100.0,
    max_steps: Annotated[int, make_option("N", "The maximum number of integration steps.")] = 500_000,
    source: ModelSource,
    output: OutputOptions,
) -> None:
    """Integrate one trajectory in time."""
    model, parser = source.load_model()
    output.write_result(dynsys.simulate(model, parser.parse_state(start), duration, max_steps))
