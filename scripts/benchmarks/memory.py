"""Whole processes under a limit of memory, and a `check` on a large store beside a small one."""

from pathlib import Path

from benchmarks.bench import IDPI, Bench, Process, agree, heading, on_store, process, row
from benchmarks.scale import COLUMNS

SEARCHES = "mine", "groups", "top"


def run(bench: Bench) -> None:
    scale = 0.05 if bench.quick else 1
    columns = "s", "GB", "With `--memory 600MB`: s", "GB", "Ratio"
    (path, free), (_, held) = (_steps(bench, scale, ".csv", limit) for limit in (None, "600MB"))
    heading(f"Synthetic Netflix shape, {_entries(path):,} entries", "Command", *columns)
    for name, step in free.items():
        other = held[name]
        agree(step.output == other.output, f"{name} under a limit")
        row(f"`{name}`", *step[:2], *other[:2], other.seconds / step.seconds)
    small, _ = _steps(bench, scale / 50, ".csv", None, searches=())
    heading("One `check` of four common items, in a new process", "Entries", "s", "GB")
    for store in small, path:
        row(_entries(store), *min(_check(store) for _ in range(5))[:2])
    path, steps = _steps(bench, 4.7 * scale, ".dat", "2GB")
    heading(
        f"The same shape, {_entries(path):,} entries, with `--memory 2GB`", "Command", "s", "GB"
    )
    for name, step in steps.items():
        row(f"`{name}`", *step[:2])


def _entries(path: Path) -> int:
    return int(on_store("info")(path).n_entries)


def _check(path: Path, *options: str) -> Process:
    items = on_store("items")(path)[100:104]["item"]
    return process(*IDPI, "check", path, *items, "--format", "csv", *options)


def _steps(
    bench: Bench, scale: float, suffix: str, limit: str | None, searches: tuple[str, ...] = SEARCHES
) -> tuple[Path, dict[str, Process]]:
    path, file = bench.new_path(), bench.synthetic("netflix", scale, suffix)
    options = ["--memory", limit] if limit else []
    steps = {"add": process(*IDPI, "add", path, file, *COLUMNS * (suffix == ".csv"), *options)}
    steps["check"] = _check(path, *options)
    for name in searches:
        steps[name] = process(*IDPI, name, path, "--format", "csv", *options)
    return path, steps
