"""The `basins` and `tipping` commands."""

from typing import Annotated

import dynsys
from dynsys.support.errors import InputError
from dynsys_cli.option_parsing import RANGE_METAVAR, STATE_METAVAR, OptionTexts
from dynsys_cli.options import Axes, OutputFile, Seed, Workers, make_option, select_supplied
from dynsys_cli.output import OutputOptions, write_table
from dynsys_cli.source import ModelSource

MaxSteps = Annotated[int | None, make_option("N", "Maximum steps per trajectory. Default: set by pilot runs.")]


def run_basins(
    *,
    axes: Axes = None,
    at: Annotated[OptionTexts, make_option(STATE_METAVAR, "The other states' values in the plotted plane.")] = None,
    resolution: Annotated[int | None, make_option("N", "Cells along each axis.")] = None,
    vary: Annotated[OptionTexts, make_option(RANGE_METAVAR, "Compute the basin fractions over this range.")] = None,
    points: Annotated[int | None, make_option("N", "Number of parameter values. Default: 41.")] = None,
    samples: Annotated[int | None, make_option("N", "Random initial conditions for the basin fractions.")] = None,
    seed: Seed = 0,
    max_steps: MaxSteps = None,
    workers: Workers = None,
    source: ModelSource,
    output: OutputOptions,
) -> None:
    """Compute the basins of attraction and their basin fractions."""
    if vary and (axes or at or resolution is not None):
        raise InputError("--vary samples the bounds, so it takes no --axes, --at or --resolution.")
    if points is not None and not vary:
        raise InputError("--points needs --vary. For a finer grid, use --resolution.")
    options = select_supplied(points=points, samples=samples, seed=seed, max_steps=max_steps, workers=workers)
    model, parser = source.load_model()
    if vary:
        output.write_result(dynsys.basin_shares(model, parser.parse_ranges(vary), **options))
    else:
        names, fixed_values = parser.parse_names(axes), parser.parse_state(at, "--at") or None
        output.write_result(dynsys.basins(model, names, fixed_values, resolution=resolution, **options))


def run_tipping(
    *,
    vary: Annotated[
        OptionTexts,
        make_option(
            RANGE_METAVAR,
            "A parameter to change. Repeatable; a single one is also swept up and down. "
            "Default: all, by up to a factor of ten.",
        ),
    ] = None,
    start: Annotated[OptionTexts, make_option(STATE_METAVAR, "The initial condition of the sweep.")] = None,
    max_steps: MaxSteps = None,
    source: ModelSource,
    output: OutputOptions,
    sweep: Annotated[OutputFile, make_option("FILE", "Write the sweeps as CSV.")] = None,
) -> None:
    """Find critical perturbations and tipping points."""
    if sweep and len(vary or ()) != 1:
        raise InputError("--sweep needs --vary for exactly one parameter.")
    model, parser = source.load_model()
    ranges, state = parser.parse_ranges(vary), parser.parse_state(start) or None
    result = dynsys.tipping(model, ranges, state, max_steps=max_steps)
    if sweep:
        write_table(result.sweep_frame(), sweep)
    output.write_result(result)
