"""Saves the steps of a search, if the store is still as the search found it."""

import time

from idpi_store.errors import StoreError
from idpi_store.mining.counted_tree import CountedTree
from idpi_store.mining.pair_search import Pairs
from idpi_store.operations.analyser import Analyser, save_known_pairs
from idpi_store.operations.request import Request
from idpi_store.operations.session import Snapshot, why_not_saved
from idpi_store.storage import analyses, packed
from idpi_store.storage.analyses import Analysis, ItemsetRows
from idpi_store.storage.state import now


class Keeper:
    """Writes one analysis. A save that fails never fails the search: `fault` says why it did."""

    def __init__(self, snapshot: Snapshot, request: Request, analyser: Analyser) -> None:
        self._snapshot, self._request, self._analyser = snapshot, request, analyser
        self.stored = request.saved
        self.fault: str | None = None
        self.saved_at = time.monotonic()

    def save(
        self, pairs: Pairs, tree: tuple[ItemsetRows, CountedTree] | None, **fields: object
    ) -> None:
        """Save `pairs`, a tree if there is one, and other `fields` of the analysis."""
        snapshot, db = self._snapshot, self._snapshot.db
        try:
            with snapshot.saving(self._request.measure.name, self.stored):
                analysis = self._extend_pairs(pairs)._replace(updated_at=now(), **fields)  # type: ignore[arg-type]
                if tree is not None:
                    analyses.save_itemsets(db, analysis.id, tree[0])
                    packed.save_levels(db, analysis.id, tree[1])
                if self._analyser.counted_new_pairs:
                    save_known_pairs(db, self._analyser.known)
                analyses.save_analysis(db, analysis)
            self.stored, self.fault = analysis, None
            self._analyser.counted_new_pairs = False
        except StoreError as error:
            self.fault = why_not_saved(error)
        self.saved_at = time.monotonic()

    def _extend_pairs(self, pairs: Pairs) -> Analysis:
        """Write the pairs that are not there yet, replacing an analysis under other settings."""
        db, stored, request = self._snapshot.db, self.stored, self._request
        if stored and stored.settings.matches(request.settings):
            new = pairs.where(pairs.correlation < stored.pair_threshold)
            analyses.insert_pairs(db, stored.id, self._analyser.pair_rows(new))
            return stored._replace(pair_threshold=min(stored.pair_threshold, pairs.threshold))
        if stored:
            analyses.delete_analysis(db, stored.id)
        analysis = Analysis(
            measure=request.measure.name,
            settings=request.settings,
            max_itemsets=None,
            asked=None,
            threshold=None,
            complete_down_to=None,
            pair_asked=stored and stored.pair_asked,
            pair_threshold=pairs.threshold,
            n_transactions=self._snapshot.n,
            updated_at=now(),
            id=analyses.next_id(db),
        )
        analyses.insert_pairs(db, analysis.id, self._analyser.pair_rows(pairs))
        return analysis
