"""The record of which saved work exists, so that none can go missing unnoticed.

It has a line for each piece. Unlike one JSON text, that stays readable when a line is damaged.
"""

import json
from collections.abc import Iterable

from sqlalchemy import LargeBinary, cast, select

from idpi_store.storage import faults
from idpi_store.storage.database import Database
from idpi_store.storage.schema import store_state
from idpi_store.storage.state import save_seals

GROUPS = "groups"

_SELECT = select(cast(store_state.c.saved_work, LargeBinary))


def analysis(measure: object, kind: object) -> str:
    return f"analysis {measure} {kind}"


def check(name: object) -> str:
    return f"check {json.dumps(str(name))}"


def load(db: Database, start: str = "") -> set[str]:
    lines = (db.value(_SELECT) or b"").decode(errors="replace").split("\n")
    return {line for line in lines if line and line.startswith(start)}


def save(db: Database, lines: Iterable[str]) -> None:
    save_seals(db, saved_work="\n".join(sorted(lines)))


def note(db: Database, *, came: Iterable[str] = (), went: Iterable[str] = ()) -> bool:
    """Record that saved work came or went. Was that news?"""
    before = load(db)
    if (after := before.difference(went).union(came)) != before:
        save(db, after)
    return after != before


def require(db: Database, start: str, found: Iterable[str]) -> None:
    """Raise unless what was `found` is what the lines that begin with `start` record."""
    if wrong := load(db, start).symmetric_difference(found):
        fault = f"the saved work differs from its record ({ascii(min(wrong))[1:-1]})"
        raise faults.damaged(db.name, fault, saved_work=True)
