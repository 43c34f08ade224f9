"""Settles what a `mine` or `pairs` call asks for, given what is saved."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from idpi_store.errors import UsageError
from idpi_store.operations import options
from idpi_store.operations.options import as_list
from idpi_store.operations.session import Snapshot
from idpi_store.results.display import set_text, settings_text
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, MEASURES, Measure
from idpi_store.storage import analyses
from idpi_store.storage.analyses import Analysis, Settings

AUTO = "auto"


@dataclass(frozen=True)
class Request:
    measure: Measure
    settings: Settings
    max_itemsets: int | None
    """The budget, where the call or the saved analysis names one."""
    saved: Analysis | None
    """The measure's analysis, whatever its settings."""

    @property
    def storable(self) -> bool:
        return MEASURES.get(self.measure.name) is self.measure

    @property
    def reusable(self) -> Analysis | None:
        """The saved analysis, if it was computed under these settings."""
        return self.saved if self.saved and self.saved.settings.matches(self.settings) else None

    @property
    def is_first(self) -> bool:
        """Has no `mine` yet saved what it was asked, though one could?"""
        return self.storable and (self.saved is None or self.saved.asked is None)

    @property
    def budget(self) -> int:
        return options.budget(self.max_itemsets)

    def threshold(self, value: object) -> float | str:
        """Check a threshold. None and "auto" both ask for the automatic one."""
        if value is not None and str(value).lower() != AUTO:
            return options.threshold_of(value, self.measure)
        if self.measure is not LIKELIHOOD_RATIO:
            raise UsageError(
                f"The measure {self.measure.name} needs --threshold. "
                f"`idpi estimate STORE --measure {self.measure.name}` shows what each one costs."
            )
        return AUTO

    def required(self, snapshot: Snapshot, with_items: object) -> tuple[str, ...]:
        """Look up the items of `--with`."""
        names = () if with_items is None else snapshot.catalog.resolve_all(with_items)
        if clash := sorted(set(names) & set(self.settings.without)):
            raise UsageError(
                f"{set_text(clash)} cannot be both required and left out by --without."
            )
        return names

    def describe(self, threshold: float) -> str:
        """State the settings in force."""
        others = ", ".join(settings_text(*self.settings))
        return f"Settings: {self.measure.name} at threshold {threshold:.12g}, {others}."

    def details(self, threshold: float) -> dict[str, Any]:
        return {"measure": self.measure.name, "threshold": threshold, **self.settings._asdict()}


def settle(
    snapshot: Snapshot,
    measure: str | Measure | None,
    *,
    min_support: object,
    max_size: object,
    without: Iterable[object] | None,
    max_itemsets: object,
    for_pairs: bool = False,
) -> Request:
    """Check the options, and take those left out from the saved analysis.

    What only `pairs` has saved sets nothing for the first `mine`.
    """
    chosen = options.measure_of(measure)
    saved = None
    if MEASURES.get(chosen.name) is chosen:
        saved = analyses.load_analyses(snapshot.db).get(chosen.name)
    settings = Settings(chosen.min_support, None, ())
    if saved and (for_pairs or saved.complete_down_to is not None):
        settings = saved.settings
    if min_support is not None:
        settings = settings._replace(min_support=options.support_of(min_support))
    if max_size is not None:
        size = None if max_size == 0 else options.whole_number("--max-size", max_size, 2, 10**6)
        settings = settings._replace(max_size=size)
    if without is not None:
        # An item that is saved as left out may since have ceased to occur.
        typed = as_list(without)
        gone = {name for name in settings.without if name in typed}
        others = snapshot.catalog.resolve_all(
            name for name in typed if name not in gone and name != ""
        )
        settings = settings._replace(without=tuple(sorted({*gone, *others})))
    budget = (
        (saved and saved.max_itemsets) if max_itemsets is None else options.budget(max_itemsets)
    )
    return Request(chosen, settings, budget, saved)
