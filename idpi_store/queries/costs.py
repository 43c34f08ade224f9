"""`estimate`: what each threshold would cost."""

from dataclasses import asdict

import numpy as np

from idpi_store import arguments
from idpi_store.datasets.snapshot import Snapshot
from idpi_store.mining.mfci import estimate as estimation
from idpi_store.mining.mfci.bounds import SEARCHES, Bounds
from idpi_store.mining.mfci.problem import Work
from idpi_store.results.table import Results, Row
from idpi_store.statistics.corrections import chance_level
from idpi_store.statistics.measures import LIKELIHOOD_RATIO, Measure


def estimate(
    snapshot: Snapshot, measure: Measure, thresholds: list[object], search: str
) -> Results[Row]:
    """Return the candidate pairs and the rough cost of each threshold, from item supports alone."""
    supports = snapshot.supports
    search = arguments.choice("search", search, SEARCHES)
    bounds = Bounds(measure, supports[supports > 0], snapshot.n)
    n_items = int(bounds.sizes.sum())
    values = np.array([arguments.threshold_of(each, measure) for each in thresholds])
    if len(values) == 0:
        values = estimation.useful_thresholds(bounds, measure, n_items)
    values = np.unique(values)[::-1]
    columns = {
        "threshold": values,
        **estimation.estimate(bounds, values, search, snapshot.n)._asdict(),
    }
    notes = [
        f"{n_items:,} items make {n_items * (n_items - 1) // 2:,} pairs. "
        "The seconds are rough, and for the pairs alone."
    ]
    if measure is LIKELIHOOD_RATIO:
        notes.append(f"Below {chance_level(n_items):.3g}, chance alone may yield pairs.")
    return Results(columns, notes=notes, details={"work": asdict(Work(bounds.evaluated))})
