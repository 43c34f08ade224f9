"""`top` against OPUS Miner, and `frequent` against pyfim and rusket."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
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


FREQUENT_CASES = [
    ("retail", 9),
    ("mushroom", 813),
    ("chess", 1_918),
    ("chess", 1_598),
    ("connect", 57_000),
    ("T10I4D100K", 100),
]
_TARGETS = {"all": "s", "closed": "c", "maximal": "m"}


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
    found = method(baskets, target=_TARGETS[kind], supp=-least, report="a")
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
    for name, least in FREQUENT_CASES[: 2 if bench.quick else None]:
        for item, ratio in frequent_rows(bench, name, least):
            ratios[bool(item)].append(ratio)
    summary("`frequent`", ratios[False])
    summary("`frequent --with`", ratios[True])


def frequent_rows(bench: Bench, name: str, least: int) -> Iterator[tuple[str | None, float]]:
    """Print a row for each kind, without and with a required item. Yield that and the ratio."""
    baskets, store = bench.baskets(name), Store(bench.loaded(name))
    matrix, names = peers.matrix_of(baskets)
    frames = [pd.DataFrame.sparse.from_spmatrix(matrix.astype(bool), columns=names)]
    # rusket's Eclat takes minutes on thousands of items, and FIN and NegFIN lose on dense data.
    methods = [rusket.fpgrowth]
    if len(names) < 500:
        frames.append(pd.DataFrame(matrix.toarray().astype(bool), columns=names))
        methods.append(rusket.eclat)
    frequent = [r.item for r in store.items() if r.support >= least]
    for item in (None, frequent[len(frequent) // 2]):
        for kind in _TARGETS:
            task = partial(store.frequent, least, kind=kind, with_items=item)
            task()
            ours, found = timed(task, repeats=7)
            pyfim, expected = _fastest(
                partial(_pyfim, baskets, kind, least, item, method)
                for method in (fim.fpgrowth, fim.eclat)
            )
            agree(
                _digest(zip(found["items"], found["support"], strict=True), len(baskets))
                == _digest(expected, len(baskets)),
                f"{kind} itemsets of {name}",
            )
            # rusket has no maximal itemsets, and its LCM also lists some that are not closed.
            by_rusket = math.inf
            if kind == "all":
                by_rusket, listed = _fastest(
                    partial(_rusket, frame, least, item, method)
                    for frame, method in product(frames, methods)
                )
                agree(len(listed) == len(found), f"rusket on {name}")
            ratio = min(pyfim, by_rusket) / ours
            case = f"{name} {least:,} {kind}" + (f", with {item}" if item else "")
            shown = 1e3 * by_rusket if kind == "all" else ""
            row(case, len(found), 1e3 * ours, 1e3 * pyfim, shown, ratio)
            yield item, ratio


def _fastest(tasks: Iterable[Callable[[], Any]]) -> tuple[float, Any]:
    """Choose by one run of each, and time the winner."""
    return timed(min(tasks, key=lambda task: timed(task)[0]), repeats=3)


def _digest(itemsets: Iterable[tuple[Any, int]], n: int) -> list[int]:
    """pyfim leaves out what every transaction holds."""
    return sorted(hash((frozenset(items), support)) for items, support in itemsets if support < n)
