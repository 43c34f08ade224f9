"""One state of the store. Each piece of it is read when it is first needed."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from idpi_store.base.arrays import Ints, Ragged
from idpi_store.base.names import folded, item_name
from idpi_store.base.progress import Progress
from idpi_store.datasets.catalog import Catalog
from idpi_store.storage import items, labels, row_blocks
from idpi_store.storage.database import Database
from idpi_store.storage.state import State, load_state

if TYPE_CHECKING:
    from idpi_store.index.dataset import Dataset
    from idpi_store.statistics.size_model import SizeModel

Value = TypeVar("Value")


@dataclass
class Cache:
    """What outlives one call, each with the version of the store for which it was made."""

    state: tuple[object, State] | None = None
    catalog: tuple[int, Catalog] | None = None
    dataset: "tuple[State, Dataset] | None" = None
    size_model: "tuple[object, SizeModel] | None" = None
    kept: tuple[object, dict[str, tuple[object, Any]]] | None = None
    """What any write to the file outdates."""


class Snapshot:
    """It only reads, and only within the unit of work that made it."""

    def __init__(
        self, db: Database, cache: Cache, progress: Progress, state: State | None = None
    ) -> None:
        self.db, self.cache, self.progress = db, cache, progress
        # A state that is given is still being written, and the file's version does not name it.
        self.version = db.version if state is None else object()
        if state is None:
            if cache.state is None or cache.state[0] != db.version:
                cache.state = db.version, load_state(db)
            state = cache.state[1]
        self.state, self.n = state, state.n_transactions

    @property
    def whole(self) -> "Snapshot":
        """The store itself, which alone has saved work. A selection is a snapshot of part of it."""
        return self

    @property
    def is_whole(self) -> bool:
        return self.whole is self

    def kept(self, kind: str, wanted: object, build: Callable[[], Value]) -> Value:
        """Return what `build` gives for `wanted`. The last value of each `kind` is kept."""
        if self.cache.kept is None or self.cache.kept[0] != self.version:
            self.cache.kept = self.version, {}
        values = self.cache.kept[1]
        if kind not in values or values[kind][0] != wanted:
            values.pop(kind, None)
            values[kind] = wanted, build()
        return values[kind][1]  # type: ignore[no-any-return]

    @property
    def known(self) -> Catalog:
        """The items that may be left out: also those that occur only outside a selection."""
        return self.catalog

    @cached_property
    def catalog(self) -> Catalog:
        version = self.state.catalog_version
        if self.cache.catalog is None or self.cache.catalog[0] != version:
            ids, names = items.load_present(self.db)
            self.cache.catalog = version, Catalog(names, ids, self.labels, self.db.name)
        return self.cache.catalog[1]

    @cached_property
    def labels(self) -> dict[str, str]:
        return labels.load_labels(self.db)

    def spelled(self, value: object) -> str:
        """Return the name under which an item would be stored if it were added."""
        return folded(item_name(value)) if self._ignores_case else item_name(value)

    @cached_property
    def _ignores_case(self) -> bool:
        return bool(json.loads(self.state.reading).get("ignore_case"))

    @cached_property
    def supports(self) -> Ints:
        """Each item id's support."""
        if self.cache.dataset and self.cache.dataset[0].data_version == self.state.data_version:
            return self.cache.dataset[1].supports
        return items.load_supports(self.db, self.state.entries_checksum)

    @property
    def n_item_ids(self) -> int:
        return items.n_item_ids(self.db)

    @property
    def n_items(self) -> int:
        """The number that occur."""
        return items.n_present(self.db)

    @property
    def is_dated(self) -> bool:
        return row_blocks.is_dated(self.db)

    def size_counts(self) -> Ints:
        return self.state.size_counts()

    @property
    def is_indexed(self) -> bool:
        """Does the cache hold the dataset, or all of it but what has been appended since?"""
        held = self.cache.dataset
        return held is not None and held[0].rewrite_version == self.state.rewrite_version

    def dataset(self, transactions: Ragged | None = None) -> "Dataset":
        """Return all transactions, indexed. A caller that has read them can hand them over."""
        held = self.cache.dataset if self.is_indexed else None
        if held and held[0].data_version == self.state.data_version:
            return held[1]
        from idpi_store.index.dataset import Dataset

        self.cache.dataset, n_items = held, self.n_item_ids
        if held:
            dataset = held[1].inserted(self.transactions(since=held[0]), n_items)
        else:
            dataset = Dataset.build(transactions or self.transactions(), n_items)
        self.cache.dataset = self.state, dataset
        return dataset

    def transactions(self, since: State | None = None) -> Ragged:
        from idpi_store.storage.transactions import load_items

        return load_items(self.db, self.state, since, self.progress)
