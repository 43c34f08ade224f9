"""Searches for groups, on the pair supports that `mine` uses too."""

import json
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, padded
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index import known_pairs
from idpi_store.index.dataset import Dataset
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.groups import group_search
from idpi_store.mining.mfci.before_after import Step
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree, advance_tree
from idpi_store.mining.mfci.pair_search import SearchPairs
from idpi_store.mining.mfci.shortlisting import DEPTH, SURPLUS, Drawing
from idpi_store.saved.counts import PairSupports, worth_carrying
from idpi_store.saved.held_shortlists import save_shortlists
from idpi_store.session import Save
from idpi_store.statistics.corrections import ALPHA
from idpi_store.storage import item_groups, pair_supports
from idpi_store.storage.item_groups import GroupRows, SavedGroups
from idpi_store.storage.json_sql import as_json

_RETRY = 8
"""After a shortlist that spared nothing, another is tried once in so many updates."""


def _counted_trees(groups: SavedGroups | None) -> list[CountedTree]:
    trees = json.loads(groups.counted) if groups else []
    return [[CountedLevel(*np.array(level, np.int32)) for level in tree] for tree in trees]


def _drawing(snapshot: Snapshot, depth: int) -> Drawing | None:
    """Only in large data is a shortlist of so many pairs cheaper than counting them all."""
    room = worth_carrying(snapshot)
    return Drawing(room, depth) if room >= SURPLUS * group_search.MOST_PAIRS else None


def search_groups(
    snapshot: Snapshot,
    dataset: Dataset,
    search: SearchPairs,
    earlier: list[CountedTree],
    alpha: float = ALPHA,
    keys: tuple[str, ...] | None = None,
    left_out: Sequence[int] = (),
) -> SavedGroups:
    catalog, usable = snapshot.catalog, np.ones(dataset.n_items, bool)
    usable[list(left_out)] = False

    def adjusting(aside: Ints) -> Adjustment:
        return adjustment(snapshot, dataset, keys, np.union1d(aside, np.flatnonzero(~usable)))

    found = group_search.find_groups(
        dataset,
        search,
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


def refresh_groups(snapshot: Snapshot, counts: PairSupports, step: Step) -> SavedGroups:
    """Find and save the groups after an update, counting the history only where it must."""
    db, (dataset, added, removed) = snapshot.db, step
    trees = _counted_trees(item_groups.load_groups(db))
    trees = [advance_tree(tree, added, removed, snapshot.progress) for tree in trees]
    is_due = snapshot.state.data_version % _RETRY == 0
    if is_due and math.comb(dataset.n_items, 2) > known_pairs.MOST_KNOWN_PAIRS:
        counts.drawing = counts.drawing or _drawing(snapshot, DEPTH)
    # At the low threshold of groups, a margin below the floors would not outlast the next batch.
    search = partial(counts.search, margins=False)
    item_groups.save_groups(db, found := search_groups(snapshot, dataset, search, trees))
    return found


def search_afresh(
    snapshot: Snapshot,
    alpha: float,
    keys: tuple[str, ...] | None,
    left_out: list[int],
    *,
    is_kept: bool,
) -> tuple[SavedGroups, Save]:
    """Return the groups, and how to save them with the pair supports that were counted."""
    dataset, counts = OnDemand(snapshot), PairSupports.of(snapshot)
    # Going deeper would count what saved pairs may well settle, so that is left to an update.
    counts.drawing = _drawing(snapshot, 1) if is_kept else None
    found = search_groups(snapshot, dataset, counts.search, [], alpha, keys, left_out)

    def save(current: Snapshot) -> None:
        item_groups.save_groups(current.db, found)
        save_shortlists(current, counts.shortlists.held)
        if branches := counts.unsaved_rows():
            pair_supports.save_branches(current.db, branches.result())

    return found, save
