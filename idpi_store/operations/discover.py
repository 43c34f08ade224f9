"""`top`, `frequent`, `rules` and `suggest`."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.ragged import recode, sorted_order, take
from idpi_store.errors import BudgetError, UsageError
from idpi_store.mining import rules as rule_search
from idpi_store.mining.checking import check_queries
from idpi_store.mining.frequent import KINDS, search_frequent
from idpi_store.mining.limits import Limits
from idpi_store.mining.self_sufficiency import self_sufficient
from idpi_store.mining.suggest import suggest as score_items
from idpi_store.mining.top import VALUES, search_top
from idpi_store.operations import options
from idpi_store.operations.catalog import labels_of
from idpi_store.operations.check import Queries, p_columns, verdict_results
from idpi_store.operations.options import Items
from idpi_store.operations.ranking import places_by, ranked
from idpi_store.operations.session import Snapshot
from idpi_store.results.columns import Column
from idpi_store.results.display import printable, set_text
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import layered_log_alphas
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.verdicts import leverage, lift


class Scope(NamedTuple):
    """The options that all these searches share, as the caller gave them."""

    with_items: Items
    without: Items
    min_support: object
    max_size: object
    max_itemsets: object


def _limits(snapshot: Snapshot, scope: Scope, least_size: int, *also_required: Ints) -> Limits:
    catalog = snapshot.catalog
    required = catalog.ids_of(catalog.resolve_all(scope.with_items))
    excluded = catalog.ids_of(catalog.resolve_all(scope.without))
    if len(clash := np.intersect1d(np.concatenate([required, *also_required]), excluded)):
        name = printable(catalog.names[catalog.codes[clash[0]]])
        raise UsageError(f'"{name}" cannot be both required and left out with --without.')
    usable = snapshot.index.supports > 0
    usable[required] = usable[excluded] = False
    max_size = len(usable) + least_size
    if scope.max_size not in (None, 0):
        max_size = min(max_size, options.whole_number("--max-size", scope.max_size, least_size))
    min_support = options.least_count(options.support_of(scope.min_support), snapshot.n)
    return Limits(
        required,
        usable,
        min_support,
        max_size,
        options.budget(scope.max_itemsets),
        snapshot.progress,
    )


@contextlib.contextmanager
def _advice(limits: Limits, narrow: str) -> Iterator[None]:
    try:
        yield
    except BudgetError as error:
        size = f"--max-size {error.max_size} (which fits)" if error.max_size else "--max-size"
        error.args = (
            f"{error} It was cut short, so there is no result. Narrow it with {size}, {narrow} or "
            f"a --min-support above {limits.min_support:,}, or allow more with --max-itemsets "
            "and --time-limit.",
        )
        raise


def top(snapshot: Snapshot, scope: Scope, k: int, by: str, alpha: float) -> Results[Verdict]:
    """Return the `k` best productive itemsets, with their verdicts and self-sufficiency."""
    k, by = (
        options.whole_number("-k", k, 1, options.LARGEST_BUDGET),
        options.choice("--by", by, VALUES),
    )
    limits, index, catalog = _limits(snapshot, scope, 2), snapshot.index, snapshot.catalog
    if len(limits.required) > options.LONGEST_QUERY - 3:
        raise UsageError(f"`top` takes at most {options.LONGEST_QUERY - 3} --with items.")
    log_alphas = layered_log_alphas(alpha, len(catalog.names), options.LONGEST_QUERY)
    with _advice(limits, "--with, a lower -k"):
        best = search_top(index, k, by, log_alphas, limits)
        queries = Queries(catalog, ranked(catalog, *best)[0].span(0, k))
        verdicts = check_queries(index, queries.ids(), snapshot.progress)
        flags = self_sufficient(index, queries.ids(), log_alphas, snapshot.progress)
    results = verdict_results(index, queries, verdicts, log_alphas[queries.codes.sizes])
    results.columns["self_sufficient"] = flags
    if len(results) < k:
        found = f"Only {len(results):,}" if len(results) else "None"
        results.notes.append(
            f"{found} of the itemsets beat chance, once the search is allowed for."
        )
    return results


def frequent(snapshot: Snapshot, scope: Scope, kind: str) -> Results[Row]:
    """Return the frequent itemsets of one kind."""
    kind = options.choice("--kind", kind, KINDS)
    if scope.min_support is None:
        raise UsageError("`frequent` needs --min-support: a count, or a share such as 0.5%.")
    limits = _limits(snapshot, scope, 1)
    with _advice(limits, "--with, another --kind"):
        found = search_frequent(snapshot.index, kind, limits)
    codes, order = ranked(snapshot.catalog, *found)
    columns = snapshot.catalog.columns("items", codes)
    return Results({**columns, "size": codes.sizes, "support": found.support[order]})


def rules(
    snapshot: Snapshot,
    scope: Scope,
    sides: tuple[Items, Items],
    min_confidence: object,
    alpha: float | None,
) -> Results[Row]:
    """Return the rules that are significant at `alpha` or, if that is None, all."""
    catalog, n = snapshot.catalog, snapshot.n
    if scope.min_support is None and alpha is None:
        raise UsageError("`rules --all` needs --min-support: a count, or a share such as 0.5%.")
    antecedent, consequent = (catalog.ids_of(catalog.resolve_all(side)) for side in sides)
    if len(np.intersect1d(antecedent, consequent)):
        raise UsageError("An item cannot be given to both --if and --then.")
    if alpha is not None and len(consequent) > 1:
        raise UsageError("A significant rule has one consequent. Give one --then, or use --all.")
    targets = rule_search.Targets(
        antecedent, consequent, options.share_of("--min-confidence", min_confidence)
    )
    scope = scope._replace(min_support=5) if scope.min_support is None else scope
    limits = _limits(snapshot, scope, 2, antecedent, consequent)
    with _advice(limits, "more of --if and --then"):
        if alpha is None:
            found = rule_search.all_rules(snapshot.index, targets, limits)
        else:
            found = rule_search.significant_rules(snapshot.index, targets, alpha, limits)
    log_p = log_tails(*found[2:], n)
    before, after = (recode(side, catalog.codes) for side in found[:2])
    by_consequent, _ = sorted_order(after)
    order = by_consequent[
        sorted_order(take(before, by_consequent), places_by(-log_p[by_consequent]))[0]
    ]
    support, given, then = (counts[order].astype(np.int64) for counts in found[2:])
    against = np.where(given > support, given - support, math.nan)
    return Results(
        {
            **catalog.columns("antecedent", take(before, order)),
            **catalog.columns("consequent", take(after, order)),
            "support": support,
            "confidence": support / given,
            "lift": lift(support, given * then, n),
            "leverage": leverage(support, given * then, n),
            "conviction": given * (n - then) / (n * against),
            **p_columns(log_p[order]),
        }
    )


def suggest(snapshot: Snapshot, basket: Items, k: int, *, allow_unknown: bool) -> Results[Row]:
    """Return the `k` items most likely missing from `basket`, each with its rule."""
    catalog, index, k = snapshot.catalog, snapshot.index, options.whole_number("-k", k)
    values = options.as_list(basket)
    unknown = [str(value) for value in values if allow_unknown and catalog.find(value) is None]
    held = catalog.ids_of(
        catalog.resolve_all(value for value in values if str(value) not in unknown)
    )
    scored = score_items(index, held, snapshot.progress)
    ids = catalog.ids[~np.isin(catalog.ids, held)]
    ids = ids[np.argsort(-scored.score[ids], kind="stable")[:k]]
    names = catalog.names[catalog.codes[ids]]
    support, given = scored.support[ids], scored.antecedent_support[ids]
    columns: dict[str, Column] = {"item": names}
    if catalog.labels:
        columns["label"] = labels_of(names, catalog.labels)
    columns |= {
        **catalog.columns("antecedent", recode(take(scored.antecedent, ids), catalog.codes)),
        "support": support,
        "antecedent_support": given,
        "confidence": support / given,
        "lift": lift(support, given * index.supports[ids], snapshot.n),
        "score": scored.score[ids],
    }
    return Results(columns, notes=[f"Unknown, and left out: {set_text(unknown)}."] * bool(unknown))
