"""A 1% `add` against starting afresh, and how its cost grows with the history."""

from functools import partial
from pathlib import Path
from typing import Any

from scipy import sparse

from benchmarks import peers
from benchmarks.bench import Bench, agree, heading, on_store, row, timed
from idpi_store import Store

# Each scale gives at least 10 million entries.
CASES = [("retail", 11.4, 50), ("accidents", 1, 500), ("netflix", 0.1, 500)]


def _afresh(files: list[Path], threshold: float, path: Path) -> Any:
    with Store(path) as store:
        store.add(*files)
        return store.mine(threshold)


def _peer(files: list[Path], threshold: float) -> Any:
    parts = [peers.read_fimi(file) for file in files]
    for part in parts:
        part.resize(part.shape[0], max(other.shape[1] for other in parts))
    return peers.mine(sparse.vstack(parts, format="csr"), threshold)


def _one_more(store: Store) -> None:
    for _ in range(100):
        store.add([["1", "2", "3"]])
        store.check(["1", "2"])


def run(bench: Bench) -> None:
    heading(
        "Adding 1% to a synthetic history with a saved analysis (s)",
        "Shape, threshold",
        "Entries",
        "Add",
        "Afresh",
        "Ratio",
        "Peer",
        "Ratio",
        "Add, to a tenth",
        "Growth",
    )
    plain = []
    for shape, scale, threshold in CASES:
        scale /= 10 if bench.quick else 1
        history, tenth = (bench.synthetic(shape, s, ".dat") for s in (scale, scale / 10))
        night = bench.synthetic(shape, scale / 100, ".dat", seed=2)
        costs = []
        for file in (tenth, history):
            base = bench.new_path()
            on_store("add", file)(base)
            bare, _ = timed(on_store("add", night), repeats=5, fresh=partial(bench.copy, base))
            with Store(bench.copy(base)) as store:
                _one_more(store)
                single, _ = timed(_one_more, store, repeats=3)
            on_store("mine", threshold)(base)
            on_store("add", night)(updated := bench.copy(base))
            costs.append(
                (
                    timed(on_store("add", night), repeats=3, fresh=partial(bench.copy, base))[0],
                    bare,
                    single / 100,
                )
            )
        afresh, found = timed(_afresh, [history, night], threshold, repeats=3, fresh=bench.new_path)
        peer, expected = timed(_peer, [history, night], threshold)
        agree(list(on_store("mine")(updated)) == list(found), f"{shape}: the update and a rebuild")
        agree(peers.as_sets(found["items"]) == peers.as_sets(expected), f"{shape}: MFCIs")
        (small, *small_plain), (add, *large_plain) = costs
        entries = on_store("info")(base).n_entries
        row(
            f"{shape} {threshold}",
            entries,
            add,
            afresh,
            afresh / add,
            peer,
            peer / add,
            small,
            add / small,
        )
        plain.append(
            [
                shape,
                *(
                    x
                    for a, b in zip(small_plain, large_plain, strict=True)
                    for x in (1e3 * a, 1e3 * b, b / a)
                ),
            ]
        )
    heading(
        "Adding with no saved analysis (ms)",
        "Shape",
        "That batch, to a tenth",
        "To all",
        "Growth",
        "One transaction and a check, to a tenth",
        "To all",
        "Growth",
    )
    for cells in plain:
        row(*cells)
