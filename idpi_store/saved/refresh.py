"""Brings every saved result up to date with a change of the transactions."""

import json
from operator import attrgetter

from idpi_store.base.spool import Spooled
from idpi_store.datasets.batch import batch_dataset
from idpi_store.datasets.bitmaps import Bitmaps
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci.before_after import Step
from idpi_store.mining.mfci.counted_tree import CountedTree, advance_tree
from idpi_store.mining.mfci.fcv_tree import FcvTree
from idpi_store.mining.mfci.growth import Start
from idpi_store.results.display import counted
from idpi_store.results.notes import news_notes
from idpi_store.saved import checks
from idpi_store.saved.calls import AUTO, all_raised_notes
from idpi_store.saved.counts import PairSupports
from idpi_store.saved.drafts import Draft, write
from idpi_store.saved.grouping import refresh_groups
from idpi_store.saved.held_shortlists import save_shortlists
from idpi_store.saved.news import Maximal, differences
from idpi_store.saved.search import Search, load_counted_tree
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, MEASURES
from idpi_store.storage import analyses, findings, item_groups, pair_supports
from idpi_store.storage.analyses import Saved, Stored
from idpi_store.storage.state import State

_threshold = attrgetter("threshold")
_SMALL = 1 / 4
"""An update of this share of the transactions moves a threshold only a little."""


def refresh(
    snapshot: Snapshot, before: State, came: list[Spooled], went: list[Spooled]
) -> list[str]:
    """Update the saved work to `snapshot`, the state after a change. Return what to tell."""
    db, after, progress = snapshot.db, snapshot.supports, snapshot.progress
    added, removed = (batch_dataset(snapshot, each) for each in (came, went))
    checks.refresh(snapshot, added, removed)
    if added.n + removed.n == 0:
        return []
    followed = {}
    for measure, stored in analyses.load_analyses(db).items():
        if any(each and each.target is not None for each in stored.saved):
            followed[measure] = stored
        else:
            analyses.delete_measure(db, measure)
    if not (has_groups := item_groups.are_saved(db)) and not followed:
        analyses.clear_unused_counts(db)
        return []
    dataset, drafts, notes = Bitmaps(snapshot), [], []
    step, counts = Step(dataset, added, removed), PairSupports(after, None)
    lowest = _lowest_ratio(snapshot, followed, has_groups=has_groups)
    counts.advance(snapshot, step, snapshot.state.last_row - before.last_row, lowest)
    for measure, stored in followed.items():
        settings = (stored.saved.mfci or next(filter(None, stored.saved))).settings
        search = Search(snapshot, dataset, counts, MEASURES[measure], settings)
        history = load_counted_tree(snapshot, stored) if stored.saved.mfci else []
        history = advance_tree(history, added, removed, progress)
        drafts.append(_pursue(snapshot, search, stored, history, step))
    if has_groups:
        found = refresh_groups(snapshot, counts, step)
        notes.append(f"{counted(len(found.rows.items), 'group')} kept up to date.")
    counts.show_shortlist(dataset)
    branches = counts.unsaved_rows()
    save_shortlists(snapshot, counts.shortlists.used)
    for draft in drafts:
        notes += [*_summary(draft, snapshot), *all_raised_notes(write(db, draft))]
    if branches:
        pair_supports.save_branches(db, branches.result())
    return notes


def _lowest_ratio(
    snapshot: Snapshot, followed: dict[str, Stored], *, has_groups: bool
) -> float | None:
    """Return about the lowest likelihood ratio that is needed, unless another measure is too."""
    if set(followed) - {LIKELIHOOD_RATIO.name}:
        return None
    reached = [each.saved.pairs.threshold for each in followed.values() if each.saved.pairs]
    return min(reached + [chance_level(len(snapshot.catalog.names))] * has_groups)


def _pursue(
    snapshot: Snapshot, search: Search, stored: Stored, history: CountedTree, step: Step
) -> Draft:
    """Get as near to each target as its budget allows."""
    pairs, tree, mfci = stored.saved
    assert pairs is not None
    found = [search.pairs(pairs.target, pairs.settings)] if pairs.target is not None else []
    if mfci is None or tree is None or mfci.target is None:
        after = Saved(pairs._replace(threshold=found[0].threshold))
        return Draft(stored, after, search.pair_rows(found[0]))
    grown: list[FcvTree] = []
    earlier, threshold = [history], None
    is_small = step.added.n + step.removed.n < _SMALL * step.after.n
    for analysis in (tree, mfci):
        # A deeper tree holds the shallower one, unless its threshold has yet to be chosen.
        if analysis is mfci and grown and mfci.target != AUTO and grown[0].threshold <= mfci.target:
            threshold = mfci.target
        elif analysis.target is not None:
            start = Start(analysis.threshold, is_near=is_small)
            growth = search.growth(analysis.target, analysis.settings, earlier, start)
            grown.append(growth.deepest)
            threshold, earlier = grown[-1].threshold, growth.counted
            found.append(growth.pairs.reaching(threshold))
    assert threshold is not None
    deepest, lowest = min(grown, key=_threshold), min(found, key=_threshold)
    nodes, pair_rows = search.nodes(deepest), search.pair_rows(lowest)
    _, rows = search.itemset_rows(deepest, pair_rows)
    # Both states reach the higher of their thresholds.
    common = max(threshold, mfci.threshold)
    before = findings.load_itemsets(snapshot.db, stored, common)
    after = Saved(
        pairs._replace(threshold=lowest.threshold),
        tree._replace(threshold=deepest.threshold),
        mfci._replace(threshold=threshold),
    )
    maximal = Maximal(before.items, rows.take(rows.maximal_at(common)).items, common)
    listed = rows.maximal_at(threshold)
    lowered = rows.take(listed[rows.fcv[listed] < common]).items, threshold
    trees, measure = [history, deepest.counted], search.problem.measure
    changes = differences(snapshot.db, step, measure, trees, maximal, lowered)
    return Draft(stored, after, pair_rows, itemsets=rows, nodes=nodes, changes=changes)


def _summary(draft: Draft, snapshot: Snapshot) -> list[str]:
    before, after = draft.before.saved.mfci, draft.after.mfci
    if not (before and after and draft.itemsets and draft.changes):
        return []
    kinds = draft.changes.change
    tally = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in ("new", "lost", "absorbed"))
    if before.threshold > after.threshold:
        tally += f" at the earlier threshold of {before.threshold:.12g}"
    total = counted(len(draft.itemsets.maximal_at(after.threshold)), "maximal itemset")
    news = [
        (kind, json.loads(items))
        for items, kind, notable in zip(
            draft.changes.items, kinds, draft.changes.notable, strict=True
        )
        if notable
    ]
    return [
        *news_notes(news, len(kinds), snapshot.labels if news else {}),
        f"{after.measure} at {after.threshold:.12g}: {total} ({tally}).",
    ]
