"""What the last update changed in the maximal itemsets: finding that, and listing it."""

import json
from collections import defaultdict
from itertools import chain

import numpy as np

from idpi_store.datasets.snapshot import Snapshot
from idpi_store.results.columns import Column, ItemLists, labelled, object_array
from idpi_store.results.table import Results, Row
from idpi_store.storage import analyses, findings
from idpi_store.storage.analyses import Stored
from idpi_store.storage.findings import ChangeRows, ItemsetRows


def differences(before: ItemsetRows, after: ItemsetRows, threshold: float) -> ChangeRows:
    """Compare two lists of maximal itemsets. One that is gone shows its last support and FCV."""
    old, kept = set(before.items), set(after.items)
    new = [at for at, items in enumerate(after.items) if items not in old]
    holders: dict[str, set[int]] = defaultdict(set)
    for at in new:
        for name in json.loads(after.items[at]):
            holders[name].add(at)

    def fate(items: str) -> str:
        supersets = set.intersection(*sorted((holders[n] for n in json.loads(items)), key=len))
        return "absorbed" if supersets else "lost"

    gone = [(fate(items), before, at) for at, items in enumerate(before.items) if items not in kept]
    changes = [("new", after, at) for at in new] + sorted(gone, key=lambda each: each[0] != "lost")
    return ChangeRows(
        [rows.items[at] for _, rows, at in changes],
        [change for change, _, _ in changes],
        [int(rows.support[at]) for _, rows, at in changes],
        [float(rows.fcv[at]) for _, rows, at in changes],
        [threshold] * len(changes),
    )


def _without_changes(measure: str, stored: Stored) -> str:
    """Say why an analysis lists no change."""
    if stored.headers["mfci"].checksum is None:
        return f"No update has yet been compared with the {measure} analysis as it is now saved."
    return f"The last change of the data left the maximal itemsets of {measure} the same."


def changes(snapshot: Snapshot, measure: str | None) -> Results[Row]:
    found, measures, notes = [], [], []
    for name, stored in sorted(analyses.load_analyses(snapshot.db).items()):
        if stored.saved.mfci and measure in (None, name):
            found.append(findings.load_changes(snapshot.db, stored))
            measures += [name] * len(found[-1].items)
            notes += [] if found[-1].items else [_without_changes(name, stored)]
    if not found:
        analysis = f"analysis of {measure}" if measure else "analysis"
        notes.append(f"No {analysis} is saved, so none is compared.")
    rows = ChangeRows._make(list(chain.from_iterable(each[i] for each in found)) for i in range(5))
    columns: dict[str, Column] = {
        "measure": object_array(measures),
        **labelled("items", ItemLists.from_json(rows.items), snapshot.labels),
        "change": object_array(rows.change),
        "support": np.array(rows.support, np.int64),
        "fcv": np.array(rows.fcv, float),
        "threshold": np.array(rows.threshold, float),
    }
    return Results(columns, notes=notes)
