"""One state of the store. Each piece of it is read when it is first needed."""

import json
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from idpi_store.base.arrays import Ints, Ragged, by_falling_support, regrouped
from idpi_store.base.memory import LARGEST_PART, Memory, Size
from idpi_store.base.names import folded, item_name
from idpi_store.base.progress import Progress
from idpi_store.datasets.catalog import Catalog
from idpi_store.storage import items, labels, row_blocks
from idpi_store.storage.database import Database
from idpi_store.storage.state import State, load_state

if TYPE_CHECKING:
    from idpi_store.index.cluster import Cluster
    from idpi_store.index.dataset import Dataset

Value = TypeVar("Value")


@dataclass
class Cache:
    """What outlives one call, each with the version of the store for which it was made."""

    memory: Memory = field(default_factory=Memory)
    cluster: "Cluster | None" = None
    state: tuple[object, State] | None = None
    catalog: tuple[int, Catalog] | None = None
    dataset: "tuple[State, Dataset] | None" = None
    kept: tuple[object, dict[str, tuple[object, Any]]] | None = None
    """What any write to the file outdates, but for our own saving of work."""
    share_read: float = 0
    """What was spent on indexing some items, as a share of what indexing all would cost."""

    def emptied(self) -> "Cache":
        return Cache(self.memory, self.cluster)


def name_on_cluster(path: Path) -> str:
    place = f"{platform.node()} {path}".encode(errors="replace")
    return f"idpi-{sha256(place).hexdigest()[:16]}"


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

    @cached_property
    def size(self) -> Size:
        return Size(self.n, self.state.n_entries, len(self.supports))

    @cached_property
    def footprint(self) -> Size:
        """What must fit if this is to be kept in memory: for a stratum, all the strata."""
        return self.size

    @property
    def is_indexed(self) -> bool:
        """Does the cache hold the dataset, or all of it but what has been appended since?"""
        held = self.cache.dataset
        if held is None or held[0].rewrite_version != self.state.rewrite_version:
            return False
        is_current = held[0].data_version == self.state.data_version
        return is_current or (self.cache.cluster is None and self.cache.memory.holds(self.size))

    def dataset(self) -> "Dataset":
        """Return all transactions, indexed: on the cluster, in memory, or else in a file."""
        held, memory = self.cache.dataset if self.is_indexed else None, self.cache.memory
        if held and held[0].data_version == self.state.data_version:
            return held[1]
        from idpi_store.index.dataset import Dataset
        from idpi_store.index.part import Part
        from idpi_store.index.spill import Spilled
        from idpi_store.storage.history import load_items

        self.cache.dataset, self.cache.share_read = held, 0
        if held:
            appended = load_items(self.db, self.state, held[0], self.progress)
            dataset = held[1].inserted(appended, self.n_item_ids)
        elif (cluster := self.cache.cluster) and self.state.n_entries:
            from idpi_store.index.cluster import Remote

            shares = cluster.place(self.pieces(), self.supports, self._name(), self.progress)
            dataset = Remote(cluster.client(), shares, self.n, self.supports, memory.require)
        elif not memory.holds(self.footprint):
            pieces = regrouped(self.pieces(), memory.part_entries(self.size))
            dataset = Spilled(pieces, self.n, self.supports, memory.require)
        elif self.size.is_faster_in_parts:
            order, pieces = (
                by_falling_support(self.supports),
                regrouped(self.pieces(), LARGEST_PART),
            )
            parts = [Part(piece, order, self.n_item_ids) for piece in pieces]
            dataset = Dataset(parts, self.n, self.supports)
        else:
            dataset = Dataset.build(self.transactions(), self.n_item_ids)
        self.cache.dataset = self.state, dataset
        return dataset

    def _name(self) -> tuple[str, str] | None:
        """Return what tells this store, and this content of it, from any other."""
        if self.db.path is None or not self.is_whole:
            return None
        content = f"{self.state} {row_blocks.all_checksums(self.db)}".encode()
        return name_on_cluster(self.db.path), sha256(content).hexdigest()

    def pieces(self) -> Iterator[Ragged]:
        """Yield the transactions in order, a few at a time."""
        from idpi_store.storage.history import stream_items

        return stream_items(self.db, self.state, None, self.progress)

    def transactions(self) -> Ragged:
        from idpi_store.storage.history import load_items

        self.cache.memory.require(self.size)
        return load_items(self.db, self.state, None, self.progress)
