"""Run the benchmarks and print their timings; exit with status 1 if a target is missed or not measured."""

import argparse
import importlib
import os
import sys

# Limit every program to one thread. The libraries read these variables when they are first imported.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
# Pin to one core, because the cores of a shared machine differ in speed. Baseline subprocesses inherit the affinity.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


GROUPS = (
    "branches",
    "equilibria",
    "bratu",
    "maps",
    "basins",
    "explorer",
    "cycles",
    "loading",
    "agents",
    "startup",
)
GROUPS_REQUIRING_AUTO = ("branches", "cycles")


def main() -> int:
    """Run the groups named on the command line and return the exit status."""
    from benchmarks.peers import auto
    from dynsys.results.base import build_table
    from dynsys_cli.tables import print_tables

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    group_names = parser.parse_args().groups or GROUPS
    if unknown := set(group_names) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    has_auto = auto.is_installed()
    rows = []
    for name in group_names:
        if has_auto or name not in GROUPS_REQUIRING_AUTO:
            group = importlib.import_module(f"benchmarks.{name}")
            print(group.__doc__, file=sys.stderr)
            rows += group.run_benchmarks()

    targeted_records = [row.to_record() for row in rows if row.target]
    untargeted_records = [row.to_record() for row in rows if not row.target]
    print_tables(
        [build_table("Targets", targeted_records), build_table("Without a target", untargeted_records)],
        "Best single-threaded time of each program over interleaved runs, after checking its result.",
    )
    if not has_auto:
        print(f"\nThe targets for branches, curves and cycles were not measured. {auto.INSTALLATION_HINT}")
    return 0 if has_auto and all(row.is_target_met for row in rows) else 1


sys.exit(main())
