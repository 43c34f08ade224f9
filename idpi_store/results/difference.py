"""The answers of `compare`, in sentences."""

from typing import Any, NamedTuple

from idpi_store.results.display import counted, set_text, shown_names, sides_text
from idpi_store.results.sentences import contrast_text
from idpi_store.results.table import Row


class Comparison(NamedTuple):
    by: str
    where: str
    against: str
    """Empty for all the other transactions."""
    n_transactions: int
    other_n_transactions: int

    @property
    def places(self) -> tuple[str, str]:
        return sides_text(self.where, self.against)

    def summary(self, n_tested: int, n_higher: int, n_lower: int) -> str:
        here, there = self.places
        tested = counted(n_tested, "pair" if self.by == "tie" else "itemset")
        opening = (
            f"Compared {counted(self.n_transactions, 'transaction')} {here} with "
            f"{self.other_n_transactions:,} {there}. Of {tested} tested,"
        )
        more = "more closely tied" if self.by == "tie" else "commoner"
        if n_higher + n_lower == 0:
            return f"{opening} none is {more} on one side than chance explains."
        higher, lower = (f"{count:,}" if count else "none" for count in (n_higher, n_lower))
        verb = "are" if n_higher > 1 else "is"
        return f"{opening} {higher} {verb} {more} {here}, and {lower} {there}."


class Difference(Row):
    """The fields of `compare` as attributes."""

    __slots__ = ("_sides",)

    def __init__(self, sides: Comparison, /, **fields: Any) -> None:
        super().__init__(**fields)
        self._sides = sides

    def __reduce__(self) -> tuple[Any, ...]:
        return Difference, (self._sides,), self.to_dict()

    @property
    def explanation(self) -> str:
        """What differs, in a plain sentence."""
        by, items = self._sides.by, shown_names(vars(self), "items")
        subject = f"{set_text(items)} is"
        if by == "tie":
            subject = f"{set_text(items[:1])} and {set_text(items[1:])} are"
        return f"{subject} {contrast_text(vars(self), by, self._sides.places)}"
