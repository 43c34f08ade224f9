"""The command line at the full size of the synthetic shapes."""

import csv
import io
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import synthetic

from benchmarks import peers
from benchmarks.bench import IDPI, Bench, Process, agree, heading, on_store, process, row, timed
from idpi_store.mining.mfci.ladder import rung_above, threshold_at

COLUMNS = ["--transaction", "user", "--item", "item"]


def run(bench: Bench) -> None:
    full = 0.02 if bench.quick else 1
    _netflix(bench, full)
    heading(
        "Other synthetic shapes, as long CSV (s / GB; * stopped at its budget)",
        "Shape",
        "Entries",
        "Store / CSV (MB)",
        "`add`",
        "`check`",
        "`mine`",
        "`top`",
        "1% `add`",
    )
    for shape in ("short", "accidents", "pumsb"):
        path, steps = _first_steps(bench, shape, full)
        entries = on_store("info")(path).n_entries
        files = path, bench.synthetic(shape, full, ".csv")
        sizes = " / ".join(f"{file.stat().st_size / 1e6:,.0f}" for file in files)
        night = bench.synthetic(shape, full / 100, ".csv", seed=2)
        steps += [
            process(*IDPI, *words, allowed=[0, 3])
            for words in (["mine", path], ["top", path], ["add", path, night])
        ]
        cells = (f"{s.seconds:.1f} / {s.gigabytes:.2f}{'*' * bool(s.status)}" for s in steps)
        row(shape, entries, sizes, *cells)


def _first_steps(bench: Bench, shape: str, scale: float) -> tuple[Path, list[Process]]:
    path, file = bench.new_path(), bench.synthetic(shape, scale, ".csv")
    added = process(*IDPI, "add", path, file, *COLUMNS)
    return path, [added, process(*IDPI, "check", path, *on_store("items")(path)[:3]["item"])]


def _netflix(bench: Bench, scale: float) -> None:
    _first_steps(bench, "netflix", 0.001)
    _, tenth = _first_steps(bench, "netflix", scale / 10)
    path, steps = _first_steps(bench, "netflix", scale)
    entries, size = on_store("info")(path).n_entries, path.stat().st_size
    heading(
        f"Synthetic Netflix shape, {entries:,} entries",
        "Step",
        "s",
        "GB",
        "Against a tenth: time",
        "Memory",
    )
    for name, step, small in zip(
        ("`add`, long CSV", "reopen and `check`"), steps, tenth, strict=True
    ):
        row(
            name,
            step.seconds,
            step.gigabytes,
            step.seconds / small.seconds,
            step.gigabytes / small.gigabytes,
        )
    unmined = bench.copy(path)
    mined = process(*IDPI, "mine", path, "--format", "json")
    threshold = on_store("info")(path).analyses[0].threshold
    lower, half = threshold_at(rung_above(threshold) - 2), threshold / 2
    night = bench.synthetic("netflix", scale / 100, ".csv", seed=2)
    row(f"`mine`, which chose {threshold:g}", mined.seconds, mined.gigabytes, "", "")
    for name, words in (
        (f"`mine --threshold {lower:g}`", ["mine", path, "--threshold", lower]),
        ("`top`", ["top", path]),
        ("1% `add`", ["add", path, night]),
        (f"`pairs --threshold {half:g}`", ["pairs", path, "--threshold", half]),
    ):
        step = process(*IDPI, *words)
        row(name, step.seconds, step.gigabytes, "", "")
    found = [set(record["items"]) for record in json.loads(mined.output)]
    planted = synthetic.SHAPES["netflix"].planted()
    agree(
        all(any(set(map(str, s)) <= items for items in found) for s in planted),
        "the planted series",
    )
    source = bench.synthetic("netflix", scale, ".csv").stat().st_size
    print(
        f"\nAll {len(planted)} planted series found. "
        f"Store {size / 1e6:,.0f} MB, CSV {source / 1e6:,.0f} MB."
    )

    heading("Synthetic Netflix shape against SciPy (s)", "Task", "Ours", "Peer", "Ratio")
    reading, matrix = timed(peers.read_fimi, bench.synthetic("netflix", scale, ".dat.gz"))
    row(
        "reopen and `check`, against reading gzipped FIMI",
        steps[1].seconds,
        reading,
        reading / steps[1].seconds,
    )
    _compare_supports(bench, unmined, matrix)
    ours = process(*IDPI, "mine", unmined, "--threshold", threshold, "--format", "json")
    peer, expected = timed(peers.mine, matrix, threshold)
    agree(
        peers.as_sets([r["items"] for r in json.loads(ours.output)]) == peers.as_sets(expected),
        "MFCIs",
    )
    row(f"first `mine --threshold {threshold:g}`", ours.seconds, peer, peer / ours.seconds)


def _compare_supports(bench: Bench, path: Path, matrix: Any) -> None:
    rng = random.Random(1)
    baskets = (matrix[[at]].indices.tolist() for at in rng.sample(range(matrix.shape[0]), 100))
    queries = [rng.sample(basket, rng.randint(2, 4)) for basket in baskets if len(basket) > 3]
    (bench.scratch / "queries").write_text("".join(" ".join(map(str, q)) + "\n" for q in queries))
    output = process(
        *IDPI, "check", path, "--queries", bench.scratch / "queries", "--format", "csv"
    ).output
    columns = matrix.tocsc()
    direct = [int(np.sum(columns[:, query].sum(axis=1) == len(query))) for query in queries]
    agree(
        [int(r["support"]) for r in csv.DictReader(io.StringIO(output))] == direct,
        "sampled supports",
    )
