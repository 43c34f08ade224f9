"""`top`, `frequent`, `rules` and `suggest`."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store import arguments
from idpi_store.base.ragged import recode, sorted_order, take
from idpi_store.base.spelling import command, given, option
from idpi_store.datasets.catalog import labels_of
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError, UsageError
from idpi_store.mining import rules as rule_search
from idpi_store.mining.frequent import KINDS, search_frequent
from idpi_store.mining.limits import Limits
from idpi_store.mining.self_sufficiency import self_sufficient
from idpi_store.mining.suggest import suggest as score_items
from idpi_store.mining.top import VALUES, search_top
from idpi_store.queries.check import check, p_columns
from idpi_store.queries.itemset_input import Queries
from idpi_store.queries.ranking import places_by, ranked
from idpi_store.results.columns import Column
from idpi_store.results.display import set_text
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import layered_log_alphas
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.verdicts import LONGEST_QUERY, leverage, lift


class Scope(NamedTuple):
    """The options that all these searches share, as the caller gave them."""

    with_items: list[object]
    without: list[object]
    min_support: object
    max_size: object
    max_itemsets: object


def _limits(snapshot: Snapshot, scope: Scope, least_size: int, *sides: list[object]) -> Limits:
    catalog, without = snapshot.catalog, snapshot.catalog.resolve_all(scope.without)
    required, *_ = (
        catalog.ids_of(catalog.required(each, without)) for each in (scope.with_items, *sides)
    )
    usable = snapshot.dataset().supports > 0
    usable[required] = usable[catalog.ids_of(without)] = False
    longest = len(usable) + least_size
    max_size = min(longest, arguments.size_limit(scope.max_size, least_size) or longest)
    min_support = arguments.least_count(arguments.support_of(scope.min_support), snapshot.n)
    budget = arguments.budget(scope.max_itemsets)
    return Limits(required, usable, min_support, max_size, budget, snapshot.progress)


@contextlib.contextmanager
def _advice(limits: Limits, narrow: str) -> Iterator[None]:
    try:
        yield
    except BudgetError as error:
        size = (
            f"{given(max_size=error.max_size)} (which fits)"
            if error.max_size
            else option("max_size")
        )
        error.args = (
            f"{error} It was cut short, so there is no result. Narrow it with {size}, {narrow} or "
            f"a {option('min_support')} above {limits.min_support:,}, or allow more with "
            f"{option('max_itemsets')} and {option('time_limit')}.",
        )
        raise


def _needs_support(what: str) -> UsageError:
    return UsageError(f"{what} needs {option('min_support')}: a count, or a share such as 0.5%.")


def top(snapshot: Snapshot, scope: Scope, k: int, by: str, alpha: float) -> Results[Verdict]:
    """Return the `k` best productive itemsets, with their verdicts and self-sufficiency."""
    k = arguments.whole_number("k", k, 1, arguments.LARGEST_BUDGET)
    by = arguments.choice("by", by, VALUES)
    limits, dataset, catalog = _limits(snapshot, scope, 2), snapshot.dataset(), snapshot.catalog
    if len(limits.required) > LONGEST_QUERY - 3:
        raise UsageError(f"{option('with_items')} takes at most {LONGEST_QUERY - 3} items here.")
    log_alphas = layered_log_alphas(alpha, len(catalog.names), LONGEST_QUERY)
    with _advice(limits, f"{option('with_items')}, a lower {option('k')}"):
        best = search_top(dataset, k, by, log_alphas, limits)
        queries = Queries(catalog, ranked(catalog, *best)[0].span(0, k))
        results = check(snapshot, queries, alpha, "layered")
        results.columns["self_sufficient"] = self_sufficient(
            dataset, queries.ids(), log_alphas, snapshot.progress
        )
    if len(results) < k:
        found = f"Only {len(results):,}" if len(results) else "None"
        results.notes.append(
            f"{found} of the itemsets that meet these options are significant, once the search "
            "is allowed for, and have no redundant subset."
        )
    return results


def frequent(snapshot: Snapshot, scope: Scope, kind: str) -> Results[Row]:
    """Return the frequent itemsets of one kind."""
    kind = arguments.choice("kind", kind, KINDS)
    if scope.min_support is None:
        raise _needs_support(command("frequent"))
    limits = _limits(snapshot, scope, 1)
    with _advice(limits, f"{option('with_items')}, another {option('kind')}"):
        found = search_frequent(snapshot.dataset(), kind, limits)
    codes, order = ranked(snapshot.catalog, *found)
    columns = snapshot.catalog.columns("items", codes)
    return Results({**columns, "size": codes.sizes, "support": found.support[order]})


def rules(
    snapshot: Snapshot,
    scope: Scope,
    sides: tuple[list[object], list[object]],
    min_confidence: object,
    alpha: float | None,
) -> Results[Row]:
    """Return the rules that are significant at `alpha` or, if that is None, all."""
    catalog, n = snapshot.catalog, snapshot.n
    if scope.min_support is None and alpha is None:
        raise _needs_support(command("rules", all=True))
    antecedent, consequent = (catalog.ids_of(catalog.resolve_all(side)) for side in sides)
    if len(np.intersect1d(antecedent, consequent)):
        raise UsageError(
            f"An item cannot be prior to both {option('if_items')} and {option('then')}."
        )
    if alpha is not None and len(consequent) > 1:
        raise UsageError(
            f"A significant rule has one consequent. Give one {option('then')}, or use "
            f"{given(all=True)}."
        )
    targets = rule_search.Targets(
        antecedent, consequent, arguments.share_of("min_confidence", min_confidence)
    )
    scope = scope._replace(min_support=5) if scope.min_support is None else scope
    limits = _limits(snapshot, scope, 2, *sides)
    with _advice(limits, f"more of {option('if_items')} and {option('then')}"):
        if alpha is None:
            found = rule_search.all_rules(snapshot.dataset(), targets, limits)
        else:
            found = rule_search.significant_rules(snapshot.dataset(), targets, alpha, limits)
    log_p = log_tails(*found[2:], n)
    before, after = (recode(side, catalog.codes) for side in found[:2])
    by_consequent, _ = sorted_order(after)
    order = by_consequent[
        sorted_order(take(before, by_consequent), places_by(-log_p[by_consequent]))[0]
    ]
    support, prior, then = (counts[order].astype(np.int64) for counts in found[2:])
    against = np.where(prior > support, prior - support, math.nan)
    return Results(
        {
            **catalog.columns("antecedent", take(before, order)),
            **catalog.columns("consequent", take(after, order)),
            "support": support,
            "confidence": support / prior,
            "lift": lift(support, prior * then, n),
            "leverage": leverage(support, prior * then, n),
            "conviction": prior * (n - then) / (n * against),
            **p_columns(log_p[order]),
        }
    )


def suggest(
    snapshot: Snapshot, basket: list[object], k: int, *, allow_unknown: bool
) -> Results[Row]:
    """Return the `k` items most likely missing from `basket`, each with its rule."""
    catalog, dataset, k = snapshot.catalog, snapshot.dataset(), arguments.whole_number("k", k)
    unknown = [str(value) for value in basket if allow_unknown and catalog.find(value) is None]
    held = catalog.ids_of(
        catalog.resolve_all(value for value in basket if str(value) not in unknown)
    )
    scored = score_items(dataset, held, snapshot.progress)
    ids = catalog.ids[~np.isin(catalog.ids, held)]
    ids = ids[np.argsort(-scored.score[ids], kind="stable")[:k]]
    names = catalog.names[catalog.codes[ids]]
    support, prior = scored.support[ids], scored.antecedent_support[ids]
    columns: dict[str, Column] = {"item": names}
    if catalog.labels:
        columns["label"] = labels_of(names, catalog.labels)
    columns |= {
        **catalog.columns("antecedent", recode(take(scored.antecedent, ids), catalog.codes)),
        "support": support,
        "antecedent_support": prior,
        "confidence": support / prior,
        "lift": lift(support, prior * dataset.supports[ids], snapshot.n),
        "score": scored.score[ids],
    }
    return Results(columns, notes=[f"Unknown, and left out: {set_text(unknown)}."] * bool(unknown))
