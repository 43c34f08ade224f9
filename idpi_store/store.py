"""The public API. Each method checks its options and runs one operation as one unit of work.

Operations that need Numba, Polars or Alembic are imported by the methods that use them, so
that reading saved results starts quickly.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, Self, TypeAlias, overload

from idpi_store.base.names import item_name
from idpi_store.base.progress import ProgressCallback
from idpi_store.errors import StoreError, UsageError
from idpi_store.operations import browse, options
from idpi_store.operations.estimate import estimate
from idpi_store.operations.mine import mine
from idpi_store.operations.options import Items
from idpi_store.operations.pairs import pairs
from idpi_store.operations.request import settle
from idpi_store.operations.session import Session
from idpi_store.results.summaries import Info, Update
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.statistics.corrections import CORRECTIONS
from idpi_store.statistics.measures import Measure
from idpi_store.storage.checks import CheckList

FilePath: TypeAlias = str | PathLike[str]
Support: TypeAlias = int | float | str | None


class Store:
    """Transactions and the work done on them, in one SQLite file or, with no path, in memory.

    `create` says whether a missing file is made now, by the first `add` that reads its
    input ("on-add"), or never. Writers queue for up to `wait` seconds. `progress` is called
    during long work with the task, how much is done and the total.
    """

    def __init__(
        self,
        path: FilePath | None = None,
        *,
        create: bool | Literal["on-add"] = True,
        wait: float = 600,
        progress: ProgressCallback | None = None,
    ) -> None:
        self.path = None if path in (None, ":memory:") else Path(path)
        wait = options.number("--wait", wait, 0)
        self._session = Session(self.path, create=bool(create), wait=wait, progress=progress)
        if create != "on-add" or self._session.exists:
            _ = self._session.db

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})" if self.path else "Store()"

    def add(
        self,
        *sources: Any,
        layout: str | None = None,
        transaction: str | Sequence[str] | None = None,
        item: str | Sequence[str] | None = None,
        label: str | None = None,
        labels: FilePath | Mapping[Any, Any] | None = None,
        date: str | None = None,
        date_format: str | None = None,
        quantity: str | None = None,
        ignore_item: str | Sequence[str] | None = None,
        ignore_case: bool = False,
        separator: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        item_names: Sequence[object] | None = None,
        batch: str | None = None,
        again: bool = False,
        on_existing: str | None = None,
        keep_days: int | None = None,
        dry_run: bool = False,
    ) -> Update:
        """Append transactions and bring every saved result up to date, all or nothing.

        A source is a path, an iterable of baskets, a data frame or a matrix, whose columns
        `item_names` names. The store remembers how files are read.
        """
        from idpi_store.operations.add import AddOptions, add
        from idpi_store.operations.intake import ON_EXISTING, Policy
        from idpi_store.readers import ReadOptions

        if not sources and labels is None and keep_days is None:
            raise UsageError("Name at least one file to add, or - for standard input.")
        reading = ReadOptions(
            layout=layout,
            transaction=_texts(transaction),
            item=_texts(item),
            label=label,
            date=date,
            date_format=date_format,
            quantity=quantity,
            ignore_item=_texts(ignore_item),
            ignore_case=ignore_case,
            separator=separator,
            encoding=encoding,
            sheet=sheet,
            header=header,
            item_names=_texts(item_names),
        )
        policy = Policy(
            None if batch is None else options.title("--batch", batch),
            again,
            on_existing and options.choice("--on-existing", on_existing, ON_EXISTING),
        )
        if keep_days is not None:
            keep_days = options.whole_number("--keep-days", keep_days, 0, 100_000)
        return add(self._session, sources, AddOptions(reading, policy, labels, keep_days, dry_run))

    def drop(
        self,
        *,
        batch: str | None = None,
        before: str | date | None = None,
        transaction: object = None,
        date_format: str | None = None,
    ) -> Update:
        """Remove a batch, all dated before a day, or one or more transactions by id."""
        from idpi_store.operations.drop import drop

        ids = _texts(transaction)
        return drop(
            self._session, batch=batch, before=before, transaction_ids=ids, date_format=date_format
        )

    @overload
    def check(
        self, items: Iterable[object], *, subsets: Literal[False] = False, **options: Any
    ) -> Verdict: ...
    @overload
    def check(
        self, items: Iterable[object], *, subsets: Literal[True], **options: Any
    ) -> Results[Verdict]: ...
    def check(
        self, items: Iterable[object], *, subsets: bool = False, **options: Any
    ) -> Verdict | Results[Verdict]:
        """Is this itemset productive and non-redundant? It takes the options of `check_many`.

        With `subsets`, return the verdicts on it and on all its subsets.
        """
        verdicts = self.check_many([items], subsets=subsets, **options)
        if subsets:
            return verdicts
        verdict = verdicts[0]
        verdict.notes = verdicts.notes
        return verdict

    def check_many(
        self,
        queries: Iterable[Iterable[object]] | FilePath,
        *,
        alpha: float = 0.05,
        correction: str = "none",
        subsets: bool = False,
        allow_unknown: bool = False,
        save: str | None = None,
    ) -> Results[Verdict]:
        """Check itemsets, or those of a file, in the order asked.

        `allow_unknown` gives unknown items support 0. `save` keeps the itemsets under a name,
        where SQL sees them and updates refresh them.
        """
        from idpi_store.operations.check import check, read_queries

        alpha = options.significance(alpha)
        correction = options.choice("--correction", correction, CORRECTIONS)
        longest = options.LONGEST_WITH_SUBSETS if subsets else options.LONGEST_QUERY
        with self._session.reading() as snapshot:
            found = read_queries(snapshot, queries, allow_unknown=allow_unknown, longest=longest)
            verdicts = check(snapshot, found, alpha, correction, subsets=subsets)
        self._save_checks(save, alpha, correction, verdicts)
        return verdicts

    def _save_checks(
        self, name: str | None, alpha: float, correction: str, verdicts: Results[Verdict]
    ) -> None:
        if name is not None:
            from idpi_store.operations import saved_checks

            check_list = CheckList(options.title("--save", name), alpha, correction)
            verdicts.notes += saved_checks.save(self._session, check_list, verdicts)

    def mine(
        self,
        threshold: float | str | None = None,
        *,
        measure: str | Measure | None = None,
        min_support: Support = None,
        max_size: int | None = None,
        with_items: Items = None,
        without: Items = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
        check: bool = False,
        alpha: float = 0.05,
        save: bool = False,
    ) -> Results[Row]:
        """Return the maximal fully-correlated itemsets.

        The first call for a measure, or one with `save`, becomes its saved analysis, from
        which options left out are taken. `max_size=0` and `without=[]` lift saved limits.
        Raise BudgetError, having kept the lowest threshold completed, if a budget runs out.
        """
        check_at = options.significance(alpha) if check else None
        with self._session.reading(options.seconds(time_limit)) as snapshot:
            request = settle(
                snapshot,
                measure,
                min_support=min_support,
                max_size=max_size,
                without=without,
                max_itemsets=max_itemsets,
            )
            required = request.required(snapshot, with_items)
            return mine(
                snapshot, request, threshold, required=required, check_at=check_at, save=save
            )

    def pairs(
        self,
        threshold: float | str | None = None,
        *,
        measure: str | Measure | None = None,
        min_support: Support = None,
        with_items: Items = None,
        without: Items = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the correlated pairs. The lowest threshold asked for is kept up to date."""
        with self._session.reading(options.seconds(time_limit)) as snapshot:
            request = settle(
                snapshot,
                measure,
                min_support=min_support,
                max_size=None,
                without=without,
                max_itemsets=max_itemsets,
                for_pairs=True,
            )
            return pairs(snapshot, request, threshold, request.required(snapshot, with_items))

    def estimate(
        self,
        threshold: Iterable[float] | float | None = None,
        *,
        measure: str | Measure | None = None,
        search: str = "2d",
    ) -> Results[Row]:
        """Return the candidate pairs and the likely cost at each threshold, counting nothing."""
        with self._session.reading() as snapshot:
            return estimate(snapshot, options.measure_of(measure), threshold, search)

    def top(
        self,
        k: int = 100,
        *,
        by: str = "leverage",
        with_items: Items = None,
        without: Items = None,
        min_support: Support = 1,
        max_size: int | None = None,
        alpha: float = 0.05,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
        save: str | None = None,
    ) -> Results[Verdict]:
        """Return the `k` best significant itemsets by "leverage" or "lift"."""
        from idpi_store.operations.discover import Scope, top

        scope = Scope(
            with_items, without, 1 if min_support is None else min_support, max_size, max_itemsets
        )
        with self._session.reading(options.seconds(time_limit)) as snapshot:
            best = top(snapshot, scope, k, by, options.significance(alpha))
        self._save_checks(save, alpha, "layered", best)
        return best

    def frequent(
        self,
        min_support: Support = None,
        *,
        kind: str = "all",
        with_items: Items = None,
        without: Items = None,
        max_size: int | None = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the frequent itemsets: "all", "closed", "maximal" or "generators"."""
        from idpi_store.operations.discover import Scope, frequent

        scope = Scope(with_items, without, min_support, max_size, max_itemsets)
        with self._session.reading(options.seconds(time_limit)) as snapshot:
            return frequent(snapshot, scope, kind)

    def rules(
        self,
        *,
        if_items: Items = None,
        then: Items = None,
        with_items: Items = None,
        without: Items = None,
        min_support: Support = None,
        min_confidence: float | str = 0,
        max_size: int | None = None,
        all: bool = False,
        alpha: float = 0.05,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the significant rules or, with `all`, every rule of enough support."""
        from idpi_store.operations.discover import Scope, rules

        scope = Scope(with_items, without, min_support, max_size, max_itemsets)
        level = None if all else options.significance(alpha)
        with self._session.reading(options.seconds(time_limit)) as snapshot:
            return rules(snapshot, scope, (if_items, then), min_confidence, level)

    def suggest(
        self,
        items: Items,
        *,
        k: int = 10,
        allow_unknown: bool = False,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the `k` items most likely missing from a basket, each with its rule."""
        from idpi_store.operations.discover import suggest

        with self._session.reading(options.seconds(time_limit)) as snapshot:
            return suggest(snapshot, items, k, allow_unknown=allow_unknown)

    def changes(self, *, measure: str | None = None) -> Results[Row]:
        """Return the itemsets that the last update made new, lost or absorbed."""
        with self._session.reading() as snapshot:
            return browse.changes(snapshot, measure)

    def forget(self, *, measure: str | None = None, check: str | None = None) -> None:
        """Remove the saved analysis of a measure, or a saved check."""
        browse.forget(self._session, measure, check)

    def transactions(self, items: Iterable[object], *, limit: int | None = None) -> Results[Row]:
        """Return the transactions that hold all `items`, in the order they were added."""
        with self._session.reading() as snapshot:
            return browse.find_transactions(snapshot, items, limit)

    def items(self, text: str | None = None) -> Results[Row]:
        """Return the items, or those that match the words of `text`, commonest first."""
        with self._session.reading() as snapshot:
            return browse.find_items(snapshot, text)

    def info(self) -> Info:
        """Summarise the store, its batches and its saved work."""
        with self._session.reading() as snapshot:
            return browse.info(snapshot)

    def sql(self, query: str, parameters: Sequence[object] = ()) -> Results[Row]:
        """Run one SQL statement that only reads."""
        with self._session.reading() as snapshot:
            return browse.sql(snapshot, query, parameters)

    def verify(self) -> Info:
        """Check the file and recount all saved work. Raise StoreError if anything is wrong."""
        from idpi_store.operations.verify import verify

        return verify(self._session)

    def backup(self, file: FilePath, *, overwrite: bool = False) -> None:
        """Write a consistent copy, which opens anywhere, in a read-only folder too."""
        browse.backup(self._session, Path(file), overwrite=overwrite)

    def report(
        self, output: FilePath, *, measure: str | None = None, threshold: float | None = None
    ) -> list[str]:
        """Write a self-contained HTML explorer, and return notes on what it holds.

        Its slider reaches as low as the saved tree does, or down to `threshold`.
        """
        from idpi_store.report import write_report

        return write_report(self._session, Path(output), measure, threshold)

    def demo(self) -> Update:
        """Fill an empty store with a synthetic shop that has planted patterns."""
        from idpi_store.demo import BATCH, synthetic_shop

        if any(batch.name != BATCH for batch in self.info().batches):
            raise StoreError(
                f"{self.path or 'This store'} holds real data. Give the demo a new file."
            )
        return self.add(synthetic_shop(), batch=BATCH)


def _texts(values: object) -> tuple[str, ...]:
    """Return an option that may be given once or many times as a tuple of text."""
    return tuple(v if isinstance(v, str) else item_name(v) for v in options.as_list(values))
