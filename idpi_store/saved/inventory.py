"""What a store has saved: summarising it, forgetting it, and having it follow the data."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from idpi_store import arguments
from idpi_store.base.progress import Progress
from idpi_store.datasets.keys import keys_of
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.errors import StoreError
from idpi_store.results.display import date_text, printable
from idpi_store.results.summaries import Info
from idpi_store.saved.calls import all_raised_notes
from idpi_store.storage import (
    analyses,
    batches,
    check_lists,
    findings,
    item_groups,
    items,
)
from idpi_store.storage.analyses import Stored
from idpi_store.storage.categories import load_categories
from idpi_store.storage.database import Database
from idpi_store.storage.state import State

if TYPE_CHECKING:
    from idpi_store.base.spool import Spooled


def info(snapshot: Snapshot) -> Info:
    db, state, groups = snapshot.db, snapshot.state, item_groups.load_groups(snapshot.db)
    return Info(
        n_transactions=state.n_transactions,
        n_items=items.n_present(db),
        n_entries=state.n_entries,
        key_values=keys_of(snapshot).every_value(),
        levels={
            level: sorted(set(of_item.values())) for level, of_item in load_categories(db).items()
        },
        batches=[
            Info(name=b.name, file=b.file, n_transactions=b.n_transactions, added_at=b.added_at)
            for b in batches.every_batch(db)
        ],
        analyses=[_analysis_info(snapshot, each) for each in analyses.load_analyses(db).values()],
        checks=[
            Info(**saved._asdict(), n_itemsets=check_lists.count_checks(db, saved.name))
            for saved in check_lists.load_lists(db)
        ],
        n_groups=groups and len(groups.rows.items),
        reading=json.loads(state.reading),
        on_existing=state.on_existing,
        keep_days=state.keep_days,
        expired_before=None if state.expired_before is None else date_text(state.expired_before),
    )


def _analysis_info(snapshot: Snapshot, stored: Stored) -> Info:
    pairs, tree, mfci = stored.saved
    assert pairs is not None
    settings = (mfci or pairs).settings
    return Info(
        measure=pairs.measure,
        threshold=mfci and mfci.threshold,
        asked=mfci and mfci.target,
        complete_down_to=tree and tree.threshold,
        pair_threshold=pairs.threshold,
        min_support=settings.min_support,
        max_size=settings.max_size,
        without=list(settings.without),
        max_itemsets=arguments.budget(settings.max_itemsets),
        n_maximal=findings.count_maximal(snapshot.db, stored, mfci.threshold) if mfci else 0,
        n_pairs=findings.count_pairs(snapshot.db, stored),
        n_transactions=snapshot.n,
        updated_at=stored.updated_at,
        note=" ".join(all_raised_notes(stored)) or None,
    )


def forget(db: Database, measure: str | None, check: str | None, *, groups: bool) -> None:
    if groups and not item_groups.delete_groups(db):
        raise StoreError("There are no saved groups.")
    if measure is not None and not analyses.delete_measure(db, measure):
        raise _not_saved(f"analysis for {measure}", analyses.saved_measures(db))
    analyses.clear_unused_counts(db)
    if check is not None and not check_lists.delete_checks(db, check):
        names = [each.name for each in check_lists.load_lists(db, checked=False)]
        raise _not_saved(f'check "{printable(check)}"', names)


def _not_saved(what: str, others: Sequence[str]) -> StoreError:
    return StoreError(f"There is no saved {what}. Saved: {printable(', '.join(others)) or 'none'}.")


def follow(
    snapshot: Snapshot, before: State, came: "list[Spooled]", went: "list[Spooled]"
) -> list[str]:
    """Bring all saved work up to `snapshot`, the state after an update. Return what to tell."""
    if not analyses.holds_saved_work(snapshot.db):
        return []
    from idpi_store.saved.refresh import refresh

    return refresh(snapshot, before, came, went)


def complete_migration(db: Database, progress: Progress) -> None:
    """Give a store that was just migrated its checksums, and its saved work in the new form."""
    from idpi_store.storage.integrity import seal_data

    state = seal_data(db, progress)
    if analyses.holds_saved_work(db):
        from idpi_store.saved.recount import recount_all

        recount_all(Snapshot(db, Cache(), progress, state))
