"""A million checks through the command line, against their computation alone."""

import json
import random

import numpy as np
import polars as pl

from benchmarks.bench import IDPI, Bench, agree, heading, process, row, timed
from idpi_store import Store

_READERS = {"csv": pl.read_csv, "json": pl.read_json, "parquet": pl.read_parquet}


def run(bench: Bench) -> None:
    rng, count = random.Random(1), 50_000 if bench.quick else 10**6
    baskets = [basket for basket in bench.baskets("retail") if len(basket) > 3]
    queries = [rng.sample(rng.choice(baskets), rng.randint(2, 4)) for _ in range(count)]
    path, file, output = bench.loaded("retail"), bench.scratch / "queries", bench.scratch / "output"
    file.write_text("".join(" ".join(query) + "\n" for query in queries))
    with Store(path) as store:
        store.check_many(file)
        computing, verdicts = timed(store.check_many, queries, repeats=3)
        reading, _ = timed(store.check_many, file, repeats=3)
    heading(f"{count:,} checks of retail", "Task", "s", "Of the computation", "GB", "MB written")
    row("`check_many` on lists, with the store open", computing, 1.0, "", "")
    row("`check_many` on the file", reading, reading / computing, "", "")
    for name, read in _READERS.items():
        words = [*IDPI, "check", path, "--queries", file, "--format", name]
        seconds, gigabytes, *_ = sorted(process(*words, into=output) for _ in range(3))[1]
        megabytes = output.stat().st_size / 1e6
        row(f"`idpi check --queries` as {name}", seconds, seconds / computing, gigabytes, megabytes)
        frame = read(output)
        items = frame["items"][::97].to_list()
        agree(
            (list(map(json.loads, items)) if name == "csv" else items) == verdicts[::97]["items"]
            and np.allclose(frame["log10_p"], verdicts.columns["log10_p"], 1e-14, 0),
            f"the {name} output",
        )
