"""Find the items that really go together in transaction data.

>>> with Store() as store:
...     _ = store.add([["tea", "milk"]] * 5 + [["jam"]] * 5)
...     store.check(["tea", "milk"]).productive
True
"""

import importlib
from typing import TYPE_CHECKING, Any

from idpi_store.errors import (
    BudgetError,
    ClusterError,
    IdpiError,
    InputError,
    MemoryLimitError,
    ReadOnlyError,
    StoreBusyError,
    StoreError,
    TimeLimitError,
    UnknownItemError,
    UsageError,
)

if TYPE_CHECKING:
    from idpi_store.results.difference import Difference
    from idpi_store.results.summaries import Info, Matrix, Update
    from idpi_store.results.table import Results, Row
    from idpi_store.results.verdict import Verdict
    from idpi_store.statistics.measures import Measure
    from idpi_store.store import Store

__all__ = [
    "BudgetError",
    "ClusterError",
    "Difference",
    "IdpiError",
    "Info",
    "InputError",
    "Matrix",
    "Measure",
    "MemoryLimitError",
    "ReadOnlyError",
    "Results",
    "Row",
    "Store",
    "StoreBusyError",
    "StoreError",
    "TimeLimitError",
    "UnknownItemError",
    "Update",
    "UsageError",
    "Verdict",
]

# These load NumPy, which `idpi --help` must not wait for.
_LATE = {
    "Difference": "results.difference",
    "Info": "results.summaries",
    "Matrix": "results.summaries",
    "Measure": "statistics.measures",
    "Results": "results.table",
    "Row": "results.table",
    "Store": "store",
    "Update": "results.summaries",
    "Verdict": "results.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LATE[name]}"), name)
