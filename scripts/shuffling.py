"""Synthetic transactions with known answers: shuffled copies, noise, and planted itemsets.

None of the results is real data. A shuffled copy keeps only the basket sizes and the item
supports of its original. Everything is seeded.
"""

from collections.abc import Sequence

import numba
import numpy as np

from idpi_store.base.arrays import Array, Floats, Ints, Ragged, offsets_of


def shuffled(baskets: Ragged, seed: int, trades: int = 40) -> Ragged:
    """Return a copy after `trades` curveball trades a basket (Strona and others 2014)."""
    items = baskets.items.copy()
    if baskets.n_lists > 1 and len(items):
        n_trades = trades * baskets.n_lists
        _trade(baskets.offsets, items, n_trades, np.random.default_rng(seed))
    return _from_entries(_owners(baskets), items, baskets.n_lists)


@numba.njit
def _trade(offsets: Ints, items: Ints, n_trades: int, rng: np.random.Generator) -> None:
    """Let pairs of baskets deal out afresh the items that only one of the two holds."""
    n = len(offsets) - 1
    marks, places = np.zeros(items.max() + 1, np.int64), np.empty(len(items), np.int64)
    for trade in range(1, n_trades + 1):
        one, other = int(rng.random() * n), int(rng.random() * n)
        for basket in (one, other):
            for place in range(offsets[basket], offsets[basket + 1]):
                marks[items[place]] = 2 * trade + (marks[items[place]] == 2 * trade)
        n_places = n_first = 0
        for basket in (one, other):
            n_first = n_places
            for place in range(offsets[basket], offsets[basket + 1]):
                places[n_places] = place
                n_places += marks[items[place]] == 2 * trade
        # Drawing the smaller hand settles the other.
        if 2 * n_first > n_places:
            for i in range(n_places - 1, n_first - 1, -1):
                a, b = places[i], places[int(rng.random() * (i + 1))]
                items[a], items[b] = items[b], items[a]
        else:
            for i in range(n_first):
                a, b = places[i], places[i + int(rng.random() * (n_places - i))]
                items[a], items[b] = items[b], items[a]


def noise(
    n: int, n_items: int, size: float, *, spread: float, skew: float, seed: int, drift: float = 0
) -> Ragged:
    """Return baskets that each choose a size, then draw items until they have so many.

    Sizes are log-normal around the median `size`, with `spread` as the deviation of their log, so
    0 fixes them. The item of rank r is drawn in proportion to r ** -`skew`, times a factor
    of its own whose log deviates by `drift`.
    """
    rng, shares = np.random.default_rng(seed), _popularity(n_items, skew, drift, seed)
    sizes = np.rint(size * rng.lognormal(0, spread, n)).clip(1, n_items).astype(np.int64)
    items = [
        np.argsort(rng.exponential(size=(len(part), n_items)) / shares)[np.arange(n_items) < part]
        for part in _columns(sizes, n_items)
    ]
    return _from_entries(np.repeat(np.arange(n), sizes), np.concatenate(items), n)


def coin_noise(
    n: int, n_items: int, size: float, *, spread: float, skew: float, seed: int, drift: float = 0
) -> Ragged:
    """Like `noise`, but a coin decides each item, with a chance of its share times the size."""
    rng, shares = np.random.default_rng(seed), _popularity(n_items, skew, drift, seed)
    parts = _columns(size * rng.lognormal(0, spread, n), n_items)
    held = np.concatenate([rng.random((len(part), n_items)) < part * shares for part in parts])
    owners, items = np.nonzero(held)
    return _from_entries(owners, items, n)


def _popularity(n_items: int, skew: float, drift: float, seed: int) -> Floats:
    weights = np.arange(1.0, n_items + 1) ** -skew
    weights *= np.random.default_rng([seed, 1]).lognormal(0, drift, n_items)
    return weights / float(weights.sum())


def _columns(sizes: Array, n_items: int) -> list[Array]:
    """Cut the baskets into parts for which a number per item fits in memory."""
    return np.array_split(sizes[:, None], 1 + len(sizes) * n_items // 4_000_000)


def planted(baskets: Ragged, itemset: Sequence[int], share: float, seed: int) -> Ragged:
    """Return a copy with `itemset` completed in a further `share` of its rarest item's baskets.

    Each missing item is swapped in from a basket that has none of the others, so all sizes and
    item supports stay. Fewer are completed if too few baskets have the room, or the item to give.
    """
    rng = np.random.default_rng(seed)
    items, owners, wanted = baskets.items.copy(), _owners(baskets), np.array(itemset)
    held = np.bincount(owners[np.isin(items, wanted)], minlength=baskets.n_lists)
    rarest = min((owners[items == item] for item in wanted), key=len)
    takers = rarest[(held[rarest] < len(wanted)) & (baskets.sizes[rarest] >= len(wanted))]
    givers = {
        item: list(rng.permutation(np.flatnonzero((items == item) & (held[owners] == 1))))
        for item in wanted
    }
    copy = Ragged(baskets.offsets, items)
    for taker in rng.permutation(takers)[: round(share * len(rarest))]:
        basket = copy.at(taker)
        for item in np.setdiff1d(wanted, basket):
            while givers[item] and item not in basket:
                place = givers[item].pop()
                spare = ~np.isin(basket, wanted) & ~np.isin(basket, copy.at(owners[place]))
                if spare.any():
                    given = rng.choice(np.flatnonzero(spare))
                    items[place], basket[given] = basket[given], item
    return _from_entries(owners, items, baskets.n_lists)


def _owners(baskets: Ragged) -> Ints:
    return np.repeat(np.arange(baskets.n_lists), baskets.sizes)


def _from_entries(owners: Ints, items: Ints, n: int) -> Ragged:
    keys = np.sort(owners.astype(np.int64) << 32 | items)
    return Ragged(offsets_of(np.bincount(owners, minlength=n)), keys.astype(np.int32))
