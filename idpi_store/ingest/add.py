"""`add`: reads every source, then stores them all in one transaction."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from idpi_store import readers
from idpi_store.base.arrays import NO_DATE
from idpi_store.base.memory import Memory
from idpi_store.base.names import column_key, folded
from idpi_store.base.progress import Progress
from idpi_store.base.spelling import given, option
from idpi_store.base.spool import Spool
from idpi_store.datasets.keys import OWN_KEYS
from idpi_store.errors import InputError, StoreBusyError, UsageError
from idpi_store.ingest import window
from idpi_store.ingest.append import Policy, append
from idpi_store.ingest.change import Change
from idpi_store.readers import Baskets, ReadOptions
from idpi_store.results.display import counted, date_text, printable
from idpi_store.storage import batches, categories, items, labels
from idpi_store.storage.local_times import UTC_OFFSET

_PREVIEWED = 5
_SAVED_AS = "separator", "encoding", "sheet"


class Input(NamedTuple):
    """All that an `add` has read, and what the store remembered before and should afterwards."""

    sources: list[Baskets]
    labels: Mapping[str, str] | None
    categories: tuple[Mapping[str, Mapping[str, str]], str] | None
    seen: dict[str, Any]
    reading: dict[str, Any]


def read_input(
    sources: Sequence[Any],
    label_source: Any,
    category_source: Any,
    options: ReadOptions,
    seen: str,
    progress: Progress,
    memory: Memory,
) -> Input:
    """Read everything before the lock is taken, so that a slow or bad file holds nobody up."""
    remembered, every, spool = json.loads(seen), [], Spool(memory)
    for source in sources:
        every.append(readers.read(source, options, remembered, progress, spool))
        remembered = every[-1].remembered
    taken = *OWN_KEYS, UTC_OFFSET
    for key in (key for baskets in every for key in baskets.attributes):
        if column_key(key) in map(column_key, taken):
            raise UsageError(
                f'"{printable(key)}" cannot be an {option("attribute")}, since the store works out '
                f"these keys itself: {', '.join(taken)}. Give the column another name."
            )
    # Beside a source, these options describe that source.
    saved_as = {key: getattr(options, key) for key in _SAVED_AS if not sources}
    ignore_case = remembered.get("ignore_case", False)
    own = ReadOptions(ignore_case=ignore_case, quotes=options.quotes, **saved_as)
    listed = None if label_source is None else readers.read_labels(label_source, own)
    levels = None if category_source is None else readers.read_categories(category_source, own)
    return Input(every, listed, levels, json.loads(seen), remembered)


def add(change: Change, read: Input, policy: Policy) -> None:
    _remember(change, read, policy)
    cutoff = window.window_start(change, read.sources)
    if cutoff is not None:
        window.keep_out(change, cutoff)
    namesakes = batches.named(change.db, policy.batch) if policy.batch else []
    while read.sources:
        change.update.understood.append(_understanding(read.sources[0]))
        append(change, read.sources.pop(0), policy, namesakes)
    if cutoff is not None:
        # Only now, since a merge may have given an old transaction a new date.
        window.expire(change, cutoff)
    if read.labels is not None:
        _list_labels(change, read.labels)
    if read.categories is not None:
        _categorise(change, *read.categories)


def _naming(reading: Mapping[str, Any]) -> tuple[bool, set[str]]:
    return reading.get("ignore_case", False), set(reading.get("ignore_item", ()))


def _remember(change: Change, read: Input, policy: Policy) -> None:
    """Note the choices of this call, refusing any that the stored transactions contradict."""
    db, state = change.db, change.state
    stored, wanted = _naming(json.loads(state.reading)), _naming(read.reading)
    if stored not in (_naming(read.seen), wanted):
        raise StoreBusyError(f"Another process changed how {db.name} names items. Run this again.")
    if wanted != stored and state.n_entries:
        ignore_case, ignored = wanted
        _, names = items.load_present(db)
        if clash := sorted(ignored.intersection(names)):
            raise InputError(
                f'{db.name} already holds "{printable(clash[0])}", so ignoring it from now on '
                f"would distort its counts. Leave it out of searches with {option('without')}, or "
                "start a new store."
            )
        if clash := sorted(name for name in names if ignore_case and folded(name) != name):
            raise InputError(
                f'{db.name} already holds "{printable(clash[0])}" as it was spelled, so it cannot '
                f"ignore case from now on. Start a new store with {given(ignore_case=True)}."
            )
    keep_days = state.keep_days if policy.keep_days is None else policy.keep_days or None
    change.state = state._replace(
        reading=json.dumps(read.reading),
        on_existing=policy.on_existing or state.on_existing,
        keep_days=keep_days,
    )
    # Turning the window off or widening it lets old rows in again.
    if policy.keep_days == 0 or (keep_days or 0) > (state.keep_days or math.inf):
        change.state = change.state._replace(expired_before=None)


def _list_labels(change: Change, listed: Mapping[str, str]) -> None:
    db = change.db
    matches = int((items.find_ids(db, list(listed)) >= 0).sum())
    if matches == 0 and (items.find_ids(db, list(listed.values())) >= 0).any():
        raise InputError(
            f"The labels name no item of {db.name} in their first column, but do in their "
            "second. Put the item first and its label second."
        )
    labels.list_labels(db, listed)
    change.relabelled |= labels.choose_labels(db, list(listed))
    change.update.notes.append(f"{matches:,} of {counted(len(listed), 'label')} match an item.")


def _categorise(change: Change, levels: Mapping[str, Mapping[str, str]], heading: str) -> None:
    """A `heading` that may be an item passes only if the store holds others and not it."""
    db, names = change.db, sorted(set[str]().union(*levels.values()))
    n_held = int((items.find_ids(db, names) >= 0).sum())
    others = list({name for level in levels.values() for name in level.values()})
    if n_held == 0 and (items.find_ids(db, others) >= 0).any():
        raise InputError(
            f"The categories name no item of {db.name} in their first column, but do in another. "
            "Put the item first."
        )
    if heading and (n_held == 0 or items.find_ids(db, [heading])[0] >= 0):
        raise InputError(
            f'The categories start with "{printable(heading)}", which may be an item. They need a '
            "header that names the levels, such as item,aisle."
        )
    categories.save_categories(db, levels)
    change.update.notes.append(
        f"{n_held:,} of the {counted(len(names), 'item')} with a "
        f"category ({printable(', '.join(levels))}) are in the store."
    )


def _understanding(baskets: Baskets) -> dict[str, Any]:
    first = []
    for at, codes in enumerate(baskets.transactions.span(0, _PREVIEWED).lists()):
        user_id = None if baskets.ids is None else baskets.ids[at]
        seconds = NO_DATE if baskets.dates is None else int(baskets.dates[at])
        date = None if seconds == NO_DATE else date_text(seconds)
        names = sorted({baskets.names[code] for code in codes})
        first.append({"transaction_id": user_id, "date": date, "items": names})
    source = None if baskets.origin is None else str(baskets.origin)
    return {"source": source, **baskets.understood, "first": first}
