"""Searches for groups, on the pair supports that `mine` uses too."""

import json
from collections.abc import Sequence
from functools import partial

import numpy as np

from idpi_store.base.arrays import Ints, Ragged, padded
from idpi_store.base.memory import Size
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.shortlists import Shortlist, advance_shortlist
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.groups.group_search import SearchPairs, find_groups
from idpi_store.mining.groups.shortlisting import Held, Shortlisting
from idpi_store.mining.mfci.before_after import Step
from idpi_store.mining.mfci.counted_tree import CountedLevel, CountedTree, advance_tree
from idpi_store.saved.counts import PairSupports, worth_carrying
from idpi_store.session import Save
from idpi_store.statistics.corrections import ALPHA
from idpi_store.storage import group_shortlists, item_groups, pair_supports
from idpi_store.storage.database import Database
from idpi_store.storage.item_groups import GroupRows, SavedGroups
from idpi_store.storage.json_sql import as_json

_RETRY = 8
"""After a shortlist that spared nothing, another is tried once in so many updates."""


def _counted_trees(groups: SavedGroups | None) -> list[CountedTree]:
    trees = json.loads(groups.counted) if groups else []
    return [[CountedLevel(*np.array(level, np.int32)) for level in tree] for tree in trees]


def load_shortlists(db: Database, data_version: int) -> list[Held]:
    rows = group_shortlists.load(db, data_version)
    return [Held(Shortlist(*arrays), float(last), int(n)) for *arrays, last, n in rows]


def _save_shortlists(snapshot: Snapshot, held: list[Held]) -> None:
    rows = [[*shortlist, *map(np.array, figures)] for shortlist, *figures in held]
    group_shortlists.save(snapshot.db, snapshot.state.data_version, rows)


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

    found = find_groups(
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
    db, progress, (dataset, added, removed) = snapshot.db, snapshot.progress, step
    version = snapshot.state.data_version
    trees = _counted_trees(item_groups.load_groups(db))
    trees = [advance_tree(tree, added, removed, progress) for tree in trees]
    batch = Size(added.n + removed.n, int((added.supports + removed.supports).sum()), added.n_items)
    held = load_shortlists(db, version - 1) if snapshot.cache.memory.holds(batch) else []
    for at, each in enumerate(held):
        lists = added.transactions(), removed.transactions()
        advanced = advance_shortlist(each.shortlist, *lists, dataset.n_items, progress)
        held[at] = each._replace(shortlist=advanced)
    # Data that moves fast outruns every shortlist, and drawing one up is dearer than a plain count.
    is_promising = any(each.n_spared for each in held) or version % _RETRY == 0
    room = worth_carrying(snapshot) * is_promising
    # At the low threshold of groups, a margin below the floors would not outlast the next batch.
    pairs = Shortlisting(partial(counts.search, margins=False), held, room)
    item_groups.save_groups(db, found := search_groups(snapshot, dataset, pairs.search, trees))
    _save_shortlists(snapshot, pairs.used)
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
    pairs = Shortlisting(counts.search, [], worth_carrying(snapshot) if is_kept else 0)
    found = search_groups(snapshot, dataset, pairs.search, [], alpha, keys, left_out)

    def save(current: Snapshot) -> None:
        item_groups.save_groups(current.db, found)
        _save_shortlists(current, pairs.used)
        if branches := counts.unsaved_rows():
            pair_supports.save_branches(current.db, branches.result())

    return found, save
