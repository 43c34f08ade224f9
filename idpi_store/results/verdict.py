"""The answer to one check."""

import math
from collections.abc import Callable
from typing import Any

from idpi_store.results.display import counted, number_text, p_text, set_text, shown_names
from idpi_store.results.table import Results, Row


class Verdict(Row):
    """The fields of `check` as attributes, with the reasons behind them."""

    __slots__ = ("_list_bipartitions", "notes")

    def __init__(
        self, list_bipartitions: Callable[[list[str]], Results[Row]], /, **fields: Any
    ) -> None:
        super().__init__(**fields)
        self._list_bipartitions = list_bipartitions
        self.notes: list[str] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain row, since the bipartitions need the store's index."""
        return Row, (), self.to_dict()

    @property
    def bipartitions(self) -> Results[Row]:
        """Every bipartition with its test, weakest first, for the data that was checked."""
        return self._list_bipartitions(self.items)

    @property
    def explanation(self) -> str:
        """The verdict and its reason, in plain sentences."""
        label = dict(zip(self.items, shown_names(vars(self), "items"), strict=True))

        def shown(names: list[str]) -> str:
            return set_text([label[name] for name in names])

        if self.support == 0:
            text = f"{shown(self.items)} is not productive: no transaction holds all of it."
        else:
            first, second = map(shown, self.weakest)
            seen = f"it occurs in {counted(self.support, 'transaction')}"
            expected = number_text(self.weakest_expected)
            test = f"p = {p_text(self.log10_p)}"
            level = p_text(math.log10(self.alpha))
            if self.productive:
                split = "even its weakest split, " if len(self.items) > 2 else ""
                text = (
                    f"{shown(self.items)} is productive: {seen}, while {split}{first} and {second}"
                    f"{',' if split else ''} would meet by chance in only {expected}"
                    f" ({test}, at most {level})."
                )
            else:
                text = (
                    f"{shown(self.items)} is not productive: {seen}, and chance explains that,"
                    f" since {first} and {second} would meet in {expected} if they were"
                    f" independent ({test}, above {level})."
                )
        if self.non_redundant:
            return f"{text} It is non-redundant: every subset occurs more often."
        return f"{text} It is redundant: {shown(self.same_support_as)} has the same support."
