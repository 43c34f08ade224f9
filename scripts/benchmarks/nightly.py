"""Successive 1% `add`s against starting afresh, and how their cost grows with the history."""

from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.bench import Bench, agree, heading, on_store, row, timed
from idpi_store import Store

CASES = [
    ("retail", "retail", 11.4, 50),
    ("accidents", "accidents", 1, 500),
    ("netflix", "netflix", 0.1, 500),
    ("whole netflix", "netflix", 1, 4000),
]
"""A title, a shape, its scale and a fixed threshold. The last has over 100 million entries."""
NIGHTS = 10


def _afresh(bench: Bench, files: list[Path], threshold: float | None) -> list[tuple[float, Path]]:
    """Return the seconds and the store after loading and `mine`, and then after `groups` too."""

    def analyse(path: Path) -> None:
        with Store(path) as store:
            store.add(*files)
            store.mine(threshold)

    def group(path: Path) -> None:
        with Store(path) as store:
            store.groups()

    first, _ = timed(analyse, alone := bench.new_path())
    second, _ = timed(group, grouped := bench.copy(alone))
    return [(first, alone), (first + second, grouped)]


def _nights(path: Path, nights: list[Path]) -> list[float]:
    return [timed(on_store("add", night), path)[0] for night in nights]


def _saved(path: Path, has_groups: bool) -> Any:
    with Store(path) as store:
        return list(store.mine()), has_groups and list(store.groups())


def _one_more(store: Store) -> None:
    for _ in range(100):
        store.add([["1", "2", "3"]])
        store.check(["1", "2"])


def _without_saved_work(bench: Bench, history: Path, night: Path) -> tuple[float, float]:
    on_store("add", history)(base := bench.new_path())
    batch, _ = timed(on_store("add", night), repeats=5, fresh=partial(bench.copy, base))
    with Store(base) as store:
        _one_more(store)
        return 1e3 * batch, 10 * timed(_one_more, store)[0]


def run(bench: Bench) -> None:
    heading(
        f"{NIGHTS} successive nights of 1%, on synthetic histories (s)",
        "Shape, threshold, saved work",
        "Mean night",
        "Slowest",
        "Afresh",
        "Ratio",
        "Those nights, on a tenth of the history",
        "Growth",
    )
    plain = []
    for title, shape, scale, fixed in CASES[: 3 if bench.quick else None]:
        scale /= 10 if bench.quick else 1
        history, tenth = (bench.synthetic(shape, s, ".dat") for s in (scale, scale / 10))
        nights = [bench.synthetic(shape, scale / 100, ".dat", 2 + k) for k in range(NIGHTS)]
        for threshold in fixed, None:
            # This also loads the kernels, so that no timing includes that.
            on_tenth = [
                mean(_nights(path, nights)) for _, path in _afresh(bench, [tenth], threshold)
            ]
            first, last = (_afresh(bench, [history, *x], threshold) for x in ([], nights))
            for has_groups in False, True:
                (before, path), (after, rebuilt) = first[has_groups], last[has_groups]
                seconds, small = _nights(path, nights), on_tenth[has_groups]
                name = f"{title}, {threshold or 'automatic'}, analysis{' and groups' * has_groups}"
                agree(_saved(path, has_groups) == _saved(rebuilt, has_groups), f"{name}: a rebuild")
                night, afresh = mean(seconds), (before + after) / 2
                row(name, night, max(seconds), afresh, afresh / night, small, night / small)
        costs = zip(
            *(_without_saved_work(bench, x, nights[0]) for x in (tenth, history)), strict=True
        )
        plain.append([title, *(x for short, long in costs for x in (short, long, long / short))])
    heading(
        "Adding with no saved analysis (ms)",
        "Shape",
        "One night, to a tenth",
        "To all",
        "Growth",
        "One transaction and a check, to a tenth",
        "To all",
        "Growth",
    )
    for cells in plain:
        row(*cells)
