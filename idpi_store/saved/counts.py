"""The saved pair supports, read only as far as the upper bound says that they are needed."""

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.index.known_pairs import KnownPairs
from idpi_store.index.pair_counts import PairCounts, join_pairs
from idpi_store.mining.mfci.pair_search import Needs, Pairs, search_pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.storage import pair_supports
from idpi_store.storage.database import Database


class PairSupports:
    """The pair supports in memory. With a `db`, more are read from it on demand."""

    def __init__(
        self, supports: Ints, db: Database | None, known: KnownPairs | None = None
    ) -> None:
        self._supports, self._db = supports, db
        self._known = known or KnownPairs(join_pairs([]), supports + 1)
        self._unsaved = np.full(len(supports), known is not None)

    def search(self, problem: Problem, threshold: float, most: int) -> Pairs:
        """Return the correlated pairs, counting only the branches that no saved one settles."""
        needs = Needs(problem, threshold)
        if self._db is not None:
            problem.work.pairs_read += self._read(self._db, needs.least)
        floors = self._known.floors
        pairs, self._known = search_pairs(problem, needs, self._known, most)
        self._unsaved |= self._known.floors < floors
        return pairs

    def _read(self, db: Database, least: Ints) -> int:
        held, floors, _ = self._known
        least = np.where(floors > least, least, self._supports + 1)
        read, stored_floors, _ = pair_supports.load_branches(db, self._supports, least)
        settled = (stored_floors <= least) & (least <= self._supports)
        pairs = join_pairs([held.where(~settled[held.item]), PairCounts(*read)])
        self._unsaved &= ~settled
        n_unread = pair_supports.count_stored(db)[1] - np.count_nonzero(~self._unsaved[pairs.item])
        self._known = KnownPairs(pairs, np.where(settled, stored_floors, floors), int(n_unread))
        return len(read[0])

    def unsaved_rows(self) -> pair_supports.Rows | None:
        pairs, floors, _ = self._known
        if not self._unsaved.any():
            return None
        return pair_supports.encode_branches(pairs, floors, self._unsaved, self._supports)
