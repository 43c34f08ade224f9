"""`suggest` against EASE: how often each finds a hidden item, and how long it takes."""

import random
from functools import partial
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from benchmarks.bench import IDPI, Bench, heading, on_store, process, row, summary, timed
from idpi_store import Store

DATA: dict[str, tuple[str, dict[str, str]]] = {
    "groceries": ("groceries.csv", {}),
    "online_retail": ("online_retail.csv.gz", {"transaction": "InvoiceNo", "item": "StockCode"}),
    "movielens": ("movielens/ratings.csv", {"transaction": "userId", "item": "movieId"}),
    "retail": ("retail.dat.gz", {}),
    "fruithut": ("fruithut.txt.gz", {}),
    "BreadBasket": ("BreadBasket_DMS.csv", {"transaction": "Transaction", "item": "Item"}),
}
"""The constants of `suggest` were chosen on the first four."""


def run(bench: Bench) -> None:
    names = ["groceries", "BreadBasket"] if bench.quick else DATA
    measured = {name: measure(bench, name) for name in names}
    print(
        "\nThe store holds four fifths of the baskets, and one item is hidden from each of the "
        "others. They are used over and over, with other items hidden, to make 100,000. EASE "
        "has ridge 300 and the 4,000 commonest items. It starts from a sparse matrix and gives "
        "names only; ours starts from the closed store, and also gives reasons."
    )
    columns = "Top 1", "EASE", "Top 10", "EASE", "Most popular"
    heading("`suggest`: hidden items found (%)", "Data", *columns)
    for name, (hits, _) in measured.items():
        row(name, *hits)
    columns = "100,000 baskets", "EASE", "Ratio", "One, command line"
    heading("`suggest`, fit included (s)", "Data", *columns)
    for name, (_, seconds) in measured.items():
        row(name, *seconds)
    summary("`suggest`", [seconds[2] for _, seconds in measured.values()])
    if not bench.quick:
        million_items(bench)


def measure(bench: Bench, name: str) -> tuple[list[float], list[float]]:
    path, baskets, hidden = _held_out(bench, name)
    matrix, items, _ = on_store("to_sparse")(path)
    on_store("suggest_many", baskets[:100], allow_unknown=True)(path)
    ours, found = timed(on_store("suggest_many", baskets, allow_unknown=True), path, repeats=5)
    theirs, tens = timed(partial(ease, matrix, items, baskets), repeats=5)
    owners = found.columns["basket"]
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    our_places = places[found.columns["item"] == hidden[owners]]
    their_places = np.nonzero(tens == hidden[:, None])[1]
    hits = [(each < k).sum() for k in (1, 10) for each in (our_places, their_places)]
    popular = on_store("items")(path)["item"]
    hits.append(
        sum(
            item in islice((other for other in popular if other not in held), 10)
            for held, item in zip(map(set, baskets), hidden, strict=True)
        )
    )
    command = *IDPI, "suggest", path, "--allow-unknown", "--", *baskets[0]
    one = sorted(process(*command).seconds for _ in range(3))[1]
    return [100 * int(count) / len(hidden) for count in hits], [ours, theirs, theirs / ours, one]


def _held_out(bench: Bench, name: str) -> tuple[Path, list[list[str]], Any]:
    """Return a store, baskets that it has not seen, and the item taken from each."""
    (file, options), rng, path = DATA[name], random.Random(16), bench.new_path()
    with Store() as store:
        store.add(bench.data / file, **options)
        matrix, items, _ = store.to_sparse()
    whole = [[items[column] for column in line] for line in matrix.tolil().rows]
    rng.shuffle(whole)
    split = len(whole) * 4 // 5
    on_store("add", whole[:split])(path)
    unseen = [basket for basket in whole[split:] if len(basket) > 1]
    baskets = [basket.copy() for basket in islice(cycle(unseen), 100_000)]
    return path, baskets, np.array([b.pop(rng.randrange(len(b))) for b in baskets], object)


def ease(matrix: Any, items: list[str], baskets: list[list[str]]) -> Any:
    """Fit EASE (Steck 2019) in single precision, and return each basket's ten best, in order."""
    commonest = np.argsort(-matrix.sum(axis=0), kind="stable")[:4000]
    names, known = np.array(items, object)[commonest], matrix[:, commonest].astype(np.float32)
    gram = (known.T @ known).toarray(order="F")
    np.fill_diagonal(gram, gram.diagonal() + 300)
    upper = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)[0]
    # The weights' negatives, so that the best come first.
    costs = np.ascontiguousarray((upper + upper.T) / upper.diagonal())
    # An item of the basket thus rules itself out.
    np.fill_diagonal(costs, np.inf)

    column_of = {name: column for column, name in enumerate(names)}
    offsets = np.cumsum([0, *map(len, baskets)])
    looked_up = map(column_of.get, chain.from_iterable(baskets), repeat(-1))
    columns = np.fromiter(looked_up, np.int32, offsets[-1])
    offsets -= np.searchsorted(np.flatnonzero(columns < 0), offsets)
    entries = np.ones(offsets[-1], np.float32), columns[columns >= 0], offsets
    held = sparse.csr_array(entries, shape=(len(baskets), len(names)))
    best, step = [], 1_000_000 // len(names)
    for start in range(0, len(baskets), step):
        scores = held[start : start + step] @ costs
        ten = np.argpartition(scores, 10, axis=1)[:, :10]
        best.append(np.take_along_axis(ten, np.take_along_axis(scores, ten, 1).argsort(axis=1), 1))
    return names[np.concatenate(best)]


def million_items(bench: Bench) -> None:
    """Each basket has two items of a rare trio, and three drawn by Zipf's law."""
    rng, path, file = np.random.default_rng(1), bench.new_path(), bench.scratch / "million.dat"
    turns = np.arange(1_000_002)
    rare = turns, turns - turns % 3 + (turns + 1) % 3
    lines = np.column_stack([*rare, rng.zipf(1.3, (len(turns), 3)) % len(turns)])
    np.savetxt(file, lines, "%d")
    on_store("add", file)(path)
    sample = rng.choice(turns, 100_000, replace=False)
    np.savetxt(file, sample, "%d")
    heading("`suggest` on a million items (synthetic)", "Command line", "Seconds", "GB")
    many = "--baskets", file, "--format", "csv"
    for title, words in (("one rare item", [sample[0]]), ("100,000 rare items, to CSV", many)):
        row(title, *process(*IDPI, "suggest", path, *words)[:2])
