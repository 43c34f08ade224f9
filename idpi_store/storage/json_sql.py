"""Lists passed to SQLite and back as JSON, which is several times faster than a row each."""

import json
from typing import Any

from sqlalchemy import ColumnElement, Executable, Select, bindparam, func, select

from idpi_store.storage.database import Database

as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

listed = func.json_each(bindparam("elements")).table_valued("key", "value", name="listed")
"""The positions and elements of the JSON array that a statement is given as `elements`."""


def is_listed(column: ColumnElement[Any]) -> ColumnElement[bool]:
    return column.in_(select(listed.c.value))


def arrays_of(*columns: ColumnElement[Any]) -> Select[Any]:
    return select(*map(func.json_group_array, columns))


def read_arrays(db: Database, statement: Executable, **values: object) -> list[list[Any]]:
    """Run a statement made by `arrays_of`, and return its columns."""
    return [json.loads(text) for text in db.rows(statement, **values)[0]]
