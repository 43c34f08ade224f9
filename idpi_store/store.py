"""The public API. Each method checks its options and runs its units of work.

Modules that need Numba, Polars or Alembic are imported by the methods that use them, so that
reading saved results starts quickly.
"""

import json
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields
from datetime import date
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, overload

import numpy as np
from sqlalchemy import Engine

from idpi_store import arguments
from idpi_store.arguments import Items, Selection, as_list
from idpi_store.base import threads
from idpi_store.base.files import is_address, refuse_as_output
from idpi_store.base.names import item_name
from idpi_store.base.progress import Progress, ProgressCallback
from idpi_store.base.spelling import given, option
from idpi_store.datasets.snapshot import Cache, Snapshot
from idpi_store.errors import StoreError, UsageError
from idpi_store.queries import listings
from idpi_store.results.difference import Difference
from idpi_store.results.summaries import Info, Matrix, Update
from idpi_store.results.table import Results, Row
from idpi_store.results.verdict import Verdict
from idpi_store.saved import inventory
from idpi_store.saved.calls import Options, settle
from idpi_store.saved.drafts import search_and_save
from idpi_store.saved.mine import mine
from idpi_store.session import Session, within
from idpi_store.statistics.corrections import CORRECTIONS
from idpi_store.statistics.measures import MEASURES, Measure
from idpi_store.storage import maintenance
from idpi_store.storage.check_lists import CheckList
from idpi_store.storage.opening import open_store

if TYPE_CHECKING:
    from idpi_store.ingest.change import Change
    from idpi_store.queries.scope import Scope

FilePath: TypeAlias = str | PathLike[str]
Support: TypeAlias = int | float | str | None
Keys: TypeAlias = str | Sequence[str] | None
Found = TypeVar("Found")

_REPEATABLE = "transaction", "item", "attribute", "date", "ignore_item", "item_names"
"""The options of `add` that take one name or several."""


