"""When a rule is significant: by Fisher's test against each simpler rule, and once adjusted."""

import math
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import rows_at
from idpi_store.index.dataset import Dataset
from idpi_store.mining.adjustment import Adjustment
from idpi_store.statistics.adjusted import Adjusted
from idpi_store.statistics.corrections import layered_log_alphas
from idpi_store.statistics.fisher import passing

_SUBSETS_AT_ONCE = 1_000_000


class Rules(NamedTuple):
    antecedent: Ragged
    consequent: Ragged
    support: Ints
    antecedent_support: Ints
    consequent_support: Ints
    passes_fisher: Flags


class Counts(NamedTuple):
    """The supports of rules, and of their antecedents."""

    both: Ints
    antecedent: Ints


def rule_level(dataset: Dataset, alpha: float, size: int) -> float:
    """Return the log of the level for rules of `size` items, any of which may be the consequent."""
    n_items = int(np.count_nonzero(dataset.supports))
    return float(layered_log_alphas(alpha, n_items, size)[size]) - math.log(size)


def passing_fisher(
    dataset: Dataset, alpha: float, consequents: Ints, counts: Counts, simpler: Counts
) -> Ints:
    """Return the positions of the rules that beat independence, and each simpler rule.

    `simpler` has a column for each item of the antecedent: the counts of the rule without it.
    """
    at, size = np.arange(len(consequents)), simpler.both.shape[1] + 1
    log_alpha = rule_level(dataset, alpha, size)
    tables = [(dataset.supports[consequents], np.full(len(at), dataset.n))]
    if size > 2:
        tables = [*zip(simpler.both.T, simpler.antecedent.T, strict=True), *tables]
    for margin, n in tables:
        at = at[passing(*rows_at(counts, at), margin[at], n[at], log_alpha)]
    return at


def adjusted_tests(
    adjustment: Adjustment, alpha: float, rules: Rules, progress: Progress
) -> tuple[Adjusted, Flags]:
    """Adjust the rules that have passed Fisher's tests, and flag those that pass again."""
    (offsets, items), sizes = rules.antecedent, rules.antecedent.sizes * rules.passes_fisher
    adjusted, holds = Adjusted(*np.full((2, len(sizes)), np.nan)), np.zeros(len(sizes), bool)
    for size in (np.flatnonzero(np.bincount(sizes)[1:]) + 1).tolist():
        alike = np.flatnonzero(sizes == size)
        for at in np.array_split(alike, 1 + (len(alike) << size) // _SUBSETS_AT_ONCE):
            progress.tick("Adjusting rules", int(at[0]) if len(at) else 0, len(sizes))
            antecedents = items[offsets[at, None] + np.arange(size)]
            consequents = rules.consequent.items[rules.consequent.offsets[at]]
            tests = adjustment.rules(antecedents, consequents, rules.support[at])
            adjusted.expected[at], adjusted.log_p[at] = tests
            level = rule_level(adjustment.dataset, alpha, size + 1)
            holds[at] = adjustment.passes(tests.log_p, level)
    return adjusted, holds
