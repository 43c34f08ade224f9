"""`top`, `frequent` and `apart`."""

from functools import partial

import numpy as np

from idpi_store import arguments
from idpi_store.base.arrays import matrix_lists
from idpi_store.base.spelling import command, option
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.mining.apart import search_apart
from idpi_store.mining.checking import Testing
from idpi_store.mining.frequent import KINDS, ranked_frequent
from idpi_store.mining.limits import within_budget
from idpi_store.mining.ranking import ranked
from idpi_store.mining.self_sufficiency import self_sufficient
from idpi_store.mining.top import VALUES, search_top
from idpi_store.queries.check import adjusted_columns, check, p_columns
from idpi_store.queries.itemset_input import Queries
from idpi_store.queries.scope import Scope, limits_of, needs_support
from idpi_store.results.display import counted, keys_text
from idpi_store.results.notes import chosen_notes
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import pair_log_alpha
from idpi_store.statistics.verdicts import LONGEST_QUERY, lift


def top(snapshot: Snapshot, scope: Scope, k: int, by: str, alpha: float) -> Results[Verdict]:
    """Return the `k` best productive itemsets, with their verdicts and self-sufficiency."""
    k = arguments.whole_number("k", k, 1, arguments.LARGEST_BUDGET)
    by, dataset, catalog = arguments.choice("by", by, VALUES), snapshot.dataset(), snapshot.catalog
    limits, left_out = limits_of(snapshot, scope, 2, 1)
    if len(limits.required) > LONGEST_QUERY - 3:
        raise UsageError(f"{option('with_items')} takes at most {LONGEST_QUERY - 3} items here.")
    testing = Testing(alpha, "layered", adjustment(snapshot, dataset, scope.keys, left_out))
    log_alphas = testing.loosest(len(catalog.names))
    search = partial(search_top, dataset, k, by, log_alphas)
    best, chosen = within_budget(search, limits, dataset.supports, scope.left_open("max_size"))
    queries = Queries(catalog, ranked(*best, catalog.codes)[0].span(0, k))
    results = check(snapshot, queries, testing)
    results.notes, results.details = chosen_notes(chosen), chosen
    sufficient = self_sufficient(dataset, queries.ids(), log_alphas, snapshot.progress)
    results.columns["self_sufficient"] = sufficient
    if len(results) < k:
        results.notes.append(
            f"These options leave {counted(len(results), 'itemset')} with no redundant subset and "
            "a significant p, once the search is allowed for."
        )
    return results


def frequent(snapshot: Snapshot, scope: Scope, kind: str) -> Results[Row]:
    """Return the frequent itemsets of one kind."""
    kind = arguments.choice("kind", kind, KINDS)
    if scope.min_support is None:
        raise needs_support(command("frequent"))
    dataset, (limits, _) = snapshot.dataset(), limits_of(snapshot, scope, 1, 1)
    search = partial(ranked_frequent, dataset, kind, snapshot.catalog.codes)
    (codes, support), _ = within_budget(search, limits, dataset.supports, [])
    columns = snapshot.catalog.columns("items", codes)
    return Results({**columns, "size": codes.sizes, "support": support})


def apart(snapshot: Snapshot, scope: Scope, alpha: float) -> Results[Row]:
    """Return the pairs that avoid each other, the strongest evidence first."""
    catalog, dataset, keys = snapshot.catalog, snapshot.dataset(), scope.keys
    limits, left_out = limits_of(snapshot, scope, 2, 1, fixing=False)
    if keys is None and snapshot.is_dated:
        keys = "month", "size"
    test = adjustment(snapshot, dataset, keys, left_out)
    level = pair_log_alpha(alpha, len(catalog.names))
    (item, partner, support), log_p, adjusted = search_apart(test, level, limits)
    itemsets = matrix_lists(np.stack([item, partner], axis=1))
    counts = [support, dataset.supports[item], dataset.supports[partner]]
    odds = test.odds_ratios(matrix_lists(item[:, None]), matrix_lists(partner[:, None]), counts)
    products = counts[1] * counts[2]
    codes, order = ranked(itemsets, -np.fmax(log_p, adjusted.log_p), catalog.codes)
    columns = {
        "support": support,
        "expected_support": products / dataset.n,
        "lift": lift(support, products, dataset.n),
        **p_columns(log_p),
        **adjusted_columns(adjusted, np.ones(len(item), bool), odds),
    }
    allowing = f", allowing for {keys_text(test.keys)}"
    return Results(
        catalog.columns("items", codes) | {f: column[order] for f, column in columns.items()},
        notes=[f"Pairs that meet less often than chance explains{allowing * bool(test.keys)}."],
        details={"adjust": list(test.keys)},
    )
