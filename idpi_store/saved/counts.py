"""The saved pair supports, read only as far as the upper bound says that they are needed."""

from concurrent.futures import Future
from functools import partial

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.known_pairs import KnownPairs, advance_pairs, changed_branches
from idpi_store.index.pair_counts import PairCounts, join_pairs
from idpi_store.index.spill import Spilled
from idpi_store.mining.mfci.pair_search import Needs, Pairs, search_pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.storage import pair_supports
from idpi_store.storage.database import Database

_MEETINGS_A_PAIR = 40
"""Reading, advancing and writing one saved pair takes as long as counting so many meetings."""
_FEW_PAIRS = 50_000


def worth_carrying(snapshot: Snapshot) -> int:
    """Return how many saved pairs cost an update as much as counting all pairs again."""
    counts = snapshot.size_counts()
    n_meetings = int(counts @ np.arange(len(counts), dtype=float) ** 2) // 2
    return max(n_meetings // _MEETINGS_A_PAIR, _FEW_PAIRS)


class PairSupports:
    """The pair supports in memory. With a `db`, more are read from it on demand."""

    def __init__(self, supports: Ints, db: Database | None) -> None:
        self._supports, self._db = supports, db
        self._known = KnownPairs(join_pairs([]), supports + 1)
        self._unsaved = np.zeros(len(supports), bool)

    @staticmethod
    def of(snapshot: Snapshot) -> "PairSupports":
        return PairSupports(snapshot.supports, snapshot.db if snapshot.is_whole else None)

    def advance(self, snapshot: Snapshot, added: Dataset, removed: Dataset) -> None:
        """Take all that is stored, which is right for the state before a batch, past that batch."""
        after, self._unsaved[:] = self._supports, True
        if isinstance(added, Spilled) or isinstance(removed, Spilled):
            # Pairs advance by one part. The search counts them again, which can go part by part.
            return
        before = after - added.supports + removed.supports
        pairs, floors, n_sound = pair_supports.load_branches(snapshot.db, before, None)
        stored = KnownPairs(PairCounts(*pairs), floors)
        advanced = advance_pairs(stored, before, after, added, removed, snapshot.progress)
        self._known = advanced._replace(worth_carrying=worth_carrying(snapshot))
        # Writing all afresh is quicker than replacing most.
        touched = np.count_nonzero((added.supports + removed.supports)[floors <= before])
        if 4 * touched < n_sound == pair_supports.count_stored(snapshot.db)[0]:
            self._unsaved = changed_branches(stored, self._known, added, removed)

    def search(
        self, problem: Problem, threshold: float, most: int, *, margins: bool = True
    ) -> Pairs:
        """Return the correlated pairs, counting only the branches that no saved one settles."""
        needs = Needs(problem, threshold)
        if self._db is not None:
            problem.work.pairs_read += self._read(self._db, needs.least)
        floors = self._known.floors
        pairs, self._known = search_pairs(problem, needs, self._known, most, margins=margins)
        self._unsaved = self._unsaved | (self._known.floors < floors)
        return pairs

    def _read(self, db: Database, least: Ints) -> int:
        held, floors, *_ = self._known
        least = np.where(floors > least, least, self._supports + 1)
        n_stored = pair_supports.count_stored(db)[1]
        if n_stored == 0:
            return 0
        read, stored_floors, _ = pair_supports.load_branches(db, self._supports, least)
        settled = (stored_floors <= least) & (least <= self._supports)
        pairs = join_pairs([held.where(~settled[held.item]), PairCounts(*read)])
        self._unsaved = self._unsaved & ~settled
        n_unread = n_stored - np.count_nonzero(~self._unsaved[pairs.item])
        self._known = KnownPairs(pairs, np.where(settled, stored_floors, floors), int(n_unread))
        return len(read[0])

    def unsaved_rows(self) -> Future[pair_supports.Rows] | None:
        """Start encoding the branches that the store lacks, if there are any."""
        pairs, floors, *_ = self._known
        encode = partial(
            pair_supports.encode_branches, pairs, floors, self._unsaved, self._supports
        )
        return threads.start(encode) if self._unsaved.any() else None
