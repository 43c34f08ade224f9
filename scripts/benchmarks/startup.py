"""Whole-process times, with kernels cached and on the very first run.

If IDPI_BASELINE names a checkout of another commit, its first runs are timed beside ours.
"""

import os
import statistics
import sys
from pathlib import Path

from benchmarks.bench import IDPI, Bench, heading, on_store, process, row

_TOUR = "add", "mine", "check", "top"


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
    programs = {"ours": _Program(bench, Path(__file__).parents[2])}
    if checkout := os.environ.get("IDPI_BASELINE"):
        programs["baseline"] = _Program(bench, Path(checkout))
    _first_runs(programs, "groceries", bench.file("groceries"), ["whole milk", "yogurt"])
    _first_searches(programs["ours"], bench.file("groceries"))
    if bench.quick:
        return
    _first_runs(programs, "retail", bench.file("retail"), [39, 48])
    large = bench.synthetic("netflix", 0.1, ".dat")
    with large.open() as file:
        items = file.readline().split()[:2]
    _first_runs(programs, "a tenth of the synthetic Netflix shape", large, items)
    programs["ours"].empty_cache()
    print(f"\n`idpi compile` takes {programs['ours'].seconds('compile'):.1f} s.")


class _Program:
    """The command line of a checkout, with a kernel cache of its own."""

    def __init__(self, bench: Bench, checkout: Path) -> None:
        self.new_path, self._env = bench.new_path, {"PYTHONPATH": str(checkout)}

    def empty_cache(self) -> None:
        self._env["NUMBA_CACHE_DIR"] = f"{self.new_path()}.kernels"

    def seconds(self, *words: object) -> float:
        return process(sys.executable, "-P", "-m", "idpi_store", *words, env=self._env).seconds

    def tour(self, file: Path, items: list[object]) -> list[float]:
        path, words = self.new_path(), {"add": [file], "check": items}
        return [self.seconds(command, path, *words.get(command, [])) for command in _TOUR]


def _first_runs(programs: dict[str, _Program], name: str, file: Path, items: list[object]) -> None:
    heading(f"The first runs on {name}, in this order (s)", "Kernel cache", *_TOUR, "Total")
    for whose, program in programs.items():
        program.empty_cache()
        cold = program.tour(file, items)
        if whose == "ours":
            program.seconds("compile")
        warm = program.tour(file, items)
        lost = [first - later for first, later in zip(cold, warm, strict=True)]
        for state, seconds in (("empty", cold), ("full", warm), ("difference", lost)):
            row(f"{whose}, {state}", *seconds, sum(seconds))


def _first_searches(program: _Program, file: Path) -> None:
    heading("Runs of one search on groceries, from an empty cache (s)", "Command", *"123456")
    for command in ("groups", "rules"):
        program.empty_cache()
        program.seconds("add", path := program.new_path(), file)
        row(f"`{command}`", *(program.seconds(command, path) for _ in range(6)))
