"""Brings every saved result up to date with a change of the transactions."""

import json
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ragged
from idpi_store.index.index import Index
from idpi_store.mining.counted_tree import advance_tree
from idpi_store.mining.known_pairs import KnownPairs, advance_pairs, batch_order, no_known_pairs
from idpi_store.operations import options, saved_checks
from idpi_store.operations.analyser import (
    Analyser,
    load_counted_tree,
    load_known_pairs,
    save_known_pairs,
)
from idpi_store.operations.mine import raised_notes
from idpi_store.operations.session import Snapshot
from idpi_store.results.display import counted
from idpi_store.statistics.measures import MEASURES
from idpi_store.storage import analyses, packed
from idpi_store.storage.analyses import Analysis, ItemsetRows
from idpi_store.storage.state import now


class Change(NamedTuple):
    """The transactions that came and went. One that was altered is in both."""

    added: Index
    removed: Index


def refresh(snapshot: Snapshot, added: Ragged, removed: Ragged) -> list[str]:
    """Update the saved work to `snapshot`, the state after a change. Return what to tell."""
    db, after = snapshot.db, snapshot.supports
    order = batch_order(after)
    change = Change(Index.build(added, len(after), order), Index.build(removed, len(after), order))
    saved_checks.refresh(snapshot, *change)
    saved = analyses.load_analyses(db).values()
    if not saved:
        return []
    before = after - change.added.supports + change.removed.supports
    known = load_known_pairs(db) or no_known_pairs(before)
    known = advance_pairs(known, before, after, *change, snapshot.progress)
    analyses.delete_pairs(db, None)
    packed.clear_counted_pairs(db)
    notes: list[str] = []
    for analysis in saved:
        known = _refresh_analysis(snapshot, analysis, known, change, notes)
    save_known_pairs(db, known)
    return notes


def _refresh_analysis(
    snapshot: Snapshot, analysis: Analysis, known: KnownPairs, change: Change, notes: list[str]
) -> KnownPairs:
    db, asked = snapshot.db, analysis.aim
    measure, budget = MEASURES[analysis.measure], options.budget(analysis.max_itemsets)
    analyser = Analyser(snapshot, measure, analysis.settings, budget, snapshot.index_of)
    analyser.known = known
    pairs = None
    if analysis.pair_asked is not None or asked is None:
        pairs = analyser.pairs(
            analysis.pair_threshold if analysis.pair_asked is None else analysis.pair_asked
        )
    threshold, changes = None, []
    if asked is None or analysis.threshold is None:
        analyses.save_itemsets(db, analysis.id, _NO_ITEMSETS)
        packed.save_levels(db, analysis.id, [])
    else:
        history = advance_tree(load_counted_tree(db, analysis.id), *change, snapshot.progress)
        growth = analyser.growth(asked, history, analysis.threshold)
        tree = growth.deepest()
        threshold, rows = tree.threshold, analyser.itemset_rows(tree)[1]
        if pairs is None or pairs.threshold > threshold:
            pairs = growth.pairs.reaching(threshold)
        # Both states reach the higher of their thresholds.
        common = max(threshold, analysis.threshold)
        changes = _differences(analyses.load_itemsets(db, analysis.id, common), rows, common)
        analyses.save_itemsets(db, analysis.id, rows)
        packed.save_levels(db, analysis.id, tree.counted)
        notes.append(_summary(analysis.measure, rows, threshold, changes))
    assert pairs is not None
    analyses.insert_pairs(db, analysis.id, analyser.pair_rows(pairs))
    analysis = analysis._replace(
        threshold=threshold,
        complete_down_to=threshold,
        pair_threshold=pairs.threshold,
        n_transactions=snapshot.n,
        updated_at=now(),
    )
    analyses.save_analysis(db, analysis)
    analyses.save_changes(db, analysis.id, changes)
    notes += raised_notes(analysis)
    return analyser.known


_NO_ITEMSETS = ItemsetRows((), np.zeros(0, np.int64), *np.zeros((4, 0)))


def _differences(
    before: ItemsetRows, after: ItemsetRows, threshold: float
) -> list[tuple[float, str, str, int, float]]:
    """Compare the maximal itemsets. One that is gone shows its last support and FCV."""
    old = {items: at for at, items in enumerate(before.items)}
    now_maximal = {after.items[at]: at for at in after.maximal_at(threshold).tolist()}
    new = {items: at for items, at in now_maximal.items() if items not in old}
    holders: dict[str, set[int]] = defaultdict(set)
    for items, at in new.items():
        for name in json.loads(items):
            holders[name].add(at)

    def fate(items: str) -> str:
        supersets = set.intersection(*sorted((holders[n] for n in json.loads(items)), key=len))
        return "absorbed" if supersets else "lost"

    changes = [(items, "new", after, at) for items, at in new.items()]
    gone = [
        (items, fate(items), before, at) for items, at in old.items() if items not in now_maximal
    ]
    changes += sorted(gone, key=lambda change: change[1] == "absorbed")
    return [
        (threshold, items, change, int(rows.support[at]), float(rows.fcv[at]))
        for items, change, rows, at in changes
    ]


def _summary(
    measure: str,
    rows: ItemsetRows,
    threshold: float,
    changes: list[tuple[float, str, str, int, float]],
) -> str:
    kinds = [change[2] for change in changes]
    tally = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in ("new", "lost", "absorbed"))
    total = counted(len(rows.maximal_at(threshold)), "maximal itemset")
    return f"{measure} at {threshold:.12g}: {total} ({tally})."
