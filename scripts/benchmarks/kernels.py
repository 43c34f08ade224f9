"""The counting kernels on one core and on two, and against what the machine can do."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, heading, on_store, process, row, timed
from idpi_store import Store
from idpi_store.base.arrays import Words, matrix_lists
from idpi_store.base.bits import count_common
from idpi_store.base.jit import lean
from idpi_store.datasets.snapshot import Snapshot


def run(bench: Bench) -> None:
    path = bench.new_path()
    on_store("add", bench.synthetic("netflix", 0.02 if bench.quick else 0.2, ".dat"))(path)
    one, two = (
        json.loads(
            process(sys.executable, "-m", __name__, path, env={"NUMBA_NUM_THREADS": n}).output
        )
        for n in "12"
    )
    heading(
        "Counting kernels, on a fifth of the synthetic Netflix shape",
        "Kernel",
        "One core (s)",
        "Two cores (s)",
        "Speed-up",
        "Steps a second on one core (10^9)",
        "Share of the peak (%)",
    )
    for name, (seconds, steps, peak) in one.items():
        rate = steps / seconds
        row(name, seconds, two[name][0], seconds / two[name][0], rate / 1e9, 100 * rate / peak)


@lean
def _and_popcount(words: Words, repeats: int) -> int:
    total = 0
    for repeat in range(repeats):
        total += count_common(words[repeat & 7], words[(repeat + 1) & 7])
    return total


@lean
def _increment(places: Words, counts: Words, repeats: int) -> None:
    for _ in range(repeats):
        for place in places:
            counts[place] += 1


def _measure(path: Path) -> dict[str, tuple[float, float, float]]:
    """Return each kernel's seconds, its steps, and the peak rate of such steps in the cache."""
    rng = np.random.default_rng(1)
    words = rng.integers(2**63, size=(8, 448), dtype=np.uint64)
    word_peak = 448 * 10**6 / timed(_and_popcount, words, 10**6, repeats=3)[0]
    places = rng.permutation(2048).astype(np.uint32)
    count_peak = (
        2048 * 10**5 / timed(_increment, places, np.zeros(2048, np.int32), 10**5, repeats=3)[0]
    )
    with Store(path) as store:
        dataset = store._session.read(Snapshot.dataset)
    part, n_words = dataset.merged(), dataset.n / 64
    common = part.meit.order[:200]
    queries = matrix_lists(np.array([rng.choice(common, 6, replace=False) for _ in range(20_000)]))
    triples = matrix_lists(np.unique(rng.choice(common, (1_000_000, 3)), axis=0))

    def branches(ranks: np.ndarray) -> None:
        for _ in dataset.count_pairs(dataset.order[ranks]).blocks(dataset.supports.take):
            pass

    dense, sparse = np.arange(500), np.arange(3000, len(part.meit.order))
    cases = {
        "Query-Trees of 6 common items": (
            dataset.count_subsets,
            (queries,),
            63 * queries.n_lists * n_words,
            word_peak,
        ),
        "itemsets of 3 common items": (
            dataset.count,
            (triples,),
            triples.n_lists * n_words,
            word_peak,
        ),
        "pairs by bitmap": (branches, (dense,), dense.sum() * n_words, word_peak),
        "pairs by path": (branches, (sparse,), part.meit.path_work[sparse].sum(), count_peak),
    }
    return {
        name: (timed(task, *inputs, repeats=5)[0], float(steps), peak)
        for name, (task, inputs, steps, peak) in cases.items()
    }


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
