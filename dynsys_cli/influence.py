"""The `opinions` and `influence` commands."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

import dynsys
from dynsys_cli.option_parsing import OptionTexts, parse_fraction
from dynsys_cli.options import OptionRole, OutputFile, Seed, make_option, select_supplied
from dynsys_cli.output import OutputOptions

_AxisStatements = Annotated[OptionTexts, make_option("TEXT", "A statement at this end of an axis. Repeatable.")]


@dataclass(eq=False, repr=False)
class OpinionOptions:
    """The options that convert posts to opinions. The field names are the keywords of `measure_opinions`."""

    keywords: Annotated[
        OptionTexts,
        Option("--keyword", metavar="WORD", help="Keep posts with a word that has this prefix. Repeatable."),
    ] = None
    window: Annotated[str | None, make_option("LENGTH", "As 'week' or 'year'. For posts: '10 days'.")] = None
    min_posts: Annotated[int | None, make_option("N", "Posts that make a window active. Default: 2.")] = None
    active: Annotated[str | None, make_option("FRACTION", "Minimum fraction of active windows. Default: 6/7.")] = None
    model: Annotated[str | None, make_option("NAME", "Hub name or directory. Default: all-mpnet-base-v2.")] = None
    fast: Annotated[bool, Option("--fast", help="Embed in 8-bit integers on the CPU.")] = False
    cache: Annotated[str | None, make_option("DIR", "Cache of embeddings. Default: ~/.cache/dynsys.")] = None
    vectors: Annotated[
        str | None, make_option("FILE", "Precomputed embeddings: .npy, a row per post."), OptionRole.INPUT
    ] = None
    reduce: Annotated[str | None, make_option("pca|umap|axis", "Default: pca; umap for --method paper.")] = None
    low: _AxisStatements = None
    high: _AxisStatements = None
    timezone: Annotated[str | None, make_option("ZONE", "Of windows and times without a zone. Default: UTC.")] = None
    time_format: Annotated[str | None, make_option("FORMAT", "For ambiguous dates, as %d/%m/%Y.")] = None
    seed: Seed = 0

    def to_arguments(self) -> dict[str, Any]:
        """Return the supplied options as keyword arguments for `measure_opinions` and `fit_influence`."""
        return select_supplied(**vars(self) | {"active": parse_fraction(self.active, "--active")})


def run_opinions(
    posts: Annotated[str, Argument(metavar="POSTS", help="A table of user, time and text."), OptionRole.INPUT],
    opinion_options: OpinionOptions,
    output: OutputOptions,
) -> None:
    """Turn posts into one opinion per user and time window."""
    output.write_result(dynsys.measure_opinions(posts, **opinion_options.to_arguments()))


def run_influence(
    table: Annotated[str, Argument(metavar="TABLE", help="User, time, and opinion or text."), OptionRole.INPUT],
    *,
    follows: Annotated[str, make_option("FILE", "A table of follower and followee."), OptionRole.INPUT],
    method: Annotated[str, make_option("sound|paper", "The paper's method does not test for influence.")] = "sound",
    functions: Annotated[bool, Option("--functions", help="Compare influence functions.")] = False,
    interactions: Annotated[str | None, make_option("FILE", "Follower, followee and count."), OptionRole.INPUT] = None,
    forecast: Annotated[int, make_option("N", "Forecast this many windows.")] = 0,
    opinion_options: OpinionOptions,
    output: OutputOptions,
    graph: Annotated[OutputFile, make_option("FILE", "Write the network as GraphML.")] = None,
) -> None:
    """Fit who influences whom, and test whether anyone does."""
    result = dynsys.fit_influence(
        table,
        follows,
        method=method,
        functions=functions,
        interactions=interactions,
        forecast=forecast,
        **opinion_options.to_arguments(),
    )
    if graph:
        result.write_graphml(graph)
    output.write_result(result)
