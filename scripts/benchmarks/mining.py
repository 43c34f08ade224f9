"""`mine`: the first time, above a saved threshold, in steps, and into a blow-up."""

import random
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import IDPI, Bench, agree, heading, on_store, process, row, summary, timed
from idpi_store import Store

CASES = [
    ("retail", 20),
    ("mushroom", 10),
    ("groceries", 2),
    ("retail", 10),
    ("retail", 5),
    ("mushroom", 5),
]


def run(bench: Bench) -> None:
    heading(
        "Mining (ms)",
        "Data, threshold",
        "Peer",
        "First `mine`",
        "Ratio",
        "Twice the threshold",
        "Ratio",
        "Five steps",
        "Of the first",
    )
    firsts, repeats = [], []
    cases = (
        [("given file", bench.threshold)]
        if bench.fimi
        else sorted(CASES[: 3 if bench.quick else 6])
    )
    for name, threshold in cases:
        matrix, names = peers.matrix_of(bench.baskets(name))
        peer, expected = timed(peers.mine, matrix, threshold, repeats=3)
        fresh = partial(bench.copy, bench.loaded(name))
        saved = fresh()
        on_store("mine", threshold)(saved)
        first, found = timed(on_store("mine", threshold), repeats=5, fresh=fresh)
        again, higher = timed(on_store("mine", 2 * threshold), saved, repeats=5)
        steps, stepped = timed(_in_steps, threshold, repeats=3, fresh=fresh)
        for ours, theirs in (
            (found["items"], expected),
            (stepped, expected),
            (higher["items"], peers.mine(matrix, 2 * threshold)),
        ):
            agree(
                peers.as_sets(ours) == peers.as_sets(theirs, names.__getitem__), f"MFCIs of {name}"
            )
        firsts.append(peer / first)
        repeats.append(peer / again)
        row(
            f"{name} {threshold:g}",
            1e3 * peer,
            1e3 * first,
            firsts[-1],
            1e3 * again,
            repeats[-1],
            1e3 * steps,
            steps / first,
        )
    summary("First `mine`", firsts)
    summary("Twice the saved threshold", repeats)
    if not (bench.quick or bench.fimi):
        _blow_up(bench)


def _in_steps(threshold: float, path: Path) -> list[list[str]]:
    with Store(path) as store:
        return [store.mine(threshold * factor) for factor in (4, 3, 2, 1.5, 1)][-1]["items"]


def _blow_up(bench: Bench) -> None:
    rng, path = random.Random(1), bench.copy(bench.loaded("groceries"))
    on_store("add", [[f"part {i}" for i in range(40) if rng.random() < 0.97] for _ in range(300)])(
        path
    )
    stopped = process(*IDPI, "mine", path, "--threshold", 10, allowed=[3])
    agree(on_store("verify")(path).ok, "the store after a blow-up")
    print(
        f"\n40 near-inseparable items: exit 3 after {stopped.seconds:.1f} s "
        f"and {stopped.gigabytes:.2f} GB."
    )
