"""`verify`: recounts all that is saved from the transactions, and compares."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from idpi_store.base.arrays import Array, matrix_lists, padded
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.errors import StoreError
from idpi_store.index.pair_counts import count_rows
from idpi_store.mining.counted_tree import level_items
from idpi_store.mining.fcv_tree import FcvTree, grow_tree
from idpi_store.operations import options, saved_checks
from idpi_store.operations.analyser import Analyser, load_counted_tree, load_known_pairs
from idpi_store.operations.session import Memory, Session, Snapshot
from idpi_store.results.display import printable
from idpi_store.results.summaries import Info
from idpi_store.statistics.measures import MEASURES
from idpi_store.storage import analyses, checks, items, upkeep
from idpi_store.storage.analyses import Analysis, PairRows


def verify(session: Session) -> Info:
    """Return what was checked, or raise StoreError with what is wrong."""
    with session.db.read():
        # Nothing that this process remembers may vouch for the file.
        snapshot = Snapshot(session.db, Memory(), session.progress())
        db = snapshot.db
        saved, lists = analyses.load_analyses(db), checks.load_lists(db)
        faults = upkeep.file_faults(db) or list(_total_faults(snapshot))
        advice = "Restore a backup."
        if not faults:
            advice = "`idpi forget` removes saved work, which can then be computed again."
            try:
                faults += _known_pair_faults(snapshot)
                for analysis in saved.values():
                    faults += _analysis_faults(snapshot, analysis)
                for check_list in lists:
                    faults += _check_faults(snapshot, check_list)
            except (ValueError, IndexError, KeyError, TypeError) as error:
                faults.append(f"saved work cannot be read ({error})")
    if faults:
        raise StoreError(f"{db.name} failed verification: {'; '.join(faults[:10])}. {advice}")
    return Info(
        ok=True, n_transactions=snapshot.n, analyses=list(saved), checks=[c.name for c in lists]
    )


def _total_faults(snapshot: Snapshot) -> Iterator[str]:
    index, state = snapshot.index, snapshot.state
    if (index.n_transactions, index.supports.sum()) != (state.n_transactions, state.n_entries):
        yield "the stored totals differ from the transactions"
    wrong = np.flatnonzero(index.supports != items.load_supports(snapshot.db))[:3].tolist()
    for name in items.names_of(snapshot.db, wrong).values():
        yield f'the support of item "{printable(name)}" is wrong'


def _known_pair_faults(snapshot: Snapshot) -> Iterator[str]:
    known = load_known_pairs(snapshot.db)
    if known is None:
        return
    tree = snapshot.index.whole()
    order, floors = tree.meit.order, padded(known.floors, len(snapshot.supports), 1)
    # Pairs below a row's floor may be known too, so each row is recounted down to its lowest.
    lowest = floors.copy()
    np.minimum.at(lowest, known.pairs.item, known.pairs.support)
    table = KeyTable(pair_keys(known.pairs.item, known.pairs.partner))
    confirmed, complete = 0, True
    for ranks, pairs in count_rows(
        tree, np.arange(len(order)), lambda r: np.maximum(lowest[order[r]], 1)
    ):
        snapshot.progress.tick("Recounting pairs", int(ranks.max(initial=0)), len(order))
        found = table.find(pair_keys(pairs.item, pairs.partner))
        confirmed += int(
            (known.pairs.support[found[found >= 0]] == pairs.support[found >= 0]).sum()
        )
        complete &= bool((pairs.support < floors[pairs.item])[found < 0].all())
    if confirmed != len(known.pairs.item) or not complete:
        yield "counted_pairs differs from a recount"


def _analysis_faults(snapshot: Snapshot, analysis: Analysis) -> Iterator[str]:
    db, name, depth = snapshot.db, analysis.measure, analysis.complete_down_to
    analyser = Analyser(snapshot, MEASURES[name], analysis.settings, options.LARGEST_BUDGET)
    if analysis.n_transactions != snapshot.n:
        yield f"the {name} analysis is for other data"
    pairs = analyser.pairs(analysis.pair_threshold)
    stored_pairs = analyses.load_pairs(db, analysis.id, -math.inf)
    if not _same(_by_items(stored_pairs), _by_items(analyser.pair_rows(pairs))):
        yield f"pair_supports or pair_correlations differs from a recount for {name}"
    if depth is None:
        return
    if (
        not analysis.pair_threshold
        <= depth
        <= (depth if analysis.threshold is None else analysis.threshold)
    ):
        yield f"the thresholds of the {name} analysis contradict each other"
    counted = load_counted_tree(db, analysis.id)
    for level, itemsets in zip(counted, level_items(counted), strict=True):
        if not _same(
            [level.support], [snapshot.index.count(matrix_lists(itemsets), snapshot.progress)]
        ):
            yield f"fcv_tree_levels differs from a recount for {name}"
            return
    tree = grow_tree(analyser.problem, pairs.reaching(depth), options.LARGEST_BUDGET, [counted])
    stored = analyses.load_itemsets(db, analysis.id, None)
    rows = analyser.itemset_rows(tree)[1] if isinstance(tree, FcvTree) else None
    if rows is None or list(stored.items) != rows.items or not _same(stored[1:], rows[1:]):
        yield f"fcv_tree differs from a recount for {name}"


def _check_faults(snapshot: Snapshot, check_list: checks.CheckList) -> Iterator[str]:
    stored = checks.load_checks(snapshot.db, check_list.name)
    fresh = saved_checks.recount(snapshot, check_list, stored["items"])
    for field, values in stored.items():
        if field in ("items", "weakest", "subset_supports"):
            same = list(values) == list(fresh[field])
        else:
            same = _same([np.array(values, float)], [np.array(fresh[field], float)])
        if not same:
            yield f'{field} of the saved check "{printable(check_list.name)}" is wrong'


def _by_items(pairs: PairRows) -> list[Array]:
    order = np.argsort(pair_keys(pairs.item_a, pairs.item_b))
    return [column[order] for column in pairs]


def _same(stored: Sequence[Any], fresh: Sequence[Any]) -> bool:
    """Compare columns. Another machine's logarithms may differ in the last stored digit."""
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-10, atol=0, equal_nan=True)
        for a, b in zip(stored, fresh, strict=True)
    )
