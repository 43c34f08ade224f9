"""Searches for groups, on the pair supports that `mine` uses too."""

import json
from collections.abc import Sequence

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, padded
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.groups.group_search import find_groups
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree
from idpi_store.saved.counts import PairSupports
from idpi_store.session import Save
from idpi_store.statistics.corrections import ALPHA
from idpi_store.storage import item_groups, pair_supports
from idpi_store.storage.item_groups import GroupRows, SavedGroups
from idpi_store.storage.json_sql import as_json


def counted_trees(groups: SavedGroups | None) -> list[CountedTree]:
    trees = json.loads(groups.counted) if groups else []
    return [[CountedLevel(*np.array(level, np.int32)) for level in tree] for tree in trees]


def search_groups(
    snapshot: Snapshot,
    dataset: Dataset,
    counts: PairSupports,
    earlier: list[CountedTree],
    alpha: float = ALPHA,
    keys: tuple[str, ...] | None = None,
    left_out: Sequence[int] = (),
) -> SavedGroups:
    catalog, usable = snapshot.catalog, np.ones(dataset.n_items, bool)
    usable[list(left_out)] = False

    def adjusting(aside: Ints) -> Adjustment:
        return adjustment(snapshot, dataset, keys, np.union1d(aside, np.flatnonzero(~usable)))

    found = find_groups(
        dataset,
        counts.search,
        None if keys == () else lambda pairs, aside: adjusting(aside).pairs(pairs),
        usable=usable,
        places=padded(catalog.codes, dataset.n_items, -1),
        earlier=earlier,
        alpha=alpha,
        progress=snapshot.progress,
    )
    names = [catalog.lists(Ragged(at, catalog.codes[ids])).to_json() for at, ids in found[:2]]
    rows = GroupRows(names[0], names[1], found.support.tolist(), found.expected_support.tolist())
    trees = [[np.array(level).tolist() for level in tree] for tree in found.counted]
    raised_to = found.threshold if found.threshold > found.level else None
    return SavedGroups(rows, raised_to, len(found.aside), as_json(trees))


def search_afresh(
    snapshot: Snapshot, alpha: float, keys: tuple[str, ...] | None, left_out: list[int]
) -> tuple[SavedGroups, Save]:
    """Return the groups, and how to save them with the pair supports that were counted."""
    dataset, counts = OnDemand(snapshot), PairSupports.of(snapshot)
    found = search_groups(snapshot, dataset, counts, [], alpha, keys, left_out)

    def save(current: Snapshot) -> None:
        item_groups.save_groups(current.db, found)
        if branches := counts.unsaved_rows():
            pair_supports.save_branches(current.db, branches.result())

    return found, save
