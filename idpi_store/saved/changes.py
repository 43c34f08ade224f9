"""`changes`: what the last update changed in the maximal itemsets."""

from itertools import chain

import numpy as np

from idpi_store.datasets.snapshot import Snapshot
from idpi_store.results.columns import Column, ItemLists, labelled, object_array
from idpi_store.results.table import Results, Row
from idpi_store.storage import analyses, findings
from idpi_store.storage.analyses import Stored
from idpi_store.storage.findings import ChangeRows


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
    by_field = zip(*found, strict=True) if found else [()] * len(ChangeRows._fields)
    rows = ChangeRows._make(list(chain.from_iterable(each)) for each in by_field)
    related, notable = [each or "[]" for each in rows.related], np.array(rows.notable, bool)
    is_old = None in rows.previous_support
    columns: dict[str, Column] = {
        "measure": object_array(measures),
        **labelled("items", ItemLists.from_json(rows.items), snapshot.labels),
        "change": object_array(rows.change),
        "support": np.array(rows.support, np.int64),
        "fcv": np.array(rows.fcv, float),
        "threshold": np.array(rows.threshold, float),
        "previous_support": np.array(rows.previous_support, object if is_old else np.int64),
        "previous_fcv": np.array(rows.previous_fcv, float),
        **labelled("related", ItemLists.from_json(related), snapshot.labels),
        "notable": notable,
    }
    return Results[Row](columns, notes=notes)[np.argsort(~notable, kind="stable")]
