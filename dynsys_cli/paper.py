"""The `paper` command."""

from pathlib import Path
from typing import Annotated

from dynsys_cli.option_parsing import OptionParser
from dynsys_cli.options import Settings, make_option


def run_paper(
    out: Annotated[Path, make_option("DIR", "The output directory.")] = Path("out/paper"), settings: Settings = None
) -> None:
    """Reproduce both papers' figures, and check the first one's claims."""
    from dynsys.support.atomic_write import check_writable

    values = OptionParser().parse_settings(settings)
    check_writable(out)

    from figures.paper import write_paper

    print(*write_paper(out, values), sep="\n", flush=True)
