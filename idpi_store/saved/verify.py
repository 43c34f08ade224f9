"""`verify`: recounts all that is saved from the transactions, and compares."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from idpi_store.base.arrays import Array, agree
from idpi_store.base.lookup import pair_keys
from idpi_store.base.ragged import item_supports
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.errors import StoreError
from idpi_store.index.known_pairs import KnownPairs, is_exact
from idpi_store.index.pair_counts import PairCounts
from idpi_store.index.shortlists import is_true
from idpi_store.results.display import printable
from idpi_store.results.summaries import Info
from idpi_store.saved import checks
from idpi_store.saved.counts import PairSupports
from idpi_store.saved.grouping import search_groups
from idpi_store.saved.held_shortlists import last_rows, load_shortlists
from idpi_store.saved.recount import recounted
from idpi_store.storage import (
    check_lists,
    findings,
    integrity,
    item_groups,
    item_positions,
    items,
    pair_supports,
    saved_work,
    tree_nodes,
)
from idpi_store.storage.analyses import Stored
from idpi_store.storage.faults import advice
from idpi_store.storage.findings import PairRows


def verify(seen: Snapshot) -> Info:
    """Return what was checked, or raise StoreError with what is wrong."""
    # Nothing that this process remembers may vouch for the file.
    snapshot = Snapshot(db := seen.db, Cache(seen.cache.memory), seen.progress)
    faults = integrity.file_faults(db) or list(_support_faults(snapshot))
    found = None if faults else _survey(snapshot)
    if found is None or (faults := found.faults):
        way_out = advice(saved_work=bool(found))
        raise StoreError(f"{db.name} failed verification: {'; '.join(faults[:10])}. {way_out}")
    return Info(ok=True, n_transactions=snapshot.n, analyses=[*found.analyses], checks=found.checks)


def forget_damaged(seen: Snapshot) -> bool:
    """Remove the saved work that fails verification. Was there any?"""
    found = _survey(Snapshot(seen.db, Cache(seen.cache.memory), seen.progress))
    if is_damaged := bool(found.faults or integrity.file_faults(seen.db)):
        saved_work.keep_sound(seen.db, found)
        item_positions.clear(seen.db)
        item_positions.complete(seen.db, seen.state, seen.progress)
        verify(seen)
    return is_damaged


def _survey(snapshot: Snapshot) -> saved_work.Survey:
    integrity.check_data(snapshot.db, snapshot.progress)
    faults = saved_work.faults_of(partial(_pair_support_faults, snapshot))
    counts = PairSupports(snapshot.supports, None if faults else snapshot.db)
    of_rows = partial(_check_faults, snapshot), partial(_analysis_faults, snapshot, counts)
    found = saved_work.survey(
        snapshot.db, faults, *of_rows, lambda: _group_faults(snapshot, counts)
    )
    found.faults.extend(saved_work.faults_of(partial(_shortlist_faults, snapshot)))
    if not item_positions.is_sound(snapshot.db, snapshot.state, snapshot.progress):
        found.faults.append("item_positions differs from the transactions")
    return found


def _support_faults(snapshot: Snapshot) -> Iterator[str]:
    counted, sizes = np.zeros(snapshot.n_item_ids, np.int64), Counter[int]()
    for piece in snapshot.pieces():
        counted += item_supports(piece, len(counted))
        sizes.update(dict(enumerate(np.bincount(piece.sizes).tolist())))
    wrong = np.flatnonzero(counted != items.load_supports(snapshot.db, None))
    for name in items.names_of(snapshot.db, wrong[:3].tolist()).values():
        yield f'the support of item "{printable(name)}" is wrong'
    if sizes != Counter(dict(enumerate(snapshot.size_counts().tolist()))):
        yield "basket_sizes differs from a recount"


def _pair_support_faults(snapshot: Snapshot) -> Iterator[str]:
    db, dataset = snapshot.db, snapshot.dataset()
    pairs, floors, n_sound = pair_supports.load_branches(db, dataset.supports, None)
    is_right = is_exact(KnownPairs(PairCounts(*pairs), floors), dataset, snapshot.progress)
    if not is_right or (n_sound, len(pairs[0])) != pair_supports.count_stored(db):
        yield "pair_supports differs from a recount"


def _analysis_faults(snapshot: Snapshot, counts: PairSupports, stored: Stored) -> Iterator[str]:
    db, (pairs, tree, mfci) = snapshot.db, stored.saved
    if pairs is None or (mfci and tree is None):
        yield "saved_analyses lacks a row"
        return
    name, fresh = pairs.measure, recounted(snapshot, stored, counts)
    assert fresh.pairs is not None
    if not agree(_by_items(findings.load_pairs(db, stored, -math.inf)), _by_items(fresh.pairs)):
        yield f"pair_correlations differs from a recount for {name}"
    if fresh.itemsets and fresh.nodes:
        rows = findings.load_itemsets(db, stored, None)
        if not agree(rows, fresh.itemsets):
            yield f"fcv_tree differs from a recount for {name}"
        if tree_nodes.load_tree_rows(db, stored.headers["tree"].id) != fresh.nodes.result():
            yield f"fcv_tree_nodes or fcv_tree_kits differs from a recount for {name}"
    if mfci:
        findings.load_changes(db, stored)


def _group_faults(snapshot: Snapshot, counts: PairSupports) -> Iterator[str]:
    if item_groups.are_saved(snapshot.db):
        saved = item_groups.load_groups(snapshot.db)
        fresh = search_groups(snapshot, snapshot.dataset(), counts.search, [])
        if not (saved and agree(saved.rows, fresh.rows) and saved.counted == fresh.counted):
            yield "item_groups differs from a recount"


def _shortlist_faults(snapshot: Snapshot) -> Iterator[str]:
    for held in load_shortlists(snapshot):
        recent = last_rows(snapshot, held.n_recent)
        if not is_true(held.shortlist, recent, snapshot.dataset(), snapshot.progress):
            yield "pair_shortlists differs from a recount"


def _check_faults(snapshot: Snapshot, check_list: check_lists.CheckList) -> Iterator[str]:
    stored = check_lists.load_checks(snapshot.db, check_list)
    fresh = checks.recount(snapshot, check_list, check_lists.asked(stored))
    for field, values in stored.items():
        if not agree([values], [fresh[field]]):
            yield f'{field} of the saved check "{printable(check_list.name)}" is wrong'


def _by_items(pairs: PairRows) -> list[Array]:
    return list(pairs.where(np.argsort(pair_keys(pairs.item_a, pairs.item_b))))
