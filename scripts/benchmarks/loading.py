"""`add` into a new store, against peers that store nothing."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.bench import Bench, agree, heading, on_store, read_baskets, row, timed


def _encode(file: Path, sparse: bool) -> Any:
    return TransactionEncoder().fit_transform(read_baskets(file), sparse=sparse).shape


def _group(file: Path) -> Any:
    return pd.read_csv(file).groupby("user")["item"].agg(list).shape


def run(bench: Bench) -> None:
    heading("Loading (s)", "Data", "Ours", "Peer", "Ratio")
    on_store("add", bench.file("chess"))(bench.new_path())
    for name in ("retail", "connect"):
        file = bench.file(name)
        ours, update = timed(on_store("add", file), repeats=5, fresh=bench.new_path)
        peer, shape = min(timed(_encode, file, sparse, repeats=3) for sparse in (False, True))
        agree(shape == (update.added, update.new_items), f"the shape of {name}")
        row(f"{name}, against mlxtend", ours, peer, peer / ours)
    for shape, scale in (("retail", 11.4), ("netflix", 0.1)):
        file = bench.synthetic(shape, scale / (20 if bench.quick else 1), ".csv")
        ours, update = timed(
            on_store("add", file, transaction="user", item="item"), repeats=7, fresh=bench.new_path
        )
        peer, (n,) = timed(_group, file, repeats=7)
        agree(n == update.added, f"the transactions of {file.name}")
        row(
            f"synthetic long CSV, {n:,} ids, {shape} shape, against pandas", ours, peer, peer / ours
        )
