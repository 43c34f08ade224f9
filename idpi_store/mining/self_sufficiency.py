"""Flags the itemsets of a list that their supersets in it do not explain."""

from collections import defaultdict

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Rows, offsets_of, rows_of
from idpi_store.base.rows import take
from idpi_store.base.watch import Watch
from idpi_store.index.index import Index
from idpi_store.index.query_tree import count_subsets_outside
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.verdicts import judge


def self_sufficient(index: Index, itemsets: Rows, log_alphas: Floats, watch: Watch) -> Flags:
    """Flag the itemsets that stay productive away from the rest of each flagged superset."""
    flags = np.ones(itemsets.n_rows, bool)
    sets = [frozenset(items) for items in itemsets.lists()]
    holders: dict[int, set[int]] = defaultdict(set)
    for size in np.unique(itemsets.sizes)[::-1]:
        watch.tick("Testing self-sufficiency", int((itemsets.sizes > size).sum()), len(sets))
        places = np.flatnonzero(itemsets.sizes == size)
        supersets = [set.intersection(*(holders[item] for item in sets[at])) for at in places]
        tested = places[[bool(found) for found in supersets]]
        if len(tested):
            rests = [
                list(sets[superset] - sets[at])
                for at, found in zip(places, supersets, strict=True)
                for superset in found
            ]
            starts = offsets_of([len(found) for found in supersets if found])
            tree = count_subsets_outside(index, take(itemsets, tested), rows_of(rests), starts)
            flags[tested] = passes(judge(tree.supports).log_p, log_alphas[size])
        for at in places[flags[places]].tolist():
            for item in sets[at]:
                holders[item].add(at)
    return flags
