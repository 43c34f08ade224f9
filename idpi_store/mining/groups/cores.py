"""The candidates for cores: the nodes of an FCV tree that is grown over close ties alone."""

import math
import sys
from itertools import combinations
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.base.ragged import recode
from idpi_store.mining.groups.ties import Ties
from idpi_store.mining.mfci.counted_tree import CountedTree, level_items
from idpi_store.mining.mfci.fcv_tree import FcvTree, grow_tree
from idpi_store.mining.mfci.problem import Problem

_USUAL = 1 / 4
"""A core should be complete in this share of the transactions that hold any one of its pairs."""


class Core(NamedTuple):
    items: tuple[int, ...]
    """Representatives of kits, by rising id."""
    support: int


class Cores:
    """Grows the tree, counting only what the `earlier` ones lack."""

    def __init__(
        self, problem: Problem, ties: Ties, places: Ints, earlier: list[CountedTree]
    ) -> None:
        self._ties, self._places = ties, places.copy()
        # A kit stands where its first name does, whichever item represents it.
        np.minimum.at(self._places, ties.kits.representative, places)
        close = ties.close(self._places)
        # Close ties are so few that no budget is needed.
        tree = grow_tree(problem, ties.pairs.where(close), sys.maxsize, earlier)
        assert isinstance(tree, FcvTree)
        self.counted, self._nodes = tree.counted, tree.itemsets
        ends, supports = ties.ends[:, close].T, problem.dataset.supports
        self._tie_at = dict(zip(_keys(ends), close.tolist(), strict=True))
        self._supports: dict[tuple[int, ...], int] = {
            (item,): int(supports[item]) for item in ends.ravel().tolist()
        }
        for level, items in zip(tree.counted, level_items(tree.counted), strict=True):
            self._supports.update(zip(_keys(items), level.support.tolist(), strict=True))

    def best_first(self) -> list[Core]:
        """Rank the nodes by how much of their ties' strength arises where they are complete."""
        ties, places, tie_at = self._ties, self._places.tolist(), self._tie_at
        close = list(tie_at.values())
        supports = dict(zip(tie_at, ties.pairs.counts.support[close].tolist(), strict=True))
        strengths = dict(zip(tie_at, ties.strength[close].tolist(), strict=True))

        def rank(core: Core) -> tuple[bool, float, list[int]]:
            pairs, support = _pairs(core), core.support
            is_rare = support < _USUAL * max(map(supports.__getitem__, pairs))
            strength = math.fsum([strengths[pair] * support / supports[pair] for pair in pairs])
            return is_rare, -strength, sorted(map(places.__getitem__, core.items))

        items = recode(self._nodes.items, ties.kits.representative).lists()
        return sorted(map(Core, map(tuple, items), self._nodes.support.tolist()), key=rank)

    def ties_in(self, core: Core) -> list[int]:
        """Return the positions of the core's ties."""
        return [self._tie_at[pair] for pair in _pairs(core)]

    def expected_support(self, core: Core) -> float:
        """Return how often the core would be complete if one item joined the rest only by chance.

        That chance is the item's expected share of the transactions of another of the items.
        Both items are chosen so that the expectation is highest.
        """
        expected = []
        for pair, at in zip(_pairs(core), self.ties_in(core), strict=True):
            for item, other in (pair, pair[::-1]):
                rest = tuple(each for each in core.items if each != item) or core.items
                share = self._supports[rest] / self._supports[other,]
                expected.append(float(self._ties.expected[at]) * share)
        return max(expected)


def _keys(itemsets: Ints) -> list[tuple[int, ...]]:
    return list(map(tuple, np.sort(itemsets, axis=1).tolist()))


def _pairs(core: Core) -> list[tuple[int, ...]]:
    """Return the pairs of representatives. A lone kit has the one with itself."""
    return list(combinations(core.items, 2)) or [core.items * 2]
