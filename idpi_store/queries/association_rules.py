"""`rules`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints
from idpi_store.base.ragged import recode, rows_at, take
from idpi_store.base.spelling import command, given, option
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.catalog import Catalog
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.mining.adjustment import Adjustment
from idpi_store.mining.limits import Limits, within_budget
from idpi_store.mining.ranking import rule_order
from idpi_store.mining.rule_tests import Rules, adjusted_tests
from idpi_store.mining.rules import Targets, all_rules, significant_rules
from idpi_store.queries.check import adjusted_columns, p_columns
from idpi_store.queries.scope import Scope, limits_of, needs_support, wanted
from idpi_store.results.columns import Column
from idpi_store.results.notes import chosen_notes, explained_notes
from idpi_store.results.table import Results, Row
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.fisher import log_tails
from idpi_store.statistics.verdicts import conviction, leverage, lift

_RULES_BUDGET = 1_000_000
"""What `rules` spends beyond the shortest rules when it chooses a size: a second or two."""


class RuleOptions(NamedTuple):
    if_items: list[object]
    then: list[object]
    min_confidence: float
    min_lift: float


def rules(
    snapshot: Snapshot, scope: Scope, options: RuleOptions, alpha: float, *, every: bool
) -> Results[Row]:
    """Return the significant rules, or `every` one."""
    if scope.min_support is None and every:
        raise needs_support(command("rules", all=True))
    limits, left_out = limits_of(snapshot, scope, 2, 5)
    targets = _targets(snapshot, options, left_out, every=every)
    test = adjustment(snapshot, snapshot.dataset(), scope.keys, left_out)
    free = [] if every else scope.left_open("max_size", "min_support")
    fixed = np.unique([*limits.required, *targets.antecedent, *targets.consequent])
    shortest = max(len(fixed), 1) + 1

    def search(limits: Limits) -> Rules:
        if "max_size" in free and limits.max_size > shortest:
            limits = replace(limits, budget=_RULES_BUDGET)
        return (all_rules if every else significant_rules)(test.dataset, targets, alpha, limits)

    found, chosen = within_budget(search, limits, test.dataset.supports, free, shortest)
    adjusted, holds = adjusted_tests(test, alpha, found, snapshot.progress)
    kept = np.flatnonzero(holds | every)
    columns = _columns(
        snapshot.catalog, test, rows_at(found, kept), adjusted.where(kept), holds[kept]
    )
    notes = [*chosen_notes(chosen), *explained_notes(len(holds) - len(kept), test.keys)]
    return Results(columns, notes=notes, details=chosen)


def _targets(snapshot: Snapshot, options: RuleOptions, left_out: Ints, *, every: bool) -> Targets:
    antecedent, any_before = wanted(snapshot, options.if_items, left_out)
    consequent, any_after = wanted(snapshot, options.then, left_out)
    if len(np.intersect1d(antecedent, consequent)):
        raise UsageError(
            f"An item cannot be given to both {option('if_items')} and {option('then')}."
        )
    if not every and len(consequent) + len(any_after) > 1:
        raise UsageError(
            f"A significant rule has one consequent. Give one {option('then')}, or use "
            f"{given(all=True)}."
        )
    least = options.min_confidence, options.min_lift
    return Targets(antecedent, consequent, any_before, any_after, *least)


def _columns(
    catalog: Catalog, test: Adjustment, found: Rules, adjusted: Adjusted, holds: Flags
) -> dict[str, Column]:
    n, counts = test.dataset.n, [found.support, found.antecedent_support, found.consequent_support]
    log_p = log_tails(counts[0], counts[1], counts[2], n)
    before, after = recode(found.antecedent, catalog.codes), recode(found.consequent, catalog.codes)
    order = rule_order(before, after, log_p)
    support, prior, then = (column[order].astype(np.int64) for column in counts)
    odds = test.odds_ratios(found.antecedent, found.consequent, counts)
    figures = adjusted_columns(adjusted, holds, odds)
    return {
        **catalog.columns("antecedent", take(before, order)),
        **catalog.columns("consequent", take(after, order)),
        "support": support,
        "confidence": support / prior,
        "lift": lift(support, prior * then, n),
        "leverage": leverage(support, prior * then, n),
        "conviction": conviction(support, prior, then, n),
        **p_columns(log_p[order]),
        "antecedent_support": prior,
        "consequent_support": then,
        "share": support / max(n, 1),
        **{field: column[order] for field, column in figures.items()},
    }
