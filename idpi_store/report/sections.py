"""The tables that a report opens on: groups, pairs, changes and a comparison, each in words."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from idpi_store.arguments import Selection
from idpi_store.base.arrays import Ints, matrix_lists
from idpi_store.base.spelling import command
from idpi_store.datasets.adjusting import adjustment
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.index.known_pairs import MOST_KNOWN_PAIRS
from idpi_store.mining.groups.group_search import MOST_PAIRS as MOST_TIES
from idpi_store.mining.mfci.problem import Problem
from idpi_store.queries.compare import compare
from idpi_store.queries.discovery import apart
from idpi_store.queries.scope import Scope
from idpi_store.report.packing import Items, Table, marked, table
from idpi_store.results.columns import Column, object_array
from idpi_store.results.display import rough_text, share_text, sides_text, tie_text
from idpi_store.results.sentences import change_text, contrast_text, meeting_text, wobble_text
from idpi_store.results.spreadsheets import harmless
from idpi_store.results.table import R, Results, Row
from idpi_store.saved.changes import changes
from idpi_store.saved.counts import PairSupports
from idpi_store.statistics.corrections import ALPHA, layered_log_alphas
from idpi_store.statistics.measures import LIKELIHOOD_RATIO
from idpi_store.storage.analyses import load_analyses

MOST_ROWS = 10_000
"""Of groups, of pairs that avoid each other, of differences, and of each kind of change."""
MOST_PAIRS = 100_000
MOST_DRAWN = 8
"""The members of a group that its graph shows."""


def first_rows(found: Results[R], lister: str) -> tuple[Results[R], list[str]]:
    """Return as many rows as a page holds, and what to say if there are more."""
    cut = (
        f"The page holds the first {MOST_ROWS:,} of the {len(found):,} rows that "
        f"{command(lister)} lists."
    )
    return found[:MOST_ROWS], [cut] * (len(found) > MOST_ROWS)


def _meetings(
    items: Items, found: Results[Any], fields: Sequence[str], expected: str, cuts: Sequence[str]
) -> Table:
    """Return itemsets, with how often each is complete and how often chance would have it."""
    seen, chance = found["support"], found[expected]
    texts = {
        "says": map(meeting_text, seen, chance),
        "first": map("{:,} seen".format, seen),
        "second": (f"{rough_text(value)} expected" for value in chance),
    }
    columns = {field: found.columns[field] for field in fields}
    return table(items, columns, texts, found.notes, cuts) | {"bars": ["support", expected]}


def groups_table(items: Items, groups: Results[Row], cuts: Sequence[str]) -> Table:
    fields = "items", "related", "support", "expected_support", "lift"
    found = _meetings(items, groups, fields, "expected_support", cuts)
    return found | {"most_drawn": MOST_DRAWN}


def apart_table(items: Items, snapshot: Snapshot, scope: Scope) -> Table:
    found, cuts = first_rows(apart(snapshot, scope, ALPHA), "apart")
    expected = "adjusted_expected" if found.details["adjust"] else "expected_support"
    return _meetings(items, found, ["items", "support", expected], expected, cuts)


def pairs_table(items: Items, snapshot: Snapshot, scope: Scope, groups: Results[Row]) -> Table:
    """Return the pairs from which groups are made, the clearest first."""
    catalog, dataset, usable = snapshot.catalog, snapshot.dataset(), snapshot.supports > 0
    usable[left_out := snapshot.known.matching_any(scope.without)] = False
    log_alpha = layered_log_alphas(ALPHA, len(catalog.names), 2)[2]
    problem = Problem(
        dataset, LIKELIHOOD_RATIO, 1, usable, None, MOST_KNOWN_PAIRS, snapshot.progress
    )
    pairs = PairSupports.of(snapshot).search(problem, -log_alpha / math.log(10), MOST_TIES).counts
    test = adjustment(snapshot, dataset, scope.keys, left_out)
    at, log_p, adjusted = test.holding(pairs, log_alpha)
    item, partner, support = pairs.where(at)
    plain = dataset.supports[item] * dataset.supports[partner] / max(dataset.n, 1)
    expected = adjusted.expected if test.models else plain
    codes = np.sort(catalog.codes[np.stack([item, partner], axis=1)], axis=1)
    order = np.lexsort((codes[:, 1], codes[:, 0], np.fmax(log_p, adjusted.log_p)))
    kept = order[_most_needed(codes[order], _drawn_in(snapshot, groups))]
    columns: dict[str, Column] = {
        "items": catalog.lists(matrix_lists(codes[kept])),
        "support": support[kept],
        "expected_support": expected[kept],
        "lift": support[kept] / expected[kept],
    }
    cut = (
        f"Of {len(at):,} pairs the page holds {len(kept):,}: the clearest for each item. "
        f"{command('rules', max_size=2)} lists the others too."
    )
    cuts = [cut] * (len(kept) < len(at))
    return _meetings(items, Results(columns), list(columns), "expected_support", cuts)


def _drawn_in(snapshot: Snapshot, groups: Results[Row]) -> Ints:
    """Return, by item code, the group in whose graph the item is, or -1."""
    place, code_of = np.full(len(snapshot.catalog.names), -1), snapshot.catalog.code_of
    for at, (core, related) in enumerate(zip(groups["items"], groups["related"], strict=True)):
        place[[code_of[name] for name in (core + related)[:MOST_DRAWN]]] = at
    return place


def _most_needed(pairs: Ints, group_of: Ints) -> Ints:
    """Return the positions of the pairs that graphs draw, and of each item's first ones."""
    ends = pairs.ravel()
    by_item, ranks = np.argsort(ends, kind="stable"), np.empty(len(ends), int)
    ranks[by_item] = np.arange(len(ends)) - np.searchsorted(ends[by_item], ends[by_item])
    first, second = group_of[pairs.T]
    rank = np.where((first == second) & (first >= 0), -1, ranks.reshape(-1, 2).min(axis=1))
    return np.sort(np.argsort(rank, kind="stable")[:MOST_PAIRS])


