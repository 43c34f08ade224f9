"""Progress reports and time limits."""

import copy
import time
from collections.abc import Callable
from typing import TypeAlias

from idpi_store.errors import TimeLimitError

ProgressCallback: TypeAlias = Callable[[str, int, int | None], None]
"""Takes what is being done, how much of it is done, and how much there is (None if unknown)."""


class Progress:
    """Long work calls `tick` between short pieces, to be shown and to be stopped."""

    def __init__(
        self, callback: ProgressCallback | None = None, time_limit: float | None = None
    ) -> None:
        self._callback = callback
        self.time_limit = time_limit
        self._started = time.monotonic()

    def silenced(self) -> "Progress":
        """Return one with the same deadline, for a part of work that reports as a whole."""
        quiet = copy.copy(self)
        quiet._callback = None
        return quiet

    def tick(self, task: str, done: int, total: int | None = None) -> None:
        """Report progress. Raise TimeLimitError once the time limit has passed."""
        if self._callback is not None:
            self._callback(task, done, total)
        if self.time_limit is not None and time.monotonic() - self._started > self.time_limit:
            raise TimeLimitError(f"The time limit of {self.time_limit:g} s ran out.")
