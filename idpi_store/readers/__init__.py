"""Files, queries, data frames and Python objects to baskets of integers."""

from idpi_store.readers.baskets import Baskets
from idpi_store.readers.formats.sql_query import DatabaseQuery
from idpi_store.readers.lookups import (
    names_zone,
    parse_date,
    read_categories,
    read_labels,
    read_queries,
)
from idpi_store.readers.sources import read
from idpi_store.readers.specification import ReadOptions

__all__ = [
    "Baskets",
    "DatabaseQuery",
    "ReadOptions",
    "names_zone",
    "parse_date",
    "read",
    "read_categories",
    "read_labels",
    "read_queries",
]
