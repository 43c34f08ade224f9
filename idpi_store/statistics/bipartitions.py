"""Chooses the bipartitions of itemsets that the adjusted test has to try."""

import numpy as np

from idpi_store.base.arrays import Ints, Ragged
from idpi_store.base.bits import popcount, wide
from idpi_store.base.jit import inlined, lean
from idpi_store.base.ragged import list_at

_ALL_UP_TO = 3
"""Itemsets of up to this many items keep all their bipartitions."""


def bipartitions(subset_supports: Ragged, *, prune: bool) -> Ragged:
    """Return for each itemset a mask for each bipartition, which is that of its shorter side.

    `prune` leaves out those of a long itemset that another dominates: its sides have as many
    items, and no less support. They are seldom the weakest, and then not by much.
    """
    masks = np.empty(len(subset_supports.items) // 2, np.int32)
    chosen = Ragged(np.zeros_like(subset_supports.offsets), masks)
    _choose(subset_supports, _ALL_UP_TO if prune else 64, chosen)
    return Ragged(chosen.offsets, masks[: chosen.offsets[-1]])


@lean
def _choose(subset_supports: Ragged, all_up_to: int, chosen: Ragged) -> None:
    end = 0
    for i in range(len(subset_supports.offsets) - 1):
        supports = list_at(subset_supports, i)
        whole = len(supports) - 1
        n_items = popcount(np.uint64(whole))
        for n_shorter in range(1, n_items // 2 + 1):
            first, mask = end, (1 << n_shorter) - 1
            # Of two equally long sides, only the one without the last item is visited.
            while mask <= (whole if 2 * n_shorter < n_items else whole >> 1):
                side = mask
                if 2 * n_shorter == n_items and _is_commoner(supports, mask, whole ^ mask):
                    side = whole ^ mask
                if n_items > all_up_to:
                    end = first + _admit(supports, side, chosen.items[first:], end - first)
                else:
                    chosen.items[end], end = side, end + 1
                # Gosper's step to the next mask with as many bits.
                carried = mask + (mask & -mask)
                mask = carried | ((1 << (n_shorter - popcount(np.uint64(carried)))) - 1)
        chosen.offsets[i + 1] = end


@inlined
def _admit(supports: Ints, side: int, front: Ints, count: int) -> int:
    """Add `side` to the first `count` of `front` unless one dominates it. Return the new count."""
    whole = len(supports) - 1
    own, rest = supports[side], supports[whole ^ side]
    for other in front[:count]:
        if own <= supports[other] and rest <= supports[whole ^ other]:
            tied = own == supports[other] and rest == supports[whole ^ other]
            if not tied or not _is_commoner(supports, other, side):
                return count
    kept = 0
    for other in front[:count]:
        if own < supports[other] or rest < supports[whole ^ other]:
            front[kept], kept = other, kept + 1
    front[kept] = side
    return kept + 1


@lean
def _is_commoner(supports: Ints, one: int, other: int) -> bool:
    """Compare equally long sides by their supports, then by their items', never by item order."""
    if supports[one] != supports[other]:
        return bool(supports[one] > supports[other])
    one, other = wide(one & ~other), wide(other & ~one)
    while one:
        first, second = _commonest(supports, one), _commonest(supports, other)
        if supports[first] != supports[second]:
            return bool(supports[first] > supports[second])
        one, other = one ^ first, other ^ second
    return False


@inlined
def _commonest(supports: Ints, mask: int) -> int:
    best = mask & -mask
    while mask:
        item = mask & -mask
        best, mask = item if supports[item] > supports[best] else best, mask ^ item
    return best
