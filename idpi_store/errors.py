"""Every error that is raised on purpose, with the exit status it has on the command line."""

from collections.abc import Sequence


class IdpiError(Exception):
    """The base of all errors that this package raises on purpose."""

    exit_status = 1


class InputError(IdpiError):
    """A file or data frame cannot be read as transactions, or conflicts with the store."""


class UnknownItemError(IdpiError):
    """A query names an item that the store does not hold, or names it ambiguously."""


class StoreError(IdpiError):
    """The store is missing, foreign, damaged or cannot do what was asked."""


class UsageError(IdpiError):
    """An option or argument has a value that makes no sense."""

    exit_status = 2


class BudgetError(IdpiError):
    """A search ran out of its itemset budget or its time before the requested result."""

    exit_status = 3
    items: Sequence[str] = ()
    """For `mine`, the items responsible."""
    max_size: int | None = None
    """For `mine`, `top` and `rules`, a size limit under which the search fits."""


class TimeLimitError(BudgetError):
    """A search ran out of time."""


class MemoryLimitError(BudgetError):
    """Work that cannot be done part by part needs more than the limit of memory."""


class StoreBusyError(StoreError):
    """Another process held the write lock for longer than this one would wait."""

    exit_status = 75


class ReadOnlyError(StoreError):
    """The store or its folder cannot be written."""


class ClusterError(IdpiError):
    """A Dask scheduler cannot be reached, or its workers cannot count."""


class LostWorkerError(ClusterError):
    """Some parts went with their worker. The question is put again, and they are sent again."""
