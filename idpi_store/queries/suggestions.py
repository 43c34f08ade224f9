"""`suggest`, for one basket or many."""

import numpy as np

from idpi_store import arguments
from idpi_store.base import threads
from idpi_store.base.arrays import Array, Ints, Ragged, offsets_of
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.suggest import NO_REASON, Suggestions
from idpi_store.mining.suggest import suggest as complete
from idpi_store.queries.itemset_input import Typed, known_items
from idpi_store.results.display import counted, set_text
from idpi_store.results.table import Results, Row
from idpi_store.statistics.verdicts import lift

_UNKNOWN_SHOWN = 10


def suggest(
    snapshot: Snapshot, typed: Typed, k: int, without: list[object], *, allow_unknown: bool
) -> Results[Row]:
    """Return the `k` items most likely missing from each basket, each with its rule."""
    catalog, k = snapshot.catalog, arguments.whole_number("k", k)
    baskets, unknown = known_items(catalog, typed, allow_unknown=allow_unknown)
    left_out = np.flatnonzero(np.isin(catalog.ids, snapshot.known.matching_any(without)))
    dataset = snapshot.dataset()
    found = complete(dataset, catalog.ids, baskets, k, left_out, snapshot.progress)
    # Fetching the names holds the GIL, which this does not need.
    antecedents = threads.start(lambda: _antecedents(found.reason))
    items = catalog.item_columns(found.item)
    figures = _figures(found, dataset.supports[catalog.ids], dataset.n)
    columns = {
        "basket": np.repeat(np.arange(baskets.n_lists, dtype=np.int32), np.diff(found.offsets)),
        **items,
        **catalog.columns("antecedent", antecedents.result()),
        **figures,
    }
    return Results(columns, notes=[_unknown_note(unknown)] if unknown else [])


def _antecedents(reasons: Ints) -> Ragged:
    has_reason = reasons != NO_REASON
    return Ragged(offsets_of(has_reason), reasons[has_reason])


def _figures(found: Suggestions, supports: Ints, n: int) -> dict[str, Array]:
    # NO_REASON picks the last, which is the support of the empty antecedent.
    supports = np.append(supports, n)
    prior, (confidence, lifts) = np.empty_like(found.support), np.empty((2, len(found.item)))

    def piece(start: int, stop: int) -> None:
        rows = slice(start, stop)
        prior[rows] = supports[found.reason[rows]]
        confidence[rows] = found.support[rows] / prior[rows]
        lifts[rows] = lift(found.support[rows], prior[rows] * supports[found.item[rows]], n)

    threads.run(piece, threads.even_spans(len(prior), 10))
    return {
        "support": found.support,
        "antecedent_support": prior,
        "confidence": confidence,
        "lift": lifts,
        "score": found.score,
    }


def _unknown_note(names: list[str]) -> str:
    more = len(names) - _UNKNOWN_SHOWN
    others = f" and {counted(more, 'other')}" if more > 0 else ""
    return f"Unknown, and left out: {set_text(names[:_UNKNOWN_SHOWN])}{others}."
