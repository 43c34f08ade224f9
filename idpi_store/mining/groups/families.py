"""Families: disjoint cores, each with the items that belong with it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Flags, Floats, Ints
from idpi_store.mining.groups.cores import Cores
from idpi_store.mining.groups.ties import Ties

_RELATED = 1 / 4
"""A related item's mean tie to the core has this share of the strength of the core's own ties,
and of the item's strongest."""


class Family(NamedTuple):
    items: list[int]
    related: list[int]
    support: int
    expected_support: float
    weight: float

    @property
    def members(self) -> Ints:
        return np.array(self.items + self.related)


def families(ties: Ties, cores: Cores, places: Ints) -> Iterator[Family]:
    """Take each core whose items are all free, and with it the free items that are related."""
    free = np.ones(len(places), bool)
    for core in cores.best_first():
        if not all(map(free.item, core.items)):
            continue
        expected = cores.expected_support(core)
        if expected >= core.support:
            continue
        items, inner = np.array(core.items), cores.ties_in(core)
        free[items] = False
        related, strengths, weights = _related(ties, items, ties.strength[inner].mean(), free)
        free[related] = False
        sizes = ties.kits.sizes
        weight = ties.weight[inner].mean() * (sizes[items].sum() - 1)
        weight += weights @ sizes[related] / len(items)
        items, spelled = (ties.kits.spell_out(each[:, None]).items for each in (items, related))
        order = np.lexsort((places[spelled], -np.repeat(strengths, sizes[related])))
        items = items[np.argsort(places[items])]
        yield Family(items.tolist(), spelled[order].tolist(), core.support, expected, weight)


def _related(ties: Ties, core: Ints, strength: float, free: Flags) -> tuple[Ints, Floats, Floats]:
    """Return the related items, and the total strength and weight of each one's ties to the core.

    An item that is tied to all and sundry belongs nowhere. So most of the strength of its strong
    ties must stay within the family, which each item that leaves makes smaller.
    """
    at, _, other = ties.around(core)
    at, other = at[free[other]], other[free[other]]
    items, which = np.unique(other, return_inverse=True)
    strengths, weights = np.zeros((2, len(items)))
    np.add.at(strengths, which, ties.strength[at])
    np.add.at(weights, which, ties.weight[at])
    stays = strengths >= _RELATED * len(core) * np.maximum(ties.strongest[items], strength)
    while stays.any():
        at, own, other = ties.strong_around(items[stays])
        signs = np.where(np.isin(other, np.append(core, items[stays])), 1, -1)
        balance = np.bincount(np.searchsorted(items, own), signs * ties.strength[at], len(items))
        if balance.min() >= 0:
            break
        stays &= balance >= 0
    return items[stays], strengths[stays], weights[stays]
