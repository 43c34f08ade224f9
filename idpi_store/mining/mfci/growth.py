"""Lowers an FCV tree's threshold in steps, as far as a budget allows (MFCI paper, section 5)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from idpi_store.base.arrays import Ints
from idpi_store.mining.mfci.counted_tree import CountedTree
from idpi_store.mining.mfci.fcv_tree import FcvTree, Overflow, grow_tree
from idpi_store.mining.mfci.ladder import round_up, rung_above, threshold_at
from idpi_store.mining.mfci.pair_search import Pairs, SearchPairs
from idpi_store.mining.mfci.problem import Problem

_MOST_BLAMED = 200
_LARGE = 5_000_000
_PROBED_ITEMS = 500
_NEAR = 0.93


class Obstacle(NamedTuple):
    """Why a threshold does not fit the budget, and what was seen to get past it."""

    items: Ints
    """The items most involved, most involved first."""
    without_fits: bool
    max_size: int | None


class Start(NamedTuple):
    """Where a search looks first. Where it ends does not depend on that."""

    threshold: float
    is_near: bool = False
    """Did the same search end there, on much the same data?"""


class Growth:
    """The search for the lowest threshold, down to that of `pairs`, whose tree fits the budget."""

    def __init__(
        self,
        problem: Problem,
        pairs: Pairs,
        budget: int,
        earlier: list[CountedTree],
        start: Start | None,
    ) -> None:
        self._problem, self.pairs, self._budget, self._start = problem, pairs, budget, start
        self._earlier = earlier
        self._fitted: list[CountedTree] = []
        self._overflowed: list[CountedTree] = []
        self._at_goal: Overflow | None = None
        # So many itemsets take about a second to count.
        self._quick = min(budget, 1_000_000, max(10**11 // max(problem.dataset.n, 1), 100_000))

    @property
    def counted(self) -> list[CountedTree]:
        """The trees whose supports need no counting again."""
        return self._earlier + self._fitted + self._overflowed

    def steps(self) -> Iterator[FcvTree]:
        """Yield ever deeper trees. The last is the deepest that fits."""
        goal, budget = self.pairs.threshold, self._budget
        start = self._start if self._start and self._start.threshold >= goal else None
        # If the budget ran out above the goal last time, it most likely does again.
        is_tight = start is not None and start.is_near and start.threshold > goal
        fails = rung_above(goal) - 1
        fits = rung_above(self.pairs.correlation.max(initial=goal)) + 1
        goal_fails = False
        if self._problem.progress.time_limit is None and not is_tight:
            # Most trees are small, and steps would only slow them.
            if tree := self._attempt(goal, self._quick):
                yield tree
                return
            goal_fails = self._quick == budget
        rung = fits - 1 if start is None else rung_above(start.threshold * (1 - 1e-9))
        stride, has_fitted, has_failed = 1, False, goal_fails and start is None
        while fits - fails > 1:
            rung = min(max(rung, fails + 1), fits - 1)
            if tree := self._attempt(threshold_at(rung), budget):
                yield tree
                fits, has_fitted = rung, True
                rung = rung - stride if goal_fails or is_tight else self._next(rung)
            else:
                fails, has_failed, goal_fails = rung, True, True
                rung += stride
            stride *= 2
            if has_fitted and has_failed:
                rung = (fits + fails) // 2
        if not goal_fails and (tree := self._attempt(goal, budget)):
            yield tree

    @cached_property
    def deepest(self) -> FcvTree:
        """The last tree of `steps`."""
        return deque(self.steps(), maxlen=1)[0]

    def _next(self, rung: int) -> int:
        """Return a rung that admits about three times as many pairs."""
        correlations = self.pairs.correlation
        wanted = 3 * int((correlations >= threshold_at(rung)).sum()) + 100
        lowest = -np.partition(-correlations, wanted)[wanted] if wanted < len(correlations) else 0
        return min(rung_above(lowest), rung) - 1

    def _attempt(self, threshold: float, budget: int) -> FcvTree | None:
        outcome = grow_tree(self._problem, self.pairs.reaching(threshold), budget, self.counted)
        if isinstance(outcome, FcvTree):
            self._fitted = [outcome.counted]
            return outcome
        self._overflowed = [outcome.counted]
        if threshold == self.pairs.threshold:
            self._at_goal = outcome
        return None

    def obstacle(self) -> Obstacle:
        """Find what stands in the way of the goal, by growing the tree without the suspects."""
        if self.pairs.involvement is not None:
            # The pairs alone exceed the budget, so no size limit helps.
            return Obstacle(_most_involved(self.pairs.involvement), False, None)
        if self._at_goal is None:
            self._attempt(self.pairs.threshold, self._quick)
        assert self._at_goal is not None
        outcome: FcvTree | Overflow = self._at_goal
        pairs, blamed = self.pairs, np.zeros(0, np.int64)
        while isinstance(outcome, Overflow) and len(blamed) <= _MOST_BLAMED:
            blamed = np.concatenate([blamed, _most_involved(outcome.involvement)])
            item, partner, _ = pairs.counts
            pairs = pairs.where(~np.isin(item, blamed) & ~np.isin(partner, blamed))
            outcome = grow_tree(self._problem, pairs, self._quick, self._overflowed)
        return Obstacle(blamed, len(blamed) <= _MOST_BLAMED, self._fitting_size(self._at_goal))

    def _fitting_size(self, overflow: Overflow) -> int | None:
        # Kits that are cut down to the limit can still be too many, so each limit is tried.
        for size in range(max(overflow.safe_size, 2), 1, -1):
            problem = replace(self._problem, max_size=size)
            if isinstance(
                grow_tree(problem, self.pairs, self._budget, [overflow.counted]), FcvTree
            ):
                return size
        return None


def probed_growth(
    problem: Problem,
    search: SearchPairs,
    goal: float,
    budget: int,
    earlier: list[CountedTree],
    start: Start | None,
) -> Growth:
    """Prepare a growth that may end above `goal`, without the pairs that it could not use.

    What does not fit for the commonest items cannot fit for all. In large data their few
    branches often raise the threshold so far that most others need no counting.
    """
    if start and start.is_near:
        near = max(goal, round_up(_NEAR * start.threshold))
        growth = Growth(problem, search(problem, near, budget), budget, earlier, start)
        if near == goal or growth.deepest.threshold > near:
            return growth
        earlier = growth.counted
    supports = problem.dataset.supports
    if supports.sum() > _LARGE and len(supports) > 2 * _PROBED_ITEMS:
        common = supports > np.partition(supports, -_PROBED_ITEMS)[-_PROBED_ITEMS]
        narrowed = replace(problem, usable=problem.usable & common)
        probe = Growth(narrowed, search(narrowed, goal, budget), budget, earlier, start)
        goal, earlier = probe.deepest.threshold, probe.counted
    return Growth(problem, search(problem, goal, budget), budget, earlier, start)


def _most_involved(involvement: Ints) -> Ints:
    """Return the items with at least a quarter of the highest involvement, highest first."""
    items = np.flatnonzero(4 * involvement >= max(involvement.max(initial=0), 1))
    return items[np.argsort(-involvement[items], kind="stable")]
