"""The saved pair supports: shortlists, and branches that are read only as far as is needed."""

from concurrent.futures import Future
from functools import partial

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints
from idpi_store.base.memory import Size
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.known_pairs import (
    MOST_KNOWN_PAIRS,
    KnownPairs,
    advance_pairs,
    changed_branches,
)
from idpi_store.index.pair_counts import PairCounts, join_pairs
from idpi_store.index.spill import Spilled
from idpi_store.mining.mfci.before_after import Step
from idpi_store.mining.mfci.pair_search import Needs, Pairs, search_pairs
from idpi_store.mining.mfci.problem import Problem
from idpi_store.mining.mfci.shortlisting import DEPTH, Drawing, Held, Shortlisting, shortened
from idpi_store.saved.held_shortlists import advanced, load_shortlists, shortlisting
from idpi_store.statistics.measures import LIKELIHOOD_RATIO
from idpi_store.storage import pair_supports
from idpi_store.storage.database import Database

MOST_CARRIED = 100_000
"""More saved pairs cost an update more than a shortlist of them does."""
_MEETINGS_A_PAIR = 40
"""Reading, advancing and writing one saved pair takes as long as counting so many meetings."""


def worth_carrying(snapshot: Snapshot) -> int:
    """Return how many saved pairs cost an update as much as counting all pairs again."""
    counts = snapshot.size_counts()
    n_meetings = int(counts @ np.arange(len(counts), dtype=float) ** 2) // 2
    return min(max(n_meetings // _MEETINGS_A_PAIR, MOST_CARRIED), MOST_KNOWN_PAIRS)


class PairSupports:
    """The pair supports in memory. With a `db`, more are read from it on demand."""

    def __init__(self, supports: Ints, db: Database | None) -> None:
        self._supports, self._db = supports, db
        self._known = KnownPairs(join_pairs([]), supports + 1)
        self._unsaved = np.zeros(len(supports), bool)
        self.shortlists = Shortlisting([], lambda _: None)
        self.drawing: Drawing | None = None
        """How a new shortlist is drawn up, if one is."""

    @staticmethod
    def of(snapshot: Snapshot) -> "PairSupports":
        counts = PairSupports(snapshot.supports, snapshot.db if snapshot.is_whole else None)
        if snapshot.is_whole:
            counts.shortlists = shortlisting(snapshot, load_shortlists(snapshot))
        return counts

    def advance(
        self, snapshot: Snapshot, step: Step, n_appended: int, lowest: float | None
    ) -> None:
        """Take all that is stored, which is right for the state before a batch, past that batch.

        With the `lowest` likelihood ratio that is needed, too many pairs are cut to a shortlist.
        """
        (_, added, removed), (before, after) = step, step.supports
        self._unsaved[:] = True
        if isinstance(added, Spilled) or isinstance(removed, Spilled):
            # Pairs advance by one part. The search counts them again, which can go part by part.
            return
        pairs, floors, n_sound = pair_supports.load_branches(snapshot.db, before, None)
        stored, counted = KnownPairs(PairCounts(*pairs), floors), floors <= before
        held = load_shortlists(snapshot, updates_ago=1)
        # Where every pair is saved, none has ever to be counted again, which is worth more.
        room, is_complete = worth_carrying(snapshot), (floors[counted] == 1).all()
        if lowest and len(pairs[0]) > (room if is_complete else MOST_CARRIED):
            shortlist = shortened(stored, before, int(step.n[0]), before > 0, lowest / DEPTH)
            held.insert(0, Held(shortlist, lowest, n_spared=1))
        elif counted.any():
            self._known = advance_pairs(stored, before, after, added, removed, snapshot.progress)
            # Writing all afresh is quicker than replacing most.
            touched = np.count_nonzero((added.supports + removed.supports)[counted])
            if 4 * touched < n_sound == pair_supports.count_stored(snapshot.db)[0]:
                self._unsaved = changed_branches(stored, self._known, added, removed)
        self._known = self._known._replace(worth_carrying=room)
        n_entries = int((added.supports + removed.supports).sum())
        if snapshot.cache.memory.holds(Size(added.n + removed.n, n_entries, len(after))):
            held = [advanced(snapshot, each, step, n_appended) for each in held]
            self.shortlists = shortlisting(snapshot, held)
            # Data that moves fast outruns every shortlist, which is dearer than a plain count.
            if any(each.n_spared for each in held):
                self.drawing = Drawing(room, DEPTH)

    def search(
        self, problem: Problem, threshold: float, most: int, *, margins: bool = True
    ) -> Pairs:
        """Return the correlated pairs, counting only what nothing that is saved settles."""
        if problem.measure is LIKELIHOOD_RATIO and problem.usable.any():
            if found := self.shortlists.find(problem, threshold, most):
                return found
            if drawing := self.drawing:
                # A shortlist that goes deeper is itself the margin.
                search = partial(self._by_floors, margins=margins and drawing.depth == 1)
                return self.shortlists.draw_up(search, problem, threshold, most, drawing)
        return self._by_floors(problem, threshold, most, margins=margins)

    def _by_floors(self, problem: Problem, threshold: float, most: int, *, margins: bool) -> Pairs:
        needs = Needs(problem, threshold)
        if self._db is not None:
            problem.work.pairs_read += self._read(self._db, needs.least)
        floors = self._known.floors
        pairs, self._known = search_pairs(problem, needs, self._known, most, margins=margins)
        self._unsaved = self._unsaved | (self._known.floors < floors)
        return pairs

    def show_shortlist(self, dataset: Dataset) -> None:
        """SQL cannot read a shortlist, so one that is all an update leaves is saved as branches."""
        lists = [each.shortlist for each in self.shortlists.used]
        lists = [each for each in lists if len(each.supports) <= MOST_CARRIED]
        if lists and (self._known.floors > self._supports).all():
            pairs = max(lists, key=lambda each: len(each.supports)).pairs(dataset)
            self._known = self._known._replace(pairs=pairs.where(pairs.support > 0))

    def _read(self, db: Database, least: Ints) -> int:
        if (n_stored := pair_supports.count_stored(db)[1]) == 0:
            return 0
        held, floors, *_ = self._known
        least = np.where(floors > least, least, self._supports + 1)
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
