"""Grows an FCV tree for `mine`, saving each step, and explains a budget that runs out."""

import shlex
import time

from idpi_store.errors import BudgetError, TimeLimitError
from idpi_store.mining.fcv_tree import FcvTree
from idpi_store.mining.growth import Growth, Obstacle, most_involved
from idpi_store.operations.analyser import Analyser, load_counted_tree
from idpi_store.operations.keeper import Keeper
from idpi_store.operations.mine import Mined
from idpi_store.operations.request import AUTO, Request
from idpi_store.operations.session import Snapshot
from idpi_store.results.display import names_text
from idpi_store.storage.analyses import ItemsetRows

_SECONDS_BETWEEN_SAVES = 1.0
_NAMED = 10


def deepen(snapshot: Snapshot, request: Request, asked: float | str, *, adopt: bool) -> Mined:
    """Search down to `asked`. With `adopt`, make that and the settings the saved analysis."""
    return _Descent(snapshot, request, asked, adopt).run()


class _Descent:
    def __init__(
        self, snapshot: Snapshot, request: Request, asked: float | str, adopt: bool
    ) -> None:
        self._snapshot, self._request, self._asked, self._adopt = snapshot, request, asked, adopt
        self._analyser = Analyser(snapshot, request.measure, request.settings, request.budget)
        self._keeper = Keeper(snapshot, request, self._analyser)
        reusable = request.reusable
        self._depth = reusable and reusable.complete_down_to
        # Until it is finished, a search under other settings must not displace the saved one.
        self._keeps_steps = reusable is not None or request.is_first
        self._tree: FcvTree | None = None

    def run(self) -> Mined:
        goal = self._analyser.goal(self._asked)
        try:
            growth = self._grow(goal)
        except (KeyboardInterrupt, TimeLimitError) as stop:
            self._save_step()
            if isinstance(stop, KeyboardInterrupt):
                raise KeyboardInterrupt(self._reached()) from None
            resume = " The next run resumes from there." * (self._depth is not None)
            raise TimeLimitError(
                f"{stop} {self._reached()}{resume} Allow a longer --time-limit, or narrow the "
                "search with --max-size or --without."
            ) from None
        tree = self._tree
        if tree is None or (self._asked != AUTO and tree.threshold > goal):
            if self._grown_pairs.threshold == goal:
                _ = self._snapshot.index
            if tree and self._request.is_first:
                self._save(tree, asked=tree.threshold, threshold=tree.threshold)
            self._save_step()
            raise self._over_budget(growth, goal)
        names, rows = self._analyser.itemset_rows(tree)
        if self._adopt:
            budget = self._request.max_itemsets
            self._save(tree, rows, asked=self._asked, threshold=tree.threshold, max_itemsets=budget)
        elif self._keeps_steps:
            self._save(tree, rows)
        maximal = rows.maximal_at(tree.threshold)
        shown = ItemsetRows._make([(), *(column[maximal] for column in rows[1:])])
        notes = [self._keeper.fault] if self._keeper.fault else []
        if self._adopt and not notes:
            notes.append("This is now the saved analysis.")
        return Mined(tree.threshold, names[maximal], shown, notes, self._analyser.problem.work)

    def _grow(self, goal: float) -> Growth:
        analyser, reusable, saved = self._analyser, self._request.reusable, self._request.saved
        counted = load_counted_tree(self._snapshot.db, saved.id) if saved else []
        pairs = None
        if reusable and reusable.pair_threshold <= goal and self._asked != AUTO:
            pairs = analyser.saved_pairs(reusable.id, goal)
        growth = analyser.growth(self._asked, counted, self._depth, pairs)
        self._grown_pairs = growth.pairs
        self._asked_pairs = None
        if self._adopt and not reusable and saved and saved.pair_asked is not None:
            self._asked_pairs = analyser.pairs(saved.pair_asked)
        for tree in growth.steps():
            self._tree = tree
            if tree.threshold <= goal:
                continue
            self._snapshot.progress.tick(f"Complete down to {tree.threshold:g}", 0)
            if time.monotonic() - self._keeper.saved_at > _SECONDS_BETWEEN_SAVES:
                # The steps still to come need the index, and saving ends the snapshot.
                _ = self._snapshot.index
                self._save_step()
        return growth

    def _save_step(self) -> None:
        """Keep the deepest tree so far. A first search shows it until one finishes."""
        tree = self._tree
        if tree and self._keeps_steps and self._is_deeper(tree):
            provisional = self._request.is_first and self._asked != AUTO
            self._save(tree, None, **{"threshold": tree.threshold} if provisional else {})

    def _is_deeper(self, tree: FcvTree) -> bool:
        return self._depth is None or tree.threshold < self._depth

    def _save(self, tree: FcvTree, rows: ItemsetRows | None = None, **fields: object) -> None:
        pairs = self._grown_pairs.reaching(tree.threshold)
        if self._asked_pairs and self._asked_pairs.threshold < pairs.threshold:
            pairs = self._asked_pairs
        if self._is_deeper(tree):
            rows = rows or self._analyser.itemset_rows(tree)[1]
            self._keeper.save(
                pairs, (rows, tree.counted), complete_down_to=tree.threshold, **fields
            )
            self._depth = self._depth if self._keeper.fault else tree.threshold
        elif fields:
            self._keeper.save(pairs, None, **fields)

    def _reached(self) -> str:
        depths = (self._depth, self._tree and self._tree.threshold)
        lowest = min((depth for depth in depths if depth is not None), default=None)
        if lowest is None:
            return "No threshold was completed."
        kept = ", and the store keeps that" if lowest == self._depth else ""
        return f"The lowest threshold completed is {lowest:.12g}{kept}."

    def _over_budget(self, growth: Growth, goal: float) -> BudgetError:
        pairs, catalog = self._grown_pairs, self._analyser.catalog
        if pairs.involvement is None:
            obstacle = growth.obstacle()
        else:
            # The pairs alone exceed the budget, so no size limit helps.
            obstacle = Obstacle(most_involved(pairs.involvement), False, None)
        names = catalog.names[catalog.codes[obstacle.items]].tolist()
        shown = [catalog.labels.get(name, name) for name in names[:_NAMED]]
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        lines = [
            f"Threshold {goal:.12g} needs more than {self._request.budget:,} itemsets.",
            self._reached(),
            *[f"The items responsible are {names_text(shown)}{more}."] * bool(names),
            "Use that threshold or a higher --max-itemsets, or get past the obstacle with one of:",
        ]
        if obstacle.max_size:
            lines.append(f"  --max-size {obstacle.max_size}")
        if obstacle.without_fits:
            left_out = sorted({*names, *self._request.settings.without})
            lines.append(f"  {' '.join(f'--without {shlex.quote(name)}' for name in left_out)}")
        else:
            lines.append("  a higher --min-support, or --without the items responsible")
        error = BudgetError("\n".join(lines))
        error.items, error.max_size = names, obstacle.max_size
        return error
