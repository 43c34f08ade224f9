"""`top` against OPUS Miner, and `frequent` against pyfim and rusket."""

import re
from functools import partial
from typing import Any

import fim
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import rusket

from benchmarks import peers
from benchmarks.bench import Bench, agree, heading, process, row, summary, timed
from idpi_store import Store

TOP_CASES = [
    ("retail", "leverage", 100),
    ("chess", "leverage", 100),
    ("retail", "lift", 100),
    ("retail", "leverage", 1_000),
    ("chess", "leverage", 1_000),
    ("mushroom", "leverage", 10_000),
    ("connect", "leverage", 100),
]


def run(bench: Bench) -> None:
    _top(bench)
    _frequent(bench)


def _top(bench: Bench) -> None:
    heading("`top` (s)", "Data, value, k", "Ours", "OPUS Miner", "Ratio")
    ratios = []
    for name, by, k in TOP_CASES[: 2 if bench.quick else None]:
        with Store(bench.loaded(name)) as store:
            store.top(3, by=by)
            ours, best = timed(partial(store.top, k, by=by), repeats=3)
        if bench.opus is None:
            row(f"{name} {by} {k:,}", ours, "needs --opus", "")
            continue
        source, output = bench.scratch / "input.txt", bench.scratch / "output.txt"
        source.write_text("".join(" ".join(basket) + "\n" for basket in bench.baskets(name)))
        # A search for one itemset by leverage stands for its loading, which is not counted.
        loading = process(bench.opus, "-k1", source, output).seconds
        peer = (
            process(bench.opus, f"-k{k}", *["-l"] * (by == "lift"), source, output).seconds
            - loading
        )
        values = sorted(map(float, re.findall(r"\[\d+,([\d.]+)", output.read_text())), reverse=True)
        agree(
            len(values) == k and np.allclose(best[by], values, rtol=1e-5, atol=1e-6),
            f"top of {name}",
        )
        ratios.append(peer / ours)
        row(f"{name} {by} {k:,}", ours, peer, ratios[-1])
    if ratios:
        summary("`top`", ratios)


def _pyfim(baskets: Any, kind: str, least: int, item: str | None, method: Any) -> list[Any]:
    found = method(baskets, target="s" if kind == "all" else "m", supp=-least, report="a")
    return [entry for entry in found if item in entry[0]] if item else found


def _rusket(frame: Any, least: int, item: str | None, method: Any) -> Any:
    found = method(frame, min_support=(least - 0.5) / len(frame), use_colnames=True)
    if item:
        lists = pa.array(found["itemsets"])
        holds = pc.equal(pc.list_flatten(lists).cast(pa.string()), item)
        return found.iloc[pc.filter(pc.list_parent_indices(lists), holds).to_numpy()]
    return found


def _frequent(bench: Bench) -> None:
    heading(
        "`frequent` (ms)", "Data, support, kind", "Itemsets", "Ours", "pyfim", "rusket", "Ratio"
    )
    ratios: dict[bool, list[float]] = {False: [], True: []}
    for name, least in (("retail", 9), ("mushroom", 813)):
        baskets, store = bench.baskets(name), Store(bench.loaded(name))
        matrix, names = peers.matrix_of(baskets)
        frames = [pd.DataFrame.sparse.from_spmatrix(matrix.astype(bool), columns=names)]
        frames += (
            [pd.DataFrame(matrix.toarray().astype(bool), columns=names)]
            if len(names) < 1000
            else []
        )
        frequent = [r.item for r in store.items() if r.support >= least]
        for item in (None, frequent[len(frequent) // 2]):
            for kind in ("all", "maximal"):
                task = partial(store.frequent, least, kind=kind, with_items=item)
                task()
                ours, found = timed(task, repeats=7)
                pyfim, expected = min(
                    (
                        timed(_pyfim, baskets, kind, least, item, method, repeats=3)
                        for method in (fim.fpgrowth, fim.eclat)
                    ),
                    key=lambda outcome: outcome[0],
                )
                agree(
                    {frozenset(r.items): r.support for r in found if r.support < len(baskets)}
                    == {frozenset(items): support for items, support in expected},
                    f"{kind} itemsets of {name}",
                )
                # rusket has no maximal itemsets; listing all of them is the least it would need.
                runs = [
                    timed(_rusket, frame, least, item, method, repeats=3)
                    for frame in frames
                    # Its Eclat takes minutes on thousands of items.
                    for method in [rusket.fpgrowth] + [rusket.eclat] * (len(names) < 1000)
                ]
                agree(
                    kind != "all" or {len(result) for _, result in runs} == {len(found)},
                    f"rusket on {name}",
                )
                fastest = min(seconds for seconds, _ in runs)
                ratios[bool(item)].append(min(pyfim, fastest) / ours)
                case = f"{name} {least} {kind}" + (f", with {item}" if item else "")
                row(
                    case, len(found), 1e3 * ours, 1e3 * pyfim, 1e3 * fastest, ratios[bool(item)][-1]
                )
    summary("`frequent`", ratios[False])
    summary("`frequent --with`", ratios[True])
