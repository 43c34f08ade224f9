"""The answer to one check."""

import math
from typing import Any, Protocol

from idpi_store.results.display import (
    counted,
    keys_text,
    number_text,
    odds_text,
    p_text,
    rough_text,
    set_text,
    shown_names,
)
from idpi_store.results.table import Results, Row

ADJUSTED_FIELDS = (
    "adjusted_expected",
    "adjusted_log10_p",
    "adjusted_significant",
    "odds_ratio",
    "odds_ratio_low",
    "odds_ratio_high",
)


class Evidence(Protocol):
    """The data as it was when it was checked."""

    def bipartitions(self, items: list[str]) -> Results[Row]: ...

    @property
    def keys(self) -> tuple[str, ...]:
        """What the adjusted test allowed for."""

    def log10_lower_tails(self, first: list[str], second: list[str]) -> tuple[float, float]:
        """Return Fisher's tail and, for a pair, the adjusted one or else NaN."""


class Verdict(Row):
    """The fields of `check` as attributes, with the reasons behind them."""

    __slots__ = ("_evidence", "notes")

    def __init__(self, evidence: Evidence, /, **fields: Any) -> None:
        super().__init__(**fields)
        self._evidence = evidence
        self.notes: list[str] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain row, since the evidence needs the store's index."""
        return Row, (), self.to_dict()

    @property
    def bipartitions(self) -> Results[Row]:
        """Every bipartition with its test, weakest first, for the data that was checked."""
        return self._evidence.bipartitions(self.items)

    @property
    def explanation(self) -> str:
        """The verdict and its reason, in plain sentences."""
        if self.non_redundant:
            return f"{self._productivity()} It is non-redundant: every subset occurs more often."
        subset = self._shown(self.same_support_as)
        return f"{self._productivity()} It is redundant: {subset} has the same support."

    def _shown(self, names: list[str]) -> str:
        label = dict(zip(self.items, shown_names(vars(self), "items"), strict=True))
        return set_text([label[name] for name in names])

    def _productivity(self) -> str:
        whole, (first, second) = self._shown(self.items), map(self._shown, self.weakest)
        seen, level = counted(self.support, "transaction"), math.log10(self.alpha)
        expected = number_text(self.weakest_expected or 0)
        if self.productive:
            split = "even its weakest split, " if len(self.items) > 2 else ""
            return (
                f"{whole} is productive: it occurs in {seen}, while {split}{first} and {second}"
                f"{',' if split else ''} would meet by chance in "
                f"{'only ' * (self.weakest_expected < self.support)}{expected} "
                f"({_test(self.log10_p, level)}).{self._adjusted(self.adjusted_log10_p, 'Large')}"
            )
        least_p = self.log10_p
        if self.support < (self.weakest_expected or 0):
            log10_fewer, adjusted = self._evidence.log10_lower_tails(*self.weakest)
            least_p = min(least_p, log10_fewer)
            if log10_fewer <= level:
                return (
                    f"{whole} is not productive: {first} and {second} avoid each other. They meet "
                    f"in {seen}, and would meet in {expected} if they were independent "
                    f"(for so few, {_test(log10_fewer, level)}).{self._adjusted(adjusted, 'Small')}"
                )
        if self.support == 0:
            return f"{whole} is not productive: no transaction holds all of it."
        # A corrected level can leave an itemset unproven that chance would hardly give.
        verdict = "chance explains that" if 10**least_p > 0.05 else "chance is not ruled out"
        return (
            f"{whole} is not productive: it occurs in {seen}, and {verdict}, since {first} and "
            f"{second} would meet in {expected} if they were independent "
            f"({_test(self.log10_p, level, passed=False)})."
        )

    def _adjusted(self, log10_p: float | None, baskets: str) -> str:
        """Say what the adjusted test makes of a finding, if it was run."""
        if log10_p is None or math.isnan(log10_p):
            return ""
        level, (cause, fixed) = math.log10(self.alpha), _allowance(self._evidence.keys, baskets)
        holds = self.adjusted_significant if self.productive else log10_p <= level
        odds = f" The odds ratio is {odds_text(vars(self))}." * bool(holds and self.odds_ratio_low)
        expected = self.adjusted_expected
        times = rough_text(expected)
        figures = f"{fixed} they would meet {times} times by chance, and they meet {self.support:,}"
        if holds:
            what = "That" if self.productive else "The avoidance"
            return f" {what} holds after adjusting: {figures} ({_test(log10_p, level)}).{odds}"
        if log10_p > math.log10(0.05):
            if (self.support - expected) * (1 if self.productive else -1) <= 2 * expected**0.5:
                return f" {cause} explain this: {figures}."
            return f" {cause} may explain this: {figures}, within the test's margin of safety."
        return (
            f" It is unproven after adjusting: {figures} ({_test(log10_p, level, passed=False)})."
        )


def _allowance(keys: tuple[str, ...], baskets: str) -> tuple[str, str]:
    """Say what may explain a finding, and what chance is given."""
    others, sizes = [key for key in keys if key != "size"], "with baskets of these sizes"
    if not others:
        return f"{baskets} baskets", sizes
    within = f"within each {keys_text(others)}{f' and {sizes}' * ('size' in keys)}"
    return f"Differences in {keys_text(keys)}", within


def _test(log10_p: float, level: float, *, passed: bool = True) -> str:
    p, alpha = p_text(log10_p), p_text(level)
    return f"p = {p}, {'at most' if passed else 'just above' if p == alpha else 'above'} {alpha}"
