"""One call of `check`: its itemsets, tested on a snapshot or on each value of a key."""

from typing import NamedTuple

from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.on_demand import dataset_for
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.datasets.strata import breakdown
from idpi_store.mining.checking import Testing
from idpi_store.queries.check import check, check_per
from idpi_store.queries.itemset_input import Typed, look_up
from idpi_store.results.table import Results
from idpi_store.results.verdict import Verdict


class CheckRequest(NamedTuple):
    itemsets: Typed
    alpha: float
    correction: str
    keys: tuple[str, ...] | None
    per: str | None
    subsets: bool
    allow_unknown: bool

    def answer(self, snapshot: Snapshot) -> Results[Verdict]:
        subsets = self.subsets
        found = look_up(snapshot, self.itemsets, allow_unknown=self.allow_unknown, subsets=subsets)

        def testing(part: Snapshot) -> Testing:
            dataset = dataset_for(part, found.ids().items)
            return Testing(self.alpha, self.correction, adjustment(part, dataset, self.keys))

        if self.per is None:
            return check(snapshot, found, testing(snapshot), subsets=subsets)
        testings = {value: testing(part) for value, part in breakdown(snapshot, self.per).items()}
        verdicts = check_per(snapshot, found, testings, subsets=subsets)
        verdicts.details["per"] = self.per
        return verdicts