def comparison_table(
    items: Items, whole: Snapshot, chosen: tuple[Selection, Selection], scope: Scope, by: str
) -> Table:
    scope = scope if by == "tie" else scope._replace(keys=None)
    found, cuts = first_rows(compare(whole, *chosen, scope, by, ALPHA), "compare")
    text = share_text if by == "share" else lambda tie: f"tie {tie_text(tie)}"
    here, there = sides = sides_text(found.details["where"], found.details["against"])
    said = (contrast_text(row, by, sides) for row in found.records())
    texts = {
        "says": (each[0].upper() + each[1:] for each in said),
        "first": (f"{text(value)} {here}" for value in found[by]),
        "second": (f"{text(value)} {there}" for value in found[f"other_{by}"]),
    }
    figures = {
        harmless(f"{field} {side}"): found.columns[prefix + field]
        for field in ("support", by)
        for prefix, side in zip(("", "other_"), sides, strict=True)
    }
    higher = object_array([harmless(sides[each != "where"]) for each in found["higher_in"]])
    columns = {"items": found.columns["items"], "higher": higher, **figures}
    lead, *notes = found.notes
    return table(items, columns, texts, notes, cuts) | {"bars": list(figures)[2:], "lead": lead}


def change_tables(
    items: Items, snapshot: Snapshot, measure: str, left_out: list[str]
) -> dict[str, Table]:
    """Return the last update's notable changes, and the others."""
    stored = load_analyses(snapshot.db).get(measure)
    if not (stored and stored.saved.mfci and stored.headers["mfci"].checksum is not None):
        lead = "No update has yet been compared with the saved analysis."
        return {"news": table(items, {"items": object_array([])}, {}, (), ()) | {"lead": lead}}
    found = changes(snapshot, measure)
    found = found[np.array(list(map(set(left_out).isdisjoint, found["items"])), bool)]
    notable = np.array(found["notable"], bool)
    kinds = Counter(found[~notable]["change"])
    news = [f"The last update was on {stored.updated_at[:10]}."]
    news += ["It brought no notable change."] * (not notable.any())
    news += [wobble_text(kinds.total(), "other " * bool(notable.any()))] * bool(kinds)
    leads = " ".join(news), ", ".join(f"{n:,} {kind}" for kind, n in kinds.items())
    tables = {}
    for name, rows, lead in zip(("news", "wobble"), (notable, ~notable), leads, strict=True):
        shown, cuts = first_rows(found[rows], "changes")
        fields = "items", "change", "previous_support", "support", "previous_fcv", "fcv", "related"
        columns = {field: shown.columns[field] for field in fields}
        marks = {"labels": "items", "related_labels": "related"}
        shown.columns |= {label: marked(items, columns[field]) for label, field in marks.items()}
        texts = {"says": map(change_text, shown.records())}
        tables[name] = table(items, columns, texts, (), cuts) | {"lead": lead}
    return tables
