"""All that a report holds, gathered from one snapshot."""

from collections.abc import Callable
from typing import Any, NamedTuple

from idpi_store.arguments import Selection
from idpi_store.datasets.selection import Subset
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.errors import BudgetError, UsageError
from idpi_store.queries.scope import Scope
from idpi_store.report import sections
from idpi_store.report.noun import checked_noun, renamed, renamer
from idpi_store.report.packing import Items, Table
from idpi_store.report.thresholds import itemsets_table, tree_of
from idpi_store.report.trends import date_range, trends
from idpi_store.results.display import counted, keys_text, names_text, plural, printable
from idpi_store.saved.drafts import Draft
from idpi_store.saved.groups import groups
from idpi_store.statistics.corrections import ALPHA
from idpi_store.storage.state import now


class Request(NamedTuple):
    where: Selection
    against: Selection
    scope: Scope
    measure: str | None
    threshold: float | None
    noun: str


def gather(snapshot: Snapshot, request: Request) -> tuple[dict[str, Any], Draft | None]:
    """Return the contents, and what to save of the tree's search."""
    where, against, scope, measure, threshold, noun = request
    values = [each.value for each in (*where.where, *against.where)]
    rename = renamer(checked_noun(noun), [*values, *map(str, scope.without)])
    items, tables = Items(snapshot), dict[str, Table]()
    left_out = snapshot.known.names[
        snapshot.known.codes[snapshot.known.matching_any(scope.without)]
    ]

    def optional(name: str, build: Callable[..., Any], *given: object) -> None:
        """A part that this data does not allow says why, and leaves the others standing."""
        try:
            tables[name] = build(*given)
        except (BudgetError, UsageError) as error:
            if against.where and name.startswith("by_"):
                raise
            tables[name] = {"cuts": [f"This part of the report could not be worked out. {error}"]}

    for by in ("tie", "share") if where.where else ():
        sides = snapshot.whole, (where, against), scope, by
        optional(f"by_{by}", sections.comparison_table, items, *sides)
    tree, draft = tree_of(snapshot, measure, threshold, scope)
    found, cuts = sections.first_rows(
        groups(snapshot, [], scope.without, ALPHA, scope.keys)[0], "groups"
    )
    tables["groups"] = sections.groups_table(items, found, cuts)
    optional("pairs", sections.pairs_table, items, snapshot, scope, found)
    optional("apart", sections.apart_table, items, snapshot, scope)
    optional("trends", trends, snapshot, found)
    tables["itemsets"] = itemsets_table(items, snapshot, tree, scope)
    if snapshot.is_whole:
        tables |= sections.change_tables(items, snapshot, tree.analysis.measure, left_out.tolist())
    contents = {
        "store": snapshot.db.path.name if snapshot.db.path else "a store in memory",
        "noun": noun,
        "nouns": plural(noun),
        "n_transactions": snapshot.n,
        "n_items": snapshot.n_items,
        "facts": _facts(snapshot, scope),
        "allowance": keys_text(("size",) if scope.keys is None else scope.keys),
        "is_comparison": bool(against.where),
        "left_out": [items.number[name] for name in left_out if name in items.number],
        "tables": tables,
        "items": items.columns(),
    }
    return renamed(contents, rename), draft


def _facts(snapshot: Snapshot, scope: Scope) -> list[str]:
    """Say which data the page is about."""
    size = f"{counted(snapshot.n, 'basket')} of {counted(snapshot.n_items, 'item')}"
    facts = [f"{size}{date_range(snapshot)}."]
    if isinstance(snapshot, Subset):
        facts.append(snapshot.summary)
        if level := snapshot.content.level.name:
            facts.append(f"Each {printable(level)} counts as one item.")
    if scope.without:
        facts.append(f"Left out: {names_text(list(map(str, scope.without)))}.")
    return [*facts, f"Made on {now()[:10]}."]
