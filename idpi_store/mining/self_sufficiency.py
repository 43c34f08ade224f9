"""Flags the itemsets of a list that their supersets in it do not explain."""

from collections import defaultdict

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ragged, offsets_of, ragged_of
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import take
from idpi_store.index.dataset import Dataset
from idpi_store.index.query_tree import Exclusions
from idpi_store.statistics.corrections import passes
from idpi_store.statistics.verdicts import judge


def self_sufficient(
    dataset: Dataset, itemsets: Ragged, log_alphas: Floats, progress: Progress
) -> Flags:
    """Flag the itemsets that stay productive away from the rest of each flagged superset."""
    flags = np.ones(itemsets.n_lists, bool)
    sets = [frozenset(items) for items in itemsets.lists()]
    holders: dict[int, set[int]] = defaultdict(set)
    for size in np.unique(itemsets.sizes)[::-1]:
        progress.tick("Testing self-sufficiency", int((itemsets.sizes > size).sum()), len(sets))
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
            tree = dataset.count_subsets(
                take(itemsets, tested), Exclusions(ragged_of(rests), starts)
            )
            flags[tested] = passes(judge(tree.supports).log_p, log_alphas[size])
        for at in places[flags[places]].tolist():
            for item in sets[at]:
                holders[item].add(at)
    return flags
