"""Puts results in their deterministic order: best first, then by items."""

import numpy as np

from idpi_store.base.arrays import Array, Floats, Ints, Ragged
from idpi_store.base.ragged import recode, sorted_order, take


def _places_by(score: Array) -> Ints:
    """Return small integers that rise as `score` falls, equal where it is equal."""
    if score.dtype.kind == "i":
        return score.max(initial=0) - score  # type: ignore[no-any-return]
    return np.unique(-score, return_inverse=True)[1]


def ranked(itemsets: Ragged, score: Array, code_of_id: Ints) -> tuple[Ragged, Ints]:
    """Return itemsets of ids as sorted codes, in result order, and that order."""
    codes = recode(itemsets, code_of_id)
    order, _ = sorted_order(codes, _places_by(score))
    return take(codes, order), order


def rule_order(antecedents: Ragged, consequents: Ragged, log_p: Floats) -> Ints:
    """Order rules of sorted codes by p, then by antecedent, then by consequent."""
    by_consequent, _ = sorted_order(consequents)
    order, _ = sorted_order(take(antecedents, by_consequent), _places_by(-log_p[by_consequent]))
    return by_consequent[order]
