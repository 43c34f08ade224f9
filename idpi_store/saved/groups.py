"""`groups`: a query once a bare call has been saved, and otherwise a search."""

import numpy as np

from idpi_store.arguments import DEFAULT_KEYS
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.results.columns import ItemLists, labelled
from idpi_store.results.notes import group_notes
from idpi_store.results.table import Results, Row
from idpi_store.session import Save
from idpi_store.statistics.corrections import ALPHA
from idpi_store.storage import item_groups


def groups(
    snapshot: Snapshot,
    with_items: list[object],
    without: list[object],
    alpha: float,
    keys: tuple[str, ...] | None,
) -> tuple[Results[Row], Save | None]:
    """Return the groups that hold `with_items`, and how to save a bare search."""
    # A saved answer needs no catalog, which is slow to load.
    left_out = snapshot.known.matching_any(without) if without else np.zeros(0, int)
    required = snapshot.catalog.required(with_items, left_out) if with_items else []
    is_bare = snapshot.is_whole and not without and alpha == ALPHA and keys in (None, DEFAULT_KEYS)
    found, save = item_groups.load_groups(snapshot.db) if is_bare else None, None
    if found is None:
        from idpi_store.saved.grouping import search_afresh

        found, save = search_afresh(snapshot, alpha, keys, left_out.tolist(), is_kept=is_bare)
    rows = found.rows
    items, related = map(ItemLists.from_json, rows[:2])
    support, expected = np.array(rows.support, np.int64), np.array(rows.expected_support, float)
    columns = {
        **labelled("items", items, snapshot.labels),
        **labelled("related", related, snapshot.labels),
        "support": support,
        "expected_support": expected,
        "lift": support / expected,
    }
    held = np.ones(len(items), bool)
    for ids in required:
        held &= snapshot.catalog.holding(items, [ids]) | snapshot.catalog.holding(related, [ids])
    notes = group_notes(len(items), found.raised_to, found.n_aside)
    return Results[Row](columns, notes=notes)[held], save if is_bare else None
