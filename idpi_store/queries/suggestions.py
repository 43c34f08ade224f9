"""`suggest`, for one basket or many."""

from typing import NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base import threads
from idpi_store.base.arrays import Floats, Ints, Ragged
from idpi_store.base.jit import lean
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.suggest import NO_REASON, Suggestions
from idpi_store.mining.suggest import suggest as complete
from idpi_store.queries.itemset_input import Typed, known_items
from idpi_store.results.display import counted, set_text
from idpi_store.results.table import Results, Row

_UNKNOWN_SHOWN = 10


class _Rules(NamedTuple):
    """Each suggestion's rule, whose antecedent is its reason or is empty."""

    antecedents: Ragged
    prior: Ints
    confidence: Floats
    lift: Floats


def suggest(
    snapshot: Snapshot, typed: Typed, k: int, without: list[object], *, allow_unknown: bool
) -> Results[Row]:
    """Return the `k` items most likely missing from each basket, each with its rule."""
    catalog, k = snapshot.catalog, arguments.whole_number("k", k)
    baskets, unknown = known_items(catalog, typed, allow_unknown=allow_unknown)
    left_out = np.flatnonzero(np.isin(catalog.ids, snapshot.known.matching_any(without)))
    dataset = snapshot.dataset()
    found = complete(dataset, catalog.ids, baskets, k, left_out, snapshot.progress)
    # Fetching the names holds the GIL, which the kernel does not need.
    items = threads.start(lambda: catalog.item_columns(found.item))
    antecedents, prior, confidence, lift = _rules(found, dataset.supports[catalog.ids], dataset.n)
    columns = {
        "basket": np.repeat(np.arange(baskets.n_lists, dtype=np.int32), np.diff(found.offsets)),
        **items.result(),
        **catalog.columns("antecedent", antecedents),
        "support": found.support,
        "antecedent_support": prior,
        "confidence": confidence,
        "lift": lift,
        "score": found.score,
    }
    return Results(columns, notes=[_unknown_note(unknown)] if unknown else [])


def _rules(found: Suggestions, supports: Ints, n: int) -> _Rules:
    count = len(found.item)
    offsets, reasons = antecedents = Ragged(
        np.zeros(count + 1, np.int64), np.empty(count, np.int32)
    )
    rules = _Rules(antecedents, np.empty(count, np.int32), np.empty(count), np.empty(count))
    _fill_rules(found, supports, n, rules)
    return rules._replace(antecedents=Ragged(offsets, reasons[: offsets[-1]]))


@lean
def _fill_rules(found: Suggestions, supports: Ints, n: int, rules: _Rules) -> None:
    (offsets, reasons), length = rules.antecedents, 0
    for row in range(len(found.item)):
        reason, both = found.reason[row], found.support[row]
        prior = n if reason == NO_REASON else supports[np.uint32(reason)]
        reasons[np.uint64(length)] = reason
        length += reason != NO_REASON
        offsets[row + 1], rules.prior[row], rules.confidence[row] = length, prior, both / prior
        rules.lift[row] = both * n / (prior * supports[np.uint32(found.item[row])])


def _unknown_note(names: list[str]) -> str:
    more = len(names) - _UNKNOWN_SHOWN
    others = f" and {counted(more, 'other')}" if more > 0 else ""
    return f"Unknown, and left out: {set_text(names[:_UNKNOWN_SHOWN])}{others}."
