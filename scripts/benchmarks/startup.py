"""Whole-process times, with kernels cached and on the very first run."""

import statistics
import sys

from benchmarks.bench import IDPI, Bench, heading, on_store, process, row


def run(bench: Bench) -> None:
    path = bench.loaded("retail")
    on_store("mine", 10)(path)
    light = [sys.executable, "-c", "import numpy, sqlalchemy, typer"]
    heavy = [sys.executable, "-c", "import numpy, numba, sqlalchemy, typer"]
    heading("Whole processes on retail (s)", "Command", "Ours", "Imports alone", "Ratio")
    for words, imports in (
        (["--help"], light),
        (["info", path], light),
        (["mine", path], light),
        (["check", path, 39, 48], heavy),
    ):
        runs = [
            (process(*IDPI, *words).seconds, process(*imports).seconds)
            for _ in range(3 if bench.quick else 11)
        ]
        ours, baseline = map(statistics.median, zip(*runs, strict=True))
        row(f"`{words[0]}`", ours, baseline, ours / baseline)
    if bench.quick:
        return
    heading("First runs, in this order, from an empty kernel cache (s)", "Command", "Seconds")
    path, cache = bench.new_path(), {"NUMBA_CACHE_DIR": str(bench.scratch / "kernels")}
    for command, *words in (
        ["add", bench.file("retail")],
        ["check", 39, 48],
        ["mine"],
        ["top"],
        ["frequent", "--min-support", 50],
    ):
        row(f"`{command}`", process(*IDPI, command, path, *words, env=cache).seconds)
