"""Finds what an update changed in the maximal itemsets, and which of that is notable."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from idpi_store.base.ragged import recode
from idpi_store.mining.mfci.before_after import Step, before_and_after, is_notable
from idpi_store.mining.mfci.counted_tree import CountedTree
from idpi_store.results.columns import ItemLists, values_of
from idpi_store.statistics.measures import Measure
from idpi_store.storage import items
from idpi_store.storage.database import Database
from idpi_store.storage.findings import ChangeRows

_KINDS = "new", "lost", "absorbed"


class Maximal(NamedTuple):
    """The maximal itemsets, best first, at a threshold that both states reach."""

    before: Sequence[str]
    after: Sequence[str]
    threshold: float


def differences(
    db: Database,
    step: Step,
    measure: Measure,
    trees: Sequence[CountedTree],
    maximal: Maximal,
    lowered: tuple[Sequence[str], float],
) -> ChangeRows:
    """Return the changes, the notable first.

    `lowered` has what is maximal only at the new threshold, if that is lower. Such an itemset would
    never be new later, so it is listed now if it is notable.
    """
    old, kept = set(maximal.before), set(maximal.after)
    new = [each for each in maximal.after if each not in old]
    gone = [each for each in maximal.before if each not in kept]
    if not (changed := [*new, *gone, *(each for each in lowered[0] if each not in old)]):
        return ChangeRows._make([] for _ in ChangeRows._fields)
    names = ItemLists.from_json(changed)
    lists = dict(zip(changed, names.tolist(), strict=True))
    larger, smaller = dict[str, str](), dict[str, str]()
    for subset, superset in (*_inclusions(lists, gone, new), *_inclusions(lists, new, gone)):
        larger.setdefault(subset, superset)
        smaller[superset] = max(smaller.get(superset, subset), subset, key=lambda x: len(lists[x]))
    distinct = list(dict.fromkeys(names.names.tolist()))
    id_of = dict(zip(distinct, items.find_ids(db, distinct).tolist(), strict=True))
    itemsets = recode(names.lists, np.array([id_of[name] for name in names.names]))
    values, place = before_and_after(step, measure, itemsets, trees), np.arange(len(changed))
    is_lowered = place >= len(new) + len(gone)
    rose = (place < len(new)) | is_lowered
    # What was absorbed, or is left of a larger set, only follows from another change.
    follows = np.array([each in larger for each in changed])
    notable = is_notable(step, itemsets, values, rose, max(len(old), len(kept))) & ~follows
    kinds = np.where(rose, 0, 1 + follows)
    order = np.lexsort((kinds, ~notable))
    order = order[(notable | ~is_lowered)[order]]
    changed = [changed[at] for at in order]
    previous_support, support = values.support[:, order].tolist()
    previous_fcv, fcv = map(values_of, values.fcv[:, order])
    return ChangeRows(
        changed,
        [_KINDS[kind] for kind in kinds[order]],
        support,
        fcv,
        np.where(is_lowered[order], lowered[1], maximal.threshold).tolist(),
        previous_support,
        previous_fcv,
        [larger.get(each) or smaller.get(each, "[]") for each in changed],
        notable[order].astype(int).tolist(),
    )


def _inclusions(
    lists: dict[str, list[str]], subsets: list[str], supersets: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield each of `subsets` with each of `supersets` that holds it, in their orders."""
    holders: dict[str, set[int]] = defaultdict(set)
    for at, superset in enumerate(supersets):
        for name in lists[superset]:
            holders[name].add(at)
    for subset in subsets:
        for at in sorted(set.intersection(*sorted((holders[n] for n in lists[subset]), key=len))):
            yield subset, supersets[at]
