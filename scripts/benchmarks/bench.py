"""What the suites share: inputs, clocks and tables."""

import gc
import gzip
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import synthetic

from idpi_store import Store

IDPI = [sys.executable, "-m", "idpi_store"]
_numbers = count()


@dataclass
class Bench:
    scratch: Path
    data: Path
    quick: bool
    fimi: Path | None
    threshold: float
    opus: Path | None

    def file(self, name: str) -> Path:
        return self.fimi or self.data / (
            "groceries.csv" if name == "groceries" else f"{name}.dat.gz"
        )

    def baskets(self, name: str) -> list[list[str]]:
        return read_baskets(self.file(name))

    def new_path(self) -> Path:
        return self.scratch / f"{next(_numbers)}.db"

    def loaded(self, name: str) -> Path:
        """Return a closed store that holds a real data set."""
        path = self.scratch / f"{name}.db"
        if not path.exists():
            with Store(path) as store:
                store.add(self.file(name))
        return path

    def copy(self, path: Path) -> Path:
        target = Path(shutil.copy(path, self.new_path()))
        # Otherwise the timed commit would wait for the copy to reach the disk.
        with target.open("rb+") as file:
            os.fsync(file.fileno())
        return target

    def synthetic(self, shape: str, scale: float, suffix: str, seed: int = 1) -> Path:
        """Return a synthetic file. Ids never repeat from one seed to another."""
        path = self.scratch / f"{shape}-{str(scale).replace('.', '_')}-{seed}{suffix}"
        if not path.exists():
            synthetic.write(synthetic.generate(shape, scale, seed), path, (seed - 1) * 10**8)
        return path


def read_baskets(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        if path.suffix == ".csv":
            return [[item.strip() for item in line.split(",")] for line in file]
        return [line.split() for line in file]


def timed(
    task: Callable[..., Any], *inputs: Any, repeats: int = 1, fresh: Callable[[], Any] | None = None
) -> tuple[float, Any]:
    """Return the median seconds of `task(*inputs)`, and its last result.

    `fresh` makes one more input, untimed, for each repeat. A slow task is not repeated.
    """
    seconds, result = [], None
    while len(seconds) < repeats and sum(seconds) < 6:
        made = [fresh()] if fresh else []
        result = None
        # The collector runs, as it does for users. It would charge the side that makes more objects
        # for walking the benchmark's own lists, so it is told to pass over those.
        gc.freeze()
        started = time.perf_counter()
        result = task(*inputs, *made)
        seconds.append(time.perf_counter() - started)
        gc.unfreeze()
    return statistics.median(seconds), result


def on_store(method: str, *arguments: Any, **options: Any) -> Callable[[Path], Any]:
    """Return a task that opens a store, calls one method and closes it."""

    def task(path: Path) -> Any:
        with Store(path) as store:
            return getattr(store, method)(*arguments, **options)

    return task


class Process(NamedTuple):
    seconds: float
    gigabytes: float
    output: str
    status: int


# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[2:], stdout=open(sys.argv[1], "wb") if sys.argv[1] else None)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def process(
    *command: object,
    allowed: Sequence[int] = (0,),
    env: dict[str, str] | None = None,
    into: Path | None = None,
) -> Process:
    """Run a command, and return its wall time, its peak memory and any output not sent `into`."""
    words = [sys.executable, "-c", _MEASURE, str(into or ""), *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **(env or {})})
    agree(done.returncode in allowed, f"{command} exited with {done.returncode}: {done.stderr}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, kilobytes = map(float, figures.split())
    return Process(seconds, kilobytes * 1024 / 1e9, output, done.returncode)


def agree(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {what}")


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells: object) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
        return f"{cell:,}" if isinstance(cell, int) else str(cell)

    print(f"| {' | '.join(map(text, cells))} |", flush=True)


def summary(what: str, ratios: Sequence[float]) -> None:
    mean = statistics.geometric_mean(ratios)
    print(f"\n{what}: geometric mean {mean:.3g}x, least {min(ratios):.3g}x.")
