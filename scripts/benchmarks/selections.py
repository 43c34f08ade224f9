"""Selections beside a store built afresh, and `check --per` beside a plain check."""

from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl
import synthetic

from benchmarks.bench import IDPI, Bench, agree, heading, on_store, process, row, timed
from idpi_store import Store

SHAPES = {"netflix": 0.1, "retail": 11}
"""Scales that give about 10 million entries."""
SELECTIONS = {
    "shop=3": pl.col("shop") == 3,
    "date=2025-03-01..2025-04-05": pl.col("day").is_between(
        datetime(2025, 3, 1), datetime(2025, 4, 6), "left"
    ),
}
COLUMNS = {"transaction": "user", "item": "item"}


def run(bench: Bench) -> None:
    stores = {shape: _loaded(bench, shape, scale) for shape, scale in SHAPES.items()}
    columns = "Data is", "Selection", "New store", "Ratio"
    heading("A `check` on a tenth (s)", "Synthetic shape, condition", *columns)
    for shape, (file, path, items) in stores.items():
        for where, condition in SELECTIONS.items():
            name = f"{shape}, {where}"
            ours, verdict = timed(on_store("check", items, where=where), path, repeats=5)
            rebuild = partial(_rebuilt, bench, condition, items)
            theirs, same = timed(rebuild, pl.scan_csv(file, try_parse_dates=True), repeats=3)
            agree(verdict.to_dict() == same.to_dict(), f"the verdicts on {name}")
            row(name, "on disk", ours, theirs, theirs / ours)
            frame = pl.read_csv(file, try_parse_dates=True).lazy()
            with Store(path) as store:
                # A store keeps its last selection, so another one goes between.
                between = partial(store.items, where="shop!=3")
                task = partial(store.check, items, where=where)
                ours, _ = timed(lambda _, task=task: task(), repeats=5, fresh=between)
            theirs, _ = timed(rebuild, frame, repeats=3)
            row(name, "in memory", ours, theirs, theirs / ours)
    heading("`check --per month` (s)", "Synthetic shape", "Through", "Per month", "Plain", "Ratio")
    for shape, (_, path, items) in stores.items():
        command = [*IDPI, "check", path, *items]
        ours, plain = (
            min(process(*command, *more).seconds for _ in range(3))
            for more in (["--per", "month"], [])
        )
        row(shape, "command line", ours, plain, ours / plain)
        ours, plain = (
            timed(on_store("check", items, per=per), path, repeats=3)[0] for per in ("month", None)
        )
        row(shape, "Python, a new `Store`", ours, plain, ours / plain)
    heading("`compare` of a tenth with the rest", "Synthetic shape", "Pairs tested", "s")
    for shape, (_, path, _) in stores.items():
        seconds, found = timed(on_store("compare", "shop=3"), path)
        row(shape, found.details["n_tested"], seconds)


def _loaded(bench: Bench, shape: str, scale: float) -> tuple[Path, Path, list[str]]:
    """Return a CSV file of a year's transactions in ten shops, its store, and a pair to check."""
    chunks = synthetic.generate(shape, scale / (10 if bench.quick else 1))
    rows = pl.concat(pl.DataFrame({"user": users, "item": items}) for users, items in chunks)
    seconds = pl.col("user") * (365 * 86_400) // (pl.col("user").max() + 1)
    rows = rows.with_columns(
        day=datetime(2025, 1, 1) + pl.duration(seconds=seconds), shop=pl.col("user").hash(1) % 10
    )
    rows.write_csv(file := bench.scratch / f"{shape}.csv", datetime_format="%F %T")
    with Store(path := bench.new_path()) as store:
        store.add(file, **COLUMNS, date="day", attribute="shop")
    return file, path, [str(item) for item in synthetic.SHAPES[shape].planted()[0][:2]]


def _rebuilt(bench: Bench, condition: pl.Expr, items: list[str], rows: pl.LazyFrame) -> object:
    with Store(bench.new_path()) as store:
        store.add(rows.filter(condition).select(*COLUMNS.values()).collect(), **COLUMNS)
        return store.check(items)
