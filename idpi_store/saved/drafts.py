"""What a search has for the store, and the one routine that writes saved analyses."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import StoreError
from idpi_store.session import Save, Session
from idpi_store.storage import analyses, findings
from idpi_store.storage.analyses import Header, Saved, Stored
from idpi_store.storage.database import Database
from idpi_store.storage.findings import ChangeRows, ItemsetRows, PairRows
from idpi_store.storage.state import now

if TYPE_CHECKING:
    from idpi_store.storage.pair_supports import Rows
    from idpi_store.storage.tree_nodes import TreeRows

Result = TypeVar("Result")


class Draft(NamedTuple):
    """A measure's analyses as they should be, with those of their rows that change."""

    before: Stored
    after: Saved
    pairs: PairRows | None = None
    more_pairs: PairRows | None = None
    """Pairs to append, all below those that are stored."""
    itemsets: ItemsetRows | None = None
    nodes: "Future[TreeRows] | None" = None
    changes: ChangeRows | None = None
    branches: "Future[Rows] | None" = None


class UnfinishedError(Exception):
    """A search that stopped short. `error` takes the draft, if that was written."""

    def __init__(self, draft: Draft | None, error: Callable[[Draft | None], BaseException]) -> None:
        self.draft, self.error = draft, error


def search_and_save(
    session: Session,
    search: Callable[[Snapshot], tuple[Result, Draft | None]],
    time_limit: float | None = None,
) -> tuple[Result, list[str]]:
    """Return the result of a search, and what to tell of saving its draft."""

    def work(
        snapshot: Snapshot,
    ) -> tuple[tuple[Result | UnfinishedError, Draft | None], Save | None]:
        result: Result | UnfinishedError
        try:
            result, draft = search(snapshot)
        except UnfinishedError as stop:
            result, draft = stop, stop.draft
        if draft is None or draft == Draft(draft.before, draft.before.saved):
            return (result, draft), None
        return (result, draft), partial(_write_unless_overtaken, draft)

    (result, draft), failure = session.search(work, time_limit)
    if isinstance(result, UnfinishedError):
        raise result.error(None if failure else draft) from None
    return result, failure or (_adoption(draft.before.saved, draft.after) if draft else [])


def _adoption(before: Saved, after: Saved) -> list[str]:
    notes = ["This is now the saved analysis."] * (after.mfci != before.mfci)
    old, new = before.pairs, after.pairs
    if old and new and old.target is not None and not old.settings.same_pairs(new.settings):
        notes.append("The saved pairs, which had other settings, now have these.")
    return notes


def _write_unless_overtaken(draft: Draft, snapshot: Snapshot) -> None:
    measure = next(filter(None, draft.after)).measure
    if analyses.load_analyses(snapshot.db).get(measure, Stored()) != draft.before:
        raise StoreError("Another process changed this analysis during the search.")
    write(snapshot.db, draft)


def write(db: Database, draft: Draft, updated_at: str | None = None) -> Stored:
    """Store a draft. With `updated_at`, it restates rows that keep their ids and their date."""
    headers = analyses.with_headers(db, draft.after, draft.before.headers)
    if draft.pairs is not None:
        analyses.delete_rows(db, "pairs", headers["pairs"].id)
        headers["pairs"] = findings.insert_pairs(db, Header(headers["pairs"].id, 0), draft.pairs)
    if draft.more_pairs is not None:
        headers["pairs"] = findings.insert_pairs(db, headers["pairs"], draft.more_pairs)
    if draft.itemsets and draft.nodes:
        from idpi_store.storage.tree_nodes import insert_tree

        tree, keep_ids = headers["tree"], updated_at is not None
        headers["tree"] = findings.replace_itemsets(db, tree, draft.itemsets, keep_ids=keep_ids)
        insert_tree(db, tree.id, draft.nodes.result())
    old, new = draft.before.saved.mfci, draft.after.mfci
    # Changes that were found under another threshold or other settings no longer apply.
    stale = (
        old
        and new
        and not (old.threshold == new.threshold and old.settings.same_itemsets(new.settings))
    )
    if stale or draft.changes is not None:
        headers["mfci"] = findings.replace_changes(db, headers["mfci"], draft.changes)
    if draft.branches is not None:
        from idpi_store.storage.pair_supports import save_branches

        save_branches(db, draft.branches.result())
    stored = Stored(draft.after, headers, updated_at or now())
    analyses.save_analyses(db, stored)
    return stored
