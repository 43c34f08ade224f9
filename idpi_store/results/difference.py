"""The answers of `compare`, in sentences."""

from typing import Any, NamedTuple

from idpi_store.results.display import (
    counted,
    rough_text,
    set_text,
    share_text,
    shown_names,
    sides_text,
)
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
        fields, step = vars(self), 1 if self.higher_in == "where" else -1
        items, (high, low) = shown_names(fields, "items"), self._sides.places[::step]

        def figures(field: str) -> tuple[Any, ...]:
            return (fields[field], fields[f"other_{field}"])[::step]

        if self._sides.by == "share":
            more, less = map(share_text, figures("share"))
            return f"{set_text(items)} is in {more} of transactions {high}, and in {less} {low}."
        more, less = (
            f"{counted(support, 'transaction')} ({rough_text(expected)} by chance)"
            for support, expected in zip(
                figures("support"), figures("adjusted_expected"), strict=True
            )
        )
        return (
            f"{set_text(items[:1])} and {set_text(items[1:])} are more closely tied {high} than "
            f"{low}. They meet in {more} {high}, and in {less} {low}."
        )
