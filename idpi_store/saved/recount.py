"""Computes saved work from the transactions alone, for `verify` and after a migration."""

from idpi_store.arguments import LARGEST_BUDGET
from idpi_store.base.arrays import agree
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci.fcv_tree import FcvTree, grow_tree
from idpi_store.saved import checks
from idpi_store.saved.counts import PairSupports
from idpi_store.saved.drafts import Draft, write
from idpi_store.saved.search import Search
from idpi_store.statistics.measures import MEASURES
from idpi_store.storage import analyses, check_lists, findings
from idpi_store.storage.analyses import Stored


def recounted(snapshot: Snapshot, stored: Stored, counts: PairSupports) -> Draft:
    """Return the rows that a measure's analyses should have at the thresholds that they state."""
    pairs, tree, _ = stored.saved
    assert pairs is not None
    search = Search(snapshot, snapshot.dataset(), counts, MEASURES[pairs.measure], pairs.settings)
    found = counts.search(search.problem, pairs.threshold, LARGEST_BUDGET)
    rows = search.pair_rows(found)
    draft = Draft(stored, stored.saved, rows, branches=counts.unsaved_rows())
    grown = tree and grow_tree(search.problem, found.reaching(tree.threshold), LARGEST_BUDGET, [])
    if not isinstance(grown, FcvTree):
        return draft
    return draft._replace(nodes=search.nodes(grown), itemsets=search.itemset_rows(grown, rows)[1])


def recount_all(snapshot: Snapshot) -> None:
    """Store all saved work afresh, trusting only what it was asked for and what last changed."""
    db, counts = snapshot.db, PairSupports(snapshot.supports, None)
    for stored in analyses.load_analyses(db, checked=False).values():
        draft = recounted(snapshot, stored, counts)
        changes = stored.saved.mfci and findings.load_changes(db, stored, checked=False)
        if changes and changes.items:
            draft = draft._replace(changes=changes)
        write(db, draft, stored.updated_at)
    for check_list in check_lists.load_lists(db):
        old = check_lists.load_checks(db, check_list, checked=False)
        new = checks.recount(snapshot, check_list, check_lists.asked(old))
        kept = {field: old[field] for field in old if agree([old[field]], [new[field]])}
        check_lists.save_checks(db, check_list, new | kept)
