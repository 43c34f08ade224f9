"""Runs the benchmarks and prints their tables in Markdown."""

import argparse
import importlib
import platform
import sqlite3
import tempfile
from pathlib import Path

from benchmarks.bench import IDPI, Bench, process
from idpi_store.base.threads import n_threads

SUITES = (
    "queries",
    "mining",
    "loading",
    "nightly",
    "discovery",
    "suggesting",
    "findings",
    "contrasts",
    "selections",
    "exports",
    "startup",
    "kernels",
    "scale",
    "memory",
    "cluster",
    "corners",
)

parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
parser.add_argument(
    "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: all)"
)
parser.add_argument("--quick", action="store_true", help="fewer and smaller cases")
parser.add_argument(
    "--data",
    type=Path,
    default=Path(__file__).parents[3] / "shared" / "data",
    help="the folder of real data sets",
)
parser.add_argument("--fimi", type=Path, help="run queries and mining on this FIMI file instead")
parser.add_argument("--threshold", type=float, default=20, help="the threshold for --fimi")
parser.add_argument("--opus", type=Path, help="an OPUS Miner binary, the peer of `top`")
given = parser.parse_args()
if unknown := set(given.suites) - set(SUITES):
    parser.error(f"no suite {', '.join(unknown)}")

print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {n_threads()} threads")
process(*IDPI, "compile")
for suite in given.suites or (SUITES[:2] if given.fimi else SUITES):
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            Path(folder), given.data, given.quick, given.fimi, given.threshold, given.opus
        )
        importlib.import_module(f"benchmarks.{suite}").run(bench)
