"""What came or went in an update, as a dataset."""

from idpi_store.base.arrays import join_lists, regrouped
from idpi_store.base.memory import Size
from idpi_store.base.spool import Spooled, pieces_of, supports_of
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.dataset import Dataset
from idpi_store.index.known_pairs import batch_order
from idpi_store.index.spill import Spilled


def batch_dataset(snapshot: Snapshot, parts: list[Spooled]) -> Dataset:
    """Return one part if that fits beside `snapshot`, the state afterwards, and else small ones."""
    memory, (n_after, entries_after, n_items) = snapshot.cache.memory, snapshot.size
    n, n_entries = sum(part.n_lists for part in parts), sum(part.n_entries for part in parts)
    most = memory.part_entries(Size(n, n_entries, n_items), share=8)
    # Both what came and what went may be this large.
    if n_entries <= most or memory.holds(
        Size(n_after + 2 * n, entries_after + 2 * n_entries, n_items)
    ):
        lists = join_lists(list(pieces_of(parts)))
        return Dataset.build(lists, n_items, batch_order(snapshot.supports))
    pieces = regrouped(pieces_of(parts), most)
    return Spilled(pieces, n, supports_of(parts, n_items), memory.require)
