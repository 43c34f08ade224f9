"""Grows an FCV tree for `mine`, and explains a budget that runs out."""

from functools import partial
from typing import NamedTuple

from idpi_store.base.spelling import given, option
from idpi_store.datasets.on_demand import OnDemand
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError, TimeLimitError
from idpi_store.mining.mfci.fcv_tree import FcvTree
from idpi_store.mining.mfci.growth import Growth, Start
from idpi_store.mining.mfci.problem import Work
from idpi_store.results.columns import ItemLists
from idpi_store.results.display import names_text
from idpi_store.saved.calls import AUTO, Call, goal_for
from idpi_store.saved.counts import PairSupports
from idpi_store.saved.drafts import Draft, UnfinishedError
from idpi_store.saved.search import Search, load_counted_tree
from idpi_store.saved.targets import after_mine
from idpi_store.storage.analyses import Analysis, Saved
from idpi_store.storage.findings import ItemsetRows, PairRows

_NAMED = 10


class Grown(NamedTuple):
    """All itemsets that are maximal at some threshold from `threshold` up, and the pairs."""

    threshold: float
    names: ItemLists
    rows: ItemsetRows
    pairs: PairRows
    work: Work


def new_search(snapshot: Snapshot, call: Call) -> Search:
    dataset, counts = OnDemand(snapshot), PairSupports.of(snapshot)
    return Search(snapshot, dataset, counts, call.measure, call.settings, call.stored)


def deepen(snapshot: Snapshot, call: Call, *, save: bool) -> tuple[Grown, Draft]:
    """Search down to the target of `call`. Raise UnfinishedError if something stops that."""
    search, start = new_search(snapshot, call), call.own_tree
    goal, tree = goal_for(call.target, len(search.catalog.names)), None
    try:
        earlier = [load_counted_tree(snapshot, call.stored)]
        growth = search.growth(
            call.target, call.settings, earlier, start and Start(start.threshold)
        )
        for tree in growth.steps():
            if tree.threshold > goal:
                snapshot.progress.tick(f"Complete down to {tree.threshold:g}", 0)
        if tree is None or (call.target != AUTO and not call.shown and tree.threshold > goal):
            raise _over_budget(search, call, growth, goal)
    except (KeyboardInterrupt, BudgetError) as stop:
        draft = tree and _grown(search, call, growth, tree, save=False, finished=False)[1]
        raise UnfinishedError(draft, partial(_explained, stop, start, tree)) from None
    return _grown(search, call, growth, tree, save=save, finished=True)


def _grown(
    search: Search, call: Call, growth: Growth, tree: FcvTree, *, save: bool, finished: bool
) -> tuple[Grown, Draft]:
    pairs = search.pair_rows(growth.pairs.reaching(tree.threshold))
    after = after_mine(call, tree.threshold, save=save, finished=finished)
    draft = _draft(search, call, after, tree, pairs, save=save)
    names, rows = search.itemset_rows(tree, pairs)
    grown = Grown(tree.threshold, names, rows, pairs, search.problem.work)
    return grown, draft._replace(itemsets=rows) if draft.nodes else draft


def _draft(
    search: Search, call: Call, after: Saved, tree: FcvTree, pairs: PairRows, *, save: bool
) -> Draft:
    """Return what to store of a tree, bar its itemsets."""
    draft, old_tree, old_pairs = Draft(call.stored, after), call.own_tree, call.own_pairs
    if after.pairs is None or after.tree is None or (after == call.stored.saved and not save):
        return draft
    if old_tree is None or old_tree.threshold != after.tree.threshold:
        draft = draft._replace(nodes=search.nodes(tree))
    if old_pairs and not save:
        draft = draft._replace(more_pairs=pairs.where(pairs.correlation < old_pairs.threshold))
    else:
        lowest, (_, settings, target, _) = tree.threshold, after.pairs
        if target is not None and (asked := search.pairs(target, settings)).threshold < lowest:
            pairs, lowest = search.pair_rows(asked), asked.threshold
        after = after._replace(pairs=after.pairs._replace(threshold=lowest))
        draft = draft._replace(after=after, pairs=pairs)
    return draft._replace(branches=search.counts.unsaved_rows())


def _explained(
    stop: BaseException, start: Analysis | None, tree: FcvTree | None, written: Draft | None
) -> BaseException:
    """Return the error to raise, which says how far the search came and whether that is kept."""
    reached = "No threshold was completed."
    if depths := [each.threshold for each in (start, tree) if each is not None]:
        held = written.after.tree if written and written.after != written.before.saved else start
        is_kept = held is not None and held.threshold == min(depths)
        reached = f"The lowest threshold completed is {min(depths):.12g}"
        reached += ", and the store keeps that for the next run." if is_kept else "."
    if not isinstance(stop, BudgetError):
        return KeyboardInterrupt(reached)
    first, _, advice = str(stop).partition("\n")
    if isinstance(stop, TimeLimitError):
        advice = (
            f"Allow a longer {option('time_limit')}, or narrow the search with "
            f"{option('max_size')} or {option('without')}."
        )
    stop.args = (f"{first}\n{reached}\n{advice}",)
    return stop


def _over_budget(search: Search, call: Call, growth: Growth, goal: float) -> BudgetError:
    obstacle, catalog = growth.obstacle(), search.catalog
    names = catalog.names[catalog.codes[obstacle.items]].tolist()
    shown = [catalog.labels.get(name, name) for name in names[:_NAMED]]
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    lines = [
        f"Threshold {goal:.12g} needs more than {search.problem.budget:,} itemsets.",
        *[f"The items responsible are {names_text(shown)}{more}."] * bool(names),
        f"Use that threshold or a higher {option('max_itemsets')}, or get past the obstacle with "
        "one of:",
        *[f"  {given(max_size=obstacle.max_size)}"] * bool(obstacle.max_size),
        f"  {given(without=sorted({*names, *call.settings.without}))}"
        if obstacle.without_fits
        else f"  a higher {option('min_support')}, or {option('without')} the items responsible",
    ]
    error = BudgetError("\n".join(lines))
    error.items, error.max_size = names, obstacle.max_size
    return error
