"""The methods that show or remove what is stored, without a search."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from idpi_store.base.names import folded, item_name
from idpi_store.errors import StoreError, UsageError
from idpi_store.operations import options
from idpi_store.operations.catalog import labelled, labels_of
from idpi_store.operations.mine import raised_notes
from idpi_store.operations.session import Session, Snapshot
from idpi_store.results.columns import Column, ItemLists, object_array
from idpi_store.results.display import date_text, printable
from idpi_store.results.summaries import Info
from idpi_store.results.table import Results, Row
from idpi_store.statistics.measures import MEASURES
from idpi_store.storage import analyses, batches, checks, items, packed, upkeep
from idpi_store.storage.analyses import Analysis


def info(snapshot: Snapshot) -> Info:
    db, state = snapshot.db, snapshot.state
    return Info(
        n_transactions=state.n_transactions,
        n_items=items.n_present(db),
        n_entries=state.n_entries,
        batches=[
            Info(name=b.name, file=b.file, n_transactions=b.n_transactions, added_at=b.added_at)
            for b in batches.every_batch(db)
        ],
        analyses=[_analysis_info(snapshot, each) for each in analyses.load_analyses(db).values()],
        checks=[
            Info(**saved._asdict(), n_itemsets=checks.count_checks(db, saved.name))
            for saved in checks.load_lists(db)
        ],
        reading=json.loads(state.reading),
        on_existing=state.on_existing,
        keep_days=state.keep_days,
        expired_before=None if state.expired_before is None else date_text(state.expired_before),
    )


def _analysis_info(snapshot: Snapshot, analysis: Analysis) -> Info:
    n_maximal, n_pairs = analyses.count_results(snapshot.db, analysis)
    asked, threshold = analysis.asked, analysis.threshold
    return Info(
        measure=analysis.measure,
        threshold=threshold,
        asked=asked,
        complete_down_to=analysis.complete_down_to,
        pair_threshold=analysis.pair_threshold,
        min_support=analysis.settings.min_support,
        max_size=analysis.settings.max_size,
        without=list(analysis.settings.without),
        max_itemsets=options.budget(analysis.max_itemsets),
        n_maximal=n_maximal,
        n_pairs=n_pairs,
        n_transactions=analysis.n_transactions,
        updated_at=analysis.updated_at,
        note=" ".join(raised_notes(analysis)) or None,
    )


def find_items(snapshot: Snapshot, text: str | None) -> Results[Row]:
    """Return the items whose name or label has each word of `text`, commonest first."""
    catalog = snapshot.catalog
    columns: dict[str, Any] = {"item": catalog.names}
    if catalog.labels:
        columns["label"] = labels_of(catalog.names, catalog.labels)
    support = snapshot.supports[catalog.ids]
    order = np.argsort(-support, kind="stable")
    if text:
        texts = object_array(list(map(folded, map(" ".join, zip(*columns.values(), strict=True)))))
        for word in folded(item_name(text)).split():
            order = order[np.array([word in each for each in texts[order]], bool)]
    return Results[Row]({**columns, "support": support, "share": support / max(snapshot.n, 1)})[
        order
    ]


def find_transactions(
    snapshot: Snapshot, wanted: Iterable[object], limit: int | None
) -> Results[Row]:
    from idpi_store.base.ragged import recode
    from idpi_store.storage.transactions import holding

    catalog = snapshot.catalog
    ids = catalog.ids_of(catalog.resolve_all(wanted)).tolist()
    if not ids:
        raise UsageError("Name at least one item that the transactions should hold.")
    limit = None if limit is None else options.whole_number("--limit", limit, 0)
    fields, rows = holding(snapshot.db, ids, limit)
    columns = dict(zip(("transaction_id", "batch", "date"), map(object_array, fields), strict=True))
    return Results({**columns, **catalog.columns("items", recode(rows, catalog.codes))})


def changes(snapshot: Snapshot, measure: str | None) -> Results[Row]:
    measure = measure and options.choice("--measure", measure, MEASURES)
    measures, arrays, change, support, fcv, threshold = analyses.load_changes(snapshot.db, measure)
    columns: dict[str, Column] = {
        "measure": object_array(measures),
        **labelled(ItemLists.from_json(arrays), snapshot.labels),
        "change": object_array(change),
        "support": np.array(support, np.int64),
        "fcv": np.array(fcv, float),
        "threshold": np.array(threshold, float),
    }
    unsaved = not analyses.load_analyses(snapshot.db)
    return Results(columns, notes=["No analysis is saved yet. `idpi mine` saves one."] * unsaved)


def forget(session: Session, measure: str | None, check: str | None) -> None:
    if measure is None and check is None:
        raise UsageError("Say what to forget with --measure or --check.")
    measure = measure and options.choice("--measure", measure, MEASURES)
    with session.writing() as snapshot:
        db = snapshot.db
        saved = analyses.load_analyses(db)
        if measure is not None:
            if measure not in saved:
                raise _not_saved(f"analysis for {measure}", list(saved))
            analyses.delete_analysis(db, saved[measure].id)
            if len(saved) == 1:
                packed.clear_counted_pairs(db)
        if check is not None and not checks.delete_checks(db, check):
            names = [each.name for each in checks.load_lists(db)]
            raise _not_saved(f'check "{printable(check)}"', names)


def _not_saved(what: str, others: Sequence[str]) -> StoreError:
    return StoreError(f"There is no saved {what}. Saved: {printable(', '.join(others)) or 'none'}.")


def sql(snapshot: Snapshot, query: str, parameters: Sequence[object]) -> Results[Row]:
    values = [value.item() if isinstance(value, np.generic) else value for value in parameters]
    names, rows = upkeep.select(snapshot.db, query, values)
    columns: dict[str, Column] = {}
    for place, name in enumerate(names):
        field = f"{name}_{place + 1}" if name in columns else name
        columns[field] = object_array([row[place] for row in rows])
    return Results(columns)


def backup(session: Session, target: Path, *, overwrite: bool) -> None:
    db = session.db
    if target.exists() and db.path and target.samefile(db.path):
        raise UsageError(f"{target} is the store itself. Name another file for the copy.")
    if target.exists() and not overwrite:
        raise StoreError(f"{target} exists. Name another file, or replace it with --overwrite.")
    if Path(f"{target}-wal").exists():
        raise StoreError(
            f"{target} is a store in use, since {target}-wal exists. Name another file."
        )
    upkeep.copy_to(db, target)
