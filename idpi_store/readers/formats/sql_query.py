"""The rows of a database query, streamed through SQLAlchemy."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from idpi_store.base.files import refuse_open_store
from idpi_store.base.spelling import option
from idpi_store.errors import InputError, UsageError

_SECRET = re.compile("pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)


@dataclass(frozen=True)
class DatabaseQuery:
    """A source of rows. `database` is an SQLAlchemy URL, whose password never shows."""

    database: str = field(repr=False)
    query: str

    def __str__(self) -> str:
        """Return the URL without its password, and without parameters, which may hold one."""
        url = _url(self.database)
        return str(url.create(url.drivername, url.username, None, url.host, url.port, url.database))


def _url(database: str) -> Any:
    from sqlalchemy import exc, make_url

    try:
        url = make_url(database)
        # The rest of a password that holds an "@" would be taken for the host.
        if url.password is None or "@" not in f"{url.host}{url.database}{url.query}":
            return url
    except (exc.ArgumentError, ValueError):
        pass
    raise UsageError(
        f"{option('database')} takes a URL such as postgresql://user@host/shop or "
        'sqlite:///orders.db. Write an "@" in a password as %40.'
    )


@contextmanager
def open_query(source: DatabaseQuery) -> Iterator[Any]:
    """Yield the result of the query, in a transaction that is never committed."""
    from sqlalchemy import NullPool, create_engine, exc

    url = _url(source.database)
    if is_sqlite := url.get_backend_name() == "sqlite":
        path = url.database or ""
        path = unquote(path.removeprefix("file:")) if "uri" in url.query else path
        refuse_open_store(path)
        if not os.path.isfile(path):
            raise InputError(f"Cannot read {source}: there is no such file.")
    try:
        try:
            with warnings.catch_warnings(action="error", category=exc.SAWarning):
                engine = create_engine(url, poolclass=NullPool)
        except (ImportError, ValueError, TypeError, exc.SAWarning) as error:
            raise exc.ArgumentError(f"Check the URL and its driver: {error}") from None
        with engine.connect() as connection:
            if is_sqlite:
                connection.exec_driver_sql("PRAGMA query_only = ON")
            connection.execution_options(postgresql_readonly=True, stream_results=True)
            result = connection.execution_options(no_parameters=True).exec_driver_sql(source.query)
            if not result.returns_rows:
                raise UsageError(f"{option('query')} must return rows, as a SELECT does.")
            with result:
                yield result
        return
    except (exc.SQLAlchemyError, UnicodeError) as error:
        problem = str(getattr(error, "orig", error)).strip().partition("\n")[0]
    secrets = [v for k, values in url.normalized_query.items() if _SECRET.search(k) for v in values]
    for secret in filter(None, [url.password, *secrets]):
        problem = problem.replace(secret, "***").replace(quote(secret), "***")
    # Raised out here, so that it does not carry the driver's error along.
    raise InputError(f"Cannot read {source}: {problem.rstrip('.')}.")
