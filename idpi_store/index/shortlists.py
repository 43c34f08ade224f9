"""Some pairs with their supports, and ceilings on the supports of all others.

A floor for each branch has to allow for the commonest partner. A ceiling is for the pairs between
two *bands* of items that had like supports, so it stays near what those pairs really have.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Ints, Ragged, padded, ranks_in
from idpi_store.base.progress import Progress
from idpi_store.index.dataset import Dataset
from idpi_store.index.known_pairs import recount_agrees
from idpi_store.index.listed_pairs import ANY_GAIN, Cells, Listed, add_batch
from idpi_store.index.meit import build_meit
from idpi_store.index.pair_counts import PairCounts, join_pairs

_BAND = 1.03
"""The ratio between the lowest supports of neighbouring bands, at most."""
_COMMON_BANDS = 600
"""More cuts, even in the root of an item's frequency: a small lift makes common items correlate."""
_MOST_LUCKY = 100_000
"""If more unlisted pairs have gained much, a new shortlist does better."""


class Shortlist(NamedTuple):
    """Bands and ranks stay as they were when it was drawn up, however the supports move."""

    bands: Ints
    """Each item's band, or -1 if nothing is known of its pairs. The last band takes new items."""
    ceilings: Ints
    """By the later band and the earlier: no pair that is not listed has a higher support."""
    base: Ints
    """The ceilings as they were before the recent transactions came."""
    offsets: Ints
    partners: Ints
    supports: Ints

    @property
    def order(self) -> Ints:
        return _order(self.bands)

    @property
    def listed(self) -> Listed:
        return Listed(self.offsets, self.partners, self.supports)

    def pairs(self, dataset: Dataset) -> PairCounts:
        """Return the listed pairs, each in the branch that it has in `dataset`."""
        ranks = ranks_in(dataset.order, dataset.n_items)
        one, other, supports = self.listed.pairs(self.order)
        moved = np.flatnonzero(ranks.take(one) < ranks.take(other))
        one[moved], other[moved] = other[moved], one[moved]
        return PairCounts(one, other, supports)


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
    """List those of `pairs` that lie above their ceilings, which all other pairs do not."""
    one, other = bands.take(pairs.item), bands.take(pairs.partner)
    later, earlier = np.maximum(one, other), np.minimum(one, other)
    pairs = pairs.where((earlier >= 0) & (pairs.support > ceilings[later, earlier]))
    return Shortlist(bands, np.tril(ceilings), np.tril(ceilings), *_by_rank(pairs, bands))


def _by_rank(pairs: PairCounts, bands: Ints) -> Listed:
    return Listed.of(pairs, ranks_in(order := _order(bands), len(bands)), len(order))


def advance_shortlist(
    before: Shortlist, came: Ragged, went: Ragged, n_items: int, progress: Progress
) -> Shortlist:
    """Count just a batch. A ceiling rises by the most that one of its pairs gained."""
    bands = padded(before.bands, n_items, len(before.ceilings) - 1)
    offsets = padded(before.offsets, int((bands >= 0).sum()) + 1, len(before.partners))
    after = before._replace(bands=bands, offsets=offsets, supports=before.supports.copy())
    gains, _ = _add_batch(after, came, 1, progress)
    if went.n_lists:
        _add_batch(after, went, -1, progress)
    return after._replace(ceilings=before.ceilings + gains)


def tightened(
    shortlist: Shortlist,
    recent: Ragged,
    limits: Ints,
    matters: Callable[[PairCounts], Flags],
    progress: Progress,
) -> tuple[Ints, PairCounts] | None:
    """Return lower ceilings, and the pairs that must be listed for those to be true.

    Each batch has its own lucky pair, so ceilings outgrow what any one pair has gained since the
    base, which the `recent` transactions tell. The base must be within the `limits`. A pair that
    may lie above them is returned if it `matters` with the highest support that it can have.
    """
    bands, ceilings, base, *_ = shortlist
    allowed = np.where(limits < ceilings, limits - base, ANY_GAIN)
    gains, lucky = _add_batch(shortlist, recent, 0, progress, allowed)
    if len(lucky.item) > _MOST_LUCKY:
        return None
    later, earlier = bands[lucky.item], bands[lucky.partner]
    listed = matters(lucky._replace(support=base[later, earlier] + lucky.support))
    np.maximum.at(gains, (later, earlier), lucky.support * ~listed)
    return np.minimum(ceilings, base + gains), lucky.where(listed)


def extended(shortlist: Shortlist, pairs: PairCounts) -> Shortlist:
    if len(pairs.item) == 0:
        return shortlist
    joined = join_pairs([shortlist.listed.pairs(shortlist.order), pairs])
    return shortlist._replace(**_by_rank(joined, shortlist.bands)._asdict())


def _add_batch(
    shortlist: Shortlist, batch: Ragged, sign: int, progress: Progress, allowed: Ints | None = None
) -> tuple[Ints, PairCounts]:
    """Call `add_batch` with a cell for each ceiling."""
    allowed = np.full_like(shortlist.ceilings, ANY_GAIN) if allowed is None else allowed
    meit = build_meit(batch, order := shortlist.order, len(shortlist.bands))
    cells = Cells(shortlist.bands[order], shortlist.bands[order], allowed)
    return add_batch(shortlist.listed, meit, sign, cells, _MOST_LUCKY + 1, progress)


def is_true(
    shortlist: Shortlist, recent: Ragged | None, dataset: Dataset, progress: Progress
) -> bool:
    """Does a recount give each listed support, and no other pair above its ceiling or its base?"""
    bands, ceilings, base, *_ = shortlist
    if recent is not None:
        ceilings = np.minimum(ceilings, base + _add_batch(shortlist, recent, 0, progress)[0])
    ceilings = np.maximum(ceilings, ceilings.T)
    # A branch has only commoner partners, so the low ceilings of rarer bands do not concern it.
    order = dataset.order[bands[dataset.order] >= 0]
    last_band, least = np.maximum.accumulate(bands[order]), np.ones_like(dataset.supports)
    least[order] += np.minimum.accumulate(ceilings, axis=1)[bands[order], last_band]

    def is_allowed(unlisted: PairCounts) -> Flags:
        one, other = bands.take(unlisted.item), bands.take(unlisted.partner)
        return (unlisted.support <= ceilings[one, other]) | (other < 0)

    listed = shortlist.pairs(dataset)
    return recount_agrees(
        listed, dataset, np.where(bands < 0, dataset.n + 1, least), is_allowed, progress
    )
