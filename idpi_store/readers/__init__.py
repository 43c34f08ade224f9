"""Files, data frames and Python objects to baskets of integers."""

from idpi_store.readers.baskets import Baskets, ReadOptions
from idpi_store.readers.lookups import parse_date, read_labels, read_queries
from idpi_store.readers.sources import read

__all__ = ["Baskets", "ReadOptions", "parse_date", "read", "read_labels", "read_queries"]
