"""What a skilled user would write with SciPy and pyroaring. It stores nothing."""

import gzip
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, combinations, compress
from pathlib import Path
from typing import Any

import numpy as np
from pyroaring import BitMap
from scipy import sparse
from scipy.special import xlogy
from scipy.stats import hypergeom


def matrix_of(baskets: Sequence[Sequence[str]]) -> tuple[Any, list[str]]:
    codes: dict[str, int] = {}
    rows = [{codes.setdefault(item, len(codes)) for item in basket} for basket in baskets]
    indices = np.fromiter(chain.from_iterable(rows), np.int32)
    offsets = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(indices), np.int32), indices, offsets)), list(codes)


def read_fimi(path: Path) -> Any:
    """Read numbered items, one space apart, into a sparse matrix without a Python object each."""
    sizes, parts = [0], []
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        while lines := file.readlines(1 << 24):
            sizes += [line.count(b" ") + 1 for line in lines]
            parts.append(np.fromstring(b"".join(lines), np.int32, sep=" "))
    indices = np.concatenate(parts)
    return sparse.csr_array(
        (np.ones(len(indices), np.int32), indices, np.cumsum(sizes, dtype=np.int32))
    )


def covers_of(matrix: Any, items: Sequence[int]) -> dict[int, BitMap]:
    columns = matrix.tocsc()
    rows = columns.indices.astype(np.uint32)
    return {
        i: BitMap(array("I", rows[columns.indptr[i] : columns.indptr[i + 1]].tobytes()))
        for i in items
    }


def as_integer(cover: BitMap, n: int) -> int:
    flags = np.zeros(n, bool)
    flags[cover.to_array()] = True
    return int.from_bytes(np.packbits(flags).tobytes())


def subset_supports(covers: Mapping[str, Any], queries: Sequence[Sequence[str]]) -> list[list[int]]:
    """Return each query's subset supports by mask, from bitmaps or from Python's integers.

    A subset takes one intersection, and pyroaring only counts those that no other builds on.
    """
    tables, roaring = [], isinstance(next(iter(covers.values())), BitMap)
    size = len if roaring else int.bit_count
    for query in queries:
        subsets: list[Any] = []
        for item in query[:-1] if roaring else query:
            cover = covers[item]
            subsets += [cover] + [subset and subset & cover for subset in subsets]
        table = [0, *map(size, subsets)]
        if roaring:
            cover = covers[query[-1]]
            table += len(cover), *map(cover.intersection_cardinality, subsets)
        tables.append(table)
    return tables


def p_values(tables: Sequence[Sequence[int]], n: int, *, sparing: bool) -> Any:
    """Return each query's largest p, from one call on all bipartitions.

    `sparing` leaves out the queries that never occur, and tests equal tables once.
    """
    p, tested = np.ones(len(tables)), [table[-1] > 0 or not sparing for table in tables]
    if tables := list(compress(tables, tested)):
        counts = np.array([len(table) // 2 - 1 for table in tables])
        both = np.repeat([table[-1] for table in tables], counts)
        left = np.fromiter(chain.from_iterable(table[1:-1:2] for table in tables), np.int64)
        right = np.fromiter(chain.from_iterable(table[-2:0:-2] for table in tables), np.int64)
        which: Any = slice(None)
        if sparing:
            cells, shape = (both, np.minimum(left, right), np.maximum(left, right)), (n + 1,) * 3
            keys, which = np.unique(np.ravel_multi_index(cells, shape), return_inverse=True)
            both, left, right = np.unravel_index(keys, shape)
        tails = hypergeom.sf(both - 1, n, left, right)[which]
        p[tested] = np.maximum.reduceat(tails, counts.cumsum() - counts)
    return p


def _passes(support: Any, ep: Any, n: int, threshold: float) -> Any:
    tp = support / n
    with np.errstate(all="ignore"):
        ratio = n * (xlogy(tp, tp / ep) + xlogy(1 - tp, (1 - tp) / (1 - ep))) / np.log(10)
    return (tp > ep) & (ratio >= threshold)


def mine(matrix: Any, threshold: float) -> list[tuple[int, ...]]:
    """Return the maximal fully-correlated itemsets under the likelihood ratio."""
    n, shares = matrix.shape[0], matrix.sum(axis=0) / matrix.shape[0]
    pairs = sparse.triu(matrix.T @ matrix, 1, format="coo")
    keep = _passes(pairs.data, shares[pairs.row] * shares[pairs.col], n, threshold)
    first, second = pairs.row[keep].tolist(), pairs.col[keep].tolist()
    covers = covers_of(matrix, list({*first, *second}))
    level, maximal = sorted(zip(first, second, strict=True)), []
    while level:
        children = defaultdict(set)
        for itemset in level:
            children[itemset[:-1]].add(itemset[-1])
        candidates, supports = [], []
        for itemset in level:
            subsets = combinations(itemset, len(itemset) - 1)
            common = set.intersection(*(children[subset] for subset in subsets))
            if later := [item for item in common if item > itemset[-1]]:
                cover = BitMap.intersection(*map(covers.__getitem__, itemset))
                candidates += [(*itemset, item) for item in later]
                supports += [cover.intersection_cardinality(covers[item]) for item in later]
        following = []
        if candidates:
            keep = _passes(
                np.array(supports), shares[np.array(candidates)].prod(axis=1), n, threshold
            )
            following = list(compress(candidates, keep.tolist()))
        extended = set(chain.from_iterable(combinations(c, len(c) - 1) for c in following))
        maximal += [itemset for itemset in level if itemset not in extended]
        level = following
    return maximal


def as_sets(
    itemsets: Sequence[Sequence[Any]], name: Callable[[Any], str] = str
) -> set[frozenset[str]]:
    return {frozenset(map(name, itemset)) for itemset in itemsets}
