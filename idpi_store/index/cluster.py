"""A dataset whose parts live on the workers of a Dask scheduler, which only count."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np

from idpi_store.base import threads
from idpi_store.base.arrays import Ints, Ragged, by_falling_support, regrouped
from idpi_store.base.memory import LARGEST_PART, Size
from idpi_store.base.progress import Progress
from idpi_store.errors import ClusterError, LostWorkerError
from idpi_store.index.dataset import Dataset
from idpi_store.index.pair_sums import Total
from idpi_store.index.part import Part

try:
    import distributed
except ImportError as error:
    raise ClusterError(
        'A cluster needs Dask: install idpi_store with its extra "cluster".'
    ) from error

WAIT = 10.0
"""Seconds to wait for the scheduler, and for a first worker."""

Shares: TypeAlias = dict[str, list[Any]]
"""For the address of each worker, the futures of its parts."""

_TURN = threading.Lock()
"""A part builds its covers as it counts, so the questions of several clients take turns."""


@contextlib.contextmanager
def _on_worker() -> Iterator[None]:
    with _TURN, threads.at_most(distributed.get_worker().state.nthreads):
        yield


def _build(make: Callable[[], Part]) -> Part:
    with _on_worker():
        return make()


def _add_up(
    add: Callable[[Part, Total, Progress], object], zero: Callable[[], Total], *parts: Part
) -> Any:
    with _on_worker():
        total = zero()
        for part in parts:
            add(part, total, Progress())
    if isinstance(total, np.ndarray):
        # Most counts are small, and the driver has to receive every worker's.
        return total.astype(np.min_scalar_type(total.max(initial=0)), copy=False)
    return total


@contextlib.contextmanager
def _explained(client: Any) -> Iterator[None]:
    address = client.scheduler.address if client.scheduler else "the cluster"
    try:
        with client.as_current():
            yield
    except (CancelledError, distributed.KilledWorker, OSError, KeyError) as error:
        raise LostWorkerError(f"Lost touch with the workers of {address}. Ask again.") from error
    except distributed.client.ClosedClientError:
        raise ClusterError(f"The client of {address} is closed, so nothing can count.") from None
    except ImportError as error:
        raise ClusterError(
            f"The workers of {address} need idpi_store installed: {error}"
        ) from error


def _finish(client: Any, shares: Shares, task: str, progress: Progress) -> None:
    """Wait for each worker's futures. They are cancelled when the caller lets go of them."""
    futures = [future for share in shares.values() for future in share]
    while not all(future.done() for future in futures):
        progress.tick(task, sum(future.done() for future in futures), len(futures))
        try:
            distributed.wait(futures, timeout=0.2)
        except TimeoutError:
            # A task waits for ever for a worker that has retired.
            if not shares.keys() <= client.nthreads().keys():
                raise CancelledError from None
    for future in futures:
        if future.status != "finished":
            future.result()


class Remote(Dataset):
    def __init__(
        self,
        client: Any,
        shares: Shares,
        n: int,
        supports: Ints,
        require: Callable[[Size], None],
    ) -> None:
        super().__init__([], n, supports, require)
        self._client, self._shares = client, shares

    def add_up(
        self,
        add: Callable[[Part, Total, Progress], object],
        zero: Callable[[], Total],
        progress: Progress | None = None,
    ) -> Total:
        with _explained(client := self._client):
            tasks = {
                worker: [client.submit(_add_up, add, zero, *parts, workers=[worker], pure=False)]
                for worker, parts in self._shares.items()
            }
            _finish(client, tasks, "Counting on the cluster", progress or Progress())
            total = zero()
            for (own,) in client.gather(list(tasks.values()), direct=True):
                total += own
        return total

    def merged(self) -> Part:
        return Part(self.transactions(), self.order, self.n_items)


class Cluster:
    """The way to a scheduler: its address, or a client that stays its owner's to close."""

    def __init__(self, given: Any) -> None:
        self._given, self._own = given, None

    def client(self) -> Any:
        if not isinstance(self._given, str):
            if getattr(self._given, "status", None) != "running":
                raise ClusterError(
                    "The cluster must be an address, or a Dask Client that is running."
                )
            return self._given
        if self._own is None or self._own.status != "running":
            self.close()
            try:
                self._own = distributed.Client(self._given, timeout=WAIT, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ClusterError(f"No Dask scheduler answers at {self._given}: {error}") from None
        return self._own

    def close(self) -> None:
        if self._own is not None:
            self._own, own = None, self._own
            own.close(timeout=WAIT)

    def forget(self, store: str) -> None:
        """Let go of the parts that were left for later processes."""
        with _explained(client := self.client()):
            client.unpublish_dataset(store)

    def place(
        self,
        pieces: Iterable[Ragged],
        supports: Ints,
        name: tuple[str, str] | None,
        progress: Progress,
    ) -> Shares:
        """Return each worker's parts of the transactions, which are read only if they must be sent.

        With a `name`, of a store and of its content, they stay for later processes, in place of the
        store's earlier content.
        """
        client = self.client()
        try:
            client.wait_for_workers(1, timeout=WAIT)
        except TimeoutError:
            raise ClusterError(
                f"The scheduler at {client.scheduler.address} has no workers."
            ) from None
        with _explained(client):
            workers = sorted(client.nthreads())
            if name is None:
                return _sent(client, workers, pieces, supports, progress)
            wanted = [name[1], workers]
            held, shares = client.get_dataset(name[0], default=((), {}))
            parts = [part for share in shares.values() for part in share]
            if list(held) != wanted or not all(client.who_has(parts).values()):
                del shares, parts
                client.unpublish_dataset(name[0])
                shares = _sent(client, workers, pieces, supports, progress)
                client.publish_dataset((wanted, shares), name=name[0], override=True)
            return shares  # type: ignore[no-any-return]


def _sent(
    client: Any, workers: list[str], pieces: Iterable[Ragged], supports: Ints, progress: Progress
) -> Shares:
    """Deal equal parts out to the workers, which index them."""
    n_entries, shares = int(supports.sum()), {worker: list[Any]() for worker in workers}
    n_parts = len(workers) * (n_entries // (LARGEST_PART * len(workers)) + 1)
    order = by_falling_support(supports)
    for worker, piece in zip(cycle(workers), regrouped(pieces, n_entries // n_parts + 1)):
        (sent,) = client.scatter(
            [partial(Part, piece, order, len(supports))], [worker], direct=True, hash=False
        )
        shares[worker].append(client.submit(_build, sent, workers=[worker], pure=False))
    _finish(client, shares, "Indexing on the cluster", progress)
    return {worker: share for worker, share in shares.items() if share}
