"""Some pairs with their supports, and ceilings on the supports of all others.

A floor for each branch has to allow for the commonest partner. A ceiling is for the pairs between
two *bands* of items that had like supports, so it stays near what those pairs really have.
"""

from typing import NamedTuple

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Flags, Ints, Ragged, padded, ranks_in
from idpi_store.base.jit import lean
from idpi_store.base.lookup import KeyTable, pair_keys
from idpi_store.base.progress import Progress
from idpi_store.base.ragged import grouped, list_at
from idpi_store.index.dataset import Dataset
from idpi_store.index.meit import Meit, build_meit
from idpi_store.index.pair_counts import PairCounts, count_branch, most_pairs

_BAND = 1.03
"""The ratio between the lowest supports of neighbouring bands, at most."""
_COMMON_BANDS = 600
"""More cuts, even in the root of an item's frequency: a small lift makes common items correlate."""


class Shortlist(NamedTuple):
    """Bands and ranks stay as they were when it was drawn up, however the supports move."""

    bands: Ints
    """Each item's band, or -1 if nothing is known of its pairs. The last band takes new items."""
    ceilings: Ints
    """By the later band and the earlier: no pair that is not listed has a higher support."""
    offsets: Ints
    partners: Ints
    """For each rank, the earlier ranks with which it is listed."""
    supports: Ints

    @property
    def order(self) -> Ints:
        return _order(self.bands)

    def pairs(self, dataset: Dataset) -> PairCounts:
        """Return the listed pairs, each in the branch that it has in `dataset`."""
        order, ranks = self.order, ranks_in(dataset.order, dataset.n_items)
        one, other = np.repeat(order, np.diff(self.offsets)), order.take(self.partners)
        moved = np.flatnonzero(ranks.take(one) < ranks.take(other))
        one[moved], other[moved] = other[moved], one[moved]
        return PairCounts(one, other, self.supports)


def _order(bands: Ints) -> Ints:
    return np.argsort(bands, kind="stable")[np.count_nonzero(bands < 0) :].astype(np.int32)


def banded(supports: Ints, n: int, left_out: Flags) -> tuple[Ints, Ints]:
    """Return each item's band, commonest first, and the highest support in each."""
    levels = np.append(supports, 0)
    steps = np.ceil(np.log1p(levels) / np.log(_BAND) + _COMMON_BANDS * np.sqrt(levels / n))
    bands = np.unique(-steps, return_inverse=True)[1].astype(np.int32)
    highest = np.zeros(bands[-1] + 1, np.int64)
    np.maximum.at(highest, bands[:-1], supports)
    return np.where(left_out, -1, bands[:-1]), highest


def shortlist_of(pairs: PairCounts, bands: Ints, ceilings: Ints) -> Shortlist:
    order = _order(bands)
    one, other = ranks_in(order, len(bands))[np.stack(pairs[:2])]
    offsets, at = grouped(np.maximum(one, other), len(order))
    return Shortlist(
        bands, np.tril(ceilings), offsets, np.minimum(one, other)[at], pairs.support[at]
    )


def advance_shortlist(
    before: Shortlist, came: Ragged, went: Ragged, n_items: int, progress: Progress
) -> Shortlist:
    """Count just a batch. A ceiling rises by the most that one of its pairs gained."""
    bands = padded(before.bands, n_items, len(before.ceilings) - 1)
    offsets = padded(before.offsets, int((bands >= 0).sum()) + 1, len(before.partners))
    after = Shortlist(
        bands, before.ceilings.copy(), offsets, before.partners, before.supports.copy()
    )
    after.ceilings[:] += _add_batch(after, came, 1, progress)
    if went.n_lists:
        _add_batch(after, went, -1, progress)
    return after


def _add_batch(shortlist: Shortlist, batch: Ragged, sign: int, progress: Progress) -> Ints:
    """Add the batch's counts, or take them away. Return the highest under each ceiling."""
    meit = build_meit(batch, order := shortlist.order, len(shortlist.bands))
    bands, gains = shortlist.bands[order], np.zeros_like(shortlist.ceilings)
    listed = Ragged(shortlist.offsets, shortlist.partners)

    def piece(start: int, stop: int) -> tuple[int, int, Ints]:
        own = bands[start:stop] - bands[start]
        lines = np.zeros((own[-1] + 1, len(gains)), np.int32)
        scratch = np.zeros((2, len(order) + 1), np.int32)
        _add_counts(meit, listed, shortlist.supports, sign, start, own, bands, scratch, lines)
        return stop, bands[start], lines

    work = meit.path_work + 3 * (most_pairs(meit, np.arange(len(order))) + listed.sizes)
    for done, first, lines in threads.stream(piece, threads.spans(work)):
        progress.tick("Counting the batch's pairs", done, len(order))
        np.maximum(own := gains[first : first + len(lines)], lines, out=own)
    return gains


@lean
def _add_counts(
    meit: Meit,
    listed: Ragged,
    supports: Ints,
    sign: int,
    start: int,
    line_of: Ints,
    bands: Ints,
    scratch: Ints,
    lines: Ints,
) -> None:
    counts, met = scratch[0], scratch[1]
    for rank in range(start, start + len(line_of)):
        n_met = count_branch(meit, rank, counts, met)
        partners, own = list_at(listed, rank), supports[listed.offsets[rank] :]
        for i in range(len(partners) if n_met else 0):
            own[i] += sign * counts[np.uint32(partners[i])]
            counts[np.uint32(partners[i])] = 0
        line = lines[line_of[rank - start]]
        for partner in met[:n_met]:
            band, count = np.uint32(bands[np.uint32(partner)]), counts[np.uint32(partner)]
            counts[np.uint32(partner)] = 0
            if count > line[band]:
                line[band] = count


def is_true(shortlist: Shortlist, dataset: Dataset, progress: Progress) -> bool:
    """Does a recount give each listed support, and no other pair above its ceiling?"""
    (item, partner, support), bands = shortlist.pairs(dataset), shortlist.bands
    ceilings = np.maximum(shortlist.ceilings, shortlist.ceilings.T)
    # A branch has only commoner partners, so the low ceilings of rarer bands do not concern it.
    order = dataset.order[bands[dataset.order] >= 0]
    last_band, least = np.maximum.accumulate(bands[order]), np.ones_like(dataset.supports)
    least[order] += np.minimum.accumulate(ceilings, axis=1)[bands[order], last_band]
    np.minimum.at(least, item, np.maximum(support, 1))
    table, confirmed, done = KeyTable(pair_keys(item, partner)), 0, 0
    for block, _, pairs, _ in dataset.count_pairs(order).blocks(least.take):
        progress.tick("Recounting pairs", done := done + len(block), len(order))
        one, other = bands.take(pairs.item), bands.take(pairs.partner)
        found = table.find(pair_keys(pairs.item, pairs.partner))
        if ((pairs.support > ceilings[one, other]) & (other >= 0) & (found < 0)).any():
            return False
        confirmed += int((support[found[found >= 0]] == pairs.support[found >= 0]).sum())
    return bool(confirmed == np.count_nonzero(support))
