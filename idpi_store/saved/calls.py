"""What a call of `mine` or `pairs` asks for: its own options or, with none, what is saved."""

from typing import Any, Final, NamedTuple

from idpi_store import arguments
from idpi_store.base.spelling import command, option
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import UsageError
from idpi_store.mining.mfci.ladder import round_up
from idpi_store.results.display import settings_text
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, MEASURES, Measure
from idpi_store.storage import analyses, items
from idpi_store.storage.analyses import Analysis, Settings, Stored, Target

AUTO: Final = "auto"
AUTO_BUDGET = 100_000
"""The itemsets that an automatic threshold may spend: enough to explore, and done in seconds."""


class Options(NamedTuple):
    """The options that decide a result, as the caller gave them."""

    threshold: object = None
    min_support: object = None
    max_size: object = None
    without: list[object] | None = None
    max_itemsets: object = None


class Call(NamedTuple):
    measure: Measure
    settings: Settings
    target: Target
    stored: Stored
    """The measure's saved analyses, whatever their settings."""
    storable: bool
    shown: Analysis | None = None
    """For a call without options, the saved analysis that it shows."""

    @property
    def own_tree(self) -> Analysis | None:
        """The saved tree, if it was grown under these settings."""
        tree = self.stored.saved.tree
        return tree if tree and tree.settings.same_itemsets(self.settings) else None

    @property
    def own_pairs(self) -> Analysis | None:
        pairs = self.stored.saved.pairs
        return pairs if pairs and pairs.settings.same_pairs(self.settings) else None

    def reached(self, threshold: float) -> Analysis:
        return Analysis(self.measure.name, self.settings, self.target, threshold)

    def describe(self, threshold: float) -> str:
        """State the settings in force."""
        others = ", ".join(settings_text(*self.settings[:3]))
        return f"Settings: {self.measure.name} at threshold {threshold:.12g}, {others}."

    def details(self, threshold: float) -> dict[str, Any]:
        settings = dict(zip(Settings._fields[:3], self.settings[:3], strict=True))
        return {"measure": self.measure.name, "threshold": threshold, **settings}


def goal_for(target: Target, n_items: int) -> float:
    """Return the lowest threshold that `target` allows."""
    return round_up(chance_level(n_items)) if target == AUTO else target


def budget_for(target: Target, settings: Settings) -> int:
    budget = arguments.budget(settings.max_itemsets)
    return min(budget, AUTO_BUDGET) if target == AUTO else budget


def settle(snapshot: Snapshot, measure: Measure, options: Options, kind: str) -> Call:
    """Check the options. A call with none shows the saved analysis of that `kind`, if any."""
    stored = Stored()
    if storable := MEASURES.get(measure.name) is measure and snapshot.is_whole:
        stored = analyses.load_analyses(snapshot.db).get(measure.name, stored)
    saved = getattr(stored.saved, kind)
    # An automatic threshold for pairs is none of the user's own.
    if options == Options() and saved and (kind == "mfci" or isinstance(saved.target, float)):
        return Call(measure, saved.settings, saved.target, stored, storable, saved)
    threshold, min_support, max_size, without, budget = options
    settings = Settings(
        measure.min_support if min_support is None else arguments.support_of(min_support),
        arguments.size_limit(max_size, 2),
        _left_out(snapshot, [name for name in without or () if name != ""]),
        None if budget is None else arguments.budget(budget),
    )
    if threshold is not None and str(threshold).lower() != AUTO:
        return Call(measure, settings, arguments.threshold_of(threshold, measure), stored, storable)
    if measure is not LIKELIHOOD_RATIO:
        raise UsageError(
            f"The measure {measure.name} needs {option('threshold')}. "
            f"{command('estimate', measure=measure.name)} shows what each one costs."
        )
    return Call(measure, settings, AUTO, stored, storable)


def _left_out(snapshot: Snapshot, values: list[object]) -> tuple[str, ...]:
    """Look up items and prefixes. An item that has ceased to occur is no error, so cron goes on."""
    names = set()
    for value in values:
        name = snapshot.known.find(value) or snapshot.spelled(value)
        if (
            snapshot.known is not snapshot.whole.catalog
            or items.find_ids(snapshot.db, [name])[0] < 0
        ):
            snapshot.known.matching(value)
        names.add(name)
    return tuple(sorted(names))


def raised_notes(analysis: Analysis | None, what: str = "threshold") -> list[str]:
    """Say so if the budget holds an analysis above its target."""
    target = analysis and analysis.target
    if not (analysis and isinstance(target, float) and analysis.threshold > target):
        return []
    return [
        f"The {what} {target:.12g} that was asked for exceeds the itemset budget on this "
        f"data, so it is raised to {analysis.threshold:.12g} until it fits again."
    ]


def all_raised_notes(stored: Stored) -> list[str]:
    pairs, tree, mfci = stored.saved
    named = (mfci, "threshold"), (tree, "low threshold"), (pairs, "pair threshold")
    return [note for analysis, what in named for note in raised_notes(analysis, what)]