class Store:
    """Transactions and the work done on them, in one SQLite file or, with no path, in memory.

    `create` says whether a missing file is made now, by the first `add` that reads its
    input ("on-add"), or never. Writers queue for up to `wait` seconds. `progress` is called
    during long work with the task, how much is done and the total. `memory` is the most to
    use, such as "2GB". `cluster` is the address of a Dask scheduler, or a Client, whose workers
    are to count.
    """

    def __init__(
        self,
        path: FilePath | None = None,
        *,
        create: bool | Literal["on-add"] = True,
        wait: float = 600,
        progress: ProgressCallback | None = None,
        memory: str | int | None = None,
        cluster: Any = None,
    ) -> None:
        if isinstance(path, str | PathLike) and is_address(path):
            raise UsageError(
                f"A store is a file. Give the URL of a source to {option('database')}."
            )
        self.path = None if path in (None, ":memory:") else Path(path)
        wait, opening = arguments.number("wait", wait), Progress(progress)
        complete = partial(inventory.complete_migration, progress=opening)
        opener = partial(open_store, self.path, bool(create), wait, opening, complete)
        self._memory = arguments.memory(memory)
        cache = Cache(self._memory)
        if cluster is not None:
            from idpi_store.index.cluster import Cluster

            cache.cluster = Cluster(
                arguments.title("cluster", cluster) if isinstance(cluster, str) else cluster
            )
            cache.cluster.client()
        self._session = Session(self.path, opener, wait, progress, cache)
        if create != "on-add" or self._session.exists:
            _ = self._session.db

    @cached_property
    def engine(self) -> Engine:
        """A SQLAlchemy engine that can only read the store, as for `pandas.read_sql`."""
        from idpi_store.storage.user_sql import read_only_engine

        session = self._session
        return read_only_engine(lambda: session.db)

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        categories: Any = None,
        attribute: str | Sequence[str] | None = None,
        item_prefix: str | None = None,
        item_separator: str | None = None,
        date: str | Sequence[str] | None = None,
        date_format: str | None = None,
        quantity: str | None = None,
        ignore_item: str | Sequence[str] | None = None,
        ignore_case: bool = False,
        separator: str | None = None,
        quotes: bool | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        item_names: Sequence[object] | None = None,
        database: str | None = None,
        query: str | None = None,
        batch: str | None = None,
        again: bool = False,
        on_existing: str | None = None,
        keep_days: int | None = None,
        dry_run: bool = False,
    ) -> Update:
        """Append transactions and bring every saved result up to date, all or nothing.

        A source is a path, an iterable of baskets, a data frame or a matrix, whose columns
        `item_names` names. The rows of a `query` on the `database` at an SQLAlchemy URL are
        one more. The store remembers how files are read.
        """
        options = dict(locals())
        from idpi_store.ingest.add import add, read_input
        from idpi_store.ingest.append import Policy
        from idpi_store.ingest.returning_ids import ON_EXISTING
        from idpi_store.readers import DatabaseQuery, ReadOptions

        if database is not None and query is not None:
            sources = (*sources, DatabaseQuery(database, query))
        elif database is not None or query is not None:
            raise UsageError(f"{option('database')} and {option('query')} go together.")
        if not sources and labels is None and categories is None and keep_days is None:
            raise UsageError("Name at least one file to add, or - for standard input.")
        options |= {key: _texts(options[key]) for key in _REPEATABLE}
        reading = ReadOptions(**{each.name: options[each.name] for each in fields(ReadOptions)})
        policy = Policy(
            None if batch is None else arguments.title("batch", batch),
            again,
            on_existing and arguments.choice("on_existing", on_existing, ON_EXISTING),
            keep_days
            if keep_days is None
            else arguments.whole_number("keep_days", keep_days, 0, 100_000),
        )
        is_trial = dry_run and not self._session.exists
        store = Store(memory=self._memory.limit) if is_trial else self
        seen, progress = store._remembered(), self._session.progress()
        with threads.at_most(self._memory.most_threads):
            read = read_input(sources, labels, categories, reading, seen, progress, self._memory)
        # A private copy moves to a temporary file as it grows, which a store in memory does not.
        with store._session.db.on_private_copy() if is_trial else nullcontext():
            return store._update(partial(add, read=read, policy=policy), dry_run=dry_run)

    def _remembered(self) -> str:
        session = self._session
        return session.read(lambda snapshot: snapshot.state.reading) if session.exists else "{}"

    def _update(self, apply: "Callable[[Change], None]", *, dry_run: bool = False) -> Update:
        """Change the transactions and every saved result in one SQLite transaction."""
        from idpi_store.ingest.change import Change

        with self._session.writing(wal=not dry_run) as before:
            change = Change(before.db, before.state, before.progress, self._memory)
            change.update.dry_run = dry_run
            with threads.at_most(self._memory.most_threads):
                apply(change)
                came, went = change.close()
            if dry_run:
                before.db.discard()
            elif came or change.went or change.relabelled:
                after = Snapshot(before.db, before.cache, before.progress, change.state)
                change.update.notes += inventory.follow(after, before.state, came, went)
        return change.update

    def drop(
        self,
        *,
        batch: str | None = None,
        before: str | date | None = None,
        transaction: object = None,
        date_format: str | None = None,
    ) -> Update:
        """Remove a batch, all dated before a day, or one or more transactions by id."""
        from idpi_store.ingest.drop import drop_batch, drop_before, drop_ids
        from idpi_store.readers import names_zone, parse_date

        ids = _texts(transaction)
        if ids and before is None:
            return self._update(partial(drop_ids, transaction_ids=ids, batch=batch))
        if batch is not None and before is None:
            return self._update(partial(drop_batch, name=batch))
        if before is None or batch is not None or ids:
            ways = ", ".join(map(option, ("batch", "before", "transaction")))
            raise UsageError(f"Say what to drop with one of {ways}.")
        written = before, date_format, json.loads(self._remembered())
        cutoff, is_local = parse_date(*written), not names_zone(*written)
        return self._update(partial(drop_before, cutoff=cutoff, is_local=is_local))

    @overload
    def check(
        self,
        items: Iterable[object],
        *,
        alpha: float = ...,
        correction: str = ...,
        adjust: Keys = ...,
        where: Keys = ...,
        level: str | None = ...,
        per: None = ...,
        subsets: Literal[False] = ...,
        allow_unknown: bool = ...,
        save: str | None = ...,
    ) -> Verdict: ...
    @overload
    def check(
        self,
        items: Iterable[object],
        *,
        alpha: float = ...,
        correction: str = ...,
        adjust: Keys = ...,
        where: Keys = ...,
        level: str | None = ...,
        per: str | None = ...,
        subsets: bool = ...,
        allow_unknown: bool = ...,
        save: str | None = ...,
    ) -> Results[Verdict]: ...
    def check(
        self,
        items: Iterable[object],
        *,
        alpha: float = 0.05,
        correction: str = "none",
        adjust: Keys = None,
        where: Keys = None,
        level: str | None = None,
        per: str | None = None,
        subsets: bool = False,
        allow_unknown: bool = False,
        save: str | None = None,
    ) -> Verdict | Results[Verdict]:
        """Is this itemset productive and non-redundant? The options are those of `check_many`.

        With `subsets`, return the verdicts on it and on all its subsets, and with `per`, one for
        each value of that key.
        """
        verdicts = self.check_many(
            [items],
            alpha=alpha,
            correction=correction,
            adjust=adjust,
            where=where,
            level=level,
            per=per,
            subsets=subsets,
            allow_unknown=allow_unknown,
            save=save,
        )
        if subsets or per is not None:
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
        adjust: Keys = None,
        where: Keys = None,
        level: str | None = None,
        per: str | None = None,
        subsets: bool = False,
        allow_unknown: bool = False,
        save: str | None = None,
    ) -> Results[Verdict]:
        """Check itemsets, or those of a file, in the order asked.

        `where` selects transactions, as in "country=Germany", and `level` puts categories in place
        of items. `adjust` names the keys that the adjusted test allows for, by default "size".
        `allow_unknown` gives unknown items support 0. `save` keeps the itemsets under a name,
        where SQL sees them and updates refresh them.
        """
        from idpi_store.queries.check_request import CheckRequest
        from idpi_store.queries.itemset_input import read_itemsets

        alpha, keys = arguments.significance(alpha), arguments.adjust_keys(adjust)
        correction = arguments.choice("correction", correction, CORRECTIONS)
        selection = _selection(where, level, (), save, per)
        per = None if per is None else arguments.title("per", per)
        typed = read_itemsets(self._session, selection, queries)
        request = CheckRequest(typed, alpha, correction, keys, per, subsets, allow_unknown)
        verdicts = self._read(request.answer, selection)
        return self._save_checks(save, verdicts, alpha, correction, keys)

    def _read(
        self,
        work: Callable[[Snapshot], Found],
        selection: Selection,
        time_limit: float | None = None,
    ) -> Found:
        return self._session.read(within(selection, work), arguments.seconds(time_limit))

    def _save_checks(
        self,
        name: str | None,
        verdicts: Results[Verdict],
        alpha: float,
        correction: str,
        keys: tuple[str, ...] | None,
    ) -> Results[Verdict]:
        if name is not None:
            from idpi_store.saved import checks

            keys = arguments.DEFAULT_KEYS if keys is None else keys
            adjust = " ".join("_".join(key.split()) for key in keys)
            check_list = CheckList(arguments.title("save", name), alpha, correction, adjust)
            verdicts.notes += checks.save(self._session, check_list, verdicts)
        return verdicts

    def mine(
        self,
        threshold: float | str | None = None,
        *,
        measure: str | Measure | None = None,
        min_support: Support = None,
        max_size: int | None = None,
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
        check: bool = False,
        alpha: float = 0.05,
        adjust: Keys = None,
        save: bool = False,
    ) -> Results[Row]:
        """Return the maximal fully-correlated itemsets.

        A call without a threshold or settings shows the measure's saved analysis: that of the
        first call to finish, or of the last with `save`. Raise BudgetError if a budget runs out.
        """
        chosen = arguments.measure_of(measure)
        check_at = arguments.significance(alpha) if check else None
        options = Options(threshold, min_support, max_size, _given(without), max_itemsets)
        if (keys := arguments.adjust_keys(adjust)) is not None and not check:
            raise UsageError(f"{option('adjust')} applies to the verdicts of {given(check=True)}.")
        selection = _selection(where, level, options.without or (), save or None)
        find = partial(
            mine, with_items=as_list(with_items), check_at=check_at, keys=keys, save=save
        )
        search = within(selection, lambda seen: find(seen, settle(seen, chosen, options, "mfci")))
        return _noted(*search_and_save(self._session, search, arguments.seconds(time_limit)))

    def pairs(
        self,
        threshold: float | str | None = None,
        *,
        measure: str | Measure | None = None,
        min_support: Support = None,
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the correlated pairs. The lowest threshold asked for is kept up to date."""
        from idpi_store.saved.pairs import pairs

        chosen, required = arguments.measure_of(measure), as_list(with_items)
        options = Options(threshold, min_support, None, _given(without), max_itemsets)
        search = within(
            _selection(where, level, options.without or ()),
            lambda seen: pairs(seen, settle(seen, chosen, options, "pairs"), required),
        )
        return _noted(*search_and_save(self._session, search, arguments.seconds(time_limit)))

    def groups(
        self,
        *,
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        alpha: float = 0.05,
        adjust: Keys = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the families of items that go together, best first.

        The result of a call that leaves nothing out and keeps the defaults is saved, and kept
        up to date.
        """
        from idpi_store.saved.groups import groups

        find = partial(
            groups,
            with_items=as_list(with_items),
            without=(left_out := as_list(without)),
            alpha=arguments.significance(alpha),
            keys=arguments.adjust_keys(adjust),
        )
        search = within(_selection(where, level, left_out), find)
        return _noted(*self._session.search(search, arguments.seconds(time_limit)))

    def estimate(
        self,
        threshold: Iterable[float] | float | None = None,
        *,
        measure: str | Measure | None = None,
        search: str = "2d",
        where: Keys = None,
        level: str | None = None,
    ) -> Results[Row]:
        """Return the candidate pairs and the likely cost at each threshold, counting nothing."""
        from idpi_store.queries.costs import estimate

        chosen, thresholds = arguments.measure_of(measure), as_list(threshold)
        return self._read(
            lambda snapshot: estimate(snapshot, chosen, thresholds, search),
            _selection(where, level),
        )

    def top(
        self,
        k: int = 100,
        *,
        by: str = "leverage",
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        min_support: Support = None,
        max_size: int | None = None,
        alpha: float = 0.05,
        adjust: Keys = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
        save: str | None = None,
    ) -> Results[Verdict]:
        """Return the `k` best significant itemsets by "leverage" or "lift"."""
        from idpi_store.queries.discovery import top

        alpha = arguments.significance(alpha)
        scope = _scope(with_items, without, min_support, max_size, max_itemsets, adjust)
        selection = _selection(where, level, scope.without, save)
        best = self._read(lambda seen: top(seen, scope, k, by, alpha), selection, time_limit)
        return self._save_checks(save, best, alpha, "layered", scope.keys)

    def frequent(
        self,
        min_support: Support = None,
        *,
        kind: str = "all",
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        max_size: int | None = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the frequent itemsets: "all", "closed", "maximal" or "generators"."""
        from idpi_store.queries.discovery import frequent

        scope = _scope(with_items, without, min_support, max_size, max_itemsets, None)
        selection = _selection(where, level, scope.without)
        return self._read(lambda snapshot: frequent(snapshot, scope, kind), selection, time_limit)

    def rules(
        self,
        *,
        if_items: Items = None,
        then: Items = None,
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        min_support: Support = None,
        min_confidence: float | str = 0,
        min_lift: float = 0,
        max_size: int | None = None,
        all: bool = False,
        alpha: float = 0.05,
        adjust: Keys = None,
        max_itemsets: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the rules that pass both tests or, with `all`, every rule of enough support.

        Where `max_size` and `min_support` are left out, they are chosen so that the search fits.
        """
        from idpi_store.queries.association_rules import RuleOptions, rules

        scope = _scope(with_items, without, min_support, max_size, max_itemsets, adjust)
        alpha = arguments.significance(alpha)
        options = RuleOptions(
            as_list(if_items),
            as_list(then),
            arguments.share_of("min_confidence", min_confidence),
            arguments.number("min_lift", min_lift),
        )
        selection = _selection(where, level, scope.without)
        return self._read(
            lambda snapshot: rules(snapshot, scope, options, alpha, every=all),
            selection,
            time_limit,
        )

    def apart(
        self,
        *,
        with_items: Items = None,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        alpha: float = 0.05,
        adjust: Keys = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the pairs that avoid each other: substitutes, and items that exclude each other.

        By default it allows for basket size and, in a dated store, for the month.
        """
        from idpi_store.queries.discovery import apart

        scope = _scope(with_items, without, None, None, None, adjust)
        alpha = arguments.significance(alpha)
        selection = _selection(where, level, scope.without)
        return self._read(lambda snapshot: apart(snapshot, scope, alpha), selection, time_limit)

    def compare(
        self,
        where: Keys,
        against: Keys = None,
        *,
        by: str = "tie",
        level: str | None = None,
        with_items: Items = None,
        without: Items = None,
        min_support: Support = None,
        max_size: int | None = None,
        alpha: float = 0.05,
        adjust: Keys = None,
        time_limit: float | None = None,
    ) -> Results[Difference]:
        """Return what differs significantly between two selections, or between one and the rest.

        By "tie" that is how closely pairs go together, whatever the popularity of their items. By
        "share" it is how often items and pairs occur.
        """
        from idpi_store.queries.compare import compare

        scope = _scope(with_items, without, min_support, max_size, None, adjust)
        one, other = (_selection(side, level, scope.without) for side in (where, against))
        if not one.where:
            raise UsageError(f"Say what to compare with {option('where')}.")
        work = partial(compare, where=one, against=other, scope=scope, by=by)
        return self._read(
            partial(work, alpha=arguments.significance(alpha)), Selection(), time_limit
        )

    def suggest(
        self,
        items: Items,
        *,
        k: int = 10,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        allow_unknown: bool = False,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Return the `k` items most likely missing from a basket, each with its rule."""
        results = self.suggest_many(
            [as_list(items)],
            k=k,
            without=without,
            where=where,
            level=level,
            allow_unknown=allow_unknown,
            time_limit=time_limit,
        )
        del results.columns["basket"]
        return results

    def suggest_many(
        self,
        baskets: Iterable[Iterable[object]] | FilePath,
        *,
        k: int = 10,
        without: Items = None,
        where: Keys = None,
        level: str | None = None,
        allow_unknown: bool = False,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Like `suggest`, for each of some baskets or of a file's. `basket` counts them from 0."""
        from idpi_store.queries.itemset_input import read_itemsets
        from idpi_store.queries.suggestions import suggest

        selection, left_out = _selection(where, level), as_list(without)
        typed = read_itemsets(self._session, selection, baskets, "basket")
        return self._read(
            lambda snapshot: suggest(snapshot, typed, k, left_out, allow_unknown=allow_unknown),
            selection,
            time_limit,
        )

    def changes(self, *, measure: str | None = None) -> Results[Row]:
        """Return the itemsets that the last update made new, lost or absorbed, notable first."""
        from idpi_store.saved.changes import changes

        name = measure and arguments.choice("measure", measure, MEASURES)
        return self._session.read(lambda snapshot: changes(snapshot, name))

    def forget(
        self, *, measure: str | None = None, check: str | None = None, groups: bool = False
    ) -> None:
        """Remove the saved analysis of a measure, a saved check, or the saved groups.

        With no options, remove whatever saved work is damaged.
        """
        if measure is None and check is None and not groups:
            from idpi_store.saved.verify import forget_damaged

            with self._session.writing() as snapshot:
                if forget_damaged(snapshot):
                    return
            ways = f"{option('measure')}, {option('check')} or {option('groups')}"
            raise UsageError(f"No saved work is damaged. Say what to forget with {ways}.")
        name = measure and arguments.choice("measure", measure, MEASURES)
        with self._session.writing() as snapshot:
            inventory.forget(snapshot.db, name, check, groups=groups)

    def transactions(
        self,
        items: Iterable[object],
        *,
        where: Keys = None,
        level: str | None = None,
        limit: int | None = None,
    ) -> Results[Row]:
        """Return the transactions that hold all `items`, in the order they were added."""
        wanted, most = as_list(items), arguments.limit(limit)
        return self._read(
            lambda seen: listings.find_transactions(seen, wanted, most), _selection(where, level)
        )

    def to_sparse(self, *, where: Keys = None, level: str | None = None) -> Matrix:
        """Return all transactions as a SciPy matrix, with the names of its columns and rows."""
        return self._read(listings.matrix, _selection(where, level))

    def items(
        self, text: str | None = None, *, where: Keys = None, level: str | None = None
    ) -> Results[Row]:
        """Return the items, or those that match the words of `text`, commonest first."""
        return self._read(lambda seen: listings.find_items(seen, text), _selection(where, level))

    def info(self) -> Info:
        """Summarise the store, its keys, its batches and its saved work."""
        return self._session.read(inventory.info)

    def sql(
        self,
        query: str,
        parameters: Sequence[object] = (),
        *,
        limit: int | None = None,
        time_limit: float | None = None,
    ) -> Results[Row]:
        """Run one SQL statement that only reads, as far as its first `limit` rows."""
        run = partial(self.sql_blocks, query, parameters, limit=limit, time_limit=time_limit)
        blocks = self._session.again_if_overtaken(lambda: list(run()))
        names = blocks[0].fields
        return Results({f: np.concatenate([block.columns[f] for block in blocks]) for f in names})

    def sql_blocks(
        self,
        query: str,
        parameters: Sequence[object] = (),
        *,
        limit: int | None = None,
        time_limit: float | None = None,
    ) -> Generator[Results[Row], None, None]:
        """Like `sql`, but yield the rows in blocks. Exhaust or close it before any other call."""
        progress = self._session.progress(arguments.seconds(time_limit))
        return listings.sql_blocks(
            self._session.db, query, parameters, arguments.limit(limit), progress
        )

    def verify(self) -> Info:
        """Check the file and recount all saved work. Raise StoreError if anything is wrong."""
        from idpi_store.saved.verify import verify

        return self._session.read(verify)

    def backup(self, file: FilePath, *, overwrite: bool = False) -> None:
        """Write a consistent copy, which opens anywhere, in a read-only folder too."""
        refuse_as_output(target := Path(file))
        if target.exists() and not overwrite:
            raise StoreError(
                f"{target} exists. Name another file, or replace it with {given(overwrite=True)}."
            )
        self._session.again_if_overtaken(lambda: maintenance.copy_to(self._session.db, target))

    def vacuum(self) -> None:
        """Write the file afresh, which erases dropped transactions from it."""
        maintenance.vacuum(self._session.db, self._session.wait, self._session.progress())
        self._session.forget_parts()

    def report(
        self,
        output: FilePath,
        *,
        measure: str | None = None,
        threshold: float | None = None,
        where: Keys = None,
        against: Keys = None,
        level: str | None = None,
        without: Items = None,
        adjust: Keys = None,
        noun: str = "basket",
    ) -> list[str]:
        """Write a self-contained HTML explorer, and return notes on what it holds.

        With `where` it is about those transactions, and compares them with the rest or with those
        of `against`. Its slider reaches as low as the saved tree does, or down to `threshold`.
        `noun` is what the page calls a transaction.
        """
        from idpi_store.report.contents import Request
        from idpi_store.report.write import write_report

        scope = _scope(None, without, None, None, None, adjust)
        one, other = (_selection(side, level, scope.without) for side in (where, against))
        if other.where and not one.where:
            raise UsageError(
                f"Say with {option('where')} what to compare with {option('against')}."
            )
        request = Request(one, other, scope, measure, threshold, noun)
        return write_report(self._session, request, Path(output))

    def demo(self) -> Update:
        """Fill an empty store with a synthetic shop that has planted patterns."""
        from idpi_store.demo import BATCH, synthetic_shop

        if any(batch.name != BATCH for batch in self.info().batches):
            raise StoreError(
                f"{self.path or 'This store'} holds real data. Give the demo a new file."
            )
        return self.add(synthetic_shop(), batch=BATCH)


def _noted(results: Results[Row], notes: list[str]) -> Results[Row]:
    results.notes += notes
    return results


def _texts(values: object) -> tuple[str, ...]:
    """Return an option that may be given once or many times as a tuple of text."""
    return tuple(v if isinstance(v, str) else item_name(v) for v in as_list(values))


def _selection(
    where: Keys,
    level: str | None,
    without: Iterable[object] = (),
    save: object = None,
    per: object = None,
) -> Selection:
    selection = arguments.selection(where, level, without)
    if save is not None:
        arguments.title("save", save)
    if save is not None and (selection or per is not None):
        narrowing = "where" if selection.where else "level" if selection else "per"
        raise UsageError(
            f"Saved work is for the whole store, so {option('save')} cannot go with "
            f"{option(narrowing)}."
        )
    return selection


def _scope(
    with_items: Items, without: Items, support: Support, size: object, budget: object, adjust: Keys
) -> "Scope":
    from idpi_store.queries.scope import Scope

    keys = arguments.adjust_keys(adjust)
    return Scope(as_list(with_items), as_list(without), support, size, budget, keys)


def _given(values: object) -> list[object] | None:
    return None if values is None else as_list(values)
